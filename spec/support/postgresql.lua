-- A PostgreSQL of the tests' own, on a socket file.
local process = require "spec.support.process"

local postgresql = {}

-- Returns its address, and a function that stops it.
function postgresql.start(bin)
  local folder = process.temporary_folder()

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
  return address,
    function()
      run("pg_ctl", "-w -m immediate stop")
      process.check("rm -rf " .. folder)
    end
end

return postgresql
