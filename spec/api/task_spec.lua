local support = require "spec.support"
local timer = require "timer"
local pack, refuses, sleep = support.pack, support.refuses, timer.sleep

describe("a task", function()
  local s, times, mark, log, note
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
    log, note = support.journal()
  end)

  local function sleeper(...)
    for _, ms in ipairs { ... } do
      log[#log + 1] = pack(sleep(ms))
      mark()
    end
  end

  it("runs at once with its arguments, and is one timer while it sleeps", function()
    s:spawn(function(...) log[1] = pack(s:count(), ...) end, nil, 2)
    assert.same(pack(0, nil, 2), table.remove(log))
    s:spawn(setmetatable({}, { __call = function() sleeper(10, "20", -1) end }))
    assert.equal(1, s:count())
    assert.equal(3, s:advance(1000))
    assert.same({ 10, 30, 31 }, times)
    assert.same({ pack(true), 0 }, { log[1], s:count() })
  end)

  it("sleeps on its own scheduler, when spawned from another task too", function()
    local other = support.scheduler()
    s:spawn(function()
      other:spawn(sleeper, 5)
      sleeper(7)
    end)
    assert.same({ 5, 7 }, { other:next_due(), s:next_due() })
  end)

  it("goes by its own function in list", function()
    s:spawn(sleeper, 5)
    support.contains(s:list()[1].name, "task_spec.lua:")
  end)

  describe("that is woken", function()
    it("goes on in the next trigger, with the values given first", function()
      local task = s:spawn(sleeper, 100)
      assert.same({ true, false }, { task:wake(nil, "reply"), task:wake "second" })
      assert.same({}, log)
      s:trigger()
      assert.same({ pack(false, nil, "reply") }, log)
      assert.is_false(task:wake())
    end)

    it("is not woken again by the sleep that it left", function()
      local task = s:spawn(sleeper, 100, 500)
      task:wake()
      s:trigger()
      s:advance(1000)
      assert.same({ 0, 500 }, times)
      assert.same({ pack(false), pack(true) }, log)
    end)

    it("while it runs is not asleep, and its next sleep is whole", function()
      local task
      task = s:spawn(function()
        sleep(1)
        assert.is_false(task:wake())
        sleeper(10)
      end)
      s:advance(20)
      assert.same({ 11 }, times)
    end)

    it("stays held by a pause", function()
      local g = s:group()
      local woken = g:spawn(sleeper, 100)
      g:spawn(sleeper, 10)
      g:pause()
      woken:wake()
      s:advance(1000)
      g:resume()
      s:advance(1000)
      assert.same({ 1001, 1010 }, times)
    end)
  end)

  describe("that is cancelled", function()
    it("does not go on", function()
      local task = s:spawn(sleeper, 10)
      assert.same({ true, false, false }, { task:cancel(), task:cancel(), task:wake() })
      assert.equal(0, s:advance(100))
    end)

    it("or cleared while it runs ends at its next sleep", function()
      local g, task = s:group(), nil
      local function run(action)
        sleep(1)
        action()
        note "ran on"()
        sleeper(1)
      end
      task = s:spawn(run, function() assert.is_true(task:cancel()) end)
      g:spawn(run, function() g:clear() end)
      s:advance(10)
      s:spawn(function()
        s:clear()
        sleeper(1)
      end)
      assert.equal(0, s:advance(10))
      assert.same({ "ran on", "ran on" }, log)
    end)
  end)

  describe("closes its variables #close", function()
    local function holding(on_close, body)
      local source = "local resource <close>, body = ... body()"
      return assert(load(source)),
        setmetatable({}, { __close = on_close }),
        body or function() sleep(100) end
    end

    it("on cancel, by id, and on clear of its group or scheduler, oldest first", function()
      local g = s:group()
      s:spawn(holding(note "cancel")):cancel()
      s:spawn(holding(note "id"))
      s:cancel(s:list()[1].id)
      g:spawn(holding(note "group 1"))
      g:group():spawn(holding(note "group 2"))
      assert.equal(2, g:clear())
      s:spawn(holding(function() log[#log + 1] = s:count() end))
      s:add(5, mark)
      s:clear()
      assert.same({ "cancel", "id", "group 1", "group 2", 0 }, log)
    end)

    it("when it was woken, and has not run yet", function()
      local task = s:spawn(holding(note "closed"))
      assert.same({ true, true }, { task:wake(), task:cancel() })
      assert.same({ "closed" }, log)
    end)

    it("when it fails, and an error in closing is reported too", function()
      local errors = support.errors(s)
      s:spawn(holding(function() error("closing", 0) end, function() error("body", 0) end))
      assert.same({ "body", "closing" }, { errors[1].err, errors[2].err })
    end)

    it("all of them, though the handler raises", function()
      s:spawn(holding(function() error "closing" end))
      s:spawn(holding(note "closed"))
      assert.has_error(function() s:clear() end)
      assert.same({ "closed" }, log)
    end)

    it("in a chain of any length, each cancelling the next", function()
      local tasks = {}
      for index = 1, 20000 do
        tasks[index] =
          s:spawn(holding(function() return tasks[index + 1] and tasks[index + 1]:cancel() end))
      end
      tasks[1]:cancel()
      assert.equal(0, s:count())
    end)
  end)

  describe("that fails", function()
    it("reports the error untouched, with its own traceback", function()
      local errors, object = support.errors(s), {}
      local function phase_two() error(object) end
      s:spawn(function()
        sleep(1)
        phase_two()
      end)
      s:spawn(function() error "at once" end)
      s:advance(1)
      assert.equal(object, errors[2].err)
      support.contains(errors[2].traceback, "phase_two")
      assert.same({ 2, 2, 0 }, { #errors, s:stats().errors, s:count() })
    end)

    it("reaches a raising handler once, and that error leaves trigger", function()
      s:on_error(function(err)
        log[#log + 1] = err
        error("from the handler", 0)
      end)
      s:spawn(function()
        sleep(0)
        error("from the task", 0)
      end)
      s:add(0, mark)
      assert.same({ false, "from the handler" }, { pcall(s.trigger, s) })
      assert.same({ "from the task" }, log)
      assert.equal(1, s:trigger())
    end)

    it("by yielding some other way, or by being resumed from outside, is ended", function()
      local errors, thread = support.errors(s), nil
      s:spawn(function() coroutine.yield(5) end)
      support.contains(errors[1].err, "only through timer.sleep")
      s:spawn(function()
        thread = coroutine.running()
        sleeper(5)
      end)
      support.contains(select(2, coroutine.resume(thread)), "resumed from outside")
      s:advance(10)
      support.contains(errors[2].err, "cannot resume")
      assert.same({ 0, 0 }, { #times, s:count() })
    end)
  end)

  it("refuses bad input", function()
    refuses("#1 to 'spawn' (function or callable value", function() s:spawn(5) end)
    refuses("group expected", function() s:group().spawn(print) end)
    refuses("is for tasks", function() sleep(5) end)
    local task = s:spawn(function()
      refuses("number is NaN", function() sleep(0 / 0) end)
      refuses("number is infinite", function() sleep(-math.huge) end)
      refuses("past the limit", function() sleep(1e15) end)
      refuses("number expected, got nil", function() sleep() end)
      coroutine.wrap(function()
        refuses("is for tasks", function() sleep(5) end)
      end)()
      sleep(5)
    end)
    refuses("with a colon", function() task.wake() end)
    refuses("with a colon", function() task.cancel() end)
    assert.equal(1, s:advance(5))
  end)

  it("makes no garbage as it sleeps", function()
    s:spawn(function()
      while sleep(1) do
      end
    end)
    assert.is_true(support.garbage(function() s:advance(100000) end) < 1)
  end)

  it("is released when it ends, and with a dropped scheduler", function()
    local watched = support.weak()
    watched[1] = s:spawn(sleeper, 1)
    watched[2] = support.scheduler():spawn(sleeper, 1)
    s:advance(1)
    support.collect()
    assert.is_nil(next(watched))
  end)

  describe("a hook that triggers at once", function()
    before_each(function()
      s:on_earlier(function()
        while s:next_due() == 0 do
          s:trigger()
        end
      end)
    end)

    it("resumes a task that sleeps for no time", function()
      s:spawn(function() log[1] = timer.sleep(0) end)
      assert.same({ { true }, 0 }, { log, s:count() })
    end)

    it("gives a woken task its values", function()
      s:spawn(function() log = { timer.sleep(1000) } end):wake "x"
      assert.same({ false, "x" }, log)
    end)
  end)

  it("spawns nest 100 deep, and the next is a clear error that leaks nothing", function()
    local errors, watched, depth = support.errors(s), support.weak(), 0
    local function nest(group)
      depth = depth + 1
      group:spawn(nest, group)
    end
    local function start()
      watched[1] = s:group()
      watched[1]:spawn(nest, watched[1])
    end
    start()
    support.collect()
    assert.same({ 100, 1 }, { depth, #errors })
    support.contains(errors[1].err, "past the limit of 100")
    assert.is_nil(watched[1])
  end)
end)
