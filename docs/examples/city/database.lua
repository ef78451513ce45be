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
  [[CREATE TABLE IF NOT EXISTS letters
    (city INTEGER, date BIGINT, sender INTEGER, number INTEGER, method TEXT, amount INTEGER)]],
  "CREATE INDEX IF NOT EXISTS letters_by_date ON letters (date)",
  "CREATE INDEX IF NOT EXISTS letters_by_city ON letters (city, date)",
  "CREATE INDEX IF NOT EXISTS cities_by_due ON cities (due)",
  "CREATE INDEX IF NOT EXISTS effects_by_city ON effects (city, number)",
}

-- SQLite does not wait for a lock while it changes its journal, so this does.
local function use_write_ahead_log(self)
  local give_up = os.time() + 60
  repeat
    local ok, err = pcall(self.run, self, "PRAGMA journal_mode = WAL")
    assert(ok or err:find "locked" and os.time() < give_up, err)
  until ok
end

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
    use_write_ahead_log(self)
    self:run "PRAGMA synchronous = NORMAL"
  end
  return self
end

-- A whole number has no decimals: PostgreSQL would not use an integer's index for 7.000.
function Database:literal(value)
  if type(value) == "string" then
    assert(not value:find("\0", 1, true), "SQL text cannot hold a NUL")
    return "'" .. assert(self.connection:escape(value)) .. "'"
  end
  return value and (value % 1 == 0 and "%.0f" or "%.3f"):format(value) or "NULL"
end

-- Runs a statement with its ?s filled in, and returns a list of its rows.
function Database:rows(statement, ...)
  local values, position, rows = { ... }, 0, {}
  local result = assert(self.connection:execute((statement:gsub("%?", function()
    position = position + 1
    return self:literal(values[position])
  end))))
  while type(result) ~= "number" do
    local row, err = result:fetch({}, "a")
    assert(not err, err)
    if not row then
      break
    end
    rows[#rows + 1] = row
  end
  return rows
end

-- The same, for the first row if there is one.
function Database:run(statement, ...) return self:rows(statement, ...)[1] end

-- With `alone`, no other worker's transaction runs at the same time; in SQLite none ever does. If
-- `body` raises, the process ends, and the database undoes the rest.
function Database:transaction(body, alone)
  local lock = alone and "pg_advisory_xact_lock" or "pg_advisory_xact_lock_shared"
  self:run(self.is_postgresql and ("BEGIN; SELECT %s(1)"):format(lock) or "BEGIN IMMEDIATE")
  local result = body()
  self:run "COMMIT"
  return result
end

-- As pcall, inside a transaction. If `body` raises, what it wrote is undone.
function Database:attempt(body, ...)
  self:run "SAVEPOINT attempt"
  local ok, result = pcall(body, ...)
  if not ok then
    self:run "ROLLBACK TO attempt"
  end
  return ok, result
end

-- Ends a SELECT from `cities`, so that it locks its row and passes over those of other workers.
function Database:skip_locked()
  return self.is_postgresql and " FOR UPDATE OF cities SKIP LOCKED" or ""
end

-- Makes the tables and calls `set_up`, if the database is new or has no letters yet.
function Database:prepare(set_up)
  local has_letters = self.is_postgresql
      and "SELECT 1 FROM pg_tables WHERE tablename = 'letters' AND schemaname = current_schema()"
    or "SELECT 1 FROM sqlite_master WHERE name = 'letters'"
  self:transaction(function()
    if not self:run(has_letters) then
      for _, statement in ipairs(SCHEMA) do
        self:run(statement)
      end
      set_up()
    end
  end, true)
end

return Database
