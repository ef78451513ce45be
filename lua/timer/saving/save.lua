-- `g:save()`: writes the format that docs/format.md specifies, from a snapshot that C has taken.
local arguments = require "timer.arguments"
local core = require "timer.core"
local groups = require "timer.groups"
local losses = require "timer.saving.losses"
local values = require "timer.saving.values"

local known_text, quote = values.known_text, require("timer.text").quote

local MOST_KEYED, MOST_DEPTH, WEEK_US = 1000000, 100, 7 * 86400e6

---The head of a save, with its records as csrc/binding/saving/saving.h declares them.
---@class timer.Snapshot
---@field at integer
---@field at_us? integer
---@field phase_ns integer
---@field timers table[]
---@field dues integer[] For each timer, the Unix ms from which a restore would fire it; or -1.
---@field groups { speed: number, paused: boolean }[]
---@field cooldowns table[]
---@field unsaved integer Functions and tasks ...
---@field first_unsaved timer.Id ... and the first of those.
---@field elsewhere integer Timers in the other inner groups.
---@field is_restoring boolean The top group is being restored.
---@field holds_restore boolean Another restore has one of the groups.

local saving = {}

---@param walked timer.Walked[]
---@return any[]
local function objects_of(walked)
  local objects = {}
  for position, entry in ipairs(walked) do
    objects[position] = entry.object
  end
  return objects
end

---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
---@return timer.Snapshot? snapshot Nil if there are too many timers.
function saving.snapshot(walked, cooldowns)
  return core.snapshot(objects_of(walked), objects_of(cooldowns))
end

-- Options

---@class timer.SaveSettings
---@field force? boolean
---@field methods? table<string, true> Those of `wake`, or of `wake_except`.
---@field wakes? true They are those of `wake`.

---@param list any
---@return table<string, true>?
local function read_methods(list)
  local methods = {}
  for position, name in pairs(type(list) == "table" and list or { false }) do
    if type(position) ~= "number" or type(name) ~= "string" then
      return nil
    end
    methods[name] = true
  end
  return methods
end

---@param options any
---@return timer.SaveSettings settings
---@return string? problem
local function read_options(options)
  local settings = {}
  if options and (type(options) ~= "table" or getmetatable(options)) then
    return settings, arguments.expected("plain table", options)
  end
  for name, value in pairs(options or settings) do
    if name ~= "force" and name ~= "wake" and name ~= "wake_except" then
      return settings, "unknown option " .. quote(name)
    elseif name == "force" and type(value) ~= "boolean" then
      return settings, "option 'force': " .. arguments.expected("boolean", value)
    elseif name == "force" then
      settings.force = value
    elseif value and settings.methods then
      return settings, "give 'wake' or 'wake_except', not both"
    elseif value then
      settings.methods, settings.wakes = read_methods(value), name == "wake" or nil
      if not settings.methods then
        return settings, ("option '%s': list of method names expected"):format(name)
      end
    end
  end
  return settings
end

-- Records

---@param record table
---@param field string
local function write_text(record, field)
  local text = record[field]
  if text and not values.is_text(text) then
    record[field], record[field .. "_hex"] = nil, core.to_hex(text)
  end
end

---@param record table
---@param key timer.Key?
local function write_key(record, key)
  if type(key) == "number" then
    record.key, record.integer_key = nil, values.write_integer(key)
  else
    record.key = key
    write_text(record, "key")
  end
end

---@param record table
---@param top timer.Group
local function write_cron(record, top)
  local entry = record.cron
  local rule = entry.rule
  record.cron, record.rule = nil, rule.text
  write_text(record, "rule")
  record.zone, record.utc_offset = rule.zone.name, not rule.zone.name and rule.zone.fixed or nil
  for name, value in pairs(rule.settings) do
    record[name] = value
  end
  require("timer.cron").save(entry, core.cron_history(top), record)
end

---Turns a record of the snapshot into one of the format.
---@param record table
---@param budget timer.ValueBudget
---@param top timer.Group
---@return string? problem
local function write_timer(record, budget, top)
  local method, key, packed = record.method, record.key, record.arguments
  if not known_text[method] or record.name then
    write_text(record, "method")
    write_text(record, "name")
  end
  if key and not known_text[key] then
    write_key(record, key)
  end
  if record.cron then
    write_cron(record, top)
  end
  if packed then
    local list, position, problem = values.write_arguments(budget, packed)
    record.arguments = list
    return problem
      and ("cannot save argument #%d of method %s: it is or holds %s"):format(
        position,
        quote(method),
        problem
      )
  end
end

---@param one timer.Walked
---@param other timer.Walked
---@return boolean
local function comes_before(one, other)
  if one.parent ~= other.parent then
    return one.parent < other.parent
  elseif type(one.key) ~= type(other.key) then
    return type(one.key) == "number"
  end
  return one.key < other.key
end

---@param records table[]
---@param walked timer.Walked[]
---@return table[] records
local function with_keys(records, walked)
  for position, entry in ipairs(walked) do
    records[position].group = (entry.parent or 1) > 1 and entry.parent - 1 or nil
    write_key(records[position], entry.key)
  end
  return records
end

