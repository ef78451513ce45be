-- The entries that `migrate` sees: how each kind is shown, and how a change gets into the plan.
-- Only a field that differs from what was shown is written back, so all else stays exact.
--
-- A new value is tried on a scratch group, with the call that a game would use for it. So the rules
-- and the messages are those of that call.
local core = require "timer.core"
local fields = require "timer.saving.fields"
local iterate = require "timer.iterate"
local limits = require "timer.limits"
local values = require "timer.saving.values"

---@class timer.EntryForm
---@field kind string
---@field fields table<string, true> Those that may be changed ...
---@field names string ... and the same for a message.
---@field show fun(migration: timer.Migration, item: table): table
---False drops the item.
---@field apply fun(migration: timer.Migration, item: table, entry: table, shown: table): boolean?

local entries = {}

-- Trying values

local function nothing() end

local ANY_METHOD = setmetatable({}, { __index = function() return nothing end })

---@param migration timer.Migration
---@return timer.Group
local function scratch_group(migration)
  if not migration.scratch then
    local scheduler = core.timer.new { speed = 0 }
    scheduler:walltime(core.today(migration.top))
    migration.scratch = scheduler:group(ANY_METHOD)
    core.mark_saved(migration.scratch, true)
  end
  return migration.scratch
end

---Makes a call on the scratch group, and refuses the field if that raises.
---@param migration timer.Migration
---@param field string
---@param call string
---@param ... any
---@return any
local function try(migration, field, call, ...)
  local group = scratch_group(migration)
  group:clear()
  local ok, result = pcall(group[call], group, ...)
  if not ok and (type(result) ~= "string" or result == "not enough memory") then
    error(result, 0)
  elseif not ok then
    local reason = (result:match "^.-' %((.*)%)$" or result):gsub("^option '%a+': ", "")
    migration:refuse(("field '%s': %s"):format(field, reason))
  end
  return result
end

---@param migration timer.Migration
---@param key any
---@param form timer.EntryForm
---@return timer.Key?
function entries.check_key(migration, key, form)
  if key ~= nil or not form.fields.method then
    try(migration, "key", "set", key, 1, "any")
  end
  return core.to_whole(key) or key
end

-- Times

---A time left, as `info` gives it: rounded up to a millisecond, or exactly if there are frames.
---@param migration timer.Migration
---@param record table
---@return number
local function show_remaining(migration, record)
  local ms, ns = record.left or 0, record.left_ns or 0
  if record.soon or ms < 0 then
    return 0
  end
  return core.fps_of(migration.top) > 0 and ns > 0 and ms + ns / 1e6 or ms + (ns >= 1 and 1 or 0)
end

---@param ms number|string? One that has been tried.
---@return integer? whole
---@return integer? nanoseconds
local function split(ms)
  local number = ms and math.max(tonumber(ms) or 0, 0)
  return number and math.floor(number), number and math.floor(number % 1 * 1e6)
end

-- Methods and arguments

---@param item table
---@return table
local function show_call(item)
  return { method = item.method, arguments = values.to_list(item.arguments) }
end

---`table.insert` does not change `n`, so an `n` that was left alone counts as a least length.
---@param migration timer.Migration
---@param list any
---@param saved_count integer
---@return integer
local function count_arguments(migration, list, saved_count)
  local last, count = 0, type(list) == "table" and rawget(list, "n")
  for key in iterate.next, type(list) == "table" and list or { [false] = true } do
    local position = core.to_whole(key)
    if key ~= "n" and not (position and position >= 1) then
      migration:refuse "field 'arguments': a list expected, such as { first, second, n = 2 }"
    end
    last = math.max(last, position or 0)
  end
  count = count == nil and last
    or count == saved_count and math.max(count, last)
    or core.to_whole(count)
  if not count or count < 0 or count > limits.ARGUMENTS then
    migration:refuse "field 'arguments': their count must be from 0 to 4096"
  end
  return count --[[@as integer]]
end

---@param migration timer.Migration
---@param item table
---@param entry table
local function apply_call(migration, item, entry)
  if type(entry.method) ~= "string" then
    migration:refuse "field 'method': a method's name expected; to drop the entry, return false"
  elseif entry.method ~= item.method then
    try(migration, "method", "add", 1, entry.method)
    item.method = entry.method
  end
  local list = entry.arguments == nil and {} or entry.arguments
  local packed = { count_arguments(migration, list, item.arguments and item.arguments[1] or 0) }
  for position = 1, packed[1] do
    packed[position + 1] = rawget(list, position)
  end
  local copy, problem = core.copy_arguments(packed)
  if not copy then
    migration:refuse("a save cannot keep " .. problem)
  end
  item.arguments = packed[1] > 0 and copy or nil
end

-- The kinds

---@param kind string
---@param names string
---@param hint? string
---@return timer.EntryForm
local function new_form(kind, names, hint)
  local form = { kind = kind, fields = {}, names = names:gsub(" ", ", ") .. (hint or "") }
  for name in names:gmatch "%S+" do
    form.fields[name] = true
  end
  return form
end

local GROUP = new_form("group", "key speed paused")

function GROUP.show(_, group)
  return { speed = core.to_whole(group.speed) or group.speed, paused = group.paused }
end

