-- Crontab text to the sets of values that each field allows.
local civil = require "timer.calendar.civil"
local dialects = require "timer.calendar.dialects"
local iterate = require "timer.iterate"
local names = require "timer.calendar.words"
local read_daily = require "timer.calendar.daily"
local typed = require "timer.text"

local lower = typed.lower

---@alias timer.Allowed table<integer|"last", true>

---@class timer.Fields
---@field second timer.Allowed
---@field minute timer.Allowed
---@field hour timer.Allowed
---@field day timer.Allowed
---@field month timer.Allowed
---@field weekday timer.Allowed Sunday is 0.
---@field year? timer.Allowed
---@field every_days? integer Only days that are a multiple of this ...
---@field first_day? integer ... from this day number.
---@field weeks table<integer, timer.Allowed> For a weekday, which of them in the month.
---@field either_day boolean Both day fields are restricted, so one match is enough.
---@field real_time boolean It runs by real time through a clock change, not once for each reading.
---@field text string Its fields, in one spelling.

---@class timer.FieldKind
---@field key string
---@field title string
---@field least integer
---@field most integer
---@field names? table<string, integer>
---@field wraps? true Its ranges may go round the end.

---@type timer.FieldKind[]
local KINDS = {
  { key = "second", title = "second", least = 0, most = 59 },
  { key = "minute", title = "minute", least = 0, most = 59 },
  { key = "hour", title = "hour", least = 0, most = 23, wraps = true },
  { key = "day", title = "day of month", least = 1, most = 31 },
  {
    key = "month",
    title = "month",
    least = 1,
    most = 12,
    names = names.MONTHS,
    wraps = true,
  },
  {
    key = "weekday",
    title = "day of week",
    least = 0,
    most = 7,
    names = names.WEEKDAYS,
    wraps = true,
  },
  { key = "year", title = "year", least = 1970, most = 9999 },
}

local NOT_A_TIME = " is not a time of day such as '05:00', '00:00,12:00' or 'Mon,Thu 19:00'"

local SHORTHANDS = {
  ["@yearly"] = "0 0 1 1 *",
  ["@annually"] = "0 0 1 1 *",
  ["@monthly"] = "0 0 1 * *",
  ["@weekly"] = "0 0 * * 0",
  ["@daily"] = "0 0 * * *",
  ["@midnight"] = "0 0 * * *",
  ["@hourly"] = "0 * * * *",
}

---@param text string
---@param least integer
---@param most integer
---@return integer?
local function whole_number(text, least, most)
  local number = text:find "^[0-9]+$" and tonumber(text)
  return number and number >= least and number <= most and math.floor(number) or nil
end

---@param kind timer.FieldKind
---@param text string
---@return integer?
local function parse_value(kind, text)
  return whole_number(text, kind.least, kind.most) or kind.names and kind.names[text]
end

---The first and last value of "*", "a" or "a-b". The last may lie in the next cycle.
---@param kind timer.FieldKind
---@param text string
---@param open boolean A step follows, so "a" runs to the end of the field.
---@param size integer
---@return integer? first
---@return integer? last
local function parse_range(kind, text, open, size)
  local top = kind.least + size - 1
  if text == "*" or text == "?" then
    return kind.least, top
  end
  local from, to = text:match "^(.-)%-(.*)$"
  local first, last = parse_value(kind, from or text), parse_value(kind, to or text)
  if not (first and last) then
    return nil
  elseif not to and open then
    return first > top and first - size or first, top
  end
  return first, last < first and kind.wraps and last + size or last
end

---Adds one item of a list to `allowed`, or says what is wrong with it.
---@param kind timer.FieldKind
---@param item string
---@param allowed timer.Allowed
---@return string? reason
local function parse_values(kind, item, allowed)
  local size = kind.key == "weekday" and 7 or kind.most - kind.least + 1
  local range, step_text = item:match "^(.-)/(.*)$"
  local step = whole_number(step_text or "1", 1, size)
  local first, last = parse_range(kind, range or item, range ~= nil, size)
  if not (first and last) then
    return ("is not made of %s from %d to %d"):format(
      kind.names and "names or numbers" or "numbers",
      kind.least,
      kind.most
    )
  elseif not step then
    return ("needs a step from 1 to %d"):format(size)
  elseif last < first then
    return "runs backwards; write it as two ranges"
  end
  for value = first, last, step do
    allowed[(value - kind.least) % size + kind.least] = true
  end
end

---As above, for any item: "L", "FRI#3" and "FRIL" too.
---@param kind timer.FieldKind
---@param item string
---@param fields timer.Fields
---@return string? reason
local function parse_item(kind, item, fields)
  local name, week = item:match "^([a-z]+)#(.*)$"
  local weekday = kind.key == "weekday" and kind.names[name or item:match "^([a-z]+)l$"]
  if item == "l" and kind.key == "day" then
    fields.day.last = true
  elseif not weekday then
    return dialects.refuse_item(kind.key, item) or parse_values(kind, item, fields[kind.key])
  elseif week and not whole_number(week, 1, 5) then
    return "needs a week from 1 to 5"
  else
    fields.weeks[weekday] = fields.weeks[weekday] or {}
    fields.weeks[weekday][week and whole_number(week, 1, 5) or "last"] = true
  end
