local process = require "spec.support.process"
local support = require "spec.support"

-- Time-outs as skynet has them, on the scheduler's own time.
local function fake_skynet()
  local host = { ticks = 0, pending = {}, most = 0 }
  function host.now() return host.ticks end
  function host.timeout(length, callback)
    table.insert(host.pending, { comes = host.ticks + length, callback = callback })
    host.most = math.max(host.most, #host.pending)
  end
  function host.run_next(s)
    table.sort(host.pending, function(one, other) return one.comes > other.comes end)
    local first = table.remove(host.pending)
    local elapsed = first.comes - host.ticks
    host.ticks = first.comes
    s:skip(elapsed * 10)
    first.callback()
  end
  return host
end

describe("the skynet adapter", function()
  local s, host, attach
  before_each(function()
    -- The clock is stopped, so its milliseconds must pass for real ones.
    s, host = support.scheduler(), fake_skynet()
    package.loaded.skynet, package.loaded["timer.skynet"] = host, nil
    attach = require("timer.skynet").attach
    stub(require "timer.adapter", "wait", function(scheduler) return scheduler:next_due() end)
  end)
  after_each(function() require("timer.adapter").wait:revert() end)

  it("is on time to the tick, from a bounded number of time-outs, and then idle", function()
    attach(s)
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

  it("goes on after the handler raises, and stops when detached", function()
    local detach = attach(s)
    s:add(10, error, true)
    for _ = 1, 2 do
      assert.is_false(pcall(host.run_next, s))
    end
    detach()
    detach()
    host.run_next(s)
    assert.same({ 0, 2 }, { #host.pending, s:stats().fired })
  end)

  local root = os.getenv "SKYNET_ROOT"
  local real = root and it or pending
  real("drives 1,000 services of the skynet built in SKYNET_ROOT #process #once", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    process.check(("make -s LUA_CFLAGS=-I%s/3rd/lua BUILD=%s all"):format(root, folder))
    local config = assert(io.open(folder .. "/config", "w"))
    config:write((([[
      thread = 4
      harbor = 0 -- one node, and no network
      logger = "/dev/null"
      start = "main"
      cpath = "ROOT/cservice/?.so"
      lualoader = "ROOT/lualib/loader.lua"
      luaservice = "ROOT/service/?.lua;spec/skynet/?.lua"
      lua_path = "ROOT/lualib/?.lua;lua/?.lua;lua/?/init.lua"
      lua_cpath = "ROOT/luaclib/?.so;FOLDER/?.so"
    ]]):gsub("%u+", { ROOT = root, FOLDER = folder })))
    config:close()
    local totals = {}
    for name, value in
      process.check(("%s/skynet %s/config"):format(root, folder)):gmatch "(%S+)=(%d+)"
    do
      totals[name] = tonumber(value)
    end
    assert.is_true(totals.most_pending <= 18)
    totals.most_pending = nil
    assert.same({ services = 1000, ticks = 10000, echoes = 1000, early = 0 }, totals)
  end)
end)
