-- Cron timers: each is one dated timer, which moves itself to its rule's next occurrence.
local arguments = require "timer.arguments"
local compat = require "timer.compat"
local core = require "timer.core"
local rules = require "timer.calendar.rules"

local WEEK = 7 * 86400

---@class timer.CronEntry
---@field scheduler timer.Scheduler
---@field id timer.Id
---@field rule timer.Rule
---@field due integer
---@field done_until number No occurrence up to this wall time runs again.
---@field values { n: integer }

-- Numbers each entry in the order of adding. Its timer is what keeps an entry alive.
---@type table<timer.CronEntry, integer>
local entries = setmetatable({}, { __mode = "k" })
local added = 0

---@param entry timer.CronEntry
---@param due integer?
local function plan(entry, due)
  if due then
    core.move_cron(entry.scheduler, entry.id, due)
    entry.due = due
  else
    entry.scheduler:cancel(entry.id) -- the calendar has ended
  end
end

---@param entry timer.CronEntry
---@param fn timer.Callable
local function fire(entry, fn)
  local now = math.max(entry.scheduler:walltime(), entry.due)
  plan(entry, rules.next(entry.rule, now))
  entry.done_until = now
  fn(compat.unpack(entry.values, 1, entry.values.n))
end

local cron = {}

---@type timer.OwnedCall
function cron.add(owner, scheduler, rule, fn, ...)
  local reason
  if not rules.is_rule(rule) then
    rule, reason = rules.make(rule)
  end
  local due = rule and rules.next(rule, scheduler:walltime())
  if not due then
    return nil, 1, reason or "the rule does not occur again before the year 10000"
  elseif arguments.not_callable(fn) then
    return nil, 2, arguments.not_callable(fn)
  elseif select("#", ...) > 4096 then
    return nil, 4099, "too many arguments: the limit is 4096"
  end
  local entry = {
    scheduler = scheduler,
    id = 0,
    rule = rule,
    due = due,
    done_until = 0,
    values = compat.pack(...),
  }
  added = added + 1
  entries[entry] = added
  entry.id = core.add_cron(owner, due, fire, entry, fn)
  return entry.id
end

---The core calls this when a scheduler's date has stepped back, which can bring occurrences nearer.
---@param scheduler timer.Scheduler
---@param seconds number
function cron.follow_step(scheduler, seconds)
  local own = {}
  for entry in pairs(entries) do
    own[#own + 1] = entry.scheduler == scheduler and entry or nil
  end
  table.sort(own, function(one, other) return entries[one] < entries[other] end)
  for _, entry in ipairs(own) do
    entry.done_until = seconds > WEEK and 0 or entry.done_until
    local due = rules.next(entry.rule, math.max(scheduler:walltime(), entry.done_until))
    if due and due < entry.due then
      plan(entry, due)
    end
  end
end

return cron
