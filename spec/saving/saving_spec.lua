local calendar = require "timer.calendar"
local cjson = require "cjson"
local support = require "spec.support"
local timer = require "timer"
local nothing, pack, refuses = support.nothing, support.pack, support.refuses

local NOON, HOUR = 1798200000, 3600

describe("saving:", function()
  local s, g, owner, log

  -- A new scheduler and group, `seconds` after noon.
  local function start(seconds)
    s, log, owner = support.scheduler(), {}, owner or {}
    s:walltime(NOON + seconds)
    g = s:group(owner)
  end

  before_each(function()
    owner = nil
    start(0)
    function owner.note(_, label)
      log[#log + 1] = ("%s@%g"):format(
        tostring(label),
        math.floor((s:due() - NOON) * 1000 + 0.5) / 1000
      )
    end
    function owner.take(_, ...) log[#log + 1] = pack(...) end
  end)

  local function through_json(saved) return cjson.decode(cjson.encode(saved)) end

  local function come_back(seconds, options)
    local saved = through_json(g:save())
    start(seconds)
    return g:restore(saved, options)
  end

  local function rows()
    local list = g:list()
    for _, row in ipairs(list) do
      row.id = nil
    end
    return list
  end

  it("keeps all that a timer has, and changes nothing", function()
    g:speed(1 / 3)
    g:set(
      "poison",
      1000,
      "note",
      { every = 2.5, times = 5, catchup = true, name = "dot" },
      "poison"
    )
    s:pause(g:set(2 ^ 53, 70, "note"))
    g:set_at(7, NOON + 0.000001, "note")
    g:cron(calendar.rule("0 5 * * *", { zone = "Asia/Tokyo" }), "note")
    g:cron(calendar.rule("0 5 * * *", { utc_offset = "-03:30" }), "note")
    local before = rows()
    assert.same(g:save(), g:save())
    assert.same({ 0, true }, { come_back(0) })
    assert.same({ before, 1 / 3 }, { rows(), g:speed() })
    s:advance(1000 * 3600 * 30)
    assert.same({ NOON + 32 * HOUR, NOON + 44.5 * HOUR }, { rows()[2].date, rows()[3].date })
  end)

  it("copies arguments exactly, through JSON", function()
    local deep, shared = {}, { [1.5] = false, [true] = "\0\255" }
    for _ = 2, 32 do
      deep = { deep }
    end
    local given = pack(
      nil,
      0.1 + 0.2,
      -1e300,
      math.maxinteger or 2 ^ 53,
      7,
      2.0,
      "7",
      { shared, [9] = shared },
      deep,
      123456789012345,
      nil
    )
    g:add(1, "take", false, support.unpack(given, 1, given.n))
    g:add(1, "take", false, nil)
    come_back(1)
    assert.same({ given, pack(nil) }, log)
    assert.equal(tostring(7) .. tostring(2.0), tostring(log[1][5]) .. tostring(log[1][6]))
  end)

  it(
    "leaves out inner groups and a one-shot in progress, and counts tasks and functions",
    function()
      function owner.save() log = g:save { force = true } end
      g:add(1, "save")
      g:add(9, "note")
      g:add(9, nothing)
      g:spawn(timer.sleep, 9)
      g:group():add(9, "note")
      s:advance(1)
      assert.same({ 2, 1, 2, NOON + 0.009 }, { log.format, #log.timers, log.unsaved, log.due })
    end
  )

  it("names the method and argument that cannot be saved", function()
    local loop, deep = {}, {}
    loop[1] = { loop }
    local wide = {}
    for level = 1, 32 do
      deep, wide = { deep }, level < 30 and { wide, wide } or wide
    end
    local cases = {
      ["a function"] = print,
      ["not finite"] = { 0 / 0 },
      metatable = setmetatable({}, { __index = {} }),
      ["contains itself"] = loop,
      ["limit of 32"] = deep,
      ["limit of 2000000"] = wide,
    }
    for reason, value in pairs(cases) do
      g:set("key", 5, "take", false, 1, value)
      refuses("argument #2 of method 'take'", function() g:save() end)
      refuses(reason, function() g:save() end)
    end
  end)

  it("refuses more timers than a restore would take #once", function()
    for _ = 1, 1000001 do
      g:add(5, "take")
    end
    refuses("limit of 1000000 in one save", function() g:save() end)
    assert.equal(1000001, g:clear())
  end)

  it("due is when a restore first makes a call, on any fraction of a ms", function()
    assert.is_nil(g:save().due)
    s:skip(0.37)
    s:walltime(NOON)
    g:speed(1.3)
    g:add(1000, "note", false, "x")
    s:pause(g:add(1, "note"))
    local saved = through_json(g:save())
    for calls, early in pairs { [0] = 0.002, [1] = 0 } do
      start(0)
      s:skip(0.81)
      s:walltime(saved.due - early)
      assert.equal(calls, (g:restore(saved)))
    end
  end)

  it("calls are due on the whole ms of the clock that saved", function()
    s:skip(0.875)
    g:add(1.0625, "note")
    g:add(1.25, "note")
    local saved = through_json(g:save())
    for away, calls in pairs { [1.0625] = 0, [1.125] = 1, [2.0625] = 1, [2.125] = 2 } do
      start(0)
      assert.equal(calls, (g:restore(saved, { away = away })), away)
    end
  end)

  it("a thousand saves and restores move no deadline", function()
    g:speed(0.007)
    g:add(1000 / 60, "note", { every = 1000 / 60, times = 2 }, "x")
    for step = 1, 1000 do
      come_back(step * 0.001001)
    end
    s:advance(10000)
    assert.same({ "x@2.381", "x@4.762" }, log)
  end)

  describe("restore", function()
    it("stands the group at each call's time, and all else in the present", function()
      function owner.build(_, left)
        owner.note(owner, left)
        assert.equal(NOON + 100, s:walltime())
        s:add(0, owner.note, false, owner, "outside")
        return left > 0 and g:set("queue", 30000, "build", false, left - 1)
      end
      g:set("queue", 20000, "build", false, 3)
      g:at(NOON + 60, "note", "at")
      assert.same({ 4, true }, { come_back(100) })
      assert.same({ { "3@20", "2@50", "at@60", "1@80" }, 10000 }, { log, g:remaining "queue" })
    end)

    it("makes one call of a cron or a cyclic timer, which stay on their grid", function()
      g:set("regen", 7000, "note", true, "regen")
      g:set_cron("reset", "0 * * * * *", "note", "cron")
      come_back(1000)
      assert.same(
        { { "regen@7", "cron@60" }, 1000, 20000 },
        { log, g:remaining "regen", g:remaining "reset" }
      )
    end)

    it("keeps that grid when a haste ends during the absence", function()
      function owner.calm() g:speed(1) end
      g:speed(2)
      g:set("regen", 7000, "note", true, "regen")
      g:add(20000, "calm")
      come_back(1000)
      assert.equal(7000 - (20000 + 990000) % 7000, g:remaining "regen")
    end)

    it("goes by `away` for countdowns, and by the date for calendar timers", function()
      function owner.chain() g:set("chained", 500, "note") end
      g:set("key", 1000, "note", false, "countdown")
      g:at(NOON + 5, "chain")
      come_back(100, { away = 0 })
      assert.same({ 1000, 500 }, { g:remaining "key", g:remaining "chained" })
      come_back(50)
      assert.same({ 2, 0 }, { come_back(50, { away = 1000 }), g:count() })
    end)

    it("brings a paused group back paused, with no call", function()
      g:set("key", 1000, "note", false, "countdown")
      g:at(NOON + 1, "note", "at")
      g:pause()
      assert.is_nil(g:save().due)
      assert.same({ 0, true }, { come_back(100) })
      g:resume()
      s:advance(1000)
      assert.same({ "at@1", "countdown@101" }, log)
    end)

    it("applies outer groups only from the present on", function()
      g:set("key", 3000, "note")
      local saved = g:save()
      start(1)
      local room = s:group()
      room:speed(4)
      g:move(room)
      g:restore(saved)
      assert.same({ 2000, 500 }, { g:remaining "key", s:next_due() })
    end)

    it("stops at its limit of calls, and leaves the rest overdue in order", function()
      g:add(1000, "note", { catchup = true, times = 4 }, "tick")
      g:add(2500, "note", false, "once")
      g:at(NOON + 3.5, "note", "at")
      local saved = g:save()
      for _, finish in ipairs { function() s:trigger() end, function() come_back(60) end } do
        start(60)
        assert.same({ 1, false }, { g:restore(saved, { calls = 1 }) })
        log = {}
        finish()
        assert.same({ "tick@2", "once@2.5", "tick@3", "at@3.5", "tick@4" }, log)
      end
    end)

    it("works from a callback and a task, runs no other timer, and reports errors", function()
      function owner.fail() error("failed", 0) end
      g:add(1, "fail")
      g:add(2, "note", false, "restored")
      local saved = g:save()
      start(1)
      local errors = support.errors(s)
      local id
      id = s:add(
        0,
        function() table.insert(log, s:group(owner):restore(saved) == 2 and s:current() == id) end
      )
      s:add(0, owner.note, false, owner, "next")
      s:trigger()
      s:spawn(function() timer.sleep(g:restore(saved)) end)
      assert.same(
        { { "restored@0.002", true, "next@1", "restored@0.002" }, 2, 1 },
        { log, #errors, s:count() }
      )
    end)

    it("lets a callback clear the group, or close the scheduler", function()
      for _, action in ipairs { function() g:clear() end, function() s:close() end } do
        start(0)
        owner.finish = action
        g:add(1, "finish", true)
        g:add(2, "note")
        assert.same({ 1, 0 }, { come_back(1), s:count() })
      end
    end)

    it("refuses what it cannot do, and changes nothing", function()
      g:speed(2)
      g:set("key", 5, "note", { times = 2 }, 1, { "x" })
      g:cron("TZ=UTC @daily", "take")
      local good = g:save()
      start(0)
      local function damaged(reason, change)
        local saved = through_json(good)
        change(saved, saved.timers[1])
        refuses(reason, function() g:restore(saved) end)
      end
      damaged("format 3 is later", function(saved) saved.format = 3 end)
      damaged("format is missing", function(saved) saved.format = cjson.null end)
      damaged("as long as 'count'", function(saved) saved.timers[2] = nil end)
      damaged("count is not", function(saved) saved.count = 1e7 end)
      damaged("speed is not", function(saved) saved.speed = 0 end)
      damaged("timers[1].left is not", function(_, first) first.left = "5" end)
      damaged("timers[2].order is another", function(_, first) first.order = 2 end)
      damaged("timers[2].key is another", function(saved) saved.timers[2].key = "key" end)
      damaged("timers[1].period is missing", function(_, first) first.period = nil end)
      damaged("arguments has a wrong", function(_, first) table.remove(first.arguments) end)
      damaged("unknown zone 'Nowhere'", function(saved) saved.timers[2].zone = "Nowhere" end)
      damaged("no method 'os.exit()'", function(_, first) first.method = "os.exit()" end)
      damaged(
        "limit of 32",
        function(_, first)
          first.arguments = cjson.decode("[1" .. (',"table",1,"true"'):rep(40) .. ',"true"]')
        end
      )
      refuses("table from save expected, got string", function() g:restore(cjson.encode(good)) end)
      refuses("unknown option 'offline'", function() g:restore(good, { offline = 5 }) end)
      refuses("has no owner", function() s:group():restore(good) end)
      g:set("key", 5, nothing)
      refuses("the key 'key'", function() g:restore(good) end)
      assert.same({ 1, 1 }, { g:speed(), g:clear() })
      g:restore(good)
      refuses("already has a method timer", function() g:restore(good) end)
      assert.equal(2, s:count())
    end)
  end)

  -- These files are what release 0.2.0 wrote. They must never change.
  describe("the samples of format 1", function()
    local function sample(name)
      local file = assert(io.open("spec/samples/format-1-" .. name .. ".json"))
      local text = file:read "*a"
      file:close()
      return cjson.decode(text)
    end

    it("open, with every field", function()
      start(20 * HOUR)
      assert.same({ 11, true }, { g:restore(sample "running") })
      assert.same(
        pack(nil, true, false, 7, 0.1 + 0.2, 2.5, "text", { 1, key = { [2 ^ 52] = "big" } }),
        table.remove(log, 3)
      )
      assert.same({
        "overdue@59.9",
        "soon@60",
        "tick@60.751",
        "tick@61.501",
        "tick@62.251",
        "regen@105",
        "at@3600.25",
        "tokyo@28800",
        "offset@70200",
        "minute@60",
      }, log)
      assert.same(
        { 4 / 3, 500, "named" },
        { g:speed(), g:remaining(2 ^ 52), s:info(g:find "regen").name }
      )
      assert.is_true(s:info(g:find(2 ^ 52)).paused)
    end)

    it("open when paused or empty", function()
      assert.same({ 0, 0 }, { g:restore(sample "empty"), g:count() })
      assert.same(
        { 0, 1000, true },
        { g:restore(sample "paused", { away = 1e6 }), g:remaining(1), g:resume() }
      )
    end)
  end)

  it("a timer with a delay of 100 years is saved whole", function()
    local own, clock = support.scheduler(), { tick = nothing }
    local group, back = own:group(clock), own:group(clock)
    group:set(1, 100 * support.YEAR, "tick")
    back:restore(group:save(), { away = 0 })
    assert.equal(100 * support.YEAR, back:remaining(1))
  end)
end)
