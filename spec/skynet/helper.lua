-- A service with one small role, which its argument names.
local skynet = require "skynet"
local timer = require "timer"

local roles = {}

function roles.echo()
  skynet.dispatch("lua", function(_, _, value) skynet.retpack(value) end)
end

function roles.fail() timer.add(0, error, { name = "careless" }, "for the log", 0) end

function roles.exit()
  timer.add(20, function() skynet.exit() end)
  timer.add(20, print, false, "FAILED: a timer ran after exit")
end

local role = roles[...]
skynet.start(function()
  require("timer.skynet").attach()
  role()
end)
