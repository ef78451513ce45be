-- Saving and restoring.
local cjson = require "cjson"
local measure = require "spec.bench.measure"
local timer = require "timer"

local OWNER = { tick = measure.callback }

local saving = {}

local function stopped()
  local s = timer.new { speed = 0 }
  s:walltime(1798200000)
  return s
end

-- Twenty timers of the kinds that a player has.
local function player(s)
  local group = s:group(OWNER)
  for index = 1, 6 do
    group:set("buff" .. index, 60000 * index, "tick", false, index)
    group:add(1000 * index, "tick", { times = 5, catchup = true }, 8, "fire")
    group:set_at(index, s:walltime() + 3600 * index, "tick", "barracks")
  end
  group:add(5000, "tick", true)
  group:set_cron("daily", "0 5 * * *", "tick")
  return group
end

local function each(count, action)
  return measure.time(function()
    for index = 1, count do
      action(index)
    end
  end) / count
end

function saving.owners(_, size)
  local s, groups = stopped(), {}
  local group = player(s)
  local saved = cjson.decode(cjson.encode(group:save()))
  local save = each(2000, function() group:save() end)
  local json = each(2000, function() cjson.decode(cjson.encode(saved)) end)
  for index = 1, size do
    groups[index] = s:group(OWNER)
  end
  local restore = each(size, function(index) groups[index]:restore(saved) end)
  assert(s:count() == 20 * (size + 1))
  return { save = save / 1000, restore = restore / 1000, json = json / 1000 }
end

function saving.overdue(_, size)
  local s = stopped()
  local group = s:group(OWNER)
  for _, delay in ipairs(measure.delays(size, 1, 60000)) do
    group:add(delay, "tick")
  end
  local saved, fresh = group:save(), s:group(OWNER)
  local time = measure.time(fresh.restore, fresh, saved, { away = 60000 })
  measure.check_calls(size)
  return { overdue = time / size }
end

return saving
