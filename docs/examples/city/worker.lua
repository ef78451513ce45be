-- Usage: worker.lua DATABASE [DAYS]           on a simulated clock, until DAYS after the founding
--        worker.lua DATABASE live [SECONDS]   on the real clock, for ever or for that long
-- DATABASE is an SQLite file, or "postgresql:" and a connection string. With --updated after it,
-- the worker runs the next version of the game, and takes over the cities of this one.
--
-- Wakes offline cities when they are due. Kill it at any moment and start it again, or start
-- several: each effect happens once, and in order. A city that fails is tried again later.
package.path = arg[0]:gsub("worker%.lua$", "?.lua;") .. package.path
local timer = require "timer"

local CITIES, FOUNDED, DAY = 40, 1798200000000, 86400000
if arg[2] == "--updated" then
  table.remove(arg, 2)
  require "update"
end
local is_live = arg[2] == "live"
local length = tonumber(is_live and (arg[3] or 1e10) or arg[2] or 7)
assert(arg[1] and length, "usage: worker.lua DATABASE [--updated] [DAYS | live [SECONDS]]")
local database = require("database").open(arg[1])
local world = require("world").open(database)

local function real_date() return math.floor(timer.walltime() * 1000) end

local function rest(ms)
  timer.add(ms, timer.stop)
  timer.run()
end

local function set_up()
  for id = 1, database:run "SELECT id FROM cities LIMIT 1" and 0 or CITIES do
    world:found(id, is_live and real_date() or FOUNDED)
  end
  world:introduce_rivals()
end

-- It keeps looking, since a game server may write an order at any time.
local function work_live()
  local last_moment = real_date() + length * 1000
  while real_date() < last_moment do
    local outcome = world:step(real_date())
    if outcome ~= "woke" then
      rest(outcome == "wait" and 1 or 250)
    end
  end
end

local function catch_up(date)
  repeat
    local outcome = world:step(date)
    if outcome == "wait" then
      rest(1)
    end
  until outcome == "done"
end

-- In the end the players log in, and see all that happened.
local function work_simulated()
  local last_moment = FOUNDED + math.floor(length * DAY)
  catch_up(last_moment)
  for _, row in ipairs(database:rows "SELECT id FROM cities") do
    world:order(tonumber(row.id), last_moment, "log_in")
  end
  catch_up(last_moment)
end

-- Shows what led up to the first raid that met a shield, in both cities.
local function show_a_shield()
  local stop =
    database:run "SELECT * FROM effects WHERE what LIKE 'stops%' ORDER BY due, city LIMIT 1"
  local rows = stop
    and database:rows(
      [[SELECT * FROM effects WHERE city IN (?, ?) AND due BETWEEN ? AND ?
      AND what NOT LIKE '%level%' ORDER BY due, city, number]],
      tonumber(stop.city),
      tonumber(stop.what:match "%d+"),
      stop.due - 4 * 3600,
      stop.due + 3600
    )
  for _, row in ipairs(rows or {}) do
    print(
      ("%s  city %s %s"):format(
        os.date("!  %a %H:%M UTC", math.floor(tonumber(row.due))),
        row.city,
        row.what
      )
    )
  end
end

database:prepare(set_up)
local work = is_live and work_live or work_simulated
work()
print(("%d wakes of offline cities fired %d timers."):format(world.wakes, world.fired))
show_a_shield()
