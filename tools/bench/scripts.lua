-- Tasks and the calendar.
local calendar = require "timer.calendar"
local measure = require "tools.bench.measure"
local timer = require "timer"

local scripts = {}

function scripts.tasks(_, size)
  local s, sleep = timer.new { speed = 0 }, timer.sleep
  local function patrol(delay)
    for _ = 1, 5 do
      sleep(delay)
      measure.callback()
    end
  end
  local delays = measure.delays(size, 1, 10000)
  local before = measure.resident()
  for _, delay in ipairs(delays) do
    s:spawn(patrol, delay)
  end
  local bytes = measure.resident() - before
  local time = measure.time(s.advance, s, 50000)
  measure.check_calls(size * 5)
  return { task = time / size / 5, task_bytes = bytes / size }
end

-- Failing callbacks with much data among the loaded modules, over the same without.
function scripts.errors(_, size)
  local function fail_often()
    for _ = 1, 1000 do
      timer.add(0, function() error "failed" end)
    end
    return measure.time(timer.trigger)
  end
  timer.on_error(measure.nothing)
  local without = fail_often()
  package.loaded.rows = {}
  for index = 1, size do
    package.loaded.rows["row" .. index] = index
  end
  return { errors = fail_often() / without }
end

local function time_rule(text)
  local rule, now = calendar.rule(text), os.time()
  return measure.time(function()
    for step = 1, 1000 do
      assert(rule:next(now + step * 86399 * 40) > rule:previous(now + step * 86399 * 40))
    end
  end) / 2000 / 1000
end

local function idle_trigger()
  return measure.time(function()
    for _ = 1, 10000 do
      timer.trigger()
    end
  end) / 10000
end

function scripts.calendar(_, size)
  local figures = { usual_rule = 0 }
  for _, text in ipairs { "0 5 * * *", "*/5 * * * *", "0 20 * * SAT", "@monthly", "0 0 L * *" } do
    figures.usual_rule = math.max(figures.usual_rule, time_rule(text))
  end
  timer.at(os.time() + 86400, measure.callback)
  local with_one = idle_trigger()
  for index = 2, size do
    timer.at(os.time() + 86400 + index, measure.callback)
  end
  figures.waiting = idle_trigger() / with_one
  measure.check_calls(0)
  return figures
end

return scripts
