-- Which occurrence a cron timer waits for next. The C module calls these functions, with wall times
-- in seconds, and moves the timers.
--
-- When the date is put back, no occurrence up to a timer's last call runs again. The exception is
-- the "gaps": stretches of time that a forward step jumped over, and that have not been lived
-- through. A cron with `catchup` has none: it makes the calls that a step jumps over.
local rules = require "timer.calendar.rules"

local WEEK, MOST_GAPS = 7 * 86400, 32

-- With more rules than this, looking at each costs more than spreading a new plan over triggers.
local MOST_RULES_TO_ASK = 32

---What one scheduler knows of its dates.
---@class timer.CronHistory
---@field rules table<timer.Rule, true> Those of its timers, and maybe more.
---@field gaps { from: number, to: number }[] In order; `from` itself is outside.
---@field lived_from number Where the last step landed.
---@field lived_until number The latest date that it had reached at any step.
---@field last_call number The latest `done_until` of this era.
---@field era integer Goes up when what has run is forgotten.

---@class timer.CronEntry
---@field rule timer.Rule
---@field done_until number The wall time of its last call ...
---@field era integer ... which counts only in this era of the history.
---@field moved? integer The last occurrence that `shorten` has moved. It never comes at its own
---time.
---@field is_moved? true The timer's date stands for that occurrence.

local cron = {}

---@param now number
---@return timer.CronHistory
function cron.new_history(now)
  local used = setmetatable({}, { __mode = "k" })
  return { rules = used, gaps = {}, lived_from = now, lived_until = now, last_call = 0, era = 0 }
end

---@param history timer.CronHistory
---@param entry timer.CronEntry
---@return number
local function done_until(history, entry)
  local is_remembered = entry.era == history.era
  return is_remembered and entry.done_until or 0
end

---The first occurrence after `now` that has not run; nil if there is none, or the timer was moved.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param now number
---@return integer?
function cron.replan(entry, history, now)
  if entry.is_moved then
    return nil
  end
  local done = done_until(history, entry)
  now = math.max(now, entry.moved or now)
  if done <= now then
    return rules.next(entry.rule, now)
  end
  for _, gap in ipairs(entry.rule.settings.catchup and {} or history.gaps) do
    local due = gap.to > now and gap.from < done and rules.next(entry.rule, math.max(now, gap.from))
    if due and due <= gap.to then
      return due
    end
  end
  return rules.next(entry.rule, done)
end

---A cron that replaces one with the same rule goes on from where that one is.
---@param history timer.CronHistory
---@param rule any A rule, or its text.
---@param now number
---@param old_entry timer.CronEntry?
---@param old_due number?
---@return number? due
---@return timer.CronEntry|string? entry Or why the rule is refused. Both are nil if it has ended.
function cron.add(history, rule, now, old_entry, old_due)
  local reason
  rule, reason = rules.from(rule)
  if rule and old_entry and old_entry.rule.identity == rule.identity then
    history.rules[rule] = true
    return old_due,
      {
        rule = rule,
        done_until = old_entry.done_until,
        era = old_entry.era,
        moved = old_entry.moved,
        is_moved = old_entry.is_moved,
      }
  end
  local due = rule and rules.next(rule, now)
  if rule and not due and rule.has_end then
    return nil
  elseif not (rule and due) then
    return nil, reason or "the rule does not occur again before the year 10000"
  end
  history.rules[rule] = true
  return due, { rule = rule, done_until = 0, era = 0 }
end

---Notes a call for the occurrence `due`, and returns the next.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param now number
---@param due number
---@return integer?
function cron.called(entry, history, now, due)
  now = entry.rule.settings.catchup and math.min(due, entry.is_moved and entry.moved or due)
    or math.max(now, due)
  entry.is_moved = nil
  local next_due = cron.replan(entry, history, now)
  entry.done_until, entry.era = math.max(done_until(history, entry), now), history.era
  history.last_call = math.max(history.last_call, now)
  return next_due
end

---Notes that `shorten` is moving a timer from `date`.
---@param entry timer.CronEntry
---@param date number
function cron.moving(entry, date)
  if not entry.is_moved then
    entry.moved = math.floor(date)
    entry.is_moved = true
  end
end

---The wall time of the last call of a cron whose next is at `date`; nil if it has no end.
---@param entry timer.CronEntry
---@param date number
---@return number?
function cron.ends_at(entry, date)
  local last = entry.rule.has_end and rules.previous(entry.rule, math.huge)
  return last and (entry.is_moved and entry.moved >= last and date or math.max(last, date)) or nil
end

---The second of a cron's last call, for a save; nil if it has made none.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@return integer?
function cron.last_call(entry, history)
  local done = math.floor(done_until(history, entry))
  return done > 0 and done or nil
end

---A date that is before the save's, or long before the last call, has been put back.
---@param history timer.CronHistory
---@param rule timer.Rule
---@param saved { at: integer, done: integer, due: integer, moved: integer?, is_moved: true? }
---@param now number
---@return timer.CronEntry
---@return integer due
function cron.restore(history, rule, saved, now)
  local is_corrected = saved.done - now > WEEK
  local entry = {
    rule = rule,
    done_until = is_corrected and 0 or saved.done,
    era = history.era,
    moved = saved.moved,
    is_moved = saved.is_moved,
  }
  local replanned = (is_corrected or now < saved.at) and cron.replan(entry, history, now)
  history.rules[rule] = true
  return entry, math.min(saved.due, replanned or saved.due)
end

---What is left of the gaps once the time up to `lived_to` has been lived through.
---@param history timer.CronHistory
---@param lived_to number
---@return { from: number, to: number }[]
local function remaining_gaps(history, lived_to)
  local gaps = {}
  for index = math.max(#history.gaps - MOST_GAPS, 1), #history.gaps do
    local from, to = history.gaps[index].from, history.gaps[index].to
    if from < history.lived_from then
      gaps[#gaps + 1] = { from = from, to = math.min(to, history.lived_from) }
    end
    if to > math.max(lived_to, history.lived_from) then
      gaps[#gaps + 1] = { from = math.max(from, lived_to, history.lived_from), to = to }
    end
  end
  return gaps
end

---False if no rule occurs after `from` and up to `to`.
---@param history timer.CronHistory
---@param from number
---@param to number
---@return boolean
local function may_occur(history, from, to)
  if math.floor(from) == math.floor(to) then
    return false
  end
  local asked = 0
  for rule in pairs(history.rules) do
    asked = asked + 1
    if asked > MOST_RULES_TO_ASK or (rules.next(rule, from) or math.huge) <= to then
      return true
    end
  end
  return false
end

---Notes a step of the date. True if the timers must plan again.
---@param history timer.CronHistory
---@param from number
---@param to number
---@param afresh boolean
---@return boolean
function cron.step(history, from, to, afresh)
  if afresh or math.max(from, history.last_call) - to > WEEK then
    history.gaps, history.era, history.last_call = {}, history.era + 1, 0
    history.lived_from, history.lived_until = to, to
    return true
  end
  local gaps, lived_until = remaining_gaps(history, from), math.max(history.lived_until, from)
  if to > lived_until then
    gaps[#gaps + 1] = { from = lived_until, to = to }
  end
  local must_plan = to < from and may_occur(history, to, from)
  history.gaps, history.lived_from, history.lived_until = gaps, to, math.max(lived_until, to)
  return must_plan
end

return cron
