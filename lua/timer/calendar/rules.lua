-- Rule objects: a rule's fields, its zone and its options.
local arguments = require "timer.arguments"
local core = require "timer.core"
local dates = require "timer.calendar.dates"
local iterate = require "timer.iterate"
local parse = require "timer.calendar.parse"
local read_options = require("timer.calendar.options").read
local seek = require "timer.calendar.search"
local typed = require "timer.text"
local zones = require "timer.calendar.zone"

local DAY, LAST_SECOND, REMEMBERED = 86400, require("timer.limits").LAST_SECOND, 4
local ZONE_FIRST = "^[ \t-\r]*([A-Z_]*TZ)[ \t]*=[ \t-\r]*([^ \t-\r]*)(.*)$"

---A rule, its text, or a table with its text first and then options.
---@alias timer.RuleGiven timer.Rule|string|{ [1]: string, [string]: any }

---@class timer.Rule
---@field fields timer.Fields
---@field package found integer[] Pairs of a time and the first occurrence from then on.
---@field zone timer.Zone
---@field text string As it was given.
---@field settings timer.RuleSettings
---@field identity string The same for rules that have the same occurrences.
---@field has_end boolean By its option `to`, or by its years.
local Rule = {}
local metatable = { __index = Rule, __name = "timer.rule" }

---@param zone timer.Zone?
---@return string
local function zone_key(zone)
  return zone and (zone.name or zone.fixed and ("%d"):format(zone.fixed)) or ""
end

---Takes "CRON_TZ=zone" or "TZ=zone" off the front of a rule.
---@param text string
---@param zone timer.Zone?
---@param is_stored? boolean
---@return string? rest
---@return timer.Zone|string? zone Or why there is no rest.
local function take_zone(text, zone, is_stored)
  local prefix, name, rest = text:match(ZONE_FIRST)
  if prefix ~= "TZ" and prefix ~= "CRON_TZ" then
    local reason
    if not zone then
      zone, reason = zones.own()
    end
    return zone and text, zone or reason
  end
  local named, reason = zones.named(name, is_stored)
  if zone and not (named and (named == zone or named.fixed and named.fixed == zone.fixed)) then
    return nil, "two zones for one rule; give one, in the text or as an option"
  elseif not named then
    return nil, reason
  end
  return take_zone(rest, named, is_stored)
end

---Gives the settings with `from` and `to` as whole seconds.
---@param given timer.RuleSettings
---@param zone timer.Zone
---@return timer.RuleSettings?
---@return string? reason
local function settle_window(given, zone)
  local settings = { catchup = given.catchup, both = given.both or nil, days = given.days }
  for name, round in iterate.pairs { from = math.ceil, to = math.floor } do
    local time, reason = given[name], nil
    if type(time) == "string" then
      time, reason = dates.wall_time(time, zone, name == "to")
    end
    reason = reason
      or time
        and not given.is_stored
        and tonumber(given[name])
        and select(2, dates.check_number(time, math.huge))
    if reason or time and (time ~= time or time < -DAY or time > LAST_SECOND) then
      return nil,
        ("option '%s': %s"):format(
          name,
          reason or "not from 1970 to 9999; wall time is in seconds, not milliseconds"
        )
    end
    settings[name] = time and round(math.max(time --[[@as number]], 0))
  end
  if settings.days and not settings.from then
    return nil, "option 'days' needs 'from', the day to count from"
  elseif settings.from and settings.to and settings.from > settings.to then
    return nil, "option 'to' is before 'from'"
  end
  return settings
end

---@param settings timer.RuleSettings
---@return string
local function window_key(settings)
  local from, to = settings.from or "", settings.to or ""
  return ("%s|%s|%s|%s|"):format(
    type(from) == "number" and ("%.6f"):format(from) or "'" .. from,
    type(to) == "number" and ("%.6f"):format(to) or "'" .. to,
    settings.days or "",
    settings.both and "both" or ""
  )
end

