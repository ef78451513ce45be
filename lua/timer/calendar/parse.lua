-- Crontab text to the sets of values that each field allows.
local civil = require "timer.calendar.civil"
local dialects = require "timer.calendar.dialects"

---@alias timer.Allowed table<integer|"last", true>

---@class timer.Fields
---@field second timer.Allowed
---@field minute timer.Allowed
---@field hour timer.Allowed
---@field day timer.Allowed
---@field month timer.Allowed
---@field weekday timer.Allowed Sunday is 0.
---@field weeks table<integer, timer.Allowed> For a weekday, which of them in the month.
---@field either_day boolean Both day fields are restricted, so one match is enough.
---@field real_time boolean It runs by real time through a clock change, not once for each reading.
---@field text string Its six fields, in one spelling.

---@class timer.FieldKind
---@field key string
---@field title string
---@field least integer
---@field most integer
---@field names? table<string, integer> A field with names is a cycle: its ranges may wrap.

---@param list string
---@param first integer
---@return table<string, integer>
local function numbered(list, first)
  local names, number = {}, first
  for name in list:gmatch "%S+" do
    names[name], names[name:sub(1, 3)], number = number, number, number + 1
  end
  return names
end

local MONTHS =
  "january february march april may june july august september october november december"
local WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"

---@type timer.FieldKind[]
local KINDS = {
  { key = "second", title = "second", least = 0, most = 59 },
  { key = "minute", title = "minute", least = 0, most = 59 },
  { key = "hour", title = "hour", least = 0, most = 23 },
  { key = "day", title = "day of month", least = 1, most = 31 },
  { key = "month", title = "month", least = 1, most = 12, names = numbered(MONTHS, 1) },
  { key = "weekday", title = "day of week", least = 0, most = 7, names = numbered(WEEKDAYS, 0) },
}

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
  return first, last < first and kind.names and last + size or last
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

---string.lower goes by the locale, in which "I" may not become "i".
---@param text string
---@return string
local function lower(text)
  return (text:gsub("[A-Z]", function(letter) return string.char(letter:byte() + 32) end))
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
      return kind.title .. " field: '" .. (item == "" and text or item) .. "' " .. reason
    end
  end
end

---Every date that exists falls on every weekday in time.
---@param fields timer.Fields
---@return boolean
local function can_occur(fields)
  for month in pairs(fields.month) do
    for year = 2000, 2001 do
      local length = civil.month_length(year, month --[[@as integer]])
      for case = 0, 7 * length - 1 do
        if civil.day_matches(fields, case % length + 1, length, math.floor(case / length)) then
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

---@param text string
---@return string[]? words Five or six.
---@return string? reason
local function find_words(text)
  local words, reason = split(text), dialects.refuse_rule(split(lower(text)))
  if reason then
    return nil, reason
  elseif #words == 1 and words[1]:find "^@" then
    local meaning = SHORTHANDS[lower(words[1])]
    return meaning and split(meaning), "unknown shorthand '" .. words[1] .. "'"
  end
  return (#words == 5 or #words == 6) and words or nil,
    ("5 fields expected, or 6 with seconds first, got %d"):format(#words)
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

---@param text string
---@return timer.Fields?
---@return string? remark Why it is refused; or else a warning, if there is cause for one.
return function(text)
  local words, reason = find_words(text)
  if not words then
    return nil, reason
  end
  local has_seconds, fields = #words == 6, { weeks = {} }
  if not has_seconds then
    table.insert(words, 1, "0")
  end
  for position, kind in ipairs(KINDS) do
    reason = parse_field(kind, words[position], fields)
    if reason then
      return nil, reason
    end
  end
  fields.text = lower(table.concat(words, " "))
  fields.real_time = starts_open(words[2]) or starts_open(words[3]) or has_every_hour(fields.hour)
  fields.either_day = not (starts_open(words[4]) or starts_open(words[6]))
  if not can_occur(fields) then
    return nil,
      ("the rule can never occur: no day of month '%s' in month '%s' is weekday '%s'"):format(
        words[4],
        words[5],
        words[6]
      )
  end
  return fields, has_seconds and dialects.doubt(words, fields) or nil
end
