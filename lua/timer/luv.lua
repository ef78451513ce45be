-- `require "timer.luv"`: drives a scheduler from luv's loop.
local adapter = require "timer.adapter"
local core = require "timer.core"
local uv = require "luv"

local luv = {}

---@type table<function, userdata> The alarm that each of our hooks sets.
local alarms = setmetatable({}, { __mode = "kv" })

---A program that closes every handle, as with `uv.walk`, has detached without saying so.
---@param hook function
---@return boolean
local function is_stale(hook) return alarms[hook] ~= nil and uv.is_closing(alarms[hook]) end

---@param handle any
local function close(handle)
  if not handle:is_closing() then
    handle:close()
  end
end

---The loop stays alive while timers count down.
---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function luv.attach(scheduler)
  local driven = adapter.scheduler_for(scheduler)
  local alarm, ring, is_retrying

  ---@param shortest integer
  local function set_alarm(shortest)
    local wait = not alarm:is_closing() and core.alarm_wait(driven)
    is_retrying = false
    if wait then
      alarm:start(math.max(wait, shortest), 0, ring)
    elseif wait == nil then
      alarm:stop()
    end
  end

  ---Calls a function that asks the game's clock. If that fails, it sets the alarm for a retry.
  ---@param step function
  ---@param argument any
  ---@return boolean ok
  local function attempt(step, argument)
    local ok, err = pcall(step, argument)
    if not ok then
      is_retrying = alarm:is_closing() or alarm:start(adapter.RETRY_WAIT, 0, ring)
      core.report(driven, err)
    end
    return ok
  end

  -- Before libuv 1.45, the loop does not poll while it finds timers that are due. So the alarm is
  -- made exact, and the loop's time moved on, only just before a poll.
  local function hook() set_alarm(1) end

  local function plan_exactly()
    uv.update_time()
    return is_retrying or attempt(set_alarm, 0)
  end

  function ring()
    if attempt(driven.now, driven) then
      local ok, err = pcall(core.trigger_as_read, driven)
      attempt(set_alarm, 1)
      return ok or error(err, 0)
    end
  end

  adapter.claim(driven, hook, is_stale)
  alarm = uv.new_timer()
  alarms[hook] = alarm
  -- A cancel calls no hook, so planning before each poll is what lets the loop end.
  local before_poll = uv.new_prepare()
  before_poll:start(plan_exactly)
  before_poll:unref()
  plan_exactly()

  return function()
    if alarms[hook] then
      alarms[hook] = nil
      local present = driven:on_earlier(nil)
      driven:on_earlier(present ~= hook and present or nil)
      close(alarm)
      close(before_poll)
    end
  end
end

return luv
