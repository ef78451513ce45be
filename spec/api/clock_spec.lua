local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

describe("the clock", function()
  local s, times, mark
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
  end)

  it("starts at `now`, and reads whole milliseconds", function()
    s = support.scheduler { now = 1798000000000 }
    s:skip(1.75)
    assert.equal(1798000000001, s:now())
  end)

  it("gives the previous speed", function()
    assert.equal(1, timer.new():speed())
    assert.equal(0, s:speed(0.5))
    assert.equal(0.5, s:speed())
  end)

  it("drops the fraction of a millisecond when stopped", function()
    s:skip(0.9)
    s:speed(0)
    s:add(10, mark)
    s:advance(10)
    assert.same({ 10 }, times)
  end)

  it("runs nothing in skip", function()
    s:add(1, mark)
    s:skip(100)
    assert.same({}, times)
    assert.equal(1, s:trigger())
  end)

  describe("advance", function()
    it("lets each timer see its own time, and add more", function()
      s:add(3, function() s:add(4, mark) end)
      assert.equal(2, s:advance(10))
      assert.same({ 7 }, times)
      assert.equal(10, s:now())
    end)

    it("triggers once if it passes no whole millisecond", function()
      s:add(0, mark)
      assert.equal(1, s:advance(0))
      s:add(0, mark)
      assert.equal(1, s:advance(0.5))
    end)

    it("triggers once a millisecond, and no more at the end", function()
      local function again()
        mark()
        s:add(0, again)
      end
      s:add(0, again)
      s:advance(3.5)
      assert.same({ 1, 2, 3 }, times)
    end)

    it("carries fractions over", function()
      s:add(1000, mark)
      for _ = 1, 60 do
        s:advance(1000 / 60)
      end
      assert.same({ 1000 }, times)
    end)

    it("crosses a century of empty time", function()
      s:add(100 * support.YEAR, mark)
      s:advance(150 * support.YEAR)
      assert.same({ 100 * support.YEAR }, times)
    end)

    it("adds what a callback skips", function()
      s:add(1, function() s:skip(100) end)
      s:advance(10)
      assert.equal(110, s:now())
    end)

    it("misses no period on a running clock, which runs on afterwards", function()
      s = support.scheduler { speed = 1000 }
      local missed = {}
      s:add(1000, function() missed[#missed + 1] = select(2, s:current()) end, true)
      s:advance(5000000)
      assert.is_true(#missed >= 4000)
      for index = 2, #missed do
        assert.equal(0, missed[index])
      end
      s:add(100, function() s:stop() end)
      s:run()
    end)
  end)

  describe("in real time", function()
    it("never runs a timer early, at any speed", function()
      for _, speed in ipairs { 1, 0.5, 20 } do
        s = support.scheduler { speed = speed }
        local reference, calls = timer.new { speed = 1000 }, 0 -- reads microseconds
        for step = 1, 40 do
          local delay, start = step * 0.37, reference:now()
          s:add(delay, function()
            assert.is_true(reference:now() - start + 1 >= delay * 1000 / speed)
            calls = calls + 1
          end)
        end
        while s:count() > 0 do
          s:trigger()
        end
        assert.equal(40, calls)
      end
    end)

    it("counts a delay from the add, not from the last trigger", function()
      s = support.scheduler { speed = 1 }
      times, mark = support.stopwatch(s)
      s:trigger()
      repeat
      until s:now() >= 20
      s:add(10, mark)
      s:run()
      assert.is_true(times[1] >= 30)
    end)

    it("gives next_due in real milliseconds", function()
      s:add(1e9, nothing)
      s:speed(0.001)
      assert.near(1e12, s:next_due(), 1e6)
      s:speed(1e-300)
      assert.equal(100 * support.YEAR, s:next_due())
    end)
  end)

  describe("run", function()
    it("returns at stop, and can go on later", function()
      s:speed(1)
      s:add(1, function() s:stop() end)
      local far = s:add(support.DAY, nothing)
      s:run()
      assert.equal(1, s:count())
      s:add(2, function() s:cancel(far) end)
      s:run()
      assert.equal(0, s:count())
    end)

    it("runs what is due on a stopped clock, but will not wait on one", function()
      s:add(0, function() s:add(0, mark) end)
      s:run()
      assert.same({ 0 }, times)
      s:add(1, mark)
      support.refuses("stopped clock", function() s:run() end)
    end)
  end)

  describe("tick_diff", function()
    it("is right across both wrap points, for signed and unsigned readings", function()
      assert.equal(0x20, timer.tick_diff(0x80000010, 0x7FFFFFF0))
      assert.equal(0x20, timer.tick_diff(-0x7FFFFFF0, 0x7FFFFFF0))
      assert.equal(0x20, timer.tick_diff(0x10, 0xFFFFFFF0))
      assert.equal(-0x20, timer.tick_diff(-0x10, 0x10))
      assert.equal(0x7FFFFFFF, timer.tick_diff(0x7FFFFFFF, 0))
      assert.equal(-0x80000000, timer.tick_diff(0x80000000, 0))
    end)
  end)

  it("gives a wait of 100 years, and no end date, if it is very slow", function()
    local own = support.scheduler { speed = 1e-15 }
    own:walltime(function() return 1798200000 end)
    local id = own:add(60000, nothing)
    assert.equal(100 * support.YEAR, own:next_due())
    assert.is_nil(own:info(id).ends_at)
  end)
end)
