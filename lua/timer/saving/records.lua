-- The numbers and flags of a save's head, its timers and its cooldowns: the limits of each, and how
-- they must fit together. docs/format.md says what they mean. The C module takes them as they are.
local core = require "timer.core"
local fields = require "timer.saving.fields"
local iterate = require "timer.iterate"
local limits = require "timer.limits"
local options = require "timer.options"

local damaged, getmetatable, type = fields.damaged, getmetatable, type

local MOST_MS = limits.DELAY_MS

---@alias timer.Limits { least: number, most: number, wanted?: string }

local FLAG = { least = 1, most = 0, wanted = "a boolean" }
local SECOND = { least = 0, most = limits.LAST_SECOND }
local MILLIONTHS = { least = 0, most = 999999 }
local SPAN, PERIOD = { least = 0, most = MOST_MS }, { least = 1, most = MOST_MS }
local RANK, COUNT = { least = 1, most = limits.RECORDS }, { least = 1, most = limits.TIMES }
local LEFT = { least = -MOST_MS, most = MOST_MS }
local LEFT_NS = { least = 0, most = 1000000, wanted = "a number from 0 to 1000000" }

---@alias timer.Form table<string, timer.Limits> The fields that one kind of record may have.

-- stylua: ignore
local records = {
  HEAD = {
    at = SECOND, at_us = MILLIONTHS, phase_ns = MILLIONTHS,
    ahead = SECOND, ahead_us = MILLIONTHS,
  },
  TIMER = {
    order = RANK, added = RANK,
    date = SECOND, date_us = MILLIONTHS,
    left = LEFT, left_ns = LEFT_NS,
    late = SPAN, late_ns = MILLIONTHS,
    period = PERIOD, period_ns = MILLIONTHS, times = COUNT,
    duration = SPAN, duration_ns = MILLIONTHS, duration_us = MILLIONTHS,
    catchup = FLAG, paused = FLAG, soon = FLAG,
  },
  COOLDOWN = {
    left = LEFT, left_ns = LEFT_NS,
    period = PERIOD, period_ns = MILLIONTHS, charges = COUNT,
    made_period = PERIOD, made_period_ns = MILLIONTHS, made_charges = COUNT,
  },
}

-- Few timers have options. Reading their numbers also finds out whether they may have any.
local OPTION = { least = 1, most = 0 }
for name in iterate.pairs(options.checks) do
  records.TIMER[name], records.TIMER[name .. "_hex"] = OPTION, OPTION
end

---@param value any
---@param allowed timer.Limits
---@return boolean
local function is_absent(value, allowed)
  return fields.is_null(value) or value == false and allowed == FLAG
end

---The fields of a form that a stored record has, without nulls, and with whole numbers as integers.
---@param record table
---@param form timer.Form
---@return table
function records.copy(record, form)
  local copy = {}
  for name, allowed in iterate.next, form do
    local value = record[name]
    if not is_absent(value, allowed) then
      copy[name] = core.to_whole(value) or value
    end
  end
  return copy
end

---Checks the fields of a form. A record has few of them, so it is quicker to go through its own.
---@param reader timer.Reader
---@param stored table
---@param form timer.Form
---@return table numbers The stored record, which must not be changed; or a copy, if that has a null
---or a metatable, or if `migrate` is to run.
---@return true? has_options
function records.read(reader, stored, form)
  local record, has_options = stored, nil
  if reader.migrates or getmetatable(stored) then
    record = records.copy(stored, form)
  end
  for name, value in iterate.next, record do
    local allowed = form[name]
    -- stylua: ignore
    if allowed
      and not (type(value) == "number" and value >= allowed.least and value <= allowed.most
        and (allowed == LEFT_NS or value % 1 == 0))
      and not (value == true and allowed == FLAG)
    then
      if is_absent(value, allowed) then
        return records.read(reader, records.copy(record, form), form)
      end
      local wanted = allowed.wanted or "a whole number within its limits"
      has_options = allowed == OPTION or damaged(reader, name, "is not " .. wanted)
    end
  end
  return record, has_options
end

---@param whole number
---@param nanoseconds number?
---@return number
local function ms_of(whole, nanoseconds) return whole + (nanoseconds or 0) / 1e6 end

---A keyed one-shot that has no duration gets the time that was left at the save.
---@param reader timer.Reader
---@param timer timer.PlannedTimer
local function give_duration(reader, timer)
  local numbers = records.copy(timer.numbers, records.TIMER)
  numbers.duration = math.max(numbers.date and numbers.date - reader.at or numbers.left, 0)
  timer.numbers = numbers
end

---Checks how a timer's numbers fit together, once `migrate` has seen it.
---@param reader timer.Reader At its position.
---@param timer timer.PlannedTimer
---@param count integer Of the saved timers.
---@param orders boolean[] Which are taken.
function records.settle_timer(reader, timer, count, orders)
  local numbers = timer.numbers
  local order, period = numbers.order or damaged(reader, "order", "is missing"), numbers.period
  if order > count or (numbers.added or 0) > count then
    damaged(reader, "order", "is not a whole number within its limits")
  elseif orders[order] then
    damaged(reader, "order", "is another timer's too")
  elseif numbers.duration == MOST_MS and (numbers.date or (numbers.duration_ns or 0) > 0) then
    damaged(reader, "duration", "is past its limit")
  elseif numbers.date then
    period = nil
  elseif not numbers.left then
    damaged(reader, "left", "is missing")
  elseif
    period == MOST_MS and (numbers.period_ns or 0) > 0
    or not period and (numbers.times or numbers.catchup)
  then
    damaged(reader, "period", "is missing, or past its limit")
  end
  orders[order] = true
  if not (period or numbers.duration) and timer.key and not timer.cron then
    give_duration(reader, timer)
  end
end

---The same for a cooldown.
---@param reader timer.Reader
---@param cooldown timer.PlannedCooldown
function records.settle_cooldown(reader, cooldown)
  local numbers = cooldown.numbers
  local period, charges, left = numbers.period, numbers.charges, numbers.left
  if not (period and charges and left and left >= 0) then
    damaged(reader, "period, charges or left", "is missing, or negative")
  elseif (numbers.made_period == nil) ~= (numbers.made_charges == nil) then
    damaged(reader, "made_period or made_charges", "is missing")
  elseif
    math.max(charges * ms_of(period, numbers.period_ns), ms_of(left, numbers.left_ns)) > MOST_MS
  then
    damaged(reader, "charges", "take past the limit of 100 years to refill")
  end
  cooldown.made = numbers.made_period and records.made_with(numbers) or numbers
end

---@alias timer.Rate { period: number, period_ns: number?, charges: number }

---@param numbers table A cooldown's.
---@return timer.Rate
function records.made_with(numbers)
  return {
    period = numbers.made_period,
    period_ns = numbers.made_period_ns,
    charges = numbers.made_charges,
  }
end

---A period that was saved with frames, or without, may differ by the last digit.
---@param one timer.Rate
---@param other timer.Rate
---@param fps integer Of the scheduler, or 0.
---@return boolean
function records.is_same_rate(one, other, fps)
  local apart_ns = (one.period - other.period) * 1e6 + (one.period_ns or 0) - (other.period_ns or 0)
  return one.charges == other.charges and math.abs(apart_ns) < 1.5 * (fps > 0 and 1000 / fps or 1)
end

return records
