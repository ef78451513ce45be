-- The game: a city with a build queue, festivals that hasten it, raids on a cooldown, and daily
-- pay. It knows nothing of databases or hosts, and cannot tell whether its timers run on time or
-- during a restore. To reload it, run this file with the old class as its argument.
local MINUTE, HOUR = 60000, 3600000
local PAY_DAY = { "CRON_TZ=America/New_York 0 5 * * *", catchup = true }

local City = type((...)) == "table" and ... or {}
City.__index = City

-- Only a raid matters to other players, so only a raid wakes a city whose player is away.
local SAVING = { wake = { "raid" } }

-- `state` is plain data. What happens is appended to `city.effects`, for the caller to store.
function City.open(scheduler, state)
  local city = setmetatable({ state = state, effects = {} }, City)
  city.timers = scheduler:group(city)
  city.works = city.timers:set_group "works" -- which a festival hastens
  city.army = city.timers:set_cooldown("army", 8 * HOUR, 3)
  return city
end

function City.found(scheduler, id)
  local city = City.open(scheduler, { id = id, version = 2, gold = 100, level = 0, effects = 0 })
  city.works:set("build", (20 + id % 17) * MINUTE, "finish_building", false, "farm")
  city.timers:set("march", (45 + id % 29) * MINUTE, "raid", false, { camp = id % 5 })
  city.timers:set_cron("daily", PAY_DAY, "reset_day")
  return city
end

-- Returns the city, having lived through its absence, and the calls that this took.
function City.load(scheduler, row)
  local city = City.open(scheduler, row.state)
  local calls, caught_up = city.timers:restore(row.timers)
  assert(caught_up, "the absence has too many calls")
  if not city.state.version then
    city:upgrade()
  end
  return city, calls
end

-- The state and the timers go into one write, so that a crash cannot leave them disagreeing.
function City:row() return { state = self.state, timers = self.timers:save(SAVING) } end

-- The first version of the game hastened the whole city, and started its raids each morning.
function City:upgrade()
  self.state.version = 2
  self.timers:speed(1)
  self.timers:set_cron("daily", PAY_DAY, "reset_day")
  if not self.timers:find "march" then
    self:plan_raid()
  end
end

function City:record(what)
  self.state.effects = self.state.effects + 1
  table.insert(self.effects, { number = self.state.effects, what = what, due = self.timers:when() })
end

function City:finish_building(building)
  local level = self.state.level + 1
  self.state.level = level
  self:record(("%s reaches level %d"):format(building, level))
  self.works:set(
    "build",
    (60 + level % 7 * 30) * MINUTE,
    "finish_building",
    false,
    building == "farm" and "wall" or "farm"
  )
  if level % 4 == 0 then
    self:hold_festival()
  end
end

function City:hold_festival()
  self.works:speed(1.5)
  self.timers:set("festival", 2 * HOUR, "end_festival")
end

function City:end_festival() self.works:speed(1) end

function City:plan_raid()
  local wait = math.max(2 * HOUR, self.army:remaining())
  self.timers:set("march", wait, "raid", false, { camp = self.state.gold % 5 })
end

function City:raid(target)
  if self.army:try() then
    self:record(("raids camp %d"):format(target.camp))
    self.timers:add(50 * MINUTE, "come_home", false, 10 * self.state.level)
  end
  self:plan_raid()
end

function City:come_home(loot)
  self.state.gold = self.state.gold + loot
  self:record(("brings home %d gold"):format(loot))
end

function City:reset_day()
  self.state.gold = self.state.gold + 50
  self:record "collects its daily pay"
end

-- A player's order: ten gold take ten minutes off the building.
function City:hurry()
  local hurried = self.state.gold >= 10 and self.works:shorten("build", 10 * MINUTE)
  self.state.gold = self.state.gold - (hurried and 10 or 0)
  return hurried
end

-- What a client needs to draw its progress bars.
function City:progress()
  return {
    build = self.works:info "build",
    march = self.timers:info "march",
    next_army = self.army:next_charge(),
  }
end

return City
