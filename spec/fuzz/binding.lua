-- Plays the script that some bytes choose on both queues, which must agree and stay sound.
local meddler = require "spec.support.meddler"
local play = require "spec.support.play"

local function chooser(bytes)
  local position = 0
  return function(most)
    local value, range = 0, 1
    while range < most do
      position, range = position + 1, range * 256
      value = value * 256 + (bytes:byte(position) or 0)
    end
    return value % math.floor(most) + 1
  end
end

-- Calls from finalizers, debug hooks and `on_earlier`, which come at moments that differ between
-- the queues. So this script is checked by its own books.
local function meddle(queue, random, steps)
  local s = require("timer").new { speed = 0, queue = queue }
  local books = meddler(s, random)
  books.with_tasks = random(2) == 1
  local depth = 0 -- a hook that acts can call itself again, for as long as the bytes say so
  local function act()
    if depth < 10 and random(4) == 2 then
      depth = depth + 1
      books:act()
      depth = depth - 1
    end
  end
  s:on_error(function(err) books.broken = err end)
  s:on_earlier(function() return s:next_due(), act() end)
  for _ = 1, steps do
    setmetatable({}, { __gc = act })
    debug.sethook(random(8) == 2 and act or nil, "cr")
    books:act()
    debug.sethook()
    collectgarbage("step", random(4) - 1)
  end
  books:balance()
  host.check(s)
end

return function(bytes)
  collectgarbage(#bytes % 2 == 0 and "generational" or "incremental")
  local on_wheel, wheel = play("wheel", chooser(bytes), #bytes // 50 + 1)
  local on_heap, heap = play("heap", chooser(bytes), #bytes // 50 + 1)
  assert(on_wheel == on_heap, "the queues differ")
  host.check(wheel)
  host.check(heap)
  meddle(#bytes % 4 < 2 and "wheel" or "heap", chooser(bytes), #bytes // 20)
end
