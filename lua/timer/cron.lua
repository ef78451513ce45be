-- Which occurrence a cron timer waits for next. The C module calls these functions, with wall times
-- in seconds, and moves the timers.
--
-- When the date is put back, no occurrence up to a timer's last call runs again. The exception is
-- the "gaps": stretches of time that a forward step jumped over, and that have not been lived
-- through. After such a step a cron fires once, for the last occurrence in the gap, and remembers
-- which that was. A cron with `catchup` has no gaps: it makes the calls that a step jumps over.
local core = require "timer.core"
local iterate = require "timer.iterate"
local rules = require "timer.calendar.rules"

local WEEK, MOST_GAPS, NEW = 7 * 86400, 32, {}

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
---@field era integer The rest counts only in this era of the history.
---@field done_until number The wall time of its last call.
---@field moved integer|false An occurrence that does not come: `shorten` has moved it, or the rule
---that this one replaced has stood for it.
---@field is_moved boolean The timer's date stands for that occurrence.
---@field first_missed? number It waits to fire once for the occurrences from this one on.
---@field whole_until? number The gaps up to this wall time do not count for it.
---@field fired? table<number, true> The occurrences in gaps that it has fired for.

local cron = {}

---@param now number
---@return timer.CronHistory
function cron.new_history(now)
  local used = setmetatable({}, { __mode = "k" })
  return { rules = used, gaps = {}, lived_from = now, lived_until = now, last_call = 0, era = 0 }
end

---@param history timer.CronHistory
---@param rule timer.Rule
---@param state table The other fields, where they are not a new timer's.
---@return timer.CronEntry
local function new_entry(history, rule, state)
  history.rules[rule] = true
  local entry = { rule = rule, era = state.era or history.era, done_until = state.done_until or 0 }
  entry.moved, entry.is_moved = state.moved or false, state.is_moved or false
  entry.first_missed, entry.whole_until, entry.fired =
    state.first_missed, state.whole_until, state.fired
  return entry
end

---After a correction of the date, a cron starts afresh.
---@param entry timer.CronEntry
---@param history timer.CronHistory
local function follow_era(entry, history)
  if entry.era ~= history.era then
    entry.era, entry.done_until, entry.first_missed = history.era, 0, nil
    entry.moved, entry.is_moved, entry.whole_until, entry.fired = false, false, nil, nil
  end
end

---The first occurrence after `from` and up to `to` that has not fired.
---@param entry timer.CronEntry
---@param from number
---@param to number
---@return integer?
local function first_unfired(entry, from, to)
  from = math.max(from, entry.whole_until or from)
  local due = from < to and rules.next(entry.rule, from) or nil
  while due and due <= to and entry.fired and entry.fired[due] do
    due = rules.next(entry.rule, due)
  end
  return due and due <= to and due or nil
end

---The last occurrence up to `now` that has not run, given that `first` is one.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param first integer
---@param now number
---@return integer?
local function last_missed(entry, history, first, now)
  local last = rules.previous(entry.rule, now)
  for index = (last or 0) <= entry.done_until and #history.gaps or 0, 1, -1 do
    local gap = history.gaps[index]
    last = rules.previous(entry.rule, math.min(now, gap.to))
    while last and entry.fired and entry.fired[last] do
      last = rules.previous(entry.rule, last - 1)
    end
    if last and last > gap.from then
      break
    end
  end
  return math.max(last or first, first)
end

---Those of more than a week ago are dropped, since a step back to them starts a new era.
---@param entry timer.CronEntry
---@param due number
local function note_fired_in_gap(entry, due)
  local fired = entry.fired or {}
  for old in iterate.pairs(fired) do
    fired[old] = old >= due - WEEK or nil
  end
  entry.fired, fired[due] = fired, true
end

---The first occurrence after `now` that has not run; nil if there is none, or the timer was moved.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param now number
---@return integer?
function cron.replan(entry, history, now)
  follow_era(entry, history)
  if entry.is_moved then
    return nil
  end
  local done = entry.done_until
  now = math.max(now, entry.moved or now)
  if done <= now then
    return rules.next(entry.rule, now)
  end
  for _, gap in ipairs(entry.rule.settings.catchup and {} or history.gaps) do
    local due = gap.from < done and first_unfired(entry, math.max(now, gap.from), gap.to)
    if due then
      return due
    end
  end
  return rules.next(entry.rule, done)
end

---True if the key's last cron has already fired this rule's last occurrence, early.
---@param rule timer.Rule
---@param group timer.Group?
---@param key timer.Key?
---@return boolean
local function has_ended_early(rule, group, key)
  local link = group and rule.has_end and core.link_of(group)
  local moved = link and link.ended_crons and link.ended_crons[key]
  return moved and moved == rules.previous(rule, math.huge) or false
end

---@param rule timer.Rule
---@param time any
---@return integer
local function day_of(rule, time) return math.floor((time + rule.zone.offset(time)) / 86400) end

---Of two that are equally near, it is the one on the same day. So a move by 12 hours can be undone.
---@param rule timer.Rule
---@param date number
---@param earliest number Only occurrences after this count.
---@return integer?
local function nearest_occurrence(rule, date, earliest)
  local after = rules.next(rule, date - 1)
  local before = after ~= date and rules.previous(rule, date)
  if not before or before <= earliest then
    return after
  end
  local lead = (after or math.huge) - date - (date - before)
  return (lead > 0 or lead == 0 and day_of(rule, date) ~= day_of(rule, after)) and before or after
end

