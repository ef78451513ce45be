-- Reads the format that docs/saving.md specifies. It checks and copies all the data, and changes
-- nothing, so that a restore which is refused has no effect.
local core = require "timer.core"
local fields = require "timer.saving.fields"
local values = require "timer.saving.values"

local damaged, flag, required, text, whole =
  fields.damaged, fields.flag, fields.required, fields.text, fields.whole

local LATEST_FORMAT, MOST_RECORDS, MOST_DEPTH = 2, 1000000, 100
local MOST_MS, LAST_SECOND, MOST_TIMES = fields.MOST_MS, 253402300799, 4294967295

---Its length, its timer.ReadGroup, and then a timer as core.add_restored takes it.
---@alias timer.ReadTimer any[]

-- The values of a timer.ReadTimer, before its arguments.
local ENTRY, IS_DATED, WHEN, PERIOD, DURATION, LAST_FIELD = 7, 8, 9, 11, 17, 18

---@class timer.ReadGroup
---@field key? timer.Key
---@field parent? timer.ReadGroup
---@field depth integer
---@field speed number
---@field paused boolean
---@field owned? boolean
---@field timers table<timer.Key, true> The keys that are taken, here and in the next two.
---@field groups? table<timer.Key, true>
---@field cooldowns? table<timer.Key, true>
---@field object? timer.Group The group that it fills, once that is known.

---@class timer.ReadCooldown
---@field key timer.Key
---@field parent timer.ReadGroup
---@field state number[] As core.begin_restore takes it.

---@class timer.ReadSave
---@field at integer
---@field at_us integer
---@field phase_ns integer
---@field groups timer.ReadGroup[] The top one first.
---@field cooldowns timer.ReadCooldown[]
---@field timers timer.ReadTimer[]

