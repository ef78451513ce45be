-- Usage: compare_zones.lua [ZONE...]. Checks zones, by default every installed one, against zdump
-- from 1970 to 2100: the offset on both sides of each change and between changes, and what rules
-- and dates do there.
local calendar = require "timer.calendar"
local civil = require "timer.calendar.civil"
local process = require "spec.support.process"
local zones = require "timer.calendar.zone"

local END, MONTHS = 4102444800, "JanFebMarAprMayJunJulAugSepOctNovDec"

local names = { (table.unpack or unpack)(arg) }
if #names == 0 then
  local list =
    [[cd "${TZDIR:-/usr/share/zoneinfo}" && find -L [A-Z]* -type f -exec grep -l '^TZif' {} +]]
  for name in process.check(list):gmatch "%S+" do
    names[#names + 1] = name
  end
end

-- The last second before each change and the first after it, with their offsets.
local function moments_of(name)
  local moments = {}
  local pattern = "(%a+) +(%d+) (%d+):(%d+):(%d+) (%d+) UT = [^\n]- gmtoff=(%-?%d+)"
  for month, day, hour, minute, second, year, offset in
    process.check("zdump -V -c 1970,2100 " .. name):gmatch(pattern)
  do
    local number =
      civil.day_number(tonumber(year), math.floor(MONTHS:find(month) / 3) + 1, tonumber(day))
    local time = number * 86400 + tonumber(hour) * 3600 + tonumber(minute) * 60 + tonumber(second)
    moments[#moments + 1] = { time = time, offset = tonumber(offset) }
  end
  if #moments == 0 then
    local sign, hours, minutes =
      process.check(("TZ=%s date +%%z"):format(name)):match "(.)(%d%d)(%d%d)"
    moments[1] = {
      time = END,
      offset = (sign == "-" and -60 or 60) * (tonumber(hours) * 60 + tonumber(minutes)),
    }
  end
  return moments
end

-- A daily rule for the first reading after a change occurs then, unless the clock has shown it
-- before.
local function check_rule(name, before, after)
  local text = os.date("!%S %M %H * * *", after.time + after.offset)
  local expected = after.time + math.min(after.offset - before.offset, 0)
  assert(calendar.rule(text, { zone = name }):next(expected - 1) == expected, name .. ": " .. text)
  local date = os.date("!%Y-%m-%d %H:%M:%S", after.time + after.offset)
  assert(calendar.time(date, { zone = name }) == expected, name .. ": " .. date)
  local in_gap = os.date("!%Y-%m-%d %H:%M:%S", after.time + after.offset - 1)
  assert(
    after.offset <= before.offset or calendar.time(in_gap, { zone = name }) == after.time,
    in_gap
  )
end

local checked = 0
for _, name in ipairs(names) do
  local zone, moments, last = assert(zones.named(name)), moments_of(name), 0
  for index, moment in ipairs(moments) do
    for _, time in ipairs { moment.time, math.ceil((last + moment.time) / 2) } do
      assert(zone.offset(time) == moment.offset, ("%s differs at %d"):format(name, time))
    end
    if index % 2 == 0 then
      check_rule(name, moments[index - 1], moment)
    end
    last, checked = moment.time, checked + 1
  end
  local noon = process.check(("TZ=%s date -d '2027-02-01 12:00' +%%s"):format(name))
  assert(
    calendar.time("2027-02-01 12:00", { zone = name }) == tonumber(noon),
    name .. " differs from date"
  )
  assert(zone.offset(END - 86400) == moments[#moments].offset, name .. " differs at the end")
end
print(("%d zones agree with zdump at %d moments"):format(#names, checked))
