-- What one scheduler does when its worker is told to exit, as at a reload. The worker's requests go
-- on, and may wait for timers. It ends once nothing holds it, so the timers hold it for a while.
local core = require "timer.core"

local DEFAULT_LINGER_MS = 60000

-- A cancel calls no hook, so the scheduler is asked this often whether it has timers left.
local LOOK_EVERY_MS = 100

---@class timer.NginxExit
---@field driver timer.NginxDriver
---@field scheduler timer.Scheduler
---@field on_exit? fun() Nil once it has returned.
---@field linger number
---@field detach? fun() Nil once it has been called.
---@field ring fun() What the scheduler's alarm calls.
---@field begin_ring fun() The rings that call `begin` ...
---@field look_ring fun() ... and `look`.
---@field last_moment? number When the lingering ends, in real ms; nil until it begins.
---@field is_looking boolean
---@field left integer How many timers the log says that the worker leaves.
local Exit = {}
Exit.__index = Exit

function Exit:stop()
  local detach = self.detach
  self.detach = nil
  return detach and detach()
end

function Exit:look_soon()
  self.is_looking = true
  self.driver.alarm(math.min(LOOK_EVERY_MS, self.last_moment - core.real_ms()), self.look_ring)
end

function Exit:log_timers_left()
  local count = self.scheduler:count()
  if count > 0 and count ~= self.left then
    ngx.log(ngx.WARN, ("timer: this worker is exiting, and leaves %d timers"):format(count))
  end
  self.left = count
end

---Lets the worker end, unless there is time left and something to wait for.
function Exit:look()
  if not self.detach then
    return
  elseif core.real_ms() >= self.last_moment then
    self:stop()
    return self:log_timers_left()
  end
  self:look_soon() -- first, since the game's clock may raise
  if not self.on_exit and not self.scheduler:next_due() then
    self.is_looking = false
    self.driver.alarm(nil, self.look_ring)
    self.driver.alarm(0, self.ring) -- in the place of the alarm for a timer that was cancelled
    self:log_timers_left()
  end
end

function Exit:begin()
  if not self.detach then
    return
  end
  self.last_moment = core.real_ms() + self.linger
  self:look_soon()
  if self.on_exit then
    self.driver.call_and_log("timer: on_exit failed: ", self.on_exit)
    self.on_exit = nil
  end
end

---Is told of each of the scheduler's alarms. A request may add a timer after all others have ended.
---@param ms integer?
---@param ring fun()
function Exit:note_alarm(ms, ring)
  self.ring = ring
  if ms and self.last_moment and not self.is_looking then
    self:look_soon()
  end
end

---@param detach fun() The scheduler's.
---@return fun() detach It also gives up waiting for the exit.
function Exit:await(detach)
  self.detach = detach
  self.driver.at_exit(self.begin_ring)
  return function() self:stop() end
end

---@param driver timer.NginxDriver
---@param scheduler timer.Scheduler
---@param options timer.NginxOptions
---@return timer.NginxExit
return function(driver, scheduler, options)
  local self = setmetatable({
    driver = driver,
    scheduler = scheduler,
    on_exit = options.on_exit,
    linger = options.linger or DEFAULT_LINGER_MS,
    is_looking = false,
    left = 0,
  }, Exit)
  function self.begin_ring() self:begin() end
  function self.look_ring() self:look() end
  return self
end
