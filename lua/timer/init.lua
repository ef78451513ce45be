-- `require "timer"`. The calls are C functions; this gives them the parts that are written in Lua.
local core = require "timer.core"

-- Once for each Lua state, though the module may be loaded again or under another name.
if not core.complete then
  local blocking = require "timer.blocking"
  local cron = require "timer.cron"
  local report = require "timer.report"

  for name, call in pairs(cron) do
    core["cron_" .. name] = call
  end
  core.work, core.relay = blocking.work, blocking.relay
  core.finish_run, core.run_task = blocking.finish_run, blocking.run_task
  core.report_later, core.default_handler = blocking.report_later, report.failure

  -- Before 5.3 a coroutine must start with a Lua function, and C cannot go on after a yield.
  if _VERSION == "Lua 5.1" then
    core.start_sleep = core.start_sleep or core.timer.sleep
    local start_sleep, after_sleep = core.start_sleep, core.after_sleep
    core.apply = function(callable, ...) callable(...) end
    core.timer.sleep = function(ms) return after_sleep(start_sleep(ms)) end
  end
  core.complete = true
end

---@type timer
local timer = core.timer
return timer
