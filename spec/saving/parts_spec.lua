local cjson = require "cjson"
local dkjson = require "dkjson"
local manual = require "spec.support.manual"
local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

local NOON, HOUR, DAY = 1798200000, 3600, 86400
local DAILY = { "0 5 * * *", utc_offset = "Z", catchup = true }

describe("an owner's parts:", function()
  local s, g, owner, log

  -- A new scheduler and group, `seconds` after noon.
  local function start(seconds)
    s, log = support.scheduler(), {}
    s:walltime(NOON + seconds)
    g = s:group(owner)
  end

  local function through_json(saved) return cjson.decode(cjson.encode(saved)) end

  local function come_back(seconds)
    local saved = through_json(g:save())
    start(seconds)
    return g:restore(saved)
  end

  before_each(function()
    owner = { note = function(_, label) log[#log + 1] = label or s:due() - NOON end }
    start(0)
  end)

  describe("a keyed group", function()
    it("is made once, and stays through a clear and a collection", function()
      local watched = support.weak { g:set_group "combat", g:set_cooldown("combat", 5) }
      g:clear()
      support.collect()
      assert.equal(watched[1], g:set_group("combat", owner))
      assert.equal(watched[2], g:set_cooldown("combat", 9, 3))
      assert.same({ 1, 18 }, { watched[2]:charges(), watched[2]:debt() })
    end)

    it("is cleared and loses its key to another owner, a removal or a move", function()
      local changes = {
        function() g:set_group(1, {}) end,
        function() assert.is_nil(g:set_group(1, false)) end,
        function(old)
          old:move(s:group())
          old:clear()
        end,
      }
      for _, change in ipairs(changes) do
        local old = g:set_group(1.0)
        old:add(5, nothing)
        change(old)
        assert.same({ 0, false }, { s:count(), old == g:set_group(1) })
      end
    end)

    it("is collected with an owner that has no timers", function()
      local watched = support.weak { s:group {}, s:group() }
      for index = 1, 2 do
        local group = s:group(index == 1 and {} or nil)
        watched[index] = group:set_group("combat"):set_cooldown("fireball", 5) and group
      end
      support.collect()
      support.collect()
      assert.same({}, watched)
    end)

    it("has one holder, if a debug hook moves it at any step of a move #count_hook", function()
      local holders, has_moved, at = { g, s:group(owner), s:group(owner) }, true, 0
      while has_moved do
        local sword, steps = g:set_group "sword", 0
        has_moved, at = false, at + 1
        debug.sethook(function()
          steps = steps + 1
          if steps == at then
            has_moved = true
            sword:move(holders[3])
          end
        end, "", 1)
        sword:move(holders[2])
        debug.sethook()
        sword:add(5, "note")
        for _, holder in ipairs(holders) do
          assert.equal(holder:count() == 1, holder:parts().sword == sword)
          holder:set_group("sword", false)
        end
      end
      assert.is_true(at > 2)
    end)

    it(
      "is not put out by a move, if a debug hook gives it its key meanwhile #count_hook",
      function()
        local at, rival = 0, true
        while rival do
          local holder, sword, steps = s:group(owner), s:group(owner), 0
          at, rival = at + 1, nil
          debug.sethook(function()
            steps = steps + 1
            rival = rival or steps == at and holder:set_group "sword"
          end, "", 1)
          local has_moved = pcall(sword.move, sword, holder, "sword")
          debug.sethook()
          assert.equal(rival or sword, holder:parts().sword)
          assert.equal(has_moved, holder:parts().sword == sword)
        end
        assert.is_true(at > 2)
      end
    )

    it("keeps a new key that a debug hook gives it during its removal #count_hook", function()
      local at, has_moved = 0, true
      while has_moved do
        local other, sword, steps = s:group(owner), g:set_group "sword", 0
        other:save()
        at, has_moved = at + 1, false
        debug.sethook(function()
          steps = steps + 1
          has_moved = has_moved or steps == at and pcall(sword.move, sword, other, "sword")
        end, "", 1)
        g:set_group("sword", false)
        debug.sethook()
        sword:add(5, "note")
        assert.equal(has_moved and 1 or 0, other:save().count)
      end
      assert.is_true(at > 2)
    end)

    it("does not hide a runaway loop from a hook that counts steps #count_hook", function()
      local other, sword = s:group(owner), g:set_group "sword"
      for _, change in ipairs {
        function(round) sword:move(round % 2 == 0 and g or other) end,
        function(round) g:set_cooldown("fireball", round % 2 == 0 and 100) end,
        function(round) g:set_group("shield", round % 2 == 0 and owner) end,
      } do
        local calls = 0
        debug.sethook(function() calls = calls + 1 end, "", 5000)
        for round = 1, 2000 do
          change(round)
        end
        debug.sethook()
        assert.is_true(calls > 0)
      end
    end)

    it("refuses bad input, and keeps what it had", function()
      local combat = g:set_group "combat"
      refuses("string or integer key expected", function() g:set_group {} end)
      refuses("table of methods expected", function() g:set_group("combat", {}, 5) end)
      refuses("table of methods expected", function() g:set_group("combat", nil, 5) end)
      refuses("number expected", function() g:set_cooldown "fireball" end)
      assert.same({ combat, 0 }, { g:set_group "combat", g:save().cooldown_count })
    end)
  end)

  describe("a save", function()
    it("is always format 2", function() assert.equal(2, g:save().format) end)

    it("counts what it leaves out, and wakes only for the methods given", function()
      owner.battle = nothing
      local combat = g:set_group "combat"
      combat:speed(2)
      combat:add(8000, "battle")
      combat:add(5, nothing)
      combat:group():add(5, "note")
      g:add(1000, "note")
      local saved = g:save { wake = { "battle" }, force = true }
      assert.same(
        { NOON + 4, 1, 1, 0 },
        { saved.due, saved.unsaved, saved.unsaved_inner, saved.busy }
      )
      assert.same(
        { NOON + 1 },
        { g:save({ force = true }).due, g:save({ wake = {}, force = true }).due }
      )
      refuses("list of method names expected", function() g:save { wake = "battle" } end)
      refuses("list of method names expected", function() g:save { wake = { battle = true } } end)
    end)

    it("is text, whatever bytes its strings have", function()
      for _, bytes in ipairs {
        "\196\227\186\195",
        "a\0b",
        "\237\160\128",
        "\192\128",
        "\244\144\128\128",
      } do
        start(0)
        owner[bytes] = function(_, ...) log = { ... } end
        g:set_group(bytes):set(bytes, 2000, bytes, { name = bytes }, { [bytes] = bytes })
        g:set_cooldown(bytes, 5000):try()
        assert.is_nil(cjson.encode(g:save()):find "[\128-\255\\]")
        come_back(1)
        assert.same(
          { bytes, 4000 },
          { s:info(g:set_group(bytes):find(bytes)).name, g:set_cooldown(bytes, 5000):debt() }
        )
        s:advance(1000)
        assert.same({ { [bytes] = bytes } }, log)
      end
    end)

    it("comes back whole from lua-cjson and dkjson", function()
      require "spec.support.round_trip"(through_json)
      require "spec.support.round_trip"(
        function(saved) return (dkjson.decode(dkjson.encode(saved), 1, dkjson.null)) end
      )
    end)

    it("may come back with any null for an empty list", function()
      for _, null in ipairs { cjson.null, dkjson.null, {}, false } do
        g:set_cooldown("key", 5)
        local saved = g:save()
        saved.timers, saved.groups, saved.paused = null or nil, null or nil, dkjson.null
        assert.same({ 0, true }, { s:group(owner):restore(saved) })
      end
    end)

    it("inside a restore is of the moment of its callback", function()
      function owner.save() owner.saved = g:save() end
      g:add(7000, "note", true)
      g:add(20000, "save")
      come_back(100)
      assert.same({ NOON + 20, 1000 }, { owner.saved.at, owner.saved.timers[1].left })
    end)

    it("keeps a timer with no delay before one that fell due later", function()
      g:add(0, "note", false, "first")
      g:add(10, "note", false, "second")
      s:skip(16)
      come_back(1)
      assert.same({ "first", "second" }, log)
    end)

    it("keeps the order of timers that were reset to no delay", function()
      local random, ids, expected = support.random(1), {}, {}
      for index = 1, 500 do
        ids[index] = { g:add(5, "note", false, index), index }
      end
      for index = 1, 500 do
        local id = table.remove(ids, random(#ids))
        expected[index] = s:reset(id[1], 0) and id[2]
      end
      come_back(1)
      assert.same(expected, log)
    end)
  end)

  describe("a restore", function()
    it("ends a haste on time, and lets a cooldown run", function()
      local swings, bonuses = 0, 0
      function owner.swing()
        swings, bonuses = swings + 1, bonuses + (g:set_cooldown("bonus", 10000):try() and 1 or 0)
      end
      function owner.calm() g:set_group("combat"):speed(1) end
      g:set_group("combat"):speed(2)
      g:set_group("combat"):add(1000, "swing", { catchup = true })
      g:add(10000, "calm")
      come_back(HOUR)
      assert.same({ 3610, 360 }, { swings, bonuses })
    end)

    it("runs a cron that a callback starts", function()
      function owner.hire(_, catchup)
        g:cron({ DAILY[1], utc_offset = "Z", catchup = catchup }, "note")
      end
      for catchup, calls in pairs { [true] = 3, [false] = 1 } do
        start(0)
        g:add(1000, "hire", false, catchup)
        come_back(3 * DAY)
        assert.equal(calls, #log)
      end
    end)

    it("lets what was saved win, and the parts that it lacks live through the absence", function()
      g:set_group("combat"):pause()
      g:set_cooldown("fireball", 5000, 2):try(2)
      local saved = g:save()
      start(3)
      local combat, fireball, heal =
        g:set_group "combat",
        g:set_cooldown("fireball", 5000, 2),
        g:set_group("new"):set_cooldown("heal", 9000)
      combat:speed(5)
      fireball:set(1)
      heal:try()
      g:restore(saved)
      assert.same(
        { 1, true, 7000, 6000 },
        { combat:speed(), combat:resume(), fireball:debt(), heal:debt() }
      )
    end)

    it("needs a group with an owner of its own to be there", function()
      g:set_group("combat"):set_group("pet", { note = owner.note }):add(5, "note", false, "pet")
      local saved = g:save()
      start(1)
      refuses("the group 'pet' had an owner of its own", function() g:restore(saved) end)
      assert.same({}, (g:parts()))
      g:set_group("combat"):set_group("pet", { note = owner.note })
      assert.same({ 1, { "pet" } }, { g:restore(saved), log })
    end)

    it("refuses damaged parts and a second filling, and changes nothing", function()
      g:set_group("a"):set_group("b"):add(5000, "note")
      g:set_cooldown("c", 5)
      local good = g:save()
      start(0)
      local function damaged(reason, change)
        local saved = through_json(good)
        change(saved)
        refuses(reason, function() g:restore(saved) end)
      end
      damaged("groups[1].group is not", function(saved) saved.groups[1].group = 1 end)
      damaged("groups[2].key is missing", function(saved) saved.groups[2].key = nil end)
      damaged(
        "groups[2].key is another group's",
        function(saved) saved.groups[2] = saved.groups[1] end
      )
      damaged("as long as 'group_count'", function(saved) saved.groups[2] = nil end)
      damaged("timers[1].group is not", function(saved) saved.timers[1].group = 3 end)
      damaged("cooldowns[1].charges is not", function(saved) saved.cooldowns[1].charges = 0 end)
      damaged("past the limit of 100 years", function(saved)
        saved.cooldowns[1].period, saved.cooldowns[1].charges = 1e12, 9
      end)
      damaged("timers[1].name is not", function(saved) saved.timers[1].name_hex = "abc" end)
      damaged("groups[100].group is nested past", function(saved)
        for depth = 1, 100 do
          saved.groups[depth] = { key = "k", group = depth - 1, speed = 1 }
        end
        saved.group_count = 100
      end)
      assert.same({ 0, {}, {} }, { s:count(), g:parts() })
      g:restore(good)
      refuses("the group 'b' already has a method timer", function() g:restore(good) end)
    end)

    it("takes a date long before a cron's last call as corrected", function()
      g:cron(DAILY, "note")
      s:advance(30 * DAY * 1000)
      come_back(0)
      assert.equal(3, s:advance(3 * DAY * 1000))
    end)

    it("adds no dropped periods to the stats", function()
      g:add(1000, "note", true)
      come_back(DAY)
      assert.same({ 0, 0 }, { s:stats().missed, s:stats().max_late })
    end)

    it("opens the sample of format 2, which must never change", function()
      start(DAY)
      local pet = g:set_group("pet", { note = owner.note })
      assert.same(
        { 3, true },
        { g:restore(cjson.decode(manual.text "spec/samples/format-2-parts.json")) }
      )
      assert.same({ "\255\0", "poison", "pay" }, log)
      local combat = g:set_group "combat"
      assert.same({ 2, 1000, true }, { combat:speed(), pet:remaining "\200", pet:resume() })
      assert.equal(DAY * 1000, combat:set_group(7):set_cooldown("fireball", DAY * 1000, 2):debt())
    end)
  end)

  describe("a cron with catchup", function()
    it("makes every call after a stall, a pause or a step, in order among the others", function()
      local ways = {
        function() s:skip(3 * DAY * 1000) end,
        function()
          g:pause()
          s:skip(3 * DAY * 1000)
          g:resume()
        end,
        function() s:walltime(NOON + 3 * DAY) end,
      }
      for _, way in ipairs(ways) do
        start(0)
        g:cron(DAILY, "note")
        g:at(NOON + 2 * DAY, "note")
        way()
        s:trigger()
        assert.same({ 17 * HOUR, 41 * HOUR, 48 * HOUR, 65 * HOUR }, log)
        s:walltime(NOON)
        assert.equal(0, s:advance(3 * DAY * 1000))
      end
    end)

    it("makes every call that fell due while it was blocked", function()
      local rings = {}
      local detach =
        require("timer.host").attach(s, { alarm = function(_, ring) rings[1] = ring end })
      s:cron(DAILY, function() return owner.note() or #log == 1 and coroutine.yield() end)
      s:skip(DAY * 1000)
      local blocked = coroutine.wrap(rings[1])
      blocked()
      s:advance(10 * DAY * 1000)
      blocked()
      s:trigger()
      detach()
      assert.equal(11, #log)
    end)

    it("takes nothing over from a countdown that had its key", function()
      g:set("pay", 5, "note")
      s:skip(2 * DAY * 1000)
      assert.is_true(s:info(g:set_cron("pay", DAILY, "note")).catchup)
      assert.same({ 0, 1 }, { s:trigger(), g:count() })
    end)

    it("carries over from the same rule without it", function()
      g:set_cron("pay", { DAILY[1], utc_offset = "Z" }, "note")
      s:skip(2 * DAY * 1000)
      assert.is_true(s:info(g:set_cron("pay", DAILY, "note")).catchup)
      assert.equal(2, s:trigger())
    end)
  end)

  it("when() is the due time in a callback, and the wall time elsewhere", function()
    g:add(1000, function() log = { s:when(), g:when() } end)
    s:skip(5000)
    s:trigger()
    assert.same({ NOON + 1, NOON + 1, NOON + 5 }, { log[1], log[2], g:when() })
  end)

  it("overdue calls keep their times when the speed changes before them", function()
    g:add(
      10,
      function() log[#log + 1] = math.floor((s:due() - NOON) * 1000 + 0.5) end,
      { catchup = true }
    )
    s:skip(50)
    g:speed(0.01)
    s:trigger()
    assert.same({ 10, 20, 30, 40, 50 }, log)
  end)
end)
