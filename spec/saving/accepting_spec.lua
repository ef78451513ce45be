-- Whatever a saved group has accepted, a save of it succeeds, and so does a restore of that.
local cjson = require "cjson"
local dkjson = require "dkjson"
local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

local NOON, KEYS = 1798200000, { "a", "b", 1, "\255" }

-- Makes any call, careless or not, on any group that it has ever made, in or out of the saved one.
local function new_game(seed)
  local s, random = support.scheduler(), support.random(seed)
  local function pick(list) return list[random(#list)] end
  local owner, stranger = { call = nothing, fail = error }, { call = nothing, other = nothing }
  local top, tables = s:group(owner), { {} }
  local groups = { top, s:group(stranger), s:group(), s:group(owner) }
  s:walltime(NOON)
  s:on_error(nothing)

  local function value()
    local shared = pick(tables)
    -- stylua: ignore
    local any = pick {
      1, -0.5, 2 ^ 63, "", "\0\255", ("x"):rep(9000), true, false, shared, shared,
      { shared, shared }, dkjson.decode "[{}]", math.huge, 0 / 0, print, io.stdout, cjson.null,
      top, setmetatable({}, owner),
    }
    tables[random(5)] = type(any) == "table" and not getmetatable(any) and any or {}
    return any
  end
  for index = 1, 5 do
    tables[index] = {}
  end
  local function callback() return pick { "call", "call", "call", "fail", "other", nothing } end
  local function keep(group) groups[#groups + 1] = group end

  local calls = {
    function(g) g:add(random(50), callback(), random(4) == 1, value()) end,
    function(g, key) g:set(key, random(50), callback(), false, value(), nil, 3, 4) end,
    function(g, key) g:set_at(key, g:when() + 1, callback(), value()) end,
    function(g, key) g:set_cron(key, "* * * * * *", callback(), value()) end,
    function(g) g:spawn(timer.sleep, 30) end,
    function(g) keep(g:group()) end,
    function(g) keep(g:transient()) end,
    function(g, key) keep(g:set_group(key)) end,
    function(g, key) keep(g:set_group(key)) end,
    function(g, key) g:set_group(key, false) end,
    function(g, key) g:set_cooldown(key, random(3) > 1 and 50) end,
    function(g) return random(4) == 1 and g:cooldown(50) end,
    function(g) return random(4) == 1 and g:clear() end,
    function(g) return g ~= top and g:save() end,
    function(_, key) pick(tables)[key] = value() end,
    function() s:advance(10) end,
  }
  -- A group with an owner of its own has to be made before a restore, so the stranger stays
  -- outside.
  for _ = 1, 3 do
    calls[#calls + 1] = function(g, key)
      local parent = random(6) > 1 and pick(groups)
      return g ~= top
        and g ~= groups[2]
        and g ~= groups[4]
        and g:move(parent, parent and random(4) > 1 and key)
    end
  end
  local function act()
    local group = random(4) == 1 and top or pick(groups)
    return pcall(pick(calls), group, pick(KEYS))
  end
  return top, act, function() return s:group(owner) end
end

describe("whatever a saved group has accepted", function()
  it("is saved, and restored to the same", function()
    local saves, timers, refusals = 0, 0, 0
    for seed = 1, tonumber(os.getenv "ABSENCE_SEEDS" or 150) do
      local top, act, new_group = new_game(seed)
      for _ = 1, seed % 12 do
        act()
      end
      assert.is_table(top:save { force = true })
      for _ = 1, pcall(top.save, top) and 15 or 0 do
        for _ = 1, 10 do
          refusals = refusals + (act() and 0 or 1)
        end
        local ok, saved = pcall(top.save, top)
        assert(ok, ("seed %d: %s"):format(seed, tostring(saved)))
        local again = new_group()
        again:restore(cjson.decode(cjson.encode(saved)), { away = 0, calls = 0 })
        assert.same({ saved.count, #top:failures() }, { again:clear(), #again:failures() })
        saves, timers = saves + 1, timers + saved.count
      end
    end
    assert.is_true(saves > 1000 and timers > 1000 and refusals > 1000)
  end)
end)
