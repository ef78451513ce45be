-- `busy` and `blocked`: the calls that have begun and not ended.
--
-- A job (a run, a restore, or a step of a task) is listed here while it may be waiting. Its
-- "container" is its group, or else its scheduler. Each container keeps a count that includes the
-- groups inside it, so asking costs the same however many calls are blocked.
local attachments = require "timer.attachments"
local core = require "timer.core"
local iterate = require "timer.iterate"

---@return table
local function weak_keys() return setmetatable({}, { __mode = "k" }) end

---In the C module's table, where a reload of this file finds it.
---@type { containers: table<userdata, any>, counts: table<any, integer> }
local waiting = core.waiting or { containers = weak_keys(), counts = weak_keys() }
core.waiting = waiting

---The group around a container, or else its scheduler; nil for a scheduler.
---@param container any
---@return any
local function outer(container)
  local scheduler = core.scheduler_of(container)
  return container ~= scheduler and (core.parent_of(container) or scheduler) or nil
end

---With no change, it makes sure that the next one needs no memory.
---@param container any
---@param change integer
local function add(container, change)
  local counts = waiting.counts
  while container do
    local count = (counts[container] or 0) + change
    counts[container], container = (count > 0 or change == 0) and count or nil, outer(container)
  end
end

local busy = {}

---@param job userdata
---@param container? timer.Group Default: that of its call.
function busy.enter(job, container)
  container = container or core.container_of(job)
  waiting.containers[job] = container
  add(container, 1)
  if attachments.watch then
    attachments.watch(job)
  end
end

---@param job userdata
---@return boolean
function busy.is_waiting(job) return waiting.containers[job] ~= nil end

---@param job userdata
function busy.leave(job)
  local container = waiting.containers[job]
  if container then
    waiting.containers[job] = nil
    add(container, -1)
  end
end

---Counts a group's blocked calls in another group, or at the top, `times` more times. For a move
---that is 0 beforehand, and then 1 and -1.
---@param group timer.Group
---@param parent timer.Group|false|nil
---@param times integer
function busy.count_in(group, parent, times)
  local count = waiting.counts[group]
  if count then
    add(parent or core.scheduler_of(group), count * times)
  end
end

---@param container any
---@param top any
---@return boolean
local function is_inside(container, top)
  while container and container ~= top do
    container = outer(container)
  end
  return container ~= nil
end

---@param top timer.Scheduler|timer.Group
---@return integer
function busy.count(top)
  local scheduler, count = core.scheduler_of(top), waiting.counts[top] or 0
  if count > 0 then
    for _, job in ipairs { core.own_restores(scheduler) } do
      count = count - (is_inside(waiting.containers[job], top) and 1 or 0)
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
---@param group timer.Group?
---@param started number?
---@param traceback string?
---@return boolean
local function add_row(rows, id, name, key, group, started, traceback)
  rows[#rows + 1] = id
    and { id = id, name = name, key = key, group = group, ms = started, traceback = traceback }
  return id ~= nil
end

---@param scheduler timer.Scheduler
---@param top? timer.Group The jobs outside it are left out, and the rows then have their `group`.
---@return table[] rows Each is a timer.BlockedRow.
function busy.rows(scheduler, top)
  local rows, own, position = {}, {}, 1
  for _, job in ipairs { core.own_restores(scheduler) } do
    own[job] = true
  end
  for job, container in iterate.pairs(waiting.containers) do
    if not own[job] and is_inside(container, top or scheduler) then
      add_row(rows, core.describe_job(job))
    end
  end
  while add_row(rows, core.describe_elsewhere(scheduler, position)) do
    position = position + 1
  end
  local now = core.real_ms()
  for _, row in ipairs(rows) do
    row.ms, row.group = now - row.ms, top and row.group or nil
  end
  table.sort(rows, function(one, other) return one.ms > other.ms end)
  return rows
end

return busy
