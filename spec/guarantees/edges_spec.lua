-- Calls at the edges of their ranges, and at odd moments.
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

local NOON = 1798200000

describe("at the edges,", function()
  local s, g, log, note
  before_each(function()
    s, log, note = support.scheduler(), support.journal()
    s:walltime(NOON)
    g = s:group { note = note "method" }
  end)

  it("200,000 timers, keyed or not, run in order while callbacks cancel those ahead", function()
    local groups, last, ids, calls = { g, s:group(), s }, 0, {}, 0
    local function call(index)
      assert(s:now() >= last and ids[index])
      last, calls = s:now(), calls + 1
      for ahead = index + 4 * 7, index % 5 == 0 and index + 4 * 14 or 0, 4 do
        calls, ids[ahead] = calls + (s:cancel(ids[ahead]) and 1 or 0), false
      end
    end
    for index = 1, 200000 do
      local owner, delay = groups[index % 3 + 1], 1 + index % 4
      ids[index] = owner == g and g:set(index, delay, call, false, index)
        or owner:add(delay, call, false, index)
    end
    s:advance(9)
    assert.same({ 200000, 0 }, { calls, s:count() })
  end)

  it("a userdata may be an owner, and methods alone may make a part its own", function()
    local file = io.tmpfile()
    s:group(file):add(1, "close")
    s:group(s:cooldown(1), { note = note "userdata" }):add(1, "note")
    s:advance(1)
    assert.same({ "closed file", { "userdata" } }, { io.type(file), log })
    g:set_group("part", nil, { note = nothing })
    assert.is_true(g:save().groups[1].owned)
    refuses("limit of 1000 bytes", function() g:add(1, ("m"):rep(1001)) end)
    refuses("number expected, got boolean", function() g:set_cooldown("key", true) end)
    refuses("group expected", function() g.clear(support.scheduler()) end)
    refuses(
      "scheduler expected",
      function() require("timer.host").attach({}, { alarm = nothing }) end
    )
    refuses("with a dot", function() timer:default() end)
    refuses("'wheel' or 'heap'", function() timer.new { queue = 5 } end)
  end)

  it("a closed scheduler's groups are empty, and refuse a restore", function()
    g:set_cron("key", "@daily", "note")
    local saved = g:save()
    s:close()
    assert.same({ 0, false }, { g:save().count, g:cancel "key" })
    refuses("closed", function() g:set("key", 1, "note") end)
    refuses("closed", function() g:restore(saved) end)
  end)

  it("a task that resets its own timer is not resumed twice", function()
    local detach = require("timer.host").attach(s, { alarm = nothing })
    local task = coroutine.wrap(function()
      s:spawn(function()
        timer.sleep(0)
        s:reset(s:current(), 0)
        coroutine.yield()
        log[#log + 1] = "blocked once"
      end)
      s:trigger()
    end)
    task()
    s:trigger()
    task()
    s:advance(5)
    detach()
    assert.same({ { "blocked once" }, 0 }, { log, s:count() })
  end)

  it("a restore beside transient tasks and a running one-shot takes neither for a clash", function()
    g:set("key", 5, "note")
    local saved = g:save()
    g = s:group { note = nothing }
    g:transient():spawn(timer.sleep, 50)
    g:set("key", 0, function()
      g:transient()
        :spawn(function() log[1] = g:restore(saved, { away = 1e12 }) .. " " .. g:save().unsaved end)
    end)
    s:trigger()
    assert.equal("1 0", log[1])
  end)

  it("the profile counts a hosted restore's calls without timing them", function()
    g:add(5, "note")
    local saved, detach = g:save(), require("timer.host").attach(s, { alarm = nothing })
    g:clear()
    s:profile(true)
    coroutine.wrap(function() g:restore(saved, { away = 5 }) end)()
    detach()
    local rows = s:profile()
    support.contains(rows[1].source, "support/init.lua:")
    rows[1].source = nil
    assert.same({ { name = "note", calls = 1, total_ms = 0, max_ms = 0 } }, rows)
  end)

  it("an end that is past every clock or date is none", function()
    local crawling = timer.new { speed = 1e-9 }
    assert.is_nil(crawling:info(crawling:add(1e9, print)).ends_at)
    assert.equal(100 * support.YEAR, crawling:next_due())
    assert.is_nil(s:info(s:add(1e12, print, { times = 1000 })).ends_at)
    assert.equal(0, s:stats(false).max_late)
    g:set_at("last", "9999-12-31", "note")
    refuses("year 9999", function() g:shorten("last", -1e9) end)
  end)

  it("a tower of fast groups still makes one call a ms", function()
    local group = g
    for _ = 1, 40 do
      group = group:group()
      group:speed(1000)
    end
    group:set("tick", 1, nothing, true)
    s:skip(1e9)
    assert.same({ 1, 1 }, { s:trigger(), group:cooldown(1e9):charges() })
  end)

  it("a restore inside another scheduler's restore leaves that one its past", function()
    local other, seen = support.scheduler(), {}
    local inner =
      other:group { look = function() seen = { s:due() - NOON, other:current() ~= nil } end }
    local outer = s:group { visit = function() inner:restore(seen, { away = 5 }) end }
    inner:add(1, "look")
    seen = inner:save()
    outer:add(1000, "visit")
    local saved = outer:save()
    inner:clear()
    outer:clear()
    s:walltime(NOON + 50)
    outer:restore(saved)
    assert.same({ 1, true }, seen)
  end)

  it("a callback of one scheduler is still current inside another's", function()
    local other = support.scheduler()
    other:add(0, function() log[1] = s:current() end)
    local id = s:add(0, other.trigger, false, other)
    s:trigger()
    assert.equal(id, log[1])
  end)

  it("an absence counts as 100 years at most", function()
    g:add(1000, "note", { every = support.YEAR, catchup = true })
    local saved = g:save()
    g:clear()
    s:walltime "9000-01-01"
    assert.equal(100, (g:restore(saved)))
  end)

  it("a part that is moved out of a paused group during a restore runs from then on", function()
    local owner =
      { note = note "method", move = function() g:set_group("a"):set_group("b"):move() end }
    g = s:group(owner)
    g:set_group("a"):set_group("b"):add(10, "note")
    g:set_group("a"):set_group("b"):set_cooldown(1, 50):try()
    g:set_group("a"):pause()
    g:add(5, "move")
    local saved = g:save()
    g:clear()
    g = s:group(owner)
    assert.same({ 2, 0 }, { g:restore(saved, { away = 100 }), s:count() })
  end)

  it("no group fits inside the deepest, and a rule that has ended needs no old key", function()
    local deepest = g
    for _ = 2, 100 do
      deepest = deepest:group()
    end
    refuses("nested past the limit", function() s:group():move(deepest) end)
    assert.is_nil(g:set_cron("none", { "@daily", to = 1e9 }, "note"))
  end)

  it("the default handler may be set again by hand", function()
    local fresh = timer.new()
    local default = fresh:on_error(nothing)
    fresh:on_error(default)
    assert.equal(default, fresh:on_error())
  end)

  it("an advance is not undone by a change of speed inside it", function()
    s:add(1, function() s:speed(0) end)
    s:add(5, note "later")
    assert.same({ 2, 9 }, { s:advance(9), s:now() })
  end)

  it("walltime(false) may come twice, and the date may be 0", function()
    s:walltime(false)
    assert.near(os.time(), s:walltime(false), 5)
    assert.equal(0, s:walltime(0))
  end)
end)
