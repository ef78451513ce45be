-- Reads the format that docs/format.md specifies into a plan for a restore. It checks and copies
-- the text and the arguments, and changes nothing. C checks the numbers when it takes the plan.
local core = require "timer.core"
local fields = require "timer.saving.fields"
local values = require "timer.saving.values"

local damaged, flag, required, text, whole =
  fields.damaged, fields.flag, fields.required, fields.text, fields.whole
local known_text = values.known_text

local LATEST_FORMAT, MOST_RECORDS, MOST_DEPTH, LAST_SECOND = 2, 1000000, 100, 253402300799

---Each `object` is the group or the cooldown to fill, or a timer's group, once that is known. Each
---`record` is the saved table that has the numbers.
---@class timer.Plan
---@field record table
---@field groups timer.PlannedGroup[] The top one first.
---@field cooldowns { object: any, record: table?, parent: timer.PlannedGroup, key: timer.Key }[]
---@field timers timer.PlannedTimer[]

---@class timer.PlannedGroup
---@field object? timer.Group
---@field key? timer.Key
---@field parent? timer.PlannedGroup
---@field depth integer
---@field speed number
---@field paused boolean
---@field owned? boolean
---@field timers table<timer.Key, true> The keys that are taken, here and in the next two.
---@field groups? table<timer.Key, true>
---@field cooldowns? table<timer.Key, true>
---@field ended_crons? table<timer.Key, integer>

---@class timer.PlannedTimer
---@field object? timer.Group
---@field parent timer.PlannedGroup
---@field record table
---@field method string
---@field name? string
---@field key? timer.Key
---@field arguments? any[] Their count, and then each.
---@field cron? timer.CronEntry
---@field new_date? integer Of a cron that has planned again.

