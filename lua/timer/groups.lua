-- What a group keeps besides its timers, and the walk over its keyed groups.
local core = require "timer.core"

---A group's link. csrc/binding/api/keyed.c keeps the first four fields.
---@class timer.Link
---@field parent timer.Group|false
---@field groups? table Each keyed group under its key, and each key under its group.
---@field cooldowns? table<timer.Key, timer.Cooldown>
---@field transient? timer.Group
---@field cooldown_at? string Where the first cooldown with no key was made, as "file:line:".
---@field ended_crons? table<timer.Key, integer>|false Last occurrences that were fired early.
---@field ahead? integer|false Microseconds that the owner had lived past the date of its restore.
---@field restored_at? integer That date in microseconds, or 0 if no wall time was counted.
---@field ran_away? string The method that made a restore fail.

---A group, or a cooldown, in a walk.
---@class timer.Walked
---@field object any
---@field key? timer.Key
---@field parent? integer The position of its group.
---@field link timer.Link A group's, or an empty table.
---@field birth? integer

local NONE = {}

local groups = {}

---@param group timer.Group
---@return table<timer.Key, timer.Group>
---@return table<timer.Key, timer.Cooldown>
function groups.keyed(group)
  local link, inner, cooldowns = core.link_of(group) or NONE, {}, {}
  for key, value in pairs(link.groups or NONE) do
    inner[key] = type(value) == "userdata" and value or nil
  end
  for key, cooldown in pairs(link.cooldowns or NONE) do
    cooldowns[key] = cooldown
  end
  return inner, cooldowns
end

---@param one timer.Walked
---@param other timer.Walked
---@return boolean
local function is_older(one, other) return (one.birth - other.birth) % 2 ^ 32 > 2 ^ 31 end

---@param walked timer.Walked[]
---@param position integer Of the group whose keyed groups are to follow.
local function append_children(walked, position)
  local children = {}
  for key, group in pairs(walked[position].link.groups) do
    if type(group) == "userdata" then
      local link, birth = core.link_of(group) or NONE, select(3, core.describe_group(group))
      children[#children + 1] =
        { object = group, key = key, parent = position, link = link, birth = birth }
    end
  end
  table.sort(children, is_older)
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
    if group.link.groups then
      append_children(walked, position)
    end
    for key, cooldown in pairs(group.link.cooldowns or NONE) do
      cooldowns[#cooldowns + 1] = { object = cooldown, key = key, parent = position }
    end
  end
  return walked, cooldowns
end

---True if the group's owner or methods differ from its parent's.
---@param group timer.Group
---@return boolean
function groups.has_own_owner(group)
  local owner, methods = core.describe_group(group)
  local outer_owner, outer_methods = core.describe_group(core.parent_of(group) or group)
  return not (rawequal(owner, outer_owner) and rawequal(methods, outer_methods))
end

---The groups inside it that have its owner and methods follow, as they would have if it were new.
---@param group timer.Group
---@param methods any
function groups.replace_methods(group, methods)
  local inner = groups.keyed(group)
  inner[NONE] = (core.link_of(group) or NONE).transient
  for _, child in pairs(inner) do
    if not groups.has_own_owner(child) then
      groups.replace_methods(child, methods)
    end
  end
  core.set_methods(group, methods)
end

return groups
