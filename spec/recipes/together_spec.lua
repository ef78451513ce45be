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
  for _, heading in ipairs { "Keep a version in the row", "Maintenance should not count" } do
    manual.recipe(heading, s, game, "docs/deploying.md")
  end
  return game
end

local function define_player(game, log)
  local Player = game.Player
  function Player:note(what) log[#log + 1] = ("%s %.3f"):format(what, self.timers:when()) end
  function Player:say(text) self:note(text) end
  function Player:hurt(damage) self:note(("hurt %d"):format(damage - self:armour() / 50)) end
  function Player:reset() self:note("reset, open " .. tostring(game.is_open(self.timers))) end
  function Player:swing() self:note("swing " .. tostring(self.fireball:try())) end
  function Player:finish()
    self:note "built"
    self:apply_shield()
    self:haste("built", 1.5, 60000)
  end
  function Player:deliver(mail)
    self:note(mail)
    assert(self.energy % 2 == 0 or self.timers:when() % 7 < 5)
  end
  function Player:lightning()
    self:note "lightning"
    game.poison(self)
  end
  function Player:curse_ends() self:note "cured" end
  function Player:start_siege() self:note "siege" end
  function Player:change_weather() self:note "weather" end
  function Player:collect_tax() self:note "tax" end
  function Player:begin_event(name) self.state.event = name end
  Player.announce, Player.kick = support.nothing, support.nothing
  Player.strike, Player.siege, Player.update_event =
    game.Storm.strike, game.World.siege, game.World.update_event
  -- A player who is away gets no warning, unless they are back within 30 s.
  function Player:warn(minutes)
    return not (self.is_twin and self.back_at - self.timers:when() > 30)
      and game.World.warn(self, minutes)
  end
  Player.__index = function(self, name)
    return name == "energy" and self.state.energy or Player[name]
  end
  Player.__newindex = function(self, name, value)
    rawset(name == "energy" and self.state or self, name, value)
  end
end

local function new_player(game, s)
  local player =
    setmetatable({ state = { energy = 10, seed = 1, hastes = {} }, base_armour = 0 }, game.Player)
  function player.open()
    player.timers = s:group(player)
    player:arm()
  end
  player.open()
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
  function(_, player) player:haste("potion", 2, 10000) end,
  function(_, player) player:haste("frost", 0.5, 20000) end,
  function(_, player) player.combat:set("swing", 1000, "swing", { times = 40, catchup = true }) end,
  function(game, player) player:note(game.on_attack_packet(player)) end,
  function(_, player) player:strike(6) end,
  function(_, player) player:note(tostring(player:spend_energy(3))) end,
  function(_, player) player:add_energy(5) end,
  function(_, player) player.timers:set("build", HOUR, "finish") end,
  function(_, player) player.timers:shorten("build", 600000) end,
  function(game, player) game.reset_cooldowns(player.timers) end,
  function(_, player) player:curse(2000) end,
  function(game, player) game.skip_next_siege(player) end,
  function(game, player) game.plan_restart(player, player.timers:when() + 301) end,
  function(game, player) game.on_activity(player) end,
  function(game, player)
    game.load_events(
      player,
      { { name = "fair", rule = "12:00", from = "", to = "", length = "1h" } }
    )
  end,
  function(game, player)
    local row = cjson.encode(game.save(player))
    player:haste("undone", 3, HOUR)
    game.roll_back(player, cjson.decode(row), player.open)
  end,
  function(_, player) player:send_mail("mail", 1) end,
  function(_, player) player.state.zone = "Asia/Tokyo" end,
  function(_, player) player.state.is_spread = not player.state.is_spread end,
  function(game, player) game.keep_repeating(player.timers, "rent", 5 * HOUR, "collect_tax") end,
  function(game, player) game.keep_repeating(player.timers, "rent", 2 * HOUR, "change_weather") end,
}

local function visit(game, player, random)
  local room = game.open_room()
  player.zone = player.state.zone
  player.id = 75
  game[player.state.is_spread and "start_spread_reset" or "start_daily_reset"](player)
  game.start_world(player)
  game.start_event(player)
  player.timers:set_cron("siege", { "20:00", catchup = true }, "siege")
  game.join(room, player)
  for _ = 1, 3 do
    ORDERS[random(#ORDERS)](game, player)
  end
  player:note(
    ("open %s, at the %s"):format(tostring(player.state.is_open), player.state.event or "inn")
  )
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

-- In a maintenance, the date moves and the clock does not. That is what the twin should see.
local function pass_time(s, away, maintenance)
  s:advance(away)
  local from = s:walltime()
  if maintenance > 0 then
    s:walltime(from + maintenance / 1000)
    s:advance(away)
  end
  return from, from + maintenance / 1000
end

local function play(seed, logs_out, has_maintenance)
  local s, log, random = support.scheduler(), {}, support.random(seed)
  local function log_error(err) log[#log + 1] = err end
  s:walltime(START)
  s:on_error(log_error)
  local game = load_recipes(s)
  define_player(game, log)
  function game.new_player(state, scheduler)
    local player = new_player(game, scheduler)
    player.state = state
    scheduler:on_error(log_error)
    return player
  end
  local player = new_player(game, s)
  for _ = 1, 40 do
    visit(game, player, random)
    local away = random(({ 3000, 60000, HOUR, 40 * HOUR })[random(4)])
    local maintenance = has_maintenance and random(3) == 1 and random(30) * HOUR or 0
    if logs_out then
      local row = cjson.decode(cjson.encode(game.save_frozen(player)))
      game.logout(player)
      local from, to = pass_time(s, away, maintenance)
      if maintenance > 0 then
        game.skip_maintenance(row, from, to)
      end
      player = new_player(game, s)
      game.restore_frozen(player, row)
    else
      local absence = maintenance > 0 and 2 * away + maintenance or away
      player.is_twin, player.back_at = true, s:walltime() + absence / 1000
      player.timers:set_group("online"):pause()
      pass_time(s, away, maintenance)
      player.timers:set_group("online"):resume()
    end
    s:advance(random(3000))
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

  it("is away for maintenance, and ends as the twin whose clock stood still", function()
    for seed = 1, 5 do
      local expected = play(seed, false, true)
      assert.is_true(#expected > 200)
      assert.same(expected, play(seed, true, true))
    end
  end)
end)
