-- The tables that `info`, `list`, `summary` and `profile` return.
local groups = require "timer.groups"

local rows = {}

---A period or a count of 0 stands for none.
---@param name string
---@param key timer.Key?
---@param group timer.Group?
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
  group,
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
    path = groups.path(group),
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

---@param counts table<string, integer> By name.
---@return timer.SummaryRow[]
function rows.summary(counts)
  local list = {}
  for name, count in pairs(counts) do
    list[#list + 1] = { name = name, count = count }
  end
  table.sort(
    list,
    function(one, other)
      return one.count > other.count or one.count == other.count and one.name < other.name
    end
  )
  return list
end

---@alias timer.Profile table<string, table<string, timer.ProfileRow>> By name, and then by source.

---@param profile timer.Profile
---@param name string
---@param source string
---@param ms number
function rows.count_call(profile, name, source, ms)
  local by_source = profile[name] or {}
  local row = by_source[source] or { calls = 0, total_ms = 0, max_ms = 0 }
  by_source[source] = row
  profile[name] = by_source
  row.calls, row.total_ms = row.calls + 1, row.total_ms + ms
  row.max_ms = math.max(row.max_ms, ms)
end

---@param profile timer.Profile?
---@return timer.ProfileRow[]
function rows.profile(profile)
  local list = {}
  for name, by_source in pairs(profile or {}) do
    for source, row in pairs(by_source) do
      list[#list + 1] = {
        name = name,
        source = source,
        calls = row.calls,
        total_ms = row.total_ms,
        max_ms = row.max_ms,
      }
    end
  end
  table.sort(list, function(one, other) return one.total_ms > other.total_ms end)
  return list
end

return rows
