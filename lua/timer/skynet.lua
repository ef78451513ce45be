-- `require "timer.skynet"`: drives a scheduler inside a skynet service.
--
-- skynet's time-outs count in 10 ms and cannot be cancelled. So a new one is set only if no pending
-- one comes soon enough, and its length is rounded down to a power of two. An older one of the same
-- length would come sooner, so there is at most one of each length: 18 in all.
local adapter = require "timer.adapter"
local skynet = require "skynet"

local TICK_MS, LONGEST = 10, 65536

---@param ticks integer
---@return integer
local function round_down(ticks)
  local length = LONGEST
  while length > ticks do
    length = math.floor(length / 2)
  end
  return length
end

local service = {}

---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function service.attach(scheduler)
  local attached = true
  local driven ---@type timer.Scheduler
  ---@type table<integer, integer> When the pending time-out of each length comes.
  local pending = {}

  local function plan()
    local wait = attached and adapter.wait(driven)
    if not wait then
      return
    end
    local now, ticks = skynet.now(), math.ceil(wait / TICK_MS)
    for _, comes in pairs(pending) do
      if comes <= now + ticks then
        return
      end
    end
    local length = round_down(ticks)
    skynet.timeout(length, function()
      pending[length] = nil
      if attached then
        adapter.trigger(driven, plan)
      end
    end)
    pending[length] = now + length
  end

  driven = adapter.claim(scheduler, plan)
  plan()

  return function()
    if attached then
      attached = false
      driven:on_earlier(nil)
    end
  end
end

return service
