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
