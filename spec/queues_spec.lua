local support = require "spec.support"
local timer = require "timer"

-- Plays a seeded script whose callbacks act too, and returns all that could be seen.
local function play(queue, seed)
  local s, random = support.scheduler { queue = queue }, support.random(seed)
  local log, ids, groups = {}, {}, { s:group(), s:group() }
  groups[3] = groups[1]:group()
  local function delay() return (random(2 ^ random(18)) - 1) / random(2) end
  local function any_id() return ids[#ids + 1 - random(50)] end
  local function options()
    return random(3) == 1 and { every = delay() + 1, times = random(6), catchup = random(2) == 1 }
  end
  local act
  local function callback(number)
    log[#log + 1] = ("%d at %d, missed %d"):format(number, s:now(), (select(2, s:current())))
    if random(4) == 1 then
      act()
    end
  end
  local function add(owner) ids[#ids + 1] = owner:add(delay(), callback, options(), #ids) end
  local actions = {
    function() add(s) end,
    function() add(groups[random(3)]) end,
    function() return s:cancel(any_id()) end,
    function() return s:reset(any_id(), delay() + 1, options()) end,
    function() return s[random(2) == 1 and "pause" or "resume"](s, any_id()) end,
    function() return s:remaining(any_id()) end,
    function()
      local group = groups[random(3)]
      return group[({ "clear", "pause", "resume", "resume", "count" })[random(5)]](group)
    end,
  }
  function act() log[#log + 1] = tostring((actions[random(random(2) == 1 and 2 or #actions)]())) end
  for _ = 1, 300 do
    for _ = 1, random(8) do
      act()
    end
    s:skip(random(3) == 1 and delay() / 8 or 0)
    log[#log + 1] = random(2) == 1 and s:advance(random(300)) or s:trigger { calls = random(9) }
  end
  for _, row in ipairs(s:list()) do
    log[#log + 1] = row.remaining
  end
  return table.concat(log, "\n"), s:stats().fired
end

describe("the heap queue", function()
  it("makes the same calls as the wheel", function()
    for seed = 1, 30 do
      local expected, fired = play("wheel", seed)
      assert.is_true(fired > 100)
      assert.is_true(expected == play("heap", seed), "they differ with seed " .. seed)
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
    assert.is_true(size() <= 4096)
  end)

  it("is chosen by name", function()
    support.refuses(
      "option 'queue': 'wheel' or 'heap'",
      function() timer.new { queue = "list" } end
    )
  end)
end)