function GROUP.apply(migration, group, entry, shown)
  if entry.speed ~= shown.speed then
    try(migration, "speed", "speed", entry.speed or false)
    group.speed = tonumber(entry.speed)
  end
  if entry.paused ~= nil and type(entry.paused) ~= "boolean" then
    migration:refuse("field 'paused': boolean expected, got " .. type(entry.paused))
  end
  group.paused = entry.paused or false
end

local COOLDOWN = new_form("cooldown", "key period charges")

function COOLDOWN.show(_, cooldown)
  local record = cooldown.numbers
  return { period = values.join(record.period, record.period_ns), charges = record.charges }
end

function COOLDOWN.apply(migration, cooldown, entry, shown)
  if entry.period ~= shown.period or entry.charges ~= shown.charges then
    local change = { charges = entry.charges == nil and shown.charges or entry.charges }
    try(migration, "period", "set_cooldown", 1, entry.period or nil, 1)
    try(migration, "charges", "set_cooldown", 1, entry.period, change.charges)
    change.charges, change.period, change.period_ns = tonumber(change.charges), split(entry.period)
    if entry.period == shown.period then
      change.period, change.period_ns = cooldown.numbers.period, cooldown.numbers.period_ns
    end
    cooldown[1] = change
  end
end

local COUNTDOWN = new_form("timer", "key method arguments remaining period times catchup")

function COUNTDOWN.show(migration, timer)
  local record, shown = timer.numbers, show_call(timer)
  shown.remaining, shown.period =
    show_remaining(migration, record), values.join(record.period, record.period_ns)
  shown.times, shown.catchup = record.times or not record.period and 1 or nil, record.catchup
  return shown
end

---A timer that begins or ceases to repeat does not keep the `times` and `catchup` that it had.
---@param migration timer.Migration
---@param record table
---@param entry table
---@param shown table
local function apply_repetition(migration, record, entry, shown)
  local period, times, catchup = entry.period, entry.times, entry.catchup
  if (not period) ~= not shown.period then
    times, catchup = times ~= shown.times and times, catchup ~= shown.catchup and catchup
  end
  try(migration, "period", "add", 1, "any", { every = period or 1 })
  try(migration, "times", "add", 1, "any", { times = times or false })
  try(migration, "catchup", "add", 1, "any", { catchup = catchup or false })
  if not period and (catchup or times and tonumber(times) ~= 1) then
    migration:refuse "'times' and 'catchup' need a 'period'"
  elseif period ~= shown.period then
    record.period, record.period_ns = split(period or nil)
  end
  record.times = period and times and core.to_whole(tonumber(times)) or nil
  record.catchup = catchup or nil
end

function COUNTDOWN.apply(migration, timer, entry, shown)
  local record = timer.numbers
  apply_call(migration, timer, entry)
  if
    entry.period ~= shown.period
    or entry.times ~= shown.times
    or entry.catchup ~= shown.catchup
  then
    apply_repetition(migration, record, entry, shown)
  end
  if entry.remaining ~= shown.remaining then
    try(migration, "remaining", "add", entry.remaining, "any")
    record.left, record.left_ns = split(entry.remaining)
    record.soon, record.late, record.late_ns = record.left + record.left_ns == 0, nil, nil
    if record.left >= (record.duration or 0) then
      record.duration, record.duration_ns = record.left, record.left_ns
    end
  end
end

local DATED = new_form("timer", "key method arguments date")

function DATED.show(_, timer)
  local record, shown = timer.numbers, show_call(timer)
  shown.date = values.join(record.date, record.date_us)
  return shown
end

function DATED.apply(migration, timer, entry, shown)
  local record = timer.numbers
  apply_call(migration, timer, entry)
  if entry.date ~= shown.date then
    local id = try(migration, "date", "at", entry.date, "any")
    local date = core.scheduler_of(migration.scratch):info(id).date
    local duration = record.duration
      and values.join(record.duration, record.duration_us) + date - shown.date
    record.date, record.date_us = values.split_seconds(date)
    record.duration, record.duration_us =
      values.split_seconds(math.max(duration or date - migration.reader.at, 0))
    record.soon = nil
  end
end

local CRON =
  new_form("timer", "key method arguments rule", "; for options, write rule = { text, zone = ... }")

function CRON.show(migration, timer)
  local shown = show_call(timer)
  shown.rule = fields.text(migration.reader, timer.record, "rule")
  return shown
end

function CRON.apply(migration, timer, entry, shown)
  apply_call(migration, timer, entry)
  if entry.rule ~= shown.rule then
    local reason =
      require("timer.saving.crons").replace(migration.reader, timer, migration.top, entry.rule)
    if reason then
      migration:refuse("field 'rule': " .. reason)
    end
    return timer.cron ~= nil
  end
end

local FAILURE = new_form("failure", "key method arguments")

function FAILURE.show(_, failure) return show_call(failure) end

FAILURE.apply = apply_call

local BY_LIST = { groups = GROUP, cooldowns = COOLDOWN, failures = FAILURE }

---@param reader timer.Reader At the item's list and position.
---@param item table
---@return timer.EntryForm
function entries.form_of(reader, item)
  return BY_LIST[reader.list]
    or not item.numbers.date and COUNTDOWN
    or fields.text(reader, item.record, "rule") and CRON
    or DATED
end

return entries
