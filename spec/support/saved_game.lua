-- A random game whose callbacks add, replace, cancel, pause, hasten and chain their owner's timers.
-- All its state is plain data, so it can be saved with them and taken up by another process.
local timer = require "timer"

local Game = {}
Game.__index = Game

local KEYS = { "a", "b", "c", "d", 1, 2 }

function Game:random(most)
  self.state.seed = self.state.seed * 48271 % 2147483647
  return math.floor(self.state.seed % most) + 1
end

function Game:pick(list) return list[self:random(#list)] end

-- Mostly a few round numbers, so that there are many ties.
function Game:delay()
  local any = self:random(3000)
  return self:pick { 0, 50, 100, 100, 200, 400, 1000 / 60, any }
end

local actions = {}

function actions.add(game)
  game.timers:add(game:delay(), "call", false, game:random(1000), nil, { 0.1 })
end

function actions.set(game, key)
  local options = game:random(3) == 1
    and { every = game:delay() + 50, times = game:random(5), catchup = true }
  game.timers:set(key, game:delay(), "call", options, key)
end

function actions.dated(game, key, now)
  game.timers:set_at(key, now + math.floor(game:delay()) / 1000, "call", "at")
end

-- These make one call however long the absence, so they are for games whose absences are short.
function actions.slow(game, key)
  if game.state.short and game:random(2) == 1 then
    game.timers:set_cron(key, "TZ=Asia/Tokyo */5 * * * * *", "call", "cron")
  elseif game.state.short then
    game.timers:set(key, game:delay(), "call", { every = 9000, name = "slow" }, "slow")
  end
end

function actions.cancel(game, key) game.timers:cancel(key) end
function actions.pause(game, key) game.s:pause(game.timers:find(key)) end
function actions.resume(game, key) game.s:resume(game.timers:find(key)) end
function actions.reset(game, key)
  local id = game.timers:find(key)
  pcall(game.s.reset, game.s, id, game:delay())
end
function actions.hasten(game) game.timers:speed(game:pick { 1, 1, 2, 0.5, 1.3, 3 }) end
function actions.stun(game) return game:random(8) == 1 and game.timers:pause() end

local MIX = {
  "add",
  "add",
  "set",
  "set",
  "set",
  "dated",
  "cancel",
  "pause",
  "resume",
  "reset",
  "hasten",
  "stun",
}

function Game:act(now) actions[self:pick(MIX)](self, self:pick(KEYS), now) end

function Game:call(label, _, extra)
  local due, state = self.s:due(), self.state
  local left = self.timers:remaining(self:pick(KEYS)) or -1
  state.calls = state.calls + 1
  state.log = state.log
    .. ("%s %.3f %d %d\n"):format(label, due, left, extra and extra[1] == 0.1 and 1 or 0)
  for _ = 1, self:random(self.timers:count() < 12 and 3 or 2) - 1 do
    self:act(due)
  end
end

-- What the player does, between two stretches of time.
function Game:play()
  self.timers:resume()
  actions.slow(self, self:pick(KEYS))
  for _ = 1, 3 do
    self:act(self.s:walltime())
  end
end

local saved_game = {}

function saved_game.new_state(seed)
  return { seed = seed * 7919, short = seed % 2 == 0, log = "", calls = 0 }
end

-- A game on a new scheduler, at this wall time.
function saved_game.open(state, walltime, settings)
  local s = timer.new(settings)
  local game = setmetatable({ s = s, state = state }, Game)
  game.timers = s:group(game)
  s:walltime(walltime)
  s:on_error(function(err, traceback) error(err .. "\n" .. traceback, 0) end)
  return game
end

-- Logs in from JSON, plays, and logs out to JSON.
function saved_game.visit(json, text, walltime, settings, online_ms)
  local row = json.decode(text)
  local game = saved_game.open(row.state, walltime, settings)
  assert(select(2, game.timers:restore(row.timers)))
  game:play()
  if online_ms > 0 then
    game.s:advance(online_ms)
  end
  return json.encode { state = game.state, timers = game.timers:save() }
end

return saved_game
