-- A line server on LuaSocket's `select`, which sleeps until a packet comes or a timer is due.
-- Usage: server.lua [idle ms [attack ms]]. It prints its port; send it "attack". It ends once it
-- has long been empty, or on "shutdown".
local socket = require "socket"
local timer = require "timer"

local IDLE, ATTACK, EMPTY = tonumber(arg[1]) or 30000, tonumber(arg[2]) or 1000, 10000

local listener = assert(socket.bind("127.0.0.1", 0))
listener:settimeout(0)
local players, running = {}, true

local function stop() running = false end

local function drop(client, reason)
  client:send(reason .. "\n")
  client:close()
  players[client].timers:clear()
  players[client] = nil
end

local function accept()
  local client = listener:accept()
  if client then
    client:settimeout(0)
    local timers = timer.group()
    players[client] = {
      timers = timers,
      idle = timers:add(IDLE, drop, false, client, "kicked: idle"),
      attack = timer.cooldown(ATTACK),
    }
  end
end

local function serve(client, player)
  local line, problem, partial = client:receive("*l", player.partial)
  player.partial = partial
  if not line then
    return problem ~= "timeout" and drop(client, problem)
  end
  timer.reset(player.idle, IDLE)
  if line == "attack" then
    local allowed, wait = player.attack:try()
    client:send(allowed and "hit\n" or ("wait %d ms\n"):format(wait))
  elseif line == "shutdown" then
    stop()
  end
end

print((select(2, listener:getsockname())))
io.flush()
local closing = timer.add(EMPTY, stop)
while running do
  local watched = { listener }
  for client in pairs(players) do
    watched[#watched + 1] = client
  end
  for _, ready in ipairs((socket.select(watched, nil, timer.next_due() / 1000))) do
    if ready == listener then
      accept()
    else
      serve(ready, players[ready])
    end
  end
  if next(players) then
    timer.reset(closing, IDLE + EMPTY)
  end
  timer.trigger()
end
