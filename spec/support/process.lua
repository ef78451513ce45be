-- Child processes, for what one Lua state cannot show of itself.
local process = { LUA = os.getenv "LUA" or "lua5.4" }

function process.quote(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

-- Returns all that a shell command printed, and its exit status. A sanitizer that was preloaded is
-- for Lua alone, and is part of `process.LUA`.
function process.run(command)
  local pipe = assert(io.popen("unset LD_PRELOAD; (" .. command .. '\n) 2>&1; echo "status $?"'))
  local output, status = pipe:read("*a"):match "^(.*)status (%d+)\n$"
  pipe:close()
  return output, tonumber(status)
end

-- As `run`, but raises unless the command succeeds.
function process.check(command)
  local output, status = process.run(command)
  assert(status == 0, ("%s\nended with status %d:\n%s"):format(command, status, output))
  return output
end

-- Runs Lua source, with the module loaded as `timer`. `prefix` goes before the command.
function process.lua(source, prefix)
  source = process.quote('local timer = require "timer" ' .. source)
  return process.check(("%s %s -e %s"):format(prefix or "", process.LUA, source))
end

-- Starts a server. Its `stop` ends it, and returns what it printed.
function process.start(command)
  local pipe = assert(io.popen("echo $$; exec timeout 300 env " .. command .. " 2>&1"))
  local id = pipe:read "*l"
  return {
    stop = function()
      process.run("kill " .. id)
      local output = pipe:read "*a"
      pipe:close()
      return output
    end,
  }
end

local ports_given = {}

-- A port of loopback that nothing listens on, and that has not been given before.
function process.free_port()
  local listener = assert(require("socket").bind("127.0.0.1", 0))
  local port = tonumber((select(2, listener:getsockname())))
  local is_new = not ports_given[port]
  listener:close()
  ports_given[port] = true
  return is_new and port or process.free_port()
end

function process.write(path, text)
  local file = assert(io.open(path, "w"))
  assert(file:write(text))
  file:close()
end

function process.temporary_folder() return (process.check("mktemp -d"):gsub("\n", "")) end

return process
