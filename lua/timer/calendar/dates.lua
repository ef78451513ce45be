-- Dates as text: "2027-02-01 10:00", and the other ways in which event tables write that.
--
--   date = [weekday] day [weekday] [time] [offset | zone]
--   day  = year "-" month "-" number | year "年" month "月" number "日"
--        | number month-name year | month-name number year
--
-- "/" and "." are like "-".
local civil = require "timer.calendar.civil"
local new_scanner = require "timer.calendar.scanner"
local text = require "timer.text"
local times = require "timer.calendar.times"
local words = require "timer.calendar.words"
local zones = require "timer.calendar.zone"

local DAY, LAST_SECOND = 86400, require("timer.limits").LAST_SECOND
local ORDINALS = words.meanings { "st nd rd th" }

local COMPACT = "^(%d%d%d%d)(%d%d)(%d%d)(%d%d)(%d%d)(%d%d)%d*$"

local MAY_BE_HOURS = "is ambiguous: it may be an event's hours. Write the start and the end as two "
  .. "dates, or an offset as in 10:00 -05:00, 10:00:00-05:00 or T10:00-05:00"

local dates = {}

---@param year number?
---@param month number?
---@param day number?
---@return integer? day_number
---@return string? problem
local function check_day(year, month, day)
  if year < 1970 then
    return nil, "is before 1970"
  elseif month < 1 or month > 12 then
    return nil, ("has no month %d; the order is year, month, day"):format(month)
  elseif
    day < 1 or day > civil.month_length(year --[[@as integer]], month --[[@as integer]])
  then
    return nil, ("has no day %d in that month"):format(day)
  end
  return civil.day_number(year --[[@as integer]], month --[[@as integer]], day --[[@as integer]])
end

