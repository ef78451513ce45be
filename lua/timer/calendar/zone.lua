-- Time zones: the process's own, a fixed offset, or a named one from the system's files.
--
-- Clocks are taken to change at most once in any two days, and by a day at most. A "reading" is a
-- local date and time, counted like Unix seconds.
local civil = require "timer.calendar.civil"
local core = require "timer.core"
local database = require "timer.calendar.database"
local text = require "timer.text"

local DAY, LONGEST_NAME = 86400, 255

---@class timer.Zone
---@field offset timer.OffsetAt
---@field name? string Of a named zone.
---@field fixed? integer The offset of a zone that has only one.
local Zone = {}
Zone.__index = Zone

---The first second, going from `near` towards `far`, with another offset than at `near`.
---@param near integer
---@param far integer Has another offset.
---@return integer
function Zone:change_between(near, far)
  local offset = self.offset(near)
  while math.abs(far - near) > 1 do
    local middle = math.floor((near + far) / 2)
    if self.offset(middle) == offset then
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
function Zone:latest_shown(time)
  local offset, earlier = self.offset(time), self.offset(time - DAY)
  if earlier <= offset then
    return time + offset
  end
  return math.max(time + offset, self:change_between(time, time - DAY) + earlier)
end

---The first time at which the clock shows `reading`, or jumps past it.
---@param reading integer
---@return integer
function Zone:first_showing(reading)
  local before, after = self.offset(reading - DAY), self.offset(reading + DAY)
  if before == after then
    return reading - before
  end
  local change = self:change_between(reading - DAY, reading + DAY)
  return reading - before < change and reading - before or math.max(change, reading - after)
end

local zones = {}

---The same moment in the latest year before 2038 whose days fall on the same weekdays.
---@param time integer
---@return integer
local function in_earlier_year(time)
  local year = civil.date_of(math.floor(time / DAY))
  local new_year, twin = civil.day_number(year, 1, 1), 2037
  while
    (new_year - civil.day_number(twin, 1, 1)) % 7 ~= 0
    or civil.month_length(twin, 2) ~= civil.month_length(year, 2)
  do
    twin = twin - 1
  end
  return time - (new_year - civil.day_number(twin, 1, 1)) * DAY
end

---@type timer.Zone
local LOCAL = setmetatable({
  offset = function(time)
    time = math.max(time, DAY) -- some C libraries know no earlier date, and some no later than 2038
    return core.local_offset(time) or core.local_offset(in_earlier_year(time))
  end,
}, Zone)

---@param offset integer
---@return timer.Zone
function zones.fixed(offset)
  return setmetatable({ fixed = offset, offset = function() return offset end }, Zone)
end

---Seconds ahead of UTC, for "+08:00", "-0330", "UTC+8", "Z" and so on; nil for any other text.
---@param given string
---@param is_stored? boolean It comes from a save, which may be up to 14 hours behind.
---@return integer?
function zones.parse_offset(given, is_stored)
  given = text.lower(text.trim(text.plain(given)))
  local rest = given:match "^utc *(.*)" or given:match "^gmt *(.*)"
  if rest == "" or given == "z" then
    return 0
  end
  local sign, hours, minutes = (rest or given):match "^([+-])(%d%d?):?([0-5]%d)$"
  if not sign then
    minutes, sign, hours = "0", (rest or given):match "^([+-])(%d%d?)$"
  end
  local seconds = sign and tonumber(hours) * 3600 + tonumber(minutes) * 60
  local most = (sign == "+" or is_stored) and 14 * 3600 or 12 * 3600
  return seconds and seconds <= most and math.floor(sign == "-" and 0 - seconds or seconds) or nil
end

---@type string|false|nil The C library looks for its zone only once, and so does this file.
local why_not_local

---The process's own zone; or why it cannot be used.
---@return timer.Zone?
---@return string? reason
function zones.own()
  if why_not_local == nil then
    why_not_local = LOCAL.offset(DAY) == 0 and database.why_no_local_zone() or false
  end
  return not why_not_local and LOCAL or nil, why_not_local or nil
end

---@type table<string, timer.Zone>
local loaded = {}

---Takes a name or an offset, as typed. Each zone's file is read once.
---@param name string
---@param is_stored? boolean
---@return timer.Zone?
---@return string? reason
function zones.named(name, is_stored)
  name = loaded[name] and name or text.trim(text.plain(name))
  local fixed = not loaded[name] and #name > 1 and zones.parse_offset(name, is_stored)
  if loaded[name] then
    return loaded[name], nil
  elseif fixed then
    return zones.fixed(fixed), nil
  elseif name:gsub("^UTC", ""):gsub("^GMT", ""):find "^ *[+-]" then
    return nil,
      ("%s is not an offset from '-12:00' to '+14:00', nor a zone"):format(text.quote(name))
  elseif name:find "^/" or ("/" .. name .. "/"):find "/%.%./" then
    return nil, ("the zone's name %s leads out of the zone folder"):format(text.quote(name))
  elseif #name > LONGEST_NAME or not name:find "^[A-Za-z][A-Za-z0-9_/+-]*$" then
    return nil,
      ("%s is not the name of a zone, such as 'America/New_York'"):format(text.quote(name))
  end
  local offset, reason = database.read(name)
  loaded[name] = offset and setmetatable({ name = name, offset = offset }, Zone)
  return loaded[name], reason
end

return zones
