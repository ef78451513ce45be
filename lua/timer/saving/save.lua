-- `g:save()`: writes the format that docs/format.md specifies, from a snapshot that C has taken.
local arguments = require "timer.arguments"
local core = require "timer.core"
local failures = require "timer.saving.failures"
local groups = require "timer.groups"
local iterate = require "timer.iterate"
local limits = require "timer.limits"
local losses = require "timer.saving.losses"
local options = require "timer.options"
local owners = require "timer.owners"
local take_snapshot = require "timer.saving.snapshot"
local values = require "timer.saving.values"

local known_text = values.known_text

local WEEK_US = 7 * 86400e6

local saving = {}

-- Options

---@class timer.SaveSettings
---@field force? boolean
---@field methods? table<string, true> Those of `wake`, or of `wake_except`.
---@field wakes? true They are those of `wake`.

---@param list any
---@return table<string, true>?
local function read_methods(list)
  local methods = {}
  for position, name in iterate.pairs(type(list) == "table" and list or { false }) do
    if type(position) ~= "number" or type(name) ~= "string" then
      return nil
    end
    methods[name] = true
  end
  return methods
end

---@param given any
---@return timer.SaveSettings settings
---@return string? problem
local function read_options(given)
  local settings = {}
  if given and (type(given) ~= "table" or getmetatable(given)) then
    return settings, arguments.expected("plain table", given)
  end
  for name, value in iterate.pairs(given or settings) do
    if name ~= "force" and name ~= "wake" and name ~= "wake_except" then
      return settings, arguments.unknown("option", name)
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
  if type(text) == "string" and not values.is_text(text) then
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

---Turns a record of the snapshot into one of the format.
---@param record table
---@param top timer.Group
---@param seen timer.Digits
local function write_timer(record, top, seen)
  local key, packed = record.key, record.arguments
  if packed then
    record.arguments = values.write_arguments(packed, seen)
  end
  if not known_text[record.method] then
    write_text(record, "method")
  end
  if record.options then
    options.spread(record.options, record).options = nil
    for name in iterate.next, options.checks do
      write_text(record, name)
    end
  end
  if key and not known_text[key] then
    write_key(record, key)
  end
  if record.cron then
    require("timer.saving.crons").write(record, top)
    write_text(record, "rule")
  end
end

