-- A game server for the city. It takes one command on each line, and answers with one line:
--
--   login ID, status ID, hurry ID, logout ID    a player's own
--   move ID NODE                                 hands the player to another node
--   reload                                       reloads city.lua, or a newer one in the data
-- folder
--   shift SECONDS                                a tester's jump forward, on every node
--   shutdown                                     saves everyone, and ends the node
local cluster = require "skynet.cluster"
local skynet = require "skynet.manager"
local socket = require "skynet.socket"

local AGENTS, NODES = 2, { first = skynet.getenv "first", second = skynet.getenv "second" }
local FOR_A_PLAYER = { login = true, status = true, hurry = true, logout = true, move = true }

local agents = {}

local function tell_agents(...)
  for _, agent in ipairs(agents) do
    skynet.call(agent, "lua", ...)
  end
end

local function ask_agent(command, id, ...)
  return skynet.call(agents[id % AGENTS + 1], "lua", command, id, ...)
end

local function shift_all_nodes(seconds)
  local missed = ""
  for node in pairs(NODES) do
    missed = missed
      .. (pcall(cluster.call, node, "@server", "shift", seconds) and "" or ", but not " .. node)
  end
  return "shifted" .. missed
end

local function answer(line)
  local command, number, node = line:match "^%s*(%a+)%s*(%d*)%s*(%a*)%s*$"
  number = number and #number < 10 and tonumber(number)
  if command == "move" and (not NODES[node] or node == skynet.getenv "node") then
    return "error: move needs the name of another node"
  elseif FOR_A_PLAYER[command] and number then
    return ask_agent(command, number, node)
  elseif command == "shift" and number then
    return shift_all_nodes(number)
  elseif command == "reload" or command == "shutdown" then
    skynet.cache.clear()
    tell_agents(command)
    return command == "shutdown" and skynet.timeout(10, skynet.abort) and "bye" or "reloaded"
  end
  return "error: unknown command, or it lacks a number"
end

local function serve(connection)
  socket.start(connection)
  for line in function() return socket.readline(connection) or nil end do
    local ok, text = pcall(answer, line)
    socket.write(connection, (ok and text or "error: see the log") .. "\n")
  end
  socket.close(connection)
end

local from_other_nodes = {}

function from_other_nodes.shift(seconds) tell_agents("shift", seconds) end
function from_other_nodes.arrive(id, row) return ask_agent("arrive", id, row) end

skynet.start(function()
  local store = skynet.newservice "store"
  for index = 1, AGENTS do
    agents[index] = skynet.newservice("agent", store)
  end
  skynet.dispatch(
    "lua",
    function(_, _, command, ...) skynet.retpack(from_other_nodes[command](...)) end
  )
  cluster.reload(NODES)
  cluster.register "server"
  cluster.open(skynet.getenv "node")
  socket.start(
    socket.listen("127.0.0.1", tonumber(skynet.getenv "port")),
    function(connection) skynet.fork(serve, connection) end
  )
end)
