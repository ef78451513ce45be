-- The worst frames. Each figure is a list of times in ms, one a frame: the runner takes each frame's
-- best of several identical runs, then the worst frame.
local measure = require "spec.bench.measure"
local timer = require "timer"

local stalls = {}

-- The list is made first, so that growing it is not in any frame.
local function time_each(count, frame)
  local times = {}
  for index = 1, count do
    times[index] = 0.0
  end
  collectgarbage()
  for index = 1, count do
    times[index] = measure.time(frame, index) / 1e6
  end
  return times
end

local function frames(count, budget)
  return time_each(count, function()
    timer.skip(16)
    timer.trigger(budget)
  end)
end

function stalls.cascade(_, size)
  timer.speed(0)
  measure.fill(nil, measure.delays(size, 600000, 1200000))
  local times = frames(1200000 // 16)
  measure.check_calls(size)
  return { cascade = times }
end

function stalls.one_deadline(_, size)
  timer.speed(0)
  measure.fill(nil, measure.delays(size, 600000, 600000))
  local times = frames(600000 // 16 + size // 1000, { calls = 1000 })
  measure.check_calls(size)
  return { one_deadline = times }
end

local function growth(mode, size)
  timer.speed(0)
  collectgarbage(mode)
  local add, random, callback = timer.add, math.random, measure.callback
  local times = time_each(size // 100, function()
    for _ = 1, 100 do
      add(random(60000), callback)
    end
  end)
  timer.advance(60000)
  measure.check_calls(size)
  return { ["growth_" .. mode] = times }
end

function stalls.growth_incremental(_, size) return growth("incremental", size) end
function stalls.growth_generational(_, size) return growth("generational", size) end
function stalls.growth_stop(_, size) return growth("stop", size) end

-- The idle timers have a closure each. With `holder` "table" a plain Lua table holds those instead,
-- which shows what the collector costs with no idle timers at all.
local function closures(mode, holder, size)
  timer.speed(0)
  local held = {}
  for index = 1, size do
    local callback = measure.fresh_callback(1)
    if holder == "table" then held[index] = callback else timer.add(86400000 + index, callback) end
  end
  collectgarbage(mode)
  local count = size // 40
  local times = time_each(count, function()
    for index = 1, 100 do
      timer.add(index * 10, measure.fresh_callback(1))
    end
    timer.skip(16)
    timer.trigger()
  end)
  timer.advance(1000)
  measure.check_calls(count * 100)
  local name = ("%s_%s"):format(mode, holder)
  return { ["closures_" .. name] = times, ["full_" .. name] = measure.time(collectgarbage) / 1e6 }, held
end

for _, mode in ipairs { "incremental", "generational" } do
  for _, holder in ipairs { "timers", "table" } do
    stalls[mode .. "_" .. holder] = function(_, size) return closures(mode, holder, size) end
  end
end

return stalls
