-- The one check of what a save can keep, with words that say what to write instead. Adding to a saved
-- group asks `admit` about the new thing. A save, a restore and a move ask `check` about a whole group.
local busy = require "timer.busy"
local core = require "timer.core"
local groups = require "timer.groups"
local text = require "timer.text"
local values = require "timer.saving.values"

local quote = text.quote

local NONE = {}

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

---@param budget timer.ValueBudget
---@param position integer?
---@param problem string?
---@return string
local function describe_argument(budget, position, problem)
  local path = budget.path or ""
  path = #path > 100 and path:sub(1, 100) .. "..." or path
  return ("%s in argument #%d%s; %s"):format(problem, position, path, FOR_ARGUMENT)
end

-- One new thing

---@param packed any[] The count of a timer's arguments, and then each.
---@return any[]? copy Or nil, what cannot be kept, and the position of its argument.
---@return string? what
---@return integer? position
function losses.copy_arguments(packed)
  local budget = {}
  local copy, position, problem = values.copy_arguments(packed, budget)
  return copy, problem and describe_argument(budget, position, problem), position
end

---@param group timer.Group It is saved, or left out of a save.
---@param kind string
---@param packed any[]? A timer's arguments.
---@return any[]? copy Of those.
---@return string? reason
---@return integer? position Of the argument to blame.
function losses.admit(group, kind, packed)
  if core.saving_of(group) == "left out" then
    return nil,
      "an outer group is saved, and would lose this, since it is in an inner group that has no key; "
        .. FOR_GROUP
  end
  local what, copy, position = REFUSED[kind], nil, nil
  if packed and not what then
    copy, what, position = losses.copy_arguments(packed)
  end
  return copy, what and "this group is saved, and a save cannot keep " .. what, position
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
  local parent = group and group ~= top and core.parent_of(group)
  if parent then
    return (core.link_of(parent) or NONE).transient ~= group and counts_for(parent, top)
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
  local top, rows, is_walked = walked[1].object, NONE, NONE
  if less_transient(walked, snapshot.elsewhere, top.count) > 0 then
    rows, is_walked = {}, {}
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

---@class timer.Losses
---@field reason? string For the first thing that would be lost.
---@field unsaved integer Tasks, and timers with a function or an argument that cannot be kept.
---@field unsaved_inner integer Timers in inner groups that have no key.
---@field copies table<timer.Id, any[]> Arguments that the game still shares, copied.

---It leaves the arguments of the snapshot's timers in the stored format, or false if they are lost.
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@param counts_all? boolean It goes on after the first loss.
---@return timer.Losses
function losses.check(walked, snapshot, counts_all)
  local unkeyed, budget = list_unkeyed(walked, snapshot), {}
  local reason, unsaved, copies = find_lost(walked, snapshot, unkeyed), snapshot.unsaved, {}
  local is_shared = not counts_all and core.saving_of(walked[1].object) ~= "saved"
  for index, record in ipairs(snapshot.timers) do
    if record.arguments and (counts_all or not reason) then
      local list, position, problem = values.write_arguments(budget, record.arguments)
      record.arguments = list or false
      if not list then
        unsaved = unsaved + 1
        reason = ("argument #%d of method %s would be lost, since a save cannot keep %s"):format(
          position,
          quote(record.method),
          describe_argument(budget, position, problem)
        )
      elseif is_shared and budget.has_table then
        copies[snapshot.ids[index]] = values.read_arguments(budget, list)
      end
    end
  end
  return { reason = reason, unsaved = unsaved, unsaved_inner = #unkeyed, copies = copies }
end

---For a group that has just become saved, and in which nothing would be lost. Needs no memory.
---@param group timer.Group
---@param found timer.Losses
function losses.give_copies(group, found)
  for id, packed in pairs(found.copies) do
    core.set_arguments(group, id, packed)
  end
end

---Not even `force` lifts this.
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return string? reason
function losses.of_failed_restore(walked, snapshot)
  local failed = walked[snapshot.failed]
  return failed
    and ("%s raised an error or ran away, so the stored save must stay; %s"):format(
      failed.key and "the restore of its group " .. quote(failed.key) or "its restore",
      "restore it again, or drop this group"
    )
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
    first
      and ("the callback of the timer %s is blocked, and the rest of its work would be lost; %s"):format(
        describe(first),
        "wait until g:busy() is 0, or save with { force = true } at a shutdown"
      )
end

return losses
