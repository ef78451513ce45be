-- The state of some groups at one moment. csrc/binding/saving/save.c takes it in one piece, into
-- the tables that this file makes.
local core = require "timer.core"
local limits = require "timer.limits"

---Its timers and cooldowns have the numbers of the stored format. A timer also has its `method`,
---`key`, `options`, `cron` entry and `arguments`; or, if a save cannot keep those, their `problem`.
---@class timer.Snapshot
---@field groups table[] Each gains its `speed`, `paused` and `is_in_other_restore`.
---@field cooldowns table[]
---@field timers table[] Those that name a method.
---@field packs? any[][] Room for the arguments of each.
---@field ids timer.Id[] For each timer, its id ...
---@field dues integer[] ... and the Unix ms from which a restore would fire it; or -1.
---@field copies table<timer.Id, any[]> The arguments that may have a table among them, copied.
---@field at integer
---@field at_us? integer
---@field phase_ns integer
---@field unsaved integer Functions and tasks ...
---@field first_unsaved timer.Id ... and the first of those.
---@field elsewhere integer Timers in the other inner groups.
---@field is_restoring boolean The top group is being restored.

---@param snapshot timer.Snapshot
---@param count integer
local function make_room(snapshot, count)
  local timers, packs = snapshot.timers, snapshot.packs or {}
  for position = #timers + 1, count do
    -- The nils make room, so that a usual timer's tables need not grow.
    timers[position] = { method = nil, order = nil, left = nil, key = nil, arguments = nil }
    packs[position] = { nil, nil }
  end
end

---@param snapshot timer.Snapshot
local function check_arguments(snapshot)
  local timers, ids = snapshot.timers, snapshot.ids
  for position = #timers, #ids + 1, -1 do
    timers[position] = nil
  end
  for position = 1, #ids do
    local record = timers[position]
    if record.unchecked then
      record.arguments, record.problem = core.copy_arguments(record.unchecked)
      snapshot.copies[ids[position]], record.unchecked = record.arguments, nil
    end
  end
  snapshot.packs = nil
end

---@param groups { object: timer.Group }[] The first is around the others.
---@param cooldowns? timer.Walked[]
---@return timer.Snapshot? snapshot
---@return string? reason
return function(groups, cooldowns)
  local snapshot = {
    groups = groups,
    cooldowns = cooldowns or {},
    timers = {},
    packs = {},
    ids = {},
    dues = {},
    copies = {},
  } --[[@as any]]
  local needed = core.snapshot(groups[1].object, snapshot)
  while needed do
    if needed > limits.RECORDS then
      return nil, ("the group has timers past the limit of %d in one save"):format(limits.RECORDS)
    end
    make_room(snapshot, needed)
    needed = core.snapshot(groups[1].object, snapshot)
  end
  check_arguments(snapshot)
  return snapshot
end
