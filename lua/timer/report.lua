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
---@param name? string
return function(err, traceback, id, name)
  local who = name and "'" .. name .. "'" or ("%.0f"):format(id)
  io.stderr:write("timer ", who, " failed: ", describe(err), "\n", traceback, "\n")
end
