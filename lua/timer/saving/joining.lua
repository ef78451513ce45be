-- A group that moves into a saved one. It must hold only what a save can keep. If its new owner is
-- being restored, it lives through the rest of that absence too.
local core = require "timer.core"
local groups = require "timer.groups"
local losses = require "timer.saving.losses"
local take_snapshot = require "timer.saving.snapshot"

---A cron outside the restore has planned from the present. It may have an occurrence before that.
---@param record table
---@param parent timer.Group
---@return integer? date
local function plan_again(record, parent)
  local date = record.cron
    and require("timer.cron").replan(record.cron, core.cron_history(parent), parent:when())
  return date and date < record.date and date or nil
end

---The arguments of core.join_restore, for each new member of the restore.
---@param parent timer.Group
---@param walked timer.Walked[]
---@param cooldowns timer.Walked[]
---@param snapshot timer.Snapshot
---@return any[][]
local function list_members(parent, walked, cooldowns, snapshot)
  local members = {}
  for _, list in ipairs { walked, cooldowns } do
    for _, entry in ipairs(list) do
      members[#members + 1] =
        { entry.parent and walked[entry.parent].object or parent, entry.object }
    end
  end
  local parts = #members
  for position, record in ipairs(snapshot.timers) do
    members[parts + record.order] = { parent, snapshot.ids[position], plan_again(record, parent) }
  end
  return members
end

---@param group timer.Group
---@param parent timer.Group
---@param key timer.Key|false|nil
---@return fun()? seal To be called once it has moved.
---@return string? reason
return function(group, parent, key)
  local _, reason = losses.admit(parent, key and "part" or "moved group")
  if reason then
    return nil, reason
  end
  local walked, cooldowns = groups.walk(group)
  local snapshot, too_many = take_snapshot(walked)
  if not snapshot then
    return nil, too_many
  end
  reason = losses.check(walked, snapshot) or losses.of_failed_restore(walked)
  if reason then
    return nil, "that group is saved, and this one cannot be: " .. reason
  end
  local members = core.join_restore(parent) and list_members(parent, walked, cooldowns, snapshot)
    or {}
  return function()
    losses.give_copies(group, snapshot)
    for _, member in ipairs(members) do
      core.join_restore(member[1], member[2], member[3])
    end
  end
end
