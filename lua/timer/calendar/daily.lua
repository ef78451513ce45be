-- Rules that are written as times of day: "05:00", or "Mon,Thu 12:30, 19:30".
--
--   rule = [weekdays] time {("," | "and" | ", and") time}
local new_scanner = require "timer.calendar.scanner"
local text = require "timer.text"
local times = require "timer.calendar.times"

local HOUR, DAY = 3600, 86400

---@class timer.ListedTime: timer.TimeOfDay
---@field weekdays? string Those that are written before it.

---@param scanner timer.Scanner
---@return timer.ListedTime?
local function take_item(scanner)
  local time = times.take(scanner) --[[@as timer.ListedTime?]]
  if not time then
    local weekdays = scanner:take "([a-z][a-z,-]*[a-z]),?"
    time = times.take(scanner) --[[@as timer.ListedTime?]]
    if time then
      time.weekdays = weekdays
    end
  end
  return time
end

---@param scanner timer.Scanner
---@return timer.ListedTime[]? list Nil if the text has anything else.
local function read_list(scanner)
  local list = {}
  repeat
    local time = take_item(scanner)
    if not time or time.fraction > 0 then
      return nil
    end
    list[#list + 1] = time
  until not (scanner:take ",?and" or scanner:take ",")
  return scanner:rest() == "" and list or nil
end

---True for "7:30, 9:30 PM", where the first may be in the morning or in the evening.
---@param list timer.ListedTime[]
---@return boolean
local function lacks_a_half(list)
  local has_half, needs_half = false, false
  for _, time in ipairs(list) do
    has_half = has_half or time.has_half == true
    needs_half = needs_half
      or not time.has_half and time.seconds >= HOUR and time.seconds < 13 * HOUR
  end
  return has_half and needs_half
end

---@param list timer.ListedTime[]
---@return string? problem
local function check_list(list)
  local first = list[1]
  for _, time in ipairs(list) do
    if time.problem then
      return time.problem
    elseif time.weekdays and time ~= first then
      return "has weekdays after a time of day; write them all first, or set a cron for each time"
    elseif first.weekdays and time.seconds == DAY then
      return "is ambiguous: the start of that day, or its end? Write 00:00"
    elseif time.seconds % HOUR ~= first.seconds % HOUR then
      return "has times of day with different minutes or seconds; set a cron for each"
    end
  end
  if lacks_a_half(list) then
    return "is ambiguous: only some of its times have AM or PM; write it with each, or use 24 hours"
  end
end

---In order and once each, so that every spelling of a list is the same rule.
---@param list timer.ListedTime[]
---@return string
local function hour_field(list)
  local is_listed, hours = {}, {}
  for _, time in ipairs(list) do
    is_listed[math.floor(time.seconds / HOUR) % 24] = true
  end
  for hour = 0, 23 do
    hours[#hours + 1] = is_listed[hour] and hour or nil
  end
  return table.concat(hours, ",")
end

---@param given string Without its zone or comment.
---@return string[]? words The six fields of the same rule in crontab's form.
---@return string? reason Nil too, if the text does not have this form.
return function(given)
  local list = read_list(new_scanner((text.normal(given):gsub(" ?([-,]) ?", "%1"))))
  local problem = list and check_list(list)
  if not list or problem then
    return nil, problem and text.quote(given) .. " " .. problem
  end
  local first = list[1]
  local second, minute = first.seconds % 60, math.floor(first.seconds / 60) % 60
  return { tostring(second), tostring(minute), hour_field(list), "*", "*", first.weekdays or "*" }
end
