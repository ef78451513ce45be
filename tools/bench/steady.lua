-- A steady game at 16 ms frames, with about four timers for each entity. Each second, an entity has
-- one repeating think, 0.5 refreshes of an idle kick, 0.5 buffs set by key with an argument, 0.25
-- time-outs (95% of them cancelled four frames later), and a 1 in 60 chance of being replaced. Each
-- packet leaves garbage. The time that is measured includes the game's own code.
--
-- The narrow game has three buffs, with strings as keys and one method. The wide game has 200, with
-- integer ids as keys and 30 methods, and each entity uses three of them.
local measure = require "tools.bench.measure"
local turns = require "tools.bench.turns"

local FRAME, WARM_UP_FRAMES, random = 16, 450, math.random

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

-- Returns a function that plays one frame.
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
  end
end

local steady = {}

-- One side of a comparison, in `count` turns of about 30 ms. A small game's frames are too short to
-- time.
local function play_game(game, buffs, side, size, count)
  local play, times = new_game(libraries[side](), math.floor(size / 4), buffs), {}
  for _ = 1, WARM_UP_FRAMES do
    play()
  end
  local function timed_frame()
    local start = os.clock()
    play()
    times[#times + 1] = (os.clock() - start) * 1000
  end
  local frame = size > 1000 and timed_frame or play
  local seconds = turns.take(side == "wheel", count, function()
    for _ = 1, math.max(3e6 / size, 5) do
      frame()
    end
  end)
  table.sort(times)
  local name = game .. "_" .. side
  return {
    [name] = seconds,
    [name .. "_median"] = times[math.ceil(#times / 2)],
    [name .. "_worst"] = times[#times],
    [name .. "_calls"] = calls,
    [name .. "_sum"] = sum,
  }
end

function steady.narrow(...) return play_game("narrow", NARROW, ...) end

function steady.wide(...) return play_game("wide", WIDE, ...) end

-- Bytes for a group with four keyed timers, of which one has an argument.
function steady.bytes(name, size)
  local library, entities = libraries[name](), {}
  for index = 1, math.floor(size / 4) do
    entities[index] = setmetatable({ timers = false }, Entity)
  end
  local before = measure.in_use()
  for _, entity in ipairs(entities) do
    entity.timers = library.group(entity)
    entity.timers:set("think", 1000, "think", true)
    entity.timers:set("idle", 30000, "kick")
    entity.timers:set("request", 5000, "time_out")
    entity.timers:set("haste", 2000 + random(6000), "unbuff", false, 1)
  end
  return { group_bytes = (measure.in_use() - before) / #entities }
end

-- Nothing in this process has loaded the module yet.
function steady.load() return { load = measure.time(require, "timer") / 1e6 } end

return steady
