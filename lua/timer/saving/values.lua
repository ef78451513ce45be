-- The values of the saved format, which docs/format.md specifies. It has to pass through JSON,
-- which keeps 14 digits, has no integers, no nil and only text keys; and through serializers that
-- limit nesting. So arguments become one flat list of tags and values, and a number that JSON would
-- change becomes its 64 bits in hexadecimal. Saved data is input: reading checks everything.
-- What is written has passed csrc/binding/saving/copying.c.
local core = require "timer.core"
local iterate = require "timer.iterate"
local limits = require "timer.limits"

local floor, huge, type = math.floor, math.huge, type
local is_integer, to_whole = core.is_integer, core.to_whole

local MOST_DEPTH, MOST_VALUES, MOST_ARGUMENTS = limits.TABLE_DEPTH, limits.VALUES, limits.ARGUMENTS
local MOST_KNOWN, LONGEST_KNOWN = 256, 40
local MOST_PLAIN_INTEGER = 99999999999999

local values = {}

---Counts the values that are read for one timer.
---@class timer.ValueBudget
---@field used? integer

---The strings of one save so far, in hexadecimal if they are binary.
---@alias timer.Digits table<string, string|false>

---@param integer integer
---@return integer|string
function values.write_integer(integer)
  local is_plain = integer >= -MOST_PLAIN_INTEGER and integer <= MOST_PLAIN_INTEGER
  return is_plain and integer or core.to_hex(integer, true)
end

---One with at most four decimals comes back from 14 digits as it was.
---@param float number
---@return number|string
function values.write_float(float)
  local size = math.abs(float)
  local is_plain = size < 1e9 and floor(size * 1e4 + 0.5) / 1e4 == size and 1 / float ~= -huge
  return is_plain and float or core.to_hex(float, false)
end

---@param saved any
---@return boolean
local function is_hex(saved)
  return type(saved) == "string" and #saved == 16 and not saved:find "[^0-9a-f]"
end

---@param saved any
---@return integer?
function values.read_integer(saved)
  return to_whole(saved) or is_hex(saved) and core.from_hex(saved, true) or nil
end

---@param saved any
---@return number?
function values.read_float(saved)
  local float = type(saved) == "number" and saved * 1.0
    or is_hex(saved) and core.from_hex(saved, false)
  return float and float > -huge and float < huge and float or nil
end

---Dates are stored as seconds and microseconds, and spans as milliseconds and nanoseconds.
---@param whole integer?
---@param millionths integer?
---@return number?
function values.join(whole, millionths)
  return whole and millionths and millionths > 0 and (whole * 1e6 + millionths) / 1e6 or whole
end

---@param seconds number
---@return integer whole
---@return integer? microseconds
function values.split_seconds(seconds)
  local microseconds = math.min(floor(seconds % 1 * 1e6 + 0.5), 999999)
  return floor(seconds), microseconds > 0 and microseconds or nil
end

---@param digits string
---@return string
local function to_character(digits) return string.char(tonumber(digits, 16)) end

---Short strings that are known to be text. A game's method names and keys come again and again.
---@type table<string, true>
local known_text, known_count = {}, 0
values.known_text = known_text

---Stores refuse a string that is not valid UTF-8, or holds a NUL.
---@param text string
---@return boolean
function values.is_text(text)
  local is_text = known_text[text] or core.decode_text(text) ~= nil
  if is_text and not known_text[text] and known_count < MOST_KNOWN and #text <= LONGEST_KNOWN then
    known_text[text], known_count = true, known_count + 1
  end
  return is_text
end

---@param digits any
---@return string?
function values.read_bytes(digits)
  local is_valid = type(digits) == "string" and #digits % 2 == 0 and not digits:find "[^0-9a-f]"
  return is_valid and (digits:gsub("..", to_character)) or nil
end

