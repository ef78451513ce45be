-- `require "timer.calendar"`: cron rules as objects.
local arguments = require "timer.arguments"
local rules = require "timer.calendar.rules"
local zones = require "timer.calendar.zone"

local calendar = {}

---@class (exact) timer.RuleOptions
---@field zone? string|false Such as "America/New_York". Default: the process's local zone.
---@field utc_offset? string|false Such as "+08:00", in the place of a zone.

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
---@return timer.Zone?
---@return string? reason
local function read_options(options)
  if type(options) ~= "table" then
    return nil, arguments.expected("table", options)
  end
  for key in pairs(options) do
    if key ~= "utc_offset" and key ~= "zone" then
      return nil, ("unknown option '%s'"):format(tostring(key))
    end
  end
  local offset = parse_offset(options.utc_offset)
  if options.zone and options.utc_offset then
    return nil, "two zones for one rule; give 'zone' or 'utc_offset'"
  elseif options.utc_offset and not offset then
    return nil,
      "option 'utc_offset': text from '-14:00' to '+14:00' expected; a name goes in 'zone'"
  elseif type(options.zone) == "string" then
    return zones.named(options.zone)
  elseif options.zone then
    return nil, "option 'zone': " .. arguments.expected("string", options.zone)
  end
  return offset and zones.fixed(offset)
end

---Makes a rule from crontab text: five fields, or six with seconds first.
---@param text string
---@param options? timer.RuleOptions
---@return timer.Rule
function calendar.rule(text, options)
  if rawequal(text, calendar) then
    error(arguments.bad("rule", 1, "call the module's functions with a dot, not a colon"), 2)
  end
  local zone, bad_option = read_options(options or {})
  if bad_option then
    error(arguments.bad("rule", 2, bad_option), 2)
  end
  local rule, reason = rules.make(text, zone)
  return rule or error(arguments.bad("rule", 1, reason), 2)
end

return calendar
