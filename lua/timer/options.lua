-- The options of a timer that the core never reads. `add` and `reset` take them, `info` shows them,
-- and a save keeps them. To add one, give it a line in `checks`.
--
-- A timer keeps them all as one value, which is never changed. That is a table of them; or, if it
-- has only a name, that name. The C module reads `name` from either, and takes a lone name itself.
local arguments = require "timer.arguments"
local iterate = require "timer.iterate"

---@alias timer.OptionValue string|number|true
---@alias timer.KeptOptions string|table<string, timer.OptionValue>
---@alias timer.OptionCheck fun(value: any): timer.OptionValue?, string?

local CORE_OPTIONS = { every = true, times = true, catchup = true }

local options = {}

---Each returns the value to keep; or nil, and why it is refused. A value must be a string, true, or
---a number that 14 digits hold, so that it passes through JSON. False stands for no value.
---@type table<string, timer.OptionCheck>
options.checks = {
  name = arguments.short_text,
}

---Copies each option into a table that has them as fields, such as a row of `info`.
---@param kept timer.KeptOptions?
---@param fields table
---@return table fields
function options.spread(kept, fields)
  for name, value in iterate.pairs(type(kept) == "table" and kept or { name = kept }) do
    fields[name] = value
  end
  return fields
end

---The reverse, for a table that has nothing else.
---@param fields table
---@return timer.KeptOptions?
function options.gather(fields)
  local first = next(fields)
  return first and (first ~= "name" or next(fields, first)) and fields or fields.name
end

---What a timer is to keep, once it is given this table of options.
---@param given table
---@param hint string Follows the reason if an option is unknown.
---@param old timer.KeptOptions? What it has so far.
---@return timer.KeptOptions? kept
---@return string? reason
function options.keep(given, hint, old)
  local fields = options.spread(old, {})
  for name, value in iterate.next, given do
    local check, reason = options.checks[name], nil
    if not check and not CORE_OPTIONS[name] then
      return nil, arguments.unknown("option", name) .. hint
    elseif check and value then
      fields[name], reason = check(value)
    end
    if reason then
      return nil, ("option '%s': %s"):format(name, reason)
    end
  end
  return options.gather(fields)
end

return options
