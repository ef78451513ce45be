-- The libraries under test. Each has its own loops, so that no adapter is timed with a call.
--   add(handles, delays, fn, cyclic)   reset(handles, delays)   cancel(handles)
--   trigger()   runs what is due on the real clock
local libraries = {}

-- `timer` has the module's calls; the floor passes an empty C function for each.
local function loops(timer)
  local add, reset, cancel = timer.add, timer.reset, timer.cancel
  local library = { trigger = timer.trigger }
  function library.add(handles, delays, fn, cyclic)
    if cyclic then
      for index = 1, #delays do
        handles[index] = add(delays[index], fn, true)
      end
    else
      for index = 1, #delays do
        handles[index] = add(delays[index], fn)
      end
    end
  end
  function library.reset(handles, delays)
    for index = 1, #delays do
      reset(handles[index], delays[index])
    end
  end
  function library.cancel(handles)
    for index = 1, #handles do
      cancel(handles[index])
    end
  end
  return library
end

function libraries.wheel() return loops(require "timer") end

-- Handles that have fired are not closed, and closes are not completed: both favour luv.
function libraries.luv()
  local uv = require "luv"
  local new, start, close = uv.new_timer, uv.timer_start, uv.close
  local library, callback = {}, nil
  function library.add(handles, delays, fn, cyclic)
    callback = fn
    for index = 1, #delays do
      local handle, delay = new(), delays[index]
      start(handle, delay, cyclic and delay or 0, fn)
      handles[index] = handle
    end
  end
  function library.reset(handles, delays)
    for index = 1, #delays do
      start(handles[index], delays[index], 0, callback)
    end
  end
  function library.cancel(handles)
    for index = 1, #handles do
      close(handles[index])
    end
  end
  function library.trigger() uv.run "nowait" end
  return library
end

return libraries
