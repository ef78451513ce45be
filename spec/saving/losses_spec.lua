-- A save keeps everything, or raises and says what it cannot keep.
local new_world = require "spec.support.owner"
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

describe("nothing is lost without a word:", function()
  local w, s, g
  before_each(function()
    w = new_world()
    s, g = w.s, w.g
  end)

  local function reward() end
  -- stylua: ignore
  local careless = {
    ["a keyed function"] = { "'reward' (", function(group) group:set("reward", 5, reward) end },
    ["a function"] = { "losses_spec.lua:", function(group) group:add(5, reward) end },
    ["a date"] = { "losses_spec.lua:", function(group) group:at(2e9, reward) end },
    ["a cron"] = { "losses_spec.lua:", function(group) group:cron("@daily", reward) end },
    ["a task"] = { "a task", function(group) group:spawn(timer.sleep, 5) end },
    ["an inner group"] = { "no key", function(group) group:group():set("x", 5, "note") end },
    ["a cooldown"] = { "losses_spec.lua:", function(group) group:cooldown(5):try() end },
    ["an object"] = { "argument #1", function(group) group:add(5, "note", false, io.stdout) end },
  }
  for what, case in pairs(careless) do
    local named, add = case[1], case[2]

    it(what .. " makes save raise, and is named", function()
      add(g:set_group "combat")
      local count = g:count()
      refuses(named, function() g:save() end)
      assert.equal(count, g:count())
      g:add(5, nothing)
    end)

    it(what .. " is refused at its own line once the group was saved or restored", function()
      local restored = s:group(w.owner)
      restored:restore(g:save())
      for _, group in ipairs { g, g:set_group("a"):set_group "b", restored } do
        local ok, message = pcall(add, group)
        assert.is_false(ok)
        support.contains(message, "losses_spec.lua:")
        support.contains(message, "transient()")
      end
      assert.equal(0, s:count())
    end)

    it(what .. " cannot be moved into a saved group", function()
      local item = s:group(w.owner)
      add(item:set_group "inner")
      g:save()
      refuses("would be lost", function() item:move(g, "item") end)
      assert.same({ 0 }, { g:count(), g:save().groups })
    end)

    it(what .. " is welcome in the transient group, and is not counted", function()
      g:save()
      add(g:set_group("combat"):transient())
      local saved = g:save()
      assert.same({ 0, 0, 0 }, { saved.count, saved.unsaved, saved.unsaved_inner })
    end)
  end

  it("a forced save counts what it leaves out, and refuses nothing later", function()
    g:add(5, nothing)
    g:group():add(5, "note")
    local saved = g:save { force = true }
    assert.same({ 1, 1 }, { saved.unsaved, saved.unsaved_inner })
    assert.is_number(g:add(5, nothing))
    refuses("option 'force'", function() g:save { force = 1 } end)
    refuses("unknown option 'forced'", function() g:save { forced = true } end)
    refuses("plain table expected", function() g:save(true) end)
  end)

  it("a blocked callback makes save raise, unless it is transient", function()
    finally(require("timer.host").attach(s, { alarm = nothing }))
    function w.owner.wait() coroutine.yield() end
    g:transient():add(0, "wait")
    local first, second =
      coroutine.wrap(function() s:trigger() end), coroutine.wrap(function() s:trigger() end)
    first()
    assert.equal(0, g:save().busy)
    g:set_group("combat"):set("mail", 0, "wait")
    second()
    refuses("'mail' (wait) is blocked", function() g:save() end)
    assert.equal(1, g:save({ force = true }).busy)
    second()
    assert.equal(0, g:save().busy)
    first()
  end)

  it("the transient group follows its group, and a group inside it can be saved", function()
    assert.equal(g:transient(), g:transient())
    local debuffs = g:transient():set_group "debuffs"
    debuffs:set("slow", 1000, "note")
    g:speed(2)
    assert.same({ 500, 1 }, { s:next_due(), debuffs:save().count })
    refuses("cannot be moved", function() g:transient():move() end)
    refuses("no argument expected", function() g:transient "key" end)
    assert.equal(1, g:clear())
  end)

  describe("a group that moves", function()
    it("keeps its key, so that its new owner saves it", function()
      local giver = s:group(w.owner)
      giver:set_group("sword"):set("decay", 5000, "note")
      g:save()
      giver:set_group("sword"):move(g)
      assert.is_nil(giver:save().groups)
      w:come_back(60)
      assert.same({ 5 }, w.log)
    end)

    it("takes a new key, and never one that is taken", function()
      local first, second = g:set_group(1), s:group(w.owner):set_group(1)
      refuses("another group with the key '1'", function() second:move(g) end)
      refuses("key expected", function() second:move(g, {}) end)
      refuses("has no key", function() second:move(nil, 2) end)
      second:move(g, 2)
      first:move(g, "renamed")
      first:move(g)
      assert.same(
        { second, first, 2 },
        { g:set_group(2), g:set_group "renamed", g:save().group_count }
      )
    end)

    it("loses its key at the top, and may then hold anything", function()
      local item = g:set_group "item"
      g:save()
      item:move()
      assert.is_number(item:add(5, nothing))
      item:clear()
      refuses("move(parent, key)", function() item:move(g) end)
    end)
  end)

  it("set_group with the same owner takes new methods, and its inner groups follow", function()
    local pet, old, new = {}, { act = error }, { act = function() w.calls = w.calls + 1 end }
    local group = g:set_group("pet", pet, old)
    group:add(5, "act")
    group:set_group("inner"):add(5, "act")
    group:transient():add(5, "act")
    assert.equal(group, g:set_group("pet", pet, new))
    refuses("table of methods expected", function() g:set_group("pet", pet, 5) end)
    assert.is_nil(g:save().groups[2].owned)
    s:advance(5)
    assert.equal(3, w.calls)
  end)

  it("a string is no owner without methods", function()
    refuses("set_group(key)", function() g:group "combat" end)
    refuses("set_group(key)", function() s:group "combat" end)
    assert.is_number(s:group("id", w.owner):add(5, "note"))
  end)

  it("strings have a limit, and a shared one is converted once", function()
    local value = ("\0"):rep(1000)
    for _ = 1, 25 do
      value = { value, value }
    end
    g:set("big", 5, "note", false, value)
    refuses("limit of 64 MiB", function() g:save() end)
    g:cancel "big"
    local bytes = ("\255"):rep(10000)
    for _ = 1, 2000 do
      g:add(5, "note", false, bytes)
    end
    assert.equal(2000, g:save().count)
  end)
end)
