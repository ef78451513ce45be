-- A restore lives through the whole absence, once, and its owner has one time meanwhile.
local new_world = require "spec.support.owner"
local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

local HOUR, DAY = 3600, 86400

describe("a restore", function()
  local w
  before_each(function() w = new_world() end)

  it("makes every call of a chain, however long the absence #once", function()
    function w.owner.again() w.g:set("again", 10000, "again") end
    w.owner.again()
    assert.same({ 259200, true }, { w:come_back(30 * DAY) })
    assert.same({ 5, false }, { w:come_back(31 * DAY, { calls = 5 }) })
    assert.is_true(select(2, w:come_back(32 * DAY, { calls = math.huge })))
  end)

  it("refuses a runaway, names its method, and protects the stored save #once", function()
    function w.owner.spin() w.g:add(0, "spin") end
    w.g:add(0, "spin")
    w.g:set_group("part"):add(2, "count", { catchup = true, every = 3 })
    local saved = w.g:save()
    w:start(DAY)
    refuses("the method 'spin'", function() w.g:restore(saved) end)
    assert.equal(0, w.s:count())
    refuses("ran away", function() w.g:save { force = true } end)
    refuses("ran away", function() w.g:set_group("part"):save() end)
    w:start(1200)
    refuses("calls = math.huge", function() w.g:restore(saved) end)
    w.g:restore(saved, { calls = math.huge })
    assert.same({ 2, 1 }, { w.g:save().count, w.g:set_group("part"):save().count })
  end)

  it("refuses a runaway whose date stands still #once", function()
    function w.owner.spin() w.g:at(w.NOON, "spin") end
    w.owner.spin()
    local saved = w.g:save()
    w:start(DAY)
    refuses("the method 'spin'", function() w.g:restore(saved) end)
  end)

  it("takes many slow timers for no runaway #once", function()
    for _ = 1, 10000 do
      w.g:add(60000, "count", { catchup = true })
    end
    assert.same({ 1800000, true }, { w:come_back(3 * HOUR) })
  end)

  describe("counts no stretch of wall time twice", function()
    it("after a date that was wrong", function()
      w.g:add(HOUR * 1000, "count", { catchup = true })
      w:come_back(2 * DAY)
      w:come_back(0)
      assert.equal(w.NOON + 2 * DAY + HOUR, w.g:save().due)
      w:come_back(DAY)
      assert.equal(48, w.calls)
      w:come_back(3 * DAY)
      assert.equal(72, w.calls)
    end)

    it("if the date is put back while the owner is online", function()
      w.g:set_group("part"):add(HOUR * 1000, "count", { catchup = true })
      w:come_back(2 * DAY)
      w.s:walltime(w.NOON)
      assert.equal(2 * DAY, w.g:set_group("part"):save().ahead)
      w:come_back(DAY)
      assert.equal(48, w.calls)
    end)

    it("between two servers whose dates differ", function()
      w.g:set_cooldown("bonus", 600000):try()
      for move = 1, 20 do
        w:come_back(move % 2 * 30)
      end
      assert.equal(570000, w.g:set_cooldown("bonus", 600000):remaining())
    end)

    it("but takes a step of over a week as a correction, and `away` as given", function()
      w.g:add(HOUR * 1000, "count", { catchup = true })
      w:come_back(-8 * DAY)
      assert.is_nil(w.g:save().ahead)
      w:come_back(-9 * DAY)
      assert.equal(2, (w:come_back(-9 * DAY, { away = 2 * HOUR * 1000 })))
    end)
  end)

  describe("of timers that were overdue at the save", function()
    for _, case in ipairs { "slowed", "inside a hastened group" } do
      it("keeps their due time in a group that is " .. case, function()
        function w.owner.buff()
          w.log[1] = w:when()
          w.g:set("buff", 30000, "note")
        end
        local room = w.s:group()
        w.g:move(room)
        room:speed(case == "slowed" and 1 or 100)
        w.g:add(case == "slowed" and 1000 or 100000, "buff")
        w.s:skip(1500)
        w.g:speed(case == "slowed" and 0.01 or 1)
        w:come_back(1.5)
        assert.same({ { 1 }, 30000 }, { w.log, w.g:remaining "buff" })
      end)
    end

    it("counts what their callbacks add from the save, as a stall does", function()
      function w.owner.hourly() w.g:add(600000, "note") end
      w.g:cron({ "0 * * * *", catchup = true }, "hourly")
      w.g:pause()
      w.s:skip(5.5 * HOUR * 1000)
      w.g:resume()
      w.s:trigger { calls = 1 }
      w:come_back(5.5 * HOUR)
      assert.same({ {}, 6 }, { w.log, w.g:count() })
    end)

    it("fires dates in their order", function()
      w.g:set_at("later", w.NOON + 1, "note")
      w.g:set_at("earlier", w.NOON - 5, "note")
      w.s:skip(2000)
      w:come_back(2)
      assert.same({ -5, 1 }, w.log)
    end)

    it("keeps those that a paused catchup timer owes", function()
      w.g:add(100, "count", { catchup = true })
      w.s:skip(530)
      w.g:pause()
      w:come_back(60)
      w.g:resume()
      assert.same({ 5, 70 }, { w.s:trigger(), w.s:next_due() })
    end)
  end)

  it("keeps a date before a countdown, when a cron that was before both has gone", function()
    for _, logs_out in ipairs { false, true } do
      w:start(0)
      w.log = {}
      w.g:set_cron("cron", "*/2 * * * * *", "count")
      w.g:at(w.NOON + 4, "note", "date")
      w.g:add(4000, "note", false, "countdown")
      local _ = logs_out and w:come_back(3) or w.s:advance(3000)
      w.g:cancel "cron"
      w.s:advance(1000)
      assert.same({ "date", "countdown" }, w.log)
    end
  end)

  it("goes on from a save that one of its callbacks made", function()
    local saved
    function w.owner.cast() w.log[#w.log + 1] = w.g:set_cooldown("spell", 60000):try() end
    function w.owner.leave()
      w.owner.cast()
      saved = w.g:save()
      w.g:clear()
    end
    w.g:add(1000, "leave")
    w.g:add(2000, "cast")
    w:come_back(HOUR)
    w:start(HOUR)
    w.g:restore(saved)
    assert.same({ true, false }, w.log)
  end)

  it("takes all that save writes, even from before 1970", function()
    local inside
    function w.owner.plan()
      w.g:set_at("end", "9999-12-31 00:00Z", "note")
      inside = w.g:save()
    end
    w.g:add(5, "plan")
    w:come_back(0, { away = 90 * support.YEAR })
    assert.same({ 0, true }, { w:come_back(0) })
    assert.same({ 0, true }, { w.s:group(w.owner):restore(inside) })
  end)

  describe("that is blocked", function()
    local login, cooldown, room, detach
    local function block(group, saved)
      local thread = coroutine.wrap(function() return group:restore(saved) end)
      thread()
      return thread
    end

    before_each(function()
      function w.owner.wait() coroutine.yield() end
      w.g:add(1000, "wait")
      w.g:set("build", 30000, "note")
      w.g:set_at("date", w.NOON + HOUR, "note")
      w.g:set_cooldown("spell", 30000):try()
      w.saved = w.g:save()
      w:start(10)
      detach, room = require("timer.host").attach(w.s, { alarm = nothing }), w.s:group(w.owner)
      w.g:move(room, "player")
      login, cooldown = block(w.g, w.saved), w.g:set_cooldown("spell", 30000)
    end)
    after_each(function() detach() end)

    it("refuses every change from another coroutine", function()
      local s, g, build = w.s, w.g, w.g:find "build"
      -- stylua: ignore
      for _, change in ipairs {
        function() g:add(5, "note") end, function() g:set("build", 5, "note") end,
        function() g:at(2e9, "note") end, function() g:set_cron(1, "@daily", "note") end,
        function() g:shorten("build", 5) end, function() s:reset(build, 5) end,
        function() s:reset_at(g:find "date", 2e9) end, function() s:pause(build) end,
        function() g:pause() end, function() g:speed(2) end, function() g:move() end,
        function() s:group():move(g, "in") end, function() g:set_group "new" end,
        function() g:set_cooldown("spell", 5) end, function() g:set_cooldown("spell", false) end,
        function() cooldown:try() end, function() cooldown:reset() end,
        function() cooldown:debt(5) end, function() g:spawn(nothing) end,
        function() g:save() end, function() g:save { force = true } end,
        function() room:save { force = true } end, function() g:restore(w.saved) end,
        function() room:restore(s:group(w.owner):save()) end,
      } do
        support.contains(select(2, pcall(change)), "being restored")
      end
      assert.same({ 1, true }, { login() })
      assert.same({ 20000, 20000 }, { g:remaining "build", cooldown:remaining() })
    end)

    it("lets it read, cancel, and use the transient group in the present", function()
      assert.same({ 29000, 29000 }, { w.g:remaining "build", cooldown:remaining() })
      assert.is_true(w.g:cancel "date")
      local limit = w.g:transient():cooldown(100)
      limit:try()
      w.g:transient():add(5, "note")
      w.s:advance(5)
      login()
      assert.same({ { 10.005 }, 95 }, { w.log, limit:remaining() })
    end)

    it("ends as if it had not blocked, whatever the groups around it did", function()
      w.s:skip(1000)
      room:pause()
      w.s:skip(2000)
      room:resume()
      room:speed(2)
      w.s:skip(1000)
      login()
      assert.same({ 17000, 17000 }, { w.g:remaining "build", cooldown:remaining() })
    end)

    it("makes no other call do more work, however many there are #count_hook", function()
      local item = w.s:group(w.owner)
      local function instructions()
        local count = 0
        debug.sethook(function() count = count + 1 end, "", 1)
        item:move(room:transient())
        item:save()
        item:move()
        debug.sethook()
        return count
      end
      instructions()
      local with_one, logins = instructions(), {}
      for index = 1, 200 do
        logins[index] = block(w.s:group(w.owner), w.saved)
      end
      assert.same({ with_one, 201 }, { instructions(), w.s:busy() })
      for _, finish in ipairs(logins) do
        finish()
      end
      login()
    end)

    it("counts a coroutine of its callback as the callback, beside another restore", function()
      local owner = {}
      local group = w.s:group(owner)
      function owner.wait()
        coroutine.yield()
        coroutine.wrap(function()
          w.log[1] = w:when()
          group:set("next", 20000, "wait")
        end)()
      end
      owner.note = nothing
      local first = block(group, w.saved)
      local last = block(w.s:group(w.owner), w.saved)
      first()
      assert.same({ { 1 }, 11000 }, { w.log, group:remaining "next" })
      last()
      login()
    end)
  end)
end)
