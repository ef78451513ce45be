-- The options of a rule, checked.
local arguments = require "timer.arguments"
local iterate = require "timer.iterate"
local zones = require "timer.calendar.zone"

local MOST_DAYS = 3000000

---@class (exact) timer.RuleOptions
---@field zone? string|false Such as "America/New_York". Default: the process's local zone.
---@field utc_offset? string|false Such as "+08:00", in the place of a zone.
---@field catchup? boolean It fires for every occurrence, however late.
---@field from? number|string|false The first wall time that counts; text is in the rule's zone.
---@field to? number|string|false The last. A date with no time of day takes in that whole day.
---@field days? integer|false Only every nth day, counting from the day of `from`.
---@field both? boolean Whether both day fields must match, or either.

---@class timer.RuleSettings
---@field zone? timer.Zone
---@field catchup? true
---@field both? boolean
---@field is_stored? true It comes from a save, and keeps the meaning that it had.
---@field from? number|string Seconds, once the rule has been built; so is the next.
---@field to? number|string
---@field days? integer

local KINDS = {
  zone = "string",
  utc_offset = "any",
  catchup = "boolean",
  both = "boolean",
  days = "any",
  from = "time",
  to = "time",
}

---@param name any
---@param value any
---@return string? reason
local function check_option(name, value)
  local kind = KINDS[name] == "time" and (type(value) == "string" and "string" or "number")
    or KINDS[name]
  local days = name == "days" and tonumber(value) or 0
  if not kind then
    return arguments.unknown("option", name)
  elseif value and kind ~= "any" and type(value) ~= kind then
    return ("option '%s': %s"):format(name, arguments.expected(kind, value))
  elseif value and name == "days" and not (days >= 1 and days <= MOST_DAYS and days % 1 == 0) then
    return "option 'days': a whole number from 1 to 3000000 expected"
  end
end

---@param options table
---@return timer.Zone?
---@return string? reason
local function read_zone(options)
  local offset = type(options.utc_offset) == "string" and zones.parse_offset(options.utc_offset)
  if options.zone and options.utc_offset then
    return nil, "two zones for one rule; give 'zone' or 'utc_offset'"
  elseif options.utc_offset and not offset then
    return nil,
      "option 'utc_offset': text from '-12:00' to '+14:00' expected; a name goes in 'zone'"
  elseif options.zone then
    return zones.named(options.zone)
  end
  return offset and zones.fixed(offset) or nil
end

---@param options any
---@param has_text? boolean Its first entry is the rule's text.
---@return timer.RuleSettings?
---@return string? reason
local function read(options, has_text)
  if type(options) ~= "table" then
    return nil, arguments.expected("table", options)
  end
  for name, value in iterate.pairs(options) do
    local reason = not (has_text and name == 1) and check_option(name, value)
    if reason then
      return nil, reason
    end
  end
  local zone, reason = read_zone(options)
  if reason then
    return nil, reason
  end
  return {
    zone = zone,
    catchup = options.catchup or nil,
    both = options.both,
    from = options.from or nil,
    to = options.to or nil,
    days = options.days and math.floor(options.days + 0) or nil,
  }
end

---`cron` has no table of options, so this one would silently be an argument of the callback.
---@param argument table The callback's first.
---@return nil
---@return string? reason
local function check_argument(argument)
  for name in iterate.next, argument do
    if not KINDS[name] then
      return nil, nil
    end
  end
  local advice = 'write them with it, as in cron({ "0 5 * * *", catchup = true }, fn)'
  return nil,
    next(argument) and getmetatable(argument) == nil and "these are a rule's options; " .. advice
      or nil
end

return { read = read, check_argument = check_argument }
