-- The tables in which a group's link has its parts: keyed groups, keyed cooldowns, and the
-- transient group. csrc/binding/api/keyed.c finds a part in them, and makes a new one.
--
-- Making a table can run a finalizer that changes the same parts. So each change first gets all
-- that it needs, and then reads and writes the entries with nothing made between.
local core = require "timer.core"

local NONE = {}

local parts = {}

---@param link timer.Link
---@param kind "groups"|"cooldowns"
---@return table
local function table_of(link, kind)
  local made = link[kind] or {}
  link[kind] = link[kind] or made
  return link[kind]
end

---@param holder timer.Group?
---@param kind "groups"|"cooldowns"
---@param key any For "groups", this may also be a group, whose key is then the result.
---@return any
function parts.find(holder, kind, key)
  local link = holder and core.link_of(holder)
  return link and link[kind] and link[kind][key] or nil
end

---@param holder timer.Group
---@return table<timer.Key, timer.Group>
---@return table<timer.Key, timer.Cooldown>
function parts.list(holder)
  local link, inner, cooldowns = core.link_of(holder) or NONE, {}, {}
  for key, value in pairs(link.groups or NONE) do
    inner[key] = type(value) == "userdata" and value or nil
  end
  for key, cooldown in pairs(link.cooldowns or NONE) do
    cooldowns[key] = cooldown
  end
  return inner, cooldowns
end

-- Groups. The table has each one under its key, and the key under the group.

---Makes both entries, as false, so that giving the key cannot fail. False if another group has it.
---@param holder timer.Group
---@param key timer.Key
---@param group timer.Group
---@return boolean
function parts.reserve_key(holder, key, group)
  local siblings = table_of(core.link_of(holder, true), "groups")
  if siblings[key] and siblings[key] ~= group then
    return false
  end
  siblings[key], siblings[group] = siblings[key] or false, siblings[group] or false
  return true
end

---For a group that has moved, after reserve_key. Needs no memory.
---@param group timer.Group
---@param old_parent timer.Group|false|nil
---@param parent timer.Group|false|nil
---@param key timer.Key?
function parts.move_key(group, old_parent, parent, key)
  local old = old_parent and (core.link_of(old_parent) or NONE).groups
  local new = key and core.link_of(parent).groups
  local old_key = old and old[group]
  if old_key then
    old[old_key], old[group] = nil, old == new and old_key or nil
  end
  if key and new then
    new[key], new[group] = group, key
  end
end

-- Setting and removing

---Loads what follows the removal of a part, and returns the part that has the key after that.
---@param siblings table
---@param key timer.Key
---@return any
local function prepare_removal(siblings, key)
  return siblings[key] and require "timer.moving" and siblings[key] or nil
end

---The change is made, so this must not raise. With no memory, a save is at worst refused.
---@param holder timer.Group
---@param old any
local function note_removal(holder, old)
  local moving = require "timer.moving"
  pcall(moving.note_removal, holder, old)
end

---@param holder timer.Group
---@param key timer.Key
---@param group timer.Group? A new one, or none.
---@return timer.Group? old
function parts.put_group(holder, key, group)
  local siblings = table_of(core.link_of(holder, true), "groups")
  local old = prepare_removal(siblings, key)
  if group then
    siblings[group] = key
  end
  siblings[key] = group
  if old then
    siblings[old] = nil
    note_removal(holder, old)
  end
  return old
end

---@param holder timer.Group
---@param key timer.Key
---@param cooldown timer.Cooldown? A new one, or none.
function parts.put_cooldown(holder, key, cooldown)
  local link = core.link_of(holder, true)
  local siblings = table_of(link, "cooldowns")
  if cooldown and link.parent then
    require("timer.unkeyed").count_strays(holder, require("timer.text").quote(key))
  end
  local old = prepare_removal(siblings, key)
  siblings[key] = cooldown
  if old then
    note_removal(holder, old)
  end
end

---@param group timer.Group A new one.
---@param holder timer.Group
---@return timer.Group transient That one, unless a finalizer was first.
function parts.put_transient(group, holder)
  local link = core.link_of(holder, true)
  link.transient = link.transient or group
  return link.transient
end

return parts
