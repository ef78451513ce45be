-- Reads the format that docs/format.md specifies into a plan for a restore. It checks all that
-- the plan has, and changes nothing.
local fields = require "timer.saving.fields"
local iterate = require "timer.iterate"
local limits = require "timer.limits"
local options = require "timer.options"
local records = require "timer.saving.records"
local values = require "timer.saving.values"

local damaged, flag, required, text, whole =
  fields.damaged, fields.flag, fields.required, fields.text, fields.whole
local known_text, read_numbers, TIMER = values.known_text, records.read, records.TIMER

local LATEST_FORMAT, MOST_RECORDS, LAST_SECOND = 2, limits.RECORDS, limits.LAST_SECOND

---Each `object` is the group or the cooldown to fill, once that is known. Each
---`numbers` is a record that timer/saving/records.lua has checked.
---@class timer.Plan
---@field numbers table
---@field count integer Of the saved timers, some of which `migrate` may drop.
---@field groups timer.PlannedGroup[] The top one first.
---@field cooldowns timer.PlannedCooldown[]
---@field timers timer.PlannedTimer[]
---@field failures timer.PlannedFailure[]

---Its list has the rates that it changes to in turn, as by `cd:set`.
---@class timer.PlannedCooldown
---@field object? timer.Cooldown
---@field made? timer.Rate What it was made with.
---@field parent timer.PlannedGroup
---@field key timer.Key
---@field numbers table
---@field position? integer As a timer's.
---@field [integer] timer.Rate

---@class timer.PlannedFailure: timer.KeptFailure
---@field parent timer.PlannedGroup

---@class timer.PlannedGroup
---@field object? timer.Group
---@field key? timer.Key
---@field parent? timer.PlannedGroup
---@field depth integer
---@field speed number
---@field paused boolean
---@field owned? boolean
---@field birth? integer Its rank in the order of making.
---@field failures? table<string, timer.KeptFailure>
---@field timers? table<timer.Key, true> The keys that are taken, here and in the next two.
---@field groups? table<timer.Key, true>
---@field cooldowns? table<timer.Key, true>
---@field ended_crons? table<timer.Key, integer>

