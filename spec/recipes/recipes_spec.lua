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

  -- An entity with a group that it owns, and a recipe's methods.
  local function entity(fields, class)
    fields.state = fields.state or { hastes = {} }
    fields.timers = s:group(setmetatable(fields, { __index = class }))
    return fields
  end

  recipe("A buff and its refresh", function(game)
    local player = entity({ base_armour = 0, say = mark }, game.Player)
    for _ = 1, 2 do
      player:apply_shield()
      s:advance(9000)
      player:apply_shield()
      s:advance(9999)
      assert.equal(50, player:armour())
      s:advance(1)
      assert.equal(0, player:armour())
    end
    player:apply_shield()
    player.timers:clear()
    assert.same({ 0, { 19000, 38000 } }, { player:armour(), times })
  end)

  recipe("Damage over time", function(game)
    local monster = entity { hurt = mark }
    game.poison(monster)
    s:advance(2500)
    game.poison(monster)
    s:advance(500)
    s:skip(60000)
    s:trigger()
    assert.same({ 1000, 2000, 3000, 63000, 63000, 63000, 63000 }, times)
  end)

  recipe("Haste", function(game)
    local player = entity({ swing = mark }, game.Player)
    player:arm()
    player:haste("potion", 2, 0) -- with no swing in progress
    s:trigger()
    player.combat:add(1000, "swing", true)
    player.fireball:try()
    s:advance(600)
    player:haste("potion", 2, 10000)
    assert.equal(1, player.fireball:charges())
    s:advance(1000)
    assert.same({ 800, 1300 }, times)
    s:advance(1200)
    assert.is_true(player.fireball:try(2))
    s:advance(2500)
    assert.equal(1, player.fireball:charges())
    s:advance(10000)
    assert.equal(1, player.combat:speed())
  end)

  recipe("Haste", function(game)
    local player, speeds = entity({}, game.Player), {}
    player:arm()
    player:haste("potion", 3, 2000)
    player:haste("frost", 0.5, 1000)
    for second = 1, 3 do
      speeds[second] = player.combat:speed()
      s:advance(1000)
    end
    assert.same({ 1.5, 3, 1 }, speeds)
  end)

  recipe("Resetting all cooldowns", function(game)
    local player = entity {}
    local outer, inner =
      player.timers:set_cooldown(1, 500), player.timers:set_group("pet"):set_cooldown(1, 500)
    assert.is_true(outer:try() and inner:try())
    game.reset_cooldowns(player.timers)
    assert.is_true(outer:try() and inner:try())
  end)

  recipe("An attack rate", function(game)
    local player = entity {}
    assert.equal("hit", game.on_attack_packet(player))
    s:advance(400)
    assert.equal("wait 600 ms", game.on_attack_packet(player))
  end)

  recipe("Random intervals, with a count", function(game)
    entity({ lightning = mark }, game.Storm):strike(3)
    s:advance(60000)
    assert.same({ 3, 0 }, { #times, s:count() })
    assert.is_true(times[3] - times[2] >= 500 and times[3] - times[2] <= 1500)
  end)

  recipe("Staggered AI", function(game)
    local monsters = {}
    for index = 1, 4 do
      monsters[index] = entity { think = mark }
    end
    game.start_ai(monsters)
    game.start_ai(monsters)
    s:advance(300)
    assert.same({ 50, 100, 150, 200, 250, 300 }, times)
  end)

  recipe("An idle kick", function(game)
    local client = entity { kick = mark }
    game.on_activity(client)
    s:advance(29999)
    game.on_activity(client)
    s:advance(100000)
    assert.same({ 59999 }, times)
  end)

  recipe("A request with a time-out", function(game)
    local client, results = entity { send = support.nothing }, {}
    client.timers:spawn(function()
      results[1] = { game.ask(client, "first") }
      results[2] = { game.ask(client, "second") }
      require("timer").sleep(1e6)
      results[3] = "woken by a late answer"
    end)
    s:advance(4999)
    assert.same(
      { true, false },
      { game.on_answer(client, 1, "yes"), game.on_answer(client, 1, "twice") }
    )
    s:advance(10)
    game.on_answer(client, 1, "late, for the first question")
    s:advance(6000)
    game.on_answer(client, 2, "late")
    s:advance(1)
    assert.same({ { "yes" }, { nil, "time-out" } }, results)
  end)

  recipe("Rooms and logout", function(game)
    local first, room, leaver, stayer = game.open_room(), game.open_room(), entity {}, entity {}
    for _, player in ipairs { leaver, stayer } do
      game.join(first, player)
      player.timers:add(10, mark, true)
      game.join(room, player)
    end
    game.close_room(first)
    game.logout(leaver)
    room.timers:pause()
    s:advance(100)
    room.timers:resume()
    s:advance(10)
    room.timers:speed(0.25)
    s:advance(40)
    game.close_room(room)
    s:advance(20)
    assert.same({ 110, 150, 160, 170 }, times)
  end)

  recipe("A debuff that is frozen offline", function(game)
    manual.recipe("Saving across a restart", s, game)
    local player = entity({ curse_ends = mark, finish = mark }, game.Player)
    s:walltime(1798200000)
    player:curse(5000)
    player.timers:add(9000, "finish")
    game.save_frozen(player) -- an autosave
    s:advance(1000)
    local row = game.save_frozen(player)
    player.timers:clear()
    s:advance(7000)
    game.restore_frozen(entity { curse_ends = mark, finish = mark }, row)
    s:advance(60000)
    assert.same({ 9000, 12000 }, times)
  end)

  recipe("Rolling back to an earlier save", function(game)
    local player = entity { finish = mark }
    player.timers:add(5000, "finish")
    local row = { state = { gold = 1 }, timers = player.timers:save() }
    s:advance(4000)
    player.timers:set_cooldown("new", 60000):try()
    game.roll_back(player, row, entity)
    assert.is_true(player.timers:set_cooldown("new", 60000):try())
    s:advance(60000)
    assert.same({ { 9000 }, 1 }, { times, player.state.gold })
  end)

  recipe("Saving across a restart", function(game)
    local function new_player()
      local player = entity { burn = mark, stun = mark }
      player.fireball = player.timers:set_cooldown("fireball", 5000)
      return player
    end
    s:walltime(1798200000)
    local player = new_player()
    player.fireball:try()
    player.timers:add(1000, "burn", { times = 3 })
    player.timers:add(9000, "stun")
    s:advance(1400)
    local row = game.save(player)
    s = support.scheduler()
    s:walltime(1798200001.5)
    times, mark = support.stopwatch(s)
    player = new_player()
    manual.recipe("Saving across a restart", s).restore(player, row)
    assert.near(3500, player.fireball:remaining(), 1)
    s:advance(100000)
    assert.same({ 500, 1500, 7500 }, times)
  end)

  recipe("Energy that regenerates offline", function(game)
    local player = entity({ energy = 10 }, game.Player)
    assert.same(
      { false, false, true },
      { player:spend_energy(11), player:spend_energy(0), player:spend_energy(4) }
    )
    s:advance(200000)
    player:spend_energy(1)
    local saved = player.timers:save()
    for away, energy in pairs { [99999] = 5, [400000] = 7, [support.YEAR] = 10 } do
      player = entity({ energy = 5 }, game.Player)
      player.timers:restore(saved, { away = away })
      assert.equal(energy, player.energy)
    end
  end)

  recipe("A boss script", function(game)
    local log, boss = {}, entity { health = 100 }
    function boss.cast(_, spell)
      log[#log + 1] = spell
      game.hurt_boss(boss, spell == "cleave" and 60 or 0) -- thorns
    end
    game.start_boss(boss)
    s:advance(60000)
    assert.same({ "cleave", "shield", "meteor" }, log)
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

  recipe("Damage over time", function(game)
    local monster = entity({ hurt = mark }, game.Player)
    game.poison(monster)
    s:skip(3500)
    game.poison(monster)
    s:advance(60000)
    assert.equal(8, #times)
  end)

  recipe("Energy that regenerates offline", function(game)
    local player = entity({ energy = 15 }, game.Player)
    assert.same({ true, 0 }, { player:spend_energy(2), s:count() })
    player:spend_energy(8)
    player:add_energy(5)
    s:advance(support.DAY)
    assert.equal(10, player.energy)
  end)

  recipe("A boss script", function(game)
    local casts, boss = 0, entity { health = 100 }
    function boss.cast()
      casts = casts + 1
      game.hurt_boss(boss, 100) -- as another coroutine may, while the cast is blocked
    end
    game.start_boss(boss)
    s:advance(60000)
    assert.equal(1, casts)
  end)

  recipe("A progress bar", function(game)
    local city = entity { finish = mark }
    s:walltime(1000)
    city.timers:set("build", 10000, "finish")
    city.timers:shorten("build", 2500)
    assert.same(
      { { done = 0.25, ends_at = 1007.5 } },
      { game.progress(city.timers, "build"), game.progress(city.timers, "none") }
    )
  end)

  recipe("Retrying a failed callback", function(game)
    local errors = support.errors(s)
    entity({ deliver = function() error(mark() or "down", 0) end }, game.Player):send_mail(
      "gift",
      1
    )
    s:advance(60000)
    assert.same({ { 0, 2000, 6000, 14000, 30000 }, 1, "down" }, { times, #errors, errors[1].err })
  end)

  recipe("Retrying a failed callback", function(game)
    support.errors(s)
    s:walltime(1798200000)
    local player = entity({ deliver = function() error("down", 0) end }, game.Player)
    player.timers:add(1000, "send_mail", false, { to = "bob" }, 1)
    local saved = player.timers:save()
    player.timers:clear()
    s:advance(support.DAY)
    assert.same({ 5, true, 1 }, { player.timers:restore(saved) })
    assert.same({ { to = "bob" }, 5, n = 2 }, player.timers:failures()[1].arguments)
  end)

  recipe("Metrics for a dashboard", function(game)
    local reports = {}
    local dashboard = game.start_metrics(
      function(stats) reports[#reports + 1] = { stats.pending, stats.overdue, stats.max_late } end
    )
    local function frame(ms, budget)
      s:skip(ms)
      dashboard:skip(ms)
      s:trigger(budget)
      dashboard:trigger()
    end
    for _ = 1, 50000 do
      s:add(9700, support.nothing)
    end
    frame(10000, { calls = 100 })
    frame(10000)
    frame(10000)
    assert.same({ { 49900, 300, 300 }, { 0, 0, 10300 }, { 0, 0, 0 } }, reports)
  end)

  recipe("Finding a leak", function(game)
    local shown, group = {}, s:group { glow = support.nothing, think = support.nothing }
    game.watch_for_leaks(function(name, count) shown[#shown + 1] = name .. " " .. count end)
    for _ = 1, 1500 do
      group:add(support.DAY, "think")
    end
    for _ = 1, 10 do
      for _ = 1, 400 do
        group:add(support.DAY, "glow")
      end
      s:advance(600000)
    end
    assert.same({ "think 1500", "glow 1200", "glow 2400" }, shown)
  end)

  recipe("Finding a slow callback", function(game)
    game.report_costliest(1, error)
    s:advance(1)
    local shown
    s:add(10, mark, { every = 10, name = "think" })
    s:add(10, mark, { every = 10, name = "think" })
    game.report_costliest(35, function(...) shown = { ... } end)
    s:advance(100)
    assert.same({ "think", 6, shown[1] }, { shown[1].name, shown[1].calls, shown[2] })
    support.contains(shown[1].source, "support/init.lua:")

    local rows = { { total_ms = 90, max_ms = 1 }, { total_ms = 50, max_ms = 50 }, { max_ms = 2 } }
    rawset(game.timer, "profile", function() return rows end)
    game.report_costliest(1, function(...) shown = { ... } end)
    s:advance(1)
    assert.same({ rows[1], rows[2] }, shown)
  end)

  it("Testing game code #process", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    local function run(source)
      local command = 'cd %s && printf %%s %s >trap.lua && %s "$(command -v busted)" trap.lua'
      return process.run(command:format(folder, process.quote(source), process.LUA))
    end
    local source = manual.code("docs/recipes.md", "Testing game code")
    support.contains(run(source), "3 successes / 0 failures / 0 errors")
    support.contains(run((source:gsub("equal%(3000", "equal(1"))), "2 successes / 1 failure")
    support.contains(run((source:gsub("timer.walltime[^\n]*", ""))), "1 success / 2 failures")
  end)
end)
