-- `busy` and `blocked`: the calls that have begun and not ended.
--
-- A job (a run, a restore, or a step of a task) is listed here while it may be waiting. Its "place"
-- is its group, or else its scheduler. Each place keeps a count that includes the groups inside it,
-- so asking costs the same however many calls are blocked.
local core = require "timer.core"

---@return table
local function weak_keys() return setmetatable({}, { __mode = "k" }) end

---In the C module's table, where a reload of this file finds it.
---@type { places: table<userdata, any>, counts: table<any, integer>, moves: integer }
local waiting = core.waiting or { places = weak_keys(), counts = weak_keys(), moves = core.moves() }
core.waiting = waiting

---The group around a place, or else its scheduler; nil for a scheduler.
---@param place any
---@return any
local function outer(place)
  local scheduler = core.scheduler_of(place)
  return place ~= scheduler and (core.parent_of(place) or scheduler) or nil
end

---@param counts table<any, integer>
---@param place any
---@param change integer
local function add(counts, place, change)
  while place do
    local count = (counts[place] or 0) + change
    counts[place], place = count > 0 and count or nil, outer(place)
  end
end

---Moving a group spoils the counts, until they are next asked for.
---@return table<any, integer>
local function fresh_counts()
  if waiting.moves ~= core.moves() then
    local counts = weak_keys()
    for _, place in pairs(waiting.places) do
      add(counts, place, 1)
    end
    waiting.counts, waiting.moves = counts, core.moves()
  end
  return waiting.counts
end

local busy = {}

---@param job userdata
function busy.enter(job)
  local place = core.place_of(job)
  waiting.places[job] = place
  add(waiting.counts, place, 1)
end

---@param job userdata
function busy.leave(job)
  local place = waiting.places[job]
  if place then
    waiting.places[job] = nil
    add(waiting.counts, place, -1)
  end
end

---@param place any
---@param top any
---@return boolean
local function is_inside(place, top)
  while place and place ~= top do
    place = outer(place)
  end
  return place ~= nil
end

---@param top timer.Scheduler|timer.Group
---@return integer
function busy.count(top)
  local scheduler, count = core.scheduler_of(top), fresh_counts()[top] or 0
  if count > 0 then
    for _, job in ipairs { core.own_restores(scheduler) } do
      count = count - (is_inside(waiting.places[job], top) and 1 or 0)
    end
  end
  for position = 1, math.huge do
    local id, _, _, group = core.describe_elsewhere(scheduler, position)
    if not id then
      break
    end
    count = count + (is_inside(group or scheduler, top) and 1 or 0)
  end
  return count
end

---Appends a row for a call as the C module describes it. False if there is no call.
---@param rows timer.BlockedRow[]
---@param id timer.Id?
---@param name string?
---@param key timer.Key?
---@param _ timer.Group?
---@param started number?
---@param traceback string?
---@return boolean
local function add_row(rows, id, name, key, _, started, traceback)
  rows[#rows + 1] = id and { id = id, name = name, key = key, ms = started, traceback = traceback }
  return id ~= nil
end

---@param scheduler timer.Scheduler
---@return timer.BlockedRow[]
function busy.rows(scheduler)
  local rows, own, position = {}, {}, 1
  for _, job in ipairs { core.own_restores(scheduler) } do
    own[job] = true
  end
  for job in pairs(waiting.places) do
    if not own[job] and core.scheduler_of(job) == scheduler then
      add_row(rows, core.describe_job(job))
    end
  end
  while add_row(rows, core.describe_elsewhere(scheduler, position)) do
    position = position + 1
  end
  local now = core.real_ms()
  for _, row in ipairs(rows) do
    row.ms = now - row.ms
  end
  table.sort(rows, function(one, other) return one.ms > other.ms end)
  return rows
end

return busy
