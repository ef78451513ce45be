-- Argument checks for the calls that are written in Lua. A check returns the reason for refusing,
-- and the public function raises it, so that the error has the line of that function's caller.
local core = require "timer.core"

local arguments = { NO_COLON = "call the module's functions with a dot, not a colon" }

---Returns its result; or nil, the position of the bad argument, and the reason.
---@alias timer.OwnedCall fun(owner: any, scheduler: timer.Scheduler, ...): any, integer?, string?

---The standard library's form.
---@param name string
---@param position integer?
---@param reason string?
---@return string
function arguments.bad(name, position, reason)
  return ("bad argument #%d to '%s' (%s)"):format(position, name, reason)
end

---@param kind string
---@param value any
---@return string
function arguments.expected(kind, value) return kind .. " expected, got " .. type(value) end

---@param name string
---@param kind string
---@param value any What came in the place of `self`.
---@return string
function arguments.bad_self(name, kind, value)
  return arguments.bad(name, 1, arguments.expected(kind, value) .. "; call a method with a colon")
end

---@param value any
---@return string? reason
function arguments.not_callable(value)
  return not core.is_callable(value) and arguments.expected("function or callable value", value)
    or nil
end

---@param value any
---@return number? number
---@return string? reason
function arguments.number(value)
  local number = value ~= nil and tonumber(value)
  if not number then
    return nil, arguments.expected("number", value)
  elseif number ~= number then
    return nil, "number is NaN"
  elseif number == math.huge or number == -math.huge then
    return nil, "number is infinite"
  end
  return number
end

---@param name string
---@param call timer.OwnedCall
---@return function
function arguments.module_call(name, call)
  return function(...)
    if rawequal((...), core.timer) then
      error(arguments.bad(name, 1, arguments.NO_COLON), 2)
    end
    local result, position, reason = call(core.default, core.default, ...)
    return result or error(arguments.bad(name, position, reason), 2)
  end
end

---@param name string
---@param kind "scheduler"|"group"
---@param call timer.OwnedCall
---@return function
function arguments.method(name, kind, call)
  local class = "timer." .. kind
  return function(owner, ...)
    local scheduler = core.scheduler_of(owner, class)
      or error(arguments.bad_self(name, kind, owner), 2)
    local result, position, reason = call(owner, scheduler, ...)
    return result or error(arguments.bad(name, position, reason), 2)
  end
end

return arguments
