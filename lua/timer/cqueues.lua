-- `require "timer.cqueues"`: drives a scheduler from a cqueues controller, where its callbacks and
-- tasks may block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local condition = require "cqueues.condition"
local cqueues = require "cqueues"
local host = require "timer.host"

local queues = {}

---@param controller any From `cqueues.new()`.
---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function queues.attach(controller, scheduler)
  local is_controller = cqueues.type(controller) == "controller"
  local reason = not is_controller and arguments.expected("controller of cqueues", controller)
  local driven = adapter.scheduler_for(is_controller and scheduler or nil, reason or nil, 2)
  local changed, deadline, waiting = condition.new(), nil, false

  ---@param ring fun()
  local function wait_and_ring(ring)
    repeat
      cqueues.poll(changed, math.max((deadline or 0) - cqueues.monotime(), 0))
    until not deadline or deadline <= cqueues.monotime()
    waiting = false
    if deadline then
      ring()
    end
  end

  return host.attach(driven, {
    is_block = function(first) return first == cqueues._POLL end,
    alarm = function(ms, ring)
      deadline = ms and cqueues.monotime() + ms / 1000
      changed:signal()
      waiting = waiting or deadline and controller:wrap(wait_and_ring, ring) ~= nil or false
    end,
  })
end

return queues