---@param text string
---@param given timer.RuleSettings
---@return timer.Rule?
---@return string? reason
local function build(text, given)
  local rest, zone = take_zone(typed.plain(text), given.zone, given.is_stored)
  if not rest then
    return nil, zone --[[@as string]]
  end
  ---@cast zone timer.Zone
  local settings, reason = settle_window(given, zone)
  if not settings then
    return nil, reason
  end
  local from = settings.from --[[@as integer]]
  local first_day = settings.days and math.floor((from + zone.offset(from)) / DAY)
  local days = { both = given.both, every = settings.days, first = first_day }
  local fields, refusal = parse(rest, days, given.is_stored)
  if not fields then
    return nil, refusal
  end
  return setmetatable({
    fields = fields,
    found = {},
    zone = zone,
    text = text,
    settings = settings,
    identity = (zone.fixed or zone.name or "") .. " " .. window_key(settings) .. fields.text,
    has_end = settings.to ~= nil or fields.year ~= nil,
  }, metatable),
    nil
end

local rules = {}

-- Rules never change, so all who ask for the same one share it.
---@type table<string, timer.Rule>, table<string, timer.Rule>
local by_text, by_settings_and_text =
  setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "v" })

---@param text any
---@param settings? timer.RuleSettings
---@return timer.Rule?
---@return string? reason
function rules.make(text, settings)
  if type(text) ~= "string" then
    return nil, arguments.expected("rule text", text)
  elseif typed.too_long(text) then
    return nil, "the rule is " .. typed.too_long(text)
  end
  local shared = settings and by_settings_and_text or by_text
  local key = text
  if settings then
    local flags = (" %s %s %s "):format(
      tostring(settings.catchup),
      tostring(settings.both),
      tostring(settings.is_stored)
    )
    key = zone_key(settings.zone) .. flags .. window_key(settings) .. text
  end
  local known = shared[key]
  if known then
    return known
  end
  local rule, reason = build(text, settings or {})
  shared[key] = rule
  return rule, reason
end

---@param text string
---@return boolean
function rules.names_zone(text)
  return not typed.too_long(text) and typed.plain(text):find(ZONE_FIRST) ~= nil
end

---By name, because a hot reload can leave rules from two loads of this file.
---@param value any
---@return boolean
function rules.is_rule(value)
  local own = getmetatable(value)
  return type(own) == "table" and own.__name == metatable.__name
end

---@param given any A timer.RuleGiven, if all is well.
---@param settings? timer.RuleSettings For a rule that is given as text.
---@return timer.Rule?
---@return string? reason
function rules.from(given, settings)
  if type(given) ~= "table" then
    return rules.make(given, settings)
  elseif settings then
    return nil, "options are given twice; put them all in one table"
  elseif rules.is_rule(given) then
    return given
  elseif given[1] == nil then
    return nil, arguments.expected("rule text", given) .. "; in a table, the text comes first"
  end
  local own, reason = read_options(given, true)
  if not own then
    return nil, reason
  end
  return rules.make(given[1], own)
end

---The last few answers are kept, so that the many timers of one rule search only once.
---@param rule timer.Rule
---@param time number
---@return integer?
function rules.next(rule, time)
  local found = rule.found
  for index = #found - 1, 1, -2 do
    if time >= found[index] and time < found[index + 1] then
      return found[index + 1]
    end
  end
  local after = math.floor(math.max(time, -1))
  local due = seek(rule, after + 1, 1)
  if due then
    local newer = {}
    for index = math.max(#found - 2 * REMEMBERED + 3, 1), #found do
      newer[#newer + 1] = found[index]
    end
    newer[#newer + 1], newer[#newer + 2] = after, due
    rule.found = newer
  end
  return due
end

---@param rule timer.Rule
---@param time number
---@return integer?
function rules.previous(rule, time)
  return seek(rule, math.floor(math.max(math.min(time, LAST_SECOND), -1)), -1)
end

---Raises at the line that called the method.
---@param name string
---@param rule any
local function check_self(name, rule)
  if not rules.is_rule(rule) then
    error(
      arguments.bad(name, 1, arguments.expected("rule", rule) .. "; call a method with a colon"),
      3
    )
  end
end

---Returns the first occurrence after `t`, or nil if there is none.
---@param t number
---@return integer?
function Rule:next(t)
  check_self("next", self)
  return rules.next(self, core.check_seconds(t, "next"))
end

---Returns the last occurrence at or before `t`, or nil if there is none.
---@param t number
---@return integer?
function Rule:previous(t)
  check_self("previous", self)
  return rules.previous(self, core.check_seconds(t, "previous"))
end

return rules
