-- Dates, zones and rules as people write them.
local calendar = require "timer.calendar"
local civil = require "timer.calendar.civil"
local process = require "spec.support.process"
local support = require "spec.support"
local refuses = support.refuses

local TEN, DAY = 1801476000, 86400 -- 10:00 UTC on Monday 1 February 2027
local UTC, NEW_YORK = { zone = "UTC" }, { zone = "America/New_York" }
local NO_BREAK, ZERO_WIDTH = "\194\160", "\226\128\139"

local function full_width(text)
  return (
    text:gsub("[!-~]", function(plain)
      local code = plain:byte() - 32
      return string.char(239, code < 64 and 188 or 189, 128 + code % 64)
    end)
  )
end

local function occurrences(given, count, after)
  local rule, list = calendar.rule(given), {}
  for index = 1, count do
    list[index] = rule:next(list[index - 1] or after or TEN)
    if not list[index] then
      break
    end
    assert.equal(list[index], rule:previous(list[index]))
    assert.is_true(index == 1 or rule:previous(list[index] - 1) == list[index - 1])
  end
  for index, time in ipairs(list) do
    -- os.date has no year past 3000 on Windows.
    local day = ("%d-%02d-%02d"):format(civil.date_of(math.floor(time / DAY)))
    list[index] = day .. os.date("! %H:%M", time % DAY)
  end
  return table.concat(list, ", ")
end

describe("a date as text", function()
  it("has many spellings", function()
    for _, text in ipairs {
      "2027-02-01 10:00",
      "2027/2/1 10:0:0",
      " 2027.02.01T10:00:00.000Z\r\n",
      "2027-02-01t18:00+08:00",
      "2027-02-01 06:30 GMT-3:30",
      "2027-02-01" .. NO_BREAK .. "10:00",
      full_width "2027-02-01 10:00",
      "2027-02-01 -10:00",
      "2027-01-31 24:00 -10",
    } do
      assert.equal(TEN, calendar.time(text, UTC), text)
    end
    assert.equal(TEN + 0.25, calendar.time("2027-02-01 10:00:00.25Z", NEW_YORK))
    assert.equal(TEN - 5 * 3600, calendar.time("2027-02-01", NEW_YORK))
  end)

  it("is the first of a repeated time, and the end of a gap", function()
    assert.equal(calendar.time "2027-11-07 05:30Z", calendar.time("2027-11-07 01:30", NEW_YORK))
    assert.equal(calendar.time "2027-03-14 07:00Z", calendar.time("2027-03-14 02:30", NEW_YORK))
  end)

  it("is refused for its real cause", function()
    for text, reason in pairs {
      ["01/02/2027"] = "ambiguous",
      ["27-02-01"] = "ambiguous",
      ["20270201"] = "ambiguous",
      ["2027-02-30"] = "no day 30",
      ["2027-13-01"] = "no month 13",
      ["1969-12-31"] = "before 1970",
      ["2027-02-01 24:01"] = "time of day",
      ["2027-02-01 10:00 noon"] = "ends in 'noon'",
      ["2027-02-01-10:00"] = "ends in '-10:00'",
      ["2027-02/01"] = "is not a date",
      ["2027-02-01" .. ZERO_WIDTH] = "<U+200B>",
      ["9999-12-31 23:00-05"] = "past the year 9999",
      [("2"):rep(1001)] = "limit of 1000 bytes",
    } do
      refuses(reason, function() calendar.time(text, UTC) end)
    end
    refuses("string expected, got number", function() calendar.time(5) end)
    refuses(
      "unknown option 'catchup'",
      function() calendar.time("2027-02-01", { catchup = true }) end
    )
  end)

  it("serves as a wall time, where a numeric string is still a number", function()
    local s = support.scheduler()
    local g = s:group()
    assert.equal(TEN, s:walltime "2027-02-01 10:00Z")
    local id = s:at("2027-02-01 10:00:01Z", print)
    assert.equal(calendar.time "2027-03-01", s:info(g:set_at(1, "2027-03-01", print)).date)
    assert.equal(2000, s:reset_at(id, "2027-02-01 10:00:02Z") and s:remaining(id))
    assert.equal(3000, s:remaining(s:at(tostring(TEN + 3), print)))
    assert.equal(12345678, s:walltime "12345678")
    for _, digits in ipairs { "20270201", "202702011000", " 20270201100000" } do
      refuses("ambiguous", function() s:at(digits, print) end)
    end
  end)
end)

