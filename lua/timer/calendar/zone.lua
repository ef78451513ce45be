-- The process's local zone, as `os.date` shows it. Clocks are taken to change at most once in any
-- two days, and by a day at most. A "reading" is a local date and time, counted like Unix seconds.
local core = require "timer.core"

local DAY = 86400

local zone = {}

---Seconds that the local clock is ahead of UTC at `time`.
---@param time integer
---@return integer
function zone.offset(time)
  time = math.max(time, DAY) -- some C libraries know no earlier date
  return core.local_offset(time)
end

---The first second, going from `near` towards `far`, with another offset than at `near`.
---@param near integer
---@param far integer Has another offset.
---@return integer
function zone.change_between(near, far)
  local offset = zone.offset(near)
  while math.abs(far - near) > 1 do
    local middle = math.floor((near + far) / 2)
    if zone.offset(middle) == offset then
      near = middle
    else
      far = middle
    end
  end
  return far
end

---The highest reading up to `time`: the present one, unless clocks have just gone back.
---@param time integer
---@return integer
function zone.latest_shown(time)
  local offset, earlier = zone.offset(time), zone.offset(time - DAY)
  if earlier <= offset then
    return time + offset
  end
  return math.max(time + offset, zone.change_between(time, time - DAY) + earlier)
end

---The first time at which the clock shows `reading`, or jumps past it.
---@param reading integer
---@return integer
function zone.first_showing(reading)
  local before, after = zone.offset(reading - DAY), zone.offset(reading + DAY)
  if before == after then
    return reading - before
  end
  local change = zone.change_between(reading - DAY, reading + DAY)
  return reading - before < change and reading - before or math.max(change, reading - after)
end

return zone
