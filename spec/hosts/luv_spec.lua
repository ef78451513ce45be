local process = require "spec.support.process"
local support = require "spec.support"

-- Each script has a process of its own, with a limit on how long a loop that does not end can hang.
local function run(script)
  return process.lua(
    'local uv, attach = require "luv", require("timer.luv").attach ' .. script,
    "timeout 60"
  )
end

describe("the luv adapter #process #once", function()
  it("keeps the loop alive while timers count down, and never runs one early", function()
    local script = [[
      attach()
      for delay = 40, 10, -10 do
        local start = uv.hrtime()
        timer.add(delay, function()
          io.write(uv.hrtime() - start >= delay * 1e6 and "ok " or "early ")
        end)
      end
      uv.run()
    ]]
    assert.equal("ok ok ok ok ", run(script))
  end)

  it("wakes for a nearer timer, sleeps meanwhile, and ends on a cancel", function()
    local script = [[
      local s, turns = timer.new(), 0
      local far = s:add(1e9, error)
      attach(s)
      local counter = uv.new_check()
      counter:start(function() turns = turns + 1 end)
      counter:unref()
      uv.new_timer():start(20, 0, function()
        s:add(50, function() uv.new_timer():start(5, 0, function() s:cancel(far) end) end)
      end)
      uv.run()
      io.write(s:count(), turns < 20 and " slept" or " polled")
    ]]
    assert.equal("0 slept", run(script))
  end)

  it("lets the loop poll between timers that are always due", function()
    local script = [[
      attach(timer)
      local function again() timer.add(0, again) end
      again()
      local check = uv.new_check()
      check:start(function()
        if timer.stats().fired > 5 then timer.clear() check:close() end
      end)
      uv.run()
      io.write "ended"
    ]]
    assert.equal("ended", run(script))
  end)

  it("attaches again after uv.walk has closed its handles, with or without a detach", function()
    local script = [[
      for round = 1, 3 do
        local detach = attach()
        timer.add(1, io.write, false, round, " ")
        uv.run()
        uv.walk(uv.close)
        uv.run()
        if round == 1 then detach() end
      end
    ]]
    assert.equal("1 2 3 ", (run(script):gsub("%.0", "")))
  end)

  it("detaches from a callback, refuses a second host, and can attach again", function()
    local script = [[
      local detach = attach()
      print(pcall(attach))
      print(pcall(attach, 5))
      timer.add(1, detach)
      timer.add(1e9, print, false, "second")
      uv.run()
      detach()
      attach()
      timer.skip(1e9)
      uv.run()
    ]]
    local output = run(script)
    support.contains(output, "attached already")
    support.contains(output, "scheduler expected, got number)\nsecond\n")
  end)

  it("keeps a dropped scheduler while it has timers, and then frees it and its handles", function()
    local script = [[
      local rooms, fired, handles = setmetatable({}, { __mode = "v" }), 0, 0
      local function open(index)
        local room = timer.new()
        rooms[index] = room
        attach(room)
        if index % 3 == 1 then room:add(20, function() fired = fired + 1 end) end
        if index % 3 == 2 then room:add(1e9, error) room:close() end
      end
      local function collect_and_run()
        require("spec.support").collect()
        uv.run()
      end
      local kept = timer.new()
      attach(kept)
      for index = 1, 30 do open(index) end
      collect_and_run()
      kept:add(1, io.write, false, "kept ")
      collect_and_run()
      uv.walk(function() handles = handles + 1 end)
      print(fired, next(rooms), handles, kept:count())
    ]]
    assert.equal("kept 10\tnil\t2\t0\n", run(script))
  end)

  it("goes on after the game's clock has failed, wherever that was", function()
    local script = [[
      require "spec.hosts.failing_clock"(attach, function(condition)
        while not condition() do assert(uv.run "once" or condition(), "no alarm is set") end
      end)
      uv.run()
      io.write "went on"
    ]]
    assert.equal("went on", run(script))
  end)

  it("tries a clock that keeps failing once for each wait, however busy the loop is", function()
    local script = [[
      local is_broken, reports, turns, start = false, 0, 0, uv.hrtime()
      timer.walltime(function() return is_broken and error "no date" or 1798200000 end)
      timer.on_error(function() reports = reports + 1 end)
      timer.add(1, print)
      attach()
      is_broken = true
      uv.new_idle():start(function()
        turns = turns + 1
        if turns > 1000 and reports > 1 then
          io.write(tostring(reports <= 2 + (uv.hrtime() - start) / 1e8))
          os.exit(0)
        end
      end)
      uv.run()
    ]]
    assert.equal("true", run(script))
  end)

  it("leaves an error of the handler's to luv", function()
    local script = [[
      attach()
      timer.on_error(function(err) io.write "heard " error(err, 0) end)
      timer.add(1, error, false, "boom")
      io.stdout:setvbuf "no"
      uv.run()
    ]]
    local ok, message = pcall(run, script)
    assert.is_false(ok)
    assert.matches(":\nheard Uncaught Error: boom", message)
  end)

  it("lets the loop poll between the ticks of two busy schedulers", function()
    local output = process.lua [[
      local uv, ticks, polls = require "luv", 0, 0
      for _ = 1, 2 do
        local s = timer.new()
        require("timer.luv").attach(s)
        s:add(20, function() ticks = ticks + 1 uv.sleep(15) end, { times = 10 })
      end
      local check = uv.new_check()
      check:start(function() polls = polls + 1 end)
      check:unref()
      uv.run()
      print(ticks, polls >= 10)
    ]]
    assert.equal("20\ttrue\n", output)
  end)
end)
