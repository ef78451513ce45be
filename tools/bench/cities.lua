-- Usage: cities.lua POSTGRESQL_BIN. Prints the city worker's wakes a second, on the real clock,
-- with every row due.
local City = dofile "docs/examples/city/city.lua"
local Database = dofile "docs/examples/city/database.lua"
local json = require "cjson"
local postgresql = require "spec.support.postgresql"
local process = require "spec.support.process"
local timer = require "timer"

local SECONDS = 5

local function fill(address, count)
  local database, past = Database.open(address), timer.new { speed = 0 }
  past:walltime(os.time() - 2 * 3600)
  local city = City.found(past, 1)
  city:meet_rival(1)
  city.timers:set("march", 45 * 60000, "raid", false, { city = 1 }) -- so each wake writes a letter
  local row = city:row()
  database:prepare(function() end)
  database:run "DELETE FROM effects"
  database:run "DELETE FROM letters"
  database:run "DELETE FROM cities"
  database:run(
    [[WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < ?)
    INSERT INTO cities SELECT id, ?, ?, ? FROM ids]],
    count,
    json.encode(row.state),
    json.encode(row.timers),
    row.timers.due
  )
  database:run(database.is_postgresql and "VACUUM ANALYZE" or "ANALYZE")
  database.connection:close()
end

local function wakes_a_second(address, workers)
  local worker = ("%s docs/examples/city/worker.lua %s live %d & "):format(
    process.LUA,
    process.quote(address),
    SECONDS
  )
  local wakes = 0
  for count in process.check(worker:rep(workers) .. "wait"):gmatch "(%d+) wakes" do
    wakes = wakes + tonumber(count)
  end
  return wakes / SECONDS
end

local folder, server, stop = process.temporary_folder(), postgresql.start(arg[1])
local ok, message = pcall(function()
  print "| Wakes a second | Rows | One worker | Two workers |\n|---|--:|--:|--:|"
  for _, store in ipairs {
    { "SQLite", folder .. "/cities.db" },
    { "PostgreSQL", "postgresql:" .. server },
  } do
    for _, count in ipairs { 100000, 1000000 } do
      fill(store[2], count)
      print(
        ("| %s | %d | %.0f | %.0f |"):format(
          store[1],
          count,
          wakes_a_second(store[2], 1),
          wakes_a_second(store[2], 2)
        )
      )
    end
  end
end)
stop()
process.check("rm -rf " .. folder)
assert(ok, message)
