-- What the adapters for event loops share.
local arguments = require "timer.arguments"
local attachments = require "timer.attachments"
local core = require "timer.core"
local timer = require "timer.init"

local ATTACHED = "the scheduler is attached already"

local adapter = {}

---After a failure, such as an error in the game's clock, an adapter tries again in this many ms.
adapter.RETRY_WAIT = 100

---The scheduler that was given to an adapter's `attach`. Raises at the line that called that.
---@param scheduler any
---@param bad_other? string Why its other argument is refused, if it is.
---@param position? 1|2 Which of the two the scheduler is. Default 1.
---@return timer.Scheduler
function adapter.scheduler_for(scheduler, bad_other, position)
  local is_default = scheduler == nil or rawequal(scheduler, timer)
  scheduler = is_default and core.default or scheduler
  local reason
  if not rawequal(core.scheduler_of(scheduler), scheduler) then
    reason = arguments.expected("scheduler", scheduler)
      .. (type(scheduler) == "table" and "; for the module's own, write nil before the table" or "")
  elseif attachments.by_scheduler[scheduler] then
    reason = ATTACHED
  end
  if reason or bad_other then
    position = position or 1
    error(arguments.bad("attach", reason and position or 3 - position, reason or bad_other), 3)
  end
  return scheduler
end

---Sets the hook of a scheduler that no host drives yet. Raises at the line that called `attach`.
---@param scheduler timer.Scheduler
---@param hook fun()
---@param is_stale? fun(previous: function): boolean Whether the host that set a hook is gone.
function adapter.claim(scheduler, hook, is_stale)
  local previous = scheduler:on_earlier(hook)
  if previous and not (is_stale and is_stale(previous)) then
    scheduler:on_earlier(previous)
    error(arguments.bad("attach", 1, ATTACHED), 3)
  end
end

return adapter
