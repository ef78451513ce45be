local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

describe("on_earlier", function()
  local s, told
  local function hook() told = told + 1 end
  before_each(function()
    s, told = support.scheduler(), 0
    for _ = 1, 3 do
      s:add(1000, nothing)
    end
    s:on_earlier(hook)
  end)

  it("tells once, until next_due is asked again", function()
    s:add(500, nothing)
    s:add(400, nothing)
    assert.same({ 1, 400 }, { told, s:next_due() })
    s:add(300, print)
    assert.equal(2, told)
  end)

  it("says nothing of what is no sooner", function()
    local g = s:group()
    g:pause()
    g:add(1, nothing)
    s:add(999.5, nothing)
    s:cancel(s:add(2000, nothing))
    s:trigger()
    assert.equal(0, told)
  end)

  -- Each prepares, and returns what brings a timer nearer.
  local ways = {
    reset = function() return s.reset, s, s:add(2000, nothing), 5 end,
    ["reset with a change"] = function() return s.reset, s, s:add(2000, nothing), 5, 5 end,
    ["group add"] = function() return s:group().add, s:group(), 5, nothing end,
    spawn = function() return s.spawn, s, timer.sleep, 5 end,
    at = function() return s.at, s, 0, nothing end,
    cron = function() return s.cron, s, "* * * * * *", nothing end,
    skip = function() return s.skip, s, 5 end,
    advance = function() return s.advance, s, 5 end,
    speed = function() return s.speed, s, 2 end,
    walltime = function() return s.walltime, s, 5 end,
    wake = function()
      local task = s:spawn(timer.sleep, 2000)
      return task.wake, task
    end,
    resume = function()
      local id = s:add(2000, nothing)
      s:pause(id)
      s:reset(id, 5)
      return s.resume, s, id
    end,
    ["group resume"] = function()
      local g = s:group()
      g:pause()
      g:add(5, nothing)
      return g.resume, g
    end,
  }
  for name, prepare in pairs(ways) do
    it("tells of " .. name, function()
      local call = { prepare() }
      assert.equal(0, told)
      call[1](support.unpack(call, 2))
      assert.equal(1, told)
    end)
  end

  it("waits for the end of a trigger, whatever callbacks ask", function()
    s:add(1, function()
      s:skip(1)
      assert.same({ 998, 1 }, { s:next_due(), told })
    end)
    s:skip(1)
    s:next_due()
    s:trigger()
    assert.equal(2, told)
  end)

  it("reports the hook's error, and the call still succeeds", function()
    local errors = support.errors(s)
    assert.equal(hook, s:on_earlier(function() error "in the hook" end))
    assert.equal(5, s:remaining(s:add(5, nothing)))
    support.contains(errors[1].err, "in the hook")
  end)

  it("is removed by nil", function()
    s:on_earlier(nil)
    s:next_due()
    s:add(1, nothing)
    assert.same({ 0 }, { told, s:on_earlier() })
  end)
end)
