-- `require "timer.skynet"`: drives a scheduler inside a skynet service, where its callbacks and
-- tasks may block.
--
-- skynet's time-outs count in 10 ms and cannot be cancelled. So a new one is set only if no pending
-- one comes soon enough, and its length is rounded down to a power of two. An older one of the same
-- length would come sooner, so there is at most one of each length: 18 in all.
local host = require "timer.host"
local skynet = require "skynet"

local TICK_MS, LONGEST = 10, 65536

-- Every way to block in skynet goes through one of these.
local GUARDED = {}
for _, name in ipairs { "call", "rawcall", "tracecall", "sleep", "wait", "exit" } do
  GUARDED["skynet." .. name] = skynet[name]
end

---@param ticks integer
---@return integer
local function round_down(ticks)
  local length = LONGEST
  while length > ticks do
    length = math.floor(length / 2)
  end
  return length
end

---@return fun(ms: integer?, ring: fun())
local function new_alarm()
  ---@type table<integer, integer> When the pending time-out of each length comes.
  local pending = {}
  return function(ms, ring)
    if not ms then
      return
    end
    local now, ticks = skynet.now(), math.ceil(ms / TICK_MS)
    for _, comes in pairs(pending) do
      if comes <= now + ticks then
        return
      end
    end
    local length = round_down(ticks)
    skynet.timeout(length, function()
      pending[length] = nil
      ring()
    end)
    pending[length] = now + length
  end
end

---@param command any
---@return boolean
local function is_block(command) return command == "SUSPEND" or command == "QUIT" end

local service = {}

---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function service.attach(scheduler)
  return host.attach(
    scheduler,
    { alarm = new_alarm(), is_block = is_block, log = skynet.error, guarded = GUARDED }
  )
end

return service
