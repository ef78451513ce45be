-- `require "timer.calendar"`: cron rules as objects.
local arguments = require "timer.arguments"
local read_options = require "timer.calendar.options"
local rules = require "timer.calendar.rules"

local calendar = {}

---Makes a rule from crontab text: five fields, or six with seconds first.
---@param text timer.RuleGiven
---@param options? timer.RuleOptions
---@return timer.Rule
function calendar.rule(text, options)
  if rawequal(text, calendar) then
    error(arguments.bad("rule", 1, "call the module's functions with a dot, not a colon"), 2)
  end
  local settings, bad_option = read_options(options or {})
  if bad_option then
    error(arguments.bad("rule", 2, bad_option), 2)
  end
  local rule, reason = rules.from(text, options and settings)
  return rule or error(arguments.bad("rule", 1, reason), 2)
end

return calendar
