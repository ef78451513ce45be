-- Saving and restoring.
local cjson = require "cjson"
local measure = require "tools.bench.measure"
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

-- A room of 20 units with ten keyed timers each, at 60 Hz. A rewind restores a save on a new
-- scheduler, and plays seven frames again. Microseconds.
function saving.room()
  local function open(now)
    local s = timer.new { fps = 60, now = now }
    s:walltime(1798200000)
    return s, s:group(OWNER)
  end
  local s, room = open(0)
  for index, delay in ipairs(measure.delays(200, 100, 3000)) do
    room:set_group(index % 20):set("skill" .. index // 20, delay, "tick", true, index)
  end
  local step = each(6000, function() s:step() end)
  local saved = room:save()
  local rewind = each(500, function()
    local again, timers = open(s:now())
    timers:restore(saved, { away = 0 })
    again:step(7)
    assert(again:count() == 200)
  end)
  local save = each(500, function() room:save() end)
  return { room_step = step / 1000, room_save = save / 1000, room_rewind = rewind / 1000 }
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

-- Nanoseconds for each part, each of which has a cooldown and a timer that was reset to no delay.
function saving.parts(_, size)
  local s, ids = stopped(), {}
  local group, saved = s:group(OWNER), nil
  for key = 1, size do
    group:set_group(key):set_cooldown(1, 5000):try()
    ids[key] = group:set_group(key):add(1000, "tick")
  end
  measure.shuffle(ids)
  for _, id in ipairs(ids) do
    s:reset(id, 0)
  end
  local save = measure.time(function() saved = group:save() end)
  local list, fresh = measure.time(group.list, group), s:group(OWNER)
  local restore = measure.time(fresh.restore, fresh, saved, { away = 10 })
  measure.check_calls(size)
  return { parts_save = save / size, parts_list = list / size, parts_restore = restore / size }
end

-- Nanoseconds for each restore, with all of them blocked at once; and for other calls meanwhile.
function saving.blocked(_, size)
  local s, logins = stopped(), {}
  local owner = { tick = function() coroutine.yield() end }
  local group = s:group(owner)
  group:add(1, "tick")
  group:add(5000, "tick")
  local saved = group:save()
  require("timer.host").attach(s, { alarm = function() end })
  local start = each(size, function(index)
    logins[index] = coroutine.wrap(function() s:group(owner):restore(saved, { away = 10 }) end)
    logins[index]()
  end)
  assert(s:busy() == size)
  local list = measure.time(s.list, s) / size
  local when = coroutine.wrap(each)(10000, function() s:when() end)
  local group_move = each(1000, function() return group:move() or group:save() end)
  return {
    blocked_restore = start + each(size, function(index) logins[index]() end),
    blocked_list = list,
    blocked_when = when,
    blocked_move_and_save = group_move,
  }
end

return saving
