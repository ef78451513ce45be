-- Workloads that every Lua library can do. Each returns its figures by name; less is better.
local libraries = require "tools.bench.libraries"
local measure = require "tools.bench.measure"
local native = require "native"

local operations = {}

function operations.basic(name, size)
  local library = libraries[name]()
  local delays, later = measure.delays(size, 1, 60000), measure.delays(size, 1, 60000)
  local handles = table.move(delays, 1, size, 1, {})
  local figures, before = {}, measure.resident()
  figures.add = measure.time(library.add, handles, delays, measure.callback) / size
  figures.bytes = size >= 100000 and (measure.resident() - before) / size or nil
  if name == "floor" then
    table.move(delays, 1, size, 1, handles) -- its add gave none
  end
  measure.shuffle(handles)
  figures.reset = measure.time(library.reset, handles, later) / size
  measure.shuffle(handles)
  figures.cancel = measure.time(library.cancel, handles) / size
  if name ~= "floor" then
    library.trigger()
  end
  measure.check_calls(0)
  return figures
end

-- Every timer is pushed back by the same delay, three times over.
function operations.heartbeat(name, size)
  local library, handles, delays = libraries[name](), {}, measure.delays(size, 600000, 600000)
  library.add(handles, delays, measure.callback)
  local time = 0
  for _ = 1, 3 do
    measure.shuffle(handles)
    time = time + measure.time(library.reset, handles, delays)
    library.trigger()
  end
  library.cancel(handles)
  measure.check_calls(0)
  return { heartbeat = time / size / 3 }
end

-- luv's clock cannot be moved, so the delays are short and all are due when the timing starts.
-- Returns the time to add, the time to fire, and the bytes, each for one timer.
local function add_and_fire(name, size, loop, callback)
  local library, longest = libraries[name](), math.min(size // 100, 1000)
  local delays = measure.delays(size, 1, longest)
  local handles = table.move(delays, 1, size, 1, {})
  local before = measure.resident()
  local adding = measure.time(library[loop], handles, delays, callback)
  local bytes = measure.resident() - before
  native.sleep(longest + 2)
  local firing = measure.time(library.trigger)
  measure.check_calls(size)
  library.cancel(handles)
  return adding / size, firing / size, size >= 100000 and bytes / size or nil
end

function operations.fire(name, size)
  if name == "floor" then
    local time = measure.time(native.pcall_each, measure.callback, size)
    measure.check_calls(size)
    return { fire = time / size }
  end
  local _, firing = add_and_fire(name, size, "add", measure.callback)
  return { fire = firing }
end

function operations.cyclic(name, size)
  local _, firing = add_and_fire(name, size, "add_cyclic", measure.callback)
  return { cyclic = firing }
end

function operations.arguments(name, size)
  local adding, firing, bytes = add_and_fire(name, size, "add_arguments", measure.callback)
  return { arguments = adding + firing, argument_bytes = bytes }
end

function operations.closures(name, size)
  local adding, firing, bytes = add_and_fire(name, size, "add_closures", measure.fresh_callback)
  if name ~= "luv" then
    return { closures = adding + firing }
  end
  return {
    closures = adding + firing,
    closure_add = adding,
    closure_fire = firing,
    closure_bytes = bytes or 0,
  }
end

return operations
