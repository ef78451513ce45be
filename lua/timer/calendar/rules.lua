-- Rule objects: a rule's fields and its zone, and the real times at which it occurs.
local arguments = require "timer.arguments"
local civil = require "timer.calendar.civil"
local core = require "timer.core"
local parse = require "timer.calendar.parse"
local zone = require "timer.calendar.zone"

local DAY, LAST_SECOND = 86400, 253402300799

---@class timer.Rule
---@field package fields timer.Fields
---@field package offset integer? Nil in the local zone.
local Rule = {}
local metatable = { __index = Rule, __name = "timer.rule" }

---For a rule whose hour starts with `*`: each moment at which the local clock shows a match.
---@param fields timer.Fields
---@param time integer
---@param direction 1|-1
---@return integer
local function seek_in_real_time(fields, time, direction)
  while true do
    local offset = zone.offset(time)
    local match = civil.seek(fields, time + offset, direction) - offset
    local distance = (match - time) * direction
    local edge = distance < DAY and match or time + DAY * direction
    if zone.offset(edge) ~= offset then
      time = zone.change_between(time, edge)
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
  local fields = rule.fields
  local found
  if rule.offset then
    found = civil.seek(fields, time + rule.offset, direction) - rule.offset
  elseif fields.real_time then
    found = seek_in_real_time(fields, time, direction)
  else -- a match occurs when the local clock first gets to it, or past it
    local from = direction > 0 and zone.latest_shown(time - 1) + 1 or zone.latest_shown(time)
    found = zone.first_showing(civil.seek(fields, from, direction))
  end
  return found >= 0 and found <= LAST_SECOND and found or nil
end

local rules = {}

---@param text any
---@param offset? integer
---@return timer.Rule?
---@return string? reason
function rules.make(text, offset)
  if type(text) ~= "string" then
    return nil, arguments.expected("rule text", text)
  end
  local fields, reason = parse(text)
  return fields and setmetatable(
    { fields = fields, offset = offset, text = text, identity = text .. tostring(offset) },
    metatable
  ),
    reason
end

---By name, because a hot reload can leave rules from two loads of this file.
---@param value any
---@return boolean
function rules.is_rule(value)
  local own = getmetatable(value)
  return type(own) == "table" and own.__name == metatable.__name
end

---@param rule timer.Rule
---@param time number
---@return integer?
function rules.next(rule, time) return seek(rule, math.floor(math.max(time, -1)) + 1, 1) end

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
