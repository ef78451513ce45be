-- The alarm of a scheduler that a host with coroutines drives. It rings for due timers, and for
-- jobs: work that needs a coroutine of the host's, such as the report of an error.
--
-- If the game's clock or the host fails while the alarm is set, the error becomes a job, and the
-- alarm is set for a retry. So no failure stops the timers, and no handler runs inside the hook.
local adapter = require "timer.adapter"
local blocking = require "timer.blocking"
local core = require "timer.core"

---@class timer.Alarm
---@field scheduler timer.Scheduler
---@field host timer.Host
---@field is_attached boolean
---@field hook fun() Sets the alarm by what is due.
---@field ring fun() What the host calls.
---@field jobs table<integer, fun()> A queue, from `first_job` to `last_job`.
---@field first_job integer
---@field last_job integer
---@field retry_at? number After a failure: when to try again, in real ms.
local Alarm = {}
Alarm.__index = Alarm

---@param wait integer?
function Alarm:set(wait) self.host.alarm(self.jobs[self.first_job] and 0 or wait, self.ring) end

---@param job fun()
function Alarm:post(job)
  self.jobs[self.last_job + 1], self.last_job = job, self.last_job + 1
  self:set(0)
end

---@param err any
function Alarm:fail(err)
  self.retry_at = core.real_ms() + adapter.RETRY_WAIT
  self:post(function() core.report(self.scheduler, err) end)
end

function Alarm:set_by_timers()
  local wait = self.is_attached and adapter.wait(self.scheduler)
  self:set(wait and not core.is_reserved(self.scheduler) and wait or nil)
  self.retry_at = nil
end

function Alarm:set_for_retry() self:set(math.max(math.ceil(self.retry_at - core.real_ms()), 0)) end

---@param how fun(self: timer.Alarm)
function Alarm:plan(how)
  local ok, err = pcall(how, self)
  if not ok then
    self:fail(err)
  end
end

---The job may report that the clock has failed. Asking that at once could make another, for ever.
function Alarm:run_job()
  local job = self.jobs[self.first_job]
  self.jobs[self.first_job], self.first_job = nil, self.first_job + 1
  self:plan(self.retry_at and self.set_for_retry or self.set_by_timers)
  job()
end

---A run calls the hook when it blocks, and when it ends.
function Alarm:run_timers()
  local ok, run = pcall(core.ring_run, self.scheduler)
  if not ok then
    self:fail(run)
  elseif run then
    blocking.finish_run(run)
  end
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
  function self.hook() self:plan(self.set_by_timers) end
  function self.ring()
    if self.jobs[self.first_job] then
      self:run_job()
    elseif self.is_attached then
      self:run_timers()
    end
  end
  return self
end
