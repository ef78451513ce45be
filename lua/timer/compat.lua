-- The parts of Lua's library that differ between versions.
local compat = { unpack = table.unpack, close = coroutine.close }

---@param ... any
---@return { n: integer }
function compat.pack(...) return { n = select("#", ...), ... } end

---A coroutine for any callable value.
---@param callable timer.Callable
---@return thread
function compat.create(callable)
  if type(callable) == "function" then
    return coroutine.create(callable)
  end
  return coroutine.create(function(...) callable(...) end)
end

return compat
