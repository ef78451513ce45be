local support = require "spec.support"

describe("keys of every kind, in many groups", function()
  it("each name their own timer, through random sets, cancels and firings", function()
    local s, random, owners = support.scheduler(), support.random(7), {}
    local function fire(owner, key)
      assert.equal(owner.due[key], s:now())
      owner.due[key] = nil
    end
    for index = 1, 600 do
      owners[index] = { fire = fire, due = {} }
      owners[index].timers = s:group(owners[index])
    end
    for step = 1, 40000 do
      local owner, number = owners[random(#owners)], random(random(random(90)))
      local key = random(2) == 1 and number or "buff" .. number
      assert(owner.timers:remaining(key) == (owner.due[key] and owner.due[key] - s:now()), key)
      local delay = random(4) > 1 and random(3000)
      owner.due[key] = delay and s:now() + delay or nil
      if delay then
        owner.timers:set(key, delay, "fire", false, key)
      else
        owner.timers:cancel(key)
      end
      s:advance(step % 4 == 0 and 1 or 0)
    end
    s:advance(3000)
    for _, owner in ipairs(owners) do
      assert.is_nil(next(owner.due))
    end
  end)
end)

describe("a key", function()
  local s, owner
  before_each(function()
    s, owner = support.scheduler(), { fire = support.nothing }
    for _ = 1, 2100 do -- from this size on, a scheduler shares values
      s:add(1e9, support.nothing)
    end
  end)

  -- Each group has the keys in another order, so each key is in turn a first and a last one.
  local function check_keys(keys)
    for start = 1, 3 * #keys do
      local group, ids = s:group(owner), {}
      for step = 1, #keys do
        local position = (start + step) % #keys + 1
        group:set(keys[position], 1, "fire")
        ids[position] = group:set(keys[position], 100 + position, "fire")
      end
      local twin = s:group(owner)
      twin:restore(group:save(), { away = 0 })
      for position, key in ipairs(keys) do
        assert.equal(tostring(key), tostring(s:info(ids[position]).key))
        assert.same({ ids[position], 100 + position }, { group:find(key), twin:remaining(key) })
        assert.same({ true, false }, { group:cancel(key), group:cancel(key) })
      end
    end
  end

  it("may be any integer, and comes back as it was given", function()
    local huge = math.floor(2 ^ 40)
    check_keys { 0, 1, -1, 2147483647, 2147483648, 4294967296, 4294967297, -2147483648, huge }
  end)

  -- On a little-endian machine, each of these pairs has one hash.
  it(
    "is not taken for another with the same hash",
    function() check_keys { "aaaaaaa", "aaaa`aaa", "\0\0\0\0\1\0\0\0", 4294967296 } end
  )

  it("is found through an equal string at another address", function()
    local group = s:group(owner)
    local function long_key() return ("buff"):rep(20) end
    local shared = long_key()
    for _ = 1, 3 do
      s:group(owner):set(shared, 5, "fire")
    end
    local id = group:set(shared, 5, "fire")
    assert.equal(id, group:find(long_key()))
    group:set(long_key(), 7, "fire")
    assert.same({ 1, 7 }, { group:count(), group:remaining(shared) })
  end)

  it("passes from a countdown to a cron", function()
    local group = support.scheduler():group()
    group:set("key", 5, support.nothing)
    group:set_cron("key", "05:00", support.nothing)
    assert.same({ 1, "05:00" }, { group:count(), group:info("key").rule })
  end)
end)

describe("cancelling by key", function()
  it("needs a group and a key, and leaves a timer alone in its last callback", function()
    local s, results = support.scheduler(), {}
    local group = s:group()
    support.refuses("key expected, got no value", function() group:cancel() end)
    support.refuses("group expected", function() group.cancel(s, "buff") end)
    group:set(
      "buff",
      1,
      function() results = { group:cancel "buff", s:reset((s:current()), 5) } end
    )
    s:advance(1)
    assert.same({ false, true }, results)
  end)
end)
