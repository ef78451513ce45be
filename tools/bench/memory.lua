-- How memory behaves over time.
local measure = require "tools.bench.measure"
local timer = require "timer"

local memory = {}

local in_use = measure.in_use

-- Lua bytes allocated for each timer that is added, reset, and cancelled or fired.
function memory.garbage(_, size)
  timer.speed(0)
  local ids = {}
  local function wave()
    for index = 1, size do
      ids[index] = timer.add(1 + index % 1000, measure.callback, false, index, ids, "three")
    end
    for index = 1, size, 2 do
      timer.reset(ids[index], 500)
      timer.cancel(ids[index + 1])
    end
    timer.advance(1000)
    measure.check_calls(math.floor(size / 2))
  end
  collectgarbage "stop"
  wave()
  local before = collectgarbage "count"
  wave()
  local grown = collectgarbage "count" - before -- read before the result's table is made
  return { garbage = grown * 1024 / size }
end

function memory.release(_, size)
  local ids = measure.delays(size, 1, 60000)
  local before = in_use()
  for index, delay in ipairs(ids) do
    ids[index] = timer.add(delay, measure.callback)
  end
  local peak = in_use() - before
  measure.shuffle(ids)
  for _, id in ipairs(ids) do
    assert(timer.cancel(id))
  end
  local left = in_use() - before
  measure.fill(nil, measure.delays(size, 1, 60000))
  for _, id in ipairs(ids) do
    assert(not timer.cancel(id), "a stale id reached a new timer")
  end
  return { release = 100 * left / peak }
end

-- One timer in a thousand outlives a peak.
function memory.pinned(_, size)
  timer.speed(0)
  local before = in_use()
  for index = 1, size do
    timer.add(index % 1000 == 0 and 1e9 or 1 + index % 60000, measure.nothing)
  end
  local peak = in_use() - before
  timer.advance(60000)
  return { pinned = 100 * (in_use() - before) / peak }
end

-- Frames that make garbage, with groups that the game has dropped, over the same with them held.
function memory.dropped(_, size)
  local groups = {}
  for index = 1, size do
    groups[index] = timer.group()
    groups[index]:add(1e9, measure.nothing)
  end
  local function frames()
    for index = 1, 30 * size do
      measure.nothing(tostring(index))
    end
  end
  frames()
  local held = measure.time(frames)
  for index = 1, size do
    groups[index] = nil
  end
  return { dropped = measure.time(frames) / held }
end

-- Packets arrive in random order, 1,000 for each client on average.
function memory.heartbeats(_, size)
  timer.speed(0)
  local ids, reset, random, early, most = {}, timer.reset, math.random, 0, 0
  for index = 1, math.floor(size / 10) do
    ids[index] = timer.add(60000, measure.callback)
  end
  for round = 1, 1000 do
    for _ = 1, #ids do
      reset(ids[random(#ids)], 60000)
    end
    timer.advance(1000)
    most = math.max(most, round % 10 == 0 and in_use() or 0)
    early = round == 100 and most or early
  end
  measure.check_calls(0)
  return { heartbeats = most / early }
end

return memory
