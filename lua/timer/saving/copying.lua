-- The one check of what the arguments of a saved timer may be. It also copies the tables among
-- them, so a callback gets the same values whether or not its timer has been through a save. As in
-- a save, a copy has no metatable, and a table that is there twice becomes two.
local core = require "timer.core"
local limits = require "timer.limits"
local text = require "timer.text"

local getmetatable, huge, next, type = getmetatable, math.huge, next, type

local MOST_BYTES, MOST_DEPTH, MOST_VALUES = 64 * 1024 * 1024, limits.TABLE_DEPTH, limits.VALUES
local LONGEST_FIELD = 40

---Its list has the tables that the present value is inside, outermost first.
---@class timer.Copying
---@field values integer
---@field bytes integer
---@field prunes? boolean
---@field place? string After a problem, the way to it, such as ".target[2]".

---@param key any
---@return string
local function name_field(key)
  if type(key) == "number" then
    return "[" .. key .. "]"
  elseif type(key) ~= "string" then
    return ("[a %s]"):format(type(key))
  end
  local is_name = #key <= LONGEST_FIELD and key:find "^[A-Za-z_][A-Za-z0-9_]*$"
  return is_name and "." .. key or "[" .. text.quote(key) .. "]"
end

---@param state timer.Copying
---@param original table
---@param depth integer
---@return string? problem
local function check_table(state, original, depth)
  for level = 1, depth do
    if rawequal(state[level], original) then
      return "a table that contains itself"
    end
  end
  if depth == MOST_DEPTH then
    return ("tables nested past the limit of %d"):format(MOST_DEPTH)
  elseif getmetatable(original) ~= nil and not core.is_plain(original) then
    return "a table with a metatable"
  end
end

---@type fun(state: timer.Copying, value: any, depth: integer): any, string?
local copy_value

---@param state timer.Copying
---@param original table
---@param depth integer Of its fields.
---@return table? copy
---@return string? problem
local function copy_fields(state, original, depth)
  local copy = {}
  state[depth] = original
  for key, value in next, original do
    local new_key, problem = copy_value(state, key, depth)
    if not problem then
      value, problem = copy_value(state, value, depth)
    end
    if not problem then
      copy[new_key] = value
    elseif not state.prunes or state.values > MOST_VALUES then
      state.place = name_field(key) .. (state.place or "")
      return nil, problem
    end
  end
  return copy
end

---Returns the copy; or nil, and what the value is that a save cannot keep.
function copy_value(state, value, depth)
  local kind, count = type(value), state.values + 1
  state.values = count
  if count > MOST_VALUES then
    return nil, ("values past the limit of %d for one timer"):format(MOST_VALUES)
  elseif kind == "string" then
    state.bytes = state.bytes + #value
    if state.bytes > MOST_BYTES then
      return nil, "strings past the limit of 64 MiB for one timer"
    end
  elseif kind == "number" then
    if not (value > -huge and value < huge) then
      return nil, "a number that is not finite"
    end
  elseif kind == "table" then
    local problem = check_table(state, value, depth)
    if problem then
      return nil, problem
    end
    return copy_fields(state, value, depth + 1)
  elseif kind ~= "boolean" and kind ~= "nil" then
    return nil, "a " .. kind
  end
  return value
end

---Returns `packed` itself if it has no table. If a save cannot keep an argument, it returns nil, what
---is wrong where, and the position of that argument.
---@param packed any[] The count of the arguments, and then each.
---@param prunes? boolean Leave such a value out instead.
---@return any[]? copy
---@return string? problem
---@return integer? position
return function(packed, prunes)
  local copy, state = packed, { nil, values = 0, bytes = 0, prunes = prunes }
  for position = 1, packed[1] do
    local original = packed[position + 1]
    local value, problem = copy_value(state, original, 0)
    if problem and not prunes then
      return nil, ("%s in argument #%d%s"):format(problem, position, state.place or ""), position
    elseif copy == packed and (problem or type(value) == "table") then
      copy = { (table.unpack or unpack)(packed, 1, packed[1] + 1) }
    end
    copy[position + 1] = value
  end
  return copy
end
