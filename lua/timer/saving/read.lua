-- Reads the format that docs/saving.md specifies. It checks and copies all the data, and changes
-- nothing, so that a restore which is refused has no effect.
local core = require "timer.core"
local values = require "timer.saving.values"

local floor, type = math.floor, type

local LATEST_FORMAT, MOST_TIMERS, MOST_BYTES = 1, 1000000, 1000
local MOST_MS, LAST_SECOND, MOST_TIMES = 3155760000000, 253402300799, 4294967295

---@class timer.Reader
---@field budget timer.ValueBudget
---@field position? integer Of the record that is being read.
---@field orders table<integer, true> Those that are taken.
---@field reason? string Why the data is refused.

---A timer as core.add_restored takes it, with the number of values in `n`.
---@alias timer.ReadTimer { n: integer, [integer]: any }

---@class timer.ReadSave
---@field at integer
---@field at_us integer
---@field phase_ns integer
---@field speed number
---@field paused boolean
---@field timers timer.ReadTimer[]
---@field keys table<timer.Key, true>

---Raises the reader itself, which tells a refusal from any other error.
---@param reader timer.Reader
---@param reason string
---@return any never
local function refuse(reader, reason)
  reader.reason = reason
  error(reader)
end

---@param reader timer.Reader
---@param field string
---@param problem string?
---@return any never
local function damaged(reader, field, problem)
  local place = reader.position and ("timers[%d]."):format(reader.position) or ""
  return refuse(reader, ("damaged data: %s%s %s"):format(place, field, problem))
end

---JSON libraries give null as a userdata, a function, a pointer, or an empty table with a
---metatable.
---@param value any
---@return boolean
local function is_null(value)
  local kind = type(value)
  if kind == "table" then
    return getmetatable(value) ~= nil and next(value) == nil
  end
  return kind ~= "number" and kind ~= "string" and kind ~= "boolean"
end

---@param reader timer.Reader
---@param record table
---@param field string
---@param least integer
---@param most integer
---@return integer?
local function whole(reader, record, field, least, most)
  local value = record[field]
  if type(value) == "number" and value >= least and value <= most and value % 1 == 0 then
    return floor(value)
  elseif not is_null(value) then
    damaged(reader, field, "is not a whole number within its limits")
  end
end

---@param reader timer.Reader
---@param record table
---@param field string
---@param least integer
---@param most integer
---@return integer
local function required(reader, record, field, least, most)
  return whole(reader, record, field, least, most) or damaged(reader, field, "is missing")
end

---@param reader timer.Reader
---@param record table
---@param field string
---@return boolean
local function flag(reader, record, field)
  local value = record[field]
  if value and value ~= true and not is_null(value) then
    damaged(reader, field, "is not a boolean")
  end
  return value == true
end

---@param reader timer.Reader
---@param record table
---@param field string
---@return string?
local function text(reader, record, field)
  local value = record[field]
  if type(value) == "string" and #value <= MOST_BYTES then
    return value
  elseif not is_null(value) then
    damaged(reader, field, "is not a string within the limit of 1000 bytes")
  end
end

---@param reader timer.Reader
---@param record table
---@return timer.Key?
local function read_key(reader, record)
  local key, integer = text(reader, record, "key"), record.integer_key
  if key or is_null(integer) then
    return key
  end
  return values.read_integer(integer) or damaged(reader, "integer_key", "is not an integer")
end

---@param reader timer.Reader
---@param record table
---@return integer left
---@return number left_ns
local function read_time_left(reader, record)
  local left, rest = required(reader, record, "left", -MOST_MS, MOST_MS), record.left_ns
  if is_null(rest) then
    return left, 0
  elseif type(rest) ~= "number" or not (rest >= 0 and rest <= 1e6) then -- luacheck: ignore 581
    damaged(reader, "left_ns", "is not a number from 0 to 1000000")
  end
  return left, rest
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
---@param group timer.Group
---@return timer.CronEntry?
local function read_cron(reader, record, group)
  local rule = text(reader, record, "rule")
  if not rule then
    return nil
  end
  local zone = text(reader, record, "zone") or whole(reader, record, "utc_offset", -86400, 86400)
  local done = whole(reader, record, "done", 0, LAST_SECOND) or 0
  local now = core.scheduler_of(group):walltime()
  local entry, reason =
    require("timer.cron").restore(core.cron_history(group), rule, zone, done, now)
  return entry or refuse(reader, ("the rule of timers[%d]: %s"):format(reader.position, reason))