---The group that a record is in, and its key, which no other record of that list has there.
---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return timer.PlannedGroup
---@return timer.Key?
local function read_group_and_key(reader, record, groups)
  local position = record.group ~= nil
    and reader.format > 1
    and whole(reader, record, "group", 0, #groups - 1)
  local group, key = groups[(position or 0) + 1], record.key
  key = known_text[key] and key or fields.key(reader, record)
  local taken = group[reader.list] or {}
  if key and taken[key] then
    damaged(reader, "key", ("is another %s's too"):format(reader.list:sub(1, -2)))
  elseif key then
    group[reader.list], taken[key] = taken, true
  elseif reader.list ~= "timers" then
    damaged(reader, "key", "is missing")
  end
  return group, key
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
local function read_group(reader, record, groups)
  local parent, key = read_group_and_key(reader, record, groups)
  if parent.depth == MOST_DEPTH then
    damaged(reader, "group", "is nested past the limit of 100")
  end
  groups[#groups + 1] = {
    key = key,
    parent = parent,
    depth = parent.depth + 1,
    timers = {},
    speed = fields.speed(reader, record),
    paused = flag(reader, record, "paused"),
    owned = flag(reader, record, "owned"),
  }
end

---@param reader timer.Reader
---@param record table
---@param groups timer.PlannedGroup[]
---@return table
local function read_cooldown(reader, record, groups)
  local parent, key = read_group_and_key(reader, record, groups)
  return { key = key, parent = parent, record = record }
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
---@param record table
---@param rule_text string
---@return timer.Rule
local function read_rule(reader, record, rule_text)
  local zones = require "timer.calendar.zone"
  local name, offset =
    text(reader, record, "zone"), whole(reader, record, "utc_offset", -86400, 86400)
  local settings, rule, reason =
    { zone = offset and zones.fixed(offset), is_stored = true }, nil, nil
  if name then
    settings.zone, reason = zones.named(name, true)
  end
  if reader.format > 1 then
    settings.catchup, settings.both =
      flag(reader, record, "catchup") or nil, flag(reader, record, "both") or nil
    settings.from, settings.to =
      whole(reader, record, "from", 0, LAST_SECOND), whole(reader, record, "to", 0, LAST_SECOND)
    settings.days = whole(reader, record, "days", 1, LAST_SECOND)
  end
  if not reason then
    rule, reason = require("timer.calendar.rules").make(rule_text, settings)
  end
  return rule
    or fields.refuse(reader, ("the rule of timers[%d]: %s"):format(reader.position, reason))
end

---@param reader timer.Reader
---@param timer timer.PlannedTimer
---@param top timer.Group
local function read_cron(reader, timer, top)
  local record = timer.record
  local date = whole(reader, record, "date", 0, LAST_SECOND)
  local rule_text = date and text(reader, record, "rule")
  if not rule_text then
    return
  end
  local saved =
    { at = reader.at, date = date, done = whole(reader, record, "done", 0, LAST_SECOND) }
  if reader.format > 1 then
    saved.moved = whole(reader, record, "moved", 0, LAST_SECOND)
    saved.first_missed = whole(reader, record, "first_missed", 0, LAST_SECOND)
    saved.is_moved = flag(reader, record, "is_moved")
  end
  if saved.is_moved and not saved.moved then
    damaged(reader, "moved", "is missing")
  end
  timer.cron, timer.new_date = require("timer.cron").restore(
    core.cron_history(top),
    read_rule(reader, record, rule_text),
    saved,
    core.scheduler_of(top):walltime()
  )
end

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
  local timer =
    { record = record, method = method, key = key, parent = parent, object = nil, arguments = nil }
  if record.name ~= nil or record.name_hex ~= nil then
    timer.name = text(reader, record, "name")
  end
  if record.date ~= nil then
    read_cron(reader, timer, groups[1].object)
  end
  if list ~= nil and not fields.is_null(list) then
    ---@type table?, string?
    local packed, problem = nil, "is not a list"
    if type(list) == "table" then
      packed, problem = values.read_arguments(reader, list)
    end
    timer.arguments = packed or damaged(reader, "arguments", problem)
  end
  return timer
end

---@param reader timer.Reader
---@param saved table
---@param top timer.Group
---@return timer.Plan
local function read_save(reader, saved, top)
  reader.format = required(reader, saved, "format", 1, 2147483647)
  if reader.format > LATEST_FORMAT then
    fields.refuse(
      reader,
      ("format %d is later than this release's, which is %d"):format(reader.format, LATEST_FORMAT)
    )
  end
  local count = required(reader, saved, "count", 0, MOST_RECORDS)
  reader.at = required(reader, saved, "at", 0, LAST_SECOND)
  local speed, paused = fields.speed(reader, saved), flag(reader, saved, "paused")
  local groups = { { object = top, depth = 1, timers = {}, speed = speed, paused = paused } }
  local plan = { record = saved, groups = groups, cooldowns = {} }
  if reader.format > 1 then
    local group_count = whole(reader, saved, "group_count", 0, MOST_RECORDS) or 0
    local cooldown_count = whole(reader, saved, "cooldown_count", 0, MOST_RECORDS - group_count)
    local ended_count = whole(reader, saved, "ended_count", 0, MOST_RECORDS)
    fields.list(reader, saved, "groups", "group_count", group_count, read_group, groups)
    fields.list(reader, saved, "ended", "ended_count", ended_count, read_ended_cron, groups)
    plan.cooldowns = fields.list(
      reader,
      saved,
      "cooldowns",
      "cooldown_count",
      cooldown_count,
      read_cooldown,
      groups
    )
  end
  plan.timers = fields.list(reader, saved, "timers", "count", count, read_timer, groups)
  return plan
end

---@param saved table
---@param top timer.Group
---@return timer.Plan? plan
---@return string? reason
return function(saved, top)
  local reader = { used = 0 }
  local ok, result = pcall(read_save, reader, saved, top)
  if not ok and not rawequal(result, reader) then
    error(result, 0)
  end
  return ok and result or nil, reader.reason
end
