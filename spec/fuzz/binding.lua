-- Plays the script that some bytes choose on both queues, which must agree and stay sound.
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

return function(bytes)
  collectgarbage(#bytes % 2 == 0 and "generational" or "incremental")
  local on_wheel, wheel = play("wheel", chooser(bytes), #bytes // 50 + 1)
  local on_heap, heap = play("heap", chooser(bytes), #bytes // 50 + 1)
  assert(on_wheel == on_heap, "the queues differ")
  host.check(wheel)
  host.check(heap)
end
