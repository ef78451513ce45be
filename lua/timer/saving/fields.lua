-- Reads single fields of the saved format. Each function returns a value within its limits, or
-- refuses the whole save by the field's name.
local arguments = require "timer.arguments"
local core = require "timer.core"
local limits = require "timer.limits"
local values = require "timer.saving.values"

local to_whole, type = core.to_whole, type

---@class timer.Reader: timer.ValueBudget
---@field groups timer.PlannedGroup[] The inner ones so far, by their positions in the save.
---@field at integer The second of the save.
---@field migrates boolean
---@field list? string The name of the list that is being read ...
---@field position? integer ... and of its record.
---@field reason? string Why the data is refused ...
---@field is_migrations? true ... which is the fault of `migrate`.

---Raises the reader itself, which tells a refusal from any other error.
---@param reader timer.Reader
---@param reason string
---@return any never
local function refuse(reader, reason)
  reader.reason = reason
  error(reader)
end

---@param reader timer.Reader
---@param field string
---@param problem string?
---@return any never
local function damaged(reader, field, problem)
  local record = reader.list and ("%s[%d]."):format(reader.list, reader.position) or ""
  return refuse(reader, ("damaged data: %s%s %s"):format(record, field, problem))
end

---JSON libraries give null as a userdata, a function, a pointer, or an empty table with a
---metatable.
---@param value any
---@return boolean
local function is_null(value)
  local kind = type(value)
  if kind == "table" then
    return getmetatable(value) ~= nil and next(value) == nil
  end
  return kind ~= "number" and kind ~= "string" and kind ~= "boolean"
end

---@param reader timer.Reader
---@param record table
---@param field string
---@param least integer
---@param most integer
---@return integer?
local function whole(reader, record, field, least, most)
  local value = record[field]
  local integer = value and to_whole(value)
  if integer and integer >= least and integer <= most then
    return integer
  elseif value ~= nil and not is_null(value) then
    damaged(reader, field, "is not a whole number within its limits")
  end
end

---@param reader timer.Reader
---@param record table
---@param field string
---@param least integer
---@param most integer
---@return integer
local function required(reader, record, field, least, most)
  return whole(reader, record, field, least, most) or damaged(reader, field, "is missing")
end

---@param reader timer.Reader
---@param record table
---@param field string
---@return boolean
local function flag(reader, record, field)
  local value = record[field]
  if value and value ~= true and not is_null(value) then
    damaged(reader, field, "is not a boolean")
  end
  return value == true
end

---@param reader timer.Reader
---@param record table
---@param field string
---@param check fun(value: any): any, string? It returns the value to keep; or nil, and why not.
---@return any
local function checked(reader, record, field, check)
  local value = record[field]
  if value == nil or type(value) ~= "string" and is_null(value) then
    local digits = record[field .. "_hex"]
    if digits == nil or is_null(digits) then
      return nil
    end
    value = type(digits) == "string"
        and #digits <= 2 * limits.TEXT_BYTES
        and values.read_bytes(digits)
      or damaged(reader, field, "is not short text in hexadecimal")
  end
  local kept, reason = check(value)
  return reason and damaged(reader, field, "is not valid: " .. reason) or kept
end

---@param reader timer.Reader
---@param record table
---@param field string
---@return string?
local function text(reader, record, field)
  return checked(reader, record, field, arguments.short_text)
end

---@param reader timer.Reader
---@param record table
---@return timer.Key?
local function read_key(reader, record)
  local key, integer = text(reader, record, "key"), record.integer_key
  if key or integer == nil or is_null(integer) then
    return key
  end
  return values.read_integer(integer) or damaged(reader, "integer_key", "is not an integer")
end

---@param reader timer.Reader
---@param record table
---@return number
local function read_speed(reader, record)
  local speed = values.read_float(record.speed) or 0
  return speed >= 0.001 and speed <= 1000 and speed
    or damaged(reader, "speed", "is not from 0.001 to 1000")
end

---Calls `read` for each record of a list, and returns the results. An empty list may be any null.
---@param reader timer.Reader
---@param saved table
---@param field string
---@param count_field string
---@param most integer
---@param read fun(reader: timer.Reader, record: table, groups: timer.PlannedGroup[]): any
---@param groups timer.PlannedGroup[]
---@return any[]
local function read_list(reader, saved, field, count_field, most, read, groups)
  local count = whole(reader, saved, count_field, 0, most) or 0
  local records, results = is_null(saved[field]) and {} or saved[field], {}
  if type(records) ~= "table" or #records ~= count then
    damaged(reader, field, ("is not a list as long as '%s' says"):format(count_field))
  end
  reader.list = field
  for position = 1, count do
    reader.position = position
    local record = records[position]
    results[position] = read(reader, type(record) == "table" and record or {}, groups)
  end
  reader.list = nil
  return results
end

---Such as "the timer 'build' (method 'finish') in 'city'/'works'".
---@param kind string
---@param item { key: timer.Key?, method: string? }
---@param path timer.Key[]
---@return string
local function name_entry(kind, item, path)
  local quote = require("timer.text").quote
  local name = ("the %s %s"):format(kind, item.key and quote(item.key) or "with no key")
  name = item.method and ("%s (method %s)"):format(name, quote(item.method)) or name
  for position, key in ipairs(path) do
    name = name .. (position == 1 and " in " or "/") .. quote(key)
  end
  return name
end

return {
  name_entry = name_entry,
  ADVICE = "the option 'migrate' can rename or drop that entry",
  refuse = refuse,
  damaged = damaged,
  is_null = is_null,
  whole = whole,
  required = required,
  flag = flag,
  checked = checked,
  text = text,
  key = read_key,
  speed = read_speed,
  list = read_list,
}
