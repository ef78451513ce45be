-- Dates as text: "2027-02-01 10:00", and the other ways in which event tables write that.
local civil = require "timer.calendar.civil"
local text = require "timer.text"
local zones = require "timer.calendar.zone"

local DAY, LAST_SECOND, LONGEST = 86400, 253402300799, 100

local COMPACT = "^(%d%d%d%d)(%d%d)(%d%d)(%d%d)(%d%d)(%d%d)%d*$"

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

---Why a number that was given as a timer's date is something else; nil if it may be one.
---@param seconds number
---@param today number The wall time. Before 2002, as in some tests, a small number is a date too.
---@return string? reason
function dates.mistake(seconds, today)
  if seconds >= 1 and seconds <= 1e8 and today >= 1009843200 then
    return ("%.14g is a delay or a date in digits, not Unix seconds; %s"):format(
      seconds,
      'write add(ms, fn), or a date such as "2027-02-01 10:00"'
    )
  elseif seconds % 1 == 0 and seconds >= 1e11 and spells_a_date(("%.0f"):format(seconds)) then
    return ('%.0f is a date in digits, not Unix seconds; write it as "2027-02-01 10:00"'):format(
      seconds
    )
  end
end

---Takes the time of day off the front of what follows a date.
---@param rest string
---@return string rest
---@return number|false|nil seconds Nil if there is none; false if it is out of range.
---@return number? fraction
local function take_time(rest)
  local hour, minute, after = rest:match "^[t \t] *(%d%d?):(%d%d?)(.*)$"
  if not hour then
    return rest
  end
  local second, after_second = after:match "^:(%d%d?)(.*)$"
  local digits, after_digits = (after_second or ""):match "^%.(%d+)(.*)$"
  local fraction = digits and tonumber(digits) / 10 ^ #digits or 0
  local seconds = tonumber(hour) * 3600 + tonumber(minute) * 60 + tonumber(second or 0)
  local is_valid = tonumber(minute) < 60
    and tonumber(second or 0) < 60
    and seconds + fraction <= DAY
  return after_digits or after_second or after, is_valid and seconds, fraction
end

---@param given string Plain, trimmed and in lower case.
---@param zone timer.Zone
---@param whole_day? boolean
---@return number? seconds
---@return string? problem
local function parse(given, zone, whole_day)
  local year, _, month, day, rest = given:match "^(%d%d%d%d)([-/.])(%d%d?)%2(%d%d?)(.*)$"
  if spells_a_date(given) then
    return nil,
      "is ambiguous: a date, or seconds? Write a date as 2027-02-01, and seconds as a number"
  elseif given:find "^%d%d?[-/.]%d%d?[-/.]%d" then
    return nil, "is ambiguous; the whole year comes first, as in 2027-02-01"
  elseif not year then
    return nil, "is not a date such as '2027-02-01 10:00'"
  end
  local number, problem = check_day(tonumber(year), tonumber(month), tonumber(day))
  local ending, seconds, fraction = take_time(rest)
  local offset = (seconds or not ending:find "^%-") and zones.parse_offset(ending)
  if not number or seconds == false then
    return nil, problem or "has a time of day that is not from 00:00:00 to 24:00:00"
  elseif ending ~= "" and not offset then
    return nil,
      ("ends in %s, which is not a time such as 10:00, nor Z or an offset from -12:00 to +14:00"):format(
        text.quote(ending)
      )
  end
  local to_end = whole_day and not seconds and 1 or 0
  local time = (offset and zones.fixed(offset) or zone):first_showing(
    (number + to_end) * DAY + (seconds or 0)
  ) - to_end
  if time > LAST_SECOND and to_end == 0 then
    return nil, "is past the year 9999"
  end
  return (fraction or 0) > 0 and time + fraction or math.min(time, LAST_SECOND)
end

---@param given string
---@param zone timer.Zone For a date that does not end in an offset.
---@param whole_day? boolean With no time of day, give the day's last second and not its first.
---@return number? seconds
---@return string? reason
function dates.time(given, zone, whole_day)
  local time, problem =
    parse(text.lower(text.trim(text.plain(given:sub(1, LONGEST + 1)))), zone, whole_day)
  problem = #given > LONGEST and "is too long for a date" or problem
  return not problem and time or nil, problem and text.quote(given) .. " " .. problem
end

---For text in the place of a wall time: a date, or a numeric string that cannot be taken for one.
---@param given string
---@param zone? timer.Zone Default: the process's.
---@param whole_day? boolean
---@return number? seconds
---@return string? reason
function dates.wall_time(given, zone, whole_day)
  local number = not spells_a_date(text.trim(given)) and tonumber(given)
  if number then
    return number
  end
  local time, reason = dates.time(given, zone or zones.LOCAL, whole_day)
  return time,
    reason and (given:find "%d" and reason or "date or number expected, got string " .. text.quote(
      given
    ))
end

return dates
