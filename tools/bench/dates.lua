-- Many calendar timers at once.
local civil = require "timer.calendar.civil"
local measure = require "tools.bench.measure"
local timer = require "timer"

local NOON, RULE, BUDGET = 1798200030, "CRON_TZ=America/New_York * * * * *", { ms = 1 }

local dates = {}

local function at_noon(queue)
  local s = timer.new { speed = 0, queue = queue }
  s:walltime(NOON)
  return s
end

local function add_crons(s, count)
  for _ = 1, count do
    s:cron(RULE, measure.callback)
  end
end

function dates.crons(_, size)
  local s, plain = at_noon(), at_noon()
  add_crons(at_noon(), 1)
  local closures = measure.time(function()
    for index = 1, size do
      plain:add(1 + index % 60000, measure.fresh_callback(1))
    end
  end)
  plain:close()
  local before = measure.in_use(s)
  local adding = measure.time(add_crons, s, size)
  local figures = { cron_add = adding / closures, cron_bytes = (measure.in_use(s) - before) / size }
  local seek, searches = civil.seek, 0
  function civil.seek(...)
    searches = searches + 1
    return seek(...)
  end
  figures.cron_both = (adding + measure.time(s.advance, s, 60000)) / size
  measure.check_calls(size)
  figures.cron_searches = searches
  figures.cron_small_step = measure.time(
    function() s:trigger(s:walltime(s:walltime() - 0.001) and BUDGET) end
  ) / 1e6
  s:walltime(NOON + 7200)
  figures.cron_after_step = measure.time(s.trigger, s, BUDGET) / 1e6
  return figures
end

-- The first trigger after they all fall due, on the system's date and on a set one.
function dates.together(_, size)
  local worst = 0
  for _, s in ipairs { timer.new(), at_noon() } do
    local due = s:walltime()
    for _ = 1, size do
      s:at(due, measure.nothing)
    end
    collectgarbage()
    worst = math.max(worst, measure.time(s.trigger, s, BUDGET) / 1e6)
    s:close()
  end
  return { dates_together = worst }
end

function dates.schedulers(_, size)
  local rooms = {}
  for index = 1, size do
    rooms[index] = at_noon "heap"
    add_crons(rooms[index], 1)
  end
  local time = measure.time(function()
    for _, s in ipairs(rooms) do
      s:walltime(NOON - 0.001)
      s:trigger(BUDGET)
    end
  end)
  return { date_step = time / size }
end

return dates
