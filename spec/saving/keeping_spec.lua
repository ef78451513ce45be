-- A saved group can always be saved, and a restore that fails protects the stored save.
local cjson = require "cjson"
local dkjson = require "dkjson"
local new_world = require "spec.support.owner"
local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

describe("a saved group", function()
  local w, s, g, got
  before_each(function()
    w, got = new_world(), {}
    s, g = w.s, w.g
    function w.owner.take(_, ...) got[#got + 1] = support.pack(...) end
  end)

  local loop = {}
  loop.next = { loop }
  local bad_arguments = {
    ["argument #2.target"] = { target = setmetatable({}, { __index = {} }) },
    ["argument #2.done"] = { done = print },
    ["argument #2.list[2]['two words']"] = { list = { 1, { ["two words"] = io.stdout } } },
    ["argument #2['1st']"] = { ["1st"] = print },
    ["argument #2['" .. ("long"):rep(8)] = { [("long"):rep(100)] = print },
    ["a thread in argument #2;"] = coroutine.create(nothing),
    ["argument #2[a function]"] = { [print] = true },
    ["not finite in argument #2;"] = math.huge,
    ["not finite in argument #2[1]"] = { 0 / 0 },
    ["contains itself in argument #2.next[1]"] = loop,
    ["metatable in argument #2;"] = setmetatable({}, { __metatable = "hidden", __call = print }),
  }
  for named, value in pairs(bad_arguments) do
    it("refuses " .. named .. " in every way in, and `force` leaves it out", function()
      local saved, item = s:group(w.owner), s:group(w.owner)
      local empty = saved:save()
      saved:set("kept", 5, "note")
      refuses(named, function() saved:add(5, "take", false, 1, value) end)
      refuses(named, function() saved:set("kept", 5, "take", false, 1, value, 3, 4) end)
      refuses(named, function() saved:set_group("a"):at(2e9, "take", 1, value) end)
      refuses(named, function() saved:cron("@daily", "take", 1, value) end)
      item:set_group("a"):add(5, "take", false, 1, value)
      refuses(named, function() item:move(saved, "item") end)
      refuses(named, function() item:save() end)
      assert.same(
        { 0, 1, 1 },
        { item:save({ force = true }).count, item:save({ force = true }).unsaved, saved:count() }
      )
      refuses(named, function() item:restore(empty) end)
    end)
  end

  it("gives a forced save that opens, in order, without the timers that it cannot keep", function()
    g:set_group "part"
    g:at(w.NOON + 1, "take", print)
    g:add(1000, "note", false, "first")
    g:add(500, "take", false, { print })
    g:at(w.NOON + 1, "note", "second")
    local saved = g:save { force = true }
    assert.same({ 2, 2, w.NOON + 1 }, { saved.count, saved.unsaved, saved.due })
    w:start(5)
    assert.same({ 2, { "first", "second" } }, { (w.g:restore(saved)), w.log })
  end)

  it("refuses a string past its limit, and saves any number of timers within it #once", function()
    g:save()
    local big = ("x"):rep(40 * 2 ^ 20)
    refuses("limit of 64 MiB", function() g:add(5, "take", false, big, big) end)
    g:add(5, "take", false, big)
    g:add(5, "take", false, big)
    assert.equal(2, (s:group(w.owner):restore(g:save(), { away = 5 })))
  end)

  local ways_in = {
    ["added to it"] = function(job)
      g:save()
      g:add(1000, "finish", false, job, job)
    end,
    ["added with many others"] = function(job)
      g:save()
      g:add(1000, "finish", false, job, job, 3, 4, 5)
    end,
    ["there before its first save"] = function(job)
      g:add(1000, "finish", false, job, job, 3, 4, 5)
      g:save()
    end,
    ["there before its restore"] = function(job)
      g:set_group("new"):add(1000, "finish", false, job, job)
      g:restore(s:group(w.owner):save())
    end,
    ["moved into it"] = function(job)
      local item = s:group(w.owner)
      item:add(1000, "finish", false, job, job)
      g:save()
      item:move(g, "item")
    end,
  }
  for way, put in pairs(ways_in) do
    it("copies a table that was " .. way .. ", so a logout makes no difference", function()
      for _, logs_out in ipairs { false, true } do
        w:start(0)
        s, g = w.s, w.g
        local job = { wood = { 5 } }
        function w.owner.finish(_, first, second)
          first.done = true
          got = { first, second }
        end
        put(job)
        job.wood[1], job.later = 6, print
        local _ = logs_out and w:come_back(2) or s:advance(2000)
        assert.same({ { wood = { 5 }, done = true }, { wood = { 5 } } }, got)
        assert.is_nil(job.done)
      end
    end)
  end

  it("leaves a repeating callback its table, if that callback makes the first save", function()
    function w.owner.tick(_, counter)
      g:save()
      counter.count = counter.count + 1
      w.log[#w.log + 1] = counter.count
    end
    g:add(1, "tick", { times = 3 }, { count = 0 })
    s:advance(3)
    assert.same({ 1, 2, 3 }, w.log)
  end)

  it("passes the table itself where nothing is saved", function()
    local job = {}
    g:add(5, "take", false, job)
    g:save { force = true }
    s:group(w.owner):save()
    g:transient():add(5, "take", false, job)
    s:advance(5)
    assert.is_true(got[1][1] == job and got[2][1] == job)
  end)

  it("takes the tables of JSON libraries as plain ones", function()
    local decoded = dkjson.decode '{ "items": [1, 2], "empty": {} }'
    g:add(5, "take", false, decoded)
    g:save()
    g:add(5, "take", false, decoded, setmetatable({}, {}))
    s:advance(5)
    assert.same({ items = { 1, 2 }, empty = {} }, got[2][1])
    assert.is_nil(getmetatable(got[1][1]) or getmetatable(got[2][1].items))
    refuses("metatable in argument #1", function() g:add(5, "take", false, dkjson.null) end)
  end)

  describe("with an inner group that has no key", function()
    it("does not lose its cooldowns silently, even once they are collected", function()
      g:group():set_group("skills"):set_cooldown("ultimate", 3600000):try()
      support.collect()
      refuses("the cooldown 'ultimate' would be lost", function() g:save() end)
      local other = s:group(w.owner)
      other:group():cooldown(5)
      refuses("keeping_spec.lua:", function() other:save() end)
    end)

    it("can be saved once those cooldowns have gone, or are transient", function()
      local ways_out = {
        function(inner) inner:set_group("a"):set_cooldown("x", false) end,
        function(inner) inner:set_group("a", false) end,
        function(inner) inner:set_group("a"):move(g) end,
        function(inner) inner:move() end,
        function(inner) inner:move(g, "keyed") end,
        function(inner) inner:move(g:transient()) end,
      }
      for _, leave in ipairs(ways_out) do
        g = s:group(w.owner)
        local inner = s:group {}
        inner:set_group("a"):set_cooldown("x", 5)
        inner:move(g:group())
        inner:transient():set_cooldown("y", 5)
        refuses("the cooldown 'x' would be lost", function() g:save() end)
        leave(inner)
        assert.equal(0, g:save().count)
      end
    end)

    it("refuses additions to it, except to its transient group", function()
      local inner, removed, empty = g:group(), g:set_group "removed", s:group(w.owner):save()
      local deeper = inner:set_group "deeper"
      g:set_group("removed", false)
      g:save()
      for _, group in ipairs { inner, deeper, removed } do
        refuses("has no key", function() group:add(5, "note") end)
        refuses("has no key", function() group:set_cooldown("x", 5) end)
        refuses("has no key", function() group:spawn(nothing) end)
        refuses("has no key", function() s:group():move(group, "x") end)
        refuses("has no key", function() group:restore(empty) end)
        group:transient():add(5, nothing)
      end
      assert.equal(0, g:save().unsaved_inner)
    end)
  end)

  it("is not made by a restore into a group that holds what a save cannot keep", function()
    g:add(5, "note")
    local saved = g:save()
    for _, add in ipairs {
      function(group) group:add(5, nothing) end,
      function(group) group:set_group("a"):spawn(require("timer").sleep, 5) end,
      function(group) group:group():add(5, "note") end,
      function(group) group:group():set_cooldown("x", 5) end,
      function(group) group:cooldown(5) end,
    } do
      local group = s:group(w.owner)
      add(group)
      local count = group:count()
      refuses("would be lost", function() group:restore(saved, { away = 10 }) end)
      assert.same({ count, {} }, { group:count(), w.log })
      assert.is_number(group:add(5, nothing))
    end
  end)
end)

describe("a restore that raises", function()
  local w, saved
  before_each(function()
    w = new_world()
    w.g:set_group("part"):add(1000, "note")
    w.g:add(2000, "count")
    saved = w.g:save()
    w:start(5)
  end)

  local function is_protected(group)
    local ok, message = pcall(group.save, group, { force = true })
    return not ok and message:find "stored save must stay" ~= nil
  end

  local reasons = {
    ["a method that is gone"] = function()
      w.owner.note = nil
      refuses(
        "'note', for the timer with no key in 'part'; the option 'migrate' can rename",
        function() w.g:restore(saved) end
      )
    end,
    ["text that was not decoded"] = function()
      assert.has_error(function() w.g:restore(cjson.encode(saved)) end)
    end,
    ["no row"] = function()
      assert.has_error(function() w.g:restore(nil) end)
    end,
    ["a wrong option"] = function()
      assert.has_error(function() w.g:restore(saved, { offline = 1 }) end)
    end,
    ["damage"] = function()
      assert.has_error(function() w.g:restore {} end)
    end,
    ["a bad migration"] = function()
      assert.has_error(function() w.g:restore(saved, { migrate = error }) end)
    end,
    ["an error handler that raises"] = function()
      w.owner.note = function() error "failed" end
      assert.has_error(function() w.g:restore(saved) end)
    end,
  }
  for reason, fail in pairs(reasons) do
    it("for " .. reason .. " keeps the group from being saved, until one succeeds", function()
      local room, part = w.s:group {}, w.g:set_group "part"
      w.g:move(room, "player")
      fail()
      w.g:clear()
      assert.same(
        { true, true, true },
        { is_protected(w.g), is_protected(part), is_protected(room) }
      )
      w.owner.note = nothing
      assert.same({ 2, true }, { w.g:restore(saved) })
      assert.same({ 0, 0, 0 }, { w.g:save().count, part:save().count, room:save().count })
    end)
  end

  it("keeps the group out of a saved one", function()
    local room = w.s:group {}
    room:save()
    assert.has_error(function() w.g:restore {} end)
    refuses("stored save must stay", function() w.g:move(room, "player") end)
  end)

  it("on a group that is filled already protects it only if that was part-way", function()
    w.g:restore(saved, { away = 0 })
    refuses("already has a method timer", function() w.g:restore(saved) end)
    refuses("damaged data", function() w.g:set_group("part"):restore {} end)
    assert.equal(2, w.g:save().count)
    w.g:clear()
    w.owner.note = function() error "failed" end
    assert.has_error(function() w.g:restore(saved) end)
    assert.is_true(is_protected(w.g))
  end)
end)
