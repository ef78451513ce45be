local support = require "spec.support"
local timer = require "timer"
local nothing, pack = support.nothing, support.pack

describe("timers", function()
  local s, times, mark
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
  end)

  describe("add", function()
    it("calls once, or every period", function()
      s:add(25, mark)
      s:add(10, mark, true)
      assert.equal(4, s:advance(30))
      assert.same({ 10, 20, 25, 30 }, times)
      assert.equal(1, s:count())
    end)

    it("passes exactly the arguments given, nils included, on every call", function()
      local cases = { pack(), pack(nil), pack(1, nil), pack(nil, false, 3), pack(1, 2, nil, nil) }
      for _, given in ipairs(cases) do
        local got = {}
        local function record(...) got[#got + 1] = pack(...) end
        local id = s:add(1, record, true, support.unpack(given, 1, given.n))
        s:advance(2)
        s:cancel(id)
        assert.same({ given, given }, got)
      end
    end)

    it("takes any callable value, and numeric strings", function()
      local got
      local object = setmetatable({}, { __call = function(...) got = pack(...) end })
      s:add("0x10", object, false, "x")
      assert.equal(0, s:advance "15")
      assert.equal(1, s:advance(1))
      assert.same(pack(object, "x"), got)
    end)

    it("runs the callback on the coroutine that triggers", function()
      local seen
      coroutine.wrap(function()
        s:add(0, function() seen = coroutine.running() end)
      end)()
      support.collect()
      local driver = coroutine.create(function() s:trigger() end)
      assert(coroutine.resume(driver))
      assert.equal(driver, seen)
    end)
  end)

  describe("cancel", function()
    it("is true only when it prevents a call", function()
      local cancelled, finished = s:add(5, mark), s:add(1, mark)
      assert.is_true(s:cancel(cancelled))
      s:advance(10)
      assert.same({ 1 }, times)
      for _, id in ipairs { cancelled, finished, false, 0, -1, 12345 } do
        assert.is_false(s:cancel(id))
      end
      assert.is_false(s:cancel(nil))
    end)
  end)

  describe("reset", function()
    it("moves the next call either way, under the same id", function()
      local id = s:add(100000, mark)
      assert.is_true(s:reset(id, 10))
      s:advance(9)
      assert.is_true(s:reset(id, 1000))
      s:advance(200000)
      assert.same({ 1009 }, times)
      assert.is_false(s:reset(id, 10))
      assert.is_false(s:reset(nil, 10))
    end)

    it("keeps the period, on a new grid", function()
      s:reset(s:add(10, mark, true), 3)
      s:advance(25)
      assert.same({ 3, 13, 23 }, times)
    end)

    it("takes a new period, which makes a one-shot cyclic", function()
      s:reset(s:add(10, mark), 1, 4)
      s:advance(10)
      assert.same({ 1, 5, 9 }, times)
    end)
  end)

  describe("remaining", function()
    it("is the time to the exact deadline, rounded up", function()
      s:skip(0.9)
      local id = s:add(50, nothing)
      assert.equal(50, s:remaining(id))
      s:skip(49.5)
      assert.equal(1, s:remaining(id))
      s:skip(10)
      assert.equal(0, s:remaining(id))
      s:trigger()
      assert.is_nil(s:remaining(id))
      assert.is_nil(s:remaining(nil))
    end)
  end)

  describe("current", function()
    it("gives the running timer and the periods that it dropped", function()
      local seen = {}
      local id = s:add(10, function() seen[#seen + 1] = { s:current() } end, true)
      s:advance(10)
      s:skip(39)
      s:trigger()
      assert.same({ { id, 0 }, { id, 2 } }, seen)
      assert.is_nil(s:current())
    end)
  end)

  describe("next_due", function()
    it("is exact at any distance, and nil with nothing to wait for", function()
      assert.is_nil(s:next_due())
      for _, delay in ipairs { 50 * support.YEAR + 1, 2 ^ 32 + 3, 70001, 777, 1, 0 } do
        s:add(delay, nothing)
        assert.equal(delay, s:next_due())
      end
      s:clear()
      assert.is_nil(s:next_due())
    end)

    it("never lets a loop spin or oversleep after cancels", function()
      local early = s:add(100000, mark)
      s:add(100900, mark)
      s:cancel(early)
      while s:count() > 0 do
        assert.is_true(s:next_due() > 0)
        s:skip(s:next_due())
        s:trigger()
      end
      assert.same({ 100900 }, times)
    end)
  end)

  describe("clear", function()
    it("cancels all, and says how many", function()
      s:add(0, mark)
      s:add(5, mark, true)
      assert.equal(2, s:clear())
      assert.equal(0, s:count())
      assert.equal(0, s:advance(100))
    end)
  end)

  describe("the module", function()
    it("is a scheduler itself", function()
      local speed = timer.speed(0)
      finally(function() timer.speed(speed) end)
      local got
      local id = timer.add(10, function(...) got = pack(...) end, false, "a", "b")
      assert.equal(10, timer.next_due())
      assert.is_true(timer.reset(id, 20))
      assert.same({ 20, 1 }, { timer.remaining(id), timer.count() })
      timer.skip(20)
      assert.equal(1, timer.trigger())
      assert.same(pack("a", "b"), got)
      assert.is_false(timer.cancel(id))
    end)

    it("has no Lua wrapper before its hot calls", function()
      for _, name in ipairs { "add", "cancel", "reset", "trigger" } do
        assert.equal("C", debug.getinfo(timer[name], "S").what)
        assert.equal("C", debug.getinfo(s[name], "S").what)
      end
    end)
  end)
end)
