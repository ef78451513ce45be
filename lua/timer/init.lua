-- `require "timer"`. Most calls are C functions; this adds the parts that are written in Lua.
local core = require "timer.core"

-- Once for each Lua state, though the module may be loaded again or under another name.
if not core.complete then
  local arguments = require "timer.arguments"
  local cron = require "timer.cron"
  local task = require "timer.task"

  ---Defines `timer.name(...)`, `s:name(...)` and `g:name(...)`.
  ---@param name string
  ---@param call timer.OwnedCall
  local function define(name, call)
    core.timer[name] = arguments.module_call(name, call)
    core["timer.scheduler"][name] = arguments.method(name, "scheduler", call)
    core["timer.group"][name] = arguments.method(name, "group", call)
  end

  define("spawn", task.spawn)
  define("cron", cron.add)
  core.timer.sleep = task.sleep
  core.end_tasks = task.end_tasks
  core.follow_step = cron.follow_step
  core.finalize_again = require("timer.compat").finalize_again
  core.default_handler = require "timer.report"
  core.complete = true
end

---@type timer
local timer = core.timer
return timer
