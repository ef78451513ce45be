-- The parts of Lua's library that differ between versions.
local core = require "timer.core"

local compat = {}

compat.unpack = table.unpack or rawget(_G, "unpack")

-- Before 5.4 there are no to-be-closed variables, and so nothing to close.
compat.close = coroutine.close or function() return true end

---@param ... any
---@return { n: integer }
function compat.pack(...) return { n = select("#", ...), ... } end

---A coroutine for any callable value.
---@param callable timer.Callable
---@return thread
function compat.create(callable)
  if type(callable) == "function" and _VERSION ~= "Lua 5.1" then -- 5.1 takes no C function
    return coroutine.create(callable)
  end
  return coroutine.create(function(...) callable(...) end)
end

---Lua 5.1 finalizes an object only once, so a new one passes its own call on. That is done from Lua
---because LuaJIT, as it closes, goes on finalizing after it has unloaded the C library.
---@param object userdata
---@param finalizer fun(object: userdata)
function compat.finalize_again(object, finalizer)
  getmetatable(rawget(_G, "newproxy")(true)).__gc = function()
    if core.finalize_again then
      finalizer(object)
    end
  end
end

return compat
