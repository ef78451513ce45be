-- Shifts the example's date by a day. Prints how many days ahead the game and the timers are, here
-- and in a service that starts later.
local game = require "gametime"
local skynet = require "skynet.manager"
local timer = require "timer"

local is_later = ...

local function days_ahead(time) return math.floor((time - os.time()) / 86400 + 0.5) end

skynet.start(function()
  if not is_later then
    game.shift(86400)
    skynet.newservice("shifted", "later")
  end
  print(days_ahead(game.time()) .. " " .. days_ahead(timer.walltime()))
  return is_later or skynet.abort()
end)
