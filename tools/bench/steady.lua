-- A steady game at 16 ms frames, with about four timers for each entity. Each second, an entity has
-- one repeating think, 0.5 refreshes of an idle kick, 0.5 buffs set by key with an argument, 0.25
-- time-outs (95% of them cancelled four frames later), and a 1 in 60 chance of being replaced. Each
-- packet leaves garbage. The time that is measured includes the game's own code.
--
-- The narrow game has three buffs, with strings as keys and one method. The wide game has 200, with
-- integer ids as keys and 30 methods, and each entity uses three of them.
local measure = require "tools.bench.measure"

local FRAME, random = 16, math.random

local libraries = {}

function libraries.baseline() return require "tools.bench.baseline" end

function libraries.wheel()
  local timer = require "timer"
  timer.speed(0)
  return {
    group = timer.group,
    step = function(ms)
      timer.skip(ms)
      timer.trigger()
    end,
  }
end

-- luv's clock cannot be moved, so it sleeps through each frame, and its calls are not quite the
-- same.
function libraries.luv()
  local uv, Group, frame_end = require "luv", {}, 0
  Group.__index = Group
  function Group:set(key, ms, method, cyclic, argument)
    local owner = self.owner
    self[key] = self[key] or uv.new_timer()
    self[key]:start(ms, cyclic and ms or 0, function() owner[method](owner, argument) end)
  end
  function Group:cancel(key) return self[key] and self[key]:stop() end
  function Group:clear()
    for key, handle in pairs(self) do
      self[key] = key == "owner" and handle or handle:close()
    end
  end
  local function step(ms)
    uv.sleep(math.max(frame_end - uv.now(), 0))
    frame_end = math.max(frame_end, uv.now()) + ms
    uv.run "nowait"
  end
  return { group = function(owner) return setmetatable({ owner = owner }, Group) end, step = step }
end

local calls, sum = 0, 0

local Entity = {}
Entity.__index = Entity

function Entity:think()
  calls, self.thoughts = calls + 1, self.thoughts + 1
end
function Entity.kick()
  calls, sum = calls + 1, sum + 1000
end
function Entity.unbuff(_, power)
  calls, sum = calls + 1, sum + power
end
function Entity.time_out()
  calls, sum = calls + 1, sum + 7
end

local NARROW, WIDE =
  { keys = { "haste", "shield", "poison" }, methods = {} }, { keys = {}, methods = {} }
for buff = 1, 200 do
  local method = "unbuff_" .. buff % 30
  NARROW.methods[buff], WIDE.keys[buff], WIDE.methods[buff] = "unbuff", 1000 + 37 * buff, method
  Entity[method] = function(_, power)
    calls, sum = calls + 1, sum + power
  end
end

local function new_entity(library, buffs)
  local entity =
    setmetatable({ thoughts = 0, buff = random(#buffs.keys - 2), timers = false }, Entity)
  entity.timers = library.group(entity)
  entity.timers:set("think", 1000, "think", true)
  entity.timers:set("idle", 30000, "kick")
  return entity
end

-- Returns a function that plays one frame, and gives the number of events in it.
local function new_game(library, count, buffs)
  local keys, methods = buffs.keys, buffs.methods
  local entities, answers, frame, owed = {}, { {}, {}, {}, {} }, 0, 0
  for index = 1, count do
    entities[index] = new_entity(library, buffs)
    if math.floor(index * 62 / count) > math.floor((index - 1) * 62 / count) then
      library.step(FRAME) -- which spreads the thinks over a second
    end
  end
  return function()
    frame, owed = frame + 1, owed + count * FRAME / 1000 * 76 / 60
    local answered, events = answers[frame % 4 + 1], math.floor(owed)
    for index = #answered, 1, -1 do
      answered[index].timers:cancel "request"
      answered[index] = nil
    end
    for _ = 1, events do
      local index, roll = random(count), random(7600)
      local entity, packet = entities[index], { frame, roll }
      if roll <= 3000 then
        entity.timers:set("idle", 30000, "kick")
      elseif roll <= 6000 then
        local buff = entity.buff + roll % 3
        entity.timers:set(keys[buff], 3000 + roll % 3 * 2000, methods[buff], false, packet[2] % 10)
      elseif roll <= 7500 then
        entity.timers:set("request", 5000, "time_out")
        answered[#answered + 1] = roll % 20 > 0 and entity or nil
      else
        entity.timers:clear()
        entities[index] = new_entity(library, buffs)
      end
    end
    owed = owed - events
    library.step(FRAME)
    return events
  end
end

local steady = {}

-- A library is named as the plan does: "luajit" is this module there, and "luajit_baseline" the
-- peer.
local function play_game(figure, buffs, name, size)
  local library = libraries[name == "luajit" and "wheel" or name:gsub("^luajit_", "")]()
  local play, events = new_game(library, math.floor(size / 4), buffs), 0
  for _ = 1, name == "luv" and 60 or 1000 do
    play()
  end
  local start, calls_before = os.clock(), calls
  for _ = 1, name == "luv" and 180 or math.max(2e7 / size, 600) do
    events = events + play()
  end
  local time = (os.clock() - start) * 1e9
  return {
    [figure] = time / (events + calls - calls_before),
    [figure .. "_outcome"] = calls * 1e6 + sum % 1e6,
  }
end

function steady.narrow(name, size) return play_game("narrow", NARROW, name, size) end

function steady.wide(name, size) return play_game("wide", WIDE, name, size) end

-- Bytes for a group with four keyed timers, of which one has an argument.
function steady.bytes(name, size)
  local library, entities = libraries[name](), {}
  for index = 1, math.floor(size / 4) do
    entities[index] = setmetatable({ timers = false }, Entity)
  end
  local in_use = name == "luv" and measure.resident or measure.in_use
  local before = in_use()
  for _, entity in ipairs(entities) do
    entity.timers = library.group(entity)
    entity.timers:set("think", 1000, "think", true)
    entity.timers:set("idle", 30000, "kick")
    entity.timers:set("request", 5000, "time_out")
    entity.timers:set("haste", 2000 + random(6000), "unbuff", false, 1)
  end
  return { group_bytes = (in_use() - before) / #entities }
end

-- Nothing in this process has loaded the module yet.
function steady.load() return { load = measure.time(require, "timer") / 1e6 } end

return steady
