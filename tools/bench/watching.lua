-- What it costs to watch a live scheduler, with `summary` and `stats`.
local measure = require "tools.bench.measure"
local timer = require "timer"

local watching = {}

local METHODS = { think = measure.callback, heal = measure.callback, kick = measure.callback }

-- Ten timers to an owner, with three methods among them.
local function add_methods(size)
  local names, group = { "think", "heal", "kick" }, nil
  for index, delay in ipairs(measure.delays(size, 1, 3600000)) do
    group = index % 10 == 1 and timer.group({}, METHODS) or group
    group:add(delay, names[index % 3 + 1])
  end
end

-- A closure for each timer. On a server that has run for long, they lie all over memory.
local function add_closures(size)
  local closures = {}
  for index = 1, size do
    closures[index] = measure.fresh_callback(1)
  end
  measure.shuffle(closures)
  for index, delay in ipairs(measure.delays(size, 1, 3600000)) do
    timer.add(delay, closures[index])
  end
end

local function summarize(kind, size)
  local rows, total = timer.summary(), 0
  for _, row in ipairs(rows) do
    total = total + row.count
  end
  assert(total == size)
  collectgarbage()
  collectgarbage "stop"
  local before = collectgarbage "count"
  local time = measure.time(timer.summary)
  return {
    ["summary_" .. kind] = time / 1e6,
    ["summary_garbage_" .. kind] = collectgarbage "count" - before,
  }
end

function watching.methods(_, size)
  timer.speed(0)
  add_methods(size)
  return summarize("methods", size)
end

function watching.closures(_, size)
  timer.speed(0)
  add_closures(size)
  return summarize("closures", size)
end

local function time_stats()
  return measure.time(function()
    for _ = 1, 1000 do
      timer.stats()
    end
  end) / 1e6
end

-- In µs: with no timer due, and with all of them due.
function watching.stats(_, size)
  timer.speed(0)
  add_methods(size)
  local on_time = time_stats()
  timer.skip(3600000)
  assert(timer.stats().overdue > 3000000)
  return { stats = on_time, stats_overdue = time_stats() }
end

return watching
