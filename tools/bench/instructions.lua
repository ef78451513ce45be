-- Workloads for callgrind, which counts only what runs inside `native.counted`.
local libraries = require "tools.bench.libraries"
local measure = require "tools.bench.measure"
local native = require "native"
local timer = require "timer"

local instructions = {}

local function prepare(name, size)
  timer.speed(0)
  local delays = measure.delays(size, 1, 60000)
  return libraries[name](), table.move(delays, 1, size, 1, {}), delays
end

function instructions.add(name, size)
  local library, handles, delays = prepare(name, size)
  native.counted(library.add, handles, delays, measure.callback)
  return {}
end

function instructions.cancel(name, size)
  local library, handles, delays = prepare(name, size)
  if name ~= "floor" then
    library.add(handles, delays, measure.callback)
  end
  measure.shuffle(handles)
  local before = timer.count()
  native.counted(library.cancel, handles)
  assert(name == "floor" or timer.count() == before - size)
  return {}
end

function instructions.fire(name, size)
  local library, handles, delays = prepare(name, size)
  if name == "floor" then
    native.counted(native.pcall_each, measure.callback, size)
  else
    library.add(handles, delays, measure.callback)
    native.counted(function()
      for _ = 1, 60000 // 16 do
        timer.skip(16)
        timer.trigger()
      end
    end)
  end
  measure.check_calls(size)
  return {}
end

return instructions
