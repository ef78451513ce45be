-- `g:save()`: writes the format that docs/saving.md specifies, from a snapshot that C has taken.
local busy = require "timer.busy"
local core = require "timer.core"
local parts = require "timer.saving.parts"
local values = require "timer.saving.values"

local known_text = values.known_text

local MOST_PARTS = 1000000

local saving = {}

---@class timer.Writer: timer.ValueBudget
---@field top timer.Group
---@field wake? table<string, true> The methods that count for `due`. Default: all.
---@field due? number
---@field has_new_rule? true
---@field problem? string Why the save fails.

---@param writer timer.Writer
---@param record table
---@param field string
---@param text string?
local function write_text(writer, record, field, text)
  local digits = text and values.write_bytes(text, writer)
  record[field] = not digits and text or nil
  if digits then
    record[field .. "_hex"] = digits
  end
end

---@param writer timer.Writer
---@param record table
---@param key timer.Key?
local function write_key(writer, record, key)
  if type(key) == "number" then
    record.key, record.integer_key = nil, values.write_integer(key)
  else
    write_text(writer, record, "key", key --[[@as string?]])
  end
end

---@param writer timer.Writer
---@param record table
---@param entry timer.CronEntry
local function write_cron(writer, record, entry)
  local rule = entry.rule
  write_text(writer, record, "rule", rule.text)
  record.zone, record.utc_offset = rule.zone.name, not rule.zone.name and rule.zone.fixed or nil
  record.done = require("timer.cron").last_call(entry, core.cron_history(writer.top))
  for name, value in pairs(rule.settings) do
    record[name] = value
  end
  if entry.is_moved or (entry.moved or 0) > (record.done or 0) then
    record.moved, record.is_moved = entry.moved, entry.is_moved
  end
  writer.has_new_rule = writer.has_new_rule or rule.is_format_2 or record.moved ~= nil or nil
end

---@param number number
---@return number?
local function unless_zero(number) return number ~= 0 and number or nil end

---Takes the results of core.saved_timer.
---@type fun(writer: timer.Writer, ...): table
local write_timer = function(
  writer,
  group,
  due,
  order,
  method,
  name,
  key,
  entry,
  is_dated,
  when,
  when_rest,
  period,
  period_ns,
  times,
  catchup,
  paused,
  soon,
  duration,
  duration_rest,
  ...
)
  -- A table is quickest made whole. Any field past the eighth makes it grow.
  local record = is_dated
      and { method = method, order = order, key = key, date = when, arguments = nil }
    or { method = method, order = order, key = key, left = when, arguments = nil }
  if not known_text[method] then
    write_text(writer, record, "method", method)
  end
  if key and not known_text[key] then
    write_key(writer, record, key)
  end
  if when_rest > 0 then
    record[is_dated and "date_us" or "left_ns"] = when_rest
  end
  if name or paused or soon or group > 1 then
    write_text(writer, record, "name", name)
    record.paused, record.soon, record.group = paused or nil, soon or nil, unless_zero(group - 1)
  end
  if duration >= 0 then -- in the same two parts as `when`
    record.duration, record[is_dated and "duration_us" or "duration_ns"] =
      duration, unless_zero(duration_rest)
  end
  if period > 0 then
    record.period, record.period_ns = period, unless_zero(period_ns)
    record.times, record.catchup = unless_zero(times), catchup or nil
  end
  if entry then
    write_cron(writer, record, entry)
  end
  if due and due < (writer.due or math.huge) and (not writer.wake or writer.wake[method]) then
    writer.due = due
  end
  if select("#", ...) > 0 then
    local list, position, problem = values.write_arguments(writer, ...)
    record.arguments = list
    writer.problem = problem
      and ("cannot save argument #%d of method '%s': it is or holds %s"):format(
        position,
        method:sub(1, 40),
        problem
      )
  end
  return record
end

---@param one timer.PartPlace
---@param other timer.PartPlace
---@return boolean
local function comes_before(one, other)
  if one.parent ~= other.parent then
    return one.parent < other.parent
  elseif type(one.key) ~= type(other.key) then
    return type(one.key) == "number"
  end
  return one.key < other.key
end

---@param writer timer.Writer
---@param saved table
---@param groups timer.PartPlace[]
---@param cooldowns timer.PartPlace[]
---@param states any[] As core.snapshot gives them.
local function write_parts(writer, saved, groups, cooldowns, states)
  saved.groups, saved.group_count = {}, #groups - 1
  saved.cooldowns, saved.cooldown_count = {}, #cooldowns
  for position = 2, #groups do
    local place = groups[position]
    saved.groups[position - 1] = {
      group = unless_zero(place.parent - 1),
      speed = values.write_float(states[2 * position - 1]),
      paused = states[2 * position] or nil,
      owned = parts.has_own_owner(place.object) or nil,
    }
    write_key(writer, saved.groups[position - 1], place.key)
  end
  for position, place in ipairs(cooldowns) do
    local before = 2 * #groups + 5 * (position - 1)
    saved.cooldowns[position] = {
      group = unless_zero(place.parent - 1),
      period = states[before + 1],
      period_ns = unless_zero(states[before + 2]),
      charges = states[before + 3],
      left = states[before + 4],
      left_ns = unless_zero(states[before + 5]),
    }
    write_key(writer, saved.cooldowns[position], place.key)
  end
end

---@param names table?
---@return table<string, true>?
---@return string? problem
local function read_wake(names)
  local wake = {}
  for position, name in pairs(names or wake) do
    if type(position) ~= "number" or type(name) ~= "string" then
      return nil, "bad argument #1 to 'save' (option 'wake': list of method names expected)"
    end
    wake[name] = true
  end
  return names and wake
end

---@param top timer.Group
---@param wake_names table?
---@return timer.Saved? saved
---@return string? problem
function saving.save(top, wake_names)
  local groups, cooldowns = parts.list(top)
  local wake, problem = read_wake(wake_names)
  if problem or #groups - 1 + #cooldowns > MOST_PARTS then
    return nil, problem or "the group has parts past the limit of 1000000 in one save"
  end
  table.sort(cooldowns, comes_before)
  local objects = {}
  for position = 1, #groups + #cooldowns do
    objects[position] = (groups[position] or cooldowns[position - #groups]).object
  end
  local timers, held, states, count, unsaved, unsaved_inner, at, at_us, phase_ns =
    core.snapshot(objects, #groups)
  if not timers then
    return nil, "the group has timers past the limit of 1000000 in one save"
  end
  local writer, records = { top = top, wake = wake, used = 0 }, {}
  for position = 1, count do
    records[position] = write_timer(writer, core.saved_timer(timers, held, position))
    if writer.problem then
      return nil, writer.problem
    end
  end
  local saved = {
    at = at,
    at_us = unless_zero(at_us),
    phase_ns = phase_ns,
    speed = values.write_float(states[1]),
    paused = states[2] or nil,
    count = count,
    timers = records,
    due = writer.due,
    unsaved = unsaved,
    unsaved_inner = unsaved_inner,
    busy = busy.count(top),
  }
  if #objects > 1 then
    write_parts(writer, saved, groups, cooldowns, states)
  end
  saved.format = (#objects > 1 or writer.has_bytes or writer.has_new_rule) and 2 or 1
  return saved
end

return saving
