-- Starts 1,000 workers, sums their reports, and ends the process.
local skynet = require "skynet.manager"

local SERVICES = 1000
local totals = { services = 0, ticks = 0, echoes = 0, early = 0, most_pending = 0 }

local function finish()
  for name, value in pairs(totals) do
    io.write(name, "=", value, "\n")
  end
  io.flush()
  skynet.abort()
end

local function receive(_, _, command, report)
  if command == "echo" then
    return skynet.retpack(1)
  end
  totals.services, totals.ticks = totals.services + 1, totals.ticks + report.ticks
  totals.echoes, totals.early = totals.echoes + report.echo, totals.early + report.early
  totals.most_pending = math.max(totals.most_pending, report.most_pending)
  return totals.services == SERVICES and finish()
end

skynet.start(function()
  skynet.dispatch("lua", receive)
  skynet.timeout(12000, finish)
  for _ = 1, SERVICES do
    skynet.send(skynet.newservice "worker", "lua")
  end
end)
