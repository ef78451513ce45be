local support = require "spec.support"
local timer = require "timer"

describe("stored callbacks", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("are the right ones when many functions compete to be kept once", function()
    local random, functions, expected, calls = support.random(1), {}, {}, 0
    for number = 1, 600 do
      functions[number] = function()
        assert(expected[s:current()] == number)
        calls = calls + 1
      end
    end
    for _ = 1, 5000 do
      local number = random(#functions)
      for _ = 1, 3 do
        expected[s:add(random(200), functions[number])] = number
      end
      s:advance(1)
    end
    s:advance(200)
    assert.equal(15000, calls)
  end)

  it("let a common function go with its last timer, and not before", function()
    local watched, ids = support.weak(), {}
    for _ = 1, 100 do -- since a scheduler shares nothing while one page holds all its timers
      s:add(1000000, print)
    end
    local shared = function() return watched end
    watched[1] = shared
    for index = 1, 5 do
      ids[index] = s:add(index, shared)
    end
    shared = nil -- luacheck: ignore 311
    for index = 1, 4 do
      s:cancel(ids[index])
    end
    support.collect()
    assert.is_function(watched[1])
    assert.equal(1, s:advance(5))
    support.collect()
    assert.is_nil(watched[1])
  end)

  it("let a common function go when its last timer is set to another", function()
    local watched, groups = support.weak(), {}
    local first = function() return watched end
    watched[1] = first
    for index = 1, 3000 do
      groups[index] = s:group()
      groups[index]:set("key", 1000, first)
    end
    for _, group in ipairs(groups) do
      group:set("key", 1000, support.nothing)
    end
    first = nil -- luacheck: ignore 311
    support.collect()
    assert.same({ nil, 3000 }, { watched[1], s:advance(1000) })
  end)

  -- Names that count up get evenly spread hashes, and would pass with far less room.
  it("are shared, with their keys, among owners that use a few dozen names", function()
    local random = support.random(1)
    local function bytes_for_each_owner(count)
      local own, owner, names = support.scheduler(), {}, {}
      for index = 1, count do
        names[index] = "buff" .. random(1e6)
        owner[names[index]] = support.nothing
      end
      local function fill(groups)
        for index = 1, groups do
          local name = names[index % count + 1]
          own:group(owner):set(name, 1000, name)
        end
        return support.memory(own)
      end
      local before = fill(4080) -- which ends a page
      local used = fill(8192) - before
      own:close()
      return used / 8192
    end
    local with_one_name = bytes_for_each_owner(1)
    for _ = 1, 4 do
      assert.near(with_one_name, bytes_for_each_owner(24), 4)
    end
  end)

  local function wave(count)
    local sum = 0
    local function total(first, _, third) sum = sum + first + third end
    for index = 1, count do
      s:add(1 + index % 500, total, false, index, nil, -1)
    end
    return function()
      s:advance(500)
      assert.equal(count * (count - 1) / 2, sum)
    end
  end

  it("give their pages back, and work again afterwards", function()
    local before = support.memory(s)
    for _ = 1, 2 do
      local finish = wave(200000)
      local peak = support.memory(s) - before
      finish()
      assert.is_true(support.memory(s) - before < peak / 10)
    end
  end)

  it("make no garbage in a steady state", function()
    local garbage = support.garbage(function()
      wave(20000)
      s:advance(500)
    end)
    assert.is_true(garbage < 8) -- KiB: the wave's own closures
  end)

  it("are shared with either queue", function()
    local function bytes_for_each(queue)
      local own = timer.new { speed = 0, queue = queue }
      local before = support.memory()
      for _ = 1, 8000 do
        own:add(5, support.nothing)
      end
      return (support.memory() - before) / own:count()
    end
    assert.is_true(bytes_for_each "heap" < 4 and bytes_for_each "wheel" < 4)
  end)
end)
