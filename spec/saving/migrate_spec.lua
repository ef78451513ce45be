-- `migrate`, and what start-up code says about a cooldown.
local cjson = require "cjson"
local manual = require "spec.support.manual"
local new_world = require "spec.support.owner"
local support = require "spec.support"
local nothing, pack, refuses = support.nothing, support.pack, support.refuses

local HOUR, DAY = 3600, 86400

describe("migrate", function()
  local w, got
  before_each(function()
    w, got = new_world(), nil
    function w.owner.take(_, ...) got = pack(...) end
  end)

  local function migrate(change, seconds) return w:come_back(seconds or 0, { migrate = change }) end

  local function fill()
    local bag = w.g:set_group "bag"
    bag:set_group(7):speed(2)
    bag
      :set_group(7)
      :set("tick", 1500.5, "take", { every = 2.5, times = 3, catchup = true }, nil, { 1 })
    bag:set_cooldown("mana", 5000, 2):try()
    w.g:set("once", 1000, "note")
    w.g:set_at("sale", w.NOON + 60.5, "note", "sale")
    w.g:set_cron("pay", { "05:00", zone = "Asia/Tokyo", catchup = true }, "note")
    w.owner.fail = error
    w.s:on_error(nothing)
    w.g:save()
    bag:set("broken", 0, "fail", false, 5)
    w.s:trigger()
  end

  it("gets each entry once, in the words of `info`, and a group before its contents", function()
    fill()
    local seen = {}
    migrate(function(entry) seen[#seen + 1] = entry end)
    -- stylua: ignore
    assert.same({
      { kind = "group", path = {}, key = "bag", speed = 1, paused = false },
      { kind = "group", path = { "bag" }, key = 7, speed = 2, paused = false },
      { kind = "cooldown", path = { "bag" }, key = "mana", period = 5000, charges = 2 },
      { kind = "timer", path = {}, key = "once", method = "note", arguments = pack(), remaining = 1000, times = 1 },
      { kind = "timer", path = {}, key = "sale", method = "note", arguments = pack "sale", date = w.NOON + 60.5 },
      { kind = "timer", path = {}, key = "pay", method = "note", arguments = pack(), rule = "05:00" },
      { kind = "timer", path = { "bag", 7 }, key = "tick", method = "take", arguments = pack(nil, { 1 }),
        remaining = 1501, period = 2.5, times = 3, catchup = true },
      { kind = "failure", path = { "bag" }, key = "broken", method = "fail", arguments = pack(5) },
    }, seen)
  end)

  it("leaves exact what it does not change, and never changes the save", function()
    fill()
    w.s:skip(0.3)
    local saved = w.g:save()
    local text, plain, migrated = cjson.encode(saved), w.s:group(w.owner), w.s:group(w.owner)
    plain:restore(saved)
    migrated:restore(saved, { migrate = nothing })
    assert.same(plain:save(), migrated:save())
    w.s:group(w.owner):restore(saved, {
      migrate = function(entry)
        entry.key, entry.remaining, entry.charges =
          entry.key .. "!", entry.remaining and 5, entry.charges and 9
        local _ = entry.key == "tick!" and table.insert(entry.arguments[2], 2)
      end,
    })
    assert.same(cjson.decode(text), cjson.decode(cjson.encode(saved)))
  end)

  it("drops entries, a group with its contents unseen, and keeps the others' turns", function()
    fill()
    for _, label in ipairs { "a", "drop", "b" } do
      w.g:add(1000, "note", false, label)
    end
    w.owner.take = nil
    local seen = 0
    migrate(function(entry)
      seen = seen + 1
      return entry.key ~= "bag" and entry.key ~= "once" and entry.arguments[1] ~= "drop"
    end, 2)
    assert.same({ 7, { "a", "b" }, {}, {} }, { seen, w.log, w.g:failures(), (w.g:parts()) })
  end)

  it("renames before methods and owners are looked up, and shows the paths as they were", function()
    w.g:set_group("cat", { purr = nothing }):set_group("toy"):set("a", 5, "purr")
    w.g:set("a", 5, "note", false, "was a")
    w.g:set("b", 9, "note", false, "was b")
    local saved, path = w.g:save(), nil
    w:start(0)
    local pet = w.g:set_group("pet", { meow = nothing })
    refuses("the option 'migrate' can rename or drop", function() w.g:restore(saved) end)
    w.g:restore(saved, {
      migrate = function(entry)
        entry.key = ({ cat = "pet", a = "b", b = "a", toy = 3.0 })[entry.key]
        if entry.method == "purr" then
          entry.method, path = "meow", entry.path
        end
      end,
    })
    assert.same({ { "cat", "toy" }, 5, 9 }, { path, w.g:remaining "b", w.g:remaining "a" })
    assert.equal("meow", pet:set_group(3):info("b").name)
  end)

  it("reshapes arguments in any way that a list can be changed", function()
    local changes = {
      { pack({ name = "farm" }, nil), function(list) list[1] = { name = list[1] } end },
      { pack("farm", nil, 3), function(list) list[3] = 3 end },
      { pack "farm", function(list) list.n = 1 end },
      { pack(1, 2, 3, 4, 5), function() return { 1, 2, 3, 4, 5 } end },
      { pack(nil, nil, nil), function() return { n = 3 } end },
      { pack(), function() return {} end },
    }
    for _, case in ipairs(changes) do
      w:start(0)
      w.g:add(5, "take", false, "farm", nil)
      migrate(function(entry) entry.arguments = case[2](entry.arguments) or entry.arguments end, 1)
      assert.same(case[1], got)
    end
  end)

  it("changes a countdown as of the save, and the absence then counts", function()
    local cases = {
      { { 3, 5, 7, 9 }, { every = 4000, catchup = true }, { period = 2000 } },
      { { 1, 5, 9 }, { every = 4000, catchup = true }, { remaining = 1000 } },
      { { 3, 7 }, { every = 4000, times = 9, catchup = true }, { times = 2 } },
      { { 3, 6, 9 }, { times = 1, catchup = true }, { times = math.huge } },
      { { 3 }, { every = 1000, times = 5, catchup = true }, { period = false } },
      { { 3 }, { every = 1000, catchup = true }, { catchup = false } },
      { { 3, 7 }, false, { period = "4000", catchup = true } },
      { { 0 }, false, { remaining = -5 } },
    }
    for _, case in ipairs(cases) do
      w:start(0)
      w.log = {}
      w.g:set("key", 3000, "note", case[2])
      migrate(function(entry)
        for field, value in pairs(case[3]) do
          entry[field] = value or nil
        end
      end, 10)
      assert.same(case[1], w.log)
    end
  end)

  it("keeps a timer's whole length, unless the time left is longer", function()
    w.g:set("short", 8000, "note")
    w.g:set("long", 8000, "note")
    w.g:set_at("date", w.NOON + 8, "note")
    migrate(function(entry)
      entry.remaining = ({ short = 2000, long = 9000 })[entry.key]
      entry.date = entry.date and "2026-12-25 12:01Z"
    end)
    local function length(key) return { w.g:remaining(key), w.g:info(key).duration } end
    assert.same(
      { { 2000, 8000 }, { 9000, 9000 }, { 60000, 60000 } },
      { length "short", length "long", length "date" }
    )
  end)

  it("shows exact times in a scheduler of frames", function()
    local function open() return require("timer").new({ fps = 60 }):group(w.owner) end
    local first, second, shown = open(), open(), nil
    first:set("key", 1000 / 60, "note")
    second:restore(first:save(), {
      away = 0,
      migrate = function(entry)
        shown, entry.remaining = entry.remaining, entry.remaining * 3
      end,
    })
    assert.near(first:remaining "key", shown, 1e-6)
    assert.equal(50, second:remaining "key")
  end)

  it("changes groups, cooldowns as `cd:set` does, and failures", function()
    fill()
    migrate(function(entry)
      if entry.kind == "group" then
        entry.speed, entry.paused = 0.5, entry.key == 7
      elseif entry.kind == "cooldown" then
        entry.key, entry.period, entry.charges = "energy", 1000, 3
      elseif entry.kind == "failure" then
        entry.key, entry.method, entry.arguments[1] = nil, "mended", 6
      end
    end, 1)
    local bag, failure = w.g:set_group "bag", w.g:failures()[1]
    local energy = select(2, bag:parts()).energy
    assert.same(
      { 1, 1500, 1501 },
      { energy:charges(), energy:debt(), bag:set_group(7):remaining "tick" }
    )
    assert.same({ nil, "mended", pack(6) }, { failure.key, failure.method, failure.arguments })
  end)

  describe("gives a cron", function()
    local function next_hour(rule, spoil)
      w:start(0)
      w.g:set_cron("pay", { "05:00", zone = "Asia/Tokyo", catchup = true }, "note")
      local saved = w.g:save()
      saved.timers[1].zone = spoil or saved.timers[1].zone
      w:start(0)
      w.g:restore(saved, { migrate = function(entry) entry.rule = rule or entry.rule end })
      local info = w.g:info "pay"
      return info and { (info.date - w.NOON) / HOUR, info.catchup }
    end

    it("new text with its saved options, or a table or a rule with others", function()
      assert.same({ 9, true }, next_hour "06:00")
      assert.same({ 18, true }, next_hour "CRON_TZ=UTC 06:00")
      assert.same({ 18 }, next_hour { "06:00", zone = "UTC" })
      assert.same({ 18 }, next_hour(require("timer.calendar").rule "TZ=UTC 06:00"))
      assert.is_nil(next_hour { "06:00", to = "2020-01-01" })
    end)

    it("a zone in the place of one that is not known any more", function()
      support.contains(
        select(2, pcall(next_hour, nil, "Asia/Gone")),
        "'migrate' can rename or drop"
      )
      support.contains(
        select(2, pcall(next_hour, "06:00", "Asia/Gone")),
        "unknown zone 'Asia/Gone'"
      )
      assert.same({ 8, true }, next_hour("CRON_TZ=Asia/Seoul 05:00", "Asia/Gone"))
    end)
  end)

  it("raises for a bad change, names the entry, and changes nothing", function()
    fill()
    local saved = w.g:save()
    w:start(DAY)
    -- stylua: ignore
    for _, case in ipairs {
      { "once", "remaining", "1h", "field 'remaining': number expected" },
      { "once", "remaining", 0 / 0, "NaN" }, { "once", "remaining", nil, "number expected" },
      { "once", "period", 0, "under 1 ms" }, { "once", "times", 3, "need a 'period'" },
      { "once", "method", print, "name expected" }, { "once", "method", nil, "field 'method'" },
      { "once", "key", 1.5, "field 'key'" }, { "once", "key", "sale", "both have the key 'sale'" },
      { "once", "date", 2e9, "unknown field 'date'" }, { "once", "delay", 5, "unknown field 'delay'" },
      { "once", "kind", "group", "cannot be changed" }, { "once", "path", { "bag" }, "cannot be changed" },
      { "once", "arguments", "farm", "a list expected" }, { "once", "arguments", { x = 1 }, "a list expected" },
      { "once", "arguments", { n = 5000 }, "from 0 to 4096" },
      { "once", "arguments", { { done = print } }, "argument #1.done" },
      { "tick", "times", 0, "at least 1" }, { "tick", "catchup", 1, "boolean expected" },
      { "sale", "date", 3600, "in digits" }, { "sale", "rule", "05:00", "unknown field 'rule'" },
      { "pay", "rule", "25:00", "field 'rule'" }, { "pay", "rule", nil, "rule text expected" },
      { "bag", "key", nil, "key expected" }, { "bag", "speed", 0, "cannot be 0" },
      { "bag", "speed", nil, "field 'speed'" }, { "bag", "paused", 1, "boolean expected" },
      { "mana", "period", nil, "field 'period'" }, { "mana", "period", false, "field 'period'" },
      { "mana", "charges", 0.5, "field 'charges'" }, { "mana", "charges", 4e9, "100 years" },
      { "broken", "remaining", 5, "unknown field" },
    } do
      local function change(entry)
        if entry.key == case[1] then
          entry[case[2]] = case[3]
        end
      end
      refuses(case[4], function() w.g:restore(saved, { migrate = change }) end)
      refuses(("'%s'"):format(case[1]), function() w.g:restore(saved, { migrate = change }) end)
    end
    local function careless(entry) return entry.key ~= "tick" or entry.missing.field end
    refuses(
      "the timer 'tick' (method 'take') in 'bag'/'7': ",
      function() w.g:restore(saved, { migrate = careless }) end
    )
    refuses(
      "option 'migrate': function expected",
      function() w.g:restore(saved, { migrate = {} }) end
    )
    assert.same({ 0, {}, {}, {} }, { w.s:count(), w.log, w.g:parts() })
  end)

  it("still refuses damage, at its place in the save", function()
    fill()
    for field, value in pairs { left = "soon", order = 2 } do
      local saved = w.g:save()
      saved.timers[4][field] = value
      local options = { migrate = function(entry) return entry.key ~= "once" end }
      saved.timers[2].order = field == "order" and 2 or saved.timers[2].order
      refuses(
        "damaged data: timers[4]." .. field,
        function() w.s:group(w.owner):restore(saved, options) end
      )
    end
  end)

  it("does not take numbers that it writes into the save itself", function()
    w.g:add(100, "note")
    w.g:add(200, "note", { times = 3 })
    local saved, back = w.g:save(), w.s:group(w.owner)
    back:restore(saved, { migrate = function() saved.timers[2].times = -1 end })
    assert.equal(3, back:list()[2].times)
  end)

  it("opens the samples as they open without it", function()
    for _, name in ipairs { "1-running", "1-paused", "1-empty", "2-parts", "2-deploys" } do
      local saves = {}
      for index, change in ipairs { false, nothing } do
        w:start(DAY)
        w.g:set_group("pet", { note = nothing })
        w.g:restore(
          cjson.decode(manual.text("spec/samples/format-" .. name .. ".json")),
          { migrate = change, calls = 0 }
        )
        saves[index] = w.g:save()
      end
      assert.same(saves[1], saves[2])
    end
  end)
end)

describe("a cooldown at a restore", function()
  local w
  before_each(function() w = new_world() end)

  -- Start-up code makes it with these values, if any. Returns the period and the capacity.
  local function log_in(seconds, ...)
    local saved = cjson.decode(cjson.encode(w.g:save()))
    w:start(seconds)
    local _ = ... and w.g:set_cooldown("fireball", ...)
    w.g:restore(saved)
    local record = w.g:save().cooldowns[1]
    return { record.period, record.charges }, select(2, w.g:parts()).fireball
  end

  it("that the code has rebalanced keeps the new values, and the saved progress", function()
    w.g:set_cooldown("fireball", 60000):try()
    w.s:advance(30000)
    local rate, fireball = log_in(31, 5000, 3)
    assert.same({ { 5000, 3 }, 0, 1500 }, { rate, fireball:charges(), fireball:remaining() })
    assert.same({ 60000, 1 }, (log_in(31, 60000)))
  end)

  it("keeps a talent through logouts, until the code changes", function()
    w.g:set_cooldown("fireball", 1000 / 3, 2):set(100, 4)
    assert.same({ 100, 4 }, (log_in(1, 1000 / 3, 2)))
    assert.same({ 100, 4 }, (log_in(2)))
    assert.same({ 100, 4 }, (log_in(3, 1000 / 3, 2)))
    assert.same({ 333, 3 }, (log_in(4, 1000 / 3, 3)))
  end)

  it("is the same cooldown in a scheduler of frames", function()
    w.g:set_cooldown("fireball", 1000 / 7):set(100)
    local group = require("timer").new({ fps = 30 }):group(w.owner)
    group:set_cooldown("fireball", 1000 / 7)
    group:restore(w.g:save())
    assert.equal(100, group:save().cooldowns[1].period)
  end)

  it("opens the sample with the fields for deploys, which must never change", function()
    w:start(60)
    w.s:on_error(nothing)
    local fireball = w.g:set_cooldown("fireball", 5000, 2)
    w.g:restore(cjson.decode(manual.text "spec/samples/format-2-deploys.json"), { away = 0 })
    local bag = w.g:set_group "bag"
    -- stylua: ignore
    assert.same({
      { group = bag, key = "build", method = "finish", arguments = pack({ name = "farm" }, nil),
        when = w.NOON + 1.5, count = 2, error = "no such building" },
      { group = w.g, key = 7, method = "finish", arguments = pack(), when = w.NOON + 2, count = 1, error = "\255" },
    }, w.g:failures())
    w.g:set_group("new"):move(bag)
    w.g:pause()
    w.g:resume()
    assert.same({ 2500, 2, { "old", "new" } }, { fireball:debt(), w.s:advance(7000), w.log })
  end)
end)
