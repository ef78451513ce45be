-- The default error handler. It writes to stderr or the host's log, but a callback that keeps
-- failing must neither fill the disk nor hide the others: in each window of real time there is a
-- limit for each line that fails, and one for all together.
local attachments = require "timer.attachments"
local core = require "timer.core"
local text = require "timer.text"

local WINDOW_MS, MOST_FOR_A_LINE, MOST_IN_ALL = 10000, 5, 50

local window_end, shown, hidden = 0, 0, 0
---@type table<string, integer>
local shown_for = {}

---@param scheduler? timer.Scheduler
---@param line string
local function write(scheduler, line)
  local alarm = attachments.of(scheduler)
  if alarm and alarm.host.log then
    alarm.host.log(line)
  else
    core.write_error(line .. "\n")
  end
end

---@param scheduler? timer.Scheduler
local function start_window(scheduler)
  if hidden > 0 then
    write(scheduler, ("timer: %d more errors were not shown"):format(hidden))
  end
  window_end, shown, hidden, shown_for = core.real_ms() + WINDOW_MS, 0, 0, {}
end

local report = {}

---@param err any
---@param traceback string
---@param id timer.Id
---@param _ any The owner.
---@param key? timer.Key
---@param name? any The timer's name, if this is a string.
---@param scheduler? timer.Scheduler
function report.failure(err, traceback, id, _, key, name, scheduler)
  scheduler = scheduler or core.default
  if core.real_ms() >= window_end then
    start_window(scheduler)
  end
  local count = shown_for[traceback] or 0
  if count < MOST_FOR_A_LINE and shown < MOST_IN_ALL then
    shown, shown_for[traceback] = shown + 1, count + 1
    local who = type(name) == "string" and "'" .. name .. "'" or ("%.0f"):format(id)
    who = key == nil and who or ("%s (key %s)"):format(who, text.quote(key))
    local failure = text.escape("timer " .. who .. " failed: " .. text.of_error(err))
    write(scheduler, failure .. "\n" .. text.escape(traceback))
  else
    hidden = hidden + 1
    if hidden == 1 then
      write(scheduler, "timer: hiding repeated errors for up to 10 s; stats().errors counts all")
    end
  end
end

return report
