-- The coroutines that callbacks and tasks make.
--
-- One of nginx's coroutines belongs to a request, and using it after that request can crash the
-- worker. But a task outlives many requests. nginx also resumes such a coroutine itself, so the
-- module cannot see whose it is. So inside the module's calls, `coroutine` makes plain Lua
-- coroutines. When one of them blocks, its resumer passes the yield on to nginx. All other code
-- gets nginx's coroutines, as before.
local core = require "timer.core"
local driver = require "timer.nginx.driver"
local guards = require "timer.nginx.guards"
local intercept = require "timer.nginx.intercept"
local iterate = require "timer.iterate"

---@type table<string, function> Lua's own functions, under the names that nginx has moved them to.
local library = coroutine
local create, resume, status, yield =
  library._create, library._resume, library._status, library._yield
local running = coroutine.running

---The first value of a yield that is the game's, and not nginx's.
local OWN_YIELD = {}

---@type table<thread, "ready"|"blocked">
local plain = setmetatable({}, { __mode = "k" })

local pass_blocks ---@type fun(thread: thread, ok: boolean, ...): boolean, ...

---@param thread thread
---@param ... any
---@return boolean ok
---@return any ...
local function go_on(thread, ...)
  plain[thread] = "ready"
  core.share_request(thread)
  return pass_blocks(thread, resume(thread, ...))
end

---Takes the results of a resume, and returns them once they are the game's.
---@param thread thread
---@param ok boolean
---@param ... any
---@return boolean ok
---@return any ...
function pass_blocks(thread, ok, ...)
  if not ok or status(thread) == "dead" then
    return ok, ...
  elseif rawequal(..., OWN_YIELD) then
    return true, select(2, ...)
  end
  plain[thread] = "blocked"
  return go_on(thread, yield(...))
end

---@param body function
---@return thread
local function create_plain(body)
  local thread = create(body)
  plain[thread] = "ready"
  return thread
end

---@param thread thread
---@param ... any
---@return boolean ok
---@return any ...
local function resume_plain(thread, ...)
  if plain[thread] == "blocked" then
    return false, "cannot resume running coroutine"
  end
  return go_on(thread, ...)
end

---@param ok boolean
---@param ... any
---@return any ...
local function raise_failure(ok, ...)
  if not ok then
    error(..., 0)
  end
  return ...
end

---@return boolean
local function makes_plain() return core.place() or plain[running() or false] ~= nil end

---Resuming one of nginx's coroutines is a yield to nginx. The loop has made none for a callback, so
---the request that did may be gone.
---@param name string
local function check_foreign(name)
  if core.place() then
    guards.refuse_under_guard(name)
    if driver.is_in_loop() then
      error("this coroutine belongs to a request; make it inside the callback or the task", 0)
    end
  end
end

---Each is given the function that it stands in for, and then the arguments.
---@type table<string, fun(original: function, ...): ...>
local replacements = {}

function replacements.create(original, body)
  return (makes_plain() and create_plain or original)(body)
end

function replacements.wrap(original, body)
  if makes_plain() then
    local thread = create_plain(body)
    return function(...) return raise_failure(resume_plain(thread, ...)) end
  elseif original == library._wrap then -- where nginx itself makes plain ones
    return original(body)
  end
  local call = original(body)
  return function(...)
    check_foreign "coroutine.wrap"
    return call(...)
  end
end

function replacements.resume(original, thread, ...)
  if plain[thread] then
    return resume_plain(thread, ...)
  end
  check_foreign "coroutine.resume"
  return original(thread, ...)
end

function replacements.yield(original, ...)
  if select(2, core.place()) then
    error(
      "a callback or a task may yield only through timer.sleep, or its host's blocking calls",
      2
    )
  elseif plain[running() or false] then
    return yield(OWN_YIELD, ...)
  end
  return original(...)
end

function replacements.status(original, thread)
  if plain[thread] == "blocked" then
    return "running"
  end
  return ((plain[thread] or core.is_unknown_to_nginx(thread)) and status or original)(thread)
end

local coroutines = {}

---Call this once.
function coroutines.install()
  for name, replacement in iterate.pairs(replacements) do
    intercept(library, name, { library["_" .. name], library["__" .. name] }, function(original)
      return function(...) return replacement(original, ...) end
    end)
  end
end

---Returns `body(...)`, which runs on a coroutine of its own. The module knows a restore by its
---coroutine, and nginx gives that of a request which was cut off to the next request.
---@param body function
---@param ... any
---@return any ...
function coroutines.enclose(body, ...) return raise_failure(go_on(create_plain(body), ...)) end

return coroutines
