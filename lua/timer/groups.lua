-- What a group keeps besides its timers, and the walk over its keyed groups.
local core = require "timer.core"
local iterate = require "timer.iterate"
local parts = require "timer.parts"

---A group's link. The C module keeps its `parent`, and timer/parts.lua the next three fields.
---@class timer.Link
---@field parent timer.Group|false
---@field groups? table Each keyed group under its key, and each key under its group.
---@field cooldowns? table<timer.Key, timer.Cooldown>
---@field transient? timer.Group
---@field cooldown_at? string This and the next four are timer/unkeyed.lua's.
---@field followers? table<timer.Group, boolean>
---@field strays? integer
---@field stray_name? string
---@field is_stray? boolean
---@field failures? table<string, timer.KeptFailure>|false By timer/saving/failures.lua's signature.
---@field ended_crons? table<timer.Key, integer>|false Last occurrences that were fired early.
---@field ahead? integer|false Microseconds that the owner had lived past the date of its restore.
---@field restored_at? integer That date in microseconds, or 0 if no wall time was counted.

---A group, or a cooldown, in a walk.
---@class timer.Walked
---@field object any
---@field key? timer.Key
---@field parent? integer The position of its group.
---@field link timer.Link A group's, or an empty table.
---@field birth? integer
---@field [string] any What a snapshot adds: see timer/saving/snapshot.lua.

local NONE = {}

local groups = {}

---The group in which this one has a key, if any.
---@param group timer.Group
---@return timer.Group?
function groups.holder(group)
  local parent = core.parent_of(group)
  return parts.find(parent, "groups", group) and parent or nil
end

---The keys of a group and of the groups around it, outermost first; nil if none has a key.
---@param group timer.Group?
---@return timer.Key[]?
function groups.path(group)
  local parent = group and core.parent_of(group)
  if not parent then
    return nil
  end
  local key, path = parts.find(parent, "groups", group), groups.path(parent)
  if key then
    path = path or {}
    path[#path + 1] = key
  end
  return path
end

---A transient group is apart from all around it, so for a save it has no parent.
---@param group timer.Group
---@return timer.Group?
function groups.parent_unless_transient(group)
  local parent = core.parent_of(group)
  return parent and (core.link_of(parent) or NONE).transient ~= group and parent or nil
end

---The first true result of `test`, for the links of a group and its keyed groups. Needs no memory.
---@generic T
---@param group timer.Group
---@param test fun(link: timer.Link): T?
---@return T?
function groups.search(group, test)
  local link = core.link_of(group) or NONE
  local found = test(link)
  for key, inner in iterate.pairs(link.groups or NONE) do
    if found then
      break
    end
    found = inner and type(key) ~= "userdata" and groups.search(inner, test) or nil
  end
  return found
end

---@param one timer.Walked
---@param other timer.Walked
---@return boolean
function groups.is_older(one, other) return (one.birth - other.birth) % 2 ^ 32 > 2 ^ 31 end

---@param walked timer.Walked[]
---@param position integer Of the group whose keyed groups are to follow.
---@param inner table<timer.Key, timer.Group>
local function append_children(walked, position, inner)
  local children = {}
  for key, group in iterate.pairs(inner) do
    local link, birth = core.link_of(group) or NONE, (select(3, core.describe_group(group)))
    children[#children + 1] =
      { object = group, key = key, parent = position, link = link, birth = birth }
  end
  table.sort(children, groups.is_older)
  for _, child in ipairs(children) do
    walked[#walked + 1] = child
  end
end

---Lists a group and its keyed groups at any depth: parents before children, and older first.
---@param top timer.Group
---@return timer.Walked[] groups
---@return timer.Walked[] cooldowns
function groups.walk(top)
  local walked, cooldowns = { { object = top, link = core.link_of(top) or NONE } }, {}
  for position, group in ipairs(walked) do
    if group.link.groups or group.link.cooldowns then
      local inner, keyed_cooldowns = parts.list(group.object)
      append_children(walked, position, inner)
      for key, cooldown in iterate.pairs(keyed_cooldowns) do
        cooldowns[#cooldowns + 1] = { object = cooldown, key = key, parent = position }
      end
    end
  end
  return walked, cooldowns
end

return groups
