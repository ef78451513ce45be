-- Rules that are written as a time of day: "05:00", or "Mon,Thu 19:00".
--
--   rule = [weekdays] time
local new_scanner = require "timer.calendar.scanner"
local text = require "timer.text"
local times = require "timer.calendar.times"

---@param given string Without its zone or comment.
---@return string[]? words The six fields of the same rule in crontab's form.
---@return string? reason Nil too, if this is no time of day at all.
return function(given)
  local normal = text.normal(given):gsub(" ?([-,]) ?", "%1")
  local scanner = new_scanner(normal)
  local time, weekdays = times.take(scanner), nil
  if not time then
    weekdays = scanner:take "([a-z][a-z,-]*[a-z]),?"
    time = times.take(scanner)
  end
  if not time or scanner:rest() ~= "" or time.fraction > 0 then
    return nil,
      normal:find ":"
          and text.quote(given) .. " is not a time of day such as '05:00' or 'Mon,Thu 19:00'"
        or nil
  elseif time.problem then
    return nil, text.quote(given) .. " " .. time.problem
  elseif weekdays and time.seconds == 86400 then
    return nil, text.quote(given) .. " is ambiguous: the start of that day, or its end? Write 00:00"
  end
  local second, minute, hour =
    time.seconds % 60, math.floor(time.seconds / 60) % 60, math.floor(time.seconds / 3600) % 24
  return { tostring(second), tostring(minute), tostring(hour), "*", "*", weekdays or "*" }
end