end

---@param kind timer.FieldKind
---@param text string
---@param fields timer.Fields
---@return string? reason
local function parse_field(kind, text, fields)
  fields[kind.key] = {}
  for item in (text .. ","):gmatch "([^,]*)," do
    local reason = parse_item(kind, lower(item), fields)
    if reason then
      return kind.title .. " field: " .. typed.quote(item == "" and text or item) .. " " .. reason
    end
  end
end

---Every date that exists falls on every weekday in time. Every seventh day is always the same
---weekday.
---@param fields timer.Fields
---@return boolean
local function can_occur(fields)
  local only = fields.every_days and fields.every_days % 7 == 0 and civil.weekday(fields.first_day)
  for month in iterate.pairs(fields.month) do
    for year = 2000, 2001 do
      local length = civil.month_length(year, month --[[@as integer]])
      for case = 0, 7 * length - 1 do
        local weekday = math.floor(case / length)
        if
          (only or weekday) == weekday
          and civil.day_matches(fields, case % length + 1, length, weekday)
        then
          return true
        end
      end
    end
  end
  return false
end

---@param text string
---@return string[]
local function split(text)
  local words = {}
  for word in text:gmatch "[^ \t-\r]+" do
    words[#words + 1] = word
  end
  return words
end

---Why text that is no time of day cannot be crontab text either, if that shows without its fields.
---@param text string
---@return string? reason
local function refuse_text(text)
  local strange = text:match "[^ -~\t-\r][\128-\191]*"
  if strange then
    return ("the rule has the character %s, which no field takes"):format(typed.quote(strange))
  end
  return dialects.refuse_rule(split(lower(text)))
    or text:find ":" and typed.quote(text) .. NOT_A_TIME
    or nil
end

---@param text string
---@return string[]? words Five, six or seven.
---@return string? reason
local function find_words(text)
  local words, daily, reason = split(text), read_daily(text)
  reason = reason or not daily and refuse_text(text) or nil
  if daily or reason then
    return daily, reason
  elseif #words == 1 and words[1]:find "^@" then
    local meaning = SHORTHANDS[lower(words[1])]
    return meaning and split(meaning), "unknown shorthand " .. typed.quote(words[1])
  end
  return #words >= 5 and #words <= 7 and words or nil,
    ("5 fields expected, or 6 with seconds first, or 7 with the year last; got %d"):format(#words)
end

---@param word string
---@return boolean
local function starts_open(word) return word:find "^[*?]" ~= nil end

---@param hours timer.Allowed
---@return boolean
local function has_every_hour(hours)
  for hour = 0, 23 do
    if not hours[hour] then
      return false
    end
  end
  return true
end

---Takes off a closing comment, and the spaces after commas.
---@param text string
---@return string?
---@return string? reason
local function tidy(text)
  local before, comment = text:match "^(.-)[ \t]#(.*)$"
  if before and before:find "[A-Za-z][ \t]*$" and (comment .. " "):find "^[1-5][ ,]" then
    return nil,
      "a space before '#' is ambiguous: write FRI#3 for the third Friday, or '# 3' for a comment"
  end
  return ((before or text):gsub(",[ \t]+", ","))
end

---@param words string[] Six or seven.
---@param fields timer.Fields
---@return string? reason
local function parse_fields(words, fields)
  if words[4] == "0/1" then -- which people who come from Quartz write for every day
    words[4] = "*"
  end
  if words[7] == "*" then
    words[7] = nil
  end
  for position, word in ipairs(words) do
    local reason = parse_field(KINDS[position], word, fields)
    if reason then
      return reason
    end
  end
  fields.text = lower(table.concat(words, " "))
  fields.real_time = starts_open(words[2]) or starts_open(words[3]) or has_every_hour(fields.hour)
end

---@param given string
---@param days { both: boolean?, every: integer?, first: integer? } The options that choose days.
---@param is_stored? boolean It comes from a save, and keeps the meaning that it had.
---@return timer.Fields?
---@return string? reason
return function(given, days, is_stored)
  local text, reason = tidy(given)
  local words
  if text then
    words, reason = find_words(text)
  end
  if not words then
    return nil, reason
  end
  local has_seconds = #words > 5
  local fields = {
    weeks = {},
    every_days = days.every,
    first_day = days.first,
  }
  if not has_seconds then
    table.insert(words, 1, "0")
  end
  reason = parse_fields(words, fields)
  fields.either_day = not (days.both or starts_open(words[4]) or starts_open(words[6]))
  reason = reason
    or not is_stored and dialects.refuse_ambiguous(
      words,
      has_seconds and fields.either_day and days.both == nil
    )
    or nil
  if reason or not can_occur(fields) then
    return nil,
      reason or ("the rule can never occur: no day '%s' in month '%s' is weekday '%s'%s"):format(
        words[4],
        words[5],
        words[6],
        days.every and " and one of its 'days'" or ""
      )
  end
  return fields
end
