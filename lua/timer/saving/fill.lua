-- Finds or makes the groups and cooldowns of a plan, and has C fill them and begin their replay.
local core = require "timer.core"
local depth = require "timer.depth"
local failures = require "timer.saving.failures"
local fields = require "timer.saving.fields"
local groups = require "timer.groups"
local limits = require "timer.limits"
local losses = require "timer.saving.losses"
local owners = require "timer.owners"
local parts = require "timer.parts"
local records = require "timer.saving.records"
local take_snapshot = require "timer.saving.snapshot"
require "timer.moving" -- which removing a part needs, even when memory has run out

local ADVICE, quote = fields.ADVICE, require("timer.text").quote

local MOST_DEPTH, MOST_GROUPS = limits.GROUP_DEPTH, limits.RECORDS

---The nearest group that exists: a group that is yet to be made will have its owner and methods.
---@param group timer.PlannedGroup
---@return timer.Group
local function existing(group) return group.object or existing(group.parent) end

---Finds the groups that are there already, and checks that they can be filled.
---@param plan timer.Plan
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return string? reason
local function check_groups(plan, walked, snapshot)
  local around, has_timer = depth.below(core.parent_of(plan.groups[1].object)), {}
  for _, record in ipairs(snapshot.timers) do
    has_timer[walked[(record.group or 0) + 1].object] = true
  end
  for _, group in ipairs(plan.groups) do
    group.object = group.object or parts.find(group.parent.object, "groups", group.key)
    local problem = group.owned
        and not (group.object and owners.differs(group.object))
        and " had an owner of its own; make it with set_group(key, owner) first, or " .. ADVICE
      or around + group.depth > MOST_DEPTH and " would be nested past the limit of 100"
      or has_timer[group.object]
        and " already has a method timer; restore first, into a new or cleared group"
    if problem then
      return (group.parent and "the group " .. quote(group.key) or "the group") .. problem
    end
  end
end

