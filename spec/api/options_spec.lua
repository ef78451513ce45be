local support = require "spec.support"
local refuses = support.refuses

describe("options", function()
  local s, times, mark
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
  end)

  local schedules = {
    { "every", { every = 20 }, { 10, 30 } },
    { "times", { times = 3 }, { 10, 20, 30 } },
    { "catchup", { catchup = true }, { 10, 20, 30, 40 } },
    { "a name alone", { name = "once" }, { 10 } },
    { "false fields", { every = false, times = false, catchup = false, name = false }, { 10 } },
    { "numeric strings", { every = "5", times = "2" }, { 10, 15 } },
  }
  for _, case in ipairs(schedules) do
    it(case[1] .. ": the same in add, and in reset of a one-shot", function()
      s:add(10, mark, case[2])
      s:advance(45)
      assert.same(case[3], times)
      s = support.scheduler()
      times, mark = support.stopwatch(s)
      s:reset(s:add(1, mark), 10, case[2])
      s:advance(45)
      assert.same(case[3], times)
    end)
  end

  it("every allows a first call at once", function()
    s:add(0, mark, { every = 10 })
    s:trigger()
    s:advance(10)
    assert.same({ 0, 10 }, times)
  end)

  it("catchup makes every missed call, each in its place", function()
    local log, note = support.journal()
    s:add(10, note "tick", { catchup = true, times = 4 })
    s:add(25, note "other")
    s:skip(1000)
    assert.equal(5, s:trigger())
    assert.same({ "tick", "tick", "other", "tick", "tick" }, log)
  end)

  it("times counts calls, not missed periods", function()
    s:add(10, mark, { times = 2 })
    s:skip(1000)
    s:trigger()
    s:advance(1000)
    assert.same({ 1000, 1010 }, times)
  end)

  it("reset replaces only the fields given", function()
    local id = s:add(10, mark, { times = 2, catchup = true, name = "buff" })
    s:walltime(1000)
    s:reset(id, 1, { times = 5, catchup = false })
    assert.same({
      id = id,
      name = "buff",
      remaining = 1,
      ends_at = 1000.041,
      period = 10,
      times = 5,
      catchup = true,
      paused = false,
    }, s:info(id))
    s:reset(id, 1, { name = "refreshed" })
    assert.equal("refreshed", s:info(id).name)
    s:skip(100)
    assert.equal(5, s:trigger())
    assert.is_false(s:reset(id, 1, { name = "gone" }))
  end)

  it("reset in the last of its times gives one more call", function()
    s:add(10, function()
      mark()
      if #times == 2 then
        s:reset(s:current(), 1)
      end
    end, { times = 2 })
    s:advance(100)
    assert.same({ 10, 20, 21 }, times)
  end)

  it("a bad one is named, and changes nothing", function()
    local id = s:add(10, mark)
    s:walltime(1000)
    local before = s:list()
    local cases = {
      ["option 'every': period is under 1 ms"] = { every = 0 },
      ["option 'every': number expected, got boolean"] = { every = true, name = "x" },
      ["option 'times': must be at least 1"] = { times = 0 },
      ["option 'times': number has no integer"] = { times = 1.5 },
      ["option 'times': past the limit of 4294967295"] = { times = 2 ^ 32 },
      ["option 'catchup': boolean expected, got number"] = { catchup = 0 },
      ["option 'name': string expected, got number"] = { name = 7, times = 2 },
      ["unknown option 'time'"] = { time = 3 },
      ["unknown option 'health'"] = { name = "a player", health = false },
      ["plain table"] = setmetatable({ name = "a player" }, {}),
      ["is empty"] = {},
    }
    for reason, options in pairs(cases) do
      refuses(reason, function() s:add(5, mark, options) end)
      refuses(reason, function() s:reset(id, 5, options) end)
    end
    refuses("#1 to 'add' (period is under 1 ms", function() s:add(0, mark, { times = 2 }) end)
    refuses("#2 to 'reset' (period is under 1 ms", function() s:reset(id, 0, { times = 2 }) end)
    refuses("period or table of options expected", function() s:reset(id, 5, true) end)
    assert.same(before, s:list())
  end)
end)
