-- `require "timer.calendar"`: cron rules as objects.
local arguments = require "timer.arguments"
local rules = require "timer.calendar.rules"

local calendar = {}

---@class (exact) timer.RuleOptions
---@field utc_offset? string|false Such as "+08:00". Default: the process's local zone.

---@param text any
---@return integer? seconds
local function parse_offset(text)
  if type(text) ~= "string" then
    return nil
  end
  local sign, hours, minutes = text:match "^([+-])(%d%d?):?([0-5]%d)$"
  if not sign then
    minutes, sign, hours = "0", text:match "^([+-])(%d%d?)$"
  end
  local seconds = sign and tonumber(hours) * 3600 + tonumber(minutes) * 60
  if seconds and seconds <= 14 * 3600 then
    return math.floor(sign == "-" and -seconds or seconds)
  end
  return (text == "Z" or text == "UTC") and 0 or nil
end

---@param options any
---@return integer? offset
---@return string? reason
local function read_options(options)
  if type(options) ~= "table" then
    return nil, arguments.expected("table", options)
  end
  for key in pairs(options) do
    if key ~= "utc_offset" then
      return nil, ("unknown option '%s'"):format(tostring(key))
    end
  end
  local offset = parse_offset(options.utc_offset)
  if options.utc_offset and not offset then
    return nil, "option 'utc_offset': text from '-14:00' to '+14:00' expected"
  end
  return offset
end

---Makes a rule from crontab text: five fields, or six with seconds first.
---@param text string
---@param options? timer.RuleOptions
---@return timer.Rule
function calendar.rule(text, options)
  if rawequal(text, calendar) then
    error(arguments.bad("rule", 1, "call the module's functions with a dot, not a colon"), 2)
  end
  local offset, bad_option = read_options(options or {})
  if bad_option then
    error(arguments.bad("rule", 2, bad_option), 2)
  end
  local rule, reason = rules.make(text, offset)
  return rule or error(arguments.bad("rule", 1, reason), 2)
end

return calendar
