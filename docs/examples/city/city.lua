-- The game: a city with a build queue, raids and a daily reset. It knows nothing of databases, and
-- cannot tell whether its timers run on time or during a restore.
local MINUTE = 60000

local City = {}
City.__index = City

-- `state` is plain data. What happens is appended to `city.effects`, for the caller to store.
function City.open(scheduler, state)
  local city = setmetatable({ scheduler = scheduler, state = state, effects = {} }, City)
  city.timers = scheduler:group(city)
  return city
end

function City.found(scheduler, id)
  local city = City.open(scheduler, { id = id, gold = 100, level = 0, raids = 0, effects = 0 })
  city.timers:set("build", (20 + id % 17) * MINUTE, "finish_building", false, "farm")
  city.timers:set("march", (45 + id % 29) * MINUTE, "raid", false, { camp = id % 5 })
  city.timers:set_cron("daily", "CRON_TZ=America/New_York 0 5 * * *", "reset_day")
  return city
end

function City:record(what)
  self.state.effects = self.state.effects + 1
  table.insert(
    self.effects,
    { number = self.state.effects, what = what, due = self.scheduler:due() }
  )
end

function City:finish_building(building)
  local state = self.state
  state.level = state.level + 1
  self:record(("%s reaches level %d"):format(building, state.level))
  self.timers:speed(state.level % 4 == 0 and 1.5 or 1) -- a festival, until the next one is built
  self.timers:set(
    "build",
    (60 + state.level % 7 * 30) * MINUTE,
    "finish_building",
    false,
    building == "farm" and "wall" or "farm"
  )
end

function City:raid(target)
  self.state.raids = self.state.raids + 1
  self:record(("raids camp %d"):format(target.camp))
  self.timers:set("march", 50 * MINUTE, "come_home", false, 10 * self.state.level)
end

function City:come_home(loot)
  local state = self.state
  state.gold = state.gold + loot
  self:record(("brings home %d gold"):format(loot))
  if state.raids < 3 then
    self.timers:set("march", 70 * MINUTE, "raid", false, { camp = state.gold % 5 })
  end
end

function City:reset_day()
  self.state.raids = 0
  self:record "starts a new day"
  if not self.timers:find "march" then
    self.timers:set("march", 30 * MINUTE, "raid", false, { camp = 0 })
  end
end

return City
