local calendar = require "timer.calendar"
local process = require "spec.support.process"
local support = require "spec.support"
local refuses = support.refuses

local NOON = 1798200000 -- Friday 25 December 2026, 12:00 UTC
local HOUR, DAY = 3600, 86400

local function utc(text) return calendar.rule(text, { utc_offset = "Z" }) end

describe("the calendar", function()
  local s, hours, mark, log, note
  before_each(function()
    s, hours = support.scheduler(), {}
    s:walltime(NOON)
    function mark() hours[#hours + 1] = (s:walltime() - NOON) / HOUR end
    log, note = support.journal()
  end)

  local function pass(count) return s:advance(count * HOUR * 1000) end

  describe("wall time", function()
    it("moves with the clock once set, and can go back to the system's", function()
      s:advance(1500)
      assert.equal(NOON + 1.5, s:walltime())
      s:walltime(false)
      s:skip(support.YEAR)
      assert.near(os.time(), s:walltime(), 60)
    end)

    it("steps without ordinary timers noticing", function()
      local id = s:add(1000, mark)
      for _, step in ipairs { HOUR, -HOUR } do
        s:walltime(NOON + step)
        assert.same({ 0, 1000 }, { s:trigger(), s:remaining(id) })
      end
    end)
  end)

  describe("at", function()
    it("calls once, on time, with its arguments", function()
      local id = s:at(NOON + 1.25, function(...) log[1] = support.pack(...) end, nil, 2, 3, 4)
      assert.same({ 1, 1250, 1250 }, { s:count(), s:remaining(id), s:next_due() })
      assert.same({ 0, 1 }, { s:advance(1249), s:advance(1) })
      assert.same({ support.pack(nil, 2, 3, 4), 0 }, { log[1], s:count() })
    end)

    it("takes its place among ordinary timers", function()
      s:add(2000, note "first")
      s:at(NOON + 2, note "second")
      s:add(2000, note "third")
      s:at(-5, note "past")
      s:skip(5000)
      s:trigger()
      assert.same({ "past", "first", "second", "third" }, log)
    end)

    it("follows a step either way, keeping its order", function()
      for number = 1, 5 do
        s:at(NOON + (number == 5 and 1 or 2) * HOUR, note(number))
      end
      s:walltime(NOON - HOUR)
      assert.equal(0, pass(1.5))
      s:walltime(NOON + DAY)
      s:trigger()
      assert.same({ 5, 1, 2, 3, 4 }, log)
    end)

    it("runs overdue ones by date, also when their group resumes", function()
      local g = s:group()
      g:pause()
      for _, ago in ipairs { 10, 300, 60 } do
        s:at(NOON - ago, note(ago))
        g:at(NOON + 1000 - ago, note(ago))
      end
      pass(1)
      g:resume()
      s:trigger()
      assert.same({ 300, 60, 10, 300, 60, 10 }, log)
    end)

    it("waits for a date beyond the clock's range", function()
      local id = s:at(253402300799, mark)
      assert.equal((253402300799 - NOON) * 1000, s:remaining(id))
      assert.equal(0, s:advance(200 * support.YEAR))
      s:walltime(253402300798)
      assert.equal(1, s:advance(1000))
    end)

    it("keeps its date through a pause, and belongs to its group", function()
      local g = s:group()
      g:at(NOON + HOUR, mark)
      local later = g:at(NOON + 3 * HOUR, mark)
      g:at(NOON + 9 * HOUR, mark)
      g:pause()
      pass(2)
      assert.same({ HOUR * 1000 }, { s:remaining(later), s:next_due() })
      g:resume()
      s:trigger()
      pass(2)
      assert.same({ { 2, 3 }, 1 }, { hours, g:clear() })
    end)

    it("goes by the system's date whatever the clock does", function()
      s:walltime(false)
      local now = s:walltime()
      local far = s:at(now + DAY, mark)
      assert.equal(1000, s:next_due())
      assert.equal(0, pass(48))
      assert.equal(far, s:list()[1].id)
      s:at(now + 0.02, function()
        log[1] = s:walltime() >= now + 0.02 - 1e-6
        s:cancel(far)
      end)
      s:run()
      assert.same({ true }, log)
    end)
  end)

  describe("cron", function()
    it("calls at each occurrence, as one timer, until it is cancelled", function()
      local id
      id = s:cron(utc "0 */6 * * *", function(limit)
        mark()
        assert.same({ 1, 6 * HOUR * 1000 }, { s:count(), s:remaining(id) })
        log[1] = #hours == limit and s:cancel(id)
      end, 3)
      assert.equal(3, pass(100))
      assert.same({ { 6, 12, 18 }, { true } }, { hours, log })
    end)

    it("takes text, goes on after an error, and goes by its own function", function()
      local errors = support.errors(s)
      local id = s:group():cron("*/10 * * * * *", function() error "failed" end)
      s:advance(30000)
      assert.equal(3, #errors)
      support.contains(s:info(id).name, "calendar_spec.lua")
      assert.same({}, { s:info(id).period, s:info(id).times })
    end)

    it("makes one call for a step forward, a stall, or a pause", function()
      local id = s:cron(utc "@hourly", mark)
      s:walltime(NOON + 5.5 * HOUR)
      s:trigger()
      s:skip(3 * HOUR * 1000)
      s:trigger()
      s:pause(id)
      pass(3)
      s:resume(id)
      s:trigger()
      pass(1)
      assert.same({ 5.5, 8.5, 11.5, 12 }, hours)
      assert.equal(0, s:stats().missed)
    end)

    it("does not repeat an occurrence after a step back of up to a week", function()
      s:cron(utc "@hourly", mark)
      pass(2)
      s:walltime(NOON + 2 * HOUR - 7 * DAY)
      pass(7 * 24 + 1)
      assert.same({ 1, 2, 3 }, hours)
    end)

    it("takes a longer step back as a correction", function()
      s:cron(utc "@hourly", mark)
      pass(1)
      s:walltime(NOON + HOUR - 7 * DAY - 1)
      pass(0.5)
      assert.same({ 1, 1 - 7 * 24 }, hours)
    end)

    it("runs what a step back brings before its first call", function()
      for number = 1, 4 do
        s:cron(utc "0 5 * * *", note(number))
      end
      s:walltime(NOON - 8 * HOUR)
      pass(1)
      assert.same({ 1, 2, 3, 4 }, log)
    end)

    it("runs what a forward step jumped over, if the date is put back", function()
      s:cron(utc "@hourly", mark)
      pass(1)
      s:walltime(NOON + 4.5 * HOUR)
      s:trigger()
      pass(1)
      s:walltime(NOON + 0.5 * HOUR)
      pass(6)
      assert.same({ 1, 4.5, 5, 2, 3, 6 }, hours)
      s:walltime(NOON + 0.5 * HOUR)
      pass(7)
      assert.same({ 7, 7 }, { #hours, hours[7] })
    end)

    it("does not take a second jump over the same hours for hours not run", function()
      s:cron(utc "@hourly", mark)
      pass(3)
      for _, hour in ipairs { 0.5, 3.5, 0.5 } do
        s:walltime(NOON + hour * HOUR)
        s:trigger()
      end
      pass(4)
      assert.same({ 1, 2, 3, 4 }, hours)
    end)

    it("is planned afresh on going back to the system's date", function()
      for _, days in ipairs { 3, -3 } do
        s:walltime(os.time() + math.min(days, 0) * DAY)
        local id = s:cron(utc "@hourly", mark)
        pass(math.max(days, 0) * 24)
        local now = s:walltime(false)
        assert.is_true(s:info(id).date > now and s:info(id).date <= now + HOUR + 60)
      end
    end)

    it("ends with the calendar", function()
      s:walltime(253402300797)
      s:cron("* * * * * *", mark)
      assert.same({ 2, 0 }, { s:advance(10000), s:count() })
    end)

    it("lets its function go when cancelled", function()
      local watched = support.weak { {} }
      s:cancel(s:cron("@daily", print, watched[1]))
      support.collect()
      assert.is_nil(watched[1])
    end)
  end)

  it("refuses bad input, and reset", function()
    local once, daily = s:at(NOON + 5, mark), s:cron("@daily", mark)
    refuses("#1 to 'reset' (a calendar timer cannot be reset", function() s:reset(once, 1) end)
    refuses("cannot be reset", function() s:reset(daily, 1, { name = "x" }) end)
    refuses("seconds, not milliseconds", function() s:at(NOON * 1000, mark) end)
    refuses("seconds, not milliseconds", function() s:walltime(NOON * 1000) end)
    refuses("time is negative", function() s:walltime(-1) end)
    refuses("number expected, got boolean", function() s:walltime(true) end)
    refuses("#2 to 'at' (function or callable", function() s:at(NOON) end)
    refuses("#2 to 'cron' (function or callable", function() s:cron "@daily" end)
    refuses("#1 to 'cron' (hour field: '24'", function() s:cron("0 24 * * *", mark) end)
    refuses("rule text expected, got table", function() s:cron({}, mark) end)
    refuses("stopped clock", function() s:run() end)
    assert.same({ 2, 5000, NOON }, { s:count(), s:remaining(once), s:walltime() })
  end)

  it("follows the real date, which ordinary timers ignore #process #faketime", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    local prefix = ("export FAKETIME_TIMESTAMP_FILE=%s/date; "):format(folder)
      .. "echo +0 >$FAKETIME_TIMESTAMP_FILE; FAKETIME_NO_CACHE=1 "
      .. "FAKETIME_DONT_FAKE_MONOTONIC=1 LD_PRELOAD=$(faketime -f +0 printenv LD_PRELOAD) "
    local output = process.check(prefix .. process.LUA .. " spec/support/step_date.lua")
    assert.equal("+2h: at cron\n-2h:\n+0:\n-10d:\n-9d: cron\n", output)
  end)

  it("fires a date that is 7,000 years overdue in the next trigger", function()
    local own = support.scheduler()
    own:walltime "9000-01-01 00:00Z"
    own:at(NOON, support.nothing)
    assert.same({ 0, 1 }, { own:next_due(), own:trigger() })
  end)
end)
