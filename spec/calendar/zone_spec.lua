local calendar = require "timer.calendar"
local process = require "spec.support.process"
local support = require "spec.support"
local refuses = support.refuses

-- 7 November 2027, 04:00 UTC: midnight in New York, two hours before the change.
local AUTUMN = 1825560000

local function new_york(text) return calendar.rule(text, { zone = "America/New_York" }) end

local function utc_hour(time) return tonumber(os.date("!%H", time % 86400)) end

describe("a named zone", function()
  it("keeps a daily reset at its local hour, in any year", function()
    for _, rule in ipairs {
      new_york "0 5 * * *",
      calendar.rule "CRON_TZ=America/New_York 0 5 * * *",
      calendar.rule " TZ=America/New_York\t0 5 * * *",
    } do
      local winter, summer, far_summer = 1798200000, 1814400000, 253386403200
      assert.same({ 10, 9, 9 }, {
        utc_hour(rule:next(winter)),
        utc_hour(rule:next(summer)),
        utc_hour(rule:next(far_summer)),
      })
    end
  end)

  it(
    "runs through the repeated hour if the minute or hour is open, or all hours are named",
    function()
      local counts = {
        ["*/15 0-23 * * *"] = 16,
        ["0 0 0/1 * * ?"] = 4,
        ["* 1-6 * * *"] = 181,
        ["0 1-6 * * *"] = 3,
      }
      for text, count in pairs(counts) do
        local s = support.scheduler()
        s:walltime(AUTUMN)
        s:cron(new_york(text), support.nothing)
        assert.equal(count, s:advance(4 * 3600000), text)
      end
    end
  )

  it(
    "has no occurrence for a rule that is always in the skipped hour",
    function() assert.is_nil(new_york("* 2 * MAR SUN#2"):next(AUTUMN)) end
  )

  it("is refused beside another, or if the name is no zone's", function()
    local cases = {
      ["Mars/Olympus"] = "unknown zone 'Mars/Olympus'",
      ["../../../etc/passwd"] = "leads out of the zone folder",
      ["/etc/localtime"] = "leads out of the zone folder",
      ["America"] = "is a folder",
      ["UTC\0x"] = "",
      [""] = "is not the name of a zone",
      ["leapseconds"] = "not a TZif file",
    }
    for name, reason in pairs(cases) do
      refuses(reason, function() calendar.rule("@daily", { zone = name }) end)
    end
    refuses("string expected", function() calendar.rule("@daily", { zone = 8 }) end)
    refuses("two zones", function() calendar.rule("@daily", { zone = "UTC", utc_offset = "Z" }) end)
    refuses("two zones", function() calendar.rule("TZ=Asia/Tokyo @daily", { zone = "UTC" }) end)
    refuses("two zones", function() calendar.rule "TZ=UTC CRON_TZ=Asia/Tokyo @daily" end)
  end)

  describe("from files #process #once", function()
    local folder
    before_each(function() folder = process.temporary_folder() end)
    after_each(function() process.check("rm -rf " .. folder) end)

    local function compare(prefix, names)
      return process.check(
        ("%s %s spec/support/compare_zones.lua %s"):format(prefix, process.LUA, names)
      )
    end

    local function reason_for(name, prefix)
      local script =
        'io.write(select(2, pcall(require("timer.calendar").rule, "@daily", { zone = %q })))'
      return process.lua(script:format(name), prefix or "TZDIR=" .. folder)
    end

    it("agrees with zdump in the hard ones", function()
      local names = "Europe/Dublin Africa/Casablanca Australia/Lord_Howe Pacific/Apia "
        .. "America/Nuuk Asia/Jerusalem Antarctica/Troll Asia/Kolkata"
      support.contains(compare("", names), "8 zones agree")
    end)

    it("reads slim and fat files, version 1, and every form of footer", function()
      local source = [[
Rule A 1990 max - Mar lastSun 2:00 1:00 S
Rule A 1990 max - Oct Sun>=2 24:00 0 -
Rule B 1990 max - Feb 20 2:00 0:30 S
Rule B 1990 max - Sep 21 2:00 0 -
Zone Weeks -3:30 A XX%sT
Zone Days 5:45 B XX%sT
]]
      for _, size in ipairs { "slim", "fat" } do
        process.check(
          ("printf %%s %s | $(PATH=$PATH:/usr/sbin command -v zic) -b %s -d %s -"):format(
            process.quote(source),
            size,
            folder
          )
        )
        support.contains(compare("TZDIR=" .. folder, "Weeks Days"), "2 zones agree")
      end
      local first_block_alone = [[cd %s && second=$(grep -abo TZif Weeks | sed -n '2s/:.*//p') &&
        (printf 'TZif\0'; tail -c +6 Weeks | head -c $((second - 5))) >Old]]
      process.check(first_block_alone:format(folder))
      support.contains(compare("TZDIR=" .. folder, "Old"), "1 zones agree")
    end)

    it("says what is wrong with a file or the database, and reads a zone once", function()
      support.contains(reason_for "Asia/Tokyo", "no zone database")
      support.contains(reason_for("Asia/Tokyo", "TZDIR=" .. folder .. "/none"), "no zone database")
      local make_files = [[cd %s && zone=/usr/share/zoneinfo/Europe/Berlin && cp $zone Good &&
        head -c 900 $zone >Short && cp $zone Huge && truncate -s 1M Huge]]
      process.check(make_files:format(folder))
      support.contains(reason_for "Short", "is damaged")
      support.contains(reason_for "Huge", "larger than the limit")
      local script = [[io = nil timer.cron("TZ=Good @daily", print) os.remove(%q)
        print(timer.info(timer.cron("TZ=Good @hourly", print)).rule)]]
      assert.equal(
        "TZ=Good @hourly\n",
        process.lua(script:format(folder .. "/Good"), "TZDIR=" .. folder)
      )
    end)
  end)
end)

