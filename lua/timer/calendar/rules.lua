-- Rule objects: a rule's fields and its zone, and the real times at which it occurs.
local arguments = require "timer.arguments"
local civil = require "timer.calendar.civil"
local core = require "timer.core"
local parse = require "timer.calendar.parse"
local read_options = require "timer.calendar.options"
local report = require "timer.report"
local zones = require "timer.calendar.zone"

local DAY, LAST_SECOND, LONGEST_TEXT, MOST_WARNINGS, REMEMBERED = 86400, 253402300799, 1000, 100, 4

-- The Gregorian calendar repeats after this, so a rule that has not occurred by then never will.
local FULL_CYCLE = 146097 * DAY

---A rule, its text, or a table with its text first and then options.
---@alias timer.RuleGiven timer.Rule|string|table

---@class timer.Rule
---@field package fields timer.Fields
---@field package found integer[] Pairs of a time and the first occurrence from then on.
---@field zone timer.Zone
---@field text string As it was given.
---@field settings timer.RuleSettings
---@field identity string The same for rules that have the same occurrences.
---@field is_format_2 boolean Format 1 of `save` cannot hold it.
local Rule = {}
local metatable = { __index = Rule, __name = "timer.rule" }

---Each moment at which the zone's clock shows a match.
---@param rule timer.Rule
---@param time integer
---@param direction 1|-1
---@return integer?
local function seek_in_real_time(rule, time, direction)
  local zone, start = rule.zone, time
  while time >= 0 and math.abs(time - start) < FULL_CYCLE do
    local offset = zone.offset(time)
    local match = civil.seek(rule.fields, time + offset, direction) - offset
    local distance = (match - time) * direction
    local edge = distance < DAY and match or time + DAY * direction
    if zone.offset(edge) ~= offset then
      time = zone:change_between(time, edge)
    elseif edge == match then
      return match
    else -- a change of clocks on the way moves the match by a day at most
      time = distance < 2 * DAY and edge or match - DAY * direction
    end
  end
end

---The occurrence nearest to `time` in that direction, `time` itself included.
---@param rule timer.Rule
---@param time integer
---@param direction 1|-1
---@return integer?
local function seek(rule, time, direction)
  local fields, zone = rule.fields, rule.zone
  local found
  if zone.fixed then
    found = civil.seek(fields, time + zone.fixed, direction) - zone.fixed
  elseif fields.real_time then
    found = seek_in_real_time(rule, time, direction)
  else -- a match occurs when the zone's clock first gets to it, or past it
    local from = direction > 0 and zone:latest_shown(time - 1) + 1 or zone:latest_shown(time)
    found = zone:first_showing(civil.seek(fields, from, direction))
    -- Only a zone that changes more often than is assumed can give a time on the wrong side.
    found = direction > 0 and math.max(found, time) or math.min(found, time)
  end
  return found and found >= 0 and found <= LAST_SECOND and found or nil
end

---@param zone timer.Zone?
---@return string
local function zone_key(zone)
  return zone and (zone.name or zone.fixed and ("%d"):format(zone.fixed)) or ""
end

---Takes "CRON_TZ=zone" or "TZ=zone" off the front of a rule.
---@param text string
---@param zone timer.Zone?
---@return string? rest
---@return timer.Zone|string? zone Or why there is no rest.
local function take_zone(text, zone)
  local prefix, name, rest = text:match "^[ \t-\r]*([A-Z_]*TZ)=([^ \t-\r]*)(.*)$"
  if prefix ~= "TZ" and prefix ~= "CRON_TZ" then
    return text, zone or zones.LOCAL
  elseif zone and zone.name ~= name then
    return nil, "two zones for one rule; give one, in the text or as an option"
  end
  local named, reason = zones.named(name)
  if not named then
    return nil, reason
  end
  return take_zone(rest, named)
end

local warned, warnings = {}, 0

---@param text string
---@param warning string
local function warn_once(text, warning)
  if not warned[text] and warnings < MOST_WARNINGS then
    warned[text], warnings = true, warnings + 1
    report.warning(("the rule '%s' %s"):format(text, warning))
  end
end

---@param text string
---@param settings timer.RuleSettings
---@return timer.Rule?
---@return string? reason
local function build(text, settings)
  local rest, zone = take_zone(text, settings.zone)
  if not rest then
    return nil, zone --[[@as string]]
  end
  local fields, remark = parse(rest)
  if not fields then
    return nil, remark
  elseif remark then
    warn_once(text, remark)
  end
  local identity = zone_key(zone --[[@as timer.Zone]]) .. " " .. fields.text
  local rule = {
    fields = fields,
    found = {},
    zone = zone,
    text = text,
    identity = identity,
    settings = settings,
    is_format_2 = settings.catchup or false,
  }
  return setmetatable(rule, metatable), nil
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
  elseif #text > LONGEST_TEXT then
    return nil, ("the rule is longer than the limit of %d bytes"):format(LONGEST_TEXT)
  end
  local shared = settings and by_settings_and_text or by_text
  local key = settings and zone_key(settings.zone) .. (settings.catchup and " + " or " - ") .. text
    or text
  local known = shared[key]
  if known then
    return known
  end
  local rule, reason = build(text, settings or {})
  shared[key] = rule
  return rule, reason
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

---The first occurrence after `t`, in Unix seconds; nil after the year 9999.
---@param t number
---@return integer?
function Rule:next(t)
  check_self("next", self)
  return rules.next(self, core.check_seconds(t, "next"))
end

---The last occurrence at or before `t`, in Unix seconds; nil before 1970.
---@param t number
---@return integer?
function Rule:previous(t)
  check_self("previous", self)
  return seek(self, math.floor(math.max(core.check_seconds(t, "previous"), -1)), -1)
end

return rules
