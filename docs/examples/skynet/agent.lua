-- A service that holds the cities of some players while they are online.
--
-- Loading and storing a player take that player's lock. Ordinary requests wait for nothing, so the
-- callbacks of any player may send them.
require "gametime"
local City = require "city"
local patience = require "patience"
local queue = require "skynet.queue"
local skynet = require "skynet"
local timer = require "timer"

local store = tonumber((...))
local cities, is_closing = {}, false
local locks = setmetatable({}, { __mode = "v" }) -- a lock lasts while a coroutine is using it

local function locked(id, action, ...)
  local lock = locks[id] or queue()
  locks[id] = lock
  return lock(action, id, ...)
end

-- A blocked callback is half-way through a change, so a save waits for it. If that takes too long
-- the save raises, except at a shutdown. A real game would store the effects in the same write.
local function take_row(city)
  local is_idle = patience.wait_until(function() return city.timers:busy() == 0 end)
  local row = city:row(is_closing and not is_idle)
  for _, effect in ipairs(city.effects) do
    skynet.error(("city %d %s"):format(city.state.id, effect.what))
  end
  city.effects = {}
  return row
end

local function read(id) return skynet.call(store, "lua", "read", id) end

local function write(id, row) skynet.call(store, "lua", "write", id, row) end

-- Until the restore has ended, ordinary requests find the player offline.
local function enter(id, row)
  cities[id] = row and City.load(timer.default(), row) or City.found(timer.default(), id)
end

-- Nothing blocks between the save and the clear, so no timer both fires and is saved.
local function leave(id, node)
  local row = take_row(cities[id])
  cities[id].timers:clear()
  cities[id], row.node = nil, node
  row.state.moves = (row.state.moves or 0) + (node and 1 or 0)
  local ok, err = pcall(write, id, row)
  if not ok then
    enter(id, row)
    error(err, 0)
  end
  return row
end

-- Commands that run under the player's lock

local stored = {}

function stored.login(id)
  local row = not cities[id] and read(id)
  if is_closing or row and row.node then
    return is_closing and "error: shutting down" or "error: moved to " .. row.node
  elseif not cities[id] then
    enter(id, row)
  end
  return "welcome"
end

function stored.logout(id) return cities[id] and leave(id) and "saved" or "offline" end

function stored.autosave(id) return cities[id] and write(id, take_row(cities[id])) end

function stored.arrive(id, row)
  local known = read(id)
  assert(not is_closing, "shutting down")
  if not known or (known.state.moves or 0) < row.state.moves then
    assert(not cities[id], "this node has a city of its own with that id")
    row.node = nil
    write(id, row)
    enter(id, row)
  end
end

-- Runs an action for each of these players, all at the same time, and logs those that fail.
-- Returns how many did.
local function for_each(ids, action)
  local caller, left, failures = coroutine.running(), #ids, 0
  for _, id in ipairs(ids) do
    skynet.fork(function()
      local ok, err = pcall(locked, id, action)
      if not ok then
        failures = failures + 1
        skynet.error(("player %d failed: %s"):format(id, err))
      end
      left = left - 1
      return left == 0 and skynet.wakeup(caller)
    end)
  end
  if left > 0 then
    skynet.wait(caller)
  end
  return failures
end

-- The players who are online; and, if asked for, those whose login is in progress.
local function list_players(with_logins)
  local ids = {}
  for id in pairs(cities) do
    ids[#ids + 1] = id
  end
  for id in pairs(with_logins and locks or {}) do
    ids[#ids + 1] = not cities[id] and id or nil
  end
  return ids
end

-- The other commands

local commands = {}

function commands.status(id)
  local city = cities[id]
  local build = city and city:progress().build
  return build
      and ("level %d, gold %d, building until %.0f, of %d ms"):format(
        city.state.level,
        city.state.gold,
        build.ends_at,
        build.duration
      )
    or "offline"
end

function commands.hurry(id) return cities[id] and cities[id]:hurry() and "hurried" or "refused" end

-- The stored row says where the player has gone before it is sent. If the other node does not
-- answer, the player is on neither, and never on both; the same command then sends the row again.
function commands.move(id, node)
  local row = locked(id, function() return cities[id] and leave(id, node) or read(id) end)
  if not row or row.node ~= node then
    return "offline"
  end
  return patience.ask_node(node, "arrive", id, row) and "moved" or "error: no answer from " .. node
end

-- Timers name their methods, so those that are running call the new code.
function commands.reload() assert(loadfile(package.searchpath("city", package.path)))(City) end

-- Players sit out a shift of the date. They then live through it as an absence, in order.
function commands.step_out()
  local ids = list_players(false)
  for_each(ids, stored.logout)
  return ids
end

function commands.step_in(ids) for_each(ids, stored.login) end

function commands.shutdown()
  is_closing = true
  return for_each(list_players(true), stored.logout)
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.info_func(timer.blocked)
  skynet.dispatch("lua", function(_, _, command, id, ...)
    if stored[command] then
      return skynet.retpack(locked(id, stored[command], ...))
    end
    skynet.retpack(commands[command](id, ...))
  end)
  skynet.fork(function()
    while not is_closing do
      skynet.sleep(tonumber(skynet.getenv "autosave_seconds") * 100)
      for_each(list_players(false), stored.autosave)
    end
  end)
end)
