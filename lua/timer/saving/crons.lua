-- A cron in the stored format: its rule, its options, and which occurrences it has fired for.
local core = require "timer.core"
local cron = require "timer.cron"
local fields = require "timer.saving.fields"
local iterate = require "timer.iterate"
local records = require "timer.saving.records"
local rules = require "timer.calendar.rules"
local zones = require "timer.calendar.zone"

local flag, text, whole = fields.flag, fields.text, fields.whole

local LAST_SECOND = require("timer.limits").LAST_SECOND

local crons = {}

---Replaces the entry in a record of a snapshot by the fields of the format.
---@param record table
---@param top timer.Group
function crons.write(record, top)
  local entry = record.cron
  local rule = entry.rule
  record.cron, record.rule = nil, rule.text
  record.zone, record.utc_offset = rule.zone.name, not rule.zone.name and rule.zone.fixed or nil
  for name, value in iterate.pairs(rule.settings) do
    record[name] = value
  end
  cron.save(entry, core.cron_history(top), record)
end

---@param reader timer.Reader
---@param record table
---@return timer.RuleSettings settings
---@return string? reason Why its zone is not known.
local function read_settings(reader, record)
  local name, offset =
    text(reader, record, "zone"), whole(reader, record, "utc_offset", -86400, 86400)
  local settings, reason = { zone = offset and zones.fixed(offset), is_stored = true }, nil
  if name then
    settings.zone, reason = zones.named(name, true)
  end
  settings.catchup = flag(reader, record, "catchup") or nil
  settings.both = flag(reader, record, "both") or nil
  settings.from = whole(reader, record, "from", 0, LAST_SECOND)
  settings.to = whole(reader, record, "to", 0, LAST_SECOND)
  settings.days = whole(reader, record, "days", 1, LAST_SECOND)
  return settings, reason
end

---@param reader timer.Reader
---@param record table
---@param date integer
---@return table saved For cron.restore.
local function read_progress(reader, record, date)
  local saved = {
    at = reader.at,
    date = date,
    done = whole(reader, record, "done", 0, LAST_SECOND),
    moved = whole(reader, record, "moved", 0, LAST_SECOND),
    first_missed = whole(reader, record, "first_missed", 0, LAST_SECOND),
    is_moved = flag(reader, record, "is_moved"),
  }
  if saved.is_moved and not saved.moved then
    fields.damaged(reader, "moved", "is missing")
  end
  return saved
end

---@param timer timer.PlannedTimer
---@param entry timer.CronEntry?
---@param date number? The one that it has planned.
local function set_plan(timer, entry, date)
  timer.cron = entry
  if date and date ~= timer.numbers.date then
    local numbers = records.copy(timer.numbers, records.TIMER)
    timer.numbers, numbers.date, numbers.date_us, numbers.soon = numbers, date, nil, nil
  end
end

---Gives a timer that is a cron its entry, or returns why its rule cannot be made.
---@param reader timer.Reader
---@param timer timer.PlannedTimer
---@param top timer.Group
---@return string? reason
local function restore(reader, timer, top)
  local record = timer.record
  local date = whole(reader, record, "date", 0, LAST_SECOND)
  local rule_text = date and text(reader, record, "rule")
  if not (date and rule_text) then
    return nil
  end
  local progress, settings, reason =
    read_progress(reader, record, date), read_settings(reader, record)
  local rule
  if not reason then
    rule, reason = rules.make(rule_text, settings)
  end
  if rule then
    set_plan(timer, cron.restore(core.cron_history(top), rule, progress, core.today(top)))
  end
  return reason
end

---@param reader timer.Reader
---@param timer timer.PlannedTimer
---@param top timer.Group
function crons.read(reader, timer, top)
  local reason = restore(reader, timer, top)
  if reason then
    local message = "the rule of timers[%d]: %s; %s"
    fields.refuse(reader, message:format(reader.position, reason, fields.ADVICE))
  end
end

---New text keeps the saved options, apart from a zone that it names itself.
---@param reader timer.Reader
---@param record table
---@param given any
---@return timer.Rule?
---@return string? reason
local function make_new_rule(reader, record, given)
  if type(given) ~= "string" then
    return rules.from(given)
  end
  local settings, reason = read_settings(reader, record)
  settings.is_stored = nil
  if rules.names_zone(given) then
    settings.zone, reason = nil, nil
  end
  if reason then
    return nil, reason
  end
  return rules.make(given, settings)
end

---Gives a saved cron another rule, as `set_cron` would have at the moment of the save. The old rule
---need not be valid any more. If the new one has ended, the timer is left with no `cron`.
---@param reader timer.Reader
---@param timer timer.PlannedTimer
---@param top timer.Group
---@param given any
---@return string? reason
function crons.replace(reader, timer, top, given)
  local rule, reason = make_new_rule(reader, timer.record, given)
  if not rule then
    return reason
  end
  restore(reader, timer, top)
  local now = math.min(reader.at, core.today(top))
  local due, entry =
    cron.add(core.cron_history(top), rule, now, nil, nil, timer.cron, timer.numbers.date)
  if type(entry) == "string" then
    return entry
  end
  set_plan(timer, entry, due)
end

return crons
