-- Workloads on a stopped clock that is moved a frame at a time, which only this module can do.
local measure = require "tools.bench.measure"
local timer = require "timer"

local scenarios = {}

local function run_frames(s, count)
  for _ = 1, count do
    s:skip(16)
    s:trigger()
  end
end

function scenarios.frames(queue, size)
  local s = timer.new { speed = 0, queue = queue }
  measure.fill(s, measure.delays(size, 1, 60000))
  collectgarbage()
  local time = measure.time(run_frames, s, 60000 // 16)
  measure.check_calls(size)
  return { frames = time / size }
end

-- Each entity has a group with an AI tick, a heartbeat and two buffs; its AI resets the heartbeat,
-- and now and then it poisons another entity, or dies and is born again.
function scenarios.game(queue, size)
  local s, entities, operations = timer.new { speed = 0, queue = queue }, {}, 0
  local ai, poison, random = { every = 1000 }, { times = 3 }, math.random
  local think
  local function populate(entity)
    entity.timers:add(random(1000), think, ai, entity)
    entity.heartbeat = entity.timers:add(30000, error, false, "a heartbeat expired")
    entity.timers:add(random(10000), measure.nothing, false, entity)
    entity.timers:add(random(60000), measure.nothing, false, entity)
  end
  function think(entity)
    local roll = random(20)
    assert(s:reset(entity.heartbeat, 30000))
    operations = operations + 1
    if roll == 1 then
      operations = operations + entity.timers:clear() + 4
      populate(entity)
    elseif roll <= 4 then
      entities[random(#entities)].timers:add(500, measure.nothing, poison, entity)
      operations = operations + 1
    end
  end
  s:on_error(function(err) error(err, 0) end)
  for index = 1, size // 4 do
    entities[index] = { timers = s:group(), heartbeat = false }
    populate(entities[index])
  end
  local time = measure.time(run_frames, s, 5000 // 16)
  assert(s:stats().fired >= #entities * 4)
  return { game = time / (operations + s:stats().fired) }
end

return scenarios
