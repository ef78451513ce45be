-- 1,000 services with 20 slow timers each, on this module or on skynet.timeout as the setting
-- `library` says. Prints the process's CPU for each call, time-outs for each, and a service's
-- memory.
local skynet = require "skynet.manager"

local SERVICES, TIMERS, SECONDS = 1000, 20, 10

local function serve(seed)
  local calls, time_outs, timeout = 0, 0, skynet.timeout
  function skynet.timeout(...)
    time_outs = time_outs + 1
    return timeout(...)
  end
  local function count() calls = calls + 1 end
  local timer = skynet.getenv "library" == "wheel" and require "timer"
  if timer then
    require("timer.skynet").attach()
  end
  math.randomseed(seed)
  for _ = 1, TIMERS do
    local ticks = math.random(200, 1000)
    if timer then
      timer.add(ticks * 10, count, true)
    else
      local function again()
        skynet.timeout(ticks, again)
        count()
      end
      skynet.timeout(ticks, again)
    end
  end
  skynet.dispatch("lua", function(_, _, collects)
    local bytes = collects
      and collectgarbage()
      and collectgarbage()
      and collectgarbage "count" * 1024
    skynet.retpack(calls, time_outs, bytes and bytes + (timer and timer.stats().bytes or 0) or 0)
  end)
end

local function totals(services, collects)
  local sums = { 0, 0, 0 }
  for _, service in ipairs(services) do
    for index, value in ipairs { skynet.call(service, "lua", collects) } do
      sums[index] = sums[index] + value
    end
  end
  return table.unpack(sums)
end

local function measure()
  local services = {}
  for seed = 1, SERVICES do
    services[seed] = skynet.newservice("quiet", seed)
  end
  skynet.sleep(500)
  local calls_before, time_outs_before = totals(services)
  local start = os.clock()
  skynet.sleep(SECONDS * 100)
  local time = os.clock() - start
  local calls, time_outs = totals(services)
  calls = calls - calls_before
  local function report(figure, value)
    io.write(("quiet_%s_%s\t%f\n"):format(figure, skynet.getenv "library", value)):flush()
  end
  report("call", time * 1e6 / calls)
  report("time_outs", (time_outs - time_outs_before) / calls)
  report("bytes", select(3, totals(services, true)) / SERVICES)
  skynet.abort()
end

local seed = tonumber((...))
skynet.start(function() return seed and serve(seed) or not seed and skynet.fork(measure) end)
