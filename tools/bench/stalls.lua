-- The worst frames. Each figure is a list of ms, one for each frame: the runner takes each frame's
-- best of several identical runs, then the worst frame.
local measure = require "tools.bench.measure"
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

function stalls.cascade(_, size)
  timer.speed(0)
  measure.fill(nil, measure.delays(size, 600000, 1200000))
  local times = time_each(1200000 // 16, function()
    timer.skip(16)
    timer.trigger()
  end)
  measure.check_calls(size)
  return { cascade = times }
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

-- A young collection has little to sweep here, so any scan of the idle callbacks would show.
function stalls.young(_, size)
  timer.speed(0)
  for _ = 1, size do
    timer.add(86400000, measure.fresh_callback(1))
  end
  collectgarbage "generational"
  local times = time_each(1000, function()
    for index = 1, 100 do
      timer.add(index * 10, measure.fresh_callback(1))
    end
    timer.skip(16)
    timer.trigger()
    collectgarbage "step"
  end)
  timer.advance(1000)
  measure.check_calls(1000 * 100)
  return { young = times }
end

return stalls
