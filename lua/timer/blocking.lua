-- The Lua half of calls that may block. The C module runs such a call on a coroutine of its own,
-- and when that yields, returns the values to `wait_for`, which yields them to the host in turn.
local core = require "timer.core"

local drive, next_call, step_task, yield = core.drive, core.next_call, core.step_task, core.yield
local is_yieldable = coroutine and coroutine.isyieldable

---@class timer.Attachment
---@field host timer.Host
---@field post fun(job: fun()) Runs a job in a coroutine of the host's.

-- In the C module's table, so that a reload of this file finds them.
---@type table<timer.Scheduler, timer.Attachment>
core.attachments = core.attachments or setmetatable({}, { __mode = "k" })

local blocking = {}

---A host that needs guards serves every scheduler of its state, attached or not.
---@param scheduler timer.Scheduler?
---@return timer.Attachment?
function blocking.attachment_of(scheduler) return core.attachments[scheduler] or core.guarding end

---@param object userdata A run or a task.
---@param ... any What it has yielded.
---@return boolean
local function host_accepts(object, ...)
  local attachment = blocking.attachment_of(core.scheduler_of(object))
  local is_block = attachment and attachment.host.is_block
  return (not is_yieldable or is_yieldable()) and (not is_block or is_block(...))
end

---Goes on stepping a run or a task for as long as it blocks, and returns the last step's results.
---@param step fun(object: userdata, ...): boolean, ...
---@param object userdata
---@param blocked boolean
---@param ... any
---@return any ...
local function wait_for(step, object, blocked, ...)
  if not blocked then
    return ...
  elseif not host_accepts(object, ...) then
    return wait_for(step, object, step(object, false))
  end
  return wait_for(step, object, step(object, true, yield(...)))
end

---@param run userdata
---@return any ...
function blocking.finish_run(run) return wait_for(drive, run, drive(run)) end

---@param thread thread
---@param ok boolean
---@param ... any
---@return boolean ok
---@return any ...
local function pass_on_yields(thread, ok, ...)
  if coroutine.status(thread) == "dead" then
    return ok, ...
  end
  return pass_on_yields(thread, coroutine.resume(thread, yield(...)))
end

---A `pcall` that can block on Lua 5.1, where the real one cannot.
---@param handler timer.Handler
---@param ... any
---@return boolean ok
---@return any ...
local function call_on_thread(handler, ...)
  local thread = coroutine.create(function(...) handler(...) end)
  return pass_on_yields(thread, coroutine.resume(thread, ...))
end

local protected_call = _VERSION == "Lua 5.1" and not is_yieldable and call_on_thread or pcall

---@param task userdata
---@param handler? timer.Handler
---@param ... any
local function report(task, handler, ...)
  if handler then
    local ok, err = protected_call(handler, ...)
    if not ok then
      core.escape(core.scheduler_of(task), err)
    end
  end
end

---Runs a task until it sleeps or ends.
---@param task userdata
---@return userdata task
function blocking.run_task(task)
  report(task, wait_for(step_task, task, step_task(task)))
  return task
end

---@param callback? timer.Callable
---@param ... any
---@return boolean?
local function call(callback, ...)
  if callback then
    callback(...)
    return true
  end
end

---The loop of a run's coroutine.
---@param run userdata
function blocking.work(run)
  while call(next_call(run)) do
  end
end

---For an error found where nothing can yield: the handler gets a coroutine in which it may block.
---@param handler timer.Handler
---@param err any
---@param traceback string
---@param id timer.Id
function blocking.report_later(handler, err, traceback, id)
  core.guarding.post(function() handler(err, traceback, id) end)
end

---@param first any
---@param ... any
---@return any first
---@return any ...
local function call_if_delegated(first, ...)
  if type(first) == "function" then
    return first(...)
  end
  return first, ...
end

---Before 5.3 a C function cannot go on after a yield. Called from here, it returns instead the Lua
---function that can, with its arguments.
---@param c_function function
---@param ... any
---@return any ...
function blocking.relay(c_function, ...) return call_if_delegated(c_function(...)) end

return blocking
