-- Usage: worker.lua DATABASE [DAYS]
-- DATABASE is an SQLite file, or "postgresql:" and a connection string.
--
-- Wakes offline cities when they are due, until DAYS after their founding. Kill it at any moment
-- and start it again, or on PostgreSQL start several: each effect happens once, and in order.
package.path = arg[0]:gsub("worker%.lua$", "?.lua;") .. package.path
local City = require "city"
local json = require "cjson"
local timer = require "timer"

local CITIES, FOUNDED, HOUR = 40, 1798200000, 3600
local last_moment = FOUNDED + (tonumber(arg[2]) or 7) * 24 * HOUR
local postgresql = arg[1]:match "^postgresql:(.*)"
local database = assert(
  postgresql and require("luasql.postgres").postgres():connect(postgresql)
    or require("luasql.sqlite3").sqlite3():connect(arg[1])
)

-- Runs a statement with its ?s filled in, and returns the first row, if there is one.
local function sql(statement, ...)
  local values, position = { ... }, 0
  local result = assert(database:execute((statement:gsub("%?", function()
    position = position + 1
    local value = values[position]
    return type(value) == "string" and "'" .. database:escape(value) .. "'"
      or value and ("%.3f"):format(value)
      or "NULL"
  end))))
  if type(result) ~= "number" then
    local row = result:fetch({}, "a")
    result:close()
    return row
  end
end

-- A server would use its own scheduler. This one stands at a chosen time, so that days take
-- moments.
local function scheduler_at(walltime)
  local scheduler = timer.new { speed = 0, queue = "heap" }
  scheduler:walltime(walltime)
  scheduler:on_error(error) -- nothing is committed then
  return scheduler
end

-- The state and the timers go into one row, so a crash can never leave them disagreeing.
local function store(city)
  local id, saved = city.state.id, city.timers:save()
  sql(
    "UPDATE cities SET state = ?, timers = ?, due = ? WHERE id = ?",
    json.encode(city.state),
    json.encode(saved),
    saved.due,
    id
  )
  for _, effect in ipairs(city.effects) do
    sql("INSERT INTO effects VALUES (?, ?, ?, ?)", id, effect.number, effect.what, effect.due)
  end
  city.scheduler:close()
end

local function found_cities()
  sql "BEGIN"
  sql [[CREATE TABLE IF NOT EXISTS cities
    (id INTEGER PRIMARY KEY, state TEXT, timers TEXT, due DOUBLE PRECISION)]]
  sql "CREATE INDEX IF NOT EXISTS cities_by_due ON cities (due)"
  sql [[CREATE TABLE IF NOT EXISTS effects
    (city INTEGER, number INTEGER, what TEXT, due DOUBLE PRECISION)]]
  for id = 1, sql "SELECT id FROM cities LIMIT 1" and 0 or CITIES do
    sql("INSERT INTO cities (id) VALUES (?)", id)
    store(City.found(scheduler_at(FOUNDED), id))
  end
  sql "COMMIT"
end

-- Load, restore, save, commit. Returns the calls made, or nil if no city is due.
local function wake_a_city()
  sql "BEGIN"
  local lock = postgresql and " FOR UPDATE SKIP LOCKED" or ""
  local row = sql("SELECT * FROM cities WHERE due <= ? ORDER BY due LIMIT 1" .. lock, last_moment)
  local calls
  if row then
    local lateness = math.random(6 * HOUR) -- a worker may come hours after the due time
    local now = math.min(math.ceil(tonumber(row.due)) + lateness, last_moment)
    local city = City.open(scheduler_at(now), json.decode(row.state))
    calls = city.timers:restore(json.decode(row.timers))
    store(city)
  end
  sql "COMMIT"
  return calls
end

if not postgresql then
  sql "PRAGMA journal_mode = WAL"
  sql "PRAGMA synchronous = NORMAL"
end
if not (postgresql and sql "SELECT 1 FROM pg_tables WHERE tablename = 'effects'") then
  found_cities()
end
local wakes, calls = 0, 0
for made in wake_a_city do
  wakes, calls = wakes + 1, calls + made
end
print(
  ("%d wakes of %d offline cities made %d calls. The last of city 1:"):format(wakes, CITIES, calls)
)
for back = 5, 0, -1 do
  local row = sql(
    [[SELECT * FROM effects
      WHERE city = 1 AND number = (SELECT MAX(number) FROM effects WHERE city = 1) - ?]],
    back
  )
  print(row and os.date("!  %a %H:%M UTC  ", math.floor(tonumber(row.due))) .. row.what or "")
end
