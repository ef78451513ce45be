-- One of two nodes of a cluster on loopback. A player hops between them while its timers run, and
-- the first node prints every call that was made, on either.
local cluster = require "skynet.cluster"
local skynet = require "skynet.manager"
local timer = require "timer"

local here, other = skynet.getenv "here", skynet.getenv "other"
local TICKS, STEPS = 150, 60

local Player = {}
Player.__index = Player

function Player:tick(skipped, label)
  assert(skipped == nil and label[1] == "tick")
  table.insert(self.state.ticks, timer.due())
end

function Player:step(number)
  table.insert(self.state.steps, number)
  return number < STEPS and self.timers:set("step", 17, "step", false, number + 1)
end

local function new_player(state)
  local player = setmetatable({ state = state }, Player)
  player.timers = timer.group(player)
  return player
end

local function finish(state)
  print(
    ("ticks=%d steps=%s hops=%d"):format(#state.ticks, table.concat(state.steps, ","), state.hops)
  )
  io.flush()
end

local function stay_a_while(player)
  skynet.sleep(math.random(0, 8))
  local state, saved = player.state, player.timers:save()
  player.timers:clear()
  state.hops = state.hops + 1
  if saved.due or here ~= "first" then
    return cluster.send(other, "@node", "arrive", state, saved)
  end
  finish(state)
  cluster.send(other, "@node", "quit")
  skynet.sleep(20)
  skynet.abort()
end

local commands = { ping = function() skynet.retpack(true) end, quit = skynet.abort }

function commands.arrive(state, saved)
  local player = new_player(state)
  player.timers:restore(saved)
  stay_a_while(player)
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.dispatch("lua", function(_, _, command, ...) commands[command](...) end)
  cluster.reload {
    first = "127.0.0.1:" .. skynet.getenv "first",
    second = "127.0.0.1:" .. skynet.getenv "second",
  }
  cluster.register "node"
  cluster.open(here)
  if here == "first" then
    skynet.fork(function()
      while not pcall(cluster.call, other, "@node", "ping") do
        skynet.sleep(5)
      end
      local player = new_player { ticks = {}, steps = {}, hops = 0 }
      player.timers:add(10, "tick", { times = TICKS, catchup = true }, nil, { "tick" })
      player:step(1)
      stay_a_while(player)
    end)
  end
end)
