local play = require "spec.support.play"
local support = require "spec.support"
local timer = require "timer"

describe("the heap queue", function()
  it("makes the same calls as the wheel", function()
    for seed = 1, 30 do
      local expected, wheel = play("wheel", support.random(seed), 300)
      assert.is_true(wheel:stats().fired > 100)
      assert.is_true(
        expected == play("heap", support.random(seed), 300),
        "they differ with seed " .. seed
      )
    end
  end)

  it("is where the default queue starts, which then grows into a wheel unseen", function()
    for seed = 1, 10 do
      local logs = {}
      for index, queue in ipairs { "wheel", false } do
        local s, random, log = timer.new { speed = 0, queue = queue }, support.random(seed), {}
        for number = 1, 300 do
          s:add(random(10 ^ random(4)), table.insert, { times = 2 }, log, number)
          s:skip(random(3))
          s:trigger { calls = 1 }
        end
        s:advance(20000)
        logs[index] = log
        assert.is_true(s:stats().bytes > 16384)
      end
      assert.same(logs[1], logs[2])
    end
    local small = timer.new()
    for delay = 1, 20 do
      small:add(delay * 1000, print)
    end
    assert.is_true(small:stats().bytes < 4096)
  end)

  it("is left for a wheel whatever the kind of the timers", function()
    local function sleeper(s) s:spawn(timer.sleep, 5) end
    local function at_once(s) s:add(0, print) end
    local function dated(s) s:at(os.time() + 5, print) end
    local function hasted(s)
      local group = s:group()
      group:speed(2)
      group:add(5, print)
    end
    local function restored(s)
      local owner = { print = print }
      local source = timer.new({ speed = 0 }):group(owner)
      source:add(5, "print")
      s:group(owner):restore(source:save(), { away = 0 })
    end
    for _, add_one in ipairs { sleeper, at_once, dated, hasted, restored } do
      local s = timer.new { speed = 0 }
      for _ = 1, 48 do
        add_one(s)
      end
      local before = s:stats().bytes
      add_one(s)
      assert.is_true(before < 16384 and s:stats().bytes > before + 16384)
    end
  end)

  it("takes at most 1 KiB when empty, and 4 KiB with ten timers", function()
    local rooms, before = {}, support.memory()
    local function size() return (support.memory() - before) / #rooms + rooms[1]:stats().bytes end
    for index = 1, 1024 do
      rooms[index] = timer.new { queue = "heap" }
    end
    assert.is_true(size() <= 1024 + 16) -- and its place in `rooms`
    for _, room in ipairs(rooms) do
      local group = room:group()
      for delay = 1, 10 do
        group:add(delay, print, { times = 2, name = "named" }, 1, 2, 3)
      end
    end
    assert.is_true(size() <= (_VERSION == "Lua 5.1" and 5120 or 4096)) -- its tables are larger
  end)

  it("is chosen by name", function()
    support.refuses(
      "option 'queue': 'wheel' or 'heap'",
      function() timer.new { queue = "list" } end
    )
  end)
end)
