-- Whose methods a group's timers call. A group has the owner and the methods of its parent, unless
-- it was given others, which are then its own. Each group has a copy of both, so that a callback
-- finds them at once. This file keeps the copies right when an item is traded or code is reloaded.
local arguments = require "timer.arguments"
local core = require "timer.core"
local groups = require "timer.groups"
local iterate = require "timer.iterate"
local take_snapshot = require "timer.saving.snapshot"

local quote = require("timer.text").quote

local NONE = {}

---What a group has, or is to have.
---@class timer.Ownership
---@field object timer.Group
---@field owner any
---@field methods any
---@field is_own_owner boolean
---@field is_own_methods boolean
---@field takes_methods? boolean It is to have other methods: those that the change brings.

local owners = {}

---A save cannot tell what a keyed group was given from what it took from its parent. So that is not
---its own if the two are the same.
---@param group timer.Group
---@return timer.Ownership
function owners.of(group)
  local owner, methods, _, is_own_owner, is_own_methods = core.describe_group(group)
  local holder = (is_own_owner or is_own_methods) and groups.holder(group)
  if holder then
    local outer_owner, outer_methods = core.describe_group(holder)
    is_own_owner = is_own_owner and not rawequal(owner, outer_owner)
    is_own_methods = is_own_methods and not rawequal(methods, outer_methods)
  end
  return {
    object = group,
    owner = owner,
    methods = methods,
    is_own_owner = is_own_owner,
    is_own_methods = is_own_methods,
  }
end

---True if the group's owner or methods differ from its parent's.
---@param group timer.Group
---@return boolean
function owners.differs(group)
  local owner, methods = core.describe_group(group)
  local outer_owner, outer_methods = core.describe_group(core.parent_of(group) or group)
  return not (rawequal(owner, outer_owner) and rawequal(methods, outer_methods))
end

---@param link timer.Link
---@return timer.Group[]
local function inner_groups(link)
  local inner = { link.transient }
  for key, group in iterate.pairs(link.groups or NONE) do
    inner[#inner + 1] = type(key) ~= "userdata" and group or nil
  end
  for group, is_follower in iterate.pairs(link.followers or NONE) do
    inner[#inner + 1] = is_follower and group or nil
  end
  return inner
end

---Appends the change of a group that is to take an owner and methods, and those of the groups
---inside it. Each group is made ready for its change.
---@param changes timer.Ownership[]
---@param change timer.Ownership
---@param owner any
---@param methods any
---@param are_new boolean The methods are those that the first group takes.
local function plan_following(changes, change, owner, methods, are_new)
  if change.is_own_methods then
    methods, are_new = change.methods, false
  end
  if change.is_own_owner or rawequal(owner, change.owner) and rawequal(methods, change.methods) then
    return
  end
  core.set_owner(change.object)
  change.takes_methods = are_new and not rawequal(methods, change.methods)
  changes[#changes + 1], change.owner, change.methods = change, owner, methods
  for _, inner in ipairs(inner_groups(core.link_of(change.object) or NONE)) do
    plan_following(changes, owners.of(inner), owner, methods, are_new)
  end
end

---The changes for a group that moves. They may be none.
---@param present timer.Ownership
---@param parent timer.Group|false|nil
---@return timer.Ownership[]
function owners.plan_move(present, parent)
  local changes = {}
  if parent and not present.is_own_owner then
    local owner, methods = core.describe_group(parent)
    if owner ~= nil then
      plan_following(changes, present, owner, methods, true)
    end
  end
  local _, _, _, was_own_owner, was_own_methods = core.describe_group(present.object)
  local has_lost = present.is_own_owner ~= was_own_owner
    or present.is_own_methods ~= was_own_methods
  if has_lost and not changes[1] then
    core.set_owner(present.object)
    changes[1] = present -- it must not seem to own what it has from the holder that it leaves
  end
  return changes
end

---@param changes timer.Ownership[]
---@param parent timer.Group
---@return string? reason
function owners.find_missing_method(changes, parent)
  local snapshot, reason = take_snapshot(changes)
  for _, record in ipairs(snapshot and snapshot.timers or NONE) do
    if
      changes[(record.group or 0) + 1].takes_methods and not core.has_method(parent, record.method)
    then
      return ("that group's owner has no method %s, which a moved timer would call"):format(
        quote(record.method)
      )
    end
  end
  return reason
end

---Needs no memory.
---@param changes timer.Ownership[]
function owners.apply(changes)
  for _, new in ipairs(changes) do
    core.set_owner(new.object, new.owner, new.methods, new.is_own_owner, new.is_own_methods)
  end
end

---The groups inside it that have its owner and methods follow, as they would have if it were new.
---@param methods any
---@param group timer.Group
---@return nil
---@return string? reason
function owners.replace_methods(methods, group)
  if type(methods) ~= "table" and type(methods) ~= "userdata" then
    return nil, arguments.expected("table of methods", methods)
  end
  local changes, change = {}, owners.of(group)
  local is_own_owner = change.is_own_owner
  if change.owner ~= nil then
    change.is_own_owner, change.is_own_methods = false, false
    plan_following(changes, change, change.owner, methods, true)
    change.is_own_owner, change.is_own_methods = is_own_owner, true
    owners.apply(changes)
  end
end

return owners
