-- The tables that `info`, `list`, `summary` and `profile` return.
local groups = require "timer.groups"
local iterate = require "timer.iterate"
local options = require "timer.options"

local rows = {}

---Completes a row that has the core's numbers, the timer's `options`, and its `cron` entry.
---@param row any
---@param name string
---@param _ any Its key.
---@param group timer.Group?
---@return timer.Info
function rows.info(row, name, _, group)
  local entry, kept = row.cron, row.options
  row.cron, row.options, row.name, row.path = nil, nil, name, groups.path(group)
  if entry then
    row.rule, row.catchup = entry.rule.text, entry.rule.settings.catchup
    row.ends_at = row.date and not row.paused and require("timer.cron").ends_at(entry, row.date)
      or row.ends_at
  end
  return kept and options.spread(kept, row) or row
end

---@param counts table<string, integer> By name.
---@return timer.SummaryRow[]
function rows.summary(counts)
  local list = {}
  for name, count in iterate.pairs(counts) do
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
  for name, by_source in iterate.pairs(profile or {}) do
    for source, row in iterate.pairs(by_source) do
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
