-- Calendar timers after downtime, a changed date, a changed zone, or `shorten`.
local calendar = require "timer.calendar"
local new_world = require "spec.support.owner"
local process = require "spec.support.process"
local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

local HOUR, DAY = 3600, 86400

local function utc(text, options)
  options = options or {}
  options[1], options.utc_offset = text, "Z"
  return options
end

describe("a calendar timer", function()
  local w
  before_each(function() w = new_world() end)

  local downtimes = {
    stall = function(seconds) return w.s:skip(seconds * 1000) or w.s:trigger() end,
    restore = function(seconds) return (w:come_back(seconds)) end,
  }
  for name, pass in pairs(downtimes) do
    it("fires once, for the last occurrence that it missed in a " .. name, function()
      function w.owner.switch(_, state)
        w.log[#w.log + 1] = { state, w:when() / HOUR, (w.s:due() - w.NOON) / HOUR }
      end
      w.g:cron(utc "0 20 * * *", "switch", "open")
      w.g:cron(utc "0 22 * * *", "switch", "closed")
      assert.equal(2, pass(33 * HOUR))
      assert.same({ { "closed", 10, 10 }, { "open", 32, 8 } }, w.log)
      assert.equal(2, w.s:stats().fired)
    end)
  end

  it("remembers the first that it missed, across a save between the two", function()
    function w.owner.first() w.log[1] = (w.s:due() - w.NOON) / HOUR end
    w.g:cron(utc "0 20 * * *", "first")
    w.g:at(w.NOON + DAY, "count")
    w.s:skip(33 * HOUR * 1000)
    w.s:trigger { calls = 1 }
    w:come_back(33 * HOUR)
    assert.same({ 8 }, w.log)
  end)

  it("fires each occurrence once, wherever the date is stepped to", function()
    for seed = 1, 200 do
      local random, expected = support.random(seed), {}
      w:start(0)
      w.log = {}
      w.g:cron(utc "0 */3 * * *", "note")
      for _ = 1, 12 do
        w.s:walltime(w.NOON + random(96) * HOUR / 2)
        w.s:trigger()
        w.s:advance(random(3) == 1 and random(8) * HOUR * 500 or 0)
      end
      w.s:walltime(w.NOON)
      w.s:advance(60 * HOUR * 1000)
      for index = 1, 20 do
        expected[index] = index * 3 * HOUR
      end
      table.sort(w.log)
      assert.same(expected, w.log, "seed " .. seed)
    end
  end)

  it("does not repeat what a step made it fire, after a restore or a change of catchup", function()
    local changes = {
      [false] = function()
        local saved = w.g:save()
        w.g:clear()
        w.g:restore(saved)
      end,
      [true] = function() w.g:set_cron("pay", utc "17:00", "count") end,
    }
    for catchup, change in pairs(changes) do
      w:start(0)
      w.calls = 0
      w.g:set_cron("pay", utc("17:00", { catchup = catchup }), "count")
      w.s:walltime(w.NOON + 9 * HOUR)
      w.s:trigger()
      change()
      w.s:walltime(w.NOON)
      w.s:advance(12 * HOUR * 1000)
      assert.equal(1, w.calls)
    end
  end)

  it("with another's date fires in the order of adding, on any day and after a save", function()
    for day = 0, 6 do
      w:start(day * DAY)
      w.log = {}
      w.g:set_group("inner"):cron(utc "0 5 * * MON", "note", "weekly")
      w.g:cron(utc "0 5 * * *", "note", "daily")
      w:come_back(day * DAY)
      w.s:advance(14 * DAY * 1000)
      assert.equal(2, select(2, table.concat(w.log, " "):gsub("weekly daily", "")))
      local mondays = 0
      for position, name in ipairs(w.log) do
        mondays = name == "weekly" and position or mondays
      end
      assert.equal((2 - day) % 7 + 9, mondays)
    end
  end)

  it("never reads the second before its date from os.time #process #once", function()
    local output = process.lua [[
      timer.cron("* * * * * *", function()
        io.write(os.time() - timer.when() >= 0 and "right " or "early ")
        return timer.stats().fired == 2 and timer.stop()
      end)
      repeat timer.trigger() until timer.stats().fired == 2
    ]]
    assert.equal("right right ", output)
  end)

  describe("that was shortened", function()
    it("starts afresh when the date is corrected", function()
      w.s:walltime(w.NOON + 30 * DAY)
      w.g:set_cron("pay", utc "0 5 * * *", "count")
      w.g:shorten("pay", HOUR * 1000)
      w.s:advance(3 * DAY * 1000)
      w.g:shorten("pay", HOUR * 1000)
      w.s:walltime(w.NOON)
      assert.equal(20, w.s:advance(20 * DAY * 1000))
    end)

    it("is unchanged if that was refused", function()
      w.g:set_cron("pay", utc "0 5 * * *", "count")
      local before = w.g:save()
      refuses("past the limit", function() w.g:shorten("pay", -1e15) end)
      assert.same(before, w.g:save())
    end)

    it("does not fire its last occurrence again, even after a save", function()
      local rule = utc("0 5 * * *", { to = w.NOON + DAY })
      w.g:set_cron("pay", rule, "count")
      w.g:shorten("pay", math.huge)
      w.s:trigger()
      assert.is_nil(w.g:set_cron("pay", rule, "count"))
      w:come_back(HOUR)
      assert.is_nil(w.g:set_cron("pay", rule, "count"))
      assert.is_number(w.g:set_cron("pay", utc("0 5 * * *", { to = w.NOON + 2 * DAY }), "count"))
      assert.equal(1, w.calls)
    end)

    it("is damaged without the occurrence that was moved", function()
      w.g:set_cron("pay", utc "0 5 * * *", "count")
      local saved = w.g:save()
      saved.timers[1].is_moved = true
      refuses("damaged data: timers[1].moved", function() w.s:group(w.owner):restore(saved) end)
    end)
  end)

  it("fires once a day when its zone has changed since the save", function()
    for _, case in ipairs { { -5, { 17, 46, 70 } }, { 8, { 17, 33, 57 } } } do
      w:start(0)
      w.log = {}
      w.g:cron(utc "0 5 * * *", "note")
      w.s:advance(18 * HOUR * 1000)
      local saved = w.g:save()
      saved.timers[1].utc_offset = case[1] * HOUR
      w:start(18 * HOUR)
      w.g:restore(saved)
      w.s:advance(54 * HOUR * 1000)
      assert.same(case[2], { w.log[1] / HOUR, w.log[2] / HOUR, w.log[3] / HOUR, w.log[4] })
    end
  end)

  describe("refuses what would be misread:", function()
    it("rules that mean something else in Quartz or Spring", function()
      refuses("1 is Sunday in Quartz", function() w.s:cron("0 15 10 ? * 2-6", nothing) end)
      refuses("both = true", function() w.s:cron("0 0 4 4-10 * MON", nothing) end)
      local function first(both)
        return calendar.rule(utc("0 0 4 4-10 * MON", { both = both })):next(w.NOON)
      end
      assert.same({ 64, 232 }, { (first(false) - w.NOON) / HOUR, (first(true) - w.NOON) / HOUR })
    end)

    it("but not in a save, where they keep their meaning", function()
      w.g:cron(utc "0 15 10 * * TUE-SAT", "note")
      local saved = w.g:save()
      saved.timers[1].rule, saved.timers[1].from = "0 15 10 ? * 2-6", 3600
      w:start(4 * DAY)
      saved.timers[1].catchup = true
      assert.equal(2, (w.g:restore(saved)))
    end)

    it("a delay, or a date in digits, as a date", function()
      local id = w.s:at(2e9, nothing)
      for _, mistake in ipairs { 3600, 20240219, "0500", 202501010800 } do
        refuses("in digits", function() w.s:at(mistake, nothing) end)
        refuses("in digits", function() w.s:reset_at(id, mistake) end)
        refuses("in digits", function() w.s:cron({ "@daily", to = mistake }, nothing) end)
      end
      w.s:walltime(1000)
      assert.is_number(w.s:at(3600, nothing))
    end)

    it("a rule's options as the first argument", function()
      refuses("a rule's options", function() w.s:cron("@daily", nothing, { catchup = true }) end)
      for _, argument in ipairs { {}, { to = "bob", gold = 5 }, setmetatable({ days = 1 }, {}) } do
        assert.is_number(w.s:cron("@daily", nothing, argument))
      end
    end)

    it("an event's hours as an offset", function()
      refuses("an event's hours", function() calendar.time "2027/02/01 12:30-14:00" end)
      refuses("from -12:00 to +14:00", function() calendar.time "2027/02/01 12:30 -14:00" end)
      refuses("'-12:00'", function() calendar.rule("@daily", { zone = "-13:00" }) end)
    end)
  end)

  it("names the package that has the old names of zones", function()
    refuses("tzdata-legacy", function() calendar.rule("@daily", { zone = "US/Nowhere" }) end)
  end)
end)

describe("many crons that have missed several occurrences", function()
  it("move to the last one within a trigger's budget, and then each fire once", function()
    local s, triggers = support.scheduler(), 0
    s:walltime(1798200000)
    for _ = 1, 50 do
      s:cron("* * * * *", support.nothing)
    end
    s:walltime(1798200000 + 3600)
    assert.same({ 0, 0 }, { s:trigger { ms = -1 }, s:next_due() })
    while s:next_due() == 0 do
      triggers = triggers + 1
      s:trigger { ms = -1 }
    end
    assert.same({ 99, 50 }, { triggers, s:stats().fired })
  end)
end)

describe("many crons, when the system's date goes back", function()
  it("are planned again over several triggers that have a budget", function()
    local date, triggers = 1798200000 + 30 * 86400, 0
    local s = support.scheduler()
    s:walltime(function() return date end)
    for _ = 1, 5000 do
      s:cron("0 * * * *", support.nothing)
    end
    date = 1798200000
    repeat
      triggers = triggers + 1
      s:trigger { ms = -1 }
    until s:next_due() > 0
    date = date + 3600
    assert.same({ true, 5000 }, { triggers > 1, s:trigger() })
  end)
end)
