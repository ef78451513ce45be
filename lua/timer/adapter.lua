-- What the adapters for event loops share.
local arguments = require "timer.arguments"
local core = require "timer.core"
local timer = require "timer.init"

-- On a stopped clock `next_due` is not real time, and only calendar timers can come due.
local STOPPED_CLOCK_WAIT = 1000

local adapter = {}

---The scheduler that was given to an adapter's `attach`; or else nil, and a message.
---@param scheduler any
---@return timer.Scheduler?
---@return string? message
function adapter.scheduler_for(scheduler)
  if scheduler == nil or rawequal(scheduler, timer) then
    return core.default
  elseif rawequal(core.scheduler_of(scheduler), scheduler) then
    return scheduler
  end
  return nil, arguments.bad("attach", 1, arguments.expected("scheduler", scheduler))
end

---Sets the hook of a scheduler that no host drives yet. Raises at the line that called `attach`.
---@param scheduler any
---@param hook fun()
---@param is_stale? fun(previous: function): boolean Whether the host that set a hook is gone.
---@return timer.Scheduler
function adapter.claim(scheduler, hook, is_stale)
  local found, message = adapter.scheduler_for(scheduler)
  scheduler = found or error(message, 3)
  local previous = scheduler:on_earlier(hook)
  if previous and not (is_stale and is_stale(previous)) then
    scheduler:on_earlier(previous)
    error(arguments.bad("attach", 1, "the scheduler is attached already"), 3)
  end
  return scheduler
end

---Real ms until the next trigger is needed; nil if none is.
---@param scheduler timer.Scheduler
---@return integer?
function adapter.wait(scheduler)
  local wait = scheduler:next_due()
  return wait and wait > 0 and scheduler:speed() == 0 and STOPPED_CLOCK_WAIT or wait
end

return adapter