---The group that a record is in, and its key, which no other record of that list has there.
---@param reader timer.Reader
---@param record table
---@param groups timer.ReadGroup[]
---@return timer.ReadGroup
---@return timer.Key?
local function read_place(reader, record, groups)
  local group = groups[(record.group ~= nil and reader.format > 1 and whole(
    reader,
    record,
    "group",
    0,
    #groups - 1
  ) or 0) + 1]
  local key, taken = fields.key(reader, record), group[reader.list] or {}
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
---@param groups timer.ReadGroup[]
---@return timer.ReadGroup
local function read_group(reader, record, groups)
  local parent, key = read_place(reader, record, groups)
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
  return groups[#groups]
end

---@param reader timer.Reader
---@param record table
---@param groups timer.ReadGroup[]
---@return timer.ReadCooldown
local function read_cooldown(reader, record, groups)
  local parent, key = read_place(reader, record, groups)
  local period, period_ns =
    required(reader, record, "period", 1, MOST_MS),
    whole(reader, record, "period_ns", 0, 999999) or 0
  local charges, left, left_ns =
    required(reader, record, "charges", 1, MOST_TIMES), fields.time_left(reader, record, 0)
  if charges * (period + period_ns / 1e6) > MOST_MS or left + left_ns / 1e6 > MOST_MS then
    damaged(reader, "charges", "take past the limit of 100 years to refill")
  end
  return { key = key, parent = parent, state = { period, period_ns, charges, left, left_ns } }
end

---@param reader timer.Reader
---@param record table
---@return integer period
---@return integer period_ns
---@return integer times
---@return boolean catchup
local function read_repetition(reader, record)
  local period = whole(reader, record, "period", 1, MOST_MS)
  local rest = period and whole(reader, record, "period_ns", 0, 999999) or 0
  local times, catchup =
    whole(reader, record, "times", 1, MOST_TIMES), flag(reader, record, "catchup")
  if (period == MOST_MS and rest > 0) or (not period and (times or catchup)) then
    damaged(reader, "period", "is missing, or past its limit")
  end
  return period or 0, rest, times or 0, catchup
end

---@param reader timer.Reader
---@param record table
---@param rule_text string
---@return timer.Rule
local function read_rule(reader, record, rule_text)
  local zones = require "timer.calendar.zone"
  local name, offset =
    text(reader, record, "zone"), whole(reader, record, "utc_offset", -86400, 86400)
  local settings, rule, reason = { zone = offset and zones.fixed(offset) }, nil, nil
  if name then
    settings.zone, reason = zones.named(name)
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
---@param record table
---@param timer timer.ReadTimer
---@param read timer.ReadSave
local function read_timing(reader, record, timer, read)
  local date = record.date ~= nil and whole(reader, record, "date", 0, LAST_SECOND)
  if not date then
    timer[WHEN], timer[WHEN + 1] = fields.time_left(reader, record, -MOST_MS)
    if record.period ~= nil or record.times ~= nil or record.catchup ~= nil then
      timer[PERIOD], timer[PERIOD + 1], timer[PERIOD + 2], timer[PERIOD + 3] =
        read_repetition(reader, record)
    end
    return
  end
  timer[IS_DATED], timer[WHEN], timer[WHEN + 1] =
    true, date, whole(reader, record, "date_us", 0, 999999) or 0
  local rule_text, top = text(reader, record, "rule"), read.groups[1].object
  if rule_text then
    local rule = read_rule(reader, record, rule_text)
    local times =
      { at = read.at, due = date, done = whole(reader, record, "done", 0, LAST_SECOND) or 0 }
    if reader.format > 1 then
      times.moved, times.is_moved =
        whole(reader, record, "moved", 0, LAST_SECOND), flag(reader, record, "is_moved") or nil
    end
    timer[ENTRY], timer[WHEN] = require("timer.cron").restore(
      core.cron_history(top),
      rule,
      times,
      core.scheduler_of(top):walltime()
    )
    timer[WHEN + 1] = timer[WHEN] == date and timer[WHEN + 1] or 0
  end
end

---A save that lacks it gets the time that was left then.
---@param reader timer.Reader
---@param record table
---@param timer timer.ReadTimer
---@param read timer.ReadSave
---@return integer whole
---@return integer millionths
local function read_duration(reader, record, timer, read)
  local is_dated = timer[IS_DATED]
  local duration = whole(reader, record, "duration", 0, is_dated and LAST_SECOND or MOST_MS)
  if not duration then
    return math.max(timer[WHEN] - (is_dated and read.at or 0), 0), 0
  end
  local rest = whole(reader, record, is_dated and "duration_us" or "duration_ns", 0, 999999)
  return duration, duration < MOST_MS and rest or 0
end

---@param reader timer.Reader
---@param record table
---@param read timer.ReadSave
---@param orders table<integer, true> Those that are taken.
---@param count integer
---@return timer.ReadTimer
local function read_timer(reader, record, read, orders, count)
  local method = text(reader, record, "method") or damaged(reader, "method", "is missing")
  local order = required(reader, record, "order", 1, count)
  orders[order] = not orders[order] or damaged(reader, "order", "is another timer's too")
  local group, key = read_place(reader, record, read.groups)
  -- stylua: ignore
  local timer = {
    LAST_FIELD, group,
    order, method, text(reader, record, "name") or false, key or false, false, false, 0, 0, 0, 0, 0,
    false, record.paused ~= nil and flag(reader, record, "paused"),
    record.soon ~= nil and flag(reader, record, "soon"), 0, 0, false, false,
  }
  read_timing(reader, record, timer, read)
  if key and timer[PERIOD] == 0 then
    timer[DURATION], timer[DURATION + 1] = read_duration(reader, record, timer, read)
  end
  local list = record.arguments
  if list ~= nil and not fields.is_null(list) then
    ---@type integer?, string?
    local last, problem = nil, "is not a list"
    if type(list) == "table" then
      last, problem = values.read_arguments(reader, list, timer, LAST_FIELD)
    end
    timer[1] = last or damaged(reader, "arguments", problem)
  end
  return timer
end

---@param reader timer.Reader
---@param saved table
---@param top timer.Group
---@return timer.ReadSave
local function read_save(reader, saved, top)
  local format = required(reader, saved, "format", 1, 2147483647)
  if format > LATEST_FORMAT then
    fields.refuse(
      reader,
      ("format %d is later than this release's, which is %d"):format(format, LATEST_FORMAT)
    )
  end
  reader.format = format
  local count, orders = required(reader, saved, "count", 0, MOST_RECORDS), {}
  local read = {
    at = required(reader, saved, "at", 0, LAST_SECOND),
    at_us = whole(reader, saved, "at_us", 0, 999999) or 0,
    phase_ns = whole(reader, saved, "phase_ns", 0, 999999) or 0,
    groups = {
      {
        object = top,
        depth = 1,
        timers = {},
        speed = fields.speed(reader, saved),
        paused = flag(reader, saved, "paused"),
      },
    },
    cooldowns = {},
  }
  if format > 1 then
    local group_count = whole(reader, saved, "group_count", 0, MOST_RECORDS) or 0
    local cooldown_count = whole(reader, saved, "cooldown_count", 0, MOST_RECORDS - group_count)
      or 0
    fields.list(
      reader,
      saved,
      "groups",
      "group_count",
      group_count,
      function(record) return read_group(reader, record, read.groups) end
    )
    read.cooldowns = fields.list(
      reader,
      saved,
      "cooldowns",
      "cooldown_count",
      cooldown_count,
      function(record) return read_cooldown(reader, record, read.groups) end
    )
  end
  read.timers = fields.list(
    reader,
    saved,
    "timers",
    "count",
    count,
    function(record) return read_timer(reader, record, read, orders, count) end
  )
  return read
end

---@param saved table
---@param top timer.Group
---@return timer.ReadSave? read
---@return string? reason
return function(saved, top)
  local reader = { used = 0 }
  local ok, result = pcall(read_save, reader, saved, top)
  if not ok and not rawequal(result, reader) then
    error(result, 0)
  end
  return ok and result or nil, reader.reason
end
