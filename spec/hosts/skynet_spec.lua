local core = require "timer.core"
local process = require "spec.support.process"
local skynet = require "spec.support.skynet"
local support = require "spec.support"

local NOON = 1798200000

-- Time-outs as skynet has them, on the scheduler's own time. This shows only the adapter's
-- arithmetic.
local function fake_skynet()
  local host = { ticks = 0, real_ms = 0, pending = {}, most = 0 }
  function host.now() return host.ticks end
  function host.time() return NOON + host.ticks / 100 end
  function host.timeout(length, callback)
    table.insert(host.pending, { comes = host.ticks + length, callback = callback })
    host.most = math.max(host.most, #host.pending)
  end
  function host.run_next(s)
    table.sort(host.pending, function(one, other) return one.comes > other.comes end)
    local first = table.remove(host.pending)
    local elapsed = first.comes - host.ticks
    host.ticks, host.real_ms = first.comes, host.real_ms + elapsed * 10
    s:skip(elapsed * 10)
    first.callback()
  end
  return host
end

describe("the skynet adapter", function()
  local s, host, attach, detach
  before_each(function()
    -- The clock is stopped, so its milliseconds must pass for real ones.
    s, host = support.scheduler(), fake_skynet()
    package.loaded.skynet, package.loaded["timer.skynet"] = host, nil
    package.loaded["timer.host"], package.loaded["timer.alarm"] = nil, nil
    stub(core, "alarm_wait", function(scheduler) return scheduler:next_due() end)
    attach = require("timer.skynet").attach
    stub(core, "real_ms", function() return host.real_ms end)
  end)
  after_each(function()
    detach()
    core.alarm_wait:revert()
    core.real_ms:revert()
  end)

  it("is on time to the tick, from a bounded number of time-outs, and then idle", function()
    detach = attach(s)
    local latest = 0
    for delay = 3000000, 5, -997 do
      s:add(delay, function() latest = math.max(latest, s:now() - delay) end)
    end
    while #host.pending > 0 do
      host.run_next(s)
    end
    assert.same({ 9, 0 }, { latest, s:count() })
    assert.is_true(host.most <= 18)
  end)

  it("does not trust a time-out that never came", function()
    detach = attach(s)
    local lost = s:add(100, support.nothing)
    host.pending, host.ticks = {}, 50
    s:skip(500)
    s:cancel(lost)
    s:add(100, support.nothing)
    while #host.pending > 0 do
      host.run_next(s)
    end
    assert.equal(0, s:count())
  end)

  it("gives a timer that is added just after a fast-forward its whole delay", function()
    local running = require("timer").new()
    detach = attach(running, { follow = true })
    local early, date = running:add(600000, support.nothing), running:walltime()
    host.ticks = host.ticks + 360000
    local late = running:add(600000, support.nothing)
    assert.same({ 1, nil }, { running:trigger(), running:remaining(early) })
    assert.is_true(running:remaining(late) > 0 and running:walltime() - date > 3000)
  end)

  it("follows a skynet that is fast-forwarded, until it is detached", function()
    local ran
    s:walltime(1798200000)
    detach = attach(s, { follow = true })
    host.run_next(s) -- with no timers, it still looks again
    s:at(1798203600, function() ran = s:now() end)
    host.ticks = host.ticks + 360100
    for _, timeout in ipairs { support.unpack(host.pending) } do
      timeout.callback()
    end
    s:trigger()
    assert.near(3602000, ran, 2000)
    detach()
    host.ticks = host.ticks + 360100
    for _ = 1, #host.pending do
      table.remove(host.pending).callback()
    end
    assert.same({ ran, {} }, { s:now(), host.pending })
    support.refuses("unknown option 'folow'", function() attach(s, { folow = true }) end)
  end)

  it(
    "gives skynet's date to a scheduler that is attached after a fast-forward, or again",
    function()
      local earlier, later = require("timer").new(), require("timer").new()
      attach(earlier, { follow = true })()
      host.ticks = host.ticks + 8640000
      attach(later, { follow = true })()
      detach = attach(earlier, { follow = true })
      assert.near(NOON + 86400, later:walltime(), 0.1)
      assert.near(NOON + 86400, earlier:walltime(), 0.1)
    end
  )

  it("lets a scheduler that follows be collected", function()
    local watched = support.weak { require("timer").new() }
    attach(watched[1], { follow = true })
    detach = attach(s)
    core.alarm_wait:clear() -- it keeps its arguments
    support.collect()
    host.run_next(s)
    assert.same({ {}, {} }, { watched, host.pending })
  end)

  it("goes on after the handler raises, and stops when detached", function()
    detach = attach(s)
    s:add(10, error, true)
    for _ = 1, 2 do
      assert.is_false(pcall(host.run_next, s))
    end
    detach()
    detach()
    host.run_next(s)
    assert.same({ 0, 2 }, { #host.pending, s:stats().fired })
  end)
end)

describe("in the skynet built in SKYNET_ROOT #process #once", function()
  local real, folder = skynet.ROOT and it or pending, nil
  setup(function() folder = skynet.ROOT and skynet.build() end)
  teardown(function() return folder and process.check("rm -rf " .. folder) end)

  real(
    "the manual's snippet waits for its database",
    function() assert.equal("save\t1\n", process.check(skynet.command(folder, "snippet"))) end
  )

  real("1,000 services run their own timers", function()
    local totals = {}
    for name, value in process.check(skynet.command(folder, "crowd")):gmatch "(%S+)=(%d+)" do
      totals[name] = tonumber(value)
    end
    assert.is_true(totals.most_pending <= 18)
    totals.most_pending = nil
    assert.same({ services = 1000, ticks = 10000, echoes = 1000, early = 0 }, totals)
  end)

  real("a player hops between two nodes, with no call lost or doubled", function()
    local ports, steps = { process.free_port(), process.free_port() }, {}
    local function node(here, other)
      local settings = 'here = "%s" other = "%s" first = %d second = %d'
      return skynet.command(folder, "node", settings:format(here, other, ports[1], ports[2]))
    end
    for number = 1, 60 do
      steps[number] = number
    end
    local output =
      process.check(node("second", "first") .. " & " .. node("first", "second") .. "; wait")
    support.contains(output, "ticks=150 steps=" .. table.concat(steps, ",") .. " hops=")
    assert.is_true(tonumber(output:match "hops=(%d+)") >= 2)
  end)

  real("its locks, console, profiler, shared tables and Redis driver work on timers", function()
    local redis_port, console_port = process.free_port(), process.free_port()
    local redis = process.start(
      ("%s --bind 127.0.0.1 --port %d --dir %s"):format(
        os.getenv "REDIS_SERVER" or "redis-server",
        redis_port,
        folder
      )
    )
    finally(redis.stop)
    local settings = ("redis = %d console = %d"):format(redis_port, console_port)
    local output = process.check(skynet.command(folder, "tools", settings))
    assert.is_nil(output:find "FAILED", output)
    assert.equal(19, select(2, output:gsub("passed", "")), output)
  end)

  real("callbacks block, errors reach the log, and exit is quiet", function()
    local output = process.check(skynet.command(folder, "blocking"))
    assert.is_nil(output:find "FAILED", output)
    support.contains(output, "finished")
    assert.is_true(select(2, output:gsub("passed", "")) >= 39)
    local log = process.check(("cat %s/blocking.log"):format(folder))
    support.contains(log, "timer 'careless' failed: for the log")
    assert.equal(1, select(2, log:gsub("traceback", "")), log)
  end)
end)
