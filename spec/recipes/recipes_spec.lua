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

  recipe("Start-up code that is safe to run twice", function(game)
    local log, note = support.journal()
    local world = entity { change_weather = note "old", collect_tax = mark }
    s:walltime(1798200000)
    for _ = 1, 60 do
      game.start_world(world)
      s:skip(60000)
      world.change_weather = note "new"
      game.start_world(world)
      s:trigger()
    end
    assert.same({ { "new" }, 6, 2 }, { log, #times, s:count() })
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

  recipe("Skipping one occurrence", function(game)
    local world = entity({ start_siege = mark }, game.World)
    s:walltime(1798200000)
    world.timers:set_cron("siege", "* * * * *", "siege")
    game.skip_next_siege(world)
    world.timers:set_cron("siege", "* * * * *", "siege")
    s:advance(180000)
    assert.same({ 120000, 180000 }, times)
  end)

  recipe("Jobs that must not be late", function(game)
    local said = {}
    local world = entity({ say = function(_, text) said[#said + 1] = text end }, game.World)
    s:walltime(1798200000)
    game.plan_restart(world, 1798200000 + 3600)
    game.plan_restart(world, 1798200000 + 600)
    s:skip(400000) -- a stall, past the 5-minute warning
    s:advance(support.DAY)
    assert.same({ "restart in 1 min" }, said)
  end)

  recipe("An event table from a spreadsheet", function(game)
    local begun = {}
    local world = entity {
      begin_event = function(_, name, ms) begun[#begun + 1] = ("%s %d"):format(name, ms) end,
    }
    local header, boss =
      "\239\187\191name\trule\tfrom\tto\tlength\r\n",
      "boss \tMon,Thu 19:00\t2027年2月2日\t \t1小时\r\n"
    s:walltime "2027-02-01 00:00+08:00"
    game.load_events(world, header .. "old\t05:00\t\t\t1m")
    game.load_events(world, header .. boss .. "\t\t\t\t\r\nsale\t05:00\t\t1 Feb 2027\t30 mins\r\n")
    local _, message = pcall(
      game.load_events,
      world,
      header .. "a\t05:00\t\t\t15\n" .. boss .. boss .. "b\t25:00\t\t\t1h"
    )
    assert.truthy(
      message:find "row 2: [^\n]*ambiguous.*\nrow 4: its name is taken\nrow 5: [^\n]*25:00"
    )
    s:advance(7 * support.DAY)
    assert.same({ "sale 1800000", "boss 3600000" }, begun)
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

  recipe("A daily reset", function(game)
    local FIVE_IN_NEW_YORK, hours = 1804932000, {} -- 13 March 2027, the day before summer time
    local function reset() hours[#hours + 1] = (s:due() - FIVE_IN_NEW_YORK) / 3600 end
    s:walltime(FIVE_IN_NEW_YORK - 60)
    local player = entity({ reset = reset }, game.Player)
    game.start_daily_reset(player)
    s:advance(2 * support.DAY)
    for days = 30, 0, -30 do
      local saved = player.timers:save()
      player.timers:clear()
      s:advance(days * support.DAY)
      player.timers:restore(saved)
      game.start_daily_reset(player)
    end
    s:trigger()
    assert.same(
      { { 0, 23, 47, 71 }, 33, 1 },
      { { support.unpack(hours, 1, 4) }, #hours, s:count() }
    )
  end)

  recipe("An event window", function(game)
    local OPENS = 1798218000 -- the last Friday of December 2026, 18:00 in Berlin
    for hours, open in pairs {
      [-60 * 24] = false, -- before its `from`
      [-0.001] = false,
      [0] = true,
      [59.999] = true,
      [60] = false,
      [7 * 24] = false,
    } do
      s:walltime(OPENS + hours * 3600)
      assert.equal(open, game.is_open())
    end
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

  recipe("A daily reset", function(game)
    local player = entity({ reset = mark }, game.Player)
    s:walltime "2027-02-01 09:00Z"
    game.start_daily_reset(player)
    s:advance(2 * 3600000)
    player.zone = "America/Los_Angeles"
    game.start_daily_reset(player)
    s:advance(30 * 3600000)
    assert.same({ 3600000, 28 * 3600000 }, times)
  end)

  recipe("An event window", function(game)
    local answers = {}
    local player = entity { look = function() answers[#answers + 1] = game.is_open() end }
    s:walltime(1798218000)
    player.timers:add(1000, "look")
    local saved = player.timers:save()
    player.timers:clear()
    s:skip(5 * support.DAY)
    player.timers:restore(saved)
    assert.same({ true, false }, { answers[1], game.is_open() })
  end)

  recipe("A daily reset", function(game)
    local player, random = entity({ reset = mark }, game.Player), support.random(1)
    s:walltime "2027-02-01 09:00Z"
    for _ = 1, 300 do
      for _ = 1, 3 do
        player.zone = ("UTC%+d"):format(random(25) - 13)
        game.start_daily_reset(player)
      end
      s:advance(random(12) * 3600000)
    end
    assert.is_true(#times > 30)
    for index = 2, #times do
      assert.is_true(times[index] - times[index - 1] >= 20 * 3600000)
    end
  end)

  recipe("An event window", function(game)
    local said = {}
    local world = entity({ announce = function(_, open) said[#said + 1] = open end }, game.World)
    s:walltime(1798218000 + 3600)
    game.start_event(world)
    game.start_event(world)
    s:advance(3 * support.DAY)
    s:skip(33 * support.DAY) -- to the Saturday after January's last Friday
    s:trigger()
    assert.same({ true, false, true }, said)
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

  recipe("A daily reset", function(game)
    local by_offset = { [1] = { 5, 28, 52 }, [5] = { 5, 24, 49.5 }, [-1] = { 5, 30, 54 } }
    for offset, hours in pairs(by_offset) do
      local midnight, seen = 1801440000, {}
      local function reset() seen[#seen + 1] = (s:when() - midnight) / 3600 end
      s:clear()
      s:walltime(midnight)
      local player = entity({ reset = reset, zone = "UTC" }, game.Player)
      game.start_daily_reset(player)
      s:advance((offset > 0 and 28.5 or 5.5) * 3600000)
      player.zone = ("UTC%+d"):format(offset)
      game.start_daily_reset(player)
      s:advance((midnight + 60 * 3600 - s:walltime()) * 1000)
      assert.same(hours, seen)
    end
  end)

  recipe("Metrics for a dashboard", function(game)
    local reports = {}
    game.start_metrics(function(stats) reports[#reports + 1] = stats.max_late end)
    s:skip(10300)
    s:trigger()
    s:advance(10000)
    assert.same({ 300, 0 }, reports)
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