end

-- The values of a timer.ReadTimer, before its arguments.
local ORDER, METHOD, KEY, ENTRY, IS_DATED, WHEN, PERIOD, LAST_FIELD = 1, 2, 4, 5, 6, 7, 9, 14

---@param reader timer.Reader
---@param record table
---@param group timer.Group
---@param count integer
---@return timer.ReadTimer
local function read_timer(reader, record, group, count)
  local timer = {
    required(reader, record, "order", 1, count),
    text(reader, record, "method") or damaged(reader, "method", "is missing"),
    text(reader, record, "name") or false,
    read_key(reader, record) or false,
    false,
    false,
    0,
    0,
    0,
    0,
    0,
    false,
    flag(reader, record, "paused"),
    flag(reader, record, "soon"),
    n = LAST_FIELD,
  }
  local date = whole(reader, record, "date", 0, LAST_SECOND)
  if date then
    timer[ENTRY], timer[IS_DATED] = read_cron(reader, record, group) or false, true
    timer[WHEN], timer[WHEN + 1] = date, whole(reader, record, "date_us", 0, 999999) or 0
  else
    timer[WHEN], timer[WHEN + 1] = read_time_left(reader, record)
    timer[PERIOD], timer[PERIOD + 1], timer[PERIOD + 2], timer[PERIOD + 3] =
      read_repetition(reader, record)
  end
  local list = record.arguments
  if not is_null(list) then
    ---@type integer?, string?
    local last, problem = nil, "is not a list"
    if type(list) == "table" then
      last, problem = values.read_arguments(reader.budget, list, timer, LAST_FIELD)
    end
    timer.n = last or damaged(reader, "arguments", problem)
  end
  return timer
end

---@param reader timer.Reader
---@param timer timer.ReadTimer
---@param group timer.Group
---@param keys table<timer.Key, true>
local function check_timer(reader, timer, group, keys)
  local order, method, key = timer[ORDER], timer[METHOD], timer[KEY]
  if reader.orders[order] or keys[key] then
    damaged(reader, keys[key] and "key" or "order", "is another timer's too")
  elseif not core.has_method(group, method) then
    refuse(reader, ("the group's owner has no method '%s'"):format(method:sub(1, 40)))
  end
  reader.orders[order] = true
  if key then
    keys[key] = true
  end
end

---@param reader timer.Reader
---@param saved table
---@param group timer.Group
---@return timer.ReadSave
local function read_save(reader, saved, group)
  local format = required(reader, saved, "format", 1, 2147483647)
  if format > LATEST_FORMAT then
    refuse(
      reader,
      ("format %d is later than this release's, which is %d"):format(format, LATEST_FORMAT)
    )
  end
  local count, records = required(reader, saved, "count", 0, MOST_TIMERS), saved.timers
  local read = {
    at = required(reader, saved, "at", 0, LAST_SECOND),
    at_us = whole(reader, saved, "at_us", 0, 999999) or 0,
    phase_ns = whole(reader, saved, "phase_ns", 0, 999999) or 0,
    paused = flag(reader, saved, "paused"),
    speed = values.read_float(saved.speed) or 0,
    timers = {},
    keys = {},
  }
  if read.speed < 0.001 or read.speed > 1000 then
    damaged(reader, "speed", "is not from 0.001 to 1000")
  elseif type(records) ~= "table" or #records ~= count then
    damaged(reader, "timers", "is not a list as long as 'count' says")
  end
  for position = 1, count do
    local record = records[position]
    reader.position = position
    if type(record) ~= "table" then
      damaged(reader, "method", "is missing")
    end
    read.timers[position] = read_timer(reader, record, group, count)
    check_timer(reader, read.timers[position], group, read.keys)
  end
  return read
end

---@param saved table
---@param group timer.Group
---@return timer.ReadSave? read
---@return string? reason
return function(saved, group)
  local reader = { budget = { used = 0 }, orders = {} }
  local ok, result = pcall(read_save, reader, saved, group)
  if not ok and not rawequal(result, reader) then
    error(result, 0)
  end
  return ok and result or nil, reader.reason
end