---@param saved table
---@param snapshot timer.Snapshot
---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
local function write_groups(saved, snapshot, walked, cooldowns)
  local records = with_keys(snapshot.groups, walked)
  for position, record in ipairs(records) do
    record.speed, record.paused = values.write_float(record.speed * 1.0), record.paused or nil
    record.owned = position > 1 and groups.has_own_owner(walked[position].object) or nil
  end
  local own = table.remove(records, 1)
  saved.speed, saved.paused = own.speed, own.paused
  if #records + #cooldowns > 0 then
    saved.groups, saved.group_count = records, #records
    saved.cooldowns, saved.cooldown_count = with_keys(snapshot.cooldowns, cooldowns), #cooldowns
  end
end

---@param saved table
---@param walked timer.Walked[]
local function write_ended_crons(saved, walked)
  local ended, records = {}, {}
  for position, group in ipairs(walked) do
    for key, moved in pairs(group.link.ended_crons or records) do
      ended[#ended + 1] = moved >= saved.at and { key = key, parent = position, moved = moved }
        or nil
    end
  end
  table.sort(ended, comes_before)
  for position, entry in ipairs(ended) do
    records[position] = { moved = entry.moved }
  end
  if #records > 0 then
    saved.ended, saved.ended_count = with_keys(records, ended), #records
  end
end

-- The whole save

---How many microseconds the owner has lived past the date of the snapshot. The date may also have
---been put back since its restore. A keyed group goes by the restore of the group around it.
---@param top timer.Group
---@param snapshot timer.Snapshot
---@return number
local function time_ahead(top, snapshot)
  local link, outer = core.link_of(top), core.parent_of(top)
  if not (link and link.ahead) then
    local siblings = outer and (core.link_of(outer) or {}).groups
    return siblings and siblings[top] and time_ahead(outer, snapshot) or 0
  end
  local put_back = snapshot.is_restoring and 0
    or link.restored_at - snapshot.at * 1e6 - (snapshot.at_us or 0)
  return put_back > WEEK_US and 0 or link.ahead + math.max(put_back, 0)
end

---@param snapshot timer.Snapshot
---@param settings timer.SaveSettings
---@param ahead number
---@return number?
local function first_due(snapshot, settings, ahead)
  local first, methods, timers = math.huge, settings.methods, snapshot.timers
  for position, due in ipairs(snapshot.dues) do
    local record = timers[position]
    if due >= 0 and (not methods or methods[record.method] == settings.wakes) then
      first = math.min(first, record.date and due or due + math.ceil(ahead / 1000))
    end
  end
  return first < math.huge and (core.to_whole(first / 1000) or first / 1000) or nil
end

---Why no save can be made, with or without `force`.
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot?
---@return string?
local function find_obstacle(walked, snapshot)
  local depth, last = 1, walked[#walked]
  while last.parent do
    depth, last = depth + 1, walked[last.parent]
  end
  for _, group in ipairs(walked) do
    if group.link.ran_away then
      return ("its restore ran away in the method %s, so its stored save must stay; %s"):format(
        quote(group.link.ran_away),
        "fix that method, and restore into a new group"
      )
    end
  end
  return not snapshot and "the group has timers past the limit of 1000000 in one save"
    or snapshot and snapshot.holds_restore and "a group inside it is being restored"
    or depth > MOST_DEPTH and "its groups are nested past the limit of 100"
    or nil
end

---@param top timer.Group
---@param options any
---@return timer.Saved? saved
---@return string? problem
function saving.save(top, options)
  local settings, bad_option = read_options(options)
  local walked, cooldowns = groups.walk(top)
  if bad_option then
    return nil, arguments.bad("save", 1, bad_option)
  elseif #walked - 1 + #cooldowns > MOST_KEYED then
    return nil, "its keyed groups and cooldowns are past the limit of 1000000 in one save"
  end
  table.sort(cooldowns, comes_before)
  local snapshot = saving.snapshot(walked, cooldowns)
  local problem = find_obstacle(walked, snapshot)
  if problem or not snapshot then
    return nil, "cannot save: " .. problem
  end
  local unsaved_inner, blocked = losses.count(walked, snapshot)
  if not settings.force then
    problem = losses.find(walked, snapshot, unsaved_inner)
    problem = problem or blocked > 0 and losses.of_blocked(walked) or nil
  end
  if problem then
    return nil, "cannot save: " .. problem
  end
  local ahead, budget = time_ahead(top, snapshot), { used = 0, bytes = 0 }
  local saved = {
    format = 2,
    at = snapshot.at,
    at_us = snapshot.at_us,
    phase_ns = snapshot.phase_ns,
    ahead = ahead >= 1e6 and math.floor(ahead / 1e6) or nil,
    ahead_us = ahead % 1e6 > 0 and math.floor(ahead % 1e6) or nil,
    count = #snapshot.timers,
    timers = snapshot.timers,
    due = first_due(snapshot, settings, ahead),
    unsaved = snapshot.unsaved,
    unsaved_inner = unsaved_inner,
    busy = blocked,
  }
  for _, record in ipairs(saved.timers) do
    problem = write_timer(record, budget, top)
    if problem then
      return nil, problem
    end
  end
  write_groups(saved, snapshot, walked, cooldowns)
  write_ended_crons(saved, walked)
  if not settings.force then
    core.mark_saved(top)
  end
  return saved
end

return saving
