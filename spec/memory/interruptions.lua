-- A task cannot be stranded. A script that spawns, sleeps, wakes and cancels is interrupted at each
-- of its steps in turn (every instruction, call and return, on every coroutine) by an error, a
-- finalizer that clears the group, or a trigger. Each task that opened its resource must close it
-- exactly once.
local timer = require "timer"

local interruptions = {
  error = function() error("interruption", 0) end,
  trigger = function(world) pcall(world.s.advance, world.s, 10) end,
  finalizer = function(world)
    setmetatable({}, { __gc = function() world.group:clear() end })
    collectgarbage()
  end,
}

-- The count is made by a C function, so that no interruption falls inside it.
local function body(world, closings)
  debug.sethook(world.step, "cr", 1)
  local _ <close> = setmetatable(closings, { __close = host.count })
  closings.open = true
  while true do
    timer.sleep(5)
  end
end

local function script(world)
  for index = 1, 3 do
    world.tasks[index] = world.group:spawn(body, world, world.closings[index])
  end
  world.tasks[1]:wake "early"
  world.s:advance(6)
  world.tasks[2]:cancel()
  world.group:clear()
end

local function new_world(interrupt, at)
  local s = timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }
  local world = { s = s, group = s:group(), tasks = {}, closings = { {}, {}, {} }, steps = 0 }
  function world.step()
    -- An error on entering `__close` itself stops that call, as it would in any coroutine.
    if debug.getinfo(2, "f").func ~= host.count then
      world.steps = world.steps + 1
      return world.steps == at and interrupt(world)
    end
  end
  s:on_error(
    function(err, traceback)
      world.broken = err ~= "interruption" and err .. traceback or world.broken
    end
  )
  s:on_earlier(function() return s:next_due() == 0 and s:trigger() end)
  return world
end

-- False once the script ends before step `at`.
local function survives(name, at)
  local world = new_world(interruptions[name], at)
  local ok, message = pcall(function()
    debug.sethook(world.step, "cr", 1)
    script(world)
    debug.sethook()
  end)
  debug.sethook()
  local reached, where = world.steps >= at, ("%s at step %d: "):format(name, at)
  world.steps = math.huge
  assert(ok or message == "interruption", message)
  assert(not world.broken, world.broken)
  world.group:clear()
  for index, closings in ipairs(world.closings) do
    assert((closings[1] or 0) <= 1, where .. "a task was closed twice")
    assert(closings[1] or not closings.open, where .. "a task was never closed")
    assert(
      not (world.tasks[index] and world.tasks[index]:cancel()),
      where .. "a task has not ended"
    )
  end
  assert(
    world.s:count() == 0 and not timer.task() and not world.s:current(),
    where .. "a timer is left"
  )
  host.check(world.s)
  return reached
end

for name in pairs(interruptions) do
  local at = 1
  while survives(name, at) do
    at = at + 1
  end
  assert(at > 100, "too few steps were tried")
end

-- Entities whose finalizers clear their groups, while other tasks are being cancelled.
local s, closings = timer.new { speed = 0 }, {}
local Entity = { __gc = function(entity) entity.timers:clear() end }
local function sleeper(count)
  local _ <close> = setmetatable(count, { __close = host.count })
  timer.sleep(1000)
end
s:on_error(error)
for index = 1, 20000, 2 do
  closings[index], closings[index + 1] = {}, {}
  local entity = setmetatable({ timers = s:group() }, Entity)
  entity.timers:spawn(sleeper, closings[index])
  s:spawn(sleeper, closings[index + 1]):cancel()
end
collectgarbage()
for _, count in ipairs(closings) do
  assert(count[1] == 1)
end
assert(s:count() == 0)
