-- Time zones: the process's own, a fixed offset, or a named one from the system's files.
--
-- Clocks are taken to change at most once in any two days, and by a day at most. A "reading" is a
-- local date and time, counted like Unix seconds.
local civil = require "timer.calendar.civil"
local core = require "timer.core"
local text = require "timer.text"

local DAY, LARGEST_FILE, LONGEST_NAME = 86400, 262144, 255
local ACCESS_DENIED, UNREADABLE = 13, "'%s' is a folder of zones, or cannot be read: %s"
local OLD_NAMES = "an old name, such as US/Eastern, may need the package tzdata-legacy"
local FOLDERS =
  { "/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/usr/share/lib/zoneinfo", "/etc/zoneinfo" }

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
zones.LOCAL = setmetatable({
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

---@param path string
---@return boolean
local function exists(path)
  local file = io.open(path, "rb")
  return file ~= nil and file:close() ~= nil
end

---Windows cannot open a folder, so a database is known by the files in it.
---@param folders string[]
---@param name string
---@return file*?
---@return string? reason
local function open_zone(folders, name)
  for _, folder in ipairs(folders) do
    local file, message, code = io.open(folder .. "/" .. name, "rb")
    if file or code == ACCESS_DENIED then
      return file, not file and UNREADABLE:format(name, message) or nil
    elseif exists(folder .. "/UTC") or exists(folder .. "/Etc/UTC") then
      return nil, ("unknown zone '%s': no such file in %s; %s"):format(name, folder, OLD_NAMES)
    end
  end
  return nil,
    ("unknown zone '%s': there is no zone database in %s; install tzdata, or set TZDIR"):format(
      name,
      folders[1]
    )
end

---@param name string
---@return timer.OffsetAt?
---@return string? reason
local function read_zone(name)
  if not (io and io.open) then
    return nil, "reading a named zone needs Lua's io library"
  end
  local chosen = os and os.getenv and os.getenv "TZDIR" or ""
  local file, reason = open_zone(chosen ~= "" and { chosen } or FOLDERS, name)
  if not file then
    return nil, reason
  end
  local data, read_error = file:read(LARGEST_FILE + 1)
  file:close()
  if read_error then
    return nil, UNREADABLE:format(name, read_error)
  elseif data and #data > LARGEST_FILE then
    return nil, ("the file of zone '%s' is larger than the limit of 256 KiB"):format(name)
  end
  local offset, damage = require "timer.calendar.tzif"(data or "")
  return offset, damage and ("the file of zone '%s' is damaged: %s"):format(name, damage)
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
  local offset, reason = read_zone(name)
  loaded[name] = offset and setmetatable({ name = name, offset = offset }, Zone)
  return loaded[name], reason
end

return zones
