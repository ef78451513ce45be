-- Changes what one of nginx's Lua functions does. Libraries keep those functions in local
-- variables, often before `attach`, so replacing the field would miss them. This replaces the
-- upvalues through which the function does its work.

---@param holder table
---@param name string The function's field.
---@param inner function[] What it may call to do its work.
---@param wrap fun(original: function): function
return function(holder, name, inner, wrap)
  local is_found = false
  for position = 1, debug.getinfo(holder[name], "u").nups do
    local _, value = debug.getupvalue(holder[name], position)
    for _, wanted in ipairs(inner) do
      if rawequal(value, wanted) then
        is_found = debug.setupvalue(holder[name], position, wrap(wanted)) ~= nil
      end
    end
  end
  if not is_found then -- another library has wrapped the field already
    holder[name] = wrap(holder[name])
  end
end