---@param list any[]
---@param value any
---@param seen timer.Digits
local function write_value(list, value, seen)
  local kind, last = type(value), #list
  if kind == "number" and is_integer(value) then
    list[last + 1], list[last + 2] = "integer", values.write_integer(value)
  elseif kind == "number" then
    list[last + 1], list[last + 2] = "float", values.write_float(value)
  elseif kind == "string" then
    local digits = seen[value]
    if digits == nil then
      digits = not values.is_text(value) and core.to_hex(value)
      seen[value] = digits
    end
    list[last + 1], list[last + 2] = digits and "bytes" or "string", digits or value
  elseif kind == "table" then
    list[last + 1], list[last + 2] = "table", 0
    for key, item in iterate.next, value do
      write_value(list, key, seen)
      write_value(list, item, seen)
      list[last + 2] = list[last + 2] + 1
    end
  else
    list[last + 1] = value == nil and "nil" or value and "true" or "false"
  end
end

---@param packed any[] The count of the arguments, and then each.
---@param seen timer.Digits
---@return any[] list
function values.write_arguments(packed, seen)
  local list = { packed[1], nil, nil } -- the nils make room for the first argument
  for position = 1, packed[1] do
    write_value(list, packed[position + 1], seen)
  end
  return list
end

---Each returns the position after the value at `position`, and the value; or nil, and what is
---wrong.
---@type fun(list: any[], at: integer, depth: integer, budget: timer.ValueBudget): integer?, any
local read_value

---@param list any[]
---@param position integer? That of its count.
---@param depth integer
---@param budget timer.ValueBudget
---@return integer? position
---@return any value
local function read_table(list, position, depth, budget)
  local count, result = to_whole(list[position]) or -1, {}
  local key, item
  if depth == MOST_DEPTH then
    return nil, "has tables nested past the limit of 32"
  elseif count < 0 or count > MOST_VALUES then
    return nil, "has a wrong count"
  end
  position, budget.used = position + 1, budget.used + 2 * count
  if budget.used > MOST_VALUES then
    return nil, "has values past the limit of 2000000 for one timer"
  end
  for _ = 1, count do
    position, key = read_value(list, position --[[@as integer]], depth + 1, budget)
    if not position then
      return nil, key
    end
    position, item = read_value(list, position --[[@as integer]], depth + 1, budget)
    if not position then
      return nil, item
    end
    result[key] = item
  end
  return position, result
end

local USUAL_COUNTS = { 1, 2, 3 } -- looking one up is quicker than a call into C

local READERS = {
  integer = values.read_integer,
  float = values.read_float,
  bytes = values.read_bytes,
  string = function(saved) return type(saved) == "string" and saved or nil end,
}

function read_value(list, position, depth, budget)
  local tag = list[position]
  local read = READERS[tag]
  local value = read and read(list[position + 1])
  if value then
    return position + 2, value
  elseif tag == "table" then
    return read_table(list, position + 1, depth, budget)
  elseif tag == "true" or tag == "false" then
    return position + 1, tag == "true"
  elseif tag == "nil" and depth == 0 then
    return position + 1, nil
  end
  return nil, "has a wrong or missing value"
end

---@param budget timer.ValueBudget
---@param list any
---@return any[]? packed The count of the arguments, and then each; or nil, and what is wrong.
---@return string? problem
function values.read_arguments(budget, list)
  if type(list) ~= "table" then
    return nil, "is not a list"
  end
  local count = USUAL_COUNTS[list[1]] or to_whole(list[1])
  if not count or count < 0 or count > MOST_ARGUMENTS then
    return nil, "has a wrong count"
  end
  local packed = { count, nil }
  local value
  ---@type integer?
  local position = 2
  budget.used = count
  for argument = 1, count do
    position, value = read_value(list, position --[[@as integer]], 0, budget)
    if not position then
      return nil, value
    end
    packed[argument + 1] = value
  end
  if position <= #list then
    return nil, "has more than its count"
  end
  return packed
end

---Turns packed arguments into the list that a game sees, which has their count as `n`.
---@param packed any[]?
---@return { n: integer, [integer]: any }
function values.to_list(packed)
  local list = { n = packed and packed[1] or 0 }
  for position = 1, list.n do
    list[position] = packed and packed[position + 1]
  end
  return list
end

return values
