-- The blocking guarantees, and what only skynet can get wrong. Prints a line for each check.
local guarantees = require "spec.hosts.blocking_checks"
local skynet = require "skynet.manager"
local timer = require "timer"

local echo

local host = { attach = require("timer.skynet").attach, fork = skynet.fork }

function host.block() assert(skynet.call(echo, "lua", "echo") == "echo") end

function host.gate()
  local waiting, gate = {}, {}
  function gate.wait()
    waiting[#waiting + 1] = {}
    skynet.wait(waiting[#waiting])
  end
  function gate.open()
    local tokens = waiting
    waiting = {}
    for _, token in ipairs(tokens) do
      skynet.wakeup(token)
    end
  end
  return gate
end

local checks = guarantees.checks

-- A stray wake-up would cut this sleep short, or give this call another's answer.
local function fails_alone(world, s, cause)
  s:on_error(function(err)
    host.block()
    world.note(err)
  end)
  local raised = select(2, pcall(cause))
  local start = skynet.now()
  assert(skynet.sleep(3) == nil and skynet.now() - start >= 3)
  assert(skynet.call(echo, "lua", "mine") == "mine")
  world.pass(0)
  assert(tostring(world.log[1] or raised):find "would block", world.log[1] or raised)
end

local function holding(blocking_call)
  local _ <close> = setmetatable({}, { __close = blocking_call })
  return timer.task() and timer.sleep(100) or error "failed"
end

for name, call in pairs { call = host.block, sleep = function() skynet.sleep(1) end } do
  local causes = {
    ["a cancelled task's __close"] = function(s) s:spawn(holding, call):cancel() end,
    ["a failed callback's __close"] = function(s)
      s:add(0, holding, false, call)
      s:advance(0)
    end,
    ["an __index"] = function(s) s:group(setmetatable({}, { __index = call })):add(1, "save") end,
    ["a hook"] = function(s)
      local adapters = s:on_earlier(function() call() end)
      s:add(1, type, false, 1)
      s:on_earlier(adapters)
    end,
    ["a trigger that cannot yield"] = function(s)
      s:add(0, call)
      string.gsub("x", "x", function() s:trigger() end)
    end,
  }
  for place, cause in pairs(causes) do
    checks[("skynet.%s in %s fails alone"):format(name, place)] = function(world, s)
      fails_alone(world, s, function() cause(s) end)
    end
  end
end

checks["a scheduler that is not attached may block too"] = function(world, s)
  local room = timer.new { speed = 0 }
  room:add(5, host.block, { times = 2 })
  s:add(1, function() world.note(room:advance(10)) end)
  s:advance(1)
  assert(world.log[1] == "2")
end

checks["a heartbeat goes on beside a slow save, on the real clock"] = function()
  local detach, beats, saves, saving = host.attach(), 0, 0, false
  timer.add(10, function() beats = beats + 1 end, true)
  timer.add(20, function()
    assert(not saving)
    local beats_before = beats
    saving = true
    repeat
      skynet.sleep(5)
    until beats > beats_before
    saves, saving = saves + 1, false
  end, true)
  repeat
    skynet.sleep(1)
  until saves >= 3
  assert(timer.clear() == 2 and timer.stats().errors == 0)
  detach()
end

skynet.start(function()
  echo = skynet.newservice("helper", "echo")
  skynet.fork(function()
    for name, check in pairs(checks) do
      local ok, message = xpcall(guarantees.run, debug.traceback, host, check)
      print(ok and "passed" or "FAILED", name, message)
    end
    skynet.newservice("helper", "fail")
    skynet.newservice("helper", "exit")
    skynet.sleep(30)
    print "finished"
    skynet.abort()
  end)
end)
