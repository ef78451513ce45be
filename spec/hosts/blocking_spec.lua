local condition = require "cqueues.condition"
local cqueues = require "cqueues"
local guarantees = require "spec.hosts.blocking_checks"
local support = require "spec.support"
local timer = require "timer"
local attach = require("timer.cqueues").attach

describe("on cqueues,", function()
  local controller, detachers
  before_each(function()
    controller, detachers = cqueues.new(), {}
  end)
  after_each(function()
    for _, detach in ipairs(detachers) do
      detach()
    end
  end)

  local host = { block = function() cqueues.sleep(0) end }
  function host.fork(fn) controller:wrap(fn) end
  function host.attach(s)
    detachers[#detachers + 1] = attach(controller, s)
    return detachers[#detachers]
  end
  function host.gate()
    local signal = condition.new()
    return { wait = function() cqueues.poll(signal) end, open = function() signal:signal() end }
  end

  local function inside(body)
    local done = false
    controller:wrap(function()
      body()
      done = true
    end)
    repeat
      assert(controller:step(1))
    until done
  end

  for name, check in pairs(guarantees.checks) do
    it(name, function()
      inside(function() guarantees.run(host, check) end)
    end)
  end

  it("the real clock wakes the loop, never early, and the loop ends with the timers", function()
    local s, early = timer.new(), {}
    host.attach(s)
    for delay = 15, 5, -5 do
      local deadline = cqueues.monotime() + delay / 1000
      s:add(delay, function()
        local was_early = cqueues.monotime() < deadline
        cqueues.sleep(0.002)
        early[#early + 1] = was_early
      end)
    end
    assert(controller:loop())
    assert.same({ false, false, false }, early)
  end)

  it("a coroutine of a restore's callback is in that restore, and no other one is", function()
    local NOON, seen, gate = 1798200000, {}, host.gate()
    local s, other = support.scheduler(), support.scheduler()
    -- Restores a callback that was due `seconds` after noon.
    local function login(scheduler, seconds, callback)
      local source, group = scheduler:group { call = callback }, scheduler:group { call = callback }
      source:at(NOON + seconds, "call")
      local saved = source:save()
      source:clear()
      group:restore(saved)
    end
    local function look(name)
      coroutine.wrap(function() seen[name] = s:when() - NOON end)()
    end
    for _, scheduler in ipairs { s, other } do
      scheduler:walltime(NOON + 100)
      host.attach(scheduler)
    end
    host.fork(function() login(s, 1, gate.wait) end)
    host.fork(function() login(other, 2, gate.wait) end)
    inside(function()
      host.block()
      login(s, 3, function()
        look "outer"
        coroutine.wrap(login)(s, 4, function() look "inner" end)
        look "outer again"
      end)
      look "outside"
      assert.same({ 1, 1 }, { s:busy(), other:busy() })
      gate.open()
      host.block()
    end)
    assert.same({ outer = 3, inner = 4, ["outer again"] = 3, outside = 100 }, seen)
  end)

  it("a call whose coroutine the host has dropped does not hold its timer for good", function()
    local s = support.scheduler()
    detachers[1] = require("timer.host").attach(s, { alarm = support.nothing })
    s:add(1, coroutine.yield, true)
    for _ = 1, 2 do
      coroutine.wrap(function() s:advance(1) end)()
      support.collect()
    end
    assert.equal(2, s:stats().fired)
  end)

  it("a yield that is not the host's is an error in that callback or task", function()
    local s = support.scheduler()
    local errors = support.errors(s)
    detachers[1] =
      require("timer.host").attach(s, { alarm = support.nothing, is_block = support.nothing })
    s:add(0, function() coroutine.yield() end)
    assert.equal(
      1,
      coroutine.wrap(function() return s:spawn(coroutine.yield) and s:trigger() end)()
    )
    support.contains(errors[1].err, "a task may yield only")
    support.contains(errors[2].err, "a callback may yield only")
  end)

  it("timers go on after the game's clock has failed, wherever that was #once", function()
    require "spec.hosts.failing_clock"(host.attach, function(is_done)
      local limit = os.time() + 30
      while not is_done() do
        assert(controller:step(0.1) and os.time() < limit)
      end
    end)
  end)

  it("timers go on after the host's alarm has failed", function()
    local s, failures, waits, ring = support.scheduler(), 0, {}, nil
    local errors = support.errors(s)
    detachers[1] = require("timer.host").attach(s, {
      alarm = function(ms, given)
        failures = failures - 1
        assert(failures < 0, "no alarm")
        waits[#waits + 1], ring = ms, given
      end,
    })
    failures = 1
    s:add(0, support.nothing)
    coroutine.wrap(ring)()
    assert.same({ { 100 }, 1, 1 }, { waits, #errors, s:stats().fired })
    failures = 2
    s:add(0, support.nothing)
    s:add(0, support.nothing)
    assert.same({ { 100, 0 }, 2 }, { waits, #errors })
  end)

  it("a ring that comes during a trigger is made up for", function()
    local s, waits, ring = support.scheduler(), {}, nil
    detachers[1] = require("timer.host").attach(s, {
      alarm = function(ms, given)
        waits[#waits + 1], ring = ms, given
      end,
    })
    s:add(0, function() ring() end)
    s:add(5, support.nothing)
    s:trigger()
    assert.same({ 0, 1000 }, waits)
  end)

  it("a callback may block in a step of frames", function()
    local s, steps = timer.new { fps = 10 }, nil
    host.attach(s)
    s:add(100, host.block, true)
    inside(function() steps = s:step(3) end)
    assert.same({ 3, 0 }, { steps, s:stats().errors })
  end)

  it("a bad host is refused by name", function()
    local host_attach = require("timer.host").attach
    support.refuses("unknown field 'wake'", function() host_attach(nil, { wake = print }) end)
    support.refuses("field 'alarm' is missing", function() host_attach(nil, {}) end)
    support.refuses(
      "field 'alarm': function expected",
      function() host_attach(nil, { alarm = 5 }) end
    )
  end)
end)
