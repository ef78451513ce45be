local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing, pack, refuses = support.nothing, support.pack, support.refuses

local NOON = 1798200000

describe("an owner's timers:", function()
  local s, Player, player, g, log
  before_each(function()
    s, log, Player = support.scheduler(), {}, {}
    s:walltime(NOON)
    Player.__index = Player
    function Player.note(_, text) log[#log + 1] = text end
    player = setmetatable({}, Player)
    g = s:group(player)
  end)

  describe("a method", function()
    it("is called on the owner with its arguments, by add, at and cron", function()
      function player.take(...) log[#log + 1] = pack(...) end
      for _ = 1, 3 do
        g:add(1, "take", false, 1, nil)
      end
      g:at(NOON + 0.5, "take")
      g:cron("* * * * * *", "take", 1, 2, 3, 4)
      s:advance(1000)
      assert.same(
        { pack(player, 1, nil), pack(player), pack(player, 1, 2, 3, 4) },
        { support.unpack(log, 3) }
      )
    end)

    it("comes from `methods` if given, and inner groups take their parent's", function()
      local outer = s:group(7, Player)
      outer:group():add(1, "note", false, "inherited")
      outer:group(nil, { note = function(owner) log[#log + 1] = owner end }):add(1, "note")
      outer:group({ note = function() log[#log + 1] = "own" end }):add(1, "note")
      s:advance(1)
      assert.same({ "inherited", 7, "own" }, log)
    end)

    it("is looked up at each call, and its absence is that call's error", function()
      local errors = support.errors(s)
      g:add(1, "note", true, "old")
      s:advance(1)
      Player.note = setmetatable({}, { __call = function() log[#log + 1] = "new" end })
      s:advance(1)
      Player.note = nil
      s:advance(1)
      assert.same({ { "old", "new" }, 1 }, { log, s:count() })
      support.contains(errors[1].err, "no longer has a method 'note'")
    end)

    it("names its timer, unless that has a name", function()
      g:add(1, "note")
      g:add(2, "note", { name = "special" })
      assert.same({ "note", "special" }, { s:list()[1].name, s:list()[2].name })
      s:profile(true)
      s:advance(1)
      assert.equal("note", s:profile()[1].name)
    end)

    it("names it in the default report, even when it has cleared its group #process", function()
      local script = [[local g; g = timer.group { die = function() g:clear() error "x" end }
        g:add(0, "die") timer.trigger()]]
      support.contains(process.lua(script), "timer 'die' failed")
    end)

    it("keeps its owner alive, and an owner with no timers is collected", function()
      local watched = support.weak()
      local function make()
        watched[1] = setmetatable({}, Player)
        watched[1].timers = g:group(watched[1])
        watched[1].timers:set("key", 5, "note", false, "ran")
      end
      make()
      support.collect()
      assert.same({ 1, { "ran" } }, { s:advance(5), log })
      support.collect()
      assert.is_nil(watched[1])
    end)

    it("is called on the owner that its group has once it has been found", function()
      local buyer, meddle = { note = nothing }, nothing
      local function note(owner) log[#log + 1] = owner == buyer end
      local seller = s:group(setmetatable({}, { __index = function() return note, meddle() end }))
      local item, buyers = seller:group(), s:group(buyer)
      item:add(1, "note")
      function meddle()
        meddle = nothing
        item:move(buyers)
      end
      s:advance(1)
      assert.same({ true }, log)
    end)

    it("may be found by an __index that calls the module", function()
      local meddle = nothing
      local function note(_, text) log[#log + 1] = tostring(text) end
      local group = s:group(setmetatable({}, { __index = function() return note, meddle() end }))
      for _ = 1, 3 do
        group:add(1, "note", false, "cleared")
      end
      function meddle() return group:clear(), s:add(9, nothing) end
      group:set("key", 1, "note", false, "cancelled by its own lookup")
      assert.equal(1, group:count())
      s:advance(1)
      assert.same({ {}, 0 }, { log, group:count() })
      function meddle() s:close() end
      refuses("scheduler is closed", function() group:add(1, "note") end)
    end)

    it("that is bad is refused by name", function()
      for _ = 1, 3 do
        g:add(1, "note")
      end
      player.health = 5
      refuses(
        "#2 to 'add' (the group's owner has no method 'ntoe'",
        function() g:add(1, "ntoe") end
      )
      refuses(
        "#3 to 'set' (the group's owner has no method 'health'",
        function() g:set("k", 1, "health") end
      )
      refuses("give the group an owner", function() s:group():add(1, "note") end)
      refuses("has no method 'note'", function() s:group(7):at(NOON, "note") end)
      refuses("function or callable value expected, got string", function() s:add(1, "note") end)
      refuses("table of methods expected, got number", function() s:group(player, 5) end)
      refuses("an owner for these methods expected", function() s:group(nil, Player) end)
      assert.equal(3, s:count())
    end)
  end)

  describe("a key", function()
    it("names one timer of one group, which set replaces", function()
      local first = g:set("buff", 10, "note", false, "first")
      local second, inner = g:set("buff", 20, "note", false, "second"), g:group()
      inner:set("buff", 5, "note", false, "inner")
      g:set(1, 30, "note", false, "integer")
      g:set("1", 40, "note", false, "text")
      assert.same(
        { second, 20, 30 },
        { g:find "buff", g:remaining "buff", g:remaining(1.0), s:remaining(first) }
      )
      assert.same({ true, false }, { g:cancel "1", g:cancel "1" })
      s:advance(100)
      assert.same({ { "inner", "second", "integer" } }, { log, g:find "buff", g:remaining "buff" })
    end)

    it("is compared by content, at any length", function()
      local id = g:set(("long"):rep(250), 5, nothing)
      assert.equal(id, g:find(("longlong"):rep(125)))
    end)

    it("differs from one with any other byte, also when many groups use both", function()
      local keys = { "", "a-1", "b-1", "a+1", "a-2" }
      for _ = 1, 3 do
        local group, ids = s:group(player), {}
        for index, key in ipairs(keys) do
          ids[index] = group:set(key, 5, nothing)
        end
        for index, key in ipairs(keys) do
          assert.equal(ids[index], group:find(key))
        end
      end
    end)

    it("can be set from its own callback, where find is nil", function()
      function player.again(_, count)
        log[#log + 1] = g:find "chain" or count
        return count < 3 and g:set("chain", 5, "again", false, count + 1)
      end
      g:set("chain", 5, "again", false, 1)
      s:advance(100)
      assert.same({ 1, 2, 3 }, log)
    end)

    it("names one timer among many, however it is kept, and is let go with it", function()
      local random, expected, groups = support.random(1), {}, { g, g:group(), g:group() }
      for step = 1, 20000 do
        local which, number = random(3), random(step % 2000 < 1000 and 5 or 200)
        local key, name = ("k"):rep(number % 2 * 60) .. number, which .. " " .. number
        assert.equal(expected[name], groups[which]:find(key))
        local old = expected[name]
        expected[name] = random(3) > 1
            and groups[which]:set(key, 5, nothing, false, support.unpack({}, 1, random(4) - 1))
          or nil
        assert.equal(
          old ~= nil and not expected[name],
          not expected[name] and groups[which]:cancel(key)
        )
        assert.is_false(s:cancel(old))
        assert.equal(expected[name] and key, (groups[which]:info(key) or {}).key)
      end
      local watched = support.weak { {}, {} }
      g:set("last", 5, nothing, false, watched[1], watched[2])
      g:set("last", 5, nothing)
      support.collect()
      assert.same({}, watched)
    end)

    it("works for at and cron, and shows in the rows", function()
      local at, cron =
        g:set_at("build", NOON + 2.5, "note"), g:group():set_cron(7, "@hourly", "note")
      s:add(1, nothing)
      assert.same({
        {
          id = at,
          name = "note",
          key = "build",
          remaining = 2500,
          date = NOON + 2.5,
          ends_at = NOON + 2.5,
          duration = 2500,
          times = 1,
          paused = false,
        },
        {
          id = cron,
          name = "note",
          key = 7,
          remaining = 3600000,
          date = NOON + 3600,
          rule = "@hourly",
          paused = false,
        },
      }, g:list())
    end)

    it("on the same rule carries its occurrence over, overdue or not", function()
      g:set_cron("tick", "* * * * *", "note", "old")
      s:skip(61000)
      g:set_cron("tick", "* * * * *", "note", "reloaded")
      s:trigger()
      g:set_cron("tick", "* * * * *", "note", "again")
      s:walltime(NOON + 30)
      s:advance(90000)
      s:skip(61000)
      g:set_cron("tick", "0 0 1 1 *", "note", "other rule")
      s:trigger()
      assert.same({ "reloaded", "again" }, log)
    end)

    it("leaves no memory behind", function()
      local function churn(first)
        for key = first, first + 30000 do
          g:set("key " .. key, 1, nothing)
        end
        s:advance(1)
        return support.memory(s)
      end
      g:set("stays", 1e9, nothing)
      churn(0)
      assert.near(churn(1e5), churn(2e5), 20000)
    end)

    it("that is bad, or a set that raises, leaves the old timer", function()
      local id = g:set("key", 10, "note")
      refuses(
        "#1 to 'set' (string or integer key expected, got table",
        function() g:set({}, 1, "note") end
      )
      refuses("key expected, got nil", function() g:find(nil) end)
      refuses("no integer representation", function() g:set(1.5, 1, "note") end)
      refuses("limit of 1000 bytes", function() g:set(("k"):rep(1001), 1, "note") end)
      refuses("#2 to 'set' (number is NaN", function() g:set("key", 0 / 0, "note") end)
      refuses("#4 to 'set' (unknown option", function() g:set("key", 1, "note", { time = 1 }) end)
      refuses(
        "#2 to 'set_cron' (hour field",
        function() g:set_cron("key", "0 24 * * *", "note") end
      )
      refuses("not milliseconds", function() g:set_at("key", NOON * 1000, "note") end)
      for _, name in ipairs { "find", "cancel", "remaining" } do
        refuses("a timer's id, not a key", function() g[name](g, id) end)
      end
      assert.same({ id, 1 }, { g:find "key", g:count() })
    end)
  end)

  it("due is the wall time that the running call was due at", function()
    local function note() log[#log + 1] = s:due() - NOON end
    s:add(500, note, { times = 2, catchup = true })
    s:at(NOON - 60, note)
    s:cron("* * * * *", note)
    s:skip(200000)
    s:trigger()
    assert.same({ { -60, 0.5, 1, 60 } }, { log, s:due() })
  end)

  it("reset_at moves an at timer, from its own call too, and no other kind", function()
    local id = s:at(
      NOON + 9,
      function() return s:now() < 2000 and s:reset_at(s:current(), NOON + 2) end
    )
    assert.is_true(s:reset_at(id, NOON + 1))
    assert.same({ 2, false }, { s:advance(9000), s:reset_at(id, NOON) })
    refuses("use reset(id, ms)", function() s:reset_at(s:add(1, nothing), NOON) end)
    refuses("a cron goes by its rule", function() s:reset_at(s:cron("@daily", nothing), NOON) end)
  end)

  it("timer.task is the running task", function()
    local inner
    local outer = s:spawn(function()
      inner = s:spawn(function() log[1] = timer.task() end)
      log[2] = timer.task()
    end)
    assert.is_true(log[1] == inner and log[2] == outer and timer.task() == nil)
  end)

  it("keep keys apart whose hashes are the same", function()
    local COUNT = 300000 -- about twenty pairs of them share a hash
    for index = 1, COUNT do
      g:set("key" .. index, 5, nothing)
    end
    assert.equal(COUNT, g:clear())
  end)

  it("take little memory", function()
    local COUNT, groups = 20000, {}
    local function bytes_each(action)
      local before = support.memory(s)
      for index = 1, COUNT do
        action(index)
      end
      return (support.memory(s) - before) / COUNT
    end
    bytes_each(function(index) groups[index] = false end)
    local most_for_a_group = 240
    assert.is_true(
      bytes_each(function(index) groups[index] = s:group(player) end) <= most_for_a_group
    )
    assert.equal(COUNT, #groups)
    local plain = bytes_each(function() g:add(5, nothing, false, player) end)
    local method = bytes_each(function() g:add(5, "note") end)
    assert.is_true(method <= plain)
    assert.is_true(bytes_each(function(index) g:set(index, 5, "note") end) <= method + 64)
  end)
end)
