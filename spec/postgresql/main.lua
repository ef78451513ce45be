-- Usage: main.lua BIN. Starts the PostgreSQL whose programs are in BIN, on a socket of its own, and
-- runs the city example on it with four workers at once, which are killed on the way.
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
local ok, result = pcall(
  require "spec.support.city",
  "postgresql:" .. address,
  function() return driver:connect(address) end,
  4
)
run("pg_ctl", "-w -m immediate stop")
process.check("rm -rf " .. folder)
assert(ok, result)
print(("PostgreSQL: %d effects happened once each, in order"):format(result))
