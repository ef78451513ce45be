-- Workloads that every Lua library can do. Each returns its figures by name; less is better.
local libraries = require "spec.bench.libraries"
local measure = require "spec.bench.measure"
local native = require "native"

local operations = {}

function operations.basic(name, size)
  local library = libraries[name]()
  local delays, later = measure.delays(size, 1, 60000), measure.delays(size, 1, 60000)
  local handles = table.move(delays, 1, size, 1, {})
  local figures, before = {}, measure.resident()
  figures.add = measure.time(library.add, handles, delays, measure.callback) / size
  figures.bytes = (measure.resident() - before) / size
  measure.shuffle(handles)
  figures.reset = measure.time(library.reset, handles, later) / size
  measure.shuffle(handles)
  figures.cancel = measure.time(library.cancel, handles) / size
  library.trigger()
  measure.check_calls(0)
  return figures
end

-- luv's clock cannot be moved, so the delays are short and all are due when the timing starts.
local function fire_backlog(name, size, cyclic)
  local library, handles = libraries[name](), {}
  local longest = math.min(size // 100, 1000)
  library.add(handles, measure.delays(size, 1, longest), measure.callback, cyclic)
  collectgarbage()
  native.sleep(longest + 2)
  local time = measure.time(library.trigger)
  measure.check_calls(size)
  library.cancel(handles)
  return time / size
end

function operations.fire(name, size) return { fire = fire_backlog(name, size, false) } end

function operations.cyclic(name, size) return { cyclic = fire_backlog(name, size, true) } end

return operations
