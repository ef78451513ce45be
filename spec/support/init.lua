-- What the specs share.
local assert = require "luassert"
local timer = require "timer"

local support = { DAY = 86400000, YEAR = 31557600000 }

function support.nothing() end

-- A scheduler with a stopped clock, on which a failed assertion in a callback fails the spec.
function support.scheduler(options)
  options = options or {}
  options.speed = options.speed or 0
  options.queue = options.queue or os.getenv "TIMER_QUEUE" -- `make test` tries each
  local scheduler = timer.new(options)
  scheduler:on_error(function(err) error(err, 0) end)
  return scheduler
end

-- Returns a list, and a maker of callbacks that append a name to it.
function support.journal()
  local log = {}
  return log, function(name)
    return function() log[#log + 1] = name end
  end
end

-- Returns a list, and a callback that appends the scheduler's time to it.
function support.stopwatch(scheduler)
  local times = {}
  return times, function() times[#times + 1] = scheduler:now() end
end

-- Returns the list that the scheduler's errors go to from now on.
function support.errors(scheduler)
  local list = {}
  scheduler:on_error(
    function(err, traceback, id) list[#list + 1] = { err = err, traceback = traceback, id = id } end
  )
  return list
end

function support.pack(...) return { n = select("#", ...), ... } end

function support.weak(values) return setmetatable(values or {}, { __mode = "v" }) end

-- Frees all that is unreachable. LuaJIT's compiled code keeps the closures that it has run, with
-- their upvalues, and chance decides what is compiled. So that code goes first.
function support.collect()
  if jit then
    jit.flush()
  end
  for _ = 1, 3 do
    collectgarbage()
  end
end

-- Bytes in use, in the Lua heap and in `scheduler`.
function support.memory(scheduler)
  support.collect()
  return collectgarbage "count" * 1024 + (scheduler and scheduler:stats().bytes or 0)
end

-- The KiB of Lua's heap that `action` allocates when it runs for the second time. LuaJIT's compiler
-- is off, since it allocates there too.
function support.garbage(action)
  local compiler = jit and jit.status() and jit or { on = support.nothing, off = support.nothing }
  compiler.off()
  support.collect()
  collectgarbage "stop"
  local ok, result = pcall(function()
    action()
    local before = collectgarbage "count"
    action()
    return collectgarbage "count" - before
  end)
  collectgarbage "restart"
  compiler.on()
  return ok and result or error(result, 0)
end

function support.contains(text, part)
  assert.is_true(text:find(part, 1, true) ~= nil, ("%q is not in %q"):format(part, text))
end

-- `action` must raise at one of its own lines, with `reason` in the message.
function support.refuses(reason, action)
  local ok, message = pcall(action)
  assert.is_false(ok, "nothing was raised; expected: " .. reason)
  support.contains(message, reason)
  local where = debug.getinfo(action, "S")
  local file, line = message:match "^(.-):(%d+):"
  assert.equal(where.short_src, file)
  assert.is_true(tonumber(line) >= where.linedefined and tonumber(line) <= where.lastlinedefined)
end

support.random = require "spec.support.random"
support.unpack = table.unpack or unpack

-- Drops an object whose finalizer is `action`.
function support.on_collect(action)
  if newproxy then
    getmetatable(newproxy(true)).__gc = action
  else
    setmetatable({}, { __gc = action })
  end
end

support.collector_modes = { "incremental", _VERSION >= "Lua 5.4" and "generational" or nil }

-- Makes the collector run as often as it can. Returns a function that undoes that.
function support.collect_eagerly(mode)
  local before = _VERSION >= "Lua 5.4" and collectgarbage(mode, mode == "generational" and 1 or 0)
  local pause, step = collectgarbage("setpause", 0), collectgarbage("setstepmul", 400)
  collectgarbage()
  return function()
    collectgarbage("setpause", pause)
    collectgarbage("setstepmul", step)
    if before then
      collectgarbage("generational", 20)
      collectgarbage(before)
    end
  end
end

return support