describe("a date that ends in two times of day", function()
  local HOURS = "it may be an event's hours"

  it("is refused, however they are typed", function()
    for _, text in ipairs {
      "2027/02/01 09:00-12:00",
      "2027-02-01 22:00-02:00",
      "2027-02-01 12:30-14:00",
      "2027-02-01 9:00-9:30",
      "2027-02-01_09:00-12:00",
      " 2027-02-01  09 : 00-12:00\r\n",
      "2027-02-01" .. NO_BREAK .. "09:00-12:00" .. NO_BREAK,
      full_width "2027-02-01 09:00-12:00",
      "2027-02-01 09:00–12:00",
      "2027-02-01 09:00−12:00",
      "2027-02-01 09:00 - 12:00",
      "2027-02-01 09:00\226\128\137–\226\128\13712:00",
      "2027-02-01 09:00- 12:00",
      "2027-02-01 09:00〜12:00",
      "2027-02-01 09:00-12:00:00",
      "2027-02-01 09:00:00-12:00:00",
      "2027-02-01 09:00-12:00 Asia/Shanghai",
      "2027-02-06 SAT 09:00-12:00",
      "1 OCT 2027 09:00-12:00",
      "Feb 1, 2027, 9:00 AM-11:00",
      "Feb 1, 2027 9:00am-1:00pm",
      "Feb 1, 2027 9am-11",
      "2027年2月1日 9时-12:00",
      "2027年2月1日 上午9点-11点",
    } do
      refuses(HOURS, function() calendar.time(text, UTC) end)
    end
    refuses(
      "10:00 -05:00, 10:00:00-05:00 or T10:00-05:00",
      function() calendar.time "2027-02-01 10:00-05:00" end
    )
  end)

  it("has an offset after a space, seconds or a T, or if that is no time of day", function()
    for _, text in ipairs {
      "2027-02-01 05:00 -05:00",
      "2027-02-01 5:00  -5:00",
      "2027-02-01 05:00" .. NO_BREAK .. "-05:00",
      "2027–02–01 05:00 –05:00",
      "2027-02-01 5:00 AM -05:00",
      "2027-02-01 5am -5",
      "2027-02-01 05:00:00-05:00",
      "2027-02-01 05:00:00.000-05:00",
      "2027-02-01-05-00-00-05:00",
      "2027-02-01T05:00-05:00",
      "2027-02-01 t05:00-05:00",
      full_width "2027-02-01T05:00-05:00",
      "2027-02-01 05:00-05",
      "2027-02-01 05:00-0500",
      "2027-02-01 05:00 UTC-05:00",
      "2027-02-01 18:00+08:00",
      "2027-02-01 05:00 America/Port–au–Prince",
    } do
      assert.equal(TEN, calendar.time(text, UTC), text)
    end
  end)

  it("is refused by each call that takes a date, which changes nothing", function()
    local s, event = support.scheduler(), "2027/02/01 09:00-12:00"
    local g = s:group { note = support.nothing }
    s:walltime(TEN)
    local id = g:set_at("event", TEN + 5, "note")
    local saved = g:save()
    local function migrate(entry) entry.date = event end
    refuses(HOURS, function() s:at(event, print) end)
    refuses(HOURS, function() s:reset_at(id, event) end)
    refuses(HOURS, function() g:set_at("event", event, "note") end)
    refuses(HOURS, function() s:walltime(event) end)
    refuses(HOURS, function() s:cron({ "05:00", from = event }, print) end)
    refuses(HOURS, function() s:cron({ "05:00", to = event }, print) end)
    refuses(HOURS, function() g:restore(saved, { migrate = migrate }) end)
    assert.same({ 1, 5000, TEN }, { s:count(), s:remaining(id), s:walltime() })
  end)

  it("cannot be in a save, which has dates as numbers", function()
    local s, date = support.scheduler(), "2027-02-01 05:00 -05:00"
    local g = s:group { note = support.nothing }
    s:walltime(TEN - DAY)
    g:set_at(1, date, "note")
    g:set_cron(2, { "10:00", zone = "UTC", from = date, to = date }, "note")
    local at, cron = g:save().timers[1], g:save().timers[2]
    assert.same({ TEN, TEN, TEN, TEN }, { at.date, cron.date, cron.from, cron.to })
  end)
end)

describe("a zone", function()
  it("may be an offset, in any of three places", function()
    for _, zone in ipairs { "+08:00", "UTC+8", "GMT+8", "utc+0800", full_width "+8" } do
      for _, given in ipairs {
        { "0 5 * * *", zone = zone },
        { "0 5 * * *", utc_offset = zone },
        "TZ=" .. zone .. " 0 5 * * *",
      } do
        assert.equal("2027-02-01 21:00", occurrences(given, 1))
      end
    end
    refuses("not an offset from", function() calendar.rule { "0 5 * * *", zone = "UTC+15" } end)
  end)

  it(
    "needs no database for UTC, and the calendar loads only when it is used #process #once",
    function()
      local script =
        [[assert(not package.loaded["timer.cron"] and not package.loaded["timer.calendar.rules"])
      io.write(timer.info(timer.cron("CRON_TZ=UTC 0 5 * * *", print)).date % 86400)]]
      assert.equal(18000, tonumber(process.lua(script, "TZDIR=/nonexistent")))
    end
  )
end)

