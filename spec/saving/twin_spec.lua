-- The promise of saving, for a whole owner: one that logs out at random ends as its twin that
-- stayed.
local new_owner = require "spec.support.whole_owner"
local support = require "spec.support"

local NOON, VISITS = 1798200000, 12
local SERIALIZERS = { require "cjson", (require "dkjson") }

local function plan(seed)
  local random, visits = support.random(seed), {}
  for index = 1, VISITS do
    visits[index] = { online = random(2) == 1 and random(800) or 0, away = random(6000) }
  end
  return visits
end

local function staying(seed)
  local owner = new_owner({ seed = seed * 7919, log = {} }, NOON, { speed = 0 }, support.nothing)
  for _, visit in ipairs(plan(seed)) do
    owner:play()
    owner.s:advance(visit.online + visit.away)
  end
  owner:play()
  return owner.state.log
end

-- Runs `body` under a host. While a callback blocks, another coroutine looks at the owner.
local function hosted(owner, body)
  local detach = require("timer.host").attach(owner.s, { alarm = support.nothing })
  local thread = coroutine.create(body)
  repeat
    assert(coroutine.resume(thread))
    assert.equal(coroutine.status(thread) == "dead" and 0 or 1, owner.s:busy())
    owner.timers:save()
  until coroutine.status(thread) == "dead"
  detach()
end

local function logging_out(seed, spoil)
  local state, elapsed, text = { seed = seed * 7919, log = {} }, 0, nil
  local visits = plan(seed)
  visits[VISITS + 1] = { online = 0, away = 0 }
  for index, visit in ipairs(visits) do
    local json = SERIALIZERS[index % 2 + 1]
    local settings = { speed = 0, queue = index % 3 == 0 and "heap" or "wheel", now = index * 977 }
    local owner = new_owner(state, NOON + elapsed / 1000, settings, support.nothing)
    local function run(body)
      owner.block = coroutine.yield
      hosted(owner, body)
      owner.block = support.nothing
    end
    if text then
      local saved = json.decode(text)
      spoil(saved)
      run(function() assert(select(2, owner.timers:restore(saved))) end)
    end
    owner:play()
    run(function() return visit.online > 0 and owner.s:advance(visit.online) end)
    text, elapsed = json.encode(owner.timers:save()), elapsed + visit.online + visit.away
  end
  return state.log
end

local function first_difference(seed, spoil)
  local expected, actual = staying(seed), logging_out(seed, spoil)
  for line = 1, math.max(#expected, #actual) do
    if expected[line] ~= actual[line] then
      return ("seed %d, line %d: %s, not %s"):format(
        seed,
        line,
        tostring(actual[line]),
        tostring(expected[line])
      )
    end
  end
  return nil, #expected
end

describe("a whole owner that logs out", function()
  it("makes its twin's calls, and has the same time left and charges", function()
    local lines = 0
    for seed = 1, tonumber(os.getenv "ABSENCE_SEEDS" or 60) do
      local difference, length = first_difference(seed, support.nothing)
      assert.is_nil(difference)
      lines = lines + length
    end
    assert.is_true(lines > 10000)
  end)

  local losses = {
    { "groups", "speed", 1 },
    { "groups", "paused", false },
    { "cooldowns", "left", 0 },
    { "cooldowns", "charges", 9 },
    { "timers", "catchup", false },
  }
  for _, loss in ipairs(losses) do
    it(("differs from it if the save loses the %s of its %s"):format(loss[2], loss[1]), function()
      local function spoil(saved)
        for _, record in ipairs(saved[loss[1]] or {}) do
          record[loss[2]] = loss[3]
        end
      end
      assert.is_string(first_difference(1, spoil) or first_difference(2, spoil))
    end)
  end
end)
