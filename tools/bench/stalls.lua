-- The worst frames. Each figure is a list of ms, one for each frame: the runner takes each frame's
-- best of several identical runs, then the worst frame.
local libraries = require "tools.bench.libraries"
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

local function growth(mode, name, size)
  timer.speed(0)
  libraries[name]()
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

function stalls.growth_incremental(name, size) return growth("incremental", name, size) end
function stalls.growth_generational(name, size) return growth("generational", name, size) end

local function add_idle_timer(callback) timer.add(86400000, callback) end

local function closure_frames(mode, count, after_frame)
  collectgarbage(mode)
  local times = time_each(count, function()
    for index = 1, 100 do
      timer.add(index * 10, measure.fresh_callback(1))
    end
    timer.skip(16)
    timer.trigger()
    after_frame()
  end)
  timer.advance(1000)
  measure.check_calls(count * 100)
  return times
end

local function make_idle_closures(size, hold)
  timer.speed(0)
  for _ = 1, size do
    hold(measure.fresh_callback(1))
  end
end

-- A young collection has little to sweep here, so any scan of the idle callbacks would show.
function stalls.young(_, size)
  make_idle_closures(size, add_idle_timer)
  return { young = closure_frames("generational", 1000, function() collectgarbage "step" end) }
end

-- With `holder` "table" the idle closures are in no timer: that shows the collector's own pauses.
local function closures(mode, holder, size)
  local held = {}
  make_idle_closures(
    size,
    holder == "timers" and add_idle_timer or function(fn) held[#held + 1] = fn end
  )
  local name = ("%s_%s"):format(mode, holder)
  local times = closure_frames(mode, size // 40, measure.nothing)
  return { ["closures_" .. name] = times, ["full_" .. name] = measure.time(collectgarbage) / 1e6 }
end

for _, mode in ipairs { "incremental", "generational" } do
  for _, holder in ipairs { "timers", "table" } do
    stalls[mode .. "_" .. holder] = function(_, size) return closures(mode, holder, size) end
  end
end

return stalls
