-- The wording of argument errors, for the few calls that are written in Lua.
local iterate = require "timer.iterate"
local text = require "timer.text"

local arguments = {}

---The standard library's form.
---@param name string
---@param position integer
---@param reason string?
---@return string
function arguments.bad(name, position, reason)
  return ("bad argument #%d to '%s' (%s)"):format(position, name, reason)
end

---@param kind string
---@param value any
---@return string
function arguments.expected(kind, value) return kind .. " expected, got " .. type(value) end

---@param value any
---@return string? text Such as a name or a key.
---@return string? reason
function arguments.short_text(value)
  if type(value) ~= "string" then
    return nil, arguments.expected("string", value)
  end
  local reason = text.too_long(value)
  return not reason and value or nil, reason
end

---@param noun "field"|"option"
---@param name any
---@return string
function arguments.unknown(noun, name)
  local shown = type(name) == "string" and text.quote(name) or ("(a %s key)"):format(type(name))
  return ("unknown %s %s"):format(noun, shown)
end

---Why a table is not one of optional fields with these types; nil if it is.
---@param given any
---@param types table<string, type> By name.
---@param noun "field"|"option"
---@return string? reason
function arguments.check_fields(given, types, noun)
  if type(given) ~= "table" then
    return arguments.expected("table", given)
  end
  for name, value in iterate.pairs(given) do
    if not types[name] then
      return arguments.unknown(noun, name)
    elseif type(value) ~= types[name] then
      return ("%s '%s': %s"):format(noun, name, arguments.expected(types[name], value))
    end
  end
end

return arguments
