local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

local NOON = 1798200000

describe("the game's own", function()
  local s, ms, date
  local function clock() return ms end
  local function walltime() return date end

  before_each(function()
    ms, date = 5000, NOON
    s = support.scheduler { speed = 1, clock = clock, now = 70 }
  end)

  describe("clock", function()
    it("is what timers, sleeps and cooldowns count", function()
      local cooldown = s:cooldown(100)
      s:add(100, nothing)
      s:spawn(timer.sleep, 100)
      cooldown:try()
      ms = 5099
      assert.same({ 0, 1, 169 }, { s:trigger(), cooldown:remaining(), s:now() })
      ms = 5100
      assert.same({ true, 2 }, { cooldown:try(), s:trigger() })
    end)

    it("gives a timer that is added just after a jump its whole delay", function()
      local id
      s:add(0, function()
        ms = ms + 1e6
        id = s:add(600000, nothing)
      end)
      s:trigger()
      assert.same({ 600000, 1000 }, { s:remaining(id), s:next_due() })
      s:clear()
      s:trigger()
      assert.is_nil(s:next_due())
    end)

    it("loses and repeats no time when it goes back", function()
      local id = s:add(100, nothing)
      ms = 5040
      s:trigger()
      ms = -300
      assert.equal(60, s:remaining(id))
      ms = -240
      assert.equal(1, s:trigger())
    end)

    it("has speed, skip and advance on top, and can be replaced", function()
      s:speed(2)
      ms = ms + 10
      s:skip(5)
      s:advance(5)
      assert.equal(100, s:now())
      s:clock(function() return 2 * ms end)
      ms = ms + 10
      assert.equal(140, s:now())
      s:speed(0)
      s:clock(false)
      ms = ms + 1000
      assert.equal(140, s:now())
    end)

    it("makes the call raise, and change nothing, if it fails", function()
      local group = s:group()
      for reason, broken in pairs {
        ["failed: no time"] = function() error("no time", 0) end,
        ["a finite number"] = function() return 0 / 0 end,
        ["must return"] = nothing,
        ["its own scheduler"] = function() return s:now() end,
        yield = coroutine.yield,
      } do
        local works = true
        refuses(reason, function() s:clock(broken) end)
        s:clock(function() return works and ms or broken() end)
        works = false
        refuses(reason, function() group:set("key", 5, nothing) end)
        s:clock(clock)
        assert.same({ 0, 70 }, { s:count(), s:now() })
      end
      refuses("function or callable value expected", function() s:clock(5) end)
      refuses("function expected", function() timer.new { clock = 5 } end)
    end)
  end)

  describe("wall time", function()
    it("is what dates go by, and its steps are the system's", function()
      assert.equal(NOON, s:walltime(walltime))
      s:cron({ "0 * * * *", utc_offset = "Z" }, nothing)
      s:at(NOON + 5, nothing)
      assert.same({ 0, 1000 }, { s:trigger(), s:next_due() })
      date = NOON + 3 * 3600
      assert.same({ 2, date }, { s:trigger(), s:walltime() })
      date = NOON + 3599
      s:trigger()
      date = NOON + 3600
      assert.equal(1, s:trigger())
    end)

    it("is what saves and restores go by", function()
      local owner = { tick = nothing }
      s:walltime(walltime)
      local group = s:group(owner)
      group:add(1000, "tick", { catchup = true })
      local saved = group:save()
      date = NOON + 60
      assert.equal(60, (s:group(owner):restore(saved)))
    end)

    it("ends with a date or with false, even when it fails", function()
      s:walltime(walltime)
      date = NOON * 1000
      refuses("not milliseconds", function() s:trigger() end)
      assert.equal(NOON + 1, s:walltime(NOON + 1))
      refuses("not milliseconds", function() s:walltime(walltime) end)
      assert.equal(NOON + 1, s:walltime())
      s:walltime(function() return 5 end)
      assert.is_true(s:walltime(false) >= os.time() - 1)
    end)
  end)
end)

describe("the game's time, at its limits", function()
  it("passes on an error that is no string, and refuses numbers out of range", function()
    local s, cause = support.scheduler(), {}
    assert.equal(cause, select(2, pcall(s.clock, s, function() error(cause) end)))
    support.refuses("finite number", function()
      s:clock(function() return -math.huge end)
    end)
    support.refuses("finite number", function()
      s:clock(function() return math.huge end)
    end)
    support.refuses("from 1970 to 9999", function()
      s:walltime(function() return -1 end)
    end)
    support.refuses("from 1970 to 9999", function()
      s:walltime(function() return 1.8e12 end)
    end)
    support.refuses("function", function() s:clock(true) end)
  end)

  it("raises when jumps add up to 250 years, and goes on if the clock comes back", function()
    for speed, jumps in pairs { [0] = 4, [1] = 4, [2] = 2 } do
      local ms = 0
      local s = support.scheduler { speed = speed, clock = function() return ms end }
      for _ = 1, jumps * 2 do
        ms = ms == 0 and 1798200000000 or 0
        s:trigger()
      end
      local before = s:now()
      ms = 1798200000000
      support.refuses(
        "clock function has passed the limit of 250 years",
        function() s:trigger() end
      )
      ms = 10
      assert.near(before + 10 * speed, s:now(), 1)
    end
  end)

  it("is looked at each second for a date that no clock reaches", function()
    local s = support.scheduler()
    s:walltime(1798200000)
    s:at("9000-01-01 00:00Z", support.nothing)
    assert.is_true(s:next_due() > support.YEAR)
    s:clock(function() return 0 end)
    assert.equal(1000, s:next_due())
  end)

  it("counts several steps of the date before a trigger as one", function()
    local s, date = support.scheduler(), NOON
    s:walltime(function() return date end)
    s:cron("0 * * * *", nothing)
    s:trigger()
    for _, hours in ipairs { 5, 2 } do
      date = NOON + hours * 3600
      assert.equal(date, s:walltime())
    end
    assert.same({ 1, 0 }, { s:trigger(), s:trigger() })
    s:at(date + 1, nothing)
    s:trigger()
    date = date + 1
    assert.equal(0, s:next_due())
  end)
end)
