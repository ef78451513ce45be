local support = require "spec.support"
local timer = require "timer"

describe("math.huge", function()
  it("in sleep waits for a wake, and is in count but not in next_due", function()
    local s, results = support.scheduler(), {}
    local group = s:group()
    local task = group:spawn(function()
      results[1] = { timer.sleep(math.huge) }
      results[2] = timer.sleep(10)
      timer.sleep(math.huge)
    end)
    group:speed(1000)
    assert.same({ 1, 0 }, { s:count(), s:advance(support.YEAR) })
    assert.is_nil(s:next_due())
    assert.is_true(task:wake "go")
    assert.equal(2, s:advance(5))
    assert.same({ { false, "go" }, true }, results)
    assert.same({ true, 0 }, { task:cancel(), s:count() })
  end)

  it("in times repeats without end, and takes a limit off in reset", function()
    local s = support.scheduler()
    local id = s:add(10, support.nothing, { times = math.huge })
    assert.equal(100, s:advance(1000))
    s:reset(id, 10, { times = 2 })
    s:reset(id, 10, { times = math.huge })
    assert.equal(100, s:advance(1000))
    support.refuses("infinite", function() s:add(10, support.nothing, { times = -math.huge }) end)
  end)
end)
