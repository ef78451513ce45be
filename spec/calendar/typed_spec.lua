local cjson = require "cjson"
local calendar = require "timer.calendar"
local new_world = require "spec.support.owner"
local support = require "spec.support"

local refuses, nothing, UTC = support.refuses, support.nothing, { zone = "UTC" }
local MONDAY, HOUR = 1801440000, 3600 -- 2027-02-01 00:00 UTC

local function full_width(character)
  local code = character:byte() + 0xFEE0
  return string.char(0xEF, 0x80 + math.floor(code / 64) % 64, 0x80 + code % 64)
end

-- The same text, as it might come from a spreadsheet.
local function untidy(random, text)
  text = text:gsub("[a-zA-Z]", ({ string.upper, string.lower, "%0" })[random(3)])
  text = text:gsub(" ", ({ " ", "  ", "\t", "\227\128\128" })[random(4)])
  text = text:gsub("[!-~]", function(character) return random(4) == 1 and full_width(character) end)
  return (" "):rep(random(3) - 1) .. text .. ({ "", " ", "\r", "\r\n" })[random(4)]
end

describe("a duration as text", function()
  it("is read in each form", function()
    for text, ms in pairs {
      ["15m"] = 900000,
      ["1h30m"] = 5400000,
      ["1.5s"] = 1500,
      ["1.1s"] = 1100,
      [".5h"] = 1800000,
      ["250ms"] = 250,
      ["2d"] = 172800000,
      ["1 h 30 min"] = 5400000,
      ["9sec"] = 9000,
      ["1 hr. 5 min."] = 3900000,
      ["1h.5m"] = 3630000,
      ["5mn"] = 300000,
      ["30mins"] = 1800000,
      ["22hour"] = 79200000,
      ["7days"] = 604800000,
      ["+6h"] = 21600000,
      ["00:30:00"] = 1800000,
      ["0s"] = 0,
      PT1H30M = 5400000,
      P14D = 1209600000,
      P1W = 604800000,
      ["PT1,5H"] = 5400000,
      ["pt1，5h\r"] = 5400000,
      ["PT1,500S"] = 1500,
      ["P0,5D"] = 43200000,
      P0Y0M1DT0H0M0S = 86400000,
      ["P0000Y00M00DT00H01M02,25S"] = 62250,
      ["p0,0y 0m 2w"] = 1209600000,
      P0Y = 0,
      P0MT1M = 60000,
      PT1M = 60000,
      ["1H30M"] = 5400000,
      ["30M15S"] = 1815000,
      ["30 M 15秒"] = 1815000,
      ["1時間30M"] = 5400000,
      ["1MIN"] = 60000,
      ["1 Min"] = 60000,
      ["1MS"] = 1,
      ["１ｍ"] = 60000,
      ["1天2小时"] = 93600000,
      ["0.25ms"] = 0.25,
      ["1 day, 2 hours and 1 second"] = 93601000,
      ["36525d"] = 36525 * 86400000,
      ["100:00:01.5"] = 360001500,
    } do
      assert.equal(ms, calendar.duration(text), text)
    end
  end)

  it("is refused if it has two meanings or no fixed length", function()
    for reason, texts in pairs {
      ["milliseconds, seconds or minutes"] = { "15", "1h30", "1.5" },
      ["hours and minutes, or minutes and seconds"] = { "30:00" },
      ["decimal point, or between thousands"] = { "1,500s", "1,5h" },
      ["minutes, or months? Write 1m or 1min"] = {
        "1M",
        "12 M",
        "0M",
        "1.5M",
        "+3M",
        "1 M.",
        "  12\194\160M\r\n",
        "１２Ｍ",
      },
      ["no fixed length"] = {
        "1 month",
        "2y",
        "P1M",
        "P1Y2D",
        "3个月",
        "1mo",
        "P0Y1M",
        "P1Y0M1D",
        "P0,5Y",
        "P0.0000000001M",
        "PT0Y",
        "0y 1d",
      },
      ["same unit twice"] = { "1m 5min", "1M30m", "P0Y0Y", "P0M0M1D" },
      ["negative"] = { "-5m", "-PT5M", "–5m" },
      ["100 years"] = { "36526d", ("9"):rep(400) .. "s" },
      ["not a duration"] = {
        "",
        "m",
        "P",
        "PT",
        "P0H",
        "P1H",
        "PT1,5",
        "PT1,5,5H",
        "1h-5m",
        "5 moons",
        "1e3s",
        "00:61:00",
        "1.2.3s",
        "15m!",
      },
      ["limit of 1000 bytes"] = { (" "):rep(1000) .. "1s" },
    } do
      for _, text in ipairs(texts) do
        refuses(reason, function() calendar.duration(text) end)
      end
    end
    refuses("string expected, got number", function() calendar.duration(15) end)
  end)

  it("is read back from random writing", function()
    local random = support.random(30)
    for _ = 1, 200 do
      local d, h, m, s = random(999), random(24) - 1, random(60) - 1, random(60) - 1
      for _, form in ipairs {
        "%dd%dh%dm%ds",
        "%d days, %d hr %d min and %d sec",
        "P%dDT%dH%dM%dS",
        "%d天%d小时%d分钟%d秒",
      } do
        local text = untidy(random, form:format(d, h, m, s))
        assert.equal((((d * 24 + h) * 60 + m) * 60 + s) * 1000, calendar.duration(text), text)
      end
      assert.equal(
        ((d * 60 + m) * 60 + s) * 1000 + h,
        calendar.duration(untidy(random, ("%d:%02d:%02d.%03d"):format(d, m, s, h)))
      )
    end
  end)

  it("is pointed to by each function that takes ms", function()
    local s = support.scheduler()
    local g = s:group()
    refuses('calendar").duration', function() s:add("15m", nothing) end)
    refuses('calendar").duration', function() g:set("k", "１５分", nothing) end)
    refuses('calendar").duration', function() s:add(1, nothing, { every = "15m" }) end)
    refuses('calendar").duration', function() s:reset(1, "15m") end)
    refuses('calendar").duration', function() s:advance "15m" end)
    refuses('calendar").duration', function() g:shorten("k", "15m") end)
    refuses('calendar").duration', function() g:set_cooldown("k", "15m") end)
    assert.equal(0, s:count())
  end)
end)

