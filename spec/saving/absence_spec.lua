-- The promise of saving: a game that is often away ends as one that never was.
local process = require "spec.support.process"
local saved_game = require "spec.support.saved_game"
local support = require "spec.support"

local NOON, VISITS = 1798200000, 25
local SERIALIZERS = { require "cjson", (require "dkjson") }

local function plan(seed)
  local random, visits = support.random(seed), {}
  for index = 1, VISITS do
    local longest = seed % 2 == 0 and 1000 or 20000
    visits[index] = { online = random(2) == 1 and random(500) or 0, away = random(longest) }
  end
  return visits
end

local function without_a_break(seed)
  local game = saved_game.open(saved_game.new_state(seed), NOON, { speed = 0 })
  for _, visit in ipairs(plan(seed)) do
    game:play()
    game.s:advance(visit.online + visit.away)
  end
  return game.state
end

local function with_absences(seed, log_in)
  local game = saved_game.open(saved_game.new_state(seed), NOON, { speed = 0 })
  local text, elapsed = SERIALIZERS[1].encode { state = game.state, timers = game.timers:save() }, 0
  local visits = plan(seed)
  visits[VISITS + 1] = { online = 0, away = 0 }
  for index, visit in ipairs(visits) do
    text = log_in(index, text, NOON + elapsed / 1000, visit.online)
    elapsed = elapsed + visit.online + visit.away
  end
  return SERIALIZERS[1].decode(text).state
end

local function log_in_here(index, text, walltime, online)
  local settings =
    { speed = 0, queue = index % 3 == 0 and "heap" or "wheel", now = index % 4 * 977 }
  return saved_game.visit(SERIALIZERS[index % 2 + 1], text, walltime, settings, online)
end

local function assert_same_calls(seed, expected, actual)
  local lines = actual.log:gmatch "[^\n]+"
  for line in expected.log:gmatch "[^\n]+" do
    assert.equal(line, lines(), "with seed " .. seed)
  end
  assert.is_nil(lines())
end

describe("an absence changes no outcome", function()
  it("through lua-cjson and dkjson, into fresh schedulers with either queue", function()
    local calls = 0
    for seed = 1, tonumber(os.getenv "ABSENCE_SEEDS" or 60) do
      local expected = without_a_break(seed)
      assert_same_calls(seed, expected, with_absences(seed, log_in_here))
      calls = calls + expected.calls
    end
    assert.is_true(calls > 5000)
  end)

  -- `make versions` names Lua 5.4 as the peer.
  it("when every other visit is in another process or Lua version #process #once", function()
    local peer = os.getenv "PEER_LUA" or process.LUA
    local function log_in(index, text, walltime, online)
      if index % 2 == 0 then
        return log_in_here(index, text, walltime, online)
      end
      local script = [[local game = require "spec.support.saved_game"
        io.write(game.visit(require "cjson", %q, %.3f, { speed = 0 }, %d))]]
      return process.check(peer .. " -e " .. process.quote(script:format(text, walltime, online)))
    end
    for seed = 1, 2 do
      assert_same_calls(seed, without_a_break(seed), with_absences(seed, log_in))
    end
  end)
end)

describe("a timer that was saved with no delay", function()
  local function restored(s)
    local group = s:group { tick = support.nothing }
    group:add(0, "tick")
    local saved = group:save()
    group:clear()
    return (group:restore(saved, { away = 0 }))
  end

  it("does not wait for the end of its millisecond", function()
    local s = support.scheduler()
    s:skip(0.5)
    assert.equal(1, restored(s))
  end)

  it("still waits for the next frame", function()
    local s = require("timer").new { fps = 30 }
    assert.same({ 0, 0, 1 }, { restored(s), s:trigger(), s:step() })
  end)
end)

-- The examples of docs/saving.md.
describe("an absence", function()
  local MINUTE, HOUR = 60000, 3600000
  local real_ms
  before_each(function() real_ms = 0 end)

  -- Its clock and its date both follow `real_ms`.
  local function server(speed, date)
    local s = support.scheduler { speed = speed, clock = function() return real_ms end }
    s:walltime(date or function() return NOON + real_ms / 1000 end)
    return s
  end

  local function start_build(s, ms)
    local group = s:group { finish = support.nothing }
    group:set("build", ms, "finish")
    return group
  end

  local function come_back(group, s, ms, options)
    local saved, back = group:save(), s:group { finish = support.nothing }
    group:clear()
    real_ms = real_ms + ms
    back:restore(saved, options)
    return back
  end

  it("has the speed of the owner's group, and not the scheduler's", function()
    local fast, plain = server(2), server(1)
    local online = start_build(fast, HOUR)
    local offline = come_back(start_build(fast, HOUR), fast, 20 * MINUTE)
    assert.same(
      { 20 * MINUTE, 40 * MINUTE },
      { online:remaining "build", offline:remaining "build" }
    )
    local hasted = start_build(plain, HOUR)
    hasted:speed(2)
    assert.equal(20 * MINUTE, come_back(hasted, plain, 20 * MINUTE):remaining "build")
  end)

  it("has the scheduler's speed if the date moves with its clock", function()
    local s = server(2, NOON)
    assert.equal(20 * MINUTE, come_back(start_build(s, HOUR), s, 20 * MINUTE):remaining "build")
  end)

  it("is right only to a second if the date is in whole seconds", function()
    local function counted(from, to, date)
      real_ms = from
      local s = server(1, date)
      return 5000 - come_back(start_build(s, 5000), s, to - from):remaining "build"
    end
    local function whole() return NOON + math.floor(real_ms / 1000) end
    assert.same({ 1000, 0 }, { counted(900, 1100, whole), counted(100, 900, whole) })
    assert.same({ 200, 800 }, { counted(900, 1100), counted(100, 900) })
  end)

  describe("after a move to a server whose date is 30 s behind", function()
    local a, b, group
    before_each(function()
      a, b = server(1), server(1, function() return NOON - 30 + real_ms / 1000 end)
      group = come_back(start_build(a, 100000), b, 0)
    end)

    it("gains no time on the way back", function()
      assert.equal(100000, group:remaining "build")
      real_ms = real_ms + 10000
      assert.equal(90000, come_back(group, a, 0):remaining "build")
    end)

    it("is 30 s shorter, once", function()
      group = come_back(group, b, 50000)
      assert.equal(80000, group:remaining "build")
      assert.equal(30000, come_back(group, b, 50000):remaining "build")
    end)

    it(
      "is as long as `away` says",
      function() assert.equal(50000, come_back(group, b, 0, { away = 50000 }):remaining "build") end
    )
  end)

  it("is not ended by a method in wake_except, which still runs at its own time", function()
    local s, log, owner = server(1), {}, {}
    function owner:note(what)
      log[#log + 1] = ("%s %g"):format(what, (self.timers:when() - NOON) / 3600)
    end
    function owner:pay()
      self:note "pay"
      self.timers:add(30 * MINUTE, "note", false, "march")
    end
    local options = { wake_except = { "pay" } }
    owner.timers = s:group(owner)
    owner.timers:add(HOUR, "pay")
    assert.is_nil(owner.timers:save(options).due)
    owner.timers:add(3 * HOUR, "note", false, "build")
    local saved = owner.timers:save(options)
    assert.same({ NOON + 3600, NOON + 3 * 3600 }, { owner.timers:save().due, saved.due })
    owner.timers:clear()
    real_ms = 3 * HOUR
    owner.timers:restore(saved)
    assert.same({ "pay 1", "march 1.5", "build 3" }, log)
  end)
end)