describe("a rule", function()
  it("as typed is the same as the clean one, and takes format 2 of a save", function()
    local g = support.scheduler():group { note = print }
    for typed, clean in pairs {
      ["0 5 * * * # daily"] = "0 5 * * *",
      ["0 5 * * 1, 3"] = "0 5 * * 1,3",
      ["0" .. NO_BREAK .. "5 * * *"] = "0 5 * * *",
      [full_width "0 5 * * 1,3"] = "0 5 * * 1,3",
      ["0 9–17 * * Mon—Fri"] = "0 9-17 * * 1-5",
      ["0 22-2 * * *"] = "0 22,23,0-2 * * *",
      ["0 5 0/1 * MON"] = "0 5 * * MON",
      ["0 0 5 * * ? *"] = "0 5 * * *",
      ["CRON_TZ = Asia/Tokyo\r 0 5 * * *"] = "0 5 * * *",
    } do
      assert.equal(
        occurrences({ clean, zone = "Asia/Tokyo" }, 9),
        occurrences({ typed, zone = " Asia/Tokyo\r" }, 9)
      )
      g:set_cron(1, typed, "note")
      assert.equal(2, g:save().format, typed)
      g:cancel(1)
    end
  end)

  it("is refused where it could mean two things, or has a character that does not show", function()
    refuses("ambiguous", function() calendar.rule "0 5 * * FRI #3" end)
    refuses("day of month field: '0/2'", function() calendar.rule "0 5 0/2 * *" end)
    refuses("<U+200B>", function() calendar.rule("0 5 * * *" .. ZERO_WIDTH) end)
    refuses("<U+200B>", function() calendar.rule("0 5 * * *", { zone = "UTC" .. ZERO_WIDTH }) end)
  end)

  it("may have years, however far away", function()
    assert.equal(
      "2028-02-29 05:00, 9996-02-29 05:00",
      occurrences({ "0 0 0 29 2 * 2028,2030,9996", zone = "America/New_York" }, 3)
    )
    assert.equal(
      "2900-07-01 04:00",
      occurrences({ "0 */60 0 1 7 * 2900", zone = "America/New_York" }, 3)
    )
    assert.equal("", occurrences({ "0 0 0 29 2 * 2029", zone = "UTC" }, 1))
  end)

  it("keeps to its window, every nth day and both day fields", function()
    assert.equal(
      "2027-03-12 10:00, 2027-03-14 09:00, 2027-03-16 09:00",
      occurrences(
        { "TZ=America/New_York 0 5 * * *", from = "2027-03-12", to = "2027-03-16", days = 2 },
        5
      )
    )
    assert.equal(
      "2027-02-08 04:00, 2027-03-08 04:00",
      occurrences({ "0 4 4-10 * MON", zone = "UTC", both = true }, 2)
    )
    assert.equal("", occurrences({ "0 0 29 2 *", zone = "UTC", from = TEN, days = 999983 }, 1))
    assert.is_nil(calendar.rule({ "* * * * *", from = TEN }):previous(TEN - 1))
  end)

  it("with bad options is refused by name", function()
    for reason, given in pairs {
      ["needs 'from'"] = { "0 5 * * *", days = 2 },
      ["'days': a whole number"] = { "0 5 * * *", from = TEN, days = 1.5 },
      ["'to' is before"] = { "0 5 * * *", from = TEN, to = TEN - 1 },
      ["not milliseconds"] = { "0 5 * * *", to = TEN * 1000 },
      ["option 'from': '01/02/2027' is ambiguous"] = { "0 5 * * *", from = "01/02/2027" },
      ["unknown option 'catch_up'"] = { "0 5 * * *", catch_up = true },
      ["can never occur"] = { "0 5 * * TUE", zone = "UTC", from = TEN, days = 14 },
      ["the text comes first"] = { zone = "UTC" },
      ["boolean expected"] = { "0 5 * * *", both = 1 },
    } do
      refuses(reason, function() calendar.rule(given) end)
    end
  end)

  it("ends its timer after the last occurrence, also across a save", function()
    local s = support.scheduler()
    local owner, event =
      { note = support.nothing },
      { "0 5 * * *", zone = "+01:00", from = TEN, to = "2027-02-07", days = 2, catchup = true }
    local g = s:group(owner)
    s:walltime(TEN)
    g:set_cron("event", event, "note")
    local saved = g:save()
    assert.same({ 3, 0 }, { s:advance(30 * DAY * 1000), s:count() })
    assert.same({ 3, 0 }, { g:restore(saved), s:count() })
    g:set("event", 5, "note")
    assert.same(
      { nil, nil, 0 },
      { g:set_cron("event", event, "note"), s:cron(event, print), s:count() }
    )
  end)
end)