describe("a date as text", function()
  it("is read back from random writing, in each form", function()
    local random = support.random(31)
    for _ = 1, 100 do
      local time = random(2e9)
      for form, unit in pairs {
        ["%Y年%m月%d日 %H:%M"] = 60,
        ["%Y年%m月%d日 %H时%M分"] = 60,
        ["%Y년 %m월 %d일 %H시"] = HOUR,
        ["%Y-%m-%d %I:%M %p"] = 60,
        ["%d %b %Y"] = 86400,
        ["%d-%b-%Y %I%p"] = HOUR,
        ["%B %d, %Y %H:%M"] = 60,
        ["%a, %d %b %Y %H:%M:%S GMT"] = 1,
        ["%Y-%m-%d_%H:%M:%S"] = 1,
        ["%Y-%m-%d-%H-%M-%S"] = 1,
        ["%Y. %m. %d. %H:%M"] = 60,
        ["%Y/%m/%d(%a) %H:%M"] = 60,
        ["%Y-%m-%dT%H:%M:%SZ"] = 1,
      } do
        local text = untidy(random, os.date("!" .. form, time))
        assert.equal(time - time % unit, calendar.time(text, UTC), text)
      end
    end
  end)

  it("takes Asian weekdays and halves of the day, and a zone's name in any case", function()
    assert.equal(1675166400, calendar.time("2023/1/31(火) 12:00", UTC))
    assert.equal(MONDAY + 15 * HOUR, calendar.time("2027年2月1日 星期一 下午3点", UTC))
    assert.equal(MONDAY, calendar.time("Feb 1st, 2027 12:00 AM", UTC))
    for _, zone in ipairs { "Asia/Shanghai", "asia/shanghai", "ASIA/SHANGHAI\r" } do
      assert.equal(MONDAY + 2 * HOUR, calendar.time("2027-02-01 10:00 " .. zone, UTC))
    end
    assert.equal(MONDAY + 5 * HOUR, calendar.time "2027-02-01 america/new_york")
  end)

  it("is refused if it is wrong, or has two meanings", function()
    for text, reason in pairs {
      ["01/02/2027"] = "day and month, or month and day",
      ["2027-02-01 10:00 CST"] = "China and Chicago",
      ["Tue, 01 Feb 2027"] = "weekday that is not",
      ["2027/2/1(火)"] = "weekday that is not",
      ["2027-02-01 13:00 PM"] = "hour past 12",
      ["2027年2月1日 上午12:00"] = "noon in some countries",
      ["2027-02-01 10:00 Asia/Nowhere"] = "Asia/Nowhere",
      ["1 Feb 27"] = "not a date",
      ["30 Feb 2027"] = "no day 30",
      ["2027-02-01" .. (" "):rep(1000)] = "limit of 1000 bytes",
    } do
      refuses(reason, function() calendar.time(text) end)
    end
  end)
end)

