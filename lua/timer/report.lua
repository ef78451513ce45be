-- The default error handler. It writes to stderr or the host's log, but a callback that keeps
-- failing must neither fill the disk nor hide the others: in each window of real time there is a
-- limit for each place that fails, and one for all together.
local attachments = require "timer.attachments"
local core = require "timer.core"

local WINDOW_MS, MOST_FOR_A_PLACE, MOST_IN_ALL = 10000, 5, 50

local real_time = core.timer.new { queue = "heap" }
local window_end, shown, hidden = 0, 0, 0
---@type table<string, integer>
local shown_for = {}

---@param err any
---@return string
local function describe(err)
  local ok, text = pcall(tostring, err)
  return ok and type(text) == "string" and text or "(error object is a " .. type(err) .. " value)"
end

---@param scheduler? timer.Scheduler
---@param text string
local function write(scheduler, text)
  local attachment = attachments.of(scheduler)
  if attachment and attachment.host.log then
    attachment.host.log(text)
  elseif io and io.stderr then
    io.stderr:write(text .. "\n")
  else
    core.write_error(text .. "\n")
  end
end

---@param scheduler? timer.Scheduler
local function start_window(scheduler)
  if hidden > 0 then
    write(scheduler, ("timer: %d more errors were not shown"):format(hidden))
  end
  window_end, shown, hidden, shown_for = real_time:now() + WINDOW_MS, 0, 0, {}
end

local report = {}

---For something that works, but may not be what was meant.
---@param text string
---@param scheduler? timer.Scheduler
function report.warning(text, scheduler) write(scheduler or core.default, "timer: " .. text) end

---@param err any
---@param traceback string
---@param id timer.Id
---@param _ any The owner.
---@param key? timer.Key
---@param name? any The timer's name, if this is a string.
---@param scheduler? timer.Scheduler
function report.failure(err, traceback, id, _, key, name, scheduler)
  scheduler = scheduler or core.default
  if real_time:now() >= window_end then
    start_window(scheduler)
  end
  local count = shown_for[traceback] or 0
  if count < MOST_FOR_A_PLACE and shown < MOST_IN_ALL then
    shown, shown_for[traceback] = shown + 1, count + 1
    local who = type(name) == "string" and "'" .. name .. "'" or ("%.0f"):format(id)
    who = key == nil and who or ("%s (key %s)"):format(who, require("timer.text").quote(key))
    write(scheduler, "timer " .. who .. " failed: " .. describe(err) .. "\n" .. traceback)
  else
    hidden = hidden + 1
    if hidden == 1 then
      write(scheduler, "timer: hiding repeated errors for up to 10 s; stats().errors counts all")
    end
  end
end

return report
