local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the recipe for", function()
  local s, times, mark
  before_each(function()
    s = support.scheduler()
    times, mark = support.stopwatch(s)
  end)

  local function recipe(heading, check)
    it(heading, function() check(manual.recipe(heading, s)) end)
  end

  recipe("A buff and its refresh", function(game)
    local player = { timers = s:group(), armour = 0 }
    for _ = 1, 2 do
      game.apply_shield(player)
      s:advance(9000)
      game.apply_shield(player)
      s:advance(9999)
      assert.equal(50, player.armour)
      s:advance(1)
      assert.equal(0, player.armour)
    end
  end)

  recipe("Damage over time", function(game)
    local monster = { timers = s:group(), hurt = mark }
    game.poison(monster)
    s:advance(2500)
    game.poison(monster)
    s:advance(500)
    s:skip(60000)
    s:trigger()
    assert.same({ 1000, 2000, 3000, 63000, 63000, 63000, 63000 }, times)
  end)

  recipe("Haste", function(game)
    local player = { swing = s:add(1000, mark, true), fireball = s:cooldown(5000) }
    player.fireball:try()
    s:advance(600)
    game.haste(player, 2)
    assert.equal(2200, player.fireball:remaining())
    s:advance(1000)
    assert.same({ 800, 1300 }, times)
  end)

  recipe("An attack rate", function(game)
    local player = {}
    assert.equal("hit", game.on_attack_packet(player))
    s:advance(400)
    assert.equal("wait 600 ms", game.on_attack_packet(player))
  end)

  recipe("Staggered AI", function(game)
    local monsters = {}
    for index = 1, 4 do
      monsters[index] = { timers = s:group(), think = mark }
    end
    game.start_ai(monsters)
    s:advance(300)
    assert.same({ 50, 100, 150, 200, 250, 300 }, times)
  end)

  recipe("An idle kick", function(game)
    local client = { timers = s:group(), kick = mark }
    game.on_connect(client)
    s:advance(29999)
    game.on_packet(client)
    s:advance(100000)
    assert.same({ 59999 }, times)
  end)

  recipe("Logout and room close", function(game)
    local room, leaver, stayer = game.open_room(), {}, {}
    for _, player in ipairs { leaver, stayer } do
      game.join(room, player)
      player.timers:add(10, mark, true)
    end
    game.logout(leaver)
    game.pause_room(room)
    s:advance(100)
    game.resume_room(room)
    s:advance(10)
    game.close_room(room)
    s:advance(100)
    assert.same({ 110 }, times)
  end)

  recipe("Hot reload", function(game)
    local log, note = support.journal()
    local object = { timers = s:group(), greet = note "old method" }
    game.call_later(15, object, "greet")
    for _, version in ipairs { "old", "new" } do
      game.load_script("boss", function(timers) timers:add(10, note(version), true) end)
      object.greet = note(version .. " method")
      s:advance(10)
    end
    assert.same({ "old", "new method", "new" }, log)
  end)

  recipe("Saving across a restart", function(game)
    local function new_player()
      return {
        timers = s:group(),
        fireball = s:cooldown(5000),
        effects = {},
        burn = mark,
        stun = mark,
      }
    end
    local player = new_player()
    player.fireball:try()
    player.effects = { burn = s:add(1000, mark, { times = 3 }), stun = s:add(9000, mark) }
    s:advance(1400)
    local saved = game.save(player)
    s = support.scheduler()
    times, mark = support.stopwatch(s)
    player = new_player()
    game.restore(player, saved, 100)
    assert.equal(3500, player.fireball:remaining())
    s:advance(100000)
    assert.same({ 500, 1500, 7500 }, times)
  end)

  recipe("A boss script", function(game)
    local log = {}
    local boss = { timers = s:group(), health = 100 }
    function boss.cast(_, spell) log[#log + 1] = spell .. " " .. s:now() end
    game.start_boss(boss)
    s:advance(9000)
    game.hurt_boss(boss, 60)
    game.hurt_boss(boss, 1)
    s:advance(6500)
    game.hurt_boss(boss, 39)
    s:advance(60000)
    assert.same({ "cleave 4000", "cleave 8000", "shield 9001", "meteor 15001" }, log)
  end)

  recipe("A daily reset", function(game)
    local DAY, FIVE_IN_SHANGHAI = 86400, 1798232400
    s:walltime(FIVE_IN_SHANGHAI - 60)
    local function new_player()
      local resets = {}
      return {
        reset_at = s:walltime(),
        resets = resets,
        reset = function() resets[#resets + 1] = s:walltime() end,
      }
    end
    local online, away = new_player(), new_player()
    game.start_daily_reset { online }
    s:advance(30 * support.DAY)
    for day = 1, 30 do
      assert.equal(FIVE_IN_SHANGHAI + (day - 1) * DAY, online.resets[day])
    end
    for _ = 1, 2 do
      game.catch_up(away)
      game.catch_up(online)
    end
    assert.same({ 30, 1 }, { #online.resets, #away.resets })
  end)

  recipe("Finding a slow callback, or a leak", function(game)
    local costliest
    s:add(10, mark, { every = 10, name = "leak" })
    s:add(10, mark, { every = 10, name = "leak" })
    assert.same({ leak = 2 }, game.count_by_source())
    game.report_costliest(35, function(row) costliest = row end)
    s:advance(100)
    assert.same({ "leak", 6 }, { costliest.name, costliest.calls })
  end)

  it("Testing game code #process", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    local function run(source)
      local command = 'cd %s && printf %%s %s >trap.lua && %s "$(command -v busted)" trap.lua'
      return process.run(command:format(folder, process.quote(source), process.LUA))
    end
    local source = manual.code("docs/recipes.md", "Testing game code")
    support.contains(run(source), "1 success / 0 failures / 0 errors")
    support.contains(run((source:gsub("equal%(3000", "equal(1"))), "0 successes / 1 failure")
  end)
end)
