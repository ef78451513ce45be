-- Calls under a host that has its own resume and guards, and that runs other fibers in the middle
-- of one.
local timer = require "timer"

local function new_scheduler()
  local s, errors = timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }, {}
  s:on_error(function(err) errors[#errors + 1] = err end)
  return s, errors
end

local function in_coroutine(body, ...)
  local thread = coroutine.create(body)
  assert(coroutine.resume(thread, ...))
  return thread
end

-- Another fiber sees a call as busy, and as nobody's own. The game's own coroutines are inside it.
do
  local s, other, seen = new_scheduler(), new_scheduler(), 0
  local group = s:group()
  local function look()
    host.elsewhere(function()
      assert(not s:current() and not timer.task() and group:busy() == 1 and other:busy() == 0)
      assert(s:blocked()[1].traceback:find "hosted.lua")
      seen = seen + 1
    end)
  end
  group:add(0, function()
    look()
    host.elsewhere(function() assert(s:trigger() == 0) end)
    local id = s:current()
    assert(
      coroutine.wrap(
        function() return select(2, coroutine.resume(coroutine.create(s.current), s)) end
      )() == id
    )
  end)
  group:spawn(function()
    look()
    timer.sleep(1)
    look()
  end)
  assert(s:advance(1) == 2 and s:stats().errors == 0 and seen == 3 and timer.busy() == 0)
end

local ring
local function wait() coroutine.yield() end
local HOST = {
  alarm = function(_, given) ring = given end,
  resume = coroutine.resume,
  guarded = { wait = wait },
}
require("timer.host").attach(nil, HOST)

-- A callback may resume a coroutine that waits in another run of its scheduler.
do
  local s, log = new_scheduler(), {}
  local detach = require("timer.host").attach(s, HOST)
  local first = s:add(0, function()
    wait()
    log[1] = s:current()
  end)
  local blocked = in_coroutine(ring)
  local second = s:add(0, function()
    ring() -- which finds the scheduler taken
    assert(coroutine.resume(blocked))
    log[2] = s:current()
  end)
  in_coroutine(ring)
  assert(log[1] == first and log[2] == second and s:stats().errors == 0)
  detach()
end

-- A method is found through an __index function, which may cancel other timers, or not at all.
do
  local s, errors = new_scheduler()
  local got, other
  local group = s:group(setmetatable({}, {
    __index = function()
      s:cancel(other)
      return function(_, value) got = value end
    end,
  }))
  group:add(1, "any", false, "argument")
  group:add(1, "bare")
  group:add(1, "any", false, "last")
  other = s:add(5, error, false, "cancelled")
  in_coroutine(s.advance, s, 9)
  local plain = s:group {}
  assert(got == "last" and #errors == 0 and not pcall(plain.add, plain, 1, "missing"))
end

-- An error in closing a killed callback is reported, and a task's handler may raise.
do
  local s, errors = new_scheduler()
  s:add(0, function()
    local _ <close> = setmetatable({}, { __close = function() error("in closing", 0) end })
    wait()
  end)
  require("timer.host").attach(s, HOST)
  coroutine.close(in_coroutine(s.trigger, s))
  ring()
  assert(errors[1] == "in closing")
  s:on_error(function() error("from the handler", 0) end)
  assert(select(2, coroutine.resume(coroutine.create(s.spawn), s, error)) == "from the handler")
end

-- Both errors of a task are reported: its own, and one from closing it.
do
  local s, errors = new_scheduler()
  require("timer.host").attach(s, HOST)
  in_coroutine(s.spawn, s, function()
    local _ <close> = setmetatable({}, { __close = function() error("second", 0) end })
    error("first", 0)
  end)
  ring()
  ring()
  assert(errors[1] == "first" and errors[2] == "second")
end

-- A coroutine that was made under a guard may block once the guard is over.
do
  local s, made = new_scheduler(), nil
  s:spawn(function() made = coroutine.create(wait) end)
  assert(
    coroutine.resume(made) and coroutine.status(made) == "suspended" and not debug.gethook(made)
  )
end

-- With no memory for a worker, a task or a report, each call is made once or has failed.
for nth = 1, 80 do
  local s, errors = new_scheduler()
  local made = { 0 }
  local blocked = in_coroutine(function()
    s:add(0, wait)
    s:trigger()
  end) -- which takes the spare worker
  local task = s:spawn(function() host.count(made, timer.sleep(100)) end)
  task:wake(table.unpack({}, 1, 200))
  for _ = 1, 3 do
    s:add(0, host.count, false, made)
  end
  local thread = coroutine.create(s.trigger)
  host.fail(nth, true)
  coroutine.resume(thread, s)
  host.recover()
  coroutine.close(thread)
  in_coroutine(s.trigger, s)
  assert(coroutine.resume(blocked))
  host.check(s)
  assert(s:count() == 0 and made[1] + s:stats().errors >= 4 and made[1] + #errors <= 4)
end
