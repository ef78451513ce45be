-- Which host drives which scheduler.
local core = require "timer.core"

---@class timer.Attachments
---@field by_scheduler table<timer.Scheduler, timer.Alarm> Weak: the hook keeps an alarm.
---@field guarding? timer.Alarm A host that needs guards serves every scheduler of its state.
---@field guarded table The names of its blocking functions, and under 1 its `find_guarded`.
---@field plain_calls table<string, function> The calls that timer/host.lua has wrapped.
---@field enclose? fun(body: function, ...): ... Runs a restore, if the host has a way of its own.
---@field watch? fun(job: userdata) Is told of each job that begins to wait.
local attachments = core.attachments
  or { by_scheduler = setmetatable({}, { __mode = "kv" }), guarded = {}, plain_calls = {} }

core.attachments = attachments -- where a reload of this file finds them

---@param scheduler timer.Scheduler?
---@return timer.Alarm?
function attachments.of(scheduler)
  return attachments.by_scheduler[scheduler] or attachments.guarding
end

return attachments
