-- `g:restore(saved)`: adds the saved timers, and makes their overdue calls on the caller's own
-- coroutine, so that a lock which the caller holds is theirs too. csrc/binding/saving/restore.c is
-- the other half.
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
  local plan, reason = read_save(saved, group)
  if not plan then
    return reason, true
  end
  return fill(job, plan)
end

---Leaves the group empty, and keeps it from being saved over the stored save.
---@param job userdata
---@param group timer.Group
---@param method any
---@param where string
local function refuse_runaway(job, group, method, where)
  method = type(method) == "string" and method or "?"
  for _, walked in ipairs((require("timer.groups").walk(group))) do
    core.link_of(walked.object, true).ran_away = method
  end
  group:clear()
  core.end_restore(job)
  local text = "%sthe restore ran away: the method %s fires more than 50 times a second. Give it a "
    .. "longer delay, or put its timer in g:transient(); { calls = math.huge } lifts the limit"
  error(text:format(where, require("timer.text").quote(method)), 0)
end

---One protected call covers the loop. After a callback's error, the next turn reports it.
---@param job userdata
---@param group timer.Group
---@param where string The line that called `restore`.
---@param on_thread? false|function Stands in for `xpcall`.
---@return integer fired
---@return boolean caught_up
local function call_all(job, group, where, on_thread)
  local function loop()
    while apply(next_restored(job)) do
    end
  end
  while true do
    local ok, err, thread = (on_thread or xpcall)(loop, core.catcher)
    if ok then
      busy.leave(job)
      local calls, result = core.end_restore(job)
      if not calls then
        refuse_runaway(job, group, result, where)
      end
      return calls, result
    elseif not core.restored_failed(job, err, thread) then
      busy.leave(job)
      return core.end_restore(job, err)
    end
  end
end

---@param job userdata
---@param group timer.Group
---@param where string
---@return integer calls
---@return boolean caught_up
local function call_all_as_busy(job, group, where)
  busy.enter(job, group)
  return call_all(job, group, where, blocking.call_on_thread)
end

---@param job userdata
---@param group timer.Group
---@param where string
---@param may_block boolean
---@return integer calls
---@return boolean caught_up
function restore.make_calls(job, group, where, may_block)
  if may_block then
    return blocking.holding(call_all_as_busy, job, group, where)
  end
  return call_all(job, group, where)
end

return restore
