local support = require "spec.support"
local timer = require "timer"

describe("a trigger's budget", function()
  local s, log, note
  before_each(function()
    s = support.scheduler()
    log, note = support.journal()
    for number = 1, 5 do
      s:add(number * 100, note(number))
    end
    s:skip(1000)
  end)

  it("of calls leaves the rest due, in order, ahead of newer timers", function()
    assert.equal(2, s:trigger { calls = 2 })
    assert.equal(0, s:next_due())
    s:add(0, note(6))
    assert.equal(4, s:trigger { calls = 100, ms = 1e6 })
    assert.same({ 1, 2, 3, 4, 5, 6 }, log)
  end)

  it("allows one call even when it is spent from the start", function()
    for _, budget in ipairs { { calls = 0 }, { ms = 0 }, { ms = -3, calls = 9 } } do
      assert.equal(1, s:trigger(budget))
    end
  end)

  it("of ms is real time, though the clock is stopped", function()
    s:clear()
    s:add(0, function()
      local real = timer.new()
      repeat
      until real:now() >= 3
    end)
    s:add(0, note "later")
    assert.equal(1, s:trigger { ms = 2 })
  end)

  it("counts calls that fail, and stops a catch-up", function()
    s:clear()
    support.errors(s)
    s:add(1, error, { catchup = true })
    s:skip(5)
    assert.same({ 3, 2 }, { s:trigger { calls = 3 }, s:trigger { calls = 3 } })
  end)

  it("that ends on the last due timer leaves next_due above 0", function()
    s:clear()
    s:add(1, note "due")
    local cancelled = s:add(100000, note "cancelled")
    s:add(100002, note "later")
    s:cancel(cancelled)
    s:skip(100001)
    assert.equal(1, s:trigger { calls = 1 })
    assert.equal(1, s:next_due())
  end)

  it("that is bad runs nothing", function()
    support.refuses("table expected, got number", function() s:trigger(16) end)
    support.refuses("unknown option 'call'", function() s:trigger { call = 1 } end)
    support.refuses("option 'calls': must be at least 0", function() s:trigger { calls = -1 } end)
    support.refuses("option 'ms': number is NaN", function() s:trigger { ms = 0 / 0 } end)
    assert.same({}, log)
  end)
end)
