-- The options of a rule, checked.
local arguments = require "timer.arguments"
local zones = require "timer.calendar.zone"

---@class (exact) timer.RuleOptions
---@field zone? string|false Such as "America/New_York". Default: the process's local zone.
---@field utc_offset? string|false Such as "+08:00", in the place of a zone.
---@field catchup? boolean Every occurrence gets its call, however late.

---@class timer.RuleSettings
---@field zone? timer.Zone
---@field catchup? true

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

local KINDS = { zone = "string", utc_offset = "string", catchup = "boolean" }

---@param options table
---@return timer.Zone?
---@return string? reason
local function read_zone(options)
  local offset = parse_offset(options.utc_offset)
  if options.zone and options.utc_offset then
    return nil, "two zones for one rule; give 'zone' or 'utc_offset'"
  elseif options.utc_offset and not offset then
    return nil,
      "option 'utc_offset': text from '-14:00' to '+14:00' expected; a name goes in 'zone'"
  elseif options.zone then
    return zones.named(options.zone)
  end
  return offset and zones.fixed(offset)
end

---@param options any
---@param has_text? boolean Its first entry is the rule's text.
---@return timer.RuleSettings?
---@return string? reason
return function(options, has_text)
  if type(options) ~= "table" then
    return nil, arguments.expected("table", options)
  end
  for name, value in pairs(options) do
    if not KINDS[name] and not (has_text and name == 1) then
      return nil, ("unknown option '%s'"):format(tostring(name))
    elseif value and name ~= 1 and name ~= "utc_offset" and type(value) ~= KINDS[name] then
      return nil, ("option '%s': %s"):format(name, arguments.expected(KINDS[name], value))
    end
  end
  local zone, reason = read_zone(options)
  if reason then
    return nil, reason
  end
  return { zone = zone, catchup = options.catchup or nil }
end