describe("a time of day as a rule", function()
  it("has the occurrences of the same crontab text", function()
    local random = support.random(32)
    for _ = 1, 100 do
      local h, m, s, time = random(24) - 1, random(60) - 1, random(60) - 1, 1e9 + random(1e9)
      for text, crontab in pairs {
        [("%02d:%02d"):format(h, m)] = ("%d %d * * *"):format(m, h),
        [("%d时%d分"):format(h, m)] = ("%d %d * * *"):format(m, h),
        [("%02d:%02d:%02d"):format(h, m, s)] = ("%d %d %d * * *"):format(s, m, h),
        [("Mon, Thu %d:%02d"):format(h, m)] = ("%d %d * * 1,4"):format(m, h),
        [("Monday - Fri %d:%02d pm"):format(h % 11 + 1, m)] = ("%d %d * * 1-5"):format(
          m,
          h % 11 + 13
        ),
      } do
        local options = { zone = "America/New_York" }
        assert.equal(
          calendar.rule(crontab, options):next(time),
          calendar.rule(untidy(random, text), options):next(time),
          text
        )
      end
    end
  end)

  it("is refused if it is no time, or has two meanings", function()
    for text, reason in pairs {
      ["25:00"] = "not from 00:00:00",
      ["Mon 24:00"] = "the start of that day, or its end",
      ["1,4 19:00"] = "not a time of day",
      ["19:00-21:00"] = "not a time of day",
      ["Mom 19:00"] = "day of week",
    } do
      refuses(reason, function() calendar.rule(text) end)
    end
  end)

  it("survives a save, with its zone and options", function()
    local s, dates = support.scheduler(), {}
    local owner = { raid = function() dates[#dates + 1] = s:when() - MONDAY end }
    s:walltime(MONDAY)
    local group = s:group(owner)
    group:set_cron("raid", { "Mon,Thu 19时", zone = "Asia/Shanghai", catchup = true }, "raid")
    local saved = cjson.decode(cjson.encode(group:save()))
    group:clear()
    s:advance(7 * support.DAY)
    group:restore(saved)
    assert.same({ 11 * HOUR, 83 * HOUR }, dates)
  end)

  it("is loaded only when it is used #process", function()
    local process = require "spec.support.process"
    local script =
      'require("timer").add(1, print) for name in pairs(package.loaded) do print(name) end'
    assert.is_nil(process.check(process.LUA .. " -e " .. process.quote(script)):find "calendar")
  end)
end)

describe("several times of day as a rule", function()
  -- The hours after MONDAY of the first occurrences.
  local function first_hours(given, count)
    local rule, time, hours = calendar.rule(given), MONDAY - 1, {}
    for index = 1, count do
      time = rule:next(time)
      hours[index] = time and (time - MONDAY) / HOUR
    end
    return hours
  end

  it("are read however they are typed", function()
    local random = support.random(33)
    for text, hours in pairs {
      ["00:00,04:00,08:00"] = { 0, 4, 8, 24 },
      ["8:00 , 0:00,4:00:00, 08:00, 24:00"] = { 0, 4, 8, 24 },
      ["Mon,Thu 12:30, 19:30"] = { 12.5, 19.5, 84.5, 91.5, 180.5 },
      ["Mon、Thu 12:30、19:30"] = { 12.5, 19.5, 84.5, 91.5, 180.5 },
      ["Tue – Wed, 12:30 and 19:30"] = { 36.5, 43.5, 60.5, 67.5, 204.5 },
      ["12am, 9 a.m., and 12 pm # meals"] = { 0, 9, 12, 24 },
      ["0:30, 9:30 am, 13:30"] = { 0.5, 9.5, 13.5, 24.5 },
      ["上午9点、下午5点"] = { 9, 17, 33 },
      ["5:00,\194\1605:00"] = { 5, 29 },
      ["1:07:30, 2:07:30"] = { 1.125, 2.125, 25.125 },
      [("1:00,"):rep(50) .. "2:00"] = { 1, 2, 25 },
    } do
      for _, typed in ipairs { text, untidy(random, text), untidy(random, text) } do
        assert.same(hours, first_hours({ typed, zone = "UTC" }, #hours), typed)
      end
    end
  end)

  it("are refused if they are not one rule, or have two meanings", function()
    for reason, texts in pairs {
      ["different minutes or seconds; set a cron for each"] = {
        "12:00,19:30",
        "Mon 1:00, 2:00, 3:01",
        "12:00:00, 19:00:30",
        "9am, 5:30pm",
        "8时、9时30分",
      },
      ["write them all first, or set a cron for each"] = {
        "Mon 12:30, Thu 19:30",
        "12:30, Thu 19:30",
      },
      ["only some of its times have AM or PM"] = {
        "7:30, 9:30 PM",
        "9am, 12:00",
        "下午1点,5点",
      },
      ["the start of that day, or its end"] = { "Mon 12:00, 24:00" },
      ["not from 00:00:00"] = { "12:00, 25:00", "12时, 25时" },
      ["not a time of day"] = {
        "12:00,",
        "12:00,,13:00",
        "12:00 13:00",
        "12:00,13",
        "1:00,2:00:00.5",
      },
      ["limit of 1000 bytes"] = { ("1:00,"):rep(200) .. "2:00" },
    } do
      for _, text in ipairs(texts) do
        refuses(reason, function() calendar.rule(text) end)
      end
    end
  end)

  it("take a zone and options", function()
    assert.same({ 4, 11, 28 }, first_hours("CRON_TZ=Asia/Shanghai 12:00, 19:00", 3))
    local event =
      { "4:00,8:00", utc_offset = "+1", from = "2027-02-02", to = "2027-02-05", days = 2 }
    assert.same({ 27, 31, 75, 79 }, first_hours(event, 5))
  end)

  it("follow a change of clocks as crontab text does", function()
    local function count_on(day, text)
      local options = { zone = "America/New_York", from = day, to = day }
      local rule, time, count = calendar.rule(text, options), 0, -1
      repeat
        time, count = rule:next(time), count + 1
      until not time
      return count
    end
    local function counts(text)
      return { count_on("2027-03-14", text), count_on("2027-11-07", text) }
    end
    local every_hour = "0:30"
    for hour = 1, 23 do
      every_hour = every_hour .. ("," .. hour .. ":30")
    end
    for _, case in ipairs {
      { "1:30, 2:30, 3:30", "30 1-3 * * *", counts = { 3, 3 } },
      { "2:00, 3:00", "0 2,3 * * *", counts = { 1, 2 } },
      { every_hour, "30 * * * *", counts = { 23, 25 } },
    } do
      assert.same({ case.counts, case.counts }, { counts(case[1]), counts(case[2]) }, case[2])
    end
  end)

  it("keep a timer's progress when they are set again, in any spelling", function()
    local w = new_world()
    w.g:set_cron("pay", { "13:00,15:00", zone = "UTC" }, "note")
    w.s:walltime(w.NOON + 2 * HOUR)
    for _, text in ipairs { "13:00,15:00", "3pm, 1pm, 13:00", "0 13,15 * * *" } do
      w.g:set_cron("pay", { text, zone = "UTC" }, "note")
      assert.equal(w.NOON + HOUR, w.g:info("pay").date, text)
    end
  end)

  it("keep their text through a save, and may be given by migrate", function()
    local w, text = new_world(), "Fri, Sat 21:00, 23:00"
    w.g:set_cron("pay", { text, zone = "Asia/Shanghai", catchup = true }, "note")
    w:come_back(4 * HOUR)
    assert.same({ HOUR, 3 * HOUR }, w.log)
    assert.equal(text, w.g:info("pay").rule)
    local function migrate(entry) entry.rule = entry.rule:gsub("23", "22") end
    w:come_back(48 * HOUR, { migrate = migrate })
    assert.same({ HOUR, 3 * HOUR, 25 * HOUR, 26 * HOUR }, w.log)
    assert.equal("Fri, Sat 21:00, 22:00", w.g:info("pay").rule)
  end)
end)