describe("the reader of zones' files", function()
  it("shows nothing of any other file", function()
    local read = require("timer.core").read_zone_file
    assert.equal("", read("Makefile", 100))
    assert.same({}, { read("Makefile/inside", 100) })
  end)
end)

describe("the local zone #process #once", function()
  local USES = [[
    local calendar, g = timer.calendar, timer.group { pay = print }
    g:cron("TZ=UTC+8 05:00", "pay")
    local fresh = timer.group { pay = print }
    print(calendar.time "2027-02-01 10:00+08:00", pcall(fresh.restore, fresh, g:save()))
    for _, use in ipairs {
      function() return calendar.time "2027-02-01 10:00" end,
      function() return calendar.rule("05:00"):next(1801440000) end,
      function() return timer.info(timer.at("2027-02-01 10:00", print)).date end,
      function() return timer.cron("0 5 * * *", print) and "added" end,
    } do
      print(select(2, pcall(use)))
    end
  ]]

  it("is refused if its file is missing, where the C library would go by UTC", function()
    for _, setting in ipairs {
      "TZ=Asia/Shanghai TZDIR=/no/such/folder",
      "TZ=:Etc/GMT-8 TZDIR=/no/such/folder",
      "TZ=/no/such/folder/Asia/Shanghai",
      "TZ=Asia/Shanghia",
      "TZ=CST",
    } do
      local output = process.lua(USES, setting)
      assert.matches("^1801447200\ttrue\t0\ttrue\n", output)
      local _, refusals =
        output:gsub("which the variable TZ names, cannot be used: unknown zone", "")
      assert.equal(4, refusals, output)
    end
  end)

  it("needs no file if it is UTC or a rule, and may be at UTC with one", function()
    for setting, hours in pairs {
      ["TZ= TZDIR=/no/such/folder"] = 0,
      ["TZ=utc"] = 0,
      ["TZ=Etc/UTC TZDIR=/no/such/folder"] = 0,
      ["TZ=GMT0BST,M3.5.0/1,M10.5.0 TZDIR=/no/such/folder"] = 0,
      ["TZ='<+00>0' TZDIR=/no/such/folder"] = 0,
      ["TZ=CST-8 TZDIR=/no/such/folder"] = 8,
      ["TZ=Africa/Accra"] = 0,
      ["TZ=:/usr/share/zoneinfo/Africa/Accra"] = 0,
    } do
      local date = 1801476000 - hours * 3600
      assert.matches(("\n%d\n%%d+\n%d\nadded\n$"):format(date, date), process.lua(USES, setting))
    end
  end)

  it("is right past 2038, where a 32-bit C library gives up", function()
    local script = [[
      local core, rule = require "timer.core", require("timer.calendar").rule
      local unlimited = core.local_offset
      local here, named = rule "30 2 * * *", rule "TZ=America/New_York 30 2 * * *"
      function core.local_offset(time) return time < 2 ^ 31 and unlimited(time) or nil end
      for time = 2 ^ 31 - 1e7, 2 ^ 32 + 1e8, 345678 do
        assert(here:next(time) == named:next(time))
      end
      io.write "agreed"
    ]]
    assert.equal("agreed", process.lua(script, "TZ=America/New_York"))
  end)
end)
