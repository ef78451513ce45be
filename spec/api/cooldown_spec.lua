local support = require "spec.support"
local timer = require "timer"
local refuses = support.refuses

describe("a cooldown", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("starts full, and regains its charges one after another", function()
    local cd = s:cooldown(100, 3)
    assert.same({ true, true, true, false, 100 }, { cd:try(), cd:try(), cd:try(), cd:try() })
    s:skip(250)
    assert.same({ 2, 0, 50 }, { cd:charges(), cd:remaining(), cd:debt() })
    s:skip(10000)
    assert.same({ 3, 0 }, { cd:charges(), s:count() })
  end)

  it("keeps fractions of a millisecond", function()
    local cd = s:cooldown(1000)
    s:skip(0.9)
    cd:try()
    s:skip(999.5)
    assert.same({ false, 1 }, { cd:try() })
    s:skip(0.5)
    assert.is_true(cd:try())
  end)

  it("can be refilled, saved, restored and cut", function()
    local cd = s:cooldown(100, 2)
    assert.equal(150, cd:debt(150))
    assert.same({ 0, 50 }, { cd:charges(), cd:remaining() })
    cd:debt(1000)
    assert.same({ 0, 900 }, { cd:charges(), cd:remaining() })
    cd:reset()
    assert.equal(2, cd:charges())
    assert.equal(0, cd:debt(-5))
  end)

  it("keeps its scheduler alive", function()
    local cd = support.scheduler():cooldown(100)
    support.collect()
    assert.same({ true, false, 100 }, { cd:try(), cd:try() })
  end)

  it("refuses bad input", function()
    local cd = s:cooldown(100)
    refuses("#1 to 'cooldown' (period is under 1 ms", function() s:cooldown(0) end)
    refuses("#2 to 'cooldown' (must be at least 1", function() s:cooldown(5, 0) end)
    refuses("limit of 100 years", function() s:cooldown(support.YEAR, 101) end)
    refuses("number is NaN", function() cd:debt(0 / 0) end)
    refuses("more charges than this cooldown can hold", function() cd:try(2) end)
    refuses("no argument expected", function() cd:reset(50) end)
    refuses("with a colon", function() cd.try() end)
    assert.equal(1, cd:charges())
  end)

  local function one_second_means_one_second(cd, pass)
    for _ = 1, 3 do
      assert.is_true(cd:try())
      pass(999)
      assert.same({ false, 1 }, { cd:try() })
      pass(1)
    end
  end

  for _, start in ipairs { 0, 999, 0x7FFFFF00, 0xFFFF0FFF, 0xFFFFFF00 } do
    it(("is exact from a start at %.0f, and after 26 and 50 idle days"):format(start), function()
      s = support.scheduler { now = start }
      local cd = s:cooldown(1000)
      for _, days in ipairs { 0, 26, 50 } do
        s:skip(days * support.DAY)
        one_second_means_one_second(cd, function(ms) s:skip(ms) end)
      end
    end)
  end

  it("and timers follow a 32-bit counter through both wrap points", function()
    for _, offset in ipairs { 0, 2 ^ 31 } do -- unsigned readings, then signed
      s = support.scheduler()
      local uptime, last = 2 ^ 31 - 1500, nil
      local function pass(ms)
        uptime = uptime + ms
        local reading = (uptime + offset) % 2 ^ 32 - offset
        s:skip(timer.tick_diff(reading, last or reading))
        last = reading
        s:trigger()
      end
      pass(0)
      local times, mark = support.stopwatch(s)
      s:add(2000, mark)
      s:add(2 ^ 31 + 2000, mark)
      one_second_means_one_second(s:cooldown(1000), pass)
      pass(2 ^ 31 - 3000)
      one_second_means_one_second(s:cooldown(1000), pass)
      assert.same({ 2000, 2 ^ 31 + 2000 }, times)
    end
  end)
end)
