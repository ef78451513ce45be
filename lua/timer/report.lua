-- The default error handler.

---@param err any
---@return string
local function describe(err)
  local ok, text = pcall(tostring, err)
  return ok and type(text) == "string" and text or "(error object is a " .. type(err) .. " value)"
end

---@param err any
---@param traceback string
---@param id timer.Id
return function(err, traceback, id)
  io.stderr:write(("timer %.0f failed: "):format(id), describe(err), "\n", traceback, "\n")
end
