-- Usage: worker.lua DATABASE [DAYS]           on a simulated clock, until DAYS after the founding
--        worker.lua DATABASE live [SECONDS]   on the real clock, for ever or for that long
-- DATABASE is an SQLite file, or "postgresql:" and a connection string.
--
-- Wakes offline cities when they are due. Kill it at any moment and start it again, or start
-- several: each effect happens once, and in order. A city that fails is tried again later.
package.path = arg[0]:gsub("worker%.lua$", "?.lua;") .. package.path
local City = require "city"
local json = require "cjson"
local timer = require "timer"

local CITIES, FOUNDED, HOUR, DAY = 40, 1798200000, 3600, 86400
local is_live = arg[2] == "live"
local length = tonumber(is_live and (arg[3] or 1e10) or arg[2] or 7)
assert(arg[1] and length, "usage: worker.lua DATABASE [DAYS | live [SECONDS]]")
local last_moment = is_live and timer.walltime() + length or FOUNDED + length * DAY
local database = require("database").open(arg[1])
local wakes, calls = 0, 0

-- Each city gets a stopped scheduler of its own, so a failure leaves nothing behind.
local function scheduler_at(walltime)
  local scheduler = timer.new { speed = 0, queue = "heap" }
  scheduler:walltime(walltime)
  scheduler:on_error(function(err, traceback) error(tostring(err) .. "\n" .. traceback, 0) end)
  return scheduler
end

-- Returns all that is to be written for a city, as text.
local function encode(city)
  local row = city:row()
  return {
    state = json.encode(row.state),
    timers = json.encode(row.timers),
    due = row.timers.due,
    effects = city.effects,
  }
end

local function store(id, changes)
  database:run(
    "UPDATE cities SET state = ?, timers = ?, due = ? WHERE id = ?",
    changes.state,
    changes.timers,
    changes.due,
    id
  )
  for _, effect in ipairs(changes.effects) do
    database:run(
      "INSERT INTO effects VALUES (?, ?, ?, ?)",
      id,
      effect.number,
      effect.what,
      effect.due
    )
  end
end

local function found_cities()
  local scheduler = scheduler_at(is_live and timer.walltime() or FOUNDED)
  for id = 1, CITIES do
    database:run("INSERT INTO cities (id) VALUES (?)", id)
    store(id, encode(City.found(scheduler, id)))
  end
end

-- Touches no table, so that a city which fails has changed nothing. A city never goes back in time.
local function live_until(row, now)
  local saved = json.decode(row.timers)
  local scheduler = scheduler_at(math.max(now, saved.at + (saved.at_us or 0) / 1e6))
  local city, made = City.load(scheduler, { state = json.decode(row.state), timers = saved })
  local changes = encode(city)
  scheduler:close()
  return changes, made
end

local function put_off(id, attempts, now, cause)
  local wait = math.min(60 * 2 ^ attempts, DAY)
  io.stderr:write(("city %d failed, and is tried again in %.0f s: %s\n"):format(id, wait, cause))
  database:run("UPDATE cities SET due = ? WHERE id = ?", now + wait, id)
  database:run("INSERT INTO failures VALUES (?, ?)", id, attempts + 1)
end

-- Load, restore, save, commit. False if no city meets the condition.
local function wake(condition, value, choose_time)
  return database:transaction(function()
    local row = database:take_city(condition, value)
    if not row then
      return false
    end
    local id, now = tonumber(row.id), choose_time(tonumber(row.due))
    local ok, changes, made = pcall(live_until, row, now)
    if row.attempts then
      database:run("DELETE FROM failures WHERE city = ?", id)
    end
    if ok then
      store(id, changes)
      wakes, calls = wakes + 1, calls + made
    else
      put_off(id, tonumber(row.attempts or 0), now, tostring(changes))
    end
    return true
  end)
end

local function work_live()
  local function now() return timer.walltime() end
  while now() < last_moment do
    if not wake("due <= ?", now(), now) then
      timer.add(250, timer.stop) -- a game server may store a city that is due sooner than any other
      timer.run()
    end
  end
end

-- The worker comes up to six hours late. In the end the players log in, and see all that happened.
local function work_simulated()
  local function late(due) return math.min(math.ceil(due) + math.random(6 * HOUR), last_moment) end
  repeat
  until not wake("due <= ?", last_moment, late)
  for id = 1, CITIES do
    wake("id = ?", id, function() return last_moment end)
  end
end

local function show_last_effects()
  local last =
    tonumber(database:run("SELECT MAX(number) AS last FROM effects WHERE city = 1").last or 0)
  for number = math.max(last - 5, 1), last do
    local row = database:run("SELECT * FROM effects WHERE city = 1 AND number = ?", number)
    print(os.date("!  %a %H:%M UTC  ", math.floor(tonumber(row.due))) .. row.what)
  end
end

database:prepare(found_cities)
local work = is_live and work_live or work_simulated
work()
print(
  ("%d wakes of offline cities made %d calls. The last effects in city 1:"):format(wakes, calls)
)
show_last_effects()
