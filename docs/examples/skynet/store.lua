-- Stands in for a database: one file for each player, which a rename replaces in one step.
local skynet = require "skynet"

local function path_of(id) return ("%s/%d.city"):format(skynet.getenv "data", id) end

local commands = {}

function commands.read(id)
  local file <close>, message, code = io.open(path_of(id), "rb")
  assert(file or code == 2, message) -- only a missing file means a new player
  return file and skynet.unpack(file:read "a")
end

function commands.write(id, row)
  local file = assert(io.open(path_of(id) .. ".new", "wb"))
  assert(file:write(skynet.packstring(row)))
  assert(file:close())
  assert(os.rename(path_of(id) .. ".new", path_of(id)))
end

skynet.start(function()
  skynet.dispatch("lua", function(_, _, command, ...) skynet.retpack(commands[command](...)) end)
end)
