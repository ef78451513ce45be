-- `require "timer.luv"`: drives a scheduler from luv's loop.
local adapter = require "timer.adapter"
local uv = require "luv"

local luv = {}

---The loop stays alive while timers count down.
---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function luv.attach(scheduler)
  local driven, alarm, ring

  ---@param shortest integer
  local function set_alarm(shortest)
    local wait = not alarm:is_closing() and adapter.wait(driven)
    if wait then
      uv.update_time()
      alarm:start(math.max(wait, shortest), 0, ring)
    else
      alarm:stop()
    end
  end

  local function plan() set_alarm(0) end

  -- Before libuv 1.45, a timer that restarts itself with no delay keeps the loop from polling.
  local function plan_after_trigger() set_alarm(1) end

  function ring() adapter.trigger(driven, plan_after_trigger) end

  driven = adapter.claim(scheduler, plan)
  alarm = uv.new_timer()
  -- A cancel calls no hook, so planning before each poll is what lets the loop end.
  local before_poll = uv.new_prepare()
  before_poll:start(plan)
  before_poll:unref()
  plan()

  return function()
    if not alarm:is_closing() then
      driven:on_earlier(nil)
      alarm:close()
      before_poll:close()
    end
  end
end

return luv
