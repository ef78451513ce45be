-- What holds for callbacks and tasks that block, on any host with coroutines. Each check runs in a
-- coroutine of the host's, on an attached scheduler with a stopped clock. It is given a `world`:
--   world.s         the scheduler              world.block()   blocks for a moment
--   world.gate()    has wait() and open()      world.pass(ms)  skips, and lets the host catch up
--   world.fork(fn)  starts a coroutine         world.note(x)   appends to world.log
local timer = require "timer"

local NOON = 1798200000

local function expect(world, text)
  local log = table.concat(world.log, " ")
  assert(log == text, ("expected %q, got %q"):format(text, log))
end

local function blocker(world, name, gate)
  return function()
    world.note(name .. "<")
    if gate then
      gate.wait()
    else
      world.block()
    end
    world.note(name .. ">")
  end
end

local guarantees = {}

guarantees["other timers go on, and start in their order"] = function(world, s)
  local gate = world.gate()
  s:add(5, blocker(world, "a", gate))
  s:add(5, world.note, false, "b")
  s:add(4, world.note, true, "beat")
  world.pass(5)
  world.pass(4)
  gate.open()
  expect(world, "beat a< b beat a>")
end

guarantees["a timer cancelled before its turn never starts"] = function(world, s)
  local gate, later = world.gate(), nil
  s:add(1, function() return s:cancel(later) and gate.wait() end)
  later = s:add(1, world.note, false, "cancelled")
  s:add(1, world.note, false, "third")
  world.pass(1)
  gate.open()
  expect(world, "third")
end

guarantees["a cyclic timer never overlaps itself, and goes on as after a stall"] = function(
  world,
  s
)
  local gate = world.gate()
  local id = s:add(10, function()
    world.note(s:now() .. "/" .. select(2, s:current()))
    gate.wait()
  end, true)
  for _ = 1, 9 do
    world.pass(5)
  end
  gate.open()
  expect(world, "10/0 45/2")
  assert(s:remaining(id) == 5)
end

guarantees["with catchup it makes every call, one after another"] = function(world, s)
  local gate = world.gate()
  s:add(10, blocker(world, "x", gate), { catchup = true, times = 3 })
  world.pass(100)
  for _ = 1, 3 do
    gate.open()
  end
  expect(world, "x< x> x< x> x< x>")
end

guarantees["a cron never overlaps itself either"] = function(world, s)
  local gate = world.gate()
  s:cron("* * * * * *", function()
    world.note(s:due() - NOON)
    gate.wait()
  end)
  for _ = 1, 4 do
    world.pass(1000)
  end
  gate.open()
  gate.open()
  world.pass(1000)
  expect(world, "1 2 5")
end

guarantees["cancelled meanwhile, the call runs to its end and there is no other"] = function(
  world,
  s
)
  local gate, group = world.gate(), s:group()
  group:add(10, blocker(world, "x", gate), true)
  world.pass(10)
  world.pass(10)
  assert(group:clear() == 1)
  gate.open()
  world.pass(100)
  expect(world, "x< x>")
end

guarantees["a task mixes sleeping and blocking, and ends at its next sleep"] = function(world, s)
  local gate = world.gate()
  local task = s:spawn(function()
    blocker(world, "start")()
    timer.sleep(10)
    blocker(world, "later", gate)()
    timer.sleep(10)
    world.note "too far"
  end)
  expect(world, "start< start>")
  world.pass(10)
  assert(not task:wake() and task:cancel())
  gate.open()
  world.pass(100)
  expect(world, "start< start> later< later>")
  assert(not task:cancel())
end

guarantees["current, due and task are right across a block, and nil elsewhere"] = function(world, s)
  local gate, ids, task = world.gate(), {}, nil
  local function check(index)
    for _ = 1, 2 do
      assert(
        s:current() == ids[index]
          and s:due() == NOON + index
          and timer.task() == (index == 3 and task or nil)
      )
      world.note(index)
      gate.wait()
    end
  end
  ids[1], ids[2] = s:add(1000, check, false, 1), s:at(NOON + 2, check, 2)
  task = s:spawn(function() return timer.sleep(3000) and check(3) end)
  ids[3] = s:list()[3].id
  world.pass(5000)
  assert(not s:current() and not s:due() and not timer.task())
  gate.open()
  gate.open()
  table.sort(world.log)
  expect(world, "1 1 2 2 3 3")
end

guarantees["errors after a block reach a handler that blocks too"] = function(world, s)
  local function fail(text)
    world.block()
    error(text, 0)
  end
  s:on_error(function(err, traceback)
    world.block()
    world.note(traceback:find "blocking_checks.lua" and err)
  end)
  s:spawn(fail, "task")
  s:add(1, fail, { times = 2 }, "callback")
  s:advance(2)
  expect(world, "task callback callback")
  assert(s:stats().errors == 3)
end

guarantees["the profile names the game's function, without the time blocked"] = function(world, s)
  local real, gate = timer.new(), world.gate()
  s:profile(true)
  s:add(1, blocker(world, "x", gate))
  local start = real:now()
  world.pass(1)
  local blocked_from = real:now()
  repeat
  until real:now() >= blocked_from + 50
  local blocked = real:now() - blocked_from
  gate.open()
  local row = s:profile()[1]
  assert(row.name:find "blocking_checks.lua" and row.calls == 1)
  assert(row.total_ms <= real:now() - start - blocked + 3)
end

