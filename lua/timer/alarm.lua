-- The alarm of a scheduler that a host with coroutines drives. It rings for due timers, and for
-- jobs: work that needs a coroutine of the host's, such as the report of an error.
--
-- If the game's clock or the host fails while the alarm is set, the error becomes a job, and the
-- alarm is set for a retry. So no failure stops the timers, and no handler runs inside the hook.
local adapter = require "timer.adapter"
local blocking = require "timer.blocking"
local core = require "timer.core"

-- A quiet service has nothing in the cache when its alarm rings, and waits for each table or
-- function that it touches. So a ring and its hook go through few.
local pcall, alarm_wait, ring_run = pcall, core.alarm_wait, core.ring_run
local finish_run = blocking.finish_run

---@class timer.Alarm
---@field scheduler timer.Scheduler
---@field host timer.Host
---@field is_attached boolean
---@field hook fun() Sets the alarm by what is due.
---@field ring fun(): any What the host calls.
---@field jobs table<integer, fun()> A queue, from `first_job` to `last_job`.
---@field first_job integer
---@field last_job integer
---@field retry_at? number After a failure: when to try again, in real ms.
local Alarm = {}
Alarm.__index = Alarm

---@param job fun()
function Alarm:post(job)
  self.jobs[self.last_job + 1], self.last_job = job, self.last_job + 1
  self.host.alarm(0, self.ring)
end

---@param err any
function Alarm:fail(err)
  self.retry_at = core.real_ms() + adapter.RETRY_WAIT
  self:post(function() core.report(self.scheduler, err) end)
end

---Sets the alarm for a job, or else for `retry`, or else by the timers.
---@param self timer.Alarm
---@param retry? integer
---@return any ...
local function plan(self, retry)
  local wait = retry or self.is_attached and alarm_wait(self.scheduler) or nil
  self.retry_at = retry and self.retry_at
  return self.host.alarm(self.first_job <= self.last_job and 0 or wait, self.ring)
end

---The job may report that the clock has failed. Asking that at once could make another, for ever.
function Alarm:run_job()
  local job = self.jobs[self.first_job]
  self.jobs[self.first_job], self.first_job = nil, self.first_job + 1
  local retry = self.retry_at and math.max(math.ceil(self.retry_at - core.real_ms()), 0)
  local ok, err = pcall(plan, self, retry)
  if not ok then
    self:fail(err)
  end
  job()
end

---@param scheduler timer.Scheduler
---@param host timer.Host
---@return timer.Alarm
return function(scheduler, host)
  local self = setmetatable({
    scheduler = scheduler,
    host = host,
    is_attached = true,
    jobs = {},
    first_job = 1,
    last_job = 0,
  }, Alarm)
  function self.hook()
    local ok, err = pcall(plan, self)
    if not ok then
      self:fail(err)
    end
  end
  -- A run calls the hook when it blocks, and when it ends.
  function self.ring()
    if self.first_job <= self.last_job then
      return self:run_job()
    elseif not self.is_attached then
      return
    end
    local ok, run = pcall(ring_run, scheduler)
    if not ok then
      self:fail(run)
    elseif run then
      return finish_run(run)
    end
  end
  return self
end
