-- The wording of argument errors, for the few calls that are written in Lua.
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

return arguments