---A daily reset that moves to another hour must be neither doubled nor lost. So the new rule's
---occurrences stand for the old one's nearest, if the two keep step. Returns the one that is next,
---which may be past, and the one before it.
---@param rule timer.Rule
---@param old timer.CronEntry
---@param old_due number
---@return integer? due
---@return integer? covered
local function take_over(rule, old, old_due)
  local old_next = old.is_moved and old.moved or old_due
  local old_last = rules.previous(old.rule, old_next - 1)
  local covered = old_last and nearest_occurrence(rule, old_last, -1)
  local due = covered and rules.next(rule, covered)
  return due == nearest_occurrence(rule, old_next, -1) and due or nil, covered
end

---A cron that replaces one with the same rule goes on from where that one is. So does a cron with
---`catchup` that replaces another, as far as it can.
---@param history timer.CronHistory
---@param rule any A rule, or its text.
---@param now number
---@param group timer.Group? With the key, if it has one.
---@param key timer.Key?
---@param old_entry timer.CronEntry?
---@param old_due number?
---@return number? due
---@return timer.CronEntry|string? entry Or why the rule is refused. Both are nil if it has ended.
function cron.add(history, rule, now, group, key, old_entry, old_due)
  local reason
  rule, reason = rules.from(rule)
  if rule and old_entry and old_entry.rule.identity == rule.identity then
    return old_due, new_entry(history, rule, old_entry)
  end
  if rule and rule.settings.catchup and old_entry and old_entry.rule.settings.catchup then
    local due, covered = take_over(rule, old_entry, old_due --[[@as number]])
    if due then
      return due, new_entry(history, rule, { moved = covered })
    end
  end
  local due = rule and rules.next(rule, now)
  if rule and rule.has_end and (not due or has_ended_early(rule, group, key)) then
    return nil
  elseif not (rule and due) then
    return nil, reason or "the rule does not occur again before the year 10000"
  end
  return due, new_entry(history, rule, NEW)
end

---The timer has come due for the date `due`, and the calls can reach the date `now`.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param now number
---@param due number
---@return integer? date To wait for next; nil if it ends.
---@return boolean fires False if it has missed later occurrences, and first moves to the last.
---@return number? first_missed
function cron.called(entry, history, now, due)
  follow_era(entry, history)
  local catches_up, first_missed = entry.rule.settings.catchup, entry.first_missed
  local reached = catches_up and entry.is_moved and math.min(due, entry.moved or due) or due
  entry.is_moved = false
  local next_due = cron.replan(entry, history, reached)
  if not catches_up and next_due and next_due <= now then
    entry.first_missed = math.min(first_missed or due, due)
    return last_missed(entry, history, next_due, now), false
  elseif catches_up then
    entry.whole_until = reached
  elseif due <= history.lived_from and history.gaps[1] then
    note_fired_in_gap(entry, due)
  end
  reached = catches_up and reached or math.max(now, due)
  entry.done_until, entry.first_missed = math.max(entry.done_until, reached), nil
  entry.moved = entry.moved and entry.moved > reached and entry.moved
  history.last_call = math.max(history.last_call, reached)
  return next_due, true, first_missed and math.min(first_missed, due)
end

---A cron is making its last call. If that is early, its key remembers, for the next `set_cron`.
---@param _ any Its name.
---@param key timer.Key?
---@param group timer.Group?
---@param entry timer.CronEntry
function cron.ended(_, key, group, entry)
  if key and entry.moved then
    local link = core.link_of(group, true)
    link.ended_crons = link.ended_crons or {}
    link.ended_crons[key] = entry.moved
  end
end

---The wall time of the last call of a cron whose next is at `date`; nil if it has no end.
---@param entry timer.CronEntry
---@param date number
---@return number?
function cron.ends_at(entry, date)
  local last = entry.rule.has_end and rules.previous(entry.rule, math.huge)
  return last and (entry.is_moved and (entry.moved or 0) >= last and date or math.max(last, date))
    or nil
end

---Writes what a saved cron needs besides its rule and its date.
---@param entry timer.CronEntry
---@param history timer.CronHistory
---@param record table
function cron.save(entry, history, record)
  if entry.era == history.era then
    record.done = entry.done_until >= 1 and math.floor(entry.done_until) or nil
    record.first_missed = entry.first_missed and math.floor(entry.first_missed)
    record.moved, record.is_moved = entry.moved or nil, entry.is_moved or nil
  end
end

---The local zone, or a zone's rules, may have changed since the save. The occurrence nearest to the
---saved date then stands for it, so that the day's call is neither doubled nor skipped.
---
---A date that is before the save's has been put back. This scheduler's gaps so far are not the
---timer's, which may have lived through them elsewhere.
---@param history timer.CronHistory
---@param rule timer.Rule
---@param saved table Its `date`, what cron.save wrote, and the second `at` which.
---@param now number
---@return timer.CronEntry
---@return integer? new_date If it is not the saved one.
function cron.restore(history, rule, saved, now)
  local is_corrected = math.max(saved.at, saved.done or 0) - now > WEEK
  saved.done_until, saved.whole_until = saved.done, math.max(saved.done or now, now)
  local entry, date = new_entry(history, rule, is_corrected and NEW or saved), saved.date
  if not entry.is_moved then
    date = nearest_occurrence(rule, date, math.max(saved.done or saved.at, saved.moved or 0))
      or date
  end
  date =
    math.min(date, (is_corrected or now < saved.at) and cron.replan(entry, history, now) or date)
  return entry, date ~= saved.date and date or nil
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
  for rule in iterate.pairs(history.rules) do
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
