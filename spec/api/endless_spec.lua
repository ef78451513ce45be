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

  for name, ms in pairs { ["an endless"] = math.huge, ["a finite"] = 1000 } do
    describe("in " .. name .. " sleep", function()
      local s, group, task, id, results
      before_each(function()
        s, results = support.scheduler(), {}
        group = s:group()
        task = group:spawn(function() results = { timer.sleep(ms) } end)
        id = s:list()[1].id
      end)

      it("leaves the task to be reset", function()
        assert.same({ true, 5 }, { s:reset(id, 5), s:next_due() })
        assert.same({ 0, 1, { true } }, { s:advance(4), s:advance(1), results })
      end)

      it("is no pause, so a pause holds a wake", function()
        assert.same({ false, false }, { s:info(id).paused, s:resume(id) })
        assert.same({ true, true, true }, { s:pause(id), s:info(id).paused, task:wake "go" })
        assert.same({ 0, true, 1 }, { s:advance(5000), s:resume(id), s:trigger() })
        assert.same({ false, "go" }, results)
      end)

      it("goes on after a pause of its own, or of its group", function()
        s:pause(id)
        s:resume(id)
        group:pause()
        assert.is_true(s:info(id).paused)
        group:resume()
        assert.equal(ms == math.huge, s:next_due() == nil)
        task:cancel()
        local heir = s:add(5, support.nothing) -- in the slot that the task had
        s:pause(heir)
        s:resume(heir)
        assert.equal(1, s:advance(5))
      end)
    end)
  end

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
