-- What a group knows of its inner groups that have no key. It must not keep them alive, and an
-- empty one is in no list of the core's. But two things concern it all the same.
--
-- A "follower" has no owner of its own, so it changes owner with the group. A group that can be
-- traded has its followers as weak keys.
--
-- A "stray" holds a cooldown, which a save of the group would lose. The group counts its strays, so
-- that a save raises whether or not the collector has been there.
local core = require "timer.core"
local groups = require "timer.groups"

local quote = require("timer.text").quote

local NONE, WEAK_KEYS = {}, { __mode = "k" }

local unkeyed = {}

---With false, it also makes sure that true will need no memory.
---@param group timer.Group
---@param parent timer.Group
---@param is_follower boolean
function unkeyed.note_follower(group, parent, is_follower)
  local link = core.link_of(parent, true)
  link.followers = link.followers or setmetatable({}, WEAK_KEYS)
  link.followers[group] = is_follower or link.followers[group] or false
end

---The nearest group from this one outwards that has a parent but no key, and that parent. A
---transient group ends the search.
---@param group timer.Group
---@return timer.Group? group
---@return timer.Group? parent
local function next_unkeyed(group)
  local holder = groups.holder(group)
  if holder then
    return next_unkeyed(holder)
  end
  local parent = groups.parent_unless_transient(group)
  if parent then
    return group, parent
  end
end

---@param link timer.Link
---@return string?
local function name_cooldown(link)
  local key = next(link.cooldowns or NONE)
  return key and quote(key) or link.cooldown_at or (link.strays or 0) > 0 and link.stray_name or nil
end

---Names a cooldown that is in the group, or in an inner group that is not transient.
---@param group timer.Group
---@return string?
function unkeyed.find_cooldown(group) return groups.search(group, name_cooldown) end

---@param group timer.Group
---@param parent timer.Group
---@param name string? Of a cooldown in it. With none, this only reserves memory.
function unkeyed.count_stray(group, parent, name)
  local link, outer = core.link_of(group, true), core.link_of(parent, true)
  outer.stray_name, outer.strays = name or outer.stray_name or "", outer.strays or 0
  link.is_stray = link.is_stray or false
  if name and not link.is_stray then
    outer.strays, link.is_stray = outer.strays + 1, true
  end
end

---The same for every group with no key, from this one outwards.
---@param inner timer.Group
---@param name string?
function unkeyed.count_strays(inner, name)
  local group, parent = next_unkeyed(inner)
  if group and parent then
    unkeyed.count_stray(group, parent, name)
    unkeyed.count_strays(parent, name)
  end
end

---For a new cooldown that has no key.
---@param group timer.Group
---@param where string The line that makes it, as "file:line:".
function unkeyed.note_cooldown(group, where)
  local link, name = core.link_of(group, true), "made at " .. (where:match "^(.+): ?$" or "?")
  link.cooldown_at = link.cooldown_at or name
  unkeyed.count_strays(group, name)
end

---@param group timer.Group
---@param parent timer.Group
local function uncount_stray(group, parent)
  local link, outer = core.link_of(group) or NONE, core.link_of(parent)
  if link.is_stray then
    outer.strays, link.is_stray = outer.strays - 1, false
  end
end

---@param link timer.Link
---@return boolean
local function has_cooldown(link)
  return next(link.cooldowns or NONE) ~= nil or link.cooldown_at ~= nil or (link.strays or 0) > 0
end

---@param inner timer.Group
local function recount_strays(inner)
  local group, parent = next_unkeyed(inner)
  local is_stray = group and (core.link_of(group) or NONE).is_stray
  if group and parent and is_stray and not groups.search(group, has_cooldown) then
    uncount_stray(group, parent)
    recount_strays(parent)
  end
end

---For a group that has lost a cooldown, or else the inner group `lost`. Needs no memory.
---@param group timer.Group
---@param lost timer.Group?
function unkeyed.note_loss(group, lost)
  if not lost or groups.search(lost, has_cooldown) then
    recount_strays(group)
  end
end

---For a group that has moved out of this parent. Needs no memory.
---@param group timer.Group
---@param parent timer.Group
function unkeyed.forget(group, parent)
  local followers = (core.link_of(parent) or NONE).followers
  if followers and followers[group] then
    followers[group] = nil
  end
  uncount_stray(group, parent)
  unkeyed.note_loss(parent, group)
end

return unkeyed