guarantees["advance and a direct trigger wait for each call"] = function(world, s)
  s:add(1, blocker(world, "a"))
  s:add(1, blocker(world, "b"), { times = 2 })
  assert(s:advance(2) == 3)
  s:add(0, blocker(world, "c"))
  s:add(0, blocker(world, "d"))
  assert(s:trigger() == 2)
  expect(world, "a< a> b< b> b< b> c< c> d< d>")
end

guarantees["timers go on while a direct trigger waits for its last call"] = function(world, s)
  local gate = world.gate()
  world.fork(function()
    s:add(0, blocker(world, "a", gate))
    world.note(s:trigger())
  end)
  s:add(5, world.note, false, "beat")
  world.pass(0)
  world.pass(5)
  gate.open()
  expect(world, "a< beat a> 1")
end

guarantees["restore waits for each call, while the rest stays in the present"] = function(world, s)
  local gate, owner = world.gate(), {}
  local group = s:group(owner)
  function owner.build(_, left)
    gate.wait()
    world.note(s:due() - NOON)
    return left > 0 and group:add(1000, "build", false, left - 1)
  end
  group:add(1000, "build", false, 1)
  local saved = group:save()
  group:clear()
  world.pass(10000)
  s:add(1, function() world.note("calls=" .. group:restore(saved)) end)
  s:add(5, world.note, false, "beat")
  world.pass(1)
  group:transient():add(7, world.note, false, "present")
  world.pass(5)
  gate.open()
  gate.open()
  world.pass(2)
  expect(world, "beat 1 2 calls=2 present")
end

guarantees["a second advance is refused while one waits"] = function(world, s)
  local gate = world.gate()
  s:add(1, gate.wait)
  world.fork(function() world.note(s:advance(1)) end)
  world.pass(0)
  assert(select(2, pcall(s.advance, s, 1)):find "waits for a blocked call")
  gate.open()
  expect(world, "1")
end

guarantees["callbacks that do not block share one coroutine"] = function(world, s)
  local seen = {}
  for delay = 1, 50 do
    s:add(delay % 5, function() seen[coroutine.running()] = true end)
  end
  world.pass(2)
  world.pass(2)
  assert(s:count() == 0 and next(seen, (next(seen))) == nil)
end

guarantees["ten thousand callbacks can be blocked at once"] = function(world, s)
  local gate, started, ended = world.gate(), 0, 0
  for number = 1, 10000 do
    s:add(1, function()
      started = started + 1
      assert(started == number)
      gate.wait()
      ended = ended + 1
    end)
  end
  world.pass(1)
  assert(started == 10000 and ended == 0)
  gate.open()
  assert(ended == 10000)
end

-- Each timer's record says what the script has done to it, and each call checks that.
local function play(world, s, random)
  local records, gates, failures, calls = {}, { world.gate(), world.gate() }, 0, 0
  local act
  local function call(record)
    assert(not record.running, "a timer overlapped itself")
    assert(
      not record.cancelled and not record.paused and s:now() >= record.not_before,
      "a call that was not due"
    )
    record.running, calls = true, calls + 1
    for _ = 1, random(3) - 1 do
      gates[random(2)].wait()
      assert(s:current() == record.id)
      act()
    end
    record.running = false
    if random(6) == 1 then
      failures = failures + 1
      error(records)
    end
  end
  function act()
    local roll, record, delay = random(6), records[#records + 1 - random(12)], random(30)
    if roll <= 2 or not record then
      record = { not_before = s:now() + delay }
      record.id, records[#records + 1] =
        s:add(delay, call, { times = random(4), catchup = random(2) == 1 }, record), record
    elseif roll == 3 then
      record.cancelled = s:cancel(record.id) or true
    elseif roll == 4 then
      record.not_before = s:reset(record.id, delay) and s:now() + delay or record.not_before
    elseif record.paused then
      record.paused = not s:resume(record.id)
    else
      record.paused = s:pause(record.id)
    end
  end
  s:on_error(function(err, traceback) return err == records or world.fail(err, traceback) end)
  for _ = 1, 60 do
    act()
    world.pass(random(10))
    gates[random(2)].open()
  end
  for _ = 1, 4 do
    s:clear()
    gates[1].open()
    gates[2].open()
  end
  assert(calls > 10 and calls == s:stats().fired and failures == s:stats().errors)
end

for seed = 1, 12 do
  guarantees["a random script, with seed " .. seed] = function(world, s)
    play(world, s, require "spec.support.random"(seed))
  end
end

-- `host` has attach(scheduler), block(), fork(fn), and gate() with wait() and open().
local function run(host, check)
  local s, world, broken =
    timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }, { log = {} }, nil
  local detach = host.attach(s)
  local function catch_up()
    local quiet, limit = 0, os.time() + 60
    while quiet < 4 and os.time() < limit do
      host.block()
      quiet = require("timer.core").alarm_wait(s) ~= 0 and quiet + 1 or 0
    end
  end
  function world.gate()
    local gate = host.gate()
    return { wait = gate.wait, open = function() catch_up(gate.open()) end }
  end
  function world.note(value) world.log[#world.log + 1] = tostring(value) end
  function world.pass(ms) catch_up(s:skip(ms)) end
  function world.fail(err, traceback) broken = broken or tostring(err) .. "\n" .. traceback end
  world.block, world.fork = host.block, host.fork
  s:walltime(NOON)
  s:on_error(world.fail)
  check(world, s)
  detach()
  assert(not broken, broken)
end

return { checks = guarantees, run = run }
