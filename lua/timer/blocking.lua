-- The Lua half of calls that may block. The C module runs such a call on a coroutine of its own.
-- When that yields, C returns a job and the values, and this file yields them to the host in turn.
local attachments = require "timer.attachments"
local busy = require "timer.busy"
local core = require "timer.core"

local go_on, next_call, step_task, yield = core.go_on, core.next_call, core.step_task, core.yield
local is_yieldable = coroutine and coroutine.isyieldable
  or core.is_yieldable() ~= nil and core.is_yieldable

local blocking = {}

---Lua 5.1 cannot tell, and says true.
---@return boolean
function blocking.can_yield() return not is_yieldable or is_yieldable() end

---Makes a `for` run once. From Lua 5.4 on, its fourth value is to be closed, in a syntax that older
---versions accept. Lua 5.1 miscompiles a `for` that lists four values itself.
---@param job userdata
---@return function, table, nil, userdata
local function once_closing(job) return next, { true }, nil, job end

---Returns `body(job, ...)`. From Lua 5.4 on, the job is closed if this coroutine is killed first.
---@param body function
---@param job userdata
---@param ... any
---@return any ...
function blocking.holding(body, job, ...)
  for _ in once_closing(job) do -- luacheck: ignore 512
    return select(2, nil, body(job, ...)) -- before 5.4.3, a tail call here would skip the closing
  end
end

---@param job userdata
---@param ... any What its call has yielded.
---@return boolean
local function host_accepts(job, ...)
  local alarm = attachments.of(core.scheduler_of(job))
  local is_block = alarm and alarm.host.is_block
  return blocking.can_yield() and (not is_block or is_block(...))
end

---@param job userdata
---@param ... any The host's answer.
---@return any ...
local function answer(job, ...)
  busy.leave(job)
  return go_on(job, true, ...)
end

---Takes the results of core.go_on. Waits for as long as the job blocks, and returns its results.
---@param job userdata|false
---@param ... any
---@return any ...
local function wait_in(job, ...)
  if not job then
    return ...
  elseif not host_accepts(job, ...) then
    return wait_in(go_on(job, false))
  end
  busy.enter(job)
  return wait_in(answer(job, yield(...)))
end

---@param job userdata|false
---@param ... any
---@return any ...
local function finish(job, ...)
  if job then
    return blocking.holding(wait_in, job, ...)
  end
  return ...
end

---@param run userdata
---@return integer calls
function blocking.finish_run(run) return finish(go_on(run)) end

---@param thread thread
---@param ok boolean
---@param ... any
---@return boolean ok
---@return any err
---@return thread thread
local function pass_on_yields(thread, ok, ...)
  if coroutine.status(thread) == "dead" then
    return ok, (...), thread
  end
  return pass_on_yields(thread, coroutine.resume(thread, yield(...)))
end

---Calls any callable value. Before 5.3 a coroutine must start with a Lua function.
---@param callback? timer.Callable
---@param ... any
---@return true? called
function blocking.apply(callback, ...)
  if callback then
    callback(...)
    return true
  end
end

---On Lua 5.1 nothing can yield across `pcall`; this is then a `pcall` that can.
---@type false|fun(callback: timer.Callable, ...): boolean, any, thread
blocking.call_on_thread = _VERSION == "Lua 5.1"
  and not is_yieldable
  and function(...)
    local thread = coroutine.create(blocking.apply)
    return pass_on_yields(thread, coroutine.resume(thread, ...))
  end

---@param task userdata
---@param handler? timer.Handler
---@param ... any
local function report(task, handler, ...)
  if handler then
    local ok, err = (blocking.call_on_thread or pcall)(handler, ...)
    if not ok then
      core.escape(core.scheduler_of(task), err)
    end
  end
end

---Runs a task until it sleeps or ends.
---@param task userdata
---@return userdata task
function blocking.run_task(task)
  report(task, finish(step_task(task)))
  return task
end

local apply = blocking.apply

---The loop of a run's worker.
---@param run userdata
function blocking.work(run)
  while apply(next_call(run)) do
  end
end

---For an error found where nothing can yield: the handler gets a coroutine in which it may block.
---@param handler timer.Handler
---@param ... any
function blocking.report_later(handler, ...)
  local count, values = select("#", ...), { ... }
  attachments.guarding:post(function() handler((table.unpack or unpack)(values, 1, count)) end)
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
local function relay(c_function, ...) return call_if_delegated(c_function(...)) end

-- C knows it by its identity, so it must survive a reload of this file.
core.relay = core.relay or relay
blocking.relay = core.relay

return blocking
