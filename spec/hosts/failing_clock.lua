-- For any adapter: the game's date function raises at one of its calls, each in turn, or at
-- several. The error must be reported or raised at the game's own call, and the timers must go on.
local timer = require "timer"

local function play(attach, wait_until, fails)
  local s, asked, failures, heard, fired = timer.new(), 0, 0, 0, 0
  s:walltime(function()
    asked = asked + 1
    failures = failures + (fails(asked) and 1 or 0)
    return fails(asked) and error "no date" or 1798200000
  end)
  s:on_error(function(err, _, id) heard = heard + (id == 0 and err:find "no date" and 1 or 0) end)
  local detach = attach(s)
  while not pcall(s.add, s, 2, function() fired = fired + 1 end, { times = 2 }) do
    heard = heard + 1
  end
  wait_until(function() return fired == 2 and heard == failures end)
  detach()
  return failures
end

-- `wait_until(condition)` lets the host run, and raises if that takes too long.
return function(attach, wait_until)
  local turn = 4 -- the first three calls are the set-up's
  while play(attach, wait_until, function(asked) return asked == turn end) == 1 do
    turn = turn + 1
  end
  assert(turn > 8, "the adapter was hardly tested")
  assert(play(attach, wait_until, function(asked) return asked > 6 and asked <= 9 end) == 3)
end
