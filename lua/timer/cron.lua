-- Which occurrence a cron timer waits for next. The C module calls these functions, with wall times
-- in seconds, and moves the timers.
--
-- When the date is put back, no occurrence up to a timer's last call runs again. The exception is
-- the "gaps": stretches of time that a forward step jumped over, and that have not been lived
-- through.
local rules = require "timer.calendar.rules"
local zones = require "timer.calendar.zone"

local WEEK, MOST_GAPS = 7 * 86400, 32

-- With more rules than this, looking at each costs more than spreading a new plan over triggers.
local MOST_RULES_TO_ASK = 32

---What one scheduler knows of its dates.
---@class timer.CronBook
---@field rules table<timer.Rule, true> Those of its timers, and maybe more.
---@field gaps { from: number, to: number }[] In order; `from` itself is outside.
---@field lived_from number Where the last step landed.
---@field lived_until number The latest date that it had reached at any step.
---@field last_call number The latest `done_until` of this era.
---@field era integer Goes up when what has run is forgotten.

---@class timer.CronEntry
---@field rule timer.Rule
---@field done_until number The wall time of its last call ...
---@field era integer ... which counts only in this era of the book.

local cron = {}

---@param now number
---@return timer.CronBook
function cron.book(now)
  local used = setmetatable({}, { __mode = "k" })
  return { rules = used, gaps = {}, lived_from = now, lived_until = now, last_call = 0, era = 0 }
end

---@param book timer.CronBook
---@param entry timer.CronEntry
---@return number
local function done_until(book, entry) return entry.era == book.era and entry.done_until or 0 end

---The first occurrence after `now` that has not run; nil if the calendar ends first.
---@param book timer.CronBook
---@param entry timer.CronEntry
---@param now number
---@return integer?
function cron.replan(book, entry, now)
  local done = done_until(book, entry)
  if done <= now then
    return rules.next(entry.rule, now)
  end
  for _, gap in ipairs(book.gaps) do
    local due = gap.to > now and gap.from < done and rules.next(entry.rule, math.max(now, gap.from))
    if due and due <= gap.to then
      return due
    end
  end
  return rules.next(entry.rule, done)
end

---@param book timer.CronBook
---@param rule any A rule, or its text.
---@param now number
---@return integer? due
---@return timer.CronEntry|string? entry Or why there is none.
function cron.add(book, rule, now)
  local reason
  if type(rule) == "string" or not rules.is_rule(rule) then
    rule, reason = rules.make(rule)
  end
  local due = rule and rules.next(rule, now)
  if not due then
    return nil, reason or "the rule does not occur again before the year 10000"
  end
  book.rules[rule] = true
  return due, { rule = rule, done_until = 0, era = 0 }
end

---Notes a call for the occurrence `due`, and returns the next.
---@param book timer.CronBook
---@param entry timer.CronEntry
---@param now number
---@param due number
---@return integer?
function cron.called(book, entry, now, due)
  now = math.max(now, due)
  local next_due = cron.replan(book, entry, now)
  entry.done_until, entry.era = math.max(done_until(book, entry), now), book.era
  book.last_call = math.max(book.last_call, now)
  return next_due
end

---@param one timer.CronEntry
---@param other timer.CronEntry
---@return boolean
function cron.is_same(one, other) return one.rule.identity == other.rule.identity end

---Sets the fields of a saved timer that only a cron has.
---@param book timer.CronBook
---@param entry timer.CronEntry
---@param record table
function cron.save(book, entry, record)
  local zone, done = entry.rule.zone, math.floor(done_until(book, entry))
  record.rule, record.zone, record.utc_offset = entry.rule.text, zone.name, zone.fixed
  record.done = done > 0 and done or nil
end

---@param book timer.CronBook
---@param text string
---@param zone_given string|integer|nil A name, an offset, or the process's zone.
---@param done integer
---@param now number
---@return timer.CronEntry?
---@return string? reason
function cron.restore(book, text, zone_given, done, now)
  local zone, rule, reason
  if type(zone_given) == "string" then
    zone, reason = zones.named(zone_given)
  elseif zone_given then
    zone = zones.fixed(zone_given)
  end
  if not reason then
    rule, reason = rules.make(text, zone)
  end
  if not rule then
    return nil, reason
  end
  book.rules[rule] = true
  return { rule = rule, done_until = done - now <= WEEK and done or 0, era = book.era }
end

---What is left of the gaps once the time up to `lived_to` has been lived through.
---@param book timer.CronBook
---@param lived_to number
---@return { from: number, to: number }[]
local function remaining_gaps(book, lived_to)
  local gaps = {}
  for index = math.max(#book.gaps - MOST_GAPS, 1), #book.gaps do
    local from, to = book.gaps[index].from, book.gaps[index].to
    if from < book.lived_from then
      gaps[#gaps + 1] = { from = from, to = math.min(to, book.lived_from) }
    end
    if to > math.max(lived_to, book.lived_from) then
      gaps[#gaps + 1] = { from = math.max(from, lived_to, book.lived_from), to = to }
    end
  end
  return gaps
end

---False if no rule occurs after `from` and up to `to`.
---@param book timer.CronBook
---@param from number
---@param to number
---@return boolean
local function may_occur(book, from, to)
  if math.floor(from) == math.floor(to) then
    return false
  end
  local asked = 0
  for rule in pairs(book.rules) do
    asked = asked + 1
    if asked > MOST_RULES_TO_ASK or (rules.next(rule, from) or math.huge) <= to then
      return true
    end
  end
  return false
end

---Notes a step of the date. True if the timers must plan again.
---@param book timer.CronBook
---@param from number
---@param to number
---@param afresh boolean
---@return boolean
function cron.step(book, from, to, afresh)
  if afresh or math.max(from, book.last_call) - to > WEEK then
    book.gaps, book.era, book.last_call = {}, book.era + 1, 0
    book.lived_from, book.lived_until = to, to
    return true
  end
  local gaps, lived_until = remaining_gaps(book, from), math.max(book.lived_until, from)
  if to > lived_until then
    gaps[#gaps + 1] = { from = lived_until, to = to }
  end
  local must_plan = to < from and may_occur(book, to, from)
  book.gaps, book.lived_from, book.lived_until = gaps, to, math.max(lived_until, to)
  return must_plan
end

return cron
