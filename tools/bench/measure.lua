-- What every workload needs: inputs, a stopwatch, memory readings and a counting callback.
local native = require "native"

local measure = {}

-- `count` random whole delays. Every library gets the same ones.
function measure.delays(count, least, most)
  local delays = {}
  for index = 1, count do
    delays[index] = math.random(least, most)
  end
  return delays
end

function measure.shuffle(list)
  for index = #list, 2, -1 do
    local other = math.random(index)
    list[index], list[other] = list[other], list[index]
  end
end

-- Nanoseconds that `action(...)` takes.
function measure.time(action, ...)
  local start = native.nanoseconds()
  action(...)
  return native.nanoseconds() - start
end

-- Resident bytes after a full collection.
function measure.resident()
  collectgarbage()
  local file = assert(io.open "/proc/self/status")
  local status = file:read "*a"
  file:close()
  return tonumber(status:match "RssAnon:%s*(%d+)") * 1024
end

-- Bytes in the Lua heap and in a scheduler, after a full collection.
function measure.in_use(scheduler)
  collectgarbage()
  return collectgarbage "count" * 1024 + (scheduler or require("timer.core").default):stats().bytes
end

local calls = 0

function measure.callback() calls = calls + 1 end

function measure.nothing() end

-- Adds a counting timer for each delay, to `scheduler` or else to the default one.
function measure.fill(scheduler, delays)
  scheduler = scheduler or require("timer.core").default
  for _, delay in ipairs(delays) do
    scheduler:add(delay, measure.callback)
  end
end

function measure.fresh_callback(step)
  return function() calls = calls + step end
end

-- Fails unless the callbacks have run exactly `expected` times since the last check.
function measure.check_calls(expected)
  if calls ~= expected then
    error(("%d callbacks ran, not %d"):format(calls, expected))
  end
  calls = 0
end

return measure
