-- `g:restore(saved)`: adds the saved timers, and makes their overdue calls on the caller's own
-- coroutine, so that a lock which the caller holds is theirs too. csrc/binding/saving/restore.c is
-- the other half.
local arguments = require "timer.arguments"
local blocking = require "timer.blocking"
local busy = require "timer.busy"
local core = require "timer.core"
local fill = require "timer.saving.fill"
local read_save = require "timer.saving.read"

local apply, next_restored = blocking.apply, core.next_restored

local restore = {}

---Adds the timers, idle, and begins their replay. If it raises, C takes them away again.
---@param job userdata
---@param group timer.Group
---@param saved table
---@param migrate function?
---@param where string
local function prepare(job, group, saved, migrate, where)
  local plan, reason, is_about_the_data = read_save(saved, group, migrate)
  if plan then
    reason, is_about_the_data = fill(job, plan)
  end
  if reason then
    error(where .. (is_about_the_data and arguments.bad("restore", 1, reason) or reason), 0)
  end
end

---Raises for a runaway, and leaves the group empty. Otherwise it returns the results of the
---restore.
---@param job userdata
---@param group timer.Group
---@param where string
---@param fired integer? This and the next are the results of core.end_restore.
---@param ... any
---@return any fired
---@return any ...
local function unless_runaway(job, group, where, fired, ...)
  if fired then
    return fired, ...
  end
  local method = require("timer.text").quote(type((...)) == "string" and ... or "?")
  local text = "%sthe restore ran away: the method %s fires too often. Give it a longer delay, or "
    .. "put its timer in g:transient(); { calls = math.huge } lifts the limit"
  group:clear()
  return core.end_restore(job, text:format(where, method))
end

---One protected call covers the loop. After a callback's error, the next turn reports it.
---@param job userdata
---@param group timer.Group
---@param where string The line that called `restore`.
---@param on_thread? false|function Stands in for `xpcall`.
---@return any ... The results of the restore.
local function call_all(job, group, where, on_thread)
  local function loop()
    while apply(next_restored(job)) do
    end
  end
  while true do
    local ok, err, thread = (on_thread or xpcall)(loop, core.catcher)
    if ok then
      busy.leave(job)
      return unless_runaway(job, group, where, core.end_restore(job))
    elseif not core.restored_failed(job, err, thread) then
      busy.leave(job)
      return core.end_restore(job, err)
    end
  end
end

---@param job userdata
---@param group timer.Group
---@param where string
---@return any ...
local function call_all_as_busy(job, group, where)
  busy.enter(job, group)
  return call_all(job, group, where, blocking.call_on_thread)
end

---@param job userdata
---@param group timer.Group
---@param saved table
---@param migrate function?
---@param where string
---@param may_block boolean
---@return any ...
function restore.restore(job, group, saved, migrate, where, may_block)
  local ok, err = pcall(prepare, job, group, saved, migrate, where)
  if not ok then
    return core.end_restore(job, err)
  elseif may_block then
    return blocking.holding(call_all_as_busy, job, group, where)
  end
  return call_all(job, group, where)
end

return restore
