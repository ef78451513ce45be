-- A service with timers of its own. Its report says what ran, and what was early.
local skynet = require "skynet"
local timer = require "timer"

local function work(main)
  local report = { ticks = 0, early = 0, most_pending = 0 }
  local function after(ms, action)
    local deadline = skynet.hpc() + ms * 1000000
    timer.add(ms, function()
      report.early = report.early + (skynet.hpc() < deadline and 1 or 0)
      action()
    end)
  end
  for delay = 100000, 1000, -1000 do -- each is earlier than the last
    timer.add(delay, function() end)
    report.most_pending = math.max(report.most_pending, skynet.task())
  end
  timer.add(7, function() report.ticks = report.ticks + 1 end, { times = 10 })
  timer.spawn(function()
    while report.ticks < 10 do
      timer.sleep(15)
    end
    after(33, function()
      timer.add(0, function()
        report.echo = skynet.call(main, "lua", "echo")
        skynet.send(main, "lua", "done", report)
      end)
    end)
  end)
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.dispatch("lua", function(_, main) work(main) end)
end)
