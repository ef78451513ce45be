-- `require "timer.host"`: lets a host that has coroutines drive a scheduler, whose callbacks and
-- tasks may then block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local attachments = require "timer.attachments"
local blocking = require "timer.blocking"
local core = require "timer.core"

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
  timer = { "trigger", "advance", "spawn" },
  ["timer.scheduler"] = { "trigger", "advance", "spawn" },
  ["timer.group"] = { "spawn", "restore" },
}

---@param class string
---@param c_function function
---@return function
local function relayed(class, c_function)
  return function(...)
    local scheduler = class == "timer" and core.default or core.scheduler_of((...))
    if attachments.of(scheduler) then
      return blocking.relay(c_function, ...)
    end
    return c_function(...)
  end
end

---Before 5.3 those calls need a Lua function around them, for as long as there is a host.
local function update_relays()
  local wanted = _VERSION == "Lua 5.1" and (next(attachments.by_scheduler) or attachments.guarding)
  local plain_calls = attachments.plain_calls
  for class, names in pairs(WAITING_CALLS) do
    local calls = core.classes[class]
    for _, name in ipairs(names) do
      local plain = plain_calls[class .. name]
      if wanted and not plain then
        plain_calls[class .. name], calls[name] = calls[name], relayed(class, calls[name])
      elseif plain and not wanted then
        plain_calls[class .. name], calls[name] = nil, plain
      end
    end
  end
end

---@param host any
---@return string? reason
local function check_host(host)
  if type(host) ~= "table" then
    return arguments.expected("table", host)
  end
  for name, value in pairs(host) do
    if not FIELDS[name] then
      return ("unknown field '%s'"):format(tostring(name))
    elseif type(value) ~= FIELDS[name] then
      return ("field '%s': %s"):format(name, arguments.expected(FIELDS[name], value))
    end
  end
  return not host.alarm and "field 'alarm' is missing" or nil
end

---@param scheduler timer.Scheduler
---@param attachment timer.Attachment
local function register(scheduler, attachment)
  local host, guarded = attachment.host, attachments.guarded
  for name, call in pairs(host.guarded or {}) do
    guarded[call], attachments.guarding = name, attachment
  end
  if host.find_guarded then
    setmetatable(guarded, { __index = function(_, call) return host.find_guarded(call) end })
  end
  attachments.by_scheduler[scheduler] = attachment
  core.set_host(scheduler, true, attachments.guarding and guarded, host.resume)
  update_relays()
end

local hosts = {}

---@param scheduler timer.Scheduler|timer|nil Default: the module's.
---@param host timer.Host
---@return fun() detach
function hosts.attach(scheduler, host)
  local reason = check_host(host)
  if reason then
    error(arguments.bad("attach", 2, reason), 2)
  end
  local attached, jobs, first_job, last_job = true, {}, 1, 0
  local attachment = { host = host }
  local driven ---@type timer.Scheduler
  local ring ---@type fun(): any

  local function plan()
    local wait = attached and adapter.wait(driven)
    attachment.host.alarm(
      jobs[first_job] and 0 or wait and not core.is_reserved(driven) and wait or nil,
      ring
    )
  end

  -- A run calls the hook, which plans, when it blocks and when it ends.
  function ring()
    local job = jobs[first_job]
    if job then
      jobs[first_job], first_job = nil, first_job + 1
      plan()
      return job()
    end
    if not attached then
      return
    end
    local ok, run = pcall(core.ring_run, driven)
    if not ok then -- the game's clock has failed, and may recover
      host.alarm(1000, ring)
      error(run, 0)
    end
    return run and blocking.finish_run(run)
  end

  ---@param job fun()
  function attachment.post(job)
    jobs[last_job + 1], last_job = job, last_job + 1
    host.alarm(0, ring)
  end

  driven = adapter.claim(scheduler, plan)
  register(driven, attachment)
  plan()

  return function()
    if attached then
      attached, attachments.by_scheduler[driven] = false, nil
      driven:on_earlier(nil)
      core.set_host(driven, false)
      update_relays()
      plan()
    end
  end
end

return hosts
