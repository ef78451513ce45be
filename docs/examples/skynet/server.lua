-- A game server for the city. It takes one command on each line, and answers with one line:
--
--   login ID, status ID, hurry ID, logout ID    a player's own
--   move ID NODE                                 hands the player to another node
--   reload                                       reloads city.lua, or the one in the data folder
--   shift SECONDS                                a tester's jump forward, on every node
--   shutdown                                     saves everyone, and ends the node
local cluster = require "skynet.cluster"
local game = require "gametime"
local patience = require "patience"
local skynet = require "skynet.manager"
local socket = require "skynet.socket"

local AGENTS, NODES = 2, { first = skynet.getenv "first", second = skynet.getenv "second" }
local FOR_A_PLAYER = { login = true, status = true, hurry = true, logout = true, move = true }

local agents = {}

-- Asks all agents at the same time, and returns their answers.
local function tell_agents(command, arguments)
  local request, answers = skynet.request(), {}
  for index, agent in ipairs(agents) do
    request:add { agent, "lua", command, arguments and arguments[index], index = index }
  end
  for asked, reply in request:select() do
    answers[asked.index] = assert(reply, "an agent has failed")[1]
  end
  return answers
end

local function ask_agent(command, id, ...)
  return skynet.call(agents[id % AGENTS + 1], "lua", command, id, ...)
end

local function shift_all_nodes(seconds)
  local missed = ""
  for node in pairs(NODES) do
    missed = missed .. (patience.ask_node(node, "shift", seconds) and "" or ", but not " .. node)
  end
  return "shifted" .. missed
end

-- If a player cannot be saved, the node stays up, so that nothing is lost.
local function shut_down()
  local failures = 0
  for _, count in ipairs(tell_agents "shutdown") do
    failures = failures + count
  end
  if failures > 0 then
    return ("error: %d of the players could not be saved; see the log"):format(failures)
  end
  skynet.timeout(10, skynet.abort)
  return "bye"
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
  elseif command == "reload" then
    skynet.cache.clear()
    return tell_agents "reload" and "reloaded"
  elseif command == "shutdown" then
    return shut_down()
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

function from_other_nodes.shift(seconds)
  local players = tell_agents "step_out"
  game.shift(seconds)
  tell_agents("step_in", players)
end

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
