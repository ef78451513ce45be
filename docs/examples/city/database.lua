-- The cities' tables, in SQLite or PostgreSQL. `address` is a file, or "postgresql:" and a
-- connection string.
local Database = {}
Database.__index = Database

local SCHEMA = {
  [[CREATE TABLE IF NOT EXISTS cities
    (id INTEGER PRIMARY KEY, state TEXT, timers TEXT, due DOUBLE PRECISION)]],
  [[CREATE TABLE IF NOT EXISTS effects
    (city INTEGER, number INTEGER, what TEXT, due DOUBLE PRECISION)]],
  "CREATE TABLE IF NOT EXISTS failures (city INTEGER PRIMARY KEY, attempts INTEGER)",
  "CREATE INDEX IF NOT EXISTS cities_by_due ON cities (due)",
  "CREATE INDEX IF NOT EXISTS effects_by_city ON effects (city, number)",
}

function Database.open(address)
  local postgresql = address:match "^postgresql:(.*)"
  local driver = postgresql and require("luasql.postgres").postgres()
    or require("luasql.sqlite3").sqlite3()
  local self = setmetatable(
    { connection = assert(driver:connect(postgresql or address)), is_postgresql = postgresql },
    Database
  )
  if postgresql then
    self:run "SET client_min_messages = warning"
  else
    self:run "PRAGMA busy_timeout = 60000"
    self:run "PRAGMA journal_mode = WAL"
    self:run "PRAGMA synchronous = NORMAL"
  end
  return self
end

-- A whole number has no decimals: PostgreSQL would not use an integer's index for 7.000.
function Database:literal(value)
  if type(value) == "string" then
    return "'" .. self.connection:escape(value) .. "'"
  end
  return value and (value % 1 == 0 and "%.0f" or "%.3f"):format(value) or "NULL"
end

-- Runs a statement with its ?s filled in, and returns the first row, if there is one.
function Database:run(statement, ...)
  local values, position = { ... }, 0
  local result = assert(self.connection:execute((statement:gsub("%?", function()
    position = position + 1
    return self:literal(values[position])
  end))))
  if type(result) ~= "number" then
    local row = result:fetch({}, "a")
    result:close()
    return row
  end
end

-- If `body` raises, the process ends, and the database undoes the rest.
function Database:transaction(body)
  self:run(self.is_postgresql and "BEGIN" or "BEGIN IMMEDIATE")
  local result = body()
  self:run "COMMIT"
  return result
end

-- Makes what is missing, and calls `fill` if there are no cities. Workers that start together take
-- turns.
function Database:prepare(fill)
  self:transaction(function()
    if self.is_postgresql then
      self:run "SELECT pg_advisory_xact_lock(1)"
    end
    -- Making an index locks its table even if it exists, which could deadlock with another worker.
    local is_ready = self.is_postgresql
      and self:run "SELECT 1 FROM pg_indexes WHERE indexname = 'effects_by_city'"
    for _, statement in ipairs(is_ready and {} or SCHEMA) do
      self:run(statement)
    end
    if not self:run "SELECT id FROM cities LIMIT 1" then
      fill()
    end
  end)
end

-- Locks and returns the first city that meets the condition and that no other worker has.
function Database:take_city(condition, value)
  local lock = self.is_postgresql and " FOR UPDATE SKIP LOCKED" or ""
  local attempts = "(SELECT attempts FROM failures WHERE city = id) AS attempts"
  return self:run(
    ("SELECT *, %s FROM cities WHERE %s ORDER BY due LIMIT 1%s"):format(attempts, condition, lock),
    value
  )
end

return Database
