-- Rules pasted from other schedulers, where those differ from cron: what to refuse and what to
-- write instead. Words are in lower case.
local dialects = {}

local UNIT_MS = { h = 3600000, m = 60000, s = 1000, ms = 1 }

---@param duration string Go's form, such as "1h30m".
---@return string
local function as_milliseconds(duration)
  local total = 0
  local rest = duration:gsub("([0-9]+)([a-z]+)", function(count, unit)
    total = total + tonumber(count) * (UNIT_MS[unit] or 0)
    return UNIT_MS[unit] and ""
  end)
  return rest == "" and total > 0 and total < 1e13 and ("%.0f"):format(total) or "ms"
end

---@param words string[]
---@param last integer
---@return string
local function without_year(words, last)
  return (table.concat(words, " ", 1, last):gsub("%?", "*"):upper())
end

---Why a rule with this number and kind of words is not ours, if that is known.
---@param words string[]
---@return string? reason
function dialects.refuse_rule(words)
  local first = words[1] or ""
  local before, after = #words == 6 and table.concat(words, " ", 1, 3), words[5]
  local NAMES = ", with names for weekdays, since its 1 is Sunday"
  if first == "@every" then
    return ("'@every' is Go's robfig/cron, and no calendar rule; write add(%s, fn, true)"):format(
      as_milliseconds(words[2] or "")
    )
  elseif first:find "^rate%(" then
    return "'rate(...)' is AWS's, and no calendar rule; write add(ms, fn, true)"
  elseif first:find "^cron%(" then
    return "'cron(...)' is AWS's; write the first five fields inside it" .. NAMES
  elseif before and (before:find "%?" or after:find "%?") then
    return "'?' belongs in a day field: this looks like AWS's minute, hour, day, month, weekday "
      .. ("and year; write '%s'%s"):format(without_year(words, 5), NAMES)
  end
end

---The same for one item of a field.
---@param key string
---@param item string
---@return string? reason
function dialects.refuse_item(key, item)
  if key == "day" and item:find "^[0-9l]+w$" then
    return "is Quartz's and AWS's nearest working day, which is not supported; "
      .. "write MON-FRI as the weekday, and check the date in the callback"
  elseif key == "day" and item:find "^l%-[0-9]+$" then
    return "is Quartz's and Spring's count from the month's end, which is not supported; "
      .. "write 25-31, and check the date in the callback"
  elseif key == "weekday" and (item:find "^[0-9]+#" or item:find "^[0-9]+l$") then
    return "has a number, and Quartz's 1 is Sunday where cron's is Monday; "
      .. "write a name, as in FRI#3 or FRIL"
  elseif key == "weekday" and item == "l" then
    return "is Quartz's Saturday; write SAT, or FRIL for the month's last Friday"
  end
end

---For a rule that means one thing in cron, and another where it may have come from.
---@param words string[] Six or seven.
---@param is_doubtful boolean It has seconds, both days are restricted, and `both` is not given.
---@return string? reason
function dialects.refuse_ambiguous(words, is_doubtful)
  if table.concat(words):find "%?" and words[6]:gsub("[/#][0-9]+", ""):find "[0-9]" then
    return "a rule with '?' and a weekday as a number is ambiguous: 1 is Sunday in Quartz, and "
      .. "Monday in cron. Write names, such as MON-FRI"
  elseif is_doubtful then
    return "both day fields are restricted, which is ambiguous: Spring needs both to match, and "
      .. "cron either. Give the option both = true, or both = false"
  end
end

return dialects
