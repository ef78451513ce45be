-- The default error handler. It writes to stderr, but a callback that keeps failing must neither
-- fill the disk nor hide the others: in each window of real time there is a limit for each place
-- that fails, and one for all together.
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

local function start_window()
  if hidden > 0 then
    io.stderr:write(("timer: %d more errors were not shown\n"):format(hidden))
  end
  window_end, shown, hidden, shown_for = real_time:now() + WINDOW_MS, 0, 0, {}
end

---@param err any
---@param traceback string
---@param id timer.Id
---@param name? string
return function(err, traceback, id, name)
  if real_time:now() >= window_end then
    start_window()
  end
  local count = shown_for[traceback] or 0
  if count < MOST_FOR_A_PLACE and shown < MOST_IN_ALL then
    shown, shown_for[traceback] = shown + 1, count + 1
    local who = name and "'" .. name .. "'" or ("%.0f"):format(id)
    io.stderr:write("timer " .. who .. " failed: " .. describe(err) .. "\n" .. traceback .. "\n")
  else
    hidden = hidden + 1
    if hidden == 1 then
      io.stderr:write "timer: hiding repeated errors for up to 10 s; stats().errors counts all\n"
    end
  end
end
