-- The code of docs/deploying.md, on the saves of a game's earlier version.
local cjson = require "cjson"
local manual = require "spec.support.manual"
local support = require "spec.support"
local nothing = support.nothing

local TEN_O_CLOCK, MINUTE, HOUR = 1798192800, 60000, 3600000

describe("a deploy in which", function()
  local s, game, log, old

  local function load(...)
    for _, heading in ipairs { ... } do
      manual.recipe(heading, s, game, "docs/deploying.md")
    end
  end

  local function new_player(state, scheduler)
    local player = setmetatable({ state = state or {} }, { __index = game.Player })
    player.timers = (scheduler or s):group(player)
    return player.arm and player:arm() or player
  end

  local function note(player, what)
    log[#log + 1] = ("%s %s"):format(os.date("!%H:%M", math.floor(player.timers:when())), what)
  end

  local function log_out(player)
    local row = cjson.decode(cjson.encode(game.save_player(player)))
    player.timers:clear()
    return row
  end

  local function log_in(row) return game.load_player(row, s) end

  local function use_new_building()
    game.Player.done = nil
    function game.Player:finish_building(building)
      note(self, building.name .. " " .. building.level)
    end
  end

  before_each(function()
    s, log = support.scheduler(), {}
    s:walltime(TEN_O_CLOCK)
    game = manual.recipe("Keep a version in the row", s, nil, "docs/deploying.md")
    game.table = setmetatable({ unpack = support.unpack }, { __index = table })
    game.Player.done, game.Player.note, game.new_player = note, note, new_player
    old = new_player()
    old.timers:set("build", 30 * MINUTE, "done", false, "farm")
  end)

  it(
    "a method is renamed, another removed and an argument reshaped takes each step once",
    function()
      game.Player.feed_pet = nothing
      old.timers:add(MINUTE, "feed_pet", true)
      old.timers:set_group("pet", { bark = nothing }):add(MINUTE, "bark")
      local row = log_out(old)
      use_new_building()
      game.Player.feed_pet = nil
      support.contains(select(2, pcall(log_in, row)), "'migrate' can rename or drop")
      load "A method is renamed or removed"
      load "A method takes other arguments"
      row = log_out((log_in(row)))
      s:advance(HOUR)
      log_in(row)
      assert.same({ "10:30 farm 1" }, log)
    end
  )

  it("a callback fails keeps the build, until a step has mended it", function()
    game.Player.gone, game.Player.charge = error, error
    old.timers:add(1, "gone")
    old.timers:add(2, "charge")
    local row, errors, handed_over = log_out(old), support.errors(s), {}
    use_new_building()
    load("A method is renamed or removed", "A callback fails")
    s:advance(HOUR)
    row = log_out(log_in(row))
    load "A method takes other arguments"
    game.Player.gone = nil
    local player = log_in(row)
    game.run_failures_again(
      player,
      function(failure) return failure.method ~= "charge" end,
      function(failure) table.insert(handed_over, failure.method) end
    )
    s:trigger()
    assert.same(
      { 3, { "11:00 farm 1" }, { "gone", "charge" }, {} },
      { #errors, log, handed_over, player.timers:failures() }
    )
  end)

  it("a period changes and a cron is deleted reaches old players", function()
    game.Player.collect_tax = note
    old.timers:set("tax", 8 * HOUR, "collect_tax", { catchup = true }, "tax")
    old.timers:set_cron("lottery", "@hourly", "note", "lottery")
    local row = log_out(old)
    load("A period changes", "A cron is deleted from the code")
    s:advance(HOUR)
    log_in(row)
    assert.same({ "10:30 farm", "10:30 tax", "11:00 tax" }, log)
  end)

  it("a cooldown and a cron's hour change needs no step", function()
    function game.Player:new_day() note(self, "day") end
    old.timers:cancel "build"
    s:walltime(TEN_O_CLOCK - 5.5 * 3600 - 30)
    old.timers:set_cron("daily", { "05:00", zone = "UTC", catchup = true }, "new_day")
    old.timers:set_cooldown("fireball", 60000):try()
    s:advance(30000)
    local row = log_out(old)
    load("A cooldown is rebalanced", "A cron moves to another hour")
    local player = log_in(row)
    player:start_days()
    assert.same({ 2500, 12500 }, { player.fireball:remaining(), player.fireball:debt() })
    s:advance(25 * HOUR)
    assert.same({ "04:00 day", "04:00 day" }, log)
  end)

  it("a step moves a cron's hour moves the days of the absence too", function()
    old.timers:cancel "build"
    old.timers:set_cron("daily", { "05:00", zone = "UTC", catchup = true }, "note", "day")
    local row = log_out(old)
    manual.run(manual.text("docs/deploying.md"):match "add a step:%s*```lua\n(.-)```", game)
    s:advance(48 * HOUR)
    log_in(row)
    assert.same({ "04:00 day", "04:00 day" }, log)
  end)

  it("the code is rolled back refuses the new rows, or undoes their steps", function()
    local missed, old_steps = log_out(old), {}
    use_new_building()
    load("A method is renamed or removed", "A method takes other arguments")
    local updated = log_out((log_in(missed)))
    game.Player.done, game.Player.finish_building = note, nil
    game.STEPS, old_steps = old_steps, game.STEPS
    support.contains(select(2, pcall(log_in, updated)), "a later version of the game")
    game.STEPS = old_steps
    load "A deploy is rolled back"
    s:advance(HOUR)
    log_in(missed)
    log_in(updated)
    assert.same({ "10:30 farm", "10:30 farm" }, log)
  end)

  it("maintenance should not count stops countdowns for that time alone", function()
    old.timers:at(TEN_O_CLOCK + 45 * 60, "note", "raid")
    old.timers:at(TEN_O_CLOCK + 2 * 3600, "note", "sale")
    old.timers:add(90 * MINUTE, "note", false, "wall")
    local row, from, to = log_out(old), TEN_O_CLOCK + 3600, TEN_O_CLOCK + 7 * 3600
    load "Maintenance should not count"
    for _, hours in ipairs { 0.25, 7.75, 0 } do
      s:advance(hours * HOUR)
      game.skip_maintenance(row, from, to)
      assert.equal(hours == 0.25 and 0 or 3, #log)
    end
    log_in(row)
    assert.same({ "10:30 farm", "10:45 raid", "12:00 sale", "17:30 wall" }, log)
  end)

  it("there are two maintenances stops cooldowns, and what callbacks start, for both", function()
    function game.Player:begin(what, ms) self.timers:add(ms, "note", false, what) end
    old.timers:add(45 * MINUTE, "begin", false, "tower", 30 * MINUTE)
    old.timers:at(TEN_O_CLOCK + 2 * 3600, "begin", "sale", 2 * HOUR)
    old.timers:set_cooldown("recall", 5 * HOUR):try()
    local row = log_out(old)
    load "Maintenance should not count"
    s:advance(12 * HOUR)
    game.skip_maintenance(row, TEN_O_CLOCK + 3600, TEN_O_CLOCK + 7 * 3600) -- 11:00 to 17:00
    game.skip_maintenance(row, TEN_O_CLOCK + 8 * 3600, TEN_O_CLOCK + 10 * 3600) -- 18:00 to 20:00
    local _, cooldowns = log_in(row).timers:parts()
    assert.same({ "10:30 farm", "17:15 tower", "21:00 sale" }, log)
    assert.equal(HOUR, cooldowns.recall:remaining())
  end)

  it("one player cannot be saved does not stop the autosave of the others", function()
    local players, rows, lines = { new_player(), new_player(), new_player(), old }, {}, {}
    players[2].timers:add(5, nothing)
    local function store(id, row)
      rows[id], players[4] = row.timers.count, nil
      assert(id ~= 3, "the database is full")
    end
    manual.recipe("How do I autosave?", s, game, "docs/saving.md")
    game.autosave(players, store, function(line) lines[#lines + 1] = line end)
    assert.same({ { [1] = 0, [3] = 0 }, 2 }, { rows, #lines })
    support.contains(lines[1], "player 2 was not saved")
  end)
end)
