-- `require "timer"`. The calls themselves are C functions; this adds the parts written in Lua.
local core = require "timer.core"

core.default_handler = core.default_handler or require "timer.report"

---@type timer
local timer = core.timer
return timer
