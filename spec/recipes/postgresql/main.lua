-- Usage: main.lua BIN. Starts the PostgreSQL whose programs are in BIN, on a socket of its own, and
-- runs the city example on it with three workers at once, which are killed on the way.
local cjson = require "cjson"
local city = require "spec.support.city"
local postgresql = require "spec.support.postgresql"

local address, stop = postgresql.start(arg[1])
local driver = require("luasql.postgres").postgres()

local function through_jsonb(saved)
  local connection = assert(driver:connect(address))
  local cursor = assert(
    connection:execute(("SELECT '%s'::jsonb"):format(connection:escape(cjson.encode(saved))))
  )
  local text = cursor:fetch()
  cursor:close()
  connection:close()
  return cjson.decode(text)
end

-- Each check has a schema of its own, so the later ones meet the same names in other schemas.
local function in_schema(name)
  local connection = assert(driver:connect(address))
  assert(connection:execute("CREATE SCHEMA " .. name))
  connection:close()
  return ("postgresql:%s options=-csearch_path=%s"):format(address, name)
end

local ok, result = pcall(function()
  require "spec.support.round_trip"(through_jsonb)
  city.migrates(in_schema "old")
  local output, others_went_on = city.with_text(in_schema "cut", "caf\195")
  assert(output:find "city 3 failed" and others_went_on, output)
  return city.equals_online(in_schema "first", 3, 1)
    + city.equals_online(in_schema "second", 3, 2, 1 + 917 / 1024)
end)
stop()
assert(ok, result)
print(("PostgreSQL: %d effects happened once each, in order"):format(result))
