local core = require "timer.core"
local support = require "spec.support"
local timer = require "timer"

local nothing, refuses, NOON = support.nothing, support.refuses, 1798200000

describe("at the extremes", function()
  it("a very slow clock gives a wait of 100 years, and no end date", function()
    local s = support.scheduler { speed = 1e-15 }
    s:walltime(function() return NOON end)
    local id = s:add(60000, nothing)
    assert.equal(100 * support.YEAR, s:next_due())
    assert.is_nil(s:info(id).ends_at)
  end)

  it("a date that is 7,000 years overdue fires in the next trigger", function()
    local s = support.scheduler()
    s:walltime "9000-01-01 00:00Z"
    s:at(NOON, nothing)
    assert.same({ 0, 1 }, { s:next_due(), s:trigger() })
  end)

  it("several steps of the game's date before a trigger count as one", function()
    local s, date = support.scheduler(), NOON
    s:walltime(function() return date end)
    s:cron("0 * * * *", nothing)
    s:trigger()
    for _, hours in ipairs { 5, 2 } do
      date = NOON + hours * 3600
      assert.equal(date, s:walltime())
    end
    assert.same({ 1, 0 }, { s:trigger(), s:trigger() })
    s:at(date + 1, nothing)
    s:trigger()
    date = date + 1
    assert.equal(0, s:next_due())
  end)

  it("frames that were skipped leave no wait", function()
    local s = timer.new { fps = 10 }
    s:add(0, nothing)
    s:skip(250)
    assert.same({ 0, 1 }, { s:next_due(), s:trigger() })
    s:skip(100)
    s:add(0, nothing)
    assert.equal(1, s:step())
  end)

  it("a timer with a delay of 100 years is saved whole", function()
    local s, owner = support.scheduler(), { tick = nothing }
    local group, back = s:group(owner), s:group(owner)
    group:set(1, 100 * support.YEAR, "tick")
    back:restore(group:save(), { away = 0 })
    assert.equal(100 * support.YEAR, back:remaining(1))
  end)

  it("a cron takes the key of a countdown", function()
    local group = support.scheduler():group()
    group:set("key", 5, nothing)
    group:set_cron("key", "05:00", nothing)
    assert.same({ 1, "05:00" }, { group:count(), group:info("key").rule })
  end)

  it("an error names its cause, even with no name for the function or with binary text", function()
    support.contains(select(2, pcall(timer.count, timer)), "with a dot, not a colon")
    refuses("unknown option '<0xFF>'", function() timer.new { ["\255"] = true } end)
    refuses("no method", function() timer.group(require("cjson").null):add(1, "tick") end)
  end)

  it("the module's inner functions refuse what is finished, foreign or out of range", function()
    local s = support.scheduler()
    local run = core.ring_run(s)
    refuses("not this worker's run", function() core.next_call(run) end)
    s:add(0, function() assert.is_nil((core.ring_run(s))) end)
    assert.same({ false, 1 }, { core.go_on(run) })
    refuses("not waiting", function() core.go_on(run) end)
    local groups = { { object = s:group() }, { object = timer.group() } }
    support.contains(select(2, pcall(require "timer.saving.snapshot", groups)), "a wrong list")
    assert.is_nil((core.local_offset(2 ^ 62)))
  end)
end)
