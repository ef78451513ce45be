-- The figures of calls.lua for luv, whose users make a handle and a closure for each timer. Handles
-- that have fired are not closed, and closes are not completed: both favour luv.
local measure = require "tools.bench.measure"
local native = require "native"
local uv = require "luv"

local luv = {}

local function add(handles, delays)
  local new, start, fresh_callback = uv.new_timer, uv.timer_start, measure.fresh_callback
  for index = 1, #delays do
    local handle = new()
    start(handle, delays[index], 0, fresh_callback(1))
    handles[index] = handle
  end
end

-- luv's clock cannot be moved, so the delays are short, and all are due when the firing is timed.
function luv.fire(_, size)
  local longest = math.min(size // 100, 1000)
  local delays = measure.delays(size, 1, longest)
  local handles = table.move(delays, 1, size, 1, {})
  local before = measure.resident()
  local adding = measure.time(add, handles, delays)
  local bytes = measure.resident() - before
  native.sleep(longest + 2)
  local firing = measure.time(uv.run, "nowait")
  measure.check_calls(size)
  return { closure_add = adding / size, closure_fire = firing / size, closure_bytes = bytes / size }
end

function luv.cancel(_, size)
  local handles, close = {}, uv.close
  add(handles, measure.delays(size, 1, 60000))
  measure.shuffle(handles)
  local time = measure.time(function()
    for index = 1, size do
      close(handles[index])
    end
  end)
  return { cancel = time / size }
end

return luv
