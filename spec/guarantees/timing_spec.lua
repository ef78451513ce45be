local support = require "spec.support"

describe("timing", function()
  local s, times, mark, log, note
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
    log, note = support.journal()
  end)

  describe("never early, and on time:", function()
    it("a timer is due at the first whole ms at or after its deadline", function()
      s:skip(100.9)
      s:add(50, mark)
      s:skip(50)
      assert.equal(0, s:trigger())
      s:skip(0.1)
      assert.equal(1, s:trigger())
    end)

    it("a callback's timer is exact from every cursor position", function()
      for start = 1, 520 do
        s = support.scheduler()
        times, mark = support.stopwatch(s)
        s:add(start, function()
          for _, delay in ipairs { 255, 256, 257, 512, 513, 65537 } do
            s:add(delay, mark)
          end
        end)
        s:advance(70000)
        local at = start
        assert.same({ at + 255, at + 256, at + 257, at + 512, at + 513, at + 65537 }, times)
      end
    end)
  end)

  describe("ordered:", function()
    it("by due time, however far the clock jumps", function()
      s:skip(60)
      s:add(support.YEAR, note "far")
      s:add(6, note "66")
      s:add(2, note "62")
      s:skip(2 * support.YEAR)
      s:trigger()
      assert.same({ "62", "66", "far" }, log)
    end)

    it("ties in the order of arming", function()
      local moved = s:add(1, note "reset")
      s:add(5000, note "A")
      s:reset(moved, 5000)
      s:advance(4990)
      s:add(10, note "B")
      s:advance(10)
      assert.same({ "A", "reset", "B" }, log)
    end)

    it("a cyclic timer is armed again just before its callback", function()
      s:add(10, function()
        note "cyclic"()
        s:add(10, note "inner")
      end, true)
      s:add(20, note "older")
      s:advance(20)
      assert.same({ "cyclic", "older", "cyclic", "inner" }, log)
    end)
  end)

  describe("no drift:", function()
    it("1000 / 60 makes 60 calls in a second and 216,000 in an hour", function()
      s:add(1000 / 60, support.nothing, true)
      assert.equal(60, s:advance(1000))
      assert.equal(216000 - 60, s:advance(3599000))
    end)

    it("periods do not round up to frames", function()
      s:add(1000, mark, true)
      s:add(100, note "fast", true)
      for _ = 1, 3600000 / 16 do
        s:skip(16)
        s:trigger()
      end
      assert.same({ 3600, 36000 }, { #times, #log })
    end)

    it("a stall that ends on the grid costs one call too", function()
      s:add(100, mark, true)
      s:skip(200)
      assert.same({ 1, 100 }, { s:trigger(), s:next_due() })
    end)

    it("a stall costs one call, and the grid stays", function()
      s:add(100, mark, true)
      s:skip(1050)
      assert.equal(1, s:trigger())
      s:advance(150)
      assert.same({ 1050, 1100, 1200 }, times)
    end)
  end)

  describe("a trigger always ends:", function()
    it("no delay, or a negative one, is due at once", function()
      s:skip(0.5)
      s:add(0, mark)
      s:add(-1e300, mark)
      assert.equal(2, s:trigger())
    end)

    it("a callback that adds or resets itself runs once a trigger", function()
      local function again() s:add(0, again) end
      s:add(0, again)
      s:add(0, function() s:reset(s:current(), 0) end)
      for _ = 1, 3 do
        assert.equal(2, s:trigger())
        assert.equal(0, s:next_due())
      end
    end)

    it("time that a callback skips belongs to the next trigger", function()
      s:add(1, function() s:skip(5) end, true)
      s:skip(1)
      assert.equal(1, s:trigger())
      assert.equal(1, s:trigger())
    end)
  end)

  describe("uptime does not matter:", function()
    it("behaviour is the same across 2^31 and 2^32 ms, and at 150 years", function()
      for _, start in ipairs { 0, 2 ^ 31 - 5, 2 ^ 32 - 5, 150 * support.YEAR } do
        s = support.scheduler { now = start }
        times, mark = support.stopwatch(s)
        s:add(4, mark, true)
        s:add(5, mark)
        s:advance(12)
        assert.same({ start + 4, start + 5, start + 8, start + 12 }, times)
      end
    end)

    it("delays of 2^31 and nearly 2^32 ms wait", function()
      s:add(2 ^ 31, mark)
      s:add(2 ^ 32 - 10, mark)
      s:advance(2 ^ 33)
      assert.same({ 2 ^ 31, 2 ^ 32 - 10 }, times)
    end)
  end)
end)
