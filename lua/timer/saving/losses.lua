-- The one check of what a save can keep, with words that say what to write instead. Adding to a
-- saved group asks `admit` about the new thing. A save, a restore and a move ask `check` about a
-- whole group. What is wrong with an argument comes from csrc/binding/saving/copying.c.
local busy = require "timer.busy"
local core = require "timer.core"
local groups = require "timer.groups"
local iterate = require "timer.iterate"
local text = require "timer.text"

local quote = text.quote

local FOR_GROUP = "make that group with set_group(key), or inside g:transient()"
local FOR_COOLDOWN = "use set_cooldown(key, ms), or g:transient()"
local FOR_ARGUMENT = "pass plain data such as an id, or use g:transient()"

---The kinds that no save keeps. The others are "method", a keyed "part", and a "save" to restore.
local REFUSED = {
  ["function"] = "a function; name a method, or use g:transient()",
  ["task"] = "a task; write g:transient():spawn(fn)",
  ["unkeyed group"] = "an inner group that has no key; use set_group(key), or g:transient()",
  ["moved group"] = "a group with no key, which would be lost; write move(parent, key)",
  ["unkeyed cooldown"] = "a cooldown that has no key; " .. FOR_COOLDOWN,
}

local losses = {}

-- One new thing

---@param group timer.Group It is saved, or left out of a save.
---@param kind string
---@param problem? string What is wrong with a timer's arguments.
---@return nil
---@return string? reason
function losses.admit(group, kind, problem)
  if core.saving_of(group) == "left out" then
    return nil,
      "an outer group is saved, and would lose this, since "
        .. "its inner group has no key or was removed; "
        .. FOR_GROUP
  end
  local what = REFUSED[kind] or problem and problem .. "; " .. FOR_ARGUMENT
  return nil, what and "this group is saved, and a save cannot keep " .. what
end

-- A whole group

---@param row { key: timer.Key?, name: string }
---@return string
local function describe(row)
  local name = text.escape(row.name)
  return row.key and ("with the key %s (%s)"):format(quote(row.key), name) or name
end

---True if the group is `top` or inside it, and in no transient group there.
---@param group timer.Group?
---@param top timer.Group
---@return boolean
local function counts_for(group, top)
  while group and group ~= top do
    group = groups.parent_unless_transient(group)
  end
  return group == top
end

---Takes what is in the transient groups off a count.
---@param walked timer.Walked[]
---@param count integer
---@param count_of fun(group: timer.Group): integer
---@return integer
local function less_transient(walked, count, count_of)
  for position = 1, count > 0 and #walked or 0 do
    local transient = walked[position].link.transient
    count = count - (transient and count_of(transient) or 0)
  end
  return count
end

---The timers in inner groups that have no key. Such a group may have a transient one of its own.
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return timer.Info[]
local function list_unkeyed(walked, snapshot)
  local top, rows = walked[1].object, {}
  if less_transient(walked, snapshot.elsewhere, top.count) > 0 then
    local is_walked = {}
    for _, group in ipairs(walked) do
      is_walked[group.object] = true
    end
    for _, row in ipairs(top:list()) do
      local _, group = core.scheduler_of(top):owner(row.id)
      rows[#rows + 1] = not is_walked[group] and counts_for(group, top) and row or nil
    end
  end
  return rows
end

---@param walked timer.Walked[]
---@return string? reason
local function find_lost_cooldown(walked)
  for _, group in ipairs(walked) do
    local link = group.link
    if link.cooldown_at then
      return ("the cooldown %s would be lost, since it has no key; %s"):format(
        link.cooldown_at,
        FOR_COOLDOWN
      )
    elseif (link.strays or 0) > 0 then
      return ("the cooldown %s would be lost, since its inner group has no key; %s"):format(
        link.stray_name,
        FOR_GROUP
      )
    end
  end
end

---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@param unkeyed timer.Info[]
---@return string? reason
local function find_lost(walked, snapshot, unkeyed)
  if snapshot.unsaved > 0 then
    local row = core.scheduler_of(walked[1].object):info(snapshot.first_unsaved)
    return ("%s would be lost, since a save cannot keep a function or a task; %s"):format(
      row and "the timer " .. describe(row) or "a running task",
      "name a method, or add it to g:transient()"
    )
  elseif unkeyed[1] then
    return ("the timer %s would be lost, since its inner group has no key; %s"):format(
      describe(unkeyed[1]),
      FOR_GROUP
    )
  end
  return find_lost_cooldown(walked)
end

---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return string? reason For the first thing that would be lost.
---@return integer unsaved Tasks, and timers with a function or an argument that cannot be kept.
---@return integer unsaved_inner Timers in inner groups that have no key.
function losses.check(walked, snapshot)
  local unkeyed = list_unkeyed(walked, snapshot)
  local reason, unsaved = find_lost(walked, snapshot, unkeyed), snapshot.unsaved
  for _, record in ipairs(snapshot.timers) do
    if record.problem then
      unsaved = unsaved + 1
      reason = reason
        or ("%s of method %s would be lost, since a save cannot keep %s; %s"):format(
          record.problem:match "argument #%d+",
          quote(record.method),
          record.problem,
          FOR_ARGUMENT
        )
    end
  end
  return reason, unsaved, #unkeyed
end

---For a group that has just become saved: its timers stop sharing tables with the game. Needs no
---memory.
---@param top timer.Group
---@param snapshot timer.Snapshot
function losses.give_copies(top, snapshot)
  for id, packed in iterate.pairs(snapshot.copies) do
    core.set_arguments(top, id, packed)
  end
end

---@param group timer.Group?
---@return boolean
local function is_part_of_failed(group)
  return group ~= nil and (core.has_failed(group) or is_part_of_failed(groups.holder(group)))
end

---Not even `force` lifts this.
---@param walked timer.Walked[]
---@return string? reason
function losses.of_failed_restore(walked)
  for _, group in ipairs(walked) do
    if (group.key and core.has_failed or is_part_of_failed)(group.object) then
      return ("%s raised an error or ran away, so the stored save must stay; %s"):format(
        group.key and "the restore of its group " .. quote(group.key) or "its restore",
        "restore it again, or drop this group"
      )
    end
  end
end

---@param walked timer.Walked[] After a snapshot.
---@return string? reason
function losses.of_other_restore(walked)
  for _, group in ipairs(walked) do
    if group.is_in_other_restore then
      return "a group inside it is being restored"
    end
  end
end

---Callbacks that are blocked, outside transient groups. They end, so only a save minds them.
---@param walked timer.Walked[]
---@return integer count
---@return string? reason
function losses.of_blocked(walked)
  local top, count, first = walked[1].object, 0, nil
  if less_transient(walked, busy.count(top), busy.count) > 0 then
    for _, row in ipairs(busy.rows(core.scheduler_of(top), top)) do
      if counts_for(row.group, top) then
        count, first = count + 1, first or row
      end
    end
  end
  return count,
    first and ("the timer %s is blocked, and the rest of its work would be lost; %s"):format(
      describe(first),
      "wait until g:busy() is 0, or save with { force = true } at a shutdown"
    )
end

return losses
