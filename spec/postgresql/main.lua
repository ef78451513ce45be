-- Usage: main.lua BIN. Starts the PostgreSQL whose programs are in BIN, on a socket of its own, and
-- runs the city example on it with four workers at once, which are killed on the way.
local cjson = require "cjson"
local process = require "spec.support.process"

local bin, folder = arg[1], process.temporary_folder()

-- PostgreSQL refuses to run as root.
local as_user = ""
if process.check "id -u" == "0\n" then
  as_user = "setpriv --reuid=nobody --regid=nogroup --clear-groups "
  process.check("chown nobody " .. folder)
end

local function run(program, arguments)
  return process.check(
    ("cd %s && %s%s/%s -D data %s"):format(folder, as_user, bin, program, arguments)
  )
end

run("initdb", "-U game -A trust --no-sync")
run("pg_ctl", ('-w -l log -o "-c listen_addresses= -c fsync=off -k %s" start'):format(folder))
local address = ("host=%s user=game dbname=postgres"):format(folder)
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
run("pg_ctl", "-w -m immediate stop")
process.check("rm -rf " .. folder)
assert(ok, result)
print(("PostgreSQL: %d effects happened once each, in order"):format(result))
