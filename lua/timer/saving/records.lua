-- The numbers and flags of a save's head, its timers and its cooldowns: the limits of each, and how
-- they must fit together. docs/format.md says what they mean. The C module takes them as they are.
local fields = require "timer.saving.fields"
local limits = require "timer.limits"

local damaged, type = fields.damaged, type

local MOST_MS = limits.DELAY_MS

---@alias timer.Limits { least: number, most: number, is_flag?: true, has_fraction?: true }

local FLAG = { least = 1, most = 0, is_flag = true }
local SECOND = { least = 0, most = limits.LAST_SECOND }
local MILLIONTHS = { least = 0, most = 999999 }
local SPAN, PERIOD = { least = 0, most = MOST_MS }, { least = 1, most = MOST_MS }
local RANK, COUNT = { least = 1, most = limits.RECORDS }, { least = 1, most = limits.TIMES }
local LEFT = { least = -MOST_MS, most = MOST_MS }
local LEFT_NS = { least = 0, most = 1000000, has_fraction = true }

---A form lists each field's name, and then its limits.
-- stylua: ignore
local records = {
  HEAD = { "at", SECOND, "at_us", MILLIONTHS, "phase_ns", MILLIONTHS, "ahead", SECOND, "ahead_us", MILLIONTHS },
  TIMER = {
    "order", RANK, "added", RANK,
    "date", SECOND, "date_us", MILLIONTHS,
    "left", LEFT, "left_ns", LEFT_NS,
    "late", SPAN, "late_ns", MILLIONTHS,
    "period", PERIOD, "period_ns", MILLIONTHS, "times", COUNT,
    "duration", SPAN, "duration_ns", MILLIONTHS, "duration_us", MILLIONTHS,
    "catchup", FLAG, "paused", FLAG, "soon", FLAG,
  },
  COOLDOWN = {
    "left", LEFT, "left_ns", LEFT_NS,
    "period", PERIOD, "period_ns", MILLIONTHS, "charges", COUNT,
    "made_period", PERIOD, "made_period_ns", MILLIONTHS, "made_charges", COUNT,
  },
}

---For a value that is no number within its limits. It may be a flag, or a null.
---@param reader timer.Reader
---@param record table
---@param name string
---@param allowed timer.Limits
---@return true?
local function read_other(reader, record, name, allowed)
  if allowed.is_flag then
    return fields.flag(reader, record, name) or nil
  elseif not fields.is_null(record[name]) then
    local kind = allowed.has_fraction and "number" or "whole number"
    damaged(reader, name, ("is not a %s within its limits"):format(kind))
  end
end

---Copies the fields of a form that a stored record has.
---@param reader timer.Reader
---@param record table
---@param form any[]
---@param copy table
---@return any copy
function records.read(reader, record, form, copy)
  for index = 1, #form, 2 do
    local name = form[index]
    local value = record[name]
    if value ~= nil then
      local allowed = form[index + 1]
      local is_within = type(value) == "number" and value >= allowed.least and value <= allowed.most
      copy[name] = is_within and (value % 1 == 0 or allowed.has_fraction) and value
        or read_other(reader, record, name, allowed)
    end
  end
  return copy
end

---@param whole number
---@param nanoseconds number?
---@return number
local function ms_of(whole, nanoseconds) return whole + (nanoseconds or 0) / 1e6 end

---@param reader timer.Reader
---@param timer timer.PlannedTimer
local function check_countdown(reader, timer)
  if not timer.left then
    damaged(reader, "left", "is missing")
  elseif timer.period and ms_of(timer.period, timer.period_ns) > MOST_MS then
    damaged(reader, "period", "is past its limit")
  elseif not timer.period and (timer.times or timer.catchup) then
    damaged(reader, "period", "is missing")
  elseif not timer.period then
    timer.period_ns = nil
  end
end

---Checks a timer once `migrate` has seen it, and gives it what stands in for an absent field.
---@param reader timer.Reader At its position.
---@param timer timer.PlannedTimer
---@param count integer Of the saved timers.
---@param orders table<integer, true> Those that are taken.
function records.settle_timer(reader, timer, count, orders)
  local order, date = timer.order or damaged(reader, "order", "is missing"), timer.date
  if order > count or (timer.added or 0) > count then
    damaged(reader, "order", "is not a whole number within its limits")
  elseif orders[order] then
    damaged(reader, "order", "is another timer's too")
  elseif date then
    timer.added = timer.added or reader.position
  else
    check_countdown(reader, timer)
  end
  orders[order] = true
  if not timer.duration and (date or not timer.period) then
    timer.duration = math.max(date and date - reader.at or timer.left, 0)
  end
end

---The same for a cooldown.
---@param reader timer.Reader
---@param cooldown timer.PlannedCooldown
function records.settle_cooldown(reader, cooldown)
  local period, charges, left = cooldown.period, cooldown.charges, cooldown.left
  if not (period and charges and left and left >= 0) then
    damaged(reader, "period, charges or left", "is missing, or negative")
  elseif (cooldown.made_period == nil) ~= (cooldown.made_charges == nil) then
    damaged(reader, "made_period or made_charges", "is missing")
  elseif
    math.max(charges * ms_of(period, cooldown.period_ns), ms_of(left, cooldown.left_ns)) > MOST_MS
  then
    damaged(reader, "charges", "take past the limit of 100 years to refill")
  end
  cooldown.made = records.rate_of(cooldown, cooldown.made_period and "made_" or "")
end

---@alias timer.Rate { period: number, period_ns: number?, charges: number }

---@param cooldown table Its record.
---@param prefix ""|"made_" For its present values, or those that it was made with.
---@return timer.Rate
function records.rate_of(cooldown, prefix)
  return {
    period = cooldown[prefix .. "period"],
    period_ns = cooldown[prefix .. "period_ns"],
    charges = cooldown[prefix .. "charges"],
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
