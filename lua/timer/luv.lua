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

---Sets `alarm` by a scheduler's timers, and triggers it when that rings. luv keeps a handle's
---callback until the handle is closed. So these functions hold the scheduler only while the alarm
---is set, and one that is dropped with no timers is collected.
---@param alarm any A timer of luv's.
---@return fun(scheduler: timer.Scheduler, shortest: integer) set_alarm
---@return fun(scheduler: timer.Scheduler) plan_exactly
local function drive(alarm)
  local awaited, ring, is_retrying

  ---@param scheduler timer.Scheduler
  ---@param shortest integer
  local function set_alarm(scheduler, shortest)
    local wait = not alarm:is_closing() and core.alarm_wait(scheduler)
    awaited, is_retrying = wait and scheduler, false
    if wait then
      alarm:start(math.max(wait, shortest), 0, ring)
    elseif wait == nil then
      alarm:stop()
    end
  end

  ---Calls a function that asks the game's clock. If that fails, it sets the alarm for a retry.
  ---@param step function
  ---@param scheduler timer.Scheduler
  ---@param ... any
  ---@return boolean ok
  local function attempt(step, scheduler, ...)
    local ok, err = pcall(step, scheduler, ...)
    if not ok then
      awaited = scheduler
      is_retrying = alarm:is_closing() or alarm:start(adapter.RETRY_WAIT, 0, ring)
      core.report(scheduler, err)
    end
    return ok
  end

  function ring()
    local scheduler = awaited
    if attempt(scheduler.now, scheduler) then
      local ok, err = pcall(core.trigger_as_read, scheduler)
      attempt(set_alarm, scheduler, 1)
      return ok or error(err, 0)
    end
  end

  ---@param scheduler timer.Scheduler
  local function plan_exactly(scheduler)
    uv.update_time()
    if not is_retrying then
      attempt(set_alarm, scheduler, 0)
    end
  end

  return set_alarm, plan_exactly
end

---The loop stays alive while timers count down.
---@param scheduler? timer.Scheduler|timer Default: the module's.
---@return fun() detach
function luv.attach(scheduler)
  local driven = adapter.scheduler_for(scheduler)
  local set_alarm, plan_exactly

  -- Before libuv 1.45, the loop does not poll while it finds timers that are due. So the alarm is
  -- made exact, and the loop's time moved on, only just before a poll.
  local function hook() set_alarm(driven, 1) end

  adapter.claim(driven, hook, is_stale)
  local alarm, before_poll = uv.new_timer(), uv.new_prepare()
  alarms[hook] = alarm
  set_alarm, plan_exactly = drive(alarm)

  local function close_handles()
    close(alarm)
    close(before_poll)
  end

  -- A cancel calls no hook, so planning before each poll is what lets the loop end.
  local weak = setmetatable({ driven }, { __mode = "v" })
  before_poll:start(function()
    local living = weak[1]
    if living then
      plan_exactly(living)
    else
      close_handles()
    end
  end)
  before_poll:unref()
  plan_exactly(driven)

  return function()
    if alarms[hook] then
      alarms[hook] = nil
      local present = driven:on_earlier(nil)
      driven:on_earlier(present ~= hook and present or nil)
      close_handles()
    end
  end
end

return luv
