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
