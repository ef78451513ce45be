-- Tasks: coroutines that sleep on a scheduler.
--
-- A task has one timer for its whole life. Sleeping and waking both reset it, so a sleep makes no
-- garbage and there is no stale wake-up. While the task runs, the timer is idle but still in its
-- group: a clear ends it, and the next sleep finds that it cannot be reset.
local arguments = require "timer.arguments"
local compat = require "timer.compat"
local core = require "timer.core"

local MAX_DELAY = 3155760000000
local SLEEP = {} -- what `sleep` yields, and nothing else can

---@class timer.TaskState : timer.Task
---@field [1] timer.TaskState|false Links tasks whose timers have been ended.
---@field scheduler timer.Scheduler
---@field id timer.Id
---@field thread thread|false
---@field state "running"|"asleep"|"ended"
---@field woken table|false What `wake` was given.

local methods = {}
local Task = { __index = methods, __name = "timer.task" }

---@type timer.TaskState?
local running

---@param task timer.TaskState
---@param err any
---@param traceback string
local function report(task, err, traceback) core.report(task.scheduler, err, traceback, task.id) end

---Closes a task's to-be-closed variables, and then reports what went wrong.
---@param task timer.TaskState
---@param failed? boolean
---@param err? any
local function close(task, failed, err)
  local thread = task.thread --[[@as thread]]
  local traced, traceback = false, nil
  if failed then
    traced, traceback = pcall(debug.traceback, thread)
  end
  task.thread, task.woken = false, false
  local closed, closing_error = compat.close(thread)
  if failed then
    report(task, err, traced and traceback or "stack traceback: not available")
  end
  if not closed and not (failed and rawequal(closing_error, err)) then
    report(task, closing_error, "stack traceback: while closing a task")
  end
end

---@param task timer.TaskState
---@param failed? boolean
---@param err? any
local function finish(task, failed, err)
  task.state = "ended"
  pcall(task.scheduler.cancel, task.scheduler, task.id)
  close(task, failed, err)
end

---Runs a task until it sleeps or ends.
---@param task timer.TaskState
---@param ... any
local function resume(task, ...)
  local outer, thread = running, task.thread --[[@as thread]]
  running, task.state = task, "running"
  local ok, signal, ms = coroutine.resume(thread, ...)
  running = outer
  if ok and rawequal(signal, SLEEP) then
    local called, armed = pcall(task.scheduler.reset, task.scheduler, task.id, ms)
    if called and armed then
      task.state = "asleep"
    else
      finish(task, not called, armed)
    end
  elseif ok and coroutine.status(thread) ~= "dead" then
    finish(task, true, "a task may yield only through timer.sleep")
  else
    finish(task, not ok, signal)
  end
end

---The callback of every task's timer.
---@param task timer.TaskState
local function step(task)
  if task.state == "asleep" then
    resume(task)
  end
end

local tasks = {}

---@type timer.OwnedCall
function tasks.spawn(owner, scheduler, fn, ...)
  local reason = arguments.not_callable(fn)
  if reason then
    return nil, 1, reason
  end
  local thread = compat.create(fn)
  local task = setmetatable(
    { false, scheduler = scheduler, id = 0, thread = thread, state = "running", woken = false },
    Task
  )
  task.id = core.add_task(owner, step, task, fn)
  resume(task, ...)
  return task
end

---@param ms number
---@return boolean slept
---@return any ...
function tasks.sleep(ms)
  local delay, reason = arguments.number(ms)
  if not delay or delay > MAX_DELAY then
    reason = rawequal(ms, core.timer) and arguments.NO_COLON or reason
    error(arguments.bad("sleep", 1, reason or "delay is past the limit of 100 years"), 2)
  end
  local task = running
  if not task or task.thread ~= coroutine.running() then
    error("'sleep' is for tasks, and not for coroutines inside them; use 'spawn'", 2)
  end
  coroutine.yield(SLEEP, delay)
  if running ~= task then
    error("a sleeping task was resumed from outside; use 'wake'", 2)
  end
  local woken = task.woken
  if not woken then
    return true
  end
  task.woken = false
  return false, compat.unpack(woken, 1, woken.n)
end

local NO_VALUES = { n = 0 }

---@param task timer.TaskState
---@param ... any
---@return boolean
function methods.wake(task, ...)
  if getmetatable(task) ~= Task then
    error(arguments.bad_self("wake", "task", task), 2)
  end
  local values = select("#", ...) == 0 and NO_VALUES or compat.pack(...)
  if task.state ~= "asleep" or task.woken then
    return false
  end
  task.scheduler:reset(task.id, 0)
  task.woken = values
  return true
end

---@param task timer.TaskState
---@return boolean
function methods.cancel(task)
  if getmetatable(task) ~= Task then
    error(arguments.bad_self("cancel", "task", task), 2)
  end
  local alive = task.state ~= "ended"
  task.scheduler:cancel(task.id)
  return alive
end

-- Tasks wait here to be closed, so that one which cancels another as it closes does not nest.
---@type timer.TaskState|false, boolean
local to_close, closing = false, false

local function close_next()
  local task = to_close --[[@as timer.TaskState]]
  closing, to_close, task[1] = true, task[1], false
  close(task)
end

---An error from the handler is raised only when every task is closed. If memory does not even allow
---a call, the rest wait for the next cancel.
local function close_waiting()
  local all_closed, first_error = true, nil
  repeat
    local task = to_close
    local ok, err = pcall(close_next)
    closing = false
    if all_closed and not ok then
      all_closed, first_error = false, err
    end
  until not to_close or to_close == task
  if not all_closed then
    error(first_error, 0)
  end
end

---The core calls this with the tasks whose timers a cancel or a clear has ended, last first.
---@param task timer.TaskState|false
function tasks.end_tasks(task)
  while task do
    local earlier = task[1]
    task[1] = false
    if task.state == "asleep" then
      task.state, task[1], to_close = "ended", to_close, task
    end
    task = earlier
  end
  if to_close and not closing then
    close_waiting()
  end
end

return tasks
