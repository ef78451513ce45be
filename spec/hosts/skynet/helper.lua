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

-- Answers a call with the error that has ended an endless loop.
local function loop_when_called(start)
  skynet.dispatch("lua", function()
    local respond = skynet.response()
    timer.on_error(function(err) respond(true, tostring(err)) end)
    start(function()
      repeat
      until false
    end)
  end)
end

function roles.loop_in_callback()
  loop_when_called(function(loop) timer.add(0, loop) end)
end
function roles.loop_in_task() loop_when_called(timer.spawn) end

-- Exits when it is told to, with two calls blocked. Each writes back as it is closed.
function roles.hold()
  local sender
  local function hold()
    local _ <close> = setmetatable({}, { __close = function() skynet.send(sender, "lua") end })
    skynet.sleep(10000)
  end
  timer.add(0, hold)
  skynet.fork(timer.spawn, hold)
  skynet.info_func(timer.blocked)
  skynet.dispatch("lua", function(_, source)
    sender = source
    skynet.exit()
  end)
end

local role = roles[...]
skynet.start(function()
  require("timer.skynet").attach()
  role()
end)
