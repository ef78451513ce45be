-- The contents of a TZif file (RFC 8536, any version) as a function from Unix time to UTC offset.
-- The file's table gives the changes up to some year, and the rule in its footer all later ones.
local civil = require "timer.calendar.civil"

local DAY, HEADER_SIZE = 86400, 44

---@alias timer.OffsetAt fun(time: integer): integer Seconds that the zone is ahead of UTC.

---A big-endian signed integer. It is exact up to 2^53, and times beyond that do not matter.
---@param data string
---@param position integer
---@param size integer
---@return integer
local function integer_at(data, position, size)
  local first = data:byte(position)
  local value = first < 128 and first or first - 256
  for index = position + 1, position + size - 1 do
    value = value * 256 + data:byte(index)
  end
  return value
end

---@param offset integer
---@return boolean
local function is_offset(offset) return offset > -25 * 3600 and offset < 26 * 3600 end

-- The footer: "EST5EDT,M3.2.0,M11.1.0", as in POSIX's TZ.

---@param text string "[+-]hh[:mm[:ss]]"
---@return integer? seconds
local function parse_time(text)
  local sign, hours, rest = text:match "^([+-]?)([0-9][0-9]?[0-9]?)(.*)$"
  local minutes, seconds = ((rest or "") .. ":00:00"):match "^:([0-5][0-9]):([0-5][0-9])"
  if not (hours and minutes and #rest <= 6 and #rest % 3 == 0) or tonumber(hours) > 167 then
    return nil
  end
  local total = math.floor(tonumber(hours) * 3600 + tonumber(minutes) * 60 + tonumber(seconds))
  return sign == "-" and -total or total
end

---@param text string "Mmonth.week.weekday", "Jday" without leap days, or "day" from 0.
---@return (fun(year: integer): integer)? day_number
local function parse_day(text)
  local month, week, weekday = text:match "^M([0-9][0-9]?)%.([1-5])%.([0-6])$"
  local julian, day = text:match "^(J?)([0-9][0-9]?[0-9]?)$"
  month, day =
    tonumber(month), --[[@as integer?]]
    tonumber(day) --[[@as integer?]]
  if month and month >= 1 and month <= 12 then
    return function(year)
      local first = civil.day_number(year, month, 1)
      local later = (tonumber(weekday) - civil.weekday(first)) % 7 + (tonumber(week) - 1) * 7
      return first + math.floor(later < civil.month_length(year, month) and later or later - 7)
    end
  elseif day and day <= 365 and (julian == "" or day >= 1) then
    return function(year)
      if julian == "" then
        return civil.day_number(year, 1, day + 1)
      end
      return day < 60 and civil.day_number(year, 1, day) or civil.day_number(year, 3, day - 59)
    end
  end
end

---@param text string A day, and maybe "/time" on the clock before the change.
---@param offset integer That clock's.
---@return (fun(year: integer): integer)? moment
local function parse_change(text, offset)
  local day_text, time_text = text:match "^(.-)/(.*)$"
  local day_of, time = parse_day(day_text or text), parse_time(time_text or "2")
  return day_of and time and function(year) return day_of(year) * DAY + time - offset end or nil
end

---@param text string
---@return string? offset Maybe empty. Nil if no name comes first.
---@return string rest
local function skip_name(text)
  local rest = text:match "^<[^>]+>(.*)$" or text:match "^[A-Za-z]+(.*)$"
  if not rest then
    return nil, ""
  end
  return rest:match "^([0-9:+-]*)(.*)$"
end

---@param standard integer
---@param summer integer
---@param starts fun(year: integer): integer
---@param ends fun(year: integer): integer
---@return timer.OffsetAt
local function seasons(standard, summer, starts, ends)
  return function(time)
    -- A change can fall a week outside its year. Where a start meets an end, summer lasts all year.
    local this_year, latest, offset = civil.date_of(math.floor(time / DAY)), -math.huge, standard
    for year = this_year - 2, this_year + 1 do
      local start, finish = starts(year), ends(year)
      if finish <= time and finish > latest then
        latest, offset = finish, standard
      end
      if start <= time and start >= latest then
        latest, offset = start, summer
      end
    end
    return offset
  end
end

---@param footer string
---@return timer.OffsetAt?
local function parse_footer(footer)
  local standard_text, rest = skip_name(footer)
  local west = parse_time(standard_text or "")
  if not west or not is_offset(-west) then
    return nil
  elseif rest == "" then
    return function() return -west end
  end
  local summer_text, changes = skip_name(rest)
  local summer_west = summer_text == "" and west - 3600 or parse_time(summer_text or "")
  local start_text, end_text = changes:match "^,([^,]+),([^,]+)$"
  if not (summer_west and start_text and is_offset(-summer_west)) then
    return nil
  end
  local starts, ends = parse_change(start_text, -west), parse_change(end_text, -summer_west)
  return starts and ends and seasons(-west, -summer_west, starts, ends) or nil
end

-- The table.

---@class timer.TzifBlock The position of each part in the file.
---@field time_size integer
---@field changes integer
---@field types integer
---@field leaps integer
---@field times_at integer
---@field indexes_at integer
---@field types_at integer
---@field leaps_at integer
---@field after integer

---@param data string
---@param position integer
---@param time_size integer
---@return timer.TzifBlock?
local function locate_block(data, position, time_size)
  if data:sub(position, position + 3) ~= "TZif" or #data < position + HEADER_SIZE - 1 then
    return nil
  end
  local counts = {}
  for index = 1, 6 do
    counts[index] = integer_at(data, position + 16 + 4 * index, 4)
    if counts[index] < 0 then
      return nil
    end
  end
  local block = { time_size = time_size, leaps = counts[3], changes = counts[4], types = counts[5] }
  block.times_at = position + HEADER_SIZE
  block.indexes_at = block.times_at + block.changes * time_size
  block.types_at = block.indexes_at + block.changes
  block.leaps_at = block.types_at + block.types * 6 + counts[6]
  block.after = block.leaps_at + block.leaps * (time_size + 4) + counts[1] + counts[2]
  return block.types > 0 and block.after <= #data + 1 and block or nil
end

---@param data string
---@param block timer.TzifBlock
---@return integer[]? times Of the changes, in Unix time, which counts no leap seconds.
---@return integer[] offsets From each change on; at 0, before the first.
local function read_changes(data, block)
  local times, offsets, size, leap, correction = {}, {}, block.time_size, 0, 0
  for index = 0, block.changes do
    local kind = index > 0 and data:byte(block.indexes_at + index - 1) or 0
    offsets[index] = kind < block.types and integer_at(data, block.types_at + kind * 6, 4)
    if not (offsets[index] and is_offset(offsets[index])) then
      return nil, offsets
    end
  end
  for index = 1, block.changes do
    local time = integer_at(data, block.times_at + (index - 1) * size, size)
    while
      leap < block.leaps and integer_at(data, block.leaps_at + leap * (size + 4), size) <= time
    do
      leap, correction = leap + 1, integer_at(data, block.leaps_at + leap * (size + 4) + size, 4)
    end
    times[index] = time - correction
    if index > 1 and times[index] <= times[index - 1] then
      return nil, offsets
    end
  end
  return times, offsets
end

---@param times integer[]
---@param offsets integer[]
---@param later timer.OffsetAt?
---@return timer.OffsetAt
local function lookup(times, offsets, later)
  return function(time)
    local low, high = 0, #times
    if later and (high == 0 or time >= times[high]) then
      return later(time)
    end
    while low < high do
      local middle = math.ceil((low + high) / 2)
      if times[middle] <= time then
        low = middle
      else
        high = middle - 1
      end
    end
    return offsets[low]
  end
end

---@param data string
---@return timer.OffsetAt?
---@return string? reason
return function(data)
  if data:sub(1, 4) ~= "TZif" then
    return nil, "it is not a TZif file"
  end
  local block, footer = locate_block(data, 1, 4), ""
  if block and data:byte(5) ~= 0 then -- from version 2 on, the same follows with 64-bit times
    block = locate_block(data, block.after, 8)
    footer = block and data:match("^\n([^\n]*)\n", block.after)
  end
  if not (block and footer) then
    return nil, "it is cut short, or its counts are wrong"
  end
  local times, offsets = read_changes(data, block)
  local later = footer ~= "" and parse_footer(footer) or nil
  if not times or (footer ~= "" and not later) then
    return nil, times and "its footer is no TZ rule" or "its table of changes is not valid"
  end
  return lookup(times, offsets, later)
end