---@param group timer.PlannedGroup
---@return timer.Key[]
local function path_to(group)
  local path = group.parent and path_to(group.parent) or {}
  path[#path + 1] = group.key
  return path
end

---@param plan timer.Plan
---@return string? reason
local function check_methods(plan)
  local checked = {}
  for position = 1, #plan.timers do
    local timer = plan.timers[position]
    local group, method = timer.parent, timer.method
    if checked[method] ~= group and not core.has_method(existing(group), method) then
      local entry = fields.name_entry("timer", { key = timer.key }, path_to(group))
      return ("the group's owner has no method %s, for %s; %s"):format(quote(method), entry, ADVICE)
    end
    checked[method] = group
  end
end

---Those that the save lacks live through the absence too.
---@param planned table[]
---@param walked timer.Walked[]
local function add_unsaved(planned, walked)
  local is_planned = {}
  for _, entry in ipairs(planned) do
    is_planned[entry.object] = true
  end
  for _, entry in ipairs(walked) do
    if not is_planned[entry.object] then
      planned[#planned + 1] = { object = entry.object, speed = entry.speed, paused = entry.paused }
    end
  end
end

---Makes the groups and cooldowns that are lacking, and notes each in `made` first.
---@param plan timer.Plan
---@param made { group: timer.Group, call: string, key: timer.Key }[]
local function make_parts(plan, made)
  for _, group in ipairs(plan.groups) do
    if not group.object then
      made[#made + 1] = { group = group.parent.object, call = "set_group", key = group.key }
      group.object = group.parent.object:set_group(group.key)
    end
  end
  for _, cooldown in ipairs(plan.cooldowns) do
    local group = cooldown.parent.object --[[@as timer.Group]]
    cooldown.object = parts.find(group, "cooldowns", cooldown.key)
    if not cooldown.object then
      made[#made + 1] = { group = group, call = "set_cooldown", key = cooldown.key }
      cooldown.object = group:set_cooldown(cooldown.key, 1000)
    end
  end
end

---A cooldown that the game has made with other values than the saved one's has been rebalanced, and
---keeps its present ones. That change comes after any that `migrate` has made.
---@param plan timer.Plan
---@param cooldowns timer.Walked[] Those that were there before the restore.
local function keep_rebalanced(plan, cooldowns)
  local present, fps = {}, core.fps_of(plan.groups[1].object)
  for _, record in ipairs(cooldowns) do
    present[record.object] = record
  end
  for _, cooldown in ipairs(plan.cooldowns) do
    local record = present[cooldown.object]
    local made = record and records.made_with(record)
    if made and not records.is_same_rate(made, cooldown.made, fps) then
      cooldown[#cooldown + 1], cooldown.made = record, made
    end
  end
end

---Gets all the memory that note_restored needs.
---@param plan timer.Plan
---@return timer.PlannedGroup[] by_age The inner groups. Those that the save lacks are the youngest.
local function prepare_notes(plan)
  for _, failure in ipairs(plan.failures) do
    local group = failure.parent
    group.failures, failure.parent = group.failures or {}, nil
    failures.merge(group.failures, failure)
  end
  core.mark_saved(plan.groups[1].object, false)
  local by_age = {}
  for position, group in ipairs(plan.groups) do
    local link = core.link_of(group.object, position == 1 or group.ended_crons or group.failures)
    if link then
      link.ahead, link.restored_at = link.ahead or false, link.restored_at or 0
      link.ended_crons = link.ended_crons or false
    end
    if group.failures then
      link.failures = link.failures or false
    end
    if position > 1 then
      by_age[position - 1], group.birth = group, group.birth or MOST_GROUPS + position
    end
  end
  table.sort(by_age, groups.is_older)
  return by_age
end

---@param plan timer.Plan
---@param by_age timer.PlannedGroup[]
---@param ahead integer
---@param restored_at integer
local function note_restored(plan, by_age, ahead, restored_at)
  core.mark_saved(plan.groups[1].object, true)
  for position, group in ipairs(plan.groups) do
    local link = core.link_of(group.object)
    if link then
      link.ahead, link.restored_at = position == 1 and ahead, restored_at
      link.ended_crons = group.ended_crons or false
      failures.replace(group.object, link, group.failures)
    end
  end
  for _, group in ipairs(by_age) do
    core.renew_group(group.object)
  end
end

---@param job userdata
---@param plan timer.Plan
---@param made table[] For make_parts.
---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
---@return timer.PlannedGroup[] by_age
---@return any ... As core.begin_restore does.
local function begin(job, plan, made, walked, cooldowns)
  make_parts(plan, made)
  keep_rebalanced(plan, cooldowns)
  add_unsaved(plan.groups, walked)
  add_unsaved(plan.cooldowns, cooldowns)
  return prepare_notes(plan), core.begin_restore(job, plan)
end

---The group will be a saved one, so what it holds already must be fit for that.
---@param plan timer.Plan
---@param walked timer.Walked[]
---@param snapshot timer.Snapshot
---@return string? reason
local function check_contents(plan, walked, snapshot)
  local loss = losses.check(walked, snapshot)
  return check_groups(plan, walked, snapshot)
    or loss and "the group could not be saved again: " .. loss
end

---If it gives a reason or raises, it takes away what it has made, and C the timers.
---@param job userdata
---@param plan timer.Plan
---@return string? reason
---@return boolean? is_about_the_data
return function(job, plan)
  local top = plan.groups[1].object --[[@as timer.Group]]
  local walked, cooldowns = groups.walk(top)
  local snapshot, reason = take_snapshot(walked, cooldowns)
  reason = reason or snapshot and check_contents(plan, walked, snapshot)
  local lacking = not reason and check_methods(plan)
  if not snapshot or reason or lacking then
    return reason or lacking or nil, not reason
  end
  local made = {}
  local ok, by_age, ahead, restored_at = pcall(begin, job, plan, made, walked, cooldowns)
  if ok and ahead then
    losses.give_copies(top, snapshot)
    return note_restored(plan, by_age, ahead, restored_at)
  end
  for position = #made, 1, -1 do
    local entry = made[position]
    pcall(entry.group[entry.call], entry.group, entry.key, false)
  end
  if not ok then
    error(by_age, 0)
  end
  return "the group is being restored already"
end
