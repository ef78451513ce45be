-- `require "timer.skynet"`: drives a scheduler inside a skynet service, where its callbacks and
-- tasks may block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local attachments = require "timer.attachments"
local core = require "timer.core"
local host = require "timer.host"
local skynet = require "skynet"

local TICK_MS, LONGEST_TICKS, MOST_EXACT = 10, 65536, 8

-- skynet's clock can lag by some ticks and then catch up, which is no gain.
local LEAST_GAIN_MS, FOLLOW_EVERY_MS = 100, 1000

-- Every way to block in skynet goes through one of these.
local GUARDED = {}
for _, name in ipairs { "call", "rawcall", "tracecall", "sleep", "wait", "exit" } do
  GUARDED["skynet." .. name] = skynet[name]
end

-- A request sends before it waits, so it must not even begin.
GUARDED["request:select"] = skynet.request and skynet.request().select

-- So do the database drivers, and the first call to another node leaves others waiting for it. Few
-- services load these modules. For each: where its blocking functions are, and their names.
local LOADED_LATER = {
  ["skynet.socketchannel"] = {
    holder = function(channels) return channels.channel { host = "", port = 0 } end,
    names = { "connect", "request", "response" },
  },
  ["skynet.cluster"] = {
    holder = function(cluster) return cluster end,
    names = { "call", "query" },
  },
}

---@type table<function, string>, table<string, true>
local late_calls, is_listed = {}, {}

---@param call function
---@return string?
local function find_guarded(call)
  for module, blocking in pairs(LOADED_LATER) do
    if not is_listed[module] and type(package.loaded[module]) == "table" then
      local holder = blocking.holder(package.loaded[module])
      for _, name in ipairs(blocking.names) do
        late_calls[holder[name]] = module:match "%.(.*)" .. "." .. name
      end
      is_listed[module] = true
    end
  end
  return late_calls[call]
end

---@param command any
---@return boolean
local function is_block(command) return command == "SUSPEND" or command == "QUIT" end

---@param ticks integer
---@return integer
local function round_down(ticks)
  local length = LONGEST_TICKS
  while length > ticks do
    length = math.floor(length / 4)
  end
  return length
end

---skynet's time-outs count in ticks, and cannot be cancelled. So a new one is set only if no
---pending one comes soon enough. The first eight are exact. The length of any other is rounded down
---to a power of four, or to 0; an older one of that length would come sooner, so there are 18 at
---most.
---@param scheduler timer.Scheduler
---@return fun(ms: integer?, ring: fun())
local function new_alarm(scheduler)
  ---@type integer[] The ticks at which the pending time-outs come, latest first.
  local pending, on_timeout = {}, nil
  return function(ms, ring)
    if not ms then
      return
    end
    -- The ticks are those of the system's monotonic clock, and part of this one has gone.
    local gone = ms > 0 and scheduler:speed() > 0 and core.real_ms() % TICK_MS or 0
    local now, ticks = skynet.now(), math.min(math.ceil((ms + gone) / TICK_MS), LONGEST_TICKS)
    -- One that is late may never come, as after the console's `killtask`.
    while pending[1] and pending[#pending] < now do
      pending[#pending] = nil
    end
    if pending[1] and pending[#pending] <= now + ticks then
      return
    end
    on_timeout = on_timeout or function()
      pending[#pending] = nil
      return ring()
    end
    ticks = #pending < MOST_EXACT and ticks or round_down(ticks)
    skynet.timeout(ticks, on_timeout)
    pending[#pending + 1] = now + ticks
  end
end

---@return number
local function lead_of_skynet() return skynet.now() * TICK_MS - core.real_ms() end

---Before each ring, which comes at least once a second, gives the scheduler what skynet has gained.
---@param scheduler timer.Scheduler
---@param alarm fun(ms: integer?, ring: fun())
---@param is_attached fun(): boolean
---@return fun(ms: integer?, ring: fun())
local function following(scheduler, alarm, is_attached)
  local followed = lead_of_skynet()
  ---@type fun()
  local follow_and_ring
  return function(ms, ring)
    follow_and_ring = follow_and_ring
      or function()
        local gain = math.floor((lead_of_skynet() - followed) / TICK_MS + 0.5) * TICK_MS
        if gain >= LEAST_GAIN_MS and is_attached() then
          followed = followed + gain
          scheduler:walltime(scheduler:walltime())
          scheduler:skip(gain)
        end
        alarm(is_attached() and FOLLOW_EVERY_MS or nil, follow_and_ring)
        return ring()
      end
    alarm(is_attached() and math.min(ms or FOLLOW_EVERY_MS, FOLLOW_EVERY_MS) or ms, follow_and_ring)
  end
end

---@param options any
---@return string? reason
local function check_options(options)
  if type(options) ~= "table" then
    return arguments.expected("table", options)
  end
  for name, value in pairs(options) do
    if name ~= "follow" then
      return ("unknown option '%s'"):format(tostring(name))
    elseif type(value) ~= "boolean" then
      return "option 'follow': " .. arguments.expected("boolean", value)
    end
  end
end

local service = {}

---@param scheduler? timer.Scheduler|timer Default: the module's.
---@param options? { follow: boolean? } `follow`: keep up with a `skynet.now()` that is
---fast-forwarded.
---@return fun() detach
function service.attach(scheduler, options)
  local driven, message = adapter.scheduler_for(scheduler)
  local reason = options and check_options(options)
  if not driven or reason then
    error(message or arguments.bad("attach", 2, reason), 2)
  end
  local alarm = new_alarm(driven)
  local fields = {
    is_block = is_block,
    log = skynet.error,
    resume = coroutine.resume,
    guarded = GUARDED,
    find_guarded = find_guarded,
  }
  local function is_attached()
    local attachment = attachments.by_scheduler[driven]
    return attachment ~= nil and attachment.host == fields
  end
  fields.alarm = options and options.follow and following(driven, alarm, is_attached) or alarm
  return host.attach(driven, fields)
end

return service
