-- In a large scheduler the module looks at timers and their groups some calls ahead. The sanitizers
-- see if it touches one that has gone meanwhile.
local support = require "spec.support"

describe("among thousands of owners", function()
  it("callbacks may end the next ones, whose groups are then collected", function()
    local s, random, groups, calls, ended = support.scheduler(), support.random(3), {}, 0, 0
    local methods = {}
    function methods.fire(_, index)
      calls, groups[index] = calls + 1, false
      local next_one = index + random(20)
      if groups[next_one] then
        ended, groups[next_one] = ended + groups[next_one]:clear(), false
      end
      return calls % 200 == 0 and collectgarbage()
    end
    local makers = {
      function() return s:group { fire = methods.fire } end,
      function() return s:group({}, methods) end,
      function() return s:group(io.stdout, methods) end,
      function() return s:group(7, methods) end,
      function() return s:group({}, methods):group() end,
      function() return s:group():set_group("late", {}, methods) end,
    }
    for index = 1, 9000 do
      groups[index] = index % 7 == 0 and s:group() or makers[random(#makers)]()
      local delay = 1 + math.floor(index / 100)
      if index % 7 == 0 then
        groups[index]:add(delay, methods.fire, false, nil, index)
      else
        groups[index]:set("soon", delay, "fire", false, index)
      end
    end
    s:skip(100)
    local fired = s:trigger()
    assert.same({ fired, 9000, 0 }, { calls, calls + ended, s:count() })
    assert.is_true(ended > 1000)
  end)
end)