---@class timer.PlannedTimer
---@field parent timer.PlannedGroup
---@field record table As it was saved.
---@field position? integer In the save, if that is not its position in the plan.
---@field method string
---@field options? timer.KeptOptions
---@field key? timer.Key
---@field arguments? any[] Their count, and then each.
---@field cron? timer.CronEntry
---@field numbers table

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return timer.PlannedGroup
local function read_parent(reader, record, groups)
  return groups[(whole(reader, record, "group", 0, #groups - 1) or 0) + 1]
end

---The group that a record is in, and its key, which no other record of that list has there.
---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return timer.PlannedGroup
---@return timer.Key?
local function read_group_and_key(reader, record, groups)
  local group = record.group == nil and groups[1]
    or reader.groups[record.group]
    or read_parent(reader, record, groups)
  local key, list = record.key, reader.list --[[@as string]]
  key = known_text[key] and key or fields.key(reader, record)
  local taken = group[list]
  if not key then
    return group, list ~= "timers" and damaged(reader, "key", "is missing") or nil
  elseif not taken then
    group[list] = { [key] = true }
  elseif taken[key] then
    damaged(reader, "key", ("is another %s's too"):format(list:sub(1, -2)))
  else
    taken[key] = true
  end
  return group, key
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
local function read_group(reader, record, groups)
  local parent, key = read_group_and_key(reader, record, groups)
  if parent.depth == limits.GROUP_DEPTH then
    damaged(reader, "group", "is nested past the limit of 100")
  end
  groups[#groups + 1] = {
    key = key,
    parent = parent,
    depth = parent.depth + 1,
    birth = whole(reader, record, "made", 1, MOST_RECORDS) or #groups,
    speed = fields.speed(reader, record),
    paused = flag(reader, record, "paused"),
    owned = flag(reader, record, "owned"),
  }
  reader.groups[reader.position] = groups[#groups]
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return table
local function read_cooldown(reader, record, groups)
  local parent, key = read_group_and_key(reader, record, groups)
  return { key = key, parent = parent, numbers = records.read(reader, record, records.COOLDOWN) }
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
local function read_ended_cron(reader, record, groups)
  local group, key = read_group_and_key(reader, record, groups)
  local ended = group.ended_crons or {}
  group.ended_crons = ended
  ended[
    key --[[@as timer.Key]]
  ] = required(reader, record, "moved", 0, LAST_SECOND)
end

---@param reader timer.Reader
---@param list any
---@return any[]? packed
local function read_arguments(reader, list)
  local packed, problem = values.read_arguments(reader, list)
  return packed or not fields.is_null(list) and damaged(reader, "arguments", problem) or nil
end

---@param reader timer.Reader
---@param record table
---@return timer.KeptOptions?
local function read_options(reader, record)
  local found = {}
  for name, check in iterate.next, options.checks do
    found[name] = fields.checked(reader, record, name, check)
  end
  return options.gather(found)
end

---Its rule, if it has one, is read later: see timer/saving/crons.lua.
---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return timer.PlannedTimer
local function read_timer(reader, record, groups)
  local method, list = record.method, record.arguments
  if not known_text[method] then
    method = text(reader, record, "method") or damaged(reader, "method", "is missing")
  end
  local parent, key = read_group_and_key(reader, record, groups)
  local numbers, has_options = read_numbers(reader, record, TIMER)
  return {
    record = record,
    numbers = numbers,
    method = method,
    key = key,
    parent = parent,
    arguments = list ~= nil and read_arguments(reader, list) or nil,
    options = has_options and read_options(reader, record),
  }
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return timer.PlannedFailure
local function read_failure(reader, record, groups)
  local second = required(reader, record, "when", 0, LAST_SECOND)
  return {
    parent = read_parent(reader, record, groups),
    key = fields.key(reader, record),
    method = text(reader, record, "method") or damaged(reader, "method", "is missing"),
    arguments = read_arguments(reader, record.arguments),
    when = values.join(second, whole(reader, record, "when_us", 0, 999999)),
    last = required(reader, record, "last", 0, LAST_SECOND),
    count = required(reader, record, "count", 1, 2 ^ 53),
    error = text(reader, record, "error") or damaged(reader, "error", "is missing"),
  }
end

---@param reader timer.Reader
---@param saved table
---@param top timer.Group
---@return timer.Plan
local function read_save(reader, saved, top)
  local format = whole(reader, saved, "format", 1, 2147483647)
    or damaged(reader, "format", "is missing; pass the table that save has returned")
  if format > LATEST_FORMAT then
    local message = "format %d is later than this release's, which is %d"
    fields.refuse(reader, message:format(format, LATEST_FORMAT))
  end
  local count = required(reader, saved, "count", 0, MOST_RECORDS)
  reader.at = required(reader, saved, "at", 0, LAST_SECOND)
  local speed, paused = fields.speed(reader, saved), flag(reader, saved, "paused")
  local groups = { { object = top, depth = 1, speed = speed, paused = paused } }
  reader.groups = {}
  local plan =
    { count = count, groups = groups, numbers = records.read(reader, saved, records.HEAD) }
  fields.list(reader, saved, "groups", "group_count", MOST_RECORDS, read_group, groups)
  fields.list(reader, saved, "ended", "ended_count", MOST_RECORDS, read_ended_cron, groups)
  local room = MOST_RECORDS - (#groups - 1)
  plan.cooldowns =
    fields.list(reader, saved, "cooldowns", "cooldown_count", room, read_cooldown, groups)
  plan.failures =
    fields.list(reader, saved, "failures", "failure_count", 2 ^ 31, read_failure, groups)
  plan.timers = fields.list(reader, saved, "timers", "count", MOST_RECORDS, read_timer, groups)
  return plan
end

---@param reader timer.Reader
---@param saved table
---@param top timer.Group
---@param migrate function?
---@return timer.Plan
local function make_plan(reader, saved, top, migrate)
  local plan = read_save(reader, saved, top)
  if migrate then
    require "timer.saving.migrate"(reader, plan, migrate)
  end
  reader.list = "cooldowns"
  for position, cooldown in ipairs(plan.cooldowns) do
    reader.position = cooldown.position or position
    records.settle_cooldown(reader, cooldown)
  end
  local timers, count, orders, settle_timer = plan.timers, plan.count, {}, records.settle_timer
  for order = 1, count do
    orders[order] = false -- so that it is a list, which fills faster than a hash table
  end
  reader.list = "timers"
  for position = 1, #timers do
    local timer = timers[position]
    reader.position = timer.position or position
    if timer.numbers.date and not timer.cron then
      require("timer.saving.crons").read(reader, timer, top)
    end
    settle_timer(reader, timer, count, orders)
  end
  return plan
end

---@param saved table
---@param top timer.Group
---@param migrate function?
---@return timer.Plan? plan
---@return string? reason
---@return boolean? is_about_the_data
return function(saved, top, migrate)
  local reader = { migrates = migrate ~= nil }
  local ok, result = pcall(make_plan, reader, saved, top, migrate)
  if not ok and not rawequal(result, reader) then
    error(result, 0)
  end
  return ok and result or nil, reader.reason, not reader.is_migrations
end
