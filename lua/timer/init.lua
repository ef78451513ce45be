-- `require "timer"`. The calls are C functions. They load the parts that are written in Lua when
-- they first need them, except the one that reports errors.
local core = require "timer.core"
require "timer.report"

core.set_require(require)

-- Before 5.3 a C function cannot go on after a yield. This file may be loaded more than once.
if _VERSION == "Lua 5.1" and not core.start_sleep then
  local start_sleep, after_sleep = core.timer.sleep, core.after_sleep
  core.start_sleep = start_sleep
  core.timer.sleep = function(ms) return after_sleep(start_sleep(ms)) end
end

setmetatable(core.timer, {
  __index = function(_, name) return name == "calendar" and require "timer.calendar" or nil end,
})

---@type timer
local timer = core.timer
return timer
