local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

describe("timer.calendar #process #once", function()
  it("is the module, which is loaded on first use", function()
    local output = process.lua [[
      print(package.loaded["timer.calendar"], timer.calender)
      print(timer.calendar.duration "1s", timer.calendar == require "timer.calendar")
    ]]
    assert.equal("nil\tnil\n1000\ttrue\n", output)
  end)
end)

describe("a scheduler:", function()
  local s, log, note
  before_each(function()
    s = support.scheduler()
    log, note = support.journal()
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

  it("dropped ones do not pile up beside a live heap #process #once #capped", function()
    local output = process.lua [[
      local function resident()
        local status = assert(io.open "/proc/self/status"):read "*a"
        return tonumber(status:match "VmHWM:%s*(%d+)") / 1024
      end
      local heap = {}
      for index = 1, 200000 do heap[index] = { index } end
      local before = resident()
      for _ = 1, 12000 do timer.new({ queue = "wheel" }):add(1e9, print) end
      io.write(resident() - before)
    ]]
    assert.is_true(tonumber(output) < 120, output)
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
