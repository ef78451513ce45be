-- The recipes for dates and schedules. recipes_spec.lua has the others.
local manual = require "spec.support.manual"
local support = require "spec.support"

local DAY = support.DAY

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
    fields.state = fields.state or {}
    fields.timers = s:group(setmetatable(fields, { __index = class }))
    return fields
  end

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

  describe("a repeating timer that start-up code changes", function()
    local log, timers, keep_repeating

    -- Its first period is a week, and the log is in days.
    before_each(function()
      local function noting(name)
        return function() log[#log + 1] = ("%s %g"):format(name, s:now() / DAY) end
      end
      s:walltime(1798200000)
      log, timers = {}, entity({ tax = noting "tax", toll = noting "toll" }).timers
      timers:save()
      keep_repeating = manual.recipe("Start-up code that is safe to run twice", s).keep_repeating
      keep_repeating(timers, "job", 7 * DAY, "tax")
    end)

    local function change(days, method)
      for _ = 1, 2 do
        keep_repeating(timers, "job", days * DAY, method)
      end
    end

    local function log_until(day)
      s:advance(day * DAY - s:now())
      return log
    end

    for _, case in ipairs {
      { 6, "tax", { "tax 6.5", "tax 12.5", "tax 18.5" } },
      { 6.75, "tax", { "tax 6.75", "tax 13.5", "tax 20.25" } },
      { 3, "tax", { "tax 6.5", "tax 9.5", "tax 12.5", "tax 15.5", "tax 18.5" } },
      { 10, "tax", { "tax 10", "tax 20" } },
      { 7, "toll", { "toll 7", "toll 14", "toll 21" } },
    } do
      it(("to %g days and '%s' keeps the time that it waited"):format(case[1], case[2]), function()
        s:advance(6.5 * DAY)
        change(case[1], case[2])
        assert.same(case[3], log_until(21))
      end)
    end

    for _, speed in ipairs { 1, 2, 0.5 } do
      it("makes each overdue call once, at speed " .. speed, function()
        timers:speed(speed)
        s:skip(23 * DAY / speed)
        change(10, "toll")
        s:trigger()
        local call = ("toll %g"):format(23 / speed)
        assert.same({ { call, call, call }, 8 * DAY }, { log, timers:remaining "job" })
      end)
    end

    it("makes a call that is due in that very millisecond", function()
      s:skip(7 * DAY)
      change(10, "tax")
      assert.same({ "tax 7", "tax 17" }, log_until(21))
    end)

    it("stays paused with its group", function()
      s:advance(5 * DAY)
      timers:pause()
      change(6, "toll")
      s:advance(10 * DAY)
      timers:resume()
      assert.same({ "toll 16" }, log_until(21))
    end)

    it("gains catchup", function()
      timers:set("job", 7 * DAY, "tax", true)
      change(7, "tax")
      assert.is_true(timers:info("job").catchup)
    end)

    it("waits for its paused group, with its overdue calls", function()
      s:skip(15 * DAY)
      timers:pause()
      change(3, "toll")
      s:advance(3 * DAY)
      timers:resume()
      assert.same({ "toll 18", "toll 18", "toll 20" }, log_until(21))
    end)

    it("goes on as before if the new method is misspelled", function()
      s:skip(15 * DAY)
      support.contains(select(2, pcall(change, 3, "tol")), "has no method")
      assert.same({ "tax 15", "tax 15", "tax 21" }, log_until(21))
    end)

    it("replaces a cron that had its key", function()
      timers:set_cron("job", "05:00", "tax")
      change(10, "toll")
      assert.same({ "toll 10", "toll 20" }, log_until(21))
    end)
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
    s:advance(DAY)
    assert.same({ "restart in 1 min" }, said)
  end)

  describe("An event table from a spreadsheet", function()
    local ABSENT = {}
    local begun, world, load_events

    local function row(name, changes)
      local cells = { name = name, rule = "05:00", from = "", to = "", length = "1m" }
      for column, value in pairs(changes or {}) do
        cells[column] = value
        if value == ABSENT then
          cells[column] = nil
        end
      end
      return cells
    end

    -- It is Monday, 00:00 in Shanghai, and one event is set.
    before_each(function()
      s:walltime "2027-02-01 00:00+08:00"
      begun, load_events = {}, manual.recipe("An event table from a spreadsheet", s).load_events
      world = entity {
        begin_event = function(_, name, ms) begun[#begun + 1] = ("%s %d"):format(name, ms) end,
      }
      world.timers:save()
      load_events(world, { row "old" })
    end)

    it("sets the new events, and cancels those that are gone", function()
      load_events(world, {
        row(
          "boss ",
          { rule = "Mon,Thu 19:00", from = "2027年2月2日", to = " ", length = "1小时\r" }
        ),
        row("", { rule = " ", length = "" }),
        row("sale", { from = "-", to = "1 Feb 2027", length = "30 mins", id = 3, reward = {} }),
        row("old", { to = "2027-01-31" }),
      })
      s:advance(7 * DAY)
      assert.same({ "sale 1800000", "boss 3600000" }, begun)
    end)

    it("takes a map, or a list with holes, and begins events in the order of names", function()
      local a, b, c, d = row "a", row "b", row "c", row "d"
      for _, rows in ipairs { { d, nil, c, b, nil, a }, { [1001] = c, [7] = d, x = b, y = a } } do
        begun = {}
        load_events(world, rows)
        s:advance(DAY)
        assert.same({ "a 60000", "b 60000", "c 60000", "d 60000" }, begun)
      end
    end)

    it("knows an overdue event again, however the loader gives its name", function()
      for _, name in ipairs { 1001, 1001.0, " 1001\t", "\194\1601001\227\128\128" } do
        begun = {}
        load_events(world, { row "1001" })
        s:skip(DAY)
        load_events(world, { row(name, { length = "2m" }) })
        s:trigger()
        assert.same({ "1001 120000" }, begun)
      end
    end)

    it("refuses a bad table, and changes nothing", function()
      local function with(changes) return { row "good", (row("bad", changes)) } end
      local before = world.timers:save()
      for _, case in ipairs {
        { "the table has no events", {} },
        { "the table has no events", { row("", { rule = "", length = "" }) } },
        { "table expected", "name\trule\tfrom\tto\tlength" },
        { "row name: ", row "one row, and not a list" },
        { "column 'name' is missing", { { "boss", "05:00", "", "", "1h" } } },
        { "column 'from' is missing", with { from = ABSENT, form = "2027-03-01" } },
        { "column 'to' is missing", with { to = ABSENT } },
        { "column 'name' is missing, or is not text", with { name = require("cjson").null } },
        { "column 'to' is missing, or is not text", with { to = false } },
        { "it needs a name", with { name = " " } },
        { "it needs a name", with { rule = "" } },
        { "it needs a name", with { length = "" } },
        { "it needs a name", with { name = "", rule = "", length = "", to = "2027-03-01" } },
        { "its name is too long", with { name = ("n"):rep(1001) } },
        { "two rows have the name 'good'", with { name = " good" } },
        { "two rows have the name '7'", { row(7), row "7" } },
        { "ambiguous", with { length = 15 } },
        { "46419", with { to = 46419 } }, -- a spreadsheet's number for a day
        { "never occurs", with { to = 0 } },
        { "never occurs", with { rule = "Mon 05:00", from = "9999-12-31" } },
      } do
        support.contains(select(2, pcall(load_events, world, case[2])), case[1])
        assert.same(before, world.timers:save())
      end
      world.begin_event = nil
      support.contains(select(2, pcall(load_events, world, { row "new" })), "has no method")
      assert.same(before, world.timers:save())
    end)

    it("lists each bad row by its id", function()
      local rows = { [4] = row("a", { length = "15" }), x = row("b", { rule = "25:00" }), row "c" }
      local _, message = pcall(load_events, world, rows)
      assert.truthy(message:find "row 4: [^\n]*ambiguous" and message:find "row x: [^\n]*25:00")
      assert.falsy(message:find "row 1")
    end)
  end)

  recipe("A daily reset", function(game)
    local FIVE_IN_NEW_YORK, hours = 1804932000, {} -- 13 March 2027, the day before summer time
    local function reset() hours[#hours + 1] = (s:due() - FIVE_IN_NEW_YORK) / 3600 end
    s:walltime(FIVE_IN_NEW_YORK - 60)
    local player = entity({ reset = reset }, game.Player)
    game.start_daily_reset(player)
    s:advance(2 * DAY)
    for days = 30, 0, -30 do
      local saved = player.timers:save()
      player.timers:clear()
      s:advance(days * DAY)
      player.timers:restore(saved)
      game.start_daily_reset(player)
    end
    s:trigger()
    assert.same(
      { { 0, 23, 47, 71 }, 33, 1 },
      { { support.unpack(hours, 1, 4) }, #hours, s:count() }
    )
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

  describe("A daily reset for many players", function()
    local MIDNIGHT, game = 1801440000, nil
    before_each(function()
      game = manual.recipe("A daily reset for many players", s, manual.recipe("A daily reset", s))
      s:walltime(MIDNIGHT)
    end)

    it("shares the players out evenly over ten minutes", function()
      for _, step in ipairs { 1, 1000, 2 ^ 22 } do
        local by_second, expected = {}, {}
        local function reset()
          local second = (s:when() - MIDNIGHT) % 86400 - 5 * 3600
          by_second[second + 1] = (by_second[second + 1] or 0) + 1
        end
        for index = 1, 2 * 599 do
          expected[index % 599 + 1] = 2
          game.start_spread_reset(
            entity({ id = index * step, reset = reset, zone = "UTC" }, game.Player)
          )
        end
        s:advance(DAY)
        s:clear()
        assert.same(expected, by_second)
      end
    end)

    -- The change comes on the second day, this many seconds after 05:00.
    for _, how in ipairs { "online", "after a stall", "at a login" } do
      it("resets once a day if a game changes to it or back, " .. how, function()
        local plain, spread = game.start_daily_reset, game.start_spread_reset
        for _, starts in ipairs { { plain, spread, "05:01:15" }, { spread, plain, "05:00:00" } } do
          for _, seconds in ipairs { -3600, -1, 0, 30, 75, 76, 600, 7200 } do
            local days, last = {}, nil
            local function reset()
              days[#days + 1] = math.floor((s:when() - MIDNIGHT) / 86400) + 1
              last = os.date("!%H:%M:%S", math.floor(s:when()))
            end
            s = support.scheduler()
            s:walltime(MIDNIGHT)
            local player = entity({ id = 75, reset = reset, zone = "UTC" }, game.Player)
            starts[1](player)
            s:advance(DAY)
            local saved, wait = player.timers:save(), (5 * 3600 + seconds) * 1000
            if how == "online" then
              s:advance(wait)
            else
              s:skip(wait)
            end
            if how == "at a login" then
              player.timers:clear()
              player.timers:restore(saved)
            end
            starts[2](player)
            s:advance(4 * DAY - s:now())
            assert.same({ { 1, 2, 3, 4 }, starts[3] }, { days, last }, seconds)
          end
        end
      end)
    end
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
      assert.equal(open, game.is_open(s:group()))
    end
  end)

  recipe("An event window", function(game)
    local answers = {}
    local player =
      entity { look = function(self) answers[#answers + 1] = game.is_open(self.timers) end }
    s:walltime(1798218000)
    player.timers:add(1000, "look")
    local saved = player.timers:save()
    player.timers:clear()
    s:skip(5 * DAY)
    player.timers:restore(saved)
    assert.same({ true, false }, { answers[1], game.is_open(player.timers) })
  end)

  recipe("An event window", function(game)
    local said = {}
    local world = entity({ announce = function(_, open) said[#said + 1] = open end }, game.World)
    s:walltime(1798218000 + 3600)
    game.start_event(world)
    game.start_event(world)
    s:advance(3 * DAY)
    s:skip(33 * DAY) -- to the Saturday after January's last Friday
    s:trigger()
    assert.same({ true, false, true }, said)
  end)
end)
