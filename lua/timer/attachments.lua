-- Which host drives which scheduler.
local core = require "timer.core"

---@class timer.Attachment
---@field host timer.Host
---@field post fun(job: fun()) Runs a job in a coroutine of the host's.

---@class timer.Attachments
---@field by_scheduler table<timer.Scheduler, timer.Attachment> Weak: the hook keeps an attachment.
---@field guarding? timer.Attachment A host that needs guards serves every scheduler of its state.
---@field guarded table The names of its blocking functions, and under 1 its `find_guarded`.
---@field plain_calls table<string, function> The calls that timer/host.lua has wrapped.
local attachments = core.attachments
  or { by_scheduler = setmetatable({}, { __mode = "kv" }), guarded = {}, plain_calls = {} }

core.attachments = attachments -- where a reload of this file finds them

---@param scheduler timer.Scheduler?
---@return timer.Attachment?
function attachments.of(scheduler)
  return attachments.by_scheduler[scheduler] or attachments.guarding
end

return attachments
