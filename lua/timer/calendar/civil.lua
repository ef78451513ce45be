-- The Gregorian calendar with no zone, and the search in it for a match of a rule's fields.
local floor = math.floor

local DAY = 86400

-- A zone's clock can be a day outside the years 1970 to 9999.
local FIRST_YEAR, LAST_YEAR = 1969, 10000
local MONTH_DAYS = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local DAYS_BEFORE = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 }

local civil = {}

---@param year integer
---@param month integer
---@return integer
function civil.month_length(year, month)
  local leap = month == 2 and year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
  return leap and 29 or MONTH_DAYS[month]
end

---Days since 1 January 1970.
---@param year integer
---@param month integer
---@param day integer
---@return integer
function civil.day_number(year, month, day)
  local last = month > 2 and year or year - 1 -- the last year whose February is over
  local leap_days = floor(last / 4) - floor(last / 100) + floor(last / 400) - 477
  return (year - 1970) * 365 + leap_days + DAYS_BEFORE[month] + day - 1
end

---@param number integer
---@return integer year
---@return integer month
---@return integer day
function civil.date_of(number)
  local year = 1970 + floor((number + 2) / 365.2425) -- never too early
  if civil.day_number(year, 1, 1) > number then
    year = year - 1
  end
  local month = math.min(floor((number - civil.day_number(year, 1, 1)) / 29) + 1, 12)
  if civil.day_number(year, month, 1) > number then
    month = month - 1
  end
  return year, month, number - civil.day_number(year, month, 1) + 1
end

---Sunday is 0.
---@param number integer
---@return integer
function civil.weekday(number) return (number + 4) % 7 end

---@param fields timer.Fields
---@param day integer
---@param length integer Of its month.
---@param weekday integer
---@return boolean
function civil.day_matches(fields, day, length, weekday)
  local by_date = fields.day[day] or (day == length and fields.day.last)
  local weeks = fields.weeks[weekday]
  local by_weekday = fields.weekday[weekday]
    or (weeks and (weeks[floor((day + 6) / 7)] or (day + 7 > length and weeks.last)))
  return (by_date and by_weekday) or (fields.either_day and (by_date or by_weekday)) or false
end

---The nearest matching day of one month, from `from` on, or from its near end. A day number.
---@param fields timer.Fields
---@param year integer
---@param month integer
---@param from integer?
---@param direction 1|-1
---@return integer?
local function seek_in_month(fields, year, month, from, direction)
  local length, before = civil.month_length(year, month), civil.day_number(year, month, 0)
  local near, far = 1, length
  if direction < 0 then
    near, far = length, 1
  end
  for day = from or near, far, direction do
    if civil.day_matches(fields, day, length, (before + day + 4) % 7) then
      return before + day
    end
  end
end

---@param fields timer.Fields
---@param number integer
---@param direction 1|-1
---@return integer?
local function seek_matching_day(fields, number, direction)
  ---@type integer, integer, integer?
  local year, month, day = civil.date_of(number)
  while year >= FIRST_YEAR and year <= LAST_YEAR do
    local in_year = not fields.year or fields.year[year]
    local found = in_year
      and fields.month[month]
      and seek_in_month(fields, year, month, day, direction)
    if found then
      return found
    end
    month, day = in_year and month + direction or 0, nil
    if month < 1 or month > 12 then
      year, month = year + direction, direction > 0 and 1 or 12
    end
  end
end

---Goes by turns to the next day that matches, and to the next of every nth day, until they agree.
---@param fields timer.Fields
---@param number integer
---@param direction 1|-1
---@return integer?
local function seek_day(fields, number, direction)
  local found = seek_matching_day(fields, number, direction)
  while found and fields.every_days do
    local ahead = (fields.first_day - found) * direction % fields.every_days
    if ahead == 0 then
      break
    end
    found = seek_matching_day(fields, found + ahead * direction, direction)
  end
  return found
end

local UNITS = { { "hour", 3600, 23 }, { "minute", 60, 59 }, { "second", 1, 59 } }

---The nearest matching time of day, in seconds, looking at the units from `depth` down.
---@param fields timer.Fields
---@param depth integer
---@param from integer? Nil for the near end of the range.
---@param direction 1|-1
---@return integer?
local function seek_time(fields, depth, from, direction)
  local unit = UNITS[depth]
  if not unit then
    return 0
  end
  local allowed, seconds, far = fields[unit[1]], unit[2], direction > 0 and unit[3] or 0
  local start = from and floor(from / seconds) or unit[3] - far
  for value = start, far, direction do
    if allowed[value] then
      local rest =
        seek_time(fields, depth + 1, from and value == start and from % seconds or nil, direction)
      if rest then
        return value * seconds + rest
      end
    end
  end
end

---The match nearest to `reading` in that direction, `reading` itself included.
---@param fields timer.Fields
---@param reading integer
---@param direction 1|-1
---@return integer?
function civil.seek(fields, reading, direction)
  local today = floor(reading / DAY)
  local time = seek_time(fields, 1, reading % DAY, direction)
  local day = seek_day(fields, time and today or today + direction, direction)
  return day and day * DAY + (day == today and time or seek_time(fields, 1, nil, direction))
end

return civil
