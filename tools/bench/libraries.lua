-- The libraries under test, as sets of loops, so that no adapter is timed with a call:
--   add(handles, delays, fn)   add_cyclic(...)   add_arguments(...)
--   add_closures(handles, delays, make)   reset(handles, delays)   cancel(handles)
--   trigger()   runs what is due on the real clock
local native = require "native"

local libraries = {}

local LOOPS = [[
  local calls, self = ...
  local add, reset, cancel, loops = calls.add, calls.reset, calls.cancel, {}
  function loops.add(handles, delays, fn)
    for index = 1, #delays do handles[index] = add(SELF delays[index], fn) end
  end
  function loops.add_cyclic(handles, delays, fn)
    for index = 1, #delays do handles[index] = add(SELF delays[index], fn, true) end
  end
  function loops.add_arguments(handles, delays, fn)
    for index = 1, #delays do handles[index] = add(SELF delays[index], fn, false, index, 2, 3) end
  end
  function loops.add_closures(handles, delays, make)
    for index = 1, #delays do handles[index] = add(SELF delays[index], make(1)) end
  end
  function loops.reset(handles, delays)
    for index = 1, #delays do reset(SELF handles[index], delays[index]) end
  end
  function loops.cancel(handles)
    for index = 1, #handles do cancel(SELF handles[index]) end
  end
  function loops.trigger() calls.trigger(self) end
  return loops
]]

-- `calls` has add, reset, cancel and trigger in this module's form; as methods if `self` is given.
local function loops(calls, self)
  return assert(load((LOOPS:gsub("SELF", self and "self," or ""))))(calls, self)
end

-- The peers take no arguments for a callback, so their users make a closure.
local function bind(fn, first, second, third)
  return first and function() fn(first, second, third) end or fn
end

function libraries.wheel() return loops(require "timer", nil) end

-- The wheel at its worst: other functions hold every cell for common callbacks, so each timer
-- stores its own.
function libraries.crowded()
  local timer = require "timer"
  for number = 1, 2000 do
    local function other() return number end
    timer.add(1e9, other)
    timer.add(1e9, other)
  end
  return libraries.wheel()
end

function libraries.heap()
  local scheduler = require("timer").new { queue = "heap" }
  return loops(scheduler, scheduler)
end

function libraries.floor()
  return loops { add = native.empty, reset = native.empty, cancel = native.empty }
end

-- Handles that have fired are not closed, and closes are not completed: both favour luv.
function libraries.luv()
  local uv = require "luv"
  local new, start, callback = uv.new_timer, uv.timer_start, nil
  local library = loops {
    add = function(delay, fn, cyclic, ...)
      local handle = new()
      start(handle, delay, cyclic and delay or 0, bind(fn, ...))
      return handle
    end,
    cancel = uv.close,
    trigger = function() uv.run "nowait" end,
  }
  function library.add(handles, delays, fn)
    callback = fn
    for index = 1, #delays do
      local handle = new()
      start(handle, delays[index], 0, fn)
      handles[index] = handle
    end
  end
  function library.reset(handles, delays)
    for index = 1, #delays do
      start(handles[index], delays[index], 0, callback)
    end
  end
  return library
end

-- The scheduler that a Lua programmer would write on lua-binaryheap.
function libraries.binaryheap()
  package.path = package.path .. ";/usr/share/lua/5.1/?.lua" -- Debian has no 5.4 package of it
  local heap, clock, calls = require("binaryheap").minUnique(), native.nanoseconds, {}
  function calls.add(delay, fn, cyclic, ...)
    local handle = { fn = bind(fn, ...), period = cyclic and delay }
    heap:insert(clock() + delay * 1000000, handle)
    return handle
  end
  function calls.reset(handle, delay) heap:update(handle, clock() + delay * 1000000) end
  function calls.cancel(handle) heap:remove(handle) end
  function calls.trigger()
    local now = clock()
    while (heap:peekValue() or math.huge) <= now do
      local handle = heap:peek()
      if handle.period then
        heap:update(handle, now + handle.period * 1000000)
      else
        heap:pop()
      end
      pcall(handle.fn)
    end
  end
  return loops(calls)
end

return libraries
