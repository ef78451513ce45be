-- The system's database of zones: a folder with a file for each.
local core = require "timer.core"
local text = require "timer.text"

local LARGEST_FILE, LEAST_READ = 262144, 4
local OLD_NAMES = "an old name, such as US/Eastern, may need the package tzdata-legacy"
local FOLDERS =
  { "/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/usr/share/lib/zoneinfo", "/etc/zoneinfo" }

local UTC_NAMES = { utc = true, gmt = true, uct = true, universal = true, zulu = true }

local database = {}

---@param name string
---@return string
local function setting(name) return os and os.getenv and os.getenv(name) or "" end

---@param path string
---@return boolean
local function exists(path) return core.read_zone_file(path, LEAST_READ) ~= nil end

---Windows cannot open a folder, so a database is known by the files in it.
---@param name string
---@param most integer Bytes to read.
---@return string? data
---@return string? reason
local function read_file(name, most)
  local folders = setting "TZDIR" ~= "" and { setting "TZDIR" } or FOLDERS
  for _, folder in ipairs(folders) do
    local data, message = core.read_zone_file(folder .. "/" .. name, most)
    if data or message then
      return data,
        message and ("%s is a folder of zones, or cannot be read: %s"):format(
          text.quote(name),
          message
        )
    elseif exists(folder .. "/UTC") or exists(folder .. "/Etc/UTC") then
      return nil,
        ("unknown zone %s: no such file in %s; %s"):format(text.quote(name), folder, OLD_NAMES)
    end
  end
  return nil,
    ("unknown zone %s: there is no zone database in %s; install tzdata, or set TZDIR"):format(
      text.quote(name),
      folders[1]
    )
end

---@param name string It does not lead out of the folder.
---@return timer.OffsetAt?
---@return string? reason
function database.read(name)
  local data, reason = read_file(name, LARGEST_FILE + 1)
  if not data then
    return nil, reason
  elseif #data > LARGEST_FILE then
    return nil, ("the file of zone '%s' is larger than the limit of 256 KiB"):format(name)
  end
  local offset, damage = require "timer.calendar.tzif"(data)
  return offset, damage and ("the file of zone '%s' is damaged: %s"):format(name, damage)
end

---True for a value of TZ that needs no file: UTC, or a rule such as "GMT0BST,M3.5.0/1,M10.5.0".
---@param zone string
---@return boolean
local function needs_no_file(zone)
  return zone == ""
    or zone == "/etc/localtime" -- a system that lacks it is in UTC
    or UTC_NAMES[text.lower(zone:match "[^/]*$")]
    or zone:find "^[A-Za-z][A-Za-z][A-Za-z]+[+-]?%d" ~= nil
    or zone:find "^<" ~= nil
end

---A C library that cannot find the file which TZ names goes by UTC, and does not say so.
---@return string? reason
function database.why_no_local_zone()
  local zone = setting("TZ"):gsub("^:", "")
  if needs_no_file(zone) or zone:find "^/" and exists(zone) then
    return nil
  end
  local _, reason = read_file(zone, LEAST_READ)
  return reason and "the local zone, which the variable TZ names, cannot be used: " .. reason
end

return database
