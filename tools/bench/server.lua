-- A 60 Hz server on the real clock. Its entities think once a second, get buffs, die and log in
-- again. The game's own work is a few instructions, so a frame's time is the timer library's share
-- of it.
local native = require "native"
local timer = require "timer"

local FRAME_NS, LOGINS_A_FRAME, random = 1e9 / 60, 5, math.random

local backends = {}

function backends.wheel()
  local backend = { trigger = timer.trigger }
  function backend.open(entity) entity.timers = timer.group(entity) end
  function backend.set(entity, key, ms, name, cyclic) entity.timers:set(key, ms, name, cyclic) end
  function backend.clear(entity) entity.timers:clear() end
  return backend
end

-- A handle and a closure for each key, which are used again for as long as the entity lives.
function backends.luv()
  local uv = require "luv"
  local backend = { trigger = function() uv.run "nowait" end }
  function backend.open(entity) entity.timers = {} end
  function backend.set(entity, key, ms, method, cyclic)
    local handle = entity.timers[key] or uv.new_timer()
    entity.timers[key] = handle
    handle:start(ms, cyclic and cyclic.every or 0, function() entity[method](entity) end)
  end
  function backend.clear(entity)
    for key, handle in pairs(entity.timers) do
      handle:close()
      entity.timers[key] = nil
    end
  end
  return backend
end

local server = {}

function server.frames(library, size)
  local backend, Entity, entities, thoughts = backends[library](), {}, {}, 0
  local EACH_SECOND = { every = 1000 }
  Entity.__index = Entity
  function Entity:spawn() backend.set(self, "ai", random(1000), "think", EACH_SECOND) end
  function Entity:unbuff() self.buffed = false end
  function Entity:think()
    local roll = random(100)
    thoughts = thoughts + 1
    if roll == 1 then
      backend.clear(self)
      backend.set(self, "respawn", 3000, "spawn")
    elseif roll <= 11 then
      self.buffed = true
      backend.set(self, "buff", 5000, "unbuff")
    end
  end
  local function log_in(index)
    entities[index] = setmetatable({ buffed = false }, Entity)
    backend.open(entities[index])
    entities[index]:spawn()
  end
  for index = 1, size do
    log_in(index)
  end

  local warm_up, times = math.min(size // 100, 120), {}
  local frames, next_frame = size // 80, native.nanoseconds()
  for frame = 1, warm_up + frames do
    next_frame = math.max(next_frame + FRAME_NS, native.nanoseconds())
    repeat
    until native.nanoseconds() >= next_frame
    local start = native.nanoseconds()
    for _ = 1, LOGINS_A_FRAME do
      local index = random(size)
      backend.clear(entities[index])
      log_in(index)
    end
    backend.trigger()
    times[math.max(frame - warm_up, 1)] = (native.nanoseconds() - start) / FRAME_NS * 100
  end
  assert(thoughts > size * frames / 60 / 2)
  table.sort(times)
  return {
    share_median = times[#times // 2],
    share_high = times[math.ceil(#times * 0.999)],
    share_worst = times[#times],
  }
end

return server
