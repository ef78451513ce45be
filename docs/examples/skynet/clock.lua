-- The service that keeps the node's one shift of the date. Other services read it through
-- gametime.lua, without a message.
local skynet = require "skynet"
local stm = require "skynet.stm"

local seconds = 0
local shared = stm.new(skynet.pack(seconds))

local commands = {}

function commands.share() return stm.copy(shared) end

function commands.shift(more)
  seconds = seconds + more
  shared(skynet.pack(seconds))
end

skynet.start(function()
  skynet.dispatch("lua", function(_, _, command, ...) skynet.retpack(commands[command](...)) end)
end)
