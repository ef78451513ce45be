local calendar = require "timer.calendar"
local process = require "spec.support.process"
local support = require "spec.support"
local refuses = support.refuses

local NOON = 1798200000 -- Friday 25 December 2026, 12:00 UTC

local function utc(text) return calendar.rule(text, { utc_offset = "+00:00" }) end

local function upcoming(rule, count)
  local times, time = {}, NOON
  for index = 1, count do
    time = rule:next(time)
    times[index] = os.date("!%Y-%m-%d %H:%M:%S", time)
  end
  return times
end

describe("a rule", function()
  it("occurs when crontab says", function()
    local cases = {
      ["0 5 * * *"] = { "2026-12-26 05:00:00", "2026-12-27 05:00:00" },
      ["*/20 0 12 * * *"] = { "2026-12-25 12:00:20", "2026-12-25 12:00:40", "2026-12-26 12:00:00" },
      ["30 4 1,15 * 5"] = { "2027-01-01 04:30:00", "2027-01-08 04:30:00", "2027-01-15 04:30:00" },
      ["0 0 */2 * MON"] = { "2027-01-11 00:00:00", "2027-01-25 00:00:00", "2027-02-01 00:00:00" },
      ["0 0 L 2 *"] = { "2027-02-28 00:00:00", "2028-02-29 00:00:00" },
      ["0 0 29 2 *"] = { "2028-02-29 00:00:00", "2032-02-29 00:00:00" },
      ["0 0 * * FRI#3"] = { "2027-01-15 00:00:00", "2027-02-19 00:00:00" },
      ["0 0 0 ? * fril,SUN#1"] = {
        "2027-01-03 00:00:00",
        "2027-01-29 00:00:00",
        "2027-02-07 00:00:00",
      },
      ["0 0 * FEB Monday#5"] = { "2044-02-29 00:00:00" },
      ["0 0 30 2 MON"] = { "2027-02-01 00:00:00" },
    }
    for text, expected in pairs(cases) do
      assert.same(expected, upcoming(utc(text), #expected))
    end
    assert.equal("2104", os.date("!%Y", utc("0 0 29 2 *"):next(3981398400))) -- from 1 March 2096
  end)

  it("is read as people type it", function()
    local same = {
      ["5 4 * * *"] = { "  5\t 4 * *  * \r\n", "05 004 ? * ?", "0 5 4 * * 0-7" },
      ["5,20,35,50 * * * *"] = { "5/15 * * * *", "5-59/15 * * * *" },
      ["0 0 * * 1,2,3,4,5"] = { "0 0 * * MON-FRI", "0 0 * * monday-Friday" },
      ["0 0 * * 5,6,0"] = { "0 0 * * FRI-SUN", "0 0 * * 5-7", "0 0 * * 5-0" },
      ["0 0 * * 0"] = { "0 0 * * 7", "@weekly", "0 0 * * 7/7", "0 0 * * sun-SUN" },
      ["0 0 1 1,2,11,12 *"] = { "0 0 1 nov-FEB *" },
      ["0 0 1 1 *"] = { "@yearly", "@ANNUALLY\n" },
      ["0 0 1 * *"] = { "@monthly" },
      ["0 0 * * *"] = { "@daily", "@midnight" },
      ["0 * * * *"] = { "@hourly", "*/60 * * * *" },
    }
    for plain, spellings in pairs(same) do
      for _, text in ipairs(spellings) do
        assert.same(upcoming(utc(plain), 12), upcoming(utc(text), 12))
      end
    end
  end)

  it("that is bad is refused by field and value", function()
    local cases = {
      ["60 * * * *"] = "minute field: '60' is not made of numbers from 0 to 59",
      ["60 * * * * *"] = "second field: '60'",
      ["* 1,,2 * * *"] = "hour field: '1,,2'",
      ["50-2 * * * *"] = "minute field: '50-2' runs backwards",
      ["* * 0 * *"] = "day of month field: '0'",
      ["* * 15W * *"] = "day of month field: '15W'",
      ["* * * Janvier *"] = "month field: 'Janvier'",
      ["* * * * L"] = "day of week field: 'L'",
      ["* * * * 1-"] = "day of week field: '1-'",
      ["*/0 * * * *"] = "'*/0' needs a step from 1 to 60",
      ["*/90 * * * *"] = "'*/90' needs a step",
      ["1e1 * * * *"] = "'1e1'",
      ["%s * * * *"] = "'%s'",
      ["0 0 30 2 *"] = "can never occur",
      ["0 0 31 4,6 */2"] = "can never occur",
      ["0 0 */15 * FRI#2"] = "can never occur",
      ["0 0 * * FRI#6"] = "needs a week from 1 to 5",
      ["* * * *"] = "got 4",
      [""] = "got 0",
      ["@reboot"] = "unknown shorthand '@reboot'",
      [("1,"):rep(1e6)] = "limit of 1000 bytes",
    }
    for text, reason in pairs(cases) do
      refuses(reason, function() calendar.rule(text) end)
    end
  end)

  it("from another scheduler is refused with its dialect, and what to write", function()
    local cases = {
      ["0 12 * * ? *"] = { "AWS", "write '0 12 * * *'" },
      ["0 18 ? * MON-FRI *"] = { "AWS", "write '0 18 * * MON-FRI'" },
      ["cron(0 12 * * ? *)"] = { "AWS", "first five fields" },
      ["rate(5 minutes)"] = { "AWS", "add(ms, fn, true)" },
      ["@every 1h30m"] = { "Go", "add(5400000, fn, true)" },
      ["0 0 0 15W * ?"] = { "Quartz", "MON-FRI" },
      ["0 0 0 LW * ?"] = { "Quartz", "MON-FRI" },
      ["0 0 0 L-3 * *"] = { "Spring", "25-31" },
      ["0 0 0 ? * 6#3"] = { "Quartz", "FRI#3" },
      ["0 0 0 ? * 6L"] = { "Quartz", "FRIL" },
    }
    for text, parts in pairs(cases) do
      for _, part in ipairs(parts) do
        refuses(part, function() calendar.rule(text) end)
      end
    end
  end)

  it("is read the same in a Turkish locale #process #once", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    process.check(("localedef -i tr_TR -f ISO-8859-9 %s/tr_TR"):format(folder))
    local script = [[assert(os.setlocale "tr_TR" and (jit or ("I"):lower() ~= "i"))
      timer.cron("0 0 * APRIL FRI", print) timer.cron("@DAILY", print)
      timer.cron("0 0 * * FRIL", print) io.write(timer.count())]]
    assert.equal("3", process.lua(script, "LOCPATH=" .. folder))
  end)

  it("is parsed once, and shared", function()
    assert.is_true(rawequal(utc "0 5 * * *", utc "0 5 * * *"))
    assert.is_false(rawequal(utc "0 5 * * *", calendar.rule "0 5 * * *"))
  end)

  it("has next after, and previous at or before", function()
    local rule = utc "0 12 * * *"
    assert.same({ NOON, NOON + 86400 }, { rule:next(NOON - 0.5), rule:next(NOON) })
    assert.same(
      { NOON - 86400, NOON },
      { rule:previous(NOON - 0.5), rule:previous(tostring(NOON)) }
    )
    assert.same({ 43200 }, { rule:next(-1e300), rule:previous(0), rule:next(253402300799) })
    refuses("seconds, not milliseconds", function() rule:next(NOON * 1000) end)
    refuses("#1 to 'previous' (number expected", function() rule:previous() end)
    refuses("with a colon", function() rule.next(NOON) end)
  end)

  it("keeps to the offset given", function()
    local offsets = { ["+08:00"] = 8, ["-0330"] = -3.5, ["+5:45"] = 5.75, ["+8"] = 8, UTC = 0 }
    for text, hours in pairs(offsets) do
      local rule = calendar.rule("0 12 25 12 *", { utc_offset = text })
      assert.equal(NOON - hours * 3600, rule:next(NOON - 86400))
    end
    for _, bad in ipairs { 8, "8", "+15:00", "+08:60", "Asia/Shanghai" } do
      refuses("option 'utc_offset'", function() calendar.rule("@daily", { utc_offset = bad }) end)
    end
    refuses("unknown zone 'Z'", function() calendar.rule("@daily", { zone = "Z" }) end)
    refuses("unknown option 'tz'", function() calendar.rule("@daily", { tz = "UTC" }) end)
    refuses("table expected", function() calendar.rule("@daily", "+08:00") end)
    refuses("with a dot", function() calendar:rule "@daily" end)
  end)

  describe("in a local zone #process #once", function()
    it("runs daily jobs once on the days when clocks change", function()
      local script = [[
        for _, start in ipairs { 1804978800, 1825538400 } do -- the evenings before both, in 2027
          local s = timer.new { speed = 0 }
          s:walltime(start)
          for _, text in ipairs { "30 1 * * *", "30 2 * * *" } do
            s:cron(text, function() io.write(os.date("%d %H:%M %Z, ", s:walltime())) end)
          end
          s:advance(86400000)
        end
      ]]
      assert.equal(
        "14 01:30 EST, 14 03:00 EDT, 07 01:30 EDT, 07 02:30 EST, ",
        process.lua(script, "TZ=America/New_York")
      )
    end)

    local changes = {
      ["America/New_York"] = 2,
      ["Europe/Berlin"] = 2,
      ["America/Santiago"] = 2, -- at midnight
      ["Australia/Lord_Howe"] = 2, -- by half an hour
      ["Pacific/Apia"] = 0, -- but it left out 30 December 2011
      ["Asia/Kathmandu"] = 0,
    }
    for zone, count in pairs(changes) do
      it("agrees with a scan of every minute in " .. zone, function()
        local output =
          process.check(("TZ=%s %s spec/support/scan_zone.lua"):format(zone, process.LUA))
        local agreed, seen = output:match "(%d+)%s+(%d+)"
        assert.is_true(tonumber(agreed) > 1000)
        assert.equal(count, tonumber(seen))
      end)
    end
  end)
end)