---Numbers the records that have this field from 1, in the order that it gives them.
---@param records table[]
---@param field string
local function renumber(records, field)
  local ranked = {}
  for _, record in ipairs(records) do
    ranked[#ranked + 1] = record[field] and record or nil
  end
  table.sort(ranked, function(one, other) return one[field] < other[field] end)
  for rank, record in ipairs(ranked) do
    record[field] = rank
  end
end

---For `force`: takes the timers whose arguments cannot be kept out of the snapshot.
---@param snapshot timer.Snapshot
local function leave_out_lost(snapshot)
  local timers, dues = {}, {}
  for position, record in ipairs(snapshot.timers) do
    if not record.problem then
      timers[#timers + 1], dues[#dues + 1] = record, snapshot.dues[position]
    end
  end
  renumber(timers, "order")
  renumber(timers, "added")
  snapshot.timers, snapshot.dues = timers, dues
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
---@param walked { parent: integer?, key: timer.Key? }[]
---@return table[] records
local function with_keys(records, walked)
  for position, entry in ipairs(walked) do
    records[position].group = (entry.parent or 1) > 1 and entry.parent - 1 or nil
    write_key(records[position], entry.key)
  end
  return records
end

---A move can make any two groups siblings, and their ages then decide ties. So the ages are
---written, unless the list is in their order.
---@param records table[]
---@param walked timer.Walked[]
local function write_ages(records, walked)
  local by_age, is_in_order = {}, true
  for position = 2, #walked do
    by_age[position - 1] = { birth = walked[position].birth, record = records[position] }
    is_in_order = is_in_order
      and (position == 2 or groups.is_older(walked[position - 1], walked[position]))
  end
  if not is_in_order then
    table.sort(by_age, groups.is_older)
    for rank, entry in ipairs(by_age) do
      entry.record.made = rank
    end
  end
end

---Turns the cooldowns of a walk into records. Each has what it was made with only if that differs.
---@param cooldowns timer.Walked[]
---@return table[]
local function write_cooldowns(cooldowns)
  for _, record in ipairs(with_keys(cooldowns, cooldowns)) do
    record.object, record.parent = nil, nil
    local is_as_made = record.made_period == record.period
      and record.made_period_ns == record.period_ns
      and record.made_charges == record.charges
    if is_as_made then
      record.made_period, record.made_period_ns, record.made_charges = nil, nil, nil
    end
  end
  return cooldowns
end

---@param saved table
---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
local function write_groups(saved, walked, cooldowns)
  local records = {}
  for position, group in ipairs(walked) do
    records[position] = {
      speed = values.write_float(group.speed * 1.0),
      paused = group.paused or nil,
      owned = position > 1 and owners.differs(group.object) or nil,
    }
  end
  with_keys(records, walked)
  write_ages(records, walked)
  local own = table.remove(records, 1)
  saved.speed, saved.paused = own.speed, own.paused
  if #records + #cooldowns > 0 then
    saved.groups, saved.group_count = records, #records
    saved.cooldowns, saved.cooldown_count = write_cooldowns(cooldowns), #cooldowns
  end
end

---@param saved table
---@param walked timer.Walked[]
local function write_ended_crons(saved, walked)
  local ended, records = {}, {}
  for position, group in ipairs(walked) do
    for key, moved in iterate.pairs(group.link.ended_crons or records) do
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

---@param saved table
---@param walked timer.Walked[]
local function write_failures(saved, walked)
  local kept, records, seen = failures.gather(walked, saved.at), {}, {}
  for position, placed in ipairs(kept) do
    local row = placed.row
    local second, microseconds = values.split_seconds(row.when)
    records[position] = {
      method = row.method,
      arguments = row.arguments and values.write_arguments(row.arguments, seen),
      when = second,
      when_us = microseconds,
      last = row.last,
      count = row.count,
      error = row.error,
    }
    write_text(records[position], "method")
    write_text(records[position], "error")
  end
  if #records > 0 then
    saved.failures, saved.failure_count = with_keys(records, kept), #records
  end
end

-- The whole save

---How many microseconds the owner has lived past the date of the snapshot. The date may also have
---been put back since its restore. A keyed group goes by the restore of the group around it.
---@param top timer.Group
---@param snapshot timer.Snapshot
---@return number
local function time_ahead(top, snapshot)
  local link = core.link_of(top)
  if not (link and link.ahead) then
    local holder = groups.holder(top)
    return holder and time_ahead(holder, snapshot) or 0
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

---@param snapshot timer.Snapshot
---@param settings timer.SaveSettings
---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
---@return table
local function write_save(snapshot, settings, walked, cooldowns)
  local top = walked[1].object
  local ahead, seen = time_ahead(top, snapshot), {}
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
  }
  for _, record in ipairs(saved.timers) do
    write_timer(record, top, seen)
  end
  write_groups(saved, walked, cooldowns)
  write_ended_crons(saved, walked)
  write_failures(saved, walked)
  return saved
end

---@param top timer.Group
---@param settings timer.SaveSettings
---@return table? saved
---@return string? problem
local function save(top, settings)
  local walked, cooldowns = groups.walk(top)
  if #walked - 1 + #cooldowns > limits.RECORDS then
    return nil, "its keyed groups and cooldowns are past the limit of 1000000 in one save"
  end
  table.sort(cooldowns, comes_before)
  local snapshot, problem = take_snapshot(walked, cooldowns)
  problem = problem or losses.of_failed_restore(walked) or losses.of_other_restore(walked)
  if not snapshot or problem then
    return nil, problem
  end
  local loss, unsaved, unsaved_inner = losses.check(walked, snapshot)
  local blocked, blocking = losses.of_blocked(walked)
  if not settings.force and (loss or blocking) then
    return nil, loss or blocking
  elseif unsaved > snapshot.unsaved then
    leave_out_lost(snapshot)
  end
  local saved = write_save(snapshot, settings, walked, cooldowns)
  saved.unsaved, saved.unsaved_inner, saved.busy = unsaved, unsaved_inner, blocked
  if not settings.force then
    local was_saved = core.saving_of(top)
    core.mark_saved(top, true)
    if not was_saved then
      losses.give_copies(top, snapshot)
    end
  end
  return saved
end

---@param top timer.Group
---@param given any
---@return timer.Saved? saved
---@return string? problem
function saving.save(top, given)
  local settings, bad_option = read_options(given)
  if bad_option then
    return nil, arguments.bad("save", 1, bad_option)
  end
  local saved, problem = save(top, settings)
  return saved, problem and "cannot save: " .. problem
end

return saving
