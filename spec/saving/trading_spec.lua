-- A group with no owner of its own belongs to whoever it is moved to.
local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

describe("a group that moves", function()
  local s, log, seller, buyer
  local Player = {}
  Player.__index = Player
  function Player:decay(what) log[#log + 1] = self.name .. " " .. what end

  local function new_player(name, has_separate_methods)
    local player = has_separate_methods and { name = name } or setmetatable({ name = name }, Player)
    player.timers = s:group(player, has_separate_methods and Player)
    return player
  end

  before_each(function()
    s, log = support.scheduler(), {}
    s:walltime(1798200000)
    seller, buyer = new_player "seller", new_player("buyer", true)
  end)

  it("calls the buyer, with the groups inside it, and the buyer's save opens", function()
    local sword = seller.timers:set_group "sword"
    local id = sword:add(5, "decay", false, "sword")
    sword:set_group("gem"):add(6, "decay", false, "gem")
    sword:transient():add(7, "decay", false, "glow")
    buyer.timers:save()
    sword:move(buyer.timers)
    local saved = buyer.timers:save()
    assert.equal(buyer, (s:owner(id)))
    s:advance(10)
    new_player("again").timers:restore(saved)
    assert.same({ "buyer sword", "buyer gem", "buyer glow", "again sword", "again gem" }, log)
  end)

  it("takes inner groups that have no key with it, even empty ones", function()
    local sword = seller.timers:set_group "sword"
    local made, moved_in, moved_out =
      sword:group():set_group "deep", seller.timers:group(), sword:group()
    moved_in:move(sword)
    moved_out:move(seller.timers)
    sword:move(buyer.timers)
    for _, group in ipairs { made, moved_in, moved_out } do
      group:add(5, "decay", false, "part")
    end
    s:advance(5)
    assert.same({ "buyer part", "buyer part", "seller part" }, log)
  end)

  it("keeps its owner on the ground or in a room with none, and then takes the finder", function()
    local sword = seller.timers:set_group "sword"
    sword:add(5, "decay", true, "sword")
    for _, place in ipairs { false, s:group(), buyer.timers } do
      sword:move(place)
      s:advance(5)
    end
    assert.same({ "seller sword", "seller sword", "buyer sword" }, log)
  end)

  it("keeps an owner or methods of its own", function()
    local bag, pet = seller.timers:set_group "bag", setmetatable({ name = "pet" }, Player)
    local methods = { rust = function(owner) log[#log + 1] = owner.name .. " rust" end }
    bag:set_group("pet", pet):set_group("collar"):add(5, "decay", false, "collar")
    bag:set_group("sword", nil, methods):set_group("gem"):add(6, "rust")
    bag:move(buyer.timers)
    buyer.timers:move(s:group(buyer, Player))
    buyer.timers:move(seller.timers)
    buyer.timers:add(7, "decay", false, "herself")
    s:advance(7)
    assert.same({ "pet collar", "buyer rust", "buyer herself" }, log)
  end)

  it(
    "is an item once it has a key in a group with the same owner, or if it had no owner",
    function()
      for index, item in ipairs {
        s:group(seller),
        s:group(),
        s:group():group(),
        seller.timers:group(),
      } do
        item:move(seller.timers, index)
        item:set("decay", 5, "decay", true, "item")
        s:advance(5)
        item:move()
        item:move(buyer.timers, index)
        item:set_group("inner"):add(5, "decay", false, "inner")
        s:advance(5)
        item:clear()
        assert.same({ "seller item", "buyer item", "buyer inner" }, log)
        log = {}
      end
      assert.same({ 0, true }, { new_player("again").timers:restore(buyer.timers:save()) })
    end
  )

  it("is refused by an owner that lacks a method, and stays as it was", function()
    local sword, chest = seller.timers:set_group "sword", s:group { open = nothing }
    for _, group in ipairs { sword:set_group "gem", sword:transient(), sword:group() } do
      group:add(5, "decay", false, "kept")
      refuses("has no method 'decay'", function() sword:move(chest) end)
      s:advance(5)
    end
    assert.same({ "seller kept", "seller kept", "seller kept" }, log)
    assert.equal(sword, seller.timers:parts().sword)
  end)

  it("lets go of its old owner", function()
    local watched = support.weak { new_player "gone" }
    local sword = watched[1].timers:set_group "sword"
    sword:set_group("gem"):add(5, "decay")
    sword:move(buyer.timers)
    support.collect()
    assert.is_nil(watched[1])
  end)

  it("takes its blocked callbacks with it", function()
    finally(require("timer.host").attach(s, { alarm = nothing }))
    local room, sword = s:group(), seller.timers:set_group "sword"
    buyer.timers:move(room)
    sword:transient():add(0, function() coroutine.yield() end)
    local blocked = coroutine.wrap(function() s:trigger() end)
    local function counts()
      return { seller.timers:busy(), buyer.timers:busy(), room:busy(), s:busy() }
    end
    blocked()
    sword:move(buyer.timers)
    assert.same({ 0, 1, 1, 1 }, counts())
    buyer.timers:move()
    assert.same({ 0, 1, 0, 1 }, counts())
    blocked()
    assert.same({ 0, 0, 0, 0 }, counts())
  end)

  it("fires ties in the same order, with or without a restore before", function()
    for _, ages in ipairs { { "old", "new" }, { "new", "old" } } do
      local room = new_player "room"
      for _, name in ipairs(ages) do
        local parent = name == "old" and room.timers:set_group "bag" or room.timers
        parent:set_group(name):add(5, "decay", false, name)
      end
      local restored = new_player "room"
      restored.timers:restore(room.timers:save())
      for _, timers in ipairs { room.timers, restored.timers } do
        log = {}
        timers:set_group("new"):move(timers:set_group "bag")
        timers:pause()
      end
      room.timers:resume()
      restored.timers:resume()
      s:advance(5)
      local first, second = "room " .. ages[1], "room " .. ages[2]
      assert.same({ first, second, first, second }, log)
    end
  end)

  it("into an owner that is being restored lives through the rest of the absence", function()
    local HOUR, results = 3600000, {}
    local function note(what) log[#log + 1] = what .. " " .. (s:when() - 1798200000) / 3600 end
    local function loot(player)
      local item = s:group(player)
      local charge = item:set_group("gem"):set_cooldown("charge", 30 * HOUR)
      charge:try()
      item:set_group("gem"):speed(2)
      item:set_group("gem"):add(2 * HOUR, "note", false, "first")
      item:add(HOUR, "note", false, "second")
      item:at(s:when() + 7200, "note", "date")
      item:cron({ "0 */4 * * *", utc_offset = "+00:30", catchup = true }, "note", "cron")
      item:add(0, "note", false, "at once")
      item:move(player.timers, "item")
      item:add(HOUR, "note", false, "third")
      item:set("later", 48 * HOUR, "note")
      player.charge = charge
    end
    for index, logs_out in ipairs { false, true } do
      s, log = support.scheduler(), {}
      s:walltime(1798200000)
      local player = { loot = loot, note = function(_, what) note(what) end }
      player.timers = s:group(player)
      player.timers:add(HOUR, "loot")
      local saved = player.timers:save()
      local _ = logs_out and player.timers:clear()
      s:advance(10 * HOUR)
      _ = logs_out and player.timers:restore(saved)
      results[index] =
        { log, player.charge:debt(), player.timers:set_group("item"):remaining "later" }
    end
    assert.same({ 7, 12 * HOUR, 39 * HOUR }, { #log, results[2][2], results[2][3] })
    assert.same(results[1], results[2])
  end)

  it("inside an owner that is being restored keeps its time, and its transient group's", function()
    local item, glow = seller.timers:set_group "item", nil
    function seller.equip()
      glow = item:transient():set("glow", 50, "decay", false, "glow")
      item:move(seller.timers:set_group "hand", "item")
    end
    seller.timers:add(100, "equip")
    item:set("rust", 5000, "decay", false, "rust")
    item:set("soon", 200, "decay", false, "soon")
    item:set_cooldown("charge", 3000):try()
    local saved = seller.timers:save()
    seller.timers:clear()
    assert.same({ 2, true }, { seller.timers:restore(saved, { away = 1000 }) })
    assert.same({ { "seller soon" }, 4000, 2000, 50 }, {
      log,
      item:remaining "rust",
      item:set_cooldown("charge", 3000):remaining(),
      s:remaining(glow),
    })
  end)
end)
