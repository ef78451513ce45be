-- Runs each library in its own process, in turn, and prints the best of three runs.
local process = require "spec.support.process"

local best = { wheel = {}, luv = {} }
for _ = 1, 3 do
  for _, workload in ipairs { "operations.basic", "operations.fire", "operations.cyclic" } do
    for library, figures in pairs(best) do
      local command = ("%s spec/bench/worker.lua %s %s 1000000"):format(
        process.LUA,
        workload,
        library
      )
      for name, value in process.check(command):gmatch "(%S+)\t(%S+)" do
        figures[name] = math.min(figures[name] or math.huge, tonumber(value))
      end
    end
  end
end
print "1,000,000 timers (ns, or bytes)   wheel     luv   ratio"
for _, name in ipairs { "add", "reset", "cancel", "fire", "cyclic", "bytes" } do
  local ours, theirs = best.wheel[name], best.luv[name]
  print(("%-32s%7.0f %7.0f %6.1fx"):format(name, ours, theirs, theirs / ours))
end
