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

  describe("with a host of the spec's own,", function()
    local s, waits, ring, failures
    local function ring_once() return coroutine.resume(coroutine.create(ring)) end
    before_each(function()
      s, waits, failures = support.scheduler(), {}, 0
      detachers[1] = require("timer.host").attach(s, {
        alarm = function(ms, given)
          failures = failures - 1
          assert(failures < 0, "no alarm")
          waits[#waits + 1], ring = ms, given
        end,
      })
    end)

    it("timers go on after its alarm has failed, once or twice", function()
      local errors = support.errors(s)
      failures = 1
      s:add(0, support.nothing)
      ring_once()
      assert.is_true(waits[1] == 0 and waits[2] <= 100 and #errors == 1)
      ring_once()
      assert.equal(1, s:stats().fired)
      failures = 2
      s:add(0, support.nothing)
      s:add(0, support.nothing)
      assert.same({ 0, 2 }, { waits[3], #errors })
    end)

    it("a callback that blocks as the clock fails goes on, though the handler raises", function()
      local is_broken, calls = false, 0
      s:walltime(function() return is_broken and error "no date" or 1798200000 end)
      s:add(1, function()
        is_broken = calls == 0
        coroutine.yield()
        calls = calls + 1
      end, { times = 2 })
      local advance = coroutine.wrap(function() return s:advance(2) end)
      advance()
      is_broken = false
      support.contains(select(2, ring_once()), "no date")
      advance()
      assert.same({ 2, 2 }, { advance(), calls })
    end)

    it("a retry is not put off by the reports of others", function()
      local now, alarm = 0, require("timer.attachments").of(s)
      local real_ms = stub(require "timer.core", "real_ms", function() return now end)
      finally(function() real_ms:revert() end)
      support.errors(s)
      failures = 1
      s:add(0, support.nothing)
      ring_once()
      now = 70
      alarm:post(support.nothing)
      ring_once()
      assert.same({ 0, 100, 0, 30 }, waits)
    end)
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

  it("a bad call of attach is refused at its own line", function()
    local s = support.scheduler()
    support.refuses("#1 to 'attach' (controller of cqueues expected", function() attach() end)
    support.refuses("#1 to 'attach' (controller", function() attach(s, controller) end)
    support.refuses("#2 to 'attach' (scheduler expected", function() attach(controller, 5) end)
    host.attach(s)
    support.refuses("attached already", function() attach(controller, s) end)
    support.refuses("write nil before the table", function() require("timer.host").attach {} end)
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

  it("a callback that yields by itself fails, and the others go on #process", function()
    local s, loop = timer.new(), require("cqueues").new()
    local errors, ran = support.errors(s), false
    finally(require("timer.cqueues").attach(loop, s))
    s:add(0, function() coroutine.yield() end)
    s:add(1, function() ran = true end)
    assert(loop:loop())
    assert.same({ 1, true }, { #errors, ran })
  end)
end)