---True for 8, 12 or 14 digits that could be a date as well as a number.
---@param given string
---@return boolean
local function spells_a_date(given)
  local year, month, day, hour, minute, second = (given .. "000000"):match(COMPACT)
  return (#given == 8 or #given == 12 or #given == 14)
    and year ~= nil
    and check_day(tonumber(year), tonumber(month), tonumber(day)) ~= nil
    and tonumber(hour) < 24
    and tonumber(minute) < 60
    and tonumber(second) < 60
end

---Refuses a number that was given as a timer's date, if it is something else.
---@param seconds number
---@param today number The wall time. Before 2002, as in some tests, a small number is a date too.
---@return nil
---@return string? reason
function dates.check_number(seconds, today)
  if seconds >= 1 and seconds <= 1e8 and today >= 1009843200 then
    return nil,
      ("%.14g is a delay or a date in digits, not Unix seconds; %s"):format(
        seconds,
        'write add(ms, fn), or a date such as "2027-02-01 10:00"'
      )
  elseif seconds % 1 == 0 and seconds >= 1e11 and spells_a_date(("%.0f"):format(seconds)) then
    return nil,
      ('%.0f is a date in digits, not Unix seconds; write it as "2027-02-01 10:00"'):format(seconds)
  end
  return nil, nil
end

---@param scanner timer.Scanner
---@return integer?
local function take_weekday(scanner)
  local start = scanner.position
  local has_bracket = scanner:take ",? ?(%(?)" == "("
  local weekday = scanner:word(words.WEEKDAYS) or scanner:word(words.ASIAN_WEEKDAYS)
  if weekday and scanner:take(has_bracket and "%)" or "%.?,?") then
    return weekday
  end
  scanner.position = start
end

---@param scanner timer.Scanner
---@return string? year
---@return string|integer? month
---@return string? day
local function take_named_day(scanner)
  local month = scanner:word(words.MONTHS)
  local day = scanner:take(month and "%.? ?(%d%d?)%f[%D]" or "(%d%d?)%f[%D]")
  scanner:word(ORDINALS)
  month = month or scanner:take "[-/.]?" and scanner:word(words.MONTHS)
  return scanner:take "[-/.]?,? ?(%d%d%d%d)%f[%D]", month, day
end

---@param scanner timer.Scanner
---@return string? year
---@return string|integer? month
---@return string? day
local function take_day(scanner)
  local year, separator, month = scanner:take "(%d%d%d%d) ?([-/.]) ?(%d%d?)"
  if year then
    local day = scanner:take("%" .. separator .. " ?(%d%d?)%f[%D]")
    local _ = separator == "." and scanner:take "%."
    return year, month, day
  end
  year = times.take_marked(scanner, "year")
  if year then
    return year, times.take_marked(scanner, "month"), times.take_marked(scanner, "day")
  end
  return take_named_day(scanner)
end

---@param scanner timer.Scanner
---@return timer.TimeOfDay?
---@return boolean is_stamp It has a "T" or seconds, as programs write a time before an offset.
local function take_time(scanner)
  local start = scanner.position
  local hour, minute, second = scanner:take "[-_](%d%d)%-(%d%d)%-(%d%d)%f[%D]"
  local separator = not hour and scanner:take "([t_,]?)"
  local time = hour and times.of(hour, minute, second) or times.take(scanner)
  scanner.position = time and scanner.position or start
  return time, time ~= nil and (separator == "t" or time.has_seconds)
end

---True if what follows a time of day may be the end of a range, as in "09:00-12:00" or "9am-11".
---@param scanner timer.Scanner It does not move.
---@param is_stamp boolean
---@return boolean
local function may_be_hours(scanner, is_stamp)
  local ending = new_scanner(scanner.text:sub(scanner.position))
  if ending.text:find(is_stamp and "^ ?%-%d+:?%d*$" or "^ %-%d+:?%d*$") then
    return false
  end
  return ending:take "[-~]" ~= nil and times.take(ending) ~= nil
    or scanner.text:find("^%D%-%d%d?$", scanner.position - 1) ~= nil
end

---The zone that the end of a date names, or else `zone`.
---@param ending string In lower case.
---@param given string The whole date in its own case, since a zone's name has capitals.
---@param zone timer.Zone? Default: the process's.
---@param stands_apart boolean Right after the day, "-10:00" could be a time.
---@return timer.Zone?
---@return string? problem
local function read_ending(ending, given, zone, stands_apart)
  local offset = (stands_apart or not ending:find "^%-") and zones.parse_offset(ending)
  if offset or ending == "" and zone then
    return offset and zones.fixed(offset) or zone
  elseif ending == "" then
    local own, reason = zones.own()
    return own, reason and "has no zone, and " .. reason
  elseif ending:find "^[a-z_]+/[a-z0-9_/+-]+$" then
    local named, reason = zones.named(text.trim(given):sub(-#ending))
    named = named or zones.named((ending:gsub("%f[a-z][a-z]", text.upper)))
    return named, not named and "has a zone that cannot be used: " .. reason or nil
  elseif ending:find "^[a-z][a-z]?[a-z]?t$" then
    return nil,
      "is ambiguous: one short name can mean several zones, as CST means China and Chicago; "
        .. "write a name such as Asia/Shanghai, or an offset such as +08:00"
  end
  return nil,
    ("ends in %s, which is not a time such as 10:00, nor an offset from -12:00 to +14:00"):format(
      text.quote(ending)
    )
end

---@param normal string
---@return string
local function why_no_day(normal)
  if spells_a_date(normal) then
    return "is ambiguous: a date, or seconds? Write a date as 2027-02-01, and seconds as a number"
  elseif normal:find "^%d%d? ?[-/.] ?%d%d? ?[-/.] ?%d" then
    return "is ambiguous: day and month, or month and day? Write it as 2027-02-01"
  end
  return "is not a date such as '2027-02-01 10:00'"
end

---@param given string As `text.plain` gives it.
---@param default_zone timer.Zone?
---@param whole_day? boolean
---@return number? seconds
---@return string? problem
local function parse(given, default_zone, whole_day)
  local scanner = new_scanner(text.normal(given))
  local weekday = take_weekday(scanner)
  local year, month, day = take_day(scanner)
  if not (year and month and day) then
    return nil, why_no_day(scanner.text)
  end
  weekday = weekday or take_weekday(scanner)
  local number, problem = check_day(tonumber(year), tonumber(month), tonumber(day))
  local time, is_stamp = take_time(scanner)
  if time and may_be_hours(scanner, is_stamp) then
    return nil, MAY_BE_HOURS
  end
  local stands_apart = time ~= nil or scanner.text:find("^ ", scanner.position) ~= nil
  local zone, bad_ending = read_ending(scanner:rest(), given, default_zone, stands_apart)
  if not (number and zone) or time and time.problem then
    return nil, problem or time and time.problem or bad_ending
  elseif weekday and weekday ~= civil.weekday(number) then
    return nil, "has a weekday that is not that date's"
  elseif whole_day and not time then
    return math.min(zone:first_showing((number + 1) * DAY) - 1, LAST_SECOND)
  end
  local seconds = zone:first_showing(number * DAY + (time and time.seconds or 0))
  if seconds > LAST_SECOND then
    return nil, "is past the year 9999"
  end
  return time and time.fraction > 0 and seconds + time.fraction or seconds
end

---@param given string
---@param zone timer.Zone? For a date that does not end in one. Default: the process's.
---@param whole_day? boolean With no time of day, give the day's last second and not its first.
---@return number? seconds
---@return string? reason
function dates.time(given, zone, whole_day)
  if text.too_long(given) then
    return nil, "the date is " .. text.too_long(given)
  end
  local time, problem = parse(text.plain(given), zone, whole_day)
  return time, problem and text.quote(given) .. " " .. problem
end

---For text in the place of a wall time: a date, or a numeric string that cannot be taken for one.
---@param given string
---@param zone? timer.Zone Default: the process's.
---@param whole_day? boolean
---@return number? seconds
---@return string? reason
function dates.wall_time(given, zone, whole_day)
  local number = not text.too_long(given)
    and not spells_a_date(text.trim(given))
    and tonumber(given)
  if number then
    return number
  end
  local time, reason = dates.time(given, zone, whole_day)
  return time,
    reason and (given:find "%d" and reason or "date or number expected, got string " .. text.quote(
      given
    ))
end

return dates
