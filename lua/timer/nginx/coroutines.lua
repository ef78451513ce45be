-- The coroutines that callbacks and tasks make.
--
-- One of nginx's coroutines belongs to a request, and using it after that request can crash the
-- worker. But a task outlives many requests. nginx also resumes such a coroutine itself, so the
-- module cannot see whose it is. So inside the module's calls, `coroutine` makes plain Lua
-- coroutines. When one of them blocks, its resumer passes the yield on to nginx. All other code
-- gets nginx's coroutines, as before.
local core = require "timer.core"
local intercept = require "timer.nginx.intercept"

---@type table<string, function> Lua's own functions, under the names that nginx has moved them to.
local library = coroutine
local create, resume, status, yield =
  library._create, library._resume, library._status, library._yield
local running = coroutine.running

---The first value of a yield that is the game's, and not nginx's.
local OWN_YIELD = {}

---@type table<thread, "ready"|"blocked">
local plain = setmetatable({}, { __mode = "k" })

---@type table<function, string> The results of nginx's own `wrap`, which yield to nginx.
local wrapped = setmetatable({}, { __mode = "k" })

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

---Each is given the function that it stands in for, and then the arguments.
---@type table<string, fun(original: function, ...): ...>
local replacements = {}

function replacements.create(original, body)
  if core.is_in_call() or plain[running() or false] then
    return create_plain(body)
  end
  return original(body)
end

function replacements.wrap(original, body)
  if core.is_in_call() or plain[running() or false] then
    local thread = create_plain(body)
    return function(...) return raise_failure(resume_plain(thread, ...)) end
  end
  local call = original(body)
  wrapped[call] = "coroutine.wrap"
  return call
end

function replacements.resume(original, thread, ...)
  if plain[thread] then
    return resume_plain(thread, ...)
  end
  return original(thread, ...)
end

function replacements.yield(original, ...)
  if plain[running() or false] then
    return yield(OWN_YIELD, ...)
  elseif core.is_in_call() then
    error(
      "a callback or a task may yield only through timer.sleep, or its host's blocking calls",
      2
    )
  end
  return original(...)
end

function replacements.status(original, thread)
  if plain[thread] then
    return plain[thread] == "blocked" and "running" or status(thread)
  end
  return original(thread)
end

local coroutines = {}

---Call this once.
function coroutines.install()
  for name, replacement in pairs(replacements) do
    intercept(library, name, { library["_" .. name], library["__" .. name] }, function(original)
      return function(...) return replacement(original, ...) end
    end)
  end
end

---Names a function that resumes one of nginx's own coroutines, which is a yield to nginx.
---@param call function
---@return string?
function coroutines.find_blocking(call)
  return call == library.__resume and "coroutine.resume" or wrapped[call]
end

return coroutines
