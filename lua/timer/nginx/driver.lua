-- The loop that rings the alarms of one nginx worker.
--
-- nginx drops a timer of its own when 256 are running. So the loop stays inside one such timer, and
-- gives each ring a light thread. That timer's request frees its memory only when it ends, so a new
-- loop takes over now and then. The old request lasts until its last blocked callback has returned.
--
-- Time is the monotonic clock, since `ngx.now()` is the date. No wait is 0: without OpenResty's
-- patches, nginx would end it at once, and never look at its sockets.
local base = require "resty.core.base"
local core = require "timer.core"
local intercept = require "timer.nginx.intercept"
local semaphore = require "ngx.semaphore"

-- After ringing for this long, the loop lets nginx serve requests.
local SLICE_MS = 2

-- The watchdog runs once a second, so a loop that is alive makes a turn between two of its runs.
local WATCHDOG_SECONDS, LONGEST_WAIT_MS = 1, 500

local RINGS_IN_A_REQUEST = 5000

---@class timer.NginxLoop
---@field woken any A semaphore. Each loop has its own, so that a post cannot go to an old one.
---@field sleeps_until number When it wakes without a post; 0 if it needs none.
---@field rings integer
---@field has_turned boolean Since the watchdog last looked.

---@type timer.NginxLoop? Nil before the first, and while an exiting worker has no alarm.
local present

---@type table<fun(), number> When to call each ring, in real ms.
local deadlines = {}

---@type table<fun(), true> The rings for when the worker is told to exit.
local at_exit = setmetatable({}, { __mode = "k" })

---@param loop timer.NginxLoop
local function wake(loop)
  loop.sleeps_until = 0
  loop.woken:post()
end

---@param ring fun()
local function call(ring)
  deadlines[ring] = nil
  ring()
end

---Rings each alarm that is due, once. False if none is.
---@param loop timer.NginxLoop
---@return boolean
local function ring_due(loop)
  local now, due = core.real_ms(), {}
  for ring, deadline in pairs(deadlines) do
    due[#due + 1] = deadline <= now and ring or nil
  end
  for _, ring in ipairs(due) do
    ngx.thread.spawn(call, ring)
  end
  loop.rings = loop.rings + #due
  return #due > 0
end

---@param loop timer.NginxLoop
local function sleep_until_due(loop)
  local now = core.real_ms()
  local first = now + LONGEST_WAIT_MS
  for _, deadline in pairs(deadlines) do
    first = math.min(first, deadline)
  end
  if first > now then
    loop.sleeps_until = first
    loop.woken:wait((math.ceil(first - now) + 0.5) / 1000) -- nginx rounds down to a millisecond
    loop.sleeps_until = 0
  end
end

---@param loop timer.NginxLoop
local function turn(loop)
  local slice_end = core.real_ms() + SLICE_MS
  loop.has_turned = true
  if ring_due(loop) then
    repeat
    until core.real_ms() >= slice_end or not ring_due(loop)
    ngx.sleep(0.001)
  else
    sleep_until_due(loop)
  end
end

---True if the worker is exiting, and no alarm is left to keep it.
---@return boolean
local function is_finished()
  if not ngx.worker.exiting() then
    return false
  end
  for ring in pairs(at_exit) do
    at_exit[ring], deadlines[ring] = nil, 0
  end
  return next(deadlines) == nil
end

local function run_loop()
  local loop = { woken = assert(semaphore.new()), sleeps_until = 0, rings = 0, has_turned = true }
  if present then
    wake(present)
  end
  present, ngx.ctx[deadlines] = loop, true
  while present == loop do
    if is_finished() then
      present = nil
    else
      turn(loop)
    end
  end
end

local function run_unless_running() return present or run_loop() end

---Starts a new loop if the present one is old, or has died, or if nginx has dropped its timer.
---@param is_exiting boolean nginx then runs its timers early, and for the last time.
local function watch_over(is_exiting)
  if is_exiting or not present or not present.has_turned or present.rings >= RINGS_IN_A_REQUEST then
    run_loop()
  else
    present.has_turned = false
  end
end

---`ngx.exit` would end the loop's request, and with it every callback that is blocked.
---@param original function
---@return function
local function refuse_in_loop(original)
  return function(...)
    if ngx.get_phase() == "timer" and ngx.ctx[deadlines] then
      error("'ngx.exit' is for requests; use 'return' in a callback or a task", 3)
    end
    return original(...)
  end
end

local driver = {}

---Call this once.
function driver.start()
  assert(ngx.worker.exiting() or ngx.timer.every(WATCHDOG_SECONDS, watch_over))
  intercept(ngx, "exit", { base.get_request }, refuse_in_loop)
end

---Calls `ring` in a light thread within `ms`, in the place of any earlier alarm for it.
---@param ms number? Nil takes the alarm away.
---@param ring fun()
function driver.alarm(ms, ring)
  deadlines[ring] = ms and core.real_ms() + ms
  if ms and not present then
    ngx.timer.at(0, run_unless_running) -- if nginx refuses, the watchdog or the next alarm tries
  elseif ms and present and deadlines[ring] < present.sleeps_until then
    wake(present)
  end
end

---Calls `ring` once, when the worker is told to exit. This does not keep it alive.
---@param ring fun()
function driver.at_exit(ring)
  if ngx.worker.exiting() then
    driver.alarm(0, ring)
  else
    at_exit[ring] = true
  end
end

return driver
