-- `g:restore(saved)`: adds the saved timers, and makes their overdue calls on the caller's own
-- coroutine, so that a lock which the caller holds is theirs too. csrc/binding/run/restore.c is the
-- other half.
local blocking = require "timer.blocking"
local busy = require "timer.busy"
local core = require "timer.core"
local fill = require "timer.saving.fill"
local read_save = require "timer.saving.read"

local apply, next_restored = blocking.apply, core.next_restored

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
  return fill(job, read)
end

---@param job userdata
local function warn_if_cut_short(job)
  local left = core.time_cut_short(job)
  if left then
    local text = "a restore reached its default limit of calls with %.0f ms of the absence left; "
      .. "what the overdue calls add now counts from the present"
    require("timer.report").warning(text:format(left), core.scheduler_of(job))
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
      warn_if_cut_short(job)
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
