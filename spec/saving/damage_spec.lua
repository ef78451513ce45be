local cjson = require "cjson"
local support = require "spec.support"

describe("a stored save", function()
  local s, owner = nil, { tick = support.nothing }
  local function stored()
    s = support.scheduler()
    s:walltime(1798200000)
    local group = s:group(owner)
    group:set("buff", 1000, "tick")
    group:set_at("sale", 1798200060, "tick")
    group:set_cooldown("shot", 500):try()
    return group:save()
  end

  it("may have any JSON library's null in the place of an absent field", function()
    for _, null in ipairs { cjson.null, support.nothing, setmetatable({}, {}) } do
      local saved = stored()
      saved.at_us, saved.timers[1].period, saved.timers[1].paused = null, null, null
      assert.equal(1, (s:group(owner):restore(saved, { away = 5000 })))
    end
  end)

  it("may have its numbers behind a metatable, where they are checked too", function()
    local saved = stored()
    local numbers = saved.timers[1]
    saved.timers[1] = setmetatable({}, { __index = numbers })
    assert.equal(1, (s:group(owner):restore(saved, { away = 5000 })))
    numbers.left = 1.5
    support.refuses("timers[1].left", function() s:group(owner):restore(saved) end)
  end)

  it("may have a fraction of a period and no period, which is ignored", function()
    local saved = stored()
    saved.timers[1].period_ns = 1000
    assert.equal(1, (s:group(owner):restore(saved, { away = 5000 })))
  end)

  it("may leave out `late` if that is 0, and `late_ns` still counts", function()
    local saved, again = stored(), nil
    local function overdue(order)
      return { method = "look", order = order, left = -2, late_ns = 500000 }
    end
    saved.speed, saved.timers = 2, { overdue(1), overdue(2) }
    local looker = { look = function(self) again = again or self.timers:save().timers[1] end }
    looker.timers = s:group(looker)
    looker.timers:restore(saved, { away = 0 })
    assert.same({ -2, 0, 500000 }, { again.left, again.late, again.late_ns })
  end)

  it("is refused for a duration that is just past the limit", function()
    for position, fraction in ipairs { "duration_ns", "duration_us" } do
      local saved = stored()
      saved.timers[position].duration, saved.timers[position][fraction] = 100 * support.YEAR, 5
      support.refuses("duration is past its limit", function() s:group(owner):restore(saved) end)
    end
  end)

  it("is refused for a field that is missing or wrong, and adds nothing", function()
    local MISSING = {}
    for _, case in ipairs {
      { "head", "at", MISSING, "noon", true, {}, setmetatable({ 1 }, {}), 0.5 },
      { "head", "at_us", "late", -1, 1000000, 0 / 0 },
      { "head", "ahead", "far", 0.5 },
      { "timer", "left", MISSING, 1.5 },
      { "timer", "order", 3 },
      { "timer", "paused", 1 },
      { "timer", "times", 2 },
      { "timer", "catchup", true },
      { "date", "added", 3 },
      { "cooldown", "period", MISSING, "long" },
      { "cooldown", "charges", MISSING },
      { "cooldown", "made_period", 400, "long" },
      { "cooldown", "made_charges", 2, 0.5 },
      { "cooldown", "left", MISSING, 3155760000001 },
    } do
      for index = 3, #case do
        local saved = stored()
        local records = {
          head = saved,
          timer = saved.timers[1],
          date = saved.timers[2],
          cooldown = saved.cooldowns[1],
        }
        local record = records[case[1]]
        record[case[2]] = case[index] ~= MISSING and case[index] or nil
        support.refuses("damaged data", function() s:group(owner):restore(saved) end)
        assert.equal(2, s:count())
      end
    end
  end)

  it("counts the periods that a timer's last callback has missed", function()
    stored()
    local missed
    local counter = { tick = function() missed = select(2, s:current()) end }
    local group = s:group(counter)
    group:add(100, "tick", { times = 1 })
    local saved = group:save()
    for away, expected in pairs { [100] = 0, [550] = 4 } do
      s:group(counter):restore(saved, { away = away })
      assert.equal(expected, missed)
    end
  end)

  it("leaves a group that refuses functions and userdata as arguments", function()
    local saved = stored()
    local group = s:group(owner)
    group:restore(saved)
    support.refuses("cannot keep a function", function() group:add(1, "tick", false, print) end)
    support.refuses(
      "cannot keep a userdata",
      function() group:add(1, "tick", false, cjson.null) end
    )
  end)
end)
