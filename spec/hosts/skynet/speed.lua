-- Add plus fire for 100,000 timers, beside skynet.timeout. Prints the best of three for each.
local skynet = require "skynet.manager"
local timer = require "timer"

local COUNT, TICKS = 100000, 20

-- The time-outs are all overdue before any is handled, so that no waiting is counted.
local function measure(add, unit)
  local left, done = COUNT, {}
  local function callback()
    left = left - 1
    return left == 0 and skynet.wakeup(done)
  end
  collectgarbage()
  local start = skynet.hpc()
  for index = 1, COUNT do
    add((1 + index % TICKS) * unit, callback)
  end
  local added = skynet.hpc()
  repeat
  until skynet.hpc() > added + (TICKS + 2) * 1e7
  local resumed = skynet.hpc()
  skynet.wait(done)
  return (added - start + skynet.hpc() - resumed) / COUNT
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.fork(function()
    local ours, theirs = math.huge, math.huge
    for _ = 1, 3 do
      ours, theirs =
        math.min(ours, measure(timer.add, 10)), math.min(theirs, measure(skynet.timeout, 1))
    end
    print(("skynet_ours\t%f\nskynet_timeout\t%f"):format(ours, theirs))
    skynet.abort()
  end)
end)
