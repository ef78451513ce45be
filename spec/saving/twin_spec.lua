-- The promise of saving, for any owner: a call or the save raises, or else one that logs out at
-- random ends as its twin that stayed.
local new_owner = require "spec.support.whole_owner"
local support = require "spec.support"

local NOON, VISITS = 1798200000, 12
local SERIALIZERS = { require "cjson", (require "dkjson") }

local function plan(seed)
  local random, visits = support.random(seed), {}
  for index = 1, VISITS do
    visits[index] = {
      online = random(2) == 1 and random(800) or 0,
      away = random(6000),
      stall = random(3) == 1 and random(1500) or 0,
    }
  end
  return visits
end

-- The server stalls, and the player does something before the next trigger.
local function stall(owner, visit)
  if visit.stall > 0 then
    owner.s:skip(visit.stall)
    owner:play()
  end
end

-- The twin is saved too, so that it refuses the same calls, but it stays. Most owners are first
-- saved as soon as they are made.
local function staying(seed)
  local owner = new_owner({ seed = seed * 7919, log = {} }, NOON, { speed = 0 }, support.nothing)
  if seed % 4 > 0 then
    owner.timers:save()
  end
  for _, visit in ipairs(plan(seed)) do
    owner:play()
    if visit.online > 0 then
      owner.s:advance(visit.online)
    end
    stall(owner, visit)
    if not pcall(owner.timers.save, owner.timers) then
      owner:note "refused"
      return owner.state.log
    end
    owner.s:advance(visit.away)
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
    owner.timers:list()
  until coroutine.status(thread) == "dead"
  detach()
end

local function logging_out(seed, spoil)
  local state, elapsed, text = { seed = seed * 7919, log = {} }, 0, nil
  local visits = plan(seed)
  visits[VISITS + 1] = { online = 0, away = 0, stall = 0 }
  for index, visit in ipairs(visits) do
    local json = SERIALIZERS[index % 2 + 1]
    local settings = { speed = 0, queue = index % 3 == 0 and "heap" or nil, now = index * 977 }
    local owner = new_owner(state, NOON + elapsed / 1000, settings, support.nothing)
    local function run(body)
      owner.block = coroutine.yield
      hosted(owner, body)
      owner.block = support.nothing
    end
    if text then
      local saved = json.decode(text)
      local options = { migrate = (seed + index) % 2 == 0 and support.nothing }
      spoil(saved)
      run(function() assert(select(2, owner.timers:restore(saved, options))) end)
    elseif seed % 4 > 0 then
      owner.timers:save()
    end
    owner:play()
    run(function() return visit.online > 0 and owner.s:advance(visit.online) end)
    stall(owner, visit)
    local ok, saved = pcall(owner.timers.save, owner.timers)
    if not ok then
      support.contains(saved, "cannot save")
      owner:note "refused"
      break
    end
    text, elapsed = json.encode(saved), elapsed + visit.online + visit.stall + visit.away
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
    { "failures", "count", 9 },
  }
  for _, loss in ipairs(losses) do
    it(("differs from it if the save loses the %s of its %s"):format(loss[2], loss[1]), function()
      local function spoil(saved)
        for _, record in ipairs(saved[loss[1]] or {}) do
          record[loss[2]] = loss[3]
        end
      end
      assert.is_string(
        first_difference(1, spoil)
          or first_difference(2, spoil)
          or first_difference(3, spoil)
          or first_difference(4, spoil)
      )
    end)
  end
end)
