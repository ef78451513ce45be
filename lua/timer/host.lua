-- `require "timer.host"`: lets a host that has coroutines drive a scheduler, whose callbacks and
-- tasks may then block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local attachments = require "timer.attachments"
local blocking = require "timer.blocking"
local core = require "timer.core"
local iterate = require "timer.iterate"
local new_alarm = require "timer.alarm"

---@class (exact) timer.Host
---Must call `ring` in a coroutine of its own, within `ms`. Nil: there is no need. Rings that come
---early or are left over do no harm; one that is lost stops the timers.
---@field alarm fun(ms: integer?, ring: fun())
---Whether a yield with these values is the host's. Default: any is.
---@field is_block? fun(...): boolean
---Where the default error handler writes. Default: stderr.
---@field log? fun(text: string)
---Blocking calls that must not even start where they cannot yield.
---@field guarded? table<string, function>
---Names a blocking call that `guarded` could not list, because it is loaded later; nil for any
---other.
---@field find_guarded? fun(call: function): string?
---The host's own `coroutine.resume`, if its tools know only the coroutines that this resumes.
---@field resume? function

local FIELDS = {
  alarm = "function",
  is_block = "function",
  log = "function",
  guarded = "table",
  find_guarded = "function",
  resume = "function",
}

---The calls that can wait for a blocked callback, by the table that has them.
local WAITING_CALLS = {
  timer = { "trigger", "advance", "step", "spawn" },
  ["timer.scheduler"] = { "trigger", "advance", "step", "spawn" },
  ["timer.group"] = { "spawn", "restore" },
}

---@param class string
---@param name string
---@param c_function function
---@return function
local function relayed(class, name, c_function)
  return function(...)
    local scheduler = class == "timer" and core.default or core.scheduler_of((...))
    if not (attachments.of(scheduler) and blocking.can_yield()) then
      return c_function(...)
    elseif name == "restore" and attachments.enclose then
      return attachments.enclose(blocking.relay, c_function, ...)
    end
    return blocking.relay(c_function, ...)
  end
end

---Before 5.3 those calls need a Lua function around them, for as long as there is a host.
local function update_relays()
  local wanted = _VERSION == "Lua 5.1" and (next(attachments.by_scheduler) or attachments.guarding)
  local plain_calls = attachments.plain_calls
  for class, names in iterate.pairs(WAITING_CALLS) do
    local calls = core.classes[class]
    for _, name in ipairs(names) do
      local plain = plain_calls[class .. name]
      if wanted and not plain then
        plain_calls[class .. name], calls[name] = calls[name], relayed(class, name, calls[name])
      elseif plain and not wanted then
        plain_calls[class .. name], calls[name] = nil, plain
      end
    end
  end
end

---@param host any
---@return string? reason
local function check_host(host)
  return arguments.check_fields(host, FIELDS, "field")
    or not host.alarm and "field 'alarm' is missing"
    or nil
end

---@param scheduler timer.Scheduler
---@param alarm timer.Alarm
local function register(scheduler, alarm)
  local host, guarded = alarm.host, attachments.guarded
  for name, call in iterate.pairs(host.guarded or {}) do
    guarded[call], attachments.guarding = name, alarm
  end
  guarded[1] = host.find_guarded or guarded[1]
  attachments.by_scheduler[scheduler] = alarm
  core.set_host(scheduler, true, attachments.guarding and guarded, host.resume)
  update_relays()
end

local hosts = {}

---@param scheduler timer.Scheduler|timer|nil Default: the module's.
---@param host timer.Host
---@return fun() detach
function hosts.attach(scheduler, host)
  local driven = adapter.scheduler_for(scheduler, check_host(host))
  local alarm = new_alarm(driven, host)
  adapter.claim(driven, alarm.hook)
  register(driven, alarm)
  alarm.hook()

  return function()
    if alarm.is_attached then
      alarm.is_attached, attachments.by_scheduler[driven] = false, nil
      driven:on_earlier(nil)
      core.set_host(driven, false)
      update_relays()
      alarm.hook()
    end
  end
end

return hosts
