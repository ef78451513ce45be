-- The next version of the game, written as changes to city.lua so that they stand out. Festivals
-- are gone, a building is a table with the gold that it brings, and the daily pay comes an hour
-- sooner.
local City = require "city"

local MINUTE = 60000

City.VERSION = 3
City.PAY_DAY = { "CRON_TZ=America/New_York 0 4 * * *", catchup = true }
City.hold_festival, City.end_festival = nil, nil

function City:start_building(name, minutes)
  self.works:set("build", minutes * MINUTE, "finish_building", false, { name = name, reward = 5 })
end

function City:finish_building(building)
  self.state.gold = self.state.gold + building.reward
  self:level_up(building.name)
end

-- A festival that is on ends here. Dropping only its timer would leave the works hastened for ever.
City.STEPS[3] = function(entry)
  if entry.method == "end_festival" then
    return false
  elseif entry.kind == "group" and entry.key == "works" then
    entry.speed = 1
  elseif entry.method == "finish_building" then
    entry.arguments[1] = { name = entry.arguments[1], reward = 0 }
  elseif entry.key == "daily" then
    entry.rule = City.PAY_DAY
  end
end
