-- A service that holds the cities of some players while they are online.
local City = require "city"
local cluster = require "skynet.cluster"
local queue = require "skynet.queue"
local skynet = require "skynet"
local timer = require "timer"

local store = tonumber((...))
local cities, is_closing = {}, false
local locks = setmetatable({}, { __mode = "v" }) -- a lock lasts while a coroutine is using it

-- Runs `action(id, ...)` under the player's lock. A blocked callback is half-way through a change,
-- and may need the lock itself; so the lock is let go while one is waited for.
local function when_idle(id, action, ...)
  local lock, result = locks[id] or queue(), nil
  locks[id] = lock
  while true do
    local is_done = lock(function(...)
      if cities[id] and cities[id].timers:busy() > 0 then
        return false
      end
      result = action(id, ...)
      return true
    end, ...)
    if is_done then
      return result
    end
    skynet.sleep(1)
  end
end

-- A real game would store the city's effects in the same write; this one logs them.
local function take_row(city)
  for _, effect in ipairs(city.effects) do
    skynet.error(("city %d %s"):format(city.state.id, effect.what))
  end
  city.effects = {}
  return city:row()
end

local function write(id, row) skynet.call(store, "lua", "write", id, row) end

-- The calls of a restore run on this coroutine, so they may take the lock that it holds.
local function enter(id, row)
  cities[id] = row and City.load(timer.default(), row) or City.found(timer.default(), id)
end

-- Nothing blocks between the save and the clear, so no call is both made and saved.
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

local players = {}

function players.login(id)
  local row = not cities[id] and skynet.call(store, "lua", "read", id)
  if is_closing or row and row.node then
    return is_closing and "error: shutting down" or "error: moved to " .. row.node
  elseif not cities[id] then
    enter(id, row)
  end
  return "welcome"
end

function players.status(id)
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

function players.hurry(id) return cities[id] and cities[id]:hurry() and "hurried" or "refused" end

function players.logout(id) return cities[id] and leave(id) and "saved" or "offline" end

function players.autosave(id) return cities[id] and write(id, take_row(cities[id])) end

-- The stored row says where the player has gone before it is sent. If the other node does not
-- answer, the player is on neither, and never on both; the same command then sends the row again.
function players.move(id, node)
  local row = cities[id] and leave(id, node) or skynet.call(store, "lua", "read", id)
  if not row or row.node ~= node then
    return "offline"
  end
  cluster.call(node, "@server", "arrive", id, row)
  return "moved"
end

function players.arrive(id, row)
  local known = skynet.call(store, "lua", "read", id)
  assert(not is_closing, "shutting down")
  if not known or (known.state.moves or 0) < row.state.moves then
    assert(not cities[id], "this node has a city of its own with that id")
    row.node = nil
    write(id, row)
    enter(id, row)
  end
end

-- The ids are copied, because players come and go while this waits.
local function for_everyone(action)
  local ids, failures = {}, 0
  for id in pairs(locks) do
    ids[id] = true -- a login that is in progress
  end
  for id in pairs(cities) do
    ids[id] = true
  end
  for id in pairs(ids) do
    failures = failures + (pcall(when_idle, id, action) and 0 or 1)
  end
  return failures == 0
end

local service = {}

-- Timers name their methods, so those that are running call the new code.
function service.reload() assert(loadfile(package.searchpath("city", package.path)))(City) end

-- Ties the date to the clock, and lives through the time. No lock is held, so callbacks may take
-- any.
function service.shift(seconds)
  timer.walltime(timer.walltime())
  timer.advance(seconds * 1000)
end

function service.shutdown()
  is_closing = true
  assert(for_everyone(players.logout), "some players could not be saved")
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.info_func(timer.blocked)
  skynet.dispatch("lua", function(_, _, command, id, ...)
    if service[command] then
      return skynet.retpack(service[command](id))
    end
    skynet.retpack(when_idle(id, players[command], ...))
  end)
  skynet.fork(function() -- on skynet's own clock, which a shift does not move
    while not is_closing do
      skynet.sleep(tonumber(skynet.getenv "autosave_seconds") * 100)
      for_everyone(players.autosave)
    end
  end)
end)
