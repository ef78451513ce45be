-- `require "timer.skynet"`: drives a scheduler inside a skynet service, where its callbacks and
-- tasks may block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local core = require "timer.core"
local host = require "timer.host"
local iterate = require "timer.iterate"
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
  for module, blocking in iterate.pairs(LOADED_LATER) do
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
---@return fun(ms: integer?, ring: fun())
local function new_alarm()
  ---@type integer[] The ticks at which the pending time-outs come, latest first.
  local pending, on_timeout = {}, nil
  local real_ms, ceil = core.real_ms, math.ceil -- a quiet service waits for each table it reads
  return function(ms, ring)
    if not ms then
      return
    end
    -- The ticks are those of the system's monotonic clock, and part of this one has gone.
    local now, ticks = skynet.now(), ms > 0 and ceil((ms + real_ms() % TICK_MS) / TICK_MS) or 0
    ticks = ticks < LONGEST_TICKS and ticks or LONGEST_TICKS
    -- One that is late may never come, as after the console's `killtask`.
    local count = #pending
    while count > 0 and pending[count] < now do
      pending[count], count = nil, count - 1
    end
    if count > 0 and pending[count] <= now + ticks then
      return
    end
    on_timeout = on_timeout or function()
      pending[#pending] = nil
      return ring()
    end
    ticks = count < MOST_EXACT and ticks or round_down(ticks)
    skynet.timeout(ticks, on_timeout)
    pending[count + 1] = now + ticks
  end
end

---Follows a difference between skynet's time and the system's: in whole ticks, and only when it has
---changed by more than skynet's clock can lag.
---@param known number The difference so far, in ms ...
---@param seen number ... and as it is now.
---@return number
local function settle(known, seen)
  local change = seen - known + TICK_MS / 2
  return math.abs(change) >= LEAST_GAIN_MS and known + change - change % TICK_MS or known
end

local date_ahead = 0

---The date of `skynet.time()`, but finer than a tick.
---@return number
local function skynet_date()
  local date = core.system_date()
  date_ahead = settle(date_ahead, (skynet.time() - date) * 1000)
  return date + date_ahead / 1000
end

---@return number
local function lead_of_skynet() return skynet.now() * TICK_MS - core.real_ms() end

---Gives the scheduler skynet's date, and the real clock plus what skynet's gains on it from now on.
---A stopped clock counts nothing, so it is given the gain once a second.
---@param scheduler timer.Scheduler
---@return fun() stop The clock keeps what it has gained, and the date stays skynet's.
local function follow(scheduler)
  local first_lead, gain, seen = lead_of_skynet(), 0, 0
  local weak = setmetatable({ scheduler }, { __mode = "v" }) -- so that a dropped one is collected
  local function gained()
    gain = math.max(gain, settle(gain, lead_of_skynet() - first_lead))
    return gain
  end
  local function look()
    local followed = weak[1]
    if followed then
      skynet.timeout(FOLLOW_EVERY_MS / TICK_MS, look)
      local total = gained()
      if total > seen and followed:speed() == 0 then
        followed:skip(total - seen)
      end
      seen = total
    end
  end
  scheduler:clock(function() return core.real_ms() + gained() end)
  if core.has_system_date(scheduler) then
    scheduler:walltime(skynet_date)
  end
  look()
  return function()
    scheduler:clock(false)
    weak[1] = nil
  end
end

---Once a service has started, one thread resumes all of its coroutines. Knowing it keeps `when()`
---quick while many restores are blocked. An older skynet has none, and uses the main thread.
local function note_dispatcher()
  local context = debug.getregistry().callback_context
  core.set_first_thread(context and debug.getuservalue(context, 1))
end

local service = {}

---@param scheduler? timer.Scheduler|timer Default: the module's.
---@param options? { follow: boolean? } `follow`: keep up with a `skynet.now()` that is
---fast-forwarded.
---@return fun() detach
function service.attach(scheduler, options)
  local driven = adapter.scheduler_for(
    scheduler,
    arguments.check_fields(options or {}, { follow = "boolean" }, "option")
  )
  local detach = host.attach(driven, {
    alarm = new_alarm(),
    is_block = is_block,
    log = skynet.error,
    resume = coroutine.resume,
    guarded = GUARDED,
    find_guarded = find_guarded,
  })
  note_dispatcher()
  local stop = options and options.follow and follow(driven)
  return function()
    detach()
    stop = stop and stop()
  end
end

return service
