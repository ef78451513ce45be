-- `g:restore(saved)`: adds the saved timers, and makes their overdue calls on the caller's own
-- coroutine, so that a lock which the caller holds is theirs too. csrc/binding/run/restore.c is the
-- other half.
local blocking = require "timer.blocking"
local busy = require "timer.busy"
local core = require "timer.core"
local read_save = require "timer.saving.read"

local apply, next_restored = blocking.apply, core.next_restored
local unpack = table.unpack or unpack

local restore = {}

---Adds the timers, idle, and begins their replay. If it gives a reason, C takes them away again.
---@param job userdata
---@param group timer.Group
---@param saved table
---@return string? reason
---@return boolean? is_about_the_data
function restore.prepare(job, group, saved)
  local read, reason = read_save(saved, group)
  if not read then
    return reason, true
  end
  local clash = core.find_clash(group, read.keys)
  if clash == true then
    return "the group already has a method timer; restore into a new or cleared group"
  elseif clash then
    return ("the group already has a timer with the key '%s'"):format(tostring(clash):sub(1, 40))
  end
  core.size_restore(job, #read.timers)
  for _, timer in ipairs(read.timers) do
    core.add_restored(group, job, unpack(timer, 1, timer.n))
  end
  if not core.begin_restore(job, read.at, read.at_us, read.phase_ns, read.speed, read.paused) then
    return "the group is being restored already"
  end
end

---One protected call covers the loop. After a callback's error, the next turn reports it.
---@param job userdata
---@param on_thread? false|function Stands in for `xpcall`.
---@return integer calls
---@return boolean caught_up
local function call_all(job, on_thread)
  local function loop()
    while apply(next_restored(job)) do
    end
  end
  while true do
    local ok, err, thread = (on_thread or xpcall)(loop, core.catcher)
    if ok then
      busy.leave(job)
      return core.end_restore(job)
    elseif not core.restored_failed(job, err, thread) then
      busy.leave(job)
      return core.end_restore(job, err)
    end
  end
end

---@param job userdata
---@return integer calls
---@return boolean caught_up
local function call_all_as_busy(job)
  busy.enter(job)
  return call_all(job, blocking.call_on_thread)
end

---@param job userdata
---@param may_block boolean
---@return integer calls
---@return boolean caught_up
function restore.make_calls(job, may_block)
  if may_block then
    return blocking.holding(call_all_as_busy, job)
  end
  return call_all(job)
end

return restore
