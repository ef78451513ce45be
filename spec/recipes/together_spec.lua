-- One player who is built from all the recipes, and logs out at random, beside a twin that stays.
local cjson = require "cjson"
local manual = require "spec.support.manual"
local support = require "spec.support"

local START, HOUR = 1798210000, 3600000

local function load_recipes(s)
  local game
  for heading in manual.text("docs/recipes.md"):gmatch "\n## ([^\n]+)" do
    game = heading == "Testing game code" and game or manual.recipe(heading, s, game)
  end
  return game
end

local function define_player(game, log)
  local Player = game.Player
  function Player:note(what) log[#log + 1] = ("%s %.3f"):format(what, self.timers:when()) end
  function Player:say(text) self:note(text) end
  function Player:hurt(damage) self:note(("hurt %d"):format(damage - self:armour() / 50)) end
  function Player:reset() self:note("reset, open " .. tostring(game.is_open())) end
  function Player:swing() self:note("swing " .. tostring(self.fireball:try())) end
  function Player:finish()
    self:note "built"
    self:apply_shield()
    self:haste(1.5, 60000)
  end
  function Player:deliver(mail)
    self:note(mail)
    assert(self.energy % 2 == 0 or self.timers:when() % 7 < 5)
  end
  function Player:lightning()
    self:note "lightning"
    game.poison(self)
  end
  Player.strike = game.Storm.strike
  Player.__index = function(self, name)
    return name == "energy" and self.state.energy or Player[name]
  end
  Player.__newindex = function(self, name, value)
    rawset(name == "energy" and self.state or self, name, value)
  end
end

local function new_player(game, s)
  local player = setmetatable({ state = { energy = 10, seed = 1 }, base_armour = 0 }, game.Player)
  player.timers = s:group(player)
  player:arm()
  game.math = setmetatable({
    random = function(least, most)
      player.state.seed = player.state.seed * 48271 % 2147483647
      return least + player.state.seed % (most - least + 1)
    end,
  }, { __index = math })
  return player
end

local ORDERS = {
  function(_, player) player:apply_shield() end,
  function(game, player) game.poison(player) end,
  function(_, player) player:haste(2, 10000) end,
  function(_, player) player.combat:set("swing", 1000, "swing", { times = 40, catchup = true }) end,
  function(game, player) player:note(game.on_attack_packet(player)) end,
  function(_, player) player:strike(6) end,
  function(_, player) player:note(tostring(player:spend_energy(3))) end,
  function(_, player) player:add_energy(5) end,
  function(_, player) player.timers:set("build", HOUR, "finish") end,
  function(game, player) game.speed_up(player, 600000) end,
  function(_, player) player:send_mail("mail", 1) end,
  function(_, player) player.state.zone = "Asia/Tokyo" end,
}

local function visit(game, player, random)
  local room = game.open_room()
  player.zone = player.state.zone
  game.start_daily_reset(player)
  game.join(room, player)
  for _ = 1, 3 do
    ORDERS[random(#ORDERS)](game, player)
  end
  game.close_room(room)
  local bar = game.progress(player.timers, "build") or { done = 0 }
  player:note(
    ("%d energy, %d fireballs, %.6f built"):format(
      player.energy,
      player.fireball:charges(),
      bar.done
    )
  )
end

local function play(seed, logs_out)
  local s, log, random = support.scheduler(), {}, support.random(seed)
  s:walltime(START)
  s:on_error(function(err) log[#log + 1] = err end)
  local game = load_recipes(s)
  define_player(game, log)
  local player = new_player(game, s)
  for _ = 1, 40 do
    visit(game, player, random)
    local away = random(({ 3000, 60000, HOUR, 40 * HOUR })[random(4)])
    if logs_out then
      local row = cjson.encode(game.save(player))
      game.logout(player)
      s:advance(away)
      player = new_player(game, s)
      game.restore(player, cjson.decode(row))
    else
      s:advance(away)
    end
  end
  return log
end

describe("a player who is built from all the recipes", function()
  it("logs out at random, and ends as the twin that stayed", function()
    for seed = 1, 10 do
      local expected = play(seed, false)
      assert.is_true(#expected > 200)
      assert.same(expected, play(seed, true))
    end
  end)
end)
