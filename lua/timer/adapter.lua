-- What the adapters for event loops share.
local arguments = require "timer.arguments"
local core = require "timer.core"
local timer = require "timer.init"

-- On a stopped clock `next_due` is not real time, and only calendar timers can come due.
local STOPPED_CLOCK_WAIT = 1000

local adapter = {}

---After a failure, such as an error in the game's clock, an adapter tries again in this many ms.
adapter.RETRY_WAIT = 100

---The scheduler that was given to an adapter's `attach`. Raises at the line that called that.
---@param scheduler any
---@param bad_second? string Why its second argument is refused, if it is.
---@return timer.Scheduler
function adapter.scheduler_for(scheduler, bad_second)
  local is_default = scheduler == nil or rawequal(scheduler, timer)
  if not is_default and not rawequal(core.scheduler_of(scheduler), scheduler) then
    error(arguments.bad("attach", 1, arguments.expected("scheduler", scheduler)), 3)
  elseif bad_second then
    error(arguments.bad("attach", 2, bad_second), 3)
  end
  return is_default and core.default or scheduler
end

---Sets the hook of a scheduler that no host drives yet. Raises at the line that called `attach`.
---@param scheduler timer.Scheduler
---@param hook fun()
---@param is_stale? fun(previous: function): boolean Whether the host that set a hook is gone.
function adapter.claim(scheduler, hook, is_stale)
  local previous = scheduler:on_earlier(hook)
  if previous and not (is_stale and is_stale(previous)) then
    scheduler:on_earlier(previous)
    error(arguments.bad("attach", 1, "the scheduler is attached already"), 3)
  end
end

---Real ms until the next trigger is needed; nil if none is.
---@param scheduler timer.Scheduler
---@return integer?
function adapter.wait(scheduler)
  local wait = scheduler:next_due()
  return wait and wait > 0 and scheduler:speed() == 0 and STOPPED_CLOCK_WAIT or wait
end

---Returns what `step(scheduler)` returns. If that raises, as when the game's clock fails, the
---timers must still have an alarm. So this calls `retry`, which sets one, and then raises.
---@param scheduler timer.Scheduler
---@param step fun(scheduler: timer.Scheduler): any
---@param retry fun()
---@return any
function adapter.attempt(scheduler, step, retry)
  local ok, result = pcall(step, scheduler)
  if not ok then
    retry()
    error(result, 0)
  end
  return result
end

---The same outside the hook, whose errors are reported for it: the error goes to the scheduler's
---handler, and not to the host. It then returns nil.
---@param scheduler timer.Scheduler
---@param step fun(scheduler: timer.Scheduler): any
---@param retry fun()
---@return any
function adapter.attempt_or_report(scheduler, step, retry)
  local ok, result = pcall(step, scheduler)
  if ok then
    return result
  end
  retry()
  core.report(scheduler, result)
end

return adapter
