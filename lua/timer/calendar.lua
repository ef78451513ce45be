-- `require "timer.calendar"`: cron rules as objects, and dates and durations as text.
local arguments = require "timer.arguments"
local dates = require "timer.calendar.dates"
local iterate = require "timer.iterate"
local read_duration = require "timer.calendar.durations"
local read_options = require("timer.calendar.options").read
local rules = require "timer.calendar.rules"

local DOT_NOT_COLON = "call the module's functions with a dot, not a colon"

---@class timer.Calendar
local calendar = {}

---Raises at the line that called the public function.
---@param name string
---@param text any
local function check_text(name, text)
  if type(text) ~= "string" then
    local reason = rawequal(text, calendar) and DOT_NOT_COLON or arguments.expected("string", text)
    error(arguments.bad(name, 1, reason), 3)
  end
end

---Makes a rule from a time of day, such as "05:00" or "Mon,Thu 19:00", or from crontab text.
---@param text timer.RuleGiven
---@param options? timer.RuleOptions
---@return timer.Rule
function calendar.rule(text, options)
  if rawequal(text, calendar) then
    error(arguments.bad("rule", 1, DOT_NOT_COLON), 2)
  end
  local settings, bad_option = read_options(options or {})
  if bad_option then
    error(arguments.bad("rule", 2, bad_option), 2)
  end
  local rule, reason = rules.from(text, options and settings)
  return rule or error(arguments.bad("rule", 1, reason), 2)
end

---Returns the Unix seconds of a date that is written as text. The default zone is the local one.
---@param text string
---@param options? { zone: string|false|nil, utc_offset: string|false|nil }
---@return number
function calendar.time(text, options)
  check_text("time", text)
  local settings, bad_option = read_options(options or {})
  for name in iterate.pairs(settings or {}) do
    bad_option = name ~= "zone" and arguments.unknown("option", name) or bad_option
  end
  if not settings or bad_option then
    error(arguments.bad("time", 2, bad_option), 2)
  end
  local time, reason = dates.time(text, settings.zone)
  return time or error(arguments.bad("time", 1, reason), 2)
end

---Returns the milliseconds of a duration such as "15m", "1h30m" or "00:30:00".
---@param text string
---@return number
function calendar.duration(text)
  check_text("duration", text)
  local ms, reason = read_duration(text)
  return ms or error(arguments.bad("duration", 1, reason), 2)
end

return calendar
