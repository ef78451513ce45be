-- `g:save()`: writes the format that docs/saving.md specifies, from a snapshot that C has taken.
local core = require "timer.core"
local values = require "timer.saving.values"

local saving = {}

---@class timer.Writer
---@field group timer.Group
---@field budget timer.ValueBudget
---@field problem? string Why the save fails.

---Takes the results of core.saved_timer.
---@type fun(writer: timer.Writer, ...): table
local write_record = function(
  writer,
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
  ...
)
  local record =
    { method = method, order = order, name = name, paused = paused or nil, soon = soon or nil }
  if is_dated then
    record.date, record.date_us = when, when_rest > 0 and when_rest or nil
  else
    record.left, record.left_ns = when, when_rest > 0 and when_rest or nil
  end
  if period > 0 then
    record.period, record.period_ns = period, period_ns > 0 and period_ns or nil
    record.times, record.catchup = times > 0 and times or nil, catchup or nil
  end
  if type(key) == "number" then
    record.integer_key = values.write_integer(key)
  else
    record.key = key
  end
  if entry then
    require("timer.cron").save(core.cron_history(writer.group), entry, record)
  end
  if select("#", ...) > 0 then
    local list, position, problem = values.write_arguments(writer.budget, ...)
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

---@param group timer.Group
---@return timer.Saved? saved
---@return string? problem
function saving.save(group)
  local timers, held, count, unsaved, at, at_us, phase_ns, speed, paused, due = core.snapshot(group)
  if not timers then
    return nil, "the group has timers past the limit of 1000000 in one save"
  end
  local writer, records = { group = group, budget = { used = 0 } }, {}
  for position = 1, count do
    records[position] = write_record(writer, core.saved_timer(timers, held, position))
    if writer.problem then
      return nil, writer.problem
    end
  end
  return {
    format = 1,
    at = at,
    at_us = at_us > 0 and at_us or nil,
    phase_ns = phase_ns,
    speed = values.write_float(speed),
    paused = paused or nil,
    count = count,
    timers = records,
    unsaved = unsaved,
    due = due,
  }
end

return saving
