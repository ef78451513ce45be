-- The loop that rings the alarms of one nginx worker.
--
-- nginx drops a timer of its own when 256 are running. So the loop runs inside one such timer, and
-- gives each ring a light thread. That timer is a request, which closes its cosockets and frees its
-- memory only when it ends. So after ringing, the loop hands over to a new one. The old request
-- lasts until its last blocked callback has returned.
--
-- Time is the monotonic clock, since `ngx.now()` is the date. No wait is 0: without OpenResty's
-- patches, nginx would end it at once, and never look at its sockets.
local base = require "resty.core.base"
local core = require "timer.core"
local iterate = require "timer.iterate"
local semaphore = require "ngx.semaphore"
local text = require "timer.text"

-- After ringing for this long, the loop rests, so that nginx serves requests.
local SLICE_MS, REST_SECONDS = 2, 0.001

-- A loop that is alive makes a turn between two runs of the watchdog.
local WATCHDOG_MS, LONGEST_WAIT_MS = 1000, 500

---@class timer.NginxLoop
---@field request string The address of its request.
---@field woken any A semaphore. Each loop has its own, so that a post cannot go to an old one.
---@field started number In real ms.
---@field sleeps_until number When it wakes without a post; 0 if it needs none.
---@field has_rung? boolean
---@field has_turned boolean Since the watchdog last looked.

---@type timer.NginxLoop? Nil before the first, and while an exiting worker has no alarm.
local present

-- When nginx was asked for a loop that has not started yet.
local asked_at = -math.huge

---@type table<fun(), number> When to call each ring, in real ms.
local deadlines = {}

---@type fun()[] Rings that were found to be due. They all get their turn before the next search.
local due = {}

---@type table<fun(), true> The rings for when the worker is told to exit.
local at_exit = setmetatable({}, { __mode = "k" })

---@type table<string, integer>, integer The rings that have not returned, by their loop's request.
local unfinished, held_requests = {}, 0

-- ---- Ringing ----

---@param request string
---@param change 1|-1
local function count_unfinished(request, change)
  local before = unfinished[request] or 0
  unfinished[request] = before + change > 0 and before + change or nil
  held_requests = held_requests + (math.min(before, before + change) == 0 and change or 0)
end

---Calls `action`, and logs any error with its traceback.
---@param prefix string For that line of the log.
---@param action fun()
local function call_and_log(prefix, action)
  local ok, err = xpcall(action, debug.traceback)
  if not ok then
    ngx.log(ngx.ERR, text.escape(prefix .. text.of_error(err)))
  end
end

---@param request string
---@param ring fun()
local function call(request, ring)
  deadlines[ring] = nil
  count_unfinished(request, 1)
  call_and_log("timer: ", ring)
  count_unfinished(request, -1)
end

---@return fun()? ring
local function take_due()
  local now = core.real_ms()
  while #due > 0 do
    local ring = table.remove(due)
    if deadlines[ring] and deadlines[ring] <= now then
      return ring
    end
  end
  for ring, deadline in iterate.pairs(deadlines) do
    due[#due + 1] = deadline <= now and ring or nil
  end
  return table.remove(due)
end

---Rings due alarms for one slice of time. False if none is due.
---@param loop timer.NginxLoop
---@return boolean
local function ring_due(loop)
  local slice_end, has_rung = core.real_ms() + SLICE_MS, false
  for ring in take_due do
    ngx.thread.spawn(call, loop.request, ring)
    has_rung = true
    if core.real_ms() >= slice_end then
      break
    end
  end
  return has_rung
end

-- ---- The loop ----

local run_loop ---@type fun()

---nginx may refuse, or drop the timer later. Then this asks again, but only once a second.
local function ask_for_loop()
  if core.real_ms() - asked_at >= WATCHDOG_MS and ngx.get_phase() ~= "exit_worker" then
    asked_at = core.real_ms()
    ngx.timer.at(0, run_loop)
  end
end

---@param loop timer.NginxLoop
local function wake(loop)
  loop.sleeps_until = 0
  loop.woken:post()
end

---@param loop timer.NginxLoop
local function sleep_until_due(loop)
  local now = core.real_ms()
  local first = now + LONGEST_WAIT_MS
  for _, deadline in iterate.pairs(deadlines) do
    first = math.min(first, deadline)
  end
  if first > now then
    loop.sleeps_until = first
    loop.woken:wait((math.ceil(first - now) + 0.5) / 1000) -- nginx rounds down to a millisecond
    loop.sleeps_until = 0
  end
end

---Blocked callbacks must not use up nginx's timers. So for each four requests that they hold, a
---loop lasts twice as long: a second with 40 of them, and a minute with 64.
---@param loop timer.NginxLoop
---@return boolean
local function is_old(loop)
  return loop.has_rung == true and core.real_ms() - loop.started >= 2 ^ (held_requests / 4)
end

---@param loop timer.NginxLoop
local function turn(loop)
  local has_rung = ring_due(loop)
  loop.has_turned, loop.has_rung = true, loop.has_rung or has_rung
  if is_old(loop) then
    ask_for_loop()
  end
  if has_rung then
    ngx.sleep(REST_SECONDS)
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
  for ring in iterate.pairs(at_exit) do
    at_exit[ring], deadlines[ring] = nil, 0
  end
  return next(deadlines) == nil
end

---It begins with a rest, since the loop before it may have just rung.
function run_loop()
  local loop = {
    request = tostring(base.get_request()),
    woken = assert(semaphore.new()),
    started = core.real_ms(),
    sleeps_until = 0,
    has_turned = true,
  }
  if present then
    wake(present)
  end
  present, asked_at = loop, -math.huge
  ngx.sleep(REST_SECONDS)
  while present == loop do
    if is_finished() then
      present = nil
    else
      turn(loop)
    end
  end
end

---Starts a loop if the present one has died, or if nginx has dropped its timer.
---@param is_exiting boolean nginx then runs its timers early, and for the last time.
local function watch_over(is_exiting)
  if is_exiting or not present or not present.has_turned then
    run_loop()
  else
    present.has_turned = false
  end
end

---@class timer.NginxDriver
local driver = { call_and_log = call_and_log }

---Call this once.
function driver.start()
  assert(ngx.worker.exiting() or ngx.timer.every(WATCHDOG_MS / 1000, watch_over))
end

---Calls `ring` in a light thread within `ms`, in the place of any earlier alarm for it.
---@param ms number? Nil takes the alarm away.
---@param ring fun()
function driver.alarm(ms, ring)
  deadlines[ring] = ms and core.real_ms() + ms
  if ms and not present then
    ask_for_loop()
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

---True in a request that rings share.
---@return boolean
function driver.is_in_loop()
  return ngx.get_phase() == "timer" and unfinished[tostring(base.get_request())] ~= nil
end

return driver
