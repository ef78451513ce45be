local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

local NOON = 1798200000

describe("stats().overdue", function()
  local s
  local function overdue() return s:stats().overdue end
  before_each(function()
    s = support.scheduler()
    s:walltime(NOON)
  end)

  it("grows while nothing triggers, and is 0 when nothing is due", function()
    local seen = {}
    s:add(100, nothing)
    for index, ms in ipairs { 99, 1, 30, support.DAY } do
      s:skip(ms)
      seen[index] = overdue()
    end
    s:trigger()
    assert.same({ { 0, 0, 30, support.DAY + 30 }, 0 }, { seen, overdue() })
  end)

  it("shows the backlog of a budget, and of the round in a callback", function()
    local seen
    s:add(10, function() seen = overdue() end)
    s:add(20, nothing)
    s:add(30, nothing)
    s:skip(100)
    s:trigger { calls = 2 }
    assert.same({ 80, 70 }, { seen, overdue() })
  end)

  it("forgets a timer that was cancelled, reset or paused, however far off it was", function()
    for _, delay in ipairs { 10, 5000, 3600000, 30 * support.DAY } do
      local ids = {}
      for index = 1, 200 do
        ids[index] = s:add(delay + (index <= 3 and index or 9), nothing)
      end
      s:skip(delay + 10)
      local seen = { overdue() }
      s:cancel(ids[1])
      seen[2] = overdue()
      s:reset(ids[2], 1)
      seen[3] = overdue()
      s:pause(ids[3])
      seen[4] = overdue()
      assert.same({ 9, 8, 7, 1 }, seen)
      assert.equal(197, s:trigger())
      s:clear()
    end
  end)

  it("counts a timer with no delay, or with a date that has passed, from its add", function()
    for _, add in ipairs {
      function() s:add(0, nothing) end,
      function() s:at(NOON - 86400, nothing) end,
    } do
      add()
      assert.equal(0, overdue())
      s:skip(40)
      s:at(NOON - 2 * 86400, nothing)
      s:add(0, nothing)
      assert.equal(40, overdue())
      s:trigger()
    end
  end)

  it("counts a repeating timer only once its blocked callback has returned", function()
    local ring
    local detach = require("timer.host").attach(s, { alarm = function(_, given) ring = given end })
    finally(detach)
    s:add(10, function() coroutine.yield() end, true)
    s:skip(10)
    local blocked = coroutine.wrap(ring)
    blocked()
    s:skip(50)
    coroutine.wrap(ring)()
    assert.equal(0, overdue())
    s:add(0, nothing)
    blocked()
    assert.equal(40, overdue())
  end)

  it("finds the first of many dates", function()
    for second = 1000, 1, -1 do
      s:at(NOON + second, nothing)
    end
    s:skip(2000000)
    assert.equal(1999000, overdue())
  end)

  it("counts a date from when it came, whoever gives the date", function()
    s:cron("* * * * *", nothing)
    s:skip(60250)
    assert.equal(250, overdue())
    s:walltime(NOON + 86400)
    s:skip(5)
    assert.equal(5, overdue())

    local date = NOON
    s = support.scheduler()
    s:walltime(function() return date end)
    s:at(NOON + 10, nothing)
    date = NOON + 15
    assert.equal(5000, overdue())
  end)

  it("is in the scheduler's milliseconds, with frames and with a group's speed", function()
    local group = s:group()
    group:speed(2)
    group:add(100, nothing)
    s:skip(80)
    assert.equal(30, overdue())
    s = timer.new { fps = 20 }
    s:add(100, nothing)
    s:skip(250)
    assert.equal(150, overdue())
  end)

  it("is the lateness with which the next trigger starts, after any changes", function()
    local random = support.random(37)
    local function delay() return (random(2) - 1) * random(300) ^ random(3) end
    for _ = 1, 150 do
      local ids = {}
      for step = 1, 80 do
        local id, action = ids[random(#ids + 1)], random(9)
        if action <= 3 then
          ids[#ids + 1] = s:add(delay(), nothing)
        elseif action == 4 then
          ids[#ids + 1] = s:at(s:walltime() + random(600) - 20, nothing)
        elseif action <= 6 then
          local _ = ({ s.cancel, s.pause, s.resume })[step % 3 + 1](s, id or false)
        elseif action == 7 then
          s:trigger { calls = 1 }
        else
          s:skip(delay())
        end
      end
      local expected = s:stats(true).overdue
      s:trigger()
      assert.same({ expected, 0 }, { s:stats().max_late, overdue() })
      s:clear()
    end
  end)
end)
