-- The game: a city with a build queue, festivals that hasten it, raids, shields and daily pay. It
-- knows nothing of databases or hosts, and cannot tell whether its timers fire on time or during a
-- restore. To reload it, run this file with the old class as its argument.
--
-- A city never changes another. It writes a letter, which is a method to call there on a later
-- date.
local MINUTE, HOUR = 60000, 3600000

local City = type((...)) == "table" and ... or {}
City.__index = City

-- The shortest march, in ms. No letter arrives sooner than this after it was written.
City.NOTICE = 30 * MINUTE

City.PAY_DAY = { "CRON_TZ=America/New_York 0 5 * * *", catchup = true }

-- A state has the version of the code that saved it. A step brings each entry of an older save up
-- to the version that it is listed under: see update.lua.
City.VERSION, City.STEPS = 2, {}

-- These methods cannot lead to a letter, so they can wait until the city wakes for another reason.
local QUIET = { "finish_building", "end_festival", "reset_day", "come_home", "shield_ends" }

-- `state` is plain data. The caller stores what is appended to `city.effects` and `city.letters`.
function City.open(scheduler, state)
  local city = setmetatable({ state = state, effects = {}, letters = {} }, City)
  city.timers = scheduler:group(city)
  city.works = city.timers:set_group "works" -- which a festival hastens
  city.army = city.timers:set_cooldown("army", 8 * HOUR, 3)
  return city
end

function City.found(scheduler, id)
  local state = { id = id, version = City.VERSION, gold = 100, level = 0, effects = 0 }
  local city = City.open(scheduler, state)
  city:start_building("farm", 20 + id % 17)
  city.timers:set("march", (45 + id % 29) * MINUTE, "raid", false, { camp = id % 5 })
  city.timers:set_cron("daily", City.PAY_DAY, "reset_day")
  return city
end

-- Returns the city, having lived through its absence, and how many timers fired.
function City.load(scheduler, row)
  local city, version = City.open(scheduler, row.state), row.state.version or 1
  assert(version <= City.VERSION, "a later version of the game saved this city")
  local function migrate(entry)
    for later = version + 1, City.VERSION do
      if City.STEPS[later] and City.STEPS[later](entry) == false then
        return false
      end
    end
  end
  local fired = city.timers:restore(row.timers, { migrate = version < City.VERSION and migrate })
  if version == 1 then
    city:upgrade()
  end
  city.state.version = City.VERSION
  return city, fired
end

-- The state and the timers go into one write, so that a crash cannot leave them disagreeing.
-- `force` is for a shutdown that has timed out.
function City:row(force)
  return { state = self.state, timers = self.timers:save { wake_except = QUIET, force = force } }
end

-- The first version of the game hastened the whole city, and started its raids each morning.
function City:upgrade()
  self.timers:speed(1)
  self.timers:set_cron("daily", City.PAY_DAY, "reset_day")
  if not self.timers:find "march" then
    self:plan_raid()
  end
end

function City:record(what)
  self.state.effects = self.state.effects + 1
  table.insert(self.effects, { number = self.state.effects, what = what, due = self.timers:when() })
end

function City:start_building(name, minutes)
  self.works:set("build", minutes * MINUTE, "finish_building", false, name)
end

function City:level_up(name)
  local level = self.state.level + 1
  self.state.level = level
  self:record(("%s reaches level %d"):format(name, level))
  self:start_building(name == "farm" and "wall" or "farm", 60 + level % 7 * 30)
end

function City:finish_building(name)
  self:level_up(name)
  if self.state.level % 4 == 0 then
    self:hold_festival()
  end
end

function City:hold_festival()
  self.works:speed(1.5)
  self.timers:set("festival", 2 * HOUR, "end_festival")
end

function City:end_festival() self.works:speed(1) end

-- A letter's date is in Unix milliseconds.
function City:send(to, method, amount)
  local march = City.NOTICE + (1 + (self.state.id + to) % 20) * MINUTE
  self.state.letters = (self.state.letters or 0) + 1
  table.insert(self.letters, {
    city = to,
    date = math.floor(self.timers:when() * 1000 + 0.5) + march,
    sender = self.state.id,
    number = self.state.letters,
    method = method,
    amount = amount,
  })
end

function City:receive(letter) self[letter.method](self, letter.amount, letter.sender) end

function City:meet_rival(id) self.state.rival = id end

-- A city with no rival raids the bandits' camps.
function City:plan_raid()
  local wait = math.max(2 * HOUR, self.army:remaining())
  local target = self.state.rival and { city = self.state.rival } or { camp = self.state.gold % 5 }
  self.timers:set("march", wait, "raid", false, target)
end

function City:raid(target)
  local has_army = self.army:try()
  if has_army and target.city then
    self:record(("marches on city %d"):format(target.city))
    self:send(target.city, "defend", 10 * self.state.level)
  elseif has_army then
    self:record(("raids camp %d"):format(target.camp))
    self.timers:add(50 * MINUTE, "come_home", false, 10 * self.state.level)
  end
  self:plan_raid()
end

-- A city that is robbed gets a shield, and sometimes wants revenge.
function City:defend(strength, attacker)
  local loot = 0
  if self.timers:find "shield" then
    self:record(("stops the raid of city %d with its shield"):format(attacker))
  else
    loot = math.min(strength, math.floor(self.state.gold / 2))
    self.state.gold = self.state.gold - loot
    self.state.rival = loot % 7 == 0 and attacker or self.state.rival
    self:record(("loses %d gold to city %d"):format(loot, attacker))
    self:raise_shield(6 + loot % 7)
  end
  self:send(attacker, "come_home", loot)
end

function City:raise_shield(hours) self.timers:set("shield", hours * HOUR, "shield_ends") end

function City:shield_ends() self:record "lowers its shield" end

function City:come_home(loot)
  self.state.gold = self.state.gold + loot
  self:record(("brings home %d gold"):format(loot))
end

function City:reset_day()
  self.state.gold = self.state.gold + 50
  self:record "collects its daily pay"
end

function City:log_in() self.state.last_login = self.timers:when() end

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
