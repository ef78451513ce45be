-- Checks rule:next and rule:previous in the zone that TZ names against a scan of every minute,
-- on seeded random rules. Prints how many occurrences agreed.
local calendar = require "timer.calendar"
local random = require "spec.support.random"(#os.getenv "TZ")

local DAY = 86400

-- Returns a field's text, and the values that it allows.
local function random_field(least, most, open_share, grain)
  local allowed, roll = {}, random(10)
  local function allow(first, last, step)
    for value = first, last, step do
      allowed[value] = true
    end
  end
  local function value() return least + (random(most - least + 1) - 1) end
  if roll <= open_share then
    local step = (roll == 1 and random(3) or 1) * grain
    allow(least, most, step)
    return step == 1 and "*" or "*/" .. step, allowed
  end
  local items = {}
  for index = 1, random(3) do
    local first = value()
    first = first - first % grain
    local last, step = math.min(most, first + (random(3) - 1) * random(9)), random(2) * grain
    allow(first, last, step)
    items[index] = ("%d-%d/%d"):format(first, last, step)
  end
  return table.concat(items, ","), allowed
end

-- Returns the text, and a test of a local date. `dense` rules mostly occur every day.
local function random_rule(dense, grain)
  local minute, minutes = random_field(0, 59, 2, grain)
  local hour, hours = random_field(0, random(2) == 1 and 23 or 3, 0, 1)
  if random(3) == 1 then
    hour, hours = random_field(0, 23, 10, 1)
  end
  local day, days = random_field(1, 29, dense and 9 or 4, 1)
  local month, months = random_field(1, 12, dense and 10 or 5, 1)
  local weekday, weekdays = random_field(0, 6, dense and 9 or 6, 1)
  local all_hours = true
  for value = 0, 23 do
    all_hours = all_hours and hours[value]
  end
  local either = not day:find "^%*" and not weekday:find "^%*"
  local step, last = tonumber(day:match "^%*/(%d)" or day == "*" and 1 or 0), false
  for extra = 30, 31 do
    days[extra] = step > 0 and (extra - 1) % step == 0
  end
  if step == 0 and random(3) == 1 then
    day, last = day .. ",L", true
  end
  return table.concat({ minute, hour, day, month, weekday }, " "),
    function(date)
      local by_date, by_weekday = days[date.day] or last and date.last, weekdays[date.wday - 1]
      local by_day = either and (by_date or by_weekday) or (by_date and by_weekday)
      return minutes[date.min] and hours[date.hour] and months[date.month] and by_day
    end,
    minute:find "^%*" or hour:find "^%*" or all_hours
end

local function offset(time)
  local sign, hours, minutes = os.date("%z", time):match "([+-])(%d%d)(%d%d)"
  return (sign == "-" and -1 or 1) * (tonumber(hours) * 3600 + tonumber(minutes) * 60)
end

local function date_at(reading)
  local date = os.date("!*t", reading)
  date.last = os.date("!*t", reading + DAY).day == 1
  return date
end

-- For each step: what the local clock shows, and the readings that it reaches for the first time.
local function scan(from, to, step)
  local steps, highest = {}, from + offset(from) - step
  for time = from, to, step do
    local reading, reached = time + offset(time), {}
    for new = highest + step, reading, step do
      reached[#reached + 1] = date_at(new)
    end
    highest = math.max(highest, reading)
    steps[#steps + 1] = { time = time, shown = { date_at(reading) }, reached = reached }
  end
  return steps
end

local agreed = 0

local function check_rule(steps, dense, grain)
  local text, matches, real_time = random_rule(dense, grain)
  local rule, previous = calendar.rule(text), nil
  for _, step in ipairs(steps) do
    local occurs = false
    for _, date in ipairs(real_time and step.shown or step.reached) do
      occurs = occurs or matches(date)
    end
    if
      occurs and (not previous or step.time - previous > 3600 or random(dense and 8 or 100) == 1)
    then
      local from = previous or steps[1].time - 1
      local between = from + random(step.time - from) - 1
      local message = ("'%s' should occur at %.0f, seen from %.0f"):format(text, step.time, between)
      assert(rule:next(from) == step.time and rule:next(between) == step.time, message)
      assert(rule:previous(step.time) == step.time, message)
      assert(not previous or rule:previous(between) == previous, message)
      agreed = agreed + 1
    end
    previous = occurs and step.time or previous
  end
end

local function check(from, to, grain, rules)
  local steps = scan(from, to, grain * 60)
  for _ = 1, rules do
    check_rule(steps, grain == 1, grain)
  end
end

local YEAR_2028, LEAP_DAY, END_OF_32_BITS, SAMOA_SKIPS_A_DAY =
  1830297600, 1835395200, 2147472000, 1325203200
local days = { LEAP_DAY, END_OF_32_BITS, SAMOA_SKIPS_A_DAY }
for day = YEAR_2028, YEAR_2028 + 365 * DAY, DAY do
  days[#days + 1] = offset(day) ~= offset(day + DAY) and day or nil
end
for _, day in ipairs(days) do
  check(day - DAY, day + 2 * DAY, 1, 25)
end
check(YEAR_2028, YEAR_2028 + 366 * DAY, 15, 12)
print(agreed, #days - 3)
