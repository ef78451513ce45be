-- The game's date, which testers can shift for the whole node. Require it before `skynet.start`.
-- The service's timers then go by the same date as `game.time()`.
local skynet = require "skynet"
local stm = require "skynet.stm"
local timer = require "timer"

local game = {}
local clock, shared
local shift = 0

-- In Unix seconds.
function game.time()
  local has_changed, seconds = shared(skynet.unpack)
  shift = has_changed and seconds or shift
  return skynet.time() + shift
end

function game.shift(seconds) skynet.call(clock, "lua", "shift", seconds) end

skynet.init(function()
  clock = skynet.uniqueservice "clock"
  shared = stm.newcopy(skynet.call(clock, "lua", "share"))
  timer.walltime(game.time)
end)

return game
