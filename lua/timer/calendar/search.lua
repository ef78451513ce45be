-- Finds the real times at which a rule occurs, across its zone's changes of clock.
local civil = require "timer.calendar.civil"

local DAY, LAST_SECOND = 86400, require("timer.limits").LAST_SECOND

-- A rule may match only in hours that its zone skips. The calendar repeats after 400 years, and
-- this many steps cover those.
local MOST_STEPS = 2000

---Each moment at which the zone's clock shows a match.
---@param rule timer.Rule
---@param time integer
---@param direction 1|-1
---@return integer?
local function seek_in_real_time(rule, time, direction)
  local zone = rule.zone
  for _ = 1, MOST_STEPS do
    local offset = zone.offset(time)
    local reading = time >= 0 and civil.seek(rule.fields, time + offset, direction)
    if not reading then
      return nil
    end
    local match = reading - offset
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
  local first, last = tonumber(rule.settings.from) or 0, tonumber(rule.settings.to) or LAST_SECOND
  local found
  time = direction > 0 and math.max(time, first) or math.min(time, last) --[[@as integer]]
  if zone.fixed then
    found = civil.seek(fields, time + zone.fixed, direction)
    found = found and found - zone.fixed
  elseif fields.real_time then
    found = seek_in_real_time(rule, time, direction)
  else -- a match occurs when the zone's clock first gets to it, or past it
    local from = direction > 0 and zone:latest_shown(time - 1) + 1 or zone:latest_shown(time)
    found = civil.seek(fields, from, direction)
    -- Only a zone that changes more often than is assumed can give a time on the wrong side.
    found = found and (direction > 0 and math.max or math.min)(zone:first_showing(found), time)
  end
  return found and found >= first and found <= last and found or nil
end

return seek
