-- A random script of every kind of call, in which callbacks, tasks and the error handler act too.
-- It checks that nothing runs early or after a cancel, and returns all else that could be seen.
local calendar = require "timer.calendar"
local timer = require "timer"

local NOON, MOST_CALLBACK_ACTIONS = 1798200000, 2000
local rule = calendar.rule("*/7 * * * * *", { utc_offset = "Z" })

local Game = {}
Game.__index = Game

function Game:note(value) self.log[#self.log + 1] = tostring(value) end

function Game:pick(list) return list[self.random(#list)] end

function Game:delay() return (self.random(2 ^ self.random(18)) - 1) / self.random(2) end

function Game:any_id() return self.ids[#self.ids + 1 - self.random(50)] end

function Game:owner() return self.random(2) == 1 and self.s or self:pick(self.groups) end

function Game:options()
  local random = self.random
  local name = random(2) == 1 and "named"
  return random(3) == 1
    and { every = self:delay() + 1, times = random(6), catchup = random(2) == 1, name = name }
end

function Game:keep(id, not_before)
  self.ids[#self.ids + 1], self.not_before[id] = id, not_before
end

function Game:maybe_act()
  if self.random(4) == 2 and self.spare_actions > 0 then
    self.spare_actions = self.spare_actions - 1
    self:act()
  end
end

function Game:called(...)
  local id, missed = self.s:current()
  if self.s:now() < self.not_before[id] then
    self.broken = "a timer ran early, or after its cancel"
  end
  self:note(table.concat({ self.s:now(), self.s:due(), missed, ... }, " "))
  self:maybe_act()
  if self.random(20) == 2 then
    error(self)
  end
end

local function task_body(game)
  for _ = 1, 4 do
    game:note(timer.sleep(game:delay()))
    game:maybe_act()
  end
end

local actions = {}

function actions.add(game)
  local delay, callback = game:delay(), Game.called
  if game.random(2) == 1 then
    callback = function(...) Game.called(...) end
  end
  local id = game.random(4) == 1
      and game:owner():add(delay, callback, game:options(), game, 1, 2, #game.ids)
    or game:owner():add(delay, callback, game:options(), game, #game.ids)
  game:keep(id, game.s:now() + delay)
end

function actions.dated(game)
  local owner, time = game:owner(), game.s:walltime() + game:delay() / 1000
  local is_cron = game.random(8) == 2
  game:keep(
    owner[is_cron and "cron" or "at"](owner, is_cron and rule or time, Game.called, game),
    0
  )
end

function actions.keyed(game)
  local group, key, delay = game:pick(game.groups), game:pick { "a", "b", 1, 2 }, game:delay()
  local old, roll = group:find(key) or false, game.random(6)
  game.not_before[old] = math.huge
  if roll == 1 then
    return group:cancel(key)
  elseif roll == 2 then
    return game:keep(group:set_at(key, game.s:walltime() + delay / 1000, "called"), 0)
  elseif roll == 3 then
    return game:keep(group:set_cron(key, rule, "called"), 0)
  end
  game:keep(group:set(key, delay, "called", game:options(), #game.ids), game.s:now() + delay)
end

-- No speed is above 1, so that a delay stays the least time that a timer waits.
function actions.own_time(game)
  local group = game:pick(game.groups)
  if game.random(2) == 1 then
    return group:speed(game:pick { 1, 1, 0.9, 0.5, 0.01 })
  end
  return (pcall(group.move, group, game.groups[game.random(5)]))
end

function actions.shorten(game)
  local group, key = game:pick(game.groups), game:pick { "a", "b", 1, 2 }
  local row = group:info(key) or {}
  game.not_before[row.id or false] = 0
  game:note(tostring(row.ends_at) .. " " .. tostring(row.duration))
  return group:shorten(key, game:delay() - game:delay())
end

function actions.cancel(game)
  local id = game:any_id() or false
  game.not_before[id] = math.huge
  return game.s:cancel(id)
end

function actions.reset(game)
  local id, delay = game:any_id(), game:delay() + 1
  local ok, moved = pcall(game.s.reset, game.s, id, delay, game:options())
  if ok and moved then
    game.not_before[id] = game.s:now() + delay
  end
  return ok and moved
end

function actions.by_id(game)
  return game.s[game:pick { "pause", "resume", "remaining" }](game.s, game:any_id())
end

function actions.group(game)
  local group = game:pick(game.groups)
  return group[game:pick { "count", "clear", "pause", "resume", "resume" }](group)
end

function actions.spawn(game) game.tasks[game.random(4)] = game:owner():spawn(task_body, game) end

function actions.task(game)
  local task = game.tasks[game.random(4)]
  return task and task[game:pick { "wake", "cancel" }](task)
end

function actions.rare(game)
  local s, roll = game.s, game.random(12)
  return roll == 1 and s:walltime(s:walltime() + game.random(41) - 21)
    or roll == 2 and s:skip(game:delay() / 64)
    or roll == 3 and #s:profile(game.random(2) == 1) >= 0
    or roll == 4 and game.random(8) == 2 and s:clear()
    or roll == 5 and s:current() and (pcall(s.trigger, s))
end

local MIX = {
  "add",
  "add",
  "add",
  "add",
  "dated",
  "shorten",
  "cancel",
  "reset",
  "by_id",
  "group",
  "spawn",
  "task",
  "rare",
  "keyed",
  "own_time",
}

function Game:act() self:note(actions[self:pick(MIX)](self)) end

function Game:frame()
  local s, random = self.s, self.random
  for _ = 1, random(8) do
    self:act()
  end
  s:skip(random(3) == 1 and self:delay() / 8 or 0)
  self:note(random(2) == 1 and s:advance(random(300)) or s:trigger { calls = random(9) })
  assert(not self.broken, self.broken)
end

-- `random(n)` gives 1 to n. Returns the log as text, and the scheduler.
return function(queue, random, frames)
  local s = timer.new { speed = 0, queue = queue }
  local game =
    setmetatable({ s = s, random = random, log = {}, ids = {}, not_before = {}, tasks = {} }, Game)
  game.spare_actions, game.groups = MOST_CALLBACK_ACTIONS, { s:group(game), s:group(game) }
  game.groups[3] = game.groups[1]:group()
  s:walltime(NOON)
  s:on_error(function(err, traceback)
    game.broken = err ~= game and tostring(err) .. traceback or game.broken
    game:maybe_act()
  end)
  for _ = 1, frames do
    game:frame()
  end
  local list = s:list()
  assert(#list == s:count())
  for _, row in ipairs(list) do
    game:note(row.remaining)
  end
  return table.concat(game.log, "\n"), s
end
