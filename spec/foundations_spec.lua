-- What a server meets only after months, or at a bad moment.
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

describe("foundations:", function()
  local s, log, note
  before_each(function()
    s = support.scheduler()
    log, note = support.journal()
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

  describe("groups", function()
    it("have no finalizer", function() assert.is_nil(debug.getmetatable(s:group()).__gc) end)

    it("that are dead cost their parent nothing", function()
      local world, watched = s:group(), support.weak()
      local function churn()
        for _ = 1, 20000 do
          local group = world:group()
          group:add(5, nothing)
          watched[1] = group:clear() == 1 and group
        end
        return support.memory(s)
      end
      assert.near(churn(), churn(), 4096)
      assert.is_nil(watched[1])
    end)

    it("resume older inner groups first, whichever had a timer first", function()
      local outer, inner = s:group(), {}
      for index = 1, 40 do
        inner[index] = outer:group()
      end
      outer:pause()
      for step = 1, 40 do
        inner[step * 7 % 40 + 1]:add(5, note(step * 7 % 40 + 1))
      end
      outer:resume()
      s:advance(5)
      for index = 1, 40 do
        assert.equal(index, log[index])
      end
    end)
  end)

  describe("close", function()
    it("cancels everything, frees the memory now, and leaves all safe", function()
      local group, watched = s:group(), support.weak { {} }
      local id, task = group:add(5, nothing, false, watched[1]), group:spawn(timer.sleep, 5)
      s:close()
      s:close()
      support.collect()
      assert.same({ 0, 0 }, { s:stats().bytes, s:count(), watched[1] })
      assert.same(
        { false, false, false, 0 },
        { s:cancel(id), task:wake(), task:cancel(), s:advance(9) }
      )
      refuses("scheduler is closed", function() group:add(5, nothing) end)
      refuses("scheduler is closed", function() s:spawn(nothing) end)
    end)

    it("works from a callback, and the timers after it do not run", function()
      s:group():add(1, s.close, true, s)
      s:add(1, note "after")
      assert.same({ 1, {} }, { s:advance(5), log })
    end)

    it("closes tasks, and happens at the end of a scope #close", function()
      local source = [[local s <close>, resource = ...
        s:spawn(function() local held <close> = resource; require("timer").sleep(5) end)]]
      assert(load(source))(s, setmetatable({}, { __close = note "closed" }))
      assert.same({ { "closed" }, 0 }, { log, s:stats().bytes })
    end)

    it("is not for the default scheduler", function()
      assert.is_nil(timer.close)
      refuses("cannot be closed", function() require("timer.core").default:close() end)
    end)
  end)

  it("the collector is paced by the real size of dropped schedulers #process #once", function()
    local output = process.lua [[
      local heap, alive, most = {}, setmetatable({}, { __mode = "k" }), 0
      for index = 1, 100 do heap[index] = ("x"):rep(100000) .. index end
      for made = 1, 4000 do
        local s = timer.new()
        s:add(1e9, print)
        alive[s] = s:stats().bytes
        s:clear()
        local bytes = 0
        for _, size in pairs(made % 50 == 0 and alive or {}) do bytes = bytes + size end
        most = math.max(most, bytes)
      end
      io.write(most)
    ]]
    assert.is_true(tonumber(output) < 50e6, output) -- beside a heap of 10 MB; unpaced it is 100 MB
  end)

  it("a traceback does not search the loaded modules", function()
    local errors = support.errors(s)
    package.loaded.spec_data = { row = function() error "failed" end }
    finally(function() package.loaded.spec_data = nil end)
    s:add(0, package.loaded.spec_data.row)
    s:trigger()
    support.contains(errors[1].traceback, "in function <spec/foundations_spec.lua:")
  end)

  it("a deep traceback keeps both ends", function()
    local errors = support.errors(s)
    local function dive(depth) return depth == 0 and error "deep" or dive(depth - 1) + 1 end
    s:add(0, dive, false, 100)
    s:trigger()
    support.contains(errors[1].traceback, "(skipping ")
    assert.equal(22, select(2, errors[1].traceback:gsub("\n", "")))
  end)

  describe("Ctrl-C #process #once", function()
    it("leaves run, from a callback or a task, and strands no task", function()
      for _, starter in ipairs {
        "timer.add(1, interrupt)",
        "timer.spawn(function() timer.sleep(1) interrupt() end)",
      } do
        local output = process.lua([[
          local pid = assert(io.open "/proc/self/stat"):read "*n"
          local function interrupt() -- and goes on for a while, as a busy server does
            io.popen("kill -INT " .. pid):close()
            for _ = 1, 1000 do os.clock() end
          end
          local patrol = timer.spawn(function() while timer.sleep(1) do end end)
          timer.add(5000, timer.stop) ]] .. starter .. [[
          local _, message = pcall(timer.run)
          print(message:match "interrupted!$", timer.stats().errors, patrol:wake())
        ]])
        assert.equal("interrupted!\t0\ttrue\n", output)
      end
    end)

    it("is not confused with a game's own error", function()
      local errors = support.errors(s)
      s:add(0, function() error "interrupted!" end)
      s:spawn(function() assert(false, "interrupted!") end)
      assert.same({ 1, 2 }, { s:trigger(), #errors })
    end)
  end)

  it("run sleeps to the deadline, not for whole milliseconds #process #once #faketime", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    process.check(("cc -shared -fPIC spec/support/instant_sleep.c -o %s/sleep.so"):format(folder))
    local script =
      "timer.add(1, function() end, { times = 1000 }) timer.run() io.write(timer.stats().missed)"
    assert.equal("0", process.lua(script, ("LD_PRELOAD=%s/sleep.so"):format(folder)))
  end)
end)
