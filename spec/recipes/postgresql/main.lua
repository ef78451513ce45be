-- Usage: main.lua BIN. Starts the PostgreSQL whose programs are in BIN, on a socket of its own, and
-- runs the city example on it with four workers at once, which are killed on the way.
local cjson = require "cjson"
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

local ok, result = pcall(function()
  require "spec.support.round_trip"(through_jsonb)
  return require "spec.support.city"(
    "postgresql:" .. address,
    function() return driver:connect(address) end,
    4
  )
end)
stop()
assert(ok, result)
print(("PostgreSQL: %d effects happened once each, in order"):format(result))
