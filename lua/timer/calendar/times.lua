-- A time of day as text, for dates and for rules.
--
--   time = [half] hour (":" minute [":" second] | "时" [minute "分" [second "秒"]]) [half]
--        | hour half
--   half = "am" | "pm" | "上午" | ...
local words = require "timer.calendar.words"

local DAY = 86400

---@class timer.TimeOfDay
---@field seconds integer From 0 to 86400.
---@field fraction number
---@field has_seconds boolean They were written, even if as 00.
---@field has_half? boolean It has AM, PM or the like.
---@field problem? string

local times = {}

---Takes a number and its mark, such as "10时", or nothing.
---@param scanner timer.Scanner
---@param unit string
---@return string? digits
function times.take_marked(scanner, unit)
  local start = scanner.position
  local digits = scanner:take "(%d+)"
  if digits and #digits <= 4 and scanner:word(words.MARKS) == unit then
    return digits
  end
  scanner.position = start
end

---@param scanner timer.Scanner
---@return string? hour
---@return string? minute
---@return string? second
local function take_fields(scanner)
  local hour, minute = scanner:take "(%d%d?) ?: ?(%d%d?)%f[%D]"
  if hour then
    return hour, minute, (scanner:take ": ?(%d%d?)%f[%D]")
  end
  hour = times.take_marked(scanner, "hour")
  if hour then
    return hour, times.take_marked(scanner, "minute"), times.take_marked(scanner, "second")
  end
  return (scanner:take "(%d%d?) ?%f[ap]")
end

---@param hour? string
---@param minute? string
---@param second? string
---@param fraction? number
---@return timer.TimeOfDay
function times.of(hour, minute, second, fraction)
  local minutes, seconds = tonumber(minute or 0), tonumber(second or 0)
  local total = math.floor(tonumber(hour) * 3600 + minutes * 60 + seconds)
  local is_valid = minutes < 60 and seconds < 60 and total + (fraction or 0) <= DAY
  return {
    seconds = total,
    fraction = fraction or 0,
    has_seconds = second ~= nil,
    problem = not is_valid and "has a time of day that is not from 00:00:00 to 24:00:00" or nil,
  }
end

---Takes a time of day, or nothing.
---@param scanner timer.Scanner
---@return timer.TimeOfDay?
function times.take(scanner)
  local start = scanner.position
  local half_before = scanner:word(words.HALVES)
  local hour, minute, second = take_fields(scanner)
  local is_bare = hour and not minute and scanner.text:find("^[ap]", scanner.position)
  local digits = second and scanner:take "%.(%d+)"
  local half = half_before or scanner:word(words.HALVES)
  if not hour or is_bare and not half then
    scanner.position = start
    return nil
  end
  local time = times.of(hour, minute, second, digits and tonumber("0." .. digits:sub(1, 15)))
  time.has_half = half ~= nil
  if half and time.seconds >= 13 * 3600 then
    time.problem = "has AM or PM with an hour past 12"
  elseif half_before and time.seconds >= 12 * 3600 then
    time.problem = "is ambiguous: this 12 is noon in some countries, and midnight in others; "
      .. "write 12:00 or 00:00"
  elseif half then
    time.seconds = time.seconds % (12 * 3600) + half * 3600
  end
  return time
end

return times
