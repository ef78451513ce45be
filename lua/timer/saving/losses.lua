-- What a save of some groups would lose, in words that say what to write instead.
local busy = require "timer.busy"
local core = require "timer.core"
local groups = require "timer.groups"

local quote = require("timer.text").quote

local losses = {}

---Counts the timers of unkeyed inner groups, and the blocked callbacks, outside transient groups.
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return integer unsaved_inner
---@return integer busy
function losses.count(walked, snapshot)
  local inner, blocked = snapshot.elsewhere, busy.count(walked[1].object)
  for _, group in ipairs(walked) do
    local transient = group.link.transient
    if transient then
      inner, blocked = inner - transient:count(), blocked - busy.count(transient)
    end
  end
  return math.max(inner, 0), math.max(blocked, 0)
end

---@param row { key: timer.Key?, name: string }
---@return string
local function describe(row)
  local name = require("timer.text").escape(row.name)
  return row.key and ("%s (%s)"):format(quote(row.key), name) or name
end

---The first of these rows whose group is inside the top one, and in no transient group there.
---@param walked timer.Walked[]
---@param rows table[]
---@param group_of fun(row: table): timer.Group?
---@param skips_saved boolean Rows of the saved groups themselves do not count.
---@return string
local function describe_first(walked, rows, group_of, skips_saved)
  local counts = {}
  for _, group in ipairs(walked) do
    counts[group.object], counts[group.link.transient or counts] = true, false
  end
  for _, row in ipairs(rows) do
    local own = group_of(row)
    local group = own
    while group and counts[group] == nil do
      group = core.parent_of(group)
    end
    if group and counts[group] and not (skips_saved and group == own) then
      return describe(row)
    end
  end
  return "one"
end

---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@param unsaved_inner integer
---@return string? loss
function losses.find(walked, snapshot, unsaved_inner)
  local top = walked[1].object
  local scheduler = core.scheduler_of(top)
  if snapshot.unsaved > 0 then
    local row = scheduler:info(snapshot.first_unsaved)
    return ("%s would be lost, since a save cannot keep a function or a task; %s"):format(
      row and "the timer " .. describe(row) or "a running task",
      "name a method, or add it to g:transient()"
    )
  elseif unsaved_inner > 0 then
    local function group_of(row) return (select(2, scheduler:owner(row.id))) end
    return ("the timer %s would be lost, since its inner group has no key; %s"):format(
      describe_first(walked, top:list(), group_of, true),
      "make that group with set_group(key), or inside g:transient()"
    )
  end
  for _, group in ipairs(walked) do
    if group.link.cooldown_at then
      return ("the cooldown made at %s would be lost, since it has no key; %s"):format(
        group.link.cooldown_at:match "^(.+): ?$" or "?",
        "use set_cooldown(key, ms), or g:transient()"
      )
    end
  end
end

---@param walked timer.Walked[]
---@return string
function losses.of_blocked(walked)
  local rows = busy.rows(core.scheduler_of(walked[1].object), true)
  return ("the callback of %s is blocked, and the rest of its work would be lost; %s"):format(
    describe_first(walked, rows, function(row) return row.group end, false),
    "wait until g:busy() is 0, or save with { force = true } at a shutdown"
  )
end

---@param record table From a snapshot.
---@return string?
local function find_unsaveable_argument(record)
  local arguments = record.arguments or { 0 }
  for position = 1, arguments[1] do
    local value = arguments[position + 1]
    local kind = type(value)
    local is_object = kind == "table" and getmetatable(value) ~= nil
    if is_object or kind == "function" or kind == "userdata" or kind == "thread" then
      return ("argument #%d of method %s would be lost, since it is a %s; pass plain data"):format(
        position,
        quote(record.method),
        is_object and "table with a metatable" or kind
      )
    end
  end
end

---For a group that is to move into a saved one.
---@param group timer.Group
---@param key timer.Key?
---@return string? reason
function losses.of_moving(group, key)
  local walked = groups.walk(group)
  local snapshot = require("timer.saving.save").snapshot(walked, {}) or { timers = {} }
  local loss = not key and "a group with no key would be lost; write move(parent, key)"
    or snapshot.at and losses.find(walked, snapshot, (losses.count(walked, snapshot)))
  for _, record in ipairs(snapshot.timers) do
    loss = loss or find_unsaveable_argument(record)
  end
  return loss and "that group is saved, and " .. loss or nil
end

return losses
