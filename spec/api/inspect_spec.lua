local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

local function place_of(fn)
  local source = debug.getinfo(fn, "S")
  return source.short_src .. ":" .. source.linedefined
end

local function column(rows, field)
  local values = {}
  for index, row in ipairs(rows) do
    values[index] = row[field]
  end
  return values
end

describe("looking inside:", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("stats counts calls, errors, missed periods and the worst lateness", function()
    assert.same(
      { pending = 0, fired = 0, errors = 0, missed = 0, max_late = 0, overdue = 0, bytes = 0 },
      s:stats()
    )
    support.errors(s)
    s:add(10, error, true)
    s:add(40, nothing)
    s:skip(45)
    s:trigger()
    local stats = s:stats()
    assert.is_true(stats.bytes > 0)
    stats.bytes = nil
    assert.same(
      { pending = 1, fired = 2, errors = 1, missed = 3, max_late = 35, overdue = 0 },
      stats
    )
  end)

  it("info describes one timer", function()
    local g = s:group()
    s:walltime(1000)
    local once, endless = s:add(5, nothing), g:add(2.5, nothing, { every = 7.5, name = "ai" })
    g:pause()
    assert.same({
      id = once,
      name = place_of(nothing),
      remaining = 5,
      ends_at = 1000.005,
      times = 1,
      paused = false,
    }, s:info(once))
    assert.same(
      { id = endless, name = "ai", remaining = 3, period = 7.5, paused = true },
      s:info(endless)
    )
    s:advance(5)
    assert.is_nil(s:info(once))
    assert.is_nil(s:info(nil))
  end)

  it("a row has the keys of the keyed groups around its timer", function()
    local player = s:group():group()
    local sword = player:set_group("bag"):group():set_group(7)
    local id = sword:transient():add(1, nothing)
    sword:set("glow", 2, nothing)
    player:add(3, nothing)
    assert.same({ { "bag", 7 }, { "bag", 7 } }, column(s:list(), "path"))
    assert.is_nil(player:list()[3].path)
    sword:move(player, "hand")
    assert.same({ { "hand" }, { "hand" } }, { s:info(id).path, sword:info("glow").path })
  end)

  it("an unnamed callable goes by its function", function()
    local events = { __call = nothing }
    s:add(1, print)
    s:add(2, setmetatable({}, events))
    assert.same({ "[C]", place_of(nothing) }, column(s:list(), "name"))
    events.__call = nil
    assert.equal("?", s:list()[2].name)
  end)

  it("list is soonest first, with ties as they will run", function()
    assert.same({}, s:list())
    local late, tied, paused = s:add(90000, nothing), s:add(70000, nothing), s:add(7, nothing)
    local overdue = s:add(1, nothing)
    s:reset(late, 70000)
    s:pause(paused)
    s:skip(5)
    local at_once = s:add(0, nothing)
    assert.same({ overdue, at_once, paused, tied, late }, column(s:list(), "id"))
  end)

  describe("summary", function()
    it("counts by the names of info, largest first, and then by name", function()
      assert.same({}, s:summary())
      local group, events = s:group { tick = nothing }, { __call = nothing }
      local closure
      for index = 1, 3 do
        closure = function() return index end
        s:add(index, closure)
        group:add(index, "tick")
      end
      s:pause(s:add(1, print, { name = "tick" }))
      s:add(1, setmetatable({}, events))
      s:at(4e9, nothing)
      s:cron("@daily", nothing)
      s:add(1, closure)
      group:set("key", 1, "tick")
      s:add(1, print)
      group:spawn(function() timer.sleep(math.huge) end)
      s:reset(group:list()[5].id, 1, { name = "patrol" })
      local rows = s:summary()
      assert.same({ 5, 4, 3, 1, 1 }, column(rows, "count"))
      assert.same(
        { "tick", place_of(closure), place_of(nothing), "[C]", "patrol" },
        column(rows, "name")
      )
      events.__call = nil
      assert.same({ name = "?", count = 1 }, s:summary()[4])
    end)

    it("leaves out a timer in its last callback", function()
      local seen
      s:add(1, function() seen = s:summary() end)
      s:add(2, print)
      s:advance(1)
      assert.same({ { name = "[C]", count = 1 } }, seen)
      s:close()
      assert.same({}, s:summary())
    end)

    it("agrees with list, for thousands of names, long ones and shared callbacks", function()
      local random, group, expected = support.random(5), s:group { tick = nothing }, {}
      for index = 1, 12000 do
        local name = ("n"):rep(index % 5 == 0 and 50 or 1) .. random(4000)
        group:add(1, index % 3 == 0 and "tick" or nothing, index % 4 > 0 and { name = name })
      end
      for _, info in ipairs(s:list()) do
        expected[info.name] = (expected[info.name] or 0) + 1
      end
      for _, row in ipairs(s:summary()) do
        assert.equal(expected[row.name], row.count)
        expected[row.name] = nil
      end
      assert.same({}, expected)
    end)

    it("tells apart the functions of one file", function()
      local lines, random = {}, support.random(9)
      for index = 1, 500 do
        lines[index] = ("\n"):rep(random(40)) .. "function() end,"
      end
      for _, callback in ipairs((loadstring or load)("return {" .. table.concat(lines) .. "}")()) do
        s:add(1, callback)
      end
      assert.equal(500, #s:summary())
    end)

    it("makes no garbage for each timer", function()
      local make = assert((loadstring or load)("return function() end", "@" .. ("long/"):rep(20)))
      for index = 1, 20000 do
        s:add(index, index % 2 == 0 and make() or function() return index end)
      end
      assert.equal(2, #s:summary())
      assert.is_true(support.garbage(function() s:summary() end) < 200)
    end)
  end)

  describe("profile", function()
    it("finds the callback that eats the frame, failing or not", function()
      local function slow()
        local real = timer.new()
        repeat
        until real:now() >= 2
        s:cancel((s:current()))
        error "and it fails"
      end
      support.errors(s)
      s:add(1, slow)
      s:add(1, slow, true)
      s:add(1, nothing, { times = 3, name = "quick" })
      s:profile(true)
      s:advance(5)
      local rows, by_name = s:profile(), {}
      for _, row in ipairs(rows) do
        by_name[row.name] = row
      end
      local costly = by_name[place_of(slow)]
      assert.same({ 2, 2, 3 }, { #rows, costly.calls, by_name.quick.calls })
      assert.is_true(costly.max_ms >= 2 and costly.total_ms >= costly.max_ms + 2)
      assert.is_true(rows[1].total_ms >= rows[2].total_ms)
    end)

    it("has a row for each function that a method's name stands for", function()
      local Player, Mob, Gone = {}, {}, { tick = nothing }
      function Player.tick() end
      local function later_tick() end
      local function first_tick(mob) mob.tick = later_tick end
      local function patrol() timer.sleep(1) end
      local function sources()
        local found = {}
        for _, row in ipairs(s:profile()) do
          found[row.name .. " " .. row.source] = row.calls
        end
        return found
      end
      local owners = { s:group(Player), s:group(Mob), s:group(Gone) }
      Mob.tick = first_tick
      for _, group in ipairs(owners) do
        group:add(1, "tick", { times = 2 })
      end
      Gone.tick = nil
      s:add(1, nothing, { name = "tick" })
      s:spawn(patrol)
      support.errors(s)
      s:profile(true)
      s:advance(2)
      assert.same({
        ["tick " .. place_of(Player.tick)] = 2,
        ["tick " .. place_of(first_tick)] = 1,
        ["tick " .. place_of(later_tick)] = 1,
        ["tick " .. place_of(nothing)] = 1,
        ["tick ?"] = 2,
        [place_of(patrol) .. " " .. place_of(patrol)] = 1,
      }, sources())
    end)

    it("knows the function of a cron, and of a restore inside another callback", function()
      local owner = {}
      function owner.pay() end
      s:walltime(1798200000)
      local group = s:group(owner)
      group:set_cron("pay", "* * * * *", "pay")
      local saved = group:save()
      local function login()
        s:profile(false)
        s:profile(true)
        s:group(owner):restore(saved)
      end
      s:add(60001, login, { name = "login" })
      s:profile(true)
      s:advance(60000)
      assert.same({ place_of(owner.pay) }, column(s:profile(), "source"))
      s:advance(1)
      local sources = {}
      for _, row in ipairs(s:profile()) do
        sources[row.name] = row.source
      end
      assert.same({ login = place_of(login), pay = place_of(owner.pay) }, sources)
    end)

    it("keeps its rows when switched off, and starts afresh when switched on", function()
      s:add(1, nothing, true)
      s:advance(1)
      assert.same({}, s:profile(true))
      s:advance(2)
      s:profile(false)
      s:advance(4)
      assert.same({ 2 }, column(s:profile(), "calls"))
      s:profile(true)
      assert.same({}, s:profile())
      support.refuses("boolean expected, got string", function() s:profile "off" end)
    end)

    it("keeps no callback alive", function()
      local watched = support.weak()
      watched[1] = function() return watched end
      s:add(1, watched[1])
      s:profile(true)
      s:advance(1)
      support.collect()
      assert.is_nil(watched[1])
    end)
  end)

  it("the default error report has the name, even if the timer is gone #process", function()
    local output = process.lua [[
      timer.add(0, function() timer.clear() error "boom" end, { name = "orc brain" })
      timer.trigger()
    ]]
    support.contains(output, "timer 'orc brain' failed")
  end)
end)

describe("an owner's things", function()
  it("are listed by key, in new tables", function()
    local group = support.scheduler():group()
    local pet, shot = group:set_group "pet", group:set_cooldown(7, 100)
    pet:set_group "collar"
    group:transient():group()
    group:parts().pet = nil
    assert.same({ { pet = pet }, { [7] = shot } }, { group:parts() })
    assert.same({ {}, {} }, { group:transient():parts() })
  end)

  it("are traced from an id to the owner and the group", function()
    local s, player = support.scheduler(), { tick = support.nothing }
    local pet = s:group(player):set_group "pet"
    local id = pet:add(5, "tick")
    assert.equal(player, (s:owner(id)))
    assert.equal(pet, select(2, s:owner(id)))
    s:advance(5)
    assert.is_nil(s:owner(id))
    assert.is_nil(s:owner(s:add(5, support.nothing)))
  end)

  it("wake their owner unless wake_except names their method", function()
    local s = support.scheduler()
    s:walltime(1798200000)
    local group = s:group { pay = support.nothing, raid = support.nothing }
    group:add(1000, "pay")
    assert.is_nil(group:save({ wake_except = { "pay" } }).due)
    group:add(5000, "raid")
    assert.equal(1798200005, group:save({ wake_except = { "pay" } }).due)
    support.refuses("not both", function() group:save { wake = {}, wake_except = {} } end)
  end)
end)
