-- Runs in Tarantool, which switches C stacks in the middle of a call. It opens no socket.
local fiber = require "fiber"
local manual = require "spec.support.manual"
local timer = require "timer"

local function wait_until(condition)
  for _ = 1, 1000 do
    if condition() then
      return
    end
    fiber.sleep(0.01)
  end
  error "waited for ten seconds"
end

-- Two tasks wait in two fibers, and the first ends first.
local gates, own = { fiber.cond(), fiber.cond() }, {}
for index, gate in ipairs(gates) do
  fiber.create(timer.spawn, function()
    local task = timer.task()
    gate:wait()
    own[index] = task ~= nil and timer.task() == task
  end)
end
assert(timer.task() == nil and timer.busy() == 2)
for index, gate in ipairs(gates) do
  gate:signal()
  wait_until(function() return own[index] end)
  collectgarbage()
  assert(timer.task() == nil and timer.busy() == 2 - index)
end

-- A callback that waits is seen by no other fiber, with a host attached or without.
for _, is_hosted in ipairs { false, true } do
  local s, seen = timer.new { speed = 0 }, nil
  if is_hosted then
    require("timer.host").attach(s, { alarm = function() end })
  end
  local id = s:add(0, function()
    gates[1]:wait()
    seen = s:current()
  end, { name = "slow", times = 1, every = 1 })
  fiber.create(s.trigger, s)
  assert(s:current() == nil and s:trigger() == 0 and s:blocked()[1].name == "slow")
  gates[1]:signal()
  wait_until(function() return seen == id end)
end

-- In the manual's recipe, a slow save holds up no other timer.
local saves, beats = 0, 0
rawset(_G, "save_players", function()
  local before = beats
  wait_until(function() return beats > before + 2 end)
  saves = saves + 1
end)
assert(loadstring(manual.code("docs/hosts.md", "Tarantool")))()
timer.add(10, function() beats = beats + 1 end, true)
timer.skip(60000)
wait_until(function() return saves == 1 end)
assert(timer.stats().errors == 0)

-- Nor does the recipe's loop end when the handler raises.
local beats_before = beats
timer.on_error(function(err) error(err, 0) end)
timer.add(0, error, false, "an error that the test expects")
wait_until(function() return timer.stats().errors == 1 and beats > beats_before + 2 end)
print "Tarantool: fibers do not see each other's calls, and a slow save holds up no timer"
os.exit(0)
