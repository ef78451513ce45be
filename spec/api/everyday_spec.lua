local cjson = require "cjson"
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local refuses = support.refuses

local NOON = 1798200000
local HOURLY = { "0 * * * *", zone = "UTC" }

describe("an owner's everyday calls:", function()
  local s, g, owner, log

  local function start(seconds)
    s, log = support.scheduler(), {}
    s:walltime(NOON + seconds)
    g = s:group(owner)
  end

  local function come_back(seconds)
    local saved = cjson.decode(cjson.encode(g:save()))
    start(seconds)
    g:restore(saved)
  end

  local function progress(key) return { g:info(key).ends_at, g:info(key).duration } end

  before_each(function()
    owner = { note = function() log[#log + 1] = s:due() - NOON end }
    start(0)
  end)

  describe("shorten", function()
    it("moves a countdown in its group's time, and a date, paused or not", function()
      g:speed(2)
      g:set("build", 10000, "note")
      g:set_at("march", NOON + 10, "note")
      g:pause()
      assert.same(
        { true, true, false },
        { g:shorten("build", 4000), g:shorten("march", -2000), g:shorten("none", 1) }
      )
      g:resume()
      s:advance(20000)
      assert.same({ 3, 12 }, log)
    end)

    it("goes at most to now, and leaves a timer that is due in its place", function()
      g:set("overdue", 1000, "note")
      g:set("build", 9000, "note")
      g:set_at("march", NOON + 1e9, "note")
      s:skip(2000)
      for _, key in ipairs { "build", "march", "overdue" } do
        g:shorten(key, math.huge)
      end
      s:trigger()
      assert.same({ 1, 2, 2 }, log)
    end)

    it("moves one occurrence of a cron, also across saves and a reload", function()
      g:set_cron("pay", HOURLY, "note")
      g:shorten("pay", 1000000)
      g:shorten("pay", 600000)
      come_back(1)
      g:set_cron("pay", HOURLY, "note")
      come_back(3000)
      assert.same({ 2000 }, log)
      come_back(2999)
      s:advance(5000000)
      assert.same({ 7200 }, log)
    end)

    it("counts from the due time inside a restore", function()
      function owner.boost() g:shorten("build", math.huge) end
      g:set("build", 60000, "note")
      g:add(5000, "boost")
      come_back(30)
      assert.same({ 5 }, log)
    end)

    it("refuses what is no time, and changes nothing", function()
      g:set("build", 5, "note")
      refuses("number expected, got nil", function() g:shorten "build" end)
      refuses("NaN", function() g:shorten("build", 0 / 0) end)
      refuses("limit of 100 years", function() g:shorten("build", -1e13) end)
      assert.equal(5, g:remaining "build")
    end)
  end)

  describe("ends_at and duration", function()
    it("follow speeds, pauses, shorten and reset, and are saved", function()
      local id = g:set("build", 10000, "note")
      s:skip(2000)
      g:speed(2)
      g:shorten("build", 2000)
      assert.same({ NOON + 5, 10000 }, progress "build")
      s:reset(id, 20000.5)
      come_back(3)
      assert.same({ NOON + 12.001, 20000.5 }, progress "build")
      g:pause()
      assert.same({ nil, 20000.5 }, progress "build")
    end)

    it("of a date count from the due time inside a restore", function()
      function owner.march() g:set_at("march", NOON + 100, "note") end
      g:add(10000, "march")
      come_back(50)
      come_back(60)
      assert.same({ NOON + 100, 90000 }, progress "march")
      s:reset_at(g:find "march", NOON + 70)
      assert.same({ NOON + 70, 10000 }, progress "march")
    end)

    it("of a repeating timer are its last call, if it has one", function()
      g:set("poison", 500, "note", { every = 1000, times = 3 })
      g:set("think", 500, "note", true)
      g:set_cron("pay", HOURLY, "note")
      g:set_cron("event", { "0 * * * *", zone = "UTC", to = NOON + 8000 }, "note")
      assert.same(
        { { NOON + 2.5 }, {}, {}, { NOON + 7200 } },
        { progress "poison", progress "think", progress "pay", progress "event" }
      )
      assert.same(
        { NOON + 1 },
        { s:info(g:add(1000, "note")).ends_at, s:info(g:add(1000, "note")).duration, g:info "none" }
      )
    end)

    it("go by the system's date where that is not tied to the clock", function()
      local real = timer.new { speed = 2 }
      local before = real:walltime()
      local ends_at = real:info(real:add(100000, print)).ends_at
      assert.is_true(ends_at >= before + 49.999 and ends_at <= real:walltime() + 50.001)
    end)
  end)

  it("next_charge is the time to the next charge, also in a lock-out", function()
    local cooldown = g:cooldown(1000, 3)
    assert.is_nil(cooldown:next_charge())
    cooldown:try(2)
    s:skip(300)
    assert.equal(700, cooldown:next_charge())
    cooldown:debt(5000)
    assert.equal(3000, cooldown:next_charge())
  end)

  it(
    "default is the module's scheduler",
    function() assert.is_true(timer.default():cancel(timer.add(5, print))) end
  )

  it("stats(true) starts max_late again", function()
    s:add(5, support.nothing)
    s:skip(25)
    s:trigger()
    assert.same({ 20, 20, 0 }, { s:stats().max_late, s:stats(true).max_late, s:stats().max_late })
  end)

  it("the handler gets the owner and the key, if there is either", function()
    s:on_error(function(_, _, _, ...) log[#log + 1] = support.pack(...) end)
    function owner.fail() error(g:clear()) end
    s:add(1, error)
    s:group():set(7, 2, error)
    g:spawn(function() error(timer.sleep(3)) end)
    g:set("build", 4, "fail")
    s:advance(4)
    assert.same({ { n = 0 }, { nil, 7, n = 2 }, { owner, n = 2 }, { owner, "build", n = 2 } }, log)
  end)

  it("the default report names the key #process #once", function()
    local output =
      process.lua [[timer.group({ fail = error }):set("a\nb", 0, "fail") timer.trigger()]]
    support.contains(output, "timer 'fail' (key 'a<0x0A>b') failed")
  end)

  it("ids survive lua-cjson and tostring", function()
    for delay = 1, 1000 do
      s:add(delay, print)
    end
    for delay, row in ipairs(cjson.decode(cjson.encode(s:list()))) do
      assert.equal(delay, s:remaining(tostring(row.id)))
    end
  end)

  it("the rows for other libraries do what those do with a period of 0", function()
    local function run(theirs, values)
      local code = manual.text("docs/migrating.md"):match(theirs:gsub("%p", "%%%0") .. "` | `(.-)`")
      local source = "local timer, g, f, name, ms, every, s, n = ... " .. code
      assert((loadstring or load)(source))(
        { add = function(...) s:add(...) end },
        g,
        support.nothing,
        "name",
        support.unpack(values)
      )
      local calls = 0
      for _ = 1, 3 do
        s:skip(16)
        calls = calls + s:trigger()
      end
      return calls
    end
    assert.equal(1, run("handle:start(ms, every, f)", { 5, 0 }))
    assert.equal(2, run("timer.Create(name, s, n, f)", { 0, 0, 0, 2 }))
    assert.equal(3, run("timer.Create(name, s, n, f)", { 0, 0, 0, 0 }))
    assert.equal(3, run("timer.Create(name, s, n, f)", { 0, 0, 0, -1 }))
    s:clear()
    assert.equal(48, run("Timer.every(s, f, n)", { 0, 0, 0, math.huge }))
  end)
end)
