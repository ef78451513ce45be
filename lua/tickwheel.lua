-- `require "tickwheel"`: the same module, for a game that has a `timer.lua` of its own.
local timer = require "timer.init"
return timer
