-- Add plus fire for each way that a game makes a timer. The floor makes the same call to an empty C
-- function, and then calls the callback with `lua_pcall` and the same arguments.
local measure = require "tools.bench.measure"
local native = require "native"
local timer = require "timer"

local TIMERS_IN_A_GROUP = 10

-- The call, and how many arguments its callback gets.
local FORMS = {
  shared = { "add(ms, fn)", 0 },
  closure = { "add(ms, closures[index])", 0 },
  group_one = { "g:add(ms, fn, false, e)", 1 },
  method = { "g:add(ms, 'think')", 1 },
  keyed = { "g:set(keys[index], ms, 'think')", 1 },
  options = { "g:add(ms, fn, options, e)", 1 },
}

local LOOP = [[
  local add, fn, options, delays, closures, keys, entities, groups = ...
  for index = 1, #delays do
    local ms = delays[index]
    %s
    %s
  end
]]

-- Returns a function that adds `size` timers. Those of one group are far apart, as in a game.
local function prepare(form, library, size)
  local Entity, EmptyGroup =
    { think = measure.callback }, { add = native.empty, set = native.empty }
  Entity.__index, EmptyGroup.__index = Entity, EmptyGroup
  local call, closures, keys, entities, groups = FORMS[form][1], {}, {}, {}, {}
  local count = math.floor(size / TIMERS_IN_A_GROUP)
  for index = 1, size do
    local first = (index - 1) % count + 1
    local entity = entities[first] or setmetatable({}, Entity)
    entities[index] = entity
    groups[index] = groups[first]
      or library == "floor" and native.object(EmptyGroup)
      or timer.group(entity)
    keys[index] = call:find "keys" and "buff" .. math.floor((index - 1) / count) or nil
    closures[index] = call:find "closures" and measure.fresh_callback(1) or nil
  end
  local locals = (call:find "g:" and "local g = groups[index] " or "")
    .. (call:find "%f[%w]e%f[%W]" and "local e = entities[index]" or "")
  local loop = assert((loadstring or load)(LOOP:format(locals, call)))
  local add, delays =
    library == "floor" and native.empty or timer.add, measure.delays(size, 1, math.min(size, 60000))
  return function()
    loop(add, measure.callback, { name = "ai" }, delays, closures, keys, entities, groups)
  end
end

local function fire(form, library, size)
  if library == "floor" then
    return native.pcall_each(
      measure.callback,
      size,
      (table.unpack or unpack)({ 1, 2, 3 }, 1, FORMS[form][2])
    )
  end
  for _ = 0, math.min(size, 60000) / 1000 do
    timer.skip(1000)
    timer.trigger()
  end
end

local calls = {}

for form in pairs(FORMS) do
  -- For callgrind, on a stopped clock.
  calls["count_" .. form] = function(library, size)
    timer.speed(0)
    local add = prepare(form, library, size)
    collectgarbage()
    native.counted(add)
    native.counted(fire, form, library, size)
    measure.check_calls(size)
    return {}
  end

  -- The clock runs while they are added, since reading it is part of the cost.
  calls["time_" .. form] = function(library, size)
    local add = prepare(form, library, size)
    local before = measure.resident()
    local adding = measure.time(add)
    local bytes = measure.resident() - before
    local firing = measure.time(fire, form, library, size)
    measure.check_calls(size)
    return {
      [form .. "_add"] = adding / size,
      [form .. "_fire"] = firing / size,
      [form .. "_bytes"] = bytes / size,
    }
  end
end

-- Resets and then cancels timers in groups, in random order.
function calls.change(_, size)
  local groups, ids, delays = {}, measure.delays(size, 1, 60000), measure.delays(size, 1, 60000)
  for index, delay in ipairs(ids) do
    local number = index % math.floor(size / TIMERS_IN_A_GROUP) + 1
    groups[number] = groups[number] or timer.group()
    ids[index] = groups[number]:add(delay, measure.callback, false, groups)
  end
  local function time_each(change)
    measure.shuffle(ids)
    return measure.time(function()
      for index = 1, size do
        change(ids[index], delays[index])
      end
    end) / size
  end
  local reset, cancel = time_each(timer.reset), time_each(timer.cancel)
  assert(timer.count() == 0)
  return { reset = reset, cancel = cancel }
end

-- A thousand tasks, each of which sleeps many times; the floor resumes as many plain coroutines.
function calls.count_sleep(library, size)
  local pause, threads = library == "floor" and coroutine.yield or timer.sleep, {}
  local function patrol()
    while true do
      pause(10)
    end
  end
  timer.speed(0)
  for index = 1, 1000 do
    threads[index] = library == "floor" and coroutine.create(patrol) or timer.spawn(patrol)
  end
  native.counted(function()
    local resume = coroutine.resume
    for _ = 1, library == "floor" and size / 1000 or 0 do
      for index = 1, 1000 do
        resume(threads[index])
      end
    end
    assert(library == "floor" or timer.advance(size / 100) == size)
  end)
  return {}
end

return calls
