-- The tables that `info`, `list` and `profile` return.
local rows = {}

---A period or a count of 0 stands for none.
---@param name string
---@param key timer.Key?
---@param entry timer.CronEntry?
---@param id timer.Id
---@param remaining integer
---@param paused boolean
---@param period number
---@param times integer
---@param catchup boolean
---@param ends_at number?
---@param duration number?
---@param date number?
---@return timer.Info
function rows.info(
  name,
  key,
  entry,
  id,
  remaining,
  paused,
  period,
  times,
  catchup,
  ends_at,
  duration,
  date
)
  return {
    id = id,
    name = name,
    key = key,
    remaining = remaining,
    paused = paused,
    period = period > 0 and period or nil,
    times = times > 0 and times or nil,
    catchup = catchup or entry and entry.rule.settings.catchup or nil,
    date = date,
    ends_at = entry and date and not paused and require("timer.cron").ends_at(entry, date)
      or ends_at,
    duration = duration,
    rule = entry and entry.rule.text,
  }
end

---@param profile table<string, timer.ProfileRow>
---@param name string
---@param ms number
function rows.count_call(profile, name, ms)
  local row = profile[name] or { name = name, calls = 0, total_ms = 0, max_ms = 0 }
  profile[name] = row
  row.calls, row.total_ms = row.calls + 1, row.total_ms + ms
  row.max_ms = math.max(row.max_ms, ms)
end

---@param profile table<string, timer.ProfileRow>?
---@return timer.ProfileRow[]
function rows.profile(profile)
  local list = {}
  for name, row in pairs(profile or {}) do
    list[#list + 1] =
      { name = name, calls = row.calls, total_ms = row.total_ms, max_ms = row.max_ms }
  end
  table.sort(list, function(one, other) return one.total_ms > other.total_ms end)
  return list
end

return rows
