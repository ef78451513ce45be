-- The tables in which a group's link has its parts: keyed groups, keyed cooldowns, and the
-- transient group. The table of groups has each one under its key, and the key under the group.
-- The C module writes those two entries, since that must be one step.
--
-- A finalizer or a debug hook may change the same parts at any time. core.fill_gap never overwrites
-- what one of those has made.
local core = require "timer.core"
local iterate = require "timer.iterate"

local quote = require("timer.text").quote
local require = require -- timer/unkeyed.lua needs this file, so it is loaded later

local NONE = {}

local parts = {}

---@param link timer.Link
---@param kind "groups"|"cooldowns"
---@return table
local function table_of(link, kind) return link[kind] or core.fill_gap(link, kind, {}) end

---@param holder timer.Group?
---@param kind "groups"|"cooldowns"
---@param key any For "groups", this may also be a group, whose key is then the result.
---@return any
function parts.find(holder, kind, key)
  local link = holder and core.link_of(holder)
  return link and link[kind] and link[kind][key] or nil
end

---Gives copies, which a finalizer cannot change while the caller goes through them.
---@param holder timer.Group
---@return table<timer.Key, timer.Group>
---@return table<timer.Key, timer.Cooldown>
function parts.list(holder)
  local link, inner, cooldowns = core.link_of(holder) or NONE, {}, {}
  for key, value in iterate.pairs(link.groups or NONE) do
    inner[key] = type(value) == "userdata" and value or nil
  end
  for key, cooldown in iterate.pairs(link.cooldowns or NONE) do
    cooldowns[key] = cooldown
  end
  return inner, cooldowns
end

---Makes both entries of a group, as false, so that giving it the key cannot fail.
---@param holder timer.Group
---@param key timer.Key
---@param group timer.Group
function parts.reserve_key(holder, key, group)
  local siblings = table_of(core.link_of(holder, true), "groups")
  core.fill_gap(siblings, key, false)
  core.fill_gap(siblings, group, false)
end

---@param holder timer.Group
---@param key timer.Key
---@param cooldown timer.Cooldown? A new one, or none.
---@return timer.Cooldown? old
function parts.put_cooldown(holder, key, cooldown)
  local link = core.link_of(holder, true)
  local siblings = table_of(link, "cooldowns")
  if cooldown and link.parent then
    require("timer.unkeyed").count_strays(holder, quote(key))
  end
  local old = siblings[key]
  siblings[key] = cooldown
  return old
end

---@param group timer.Group A new one.
---@param holder timer.Group
---@return timer.Group transient That one, unless a finalizer was first.
function parts.put_transient(group, holder)
  return core.fill_gap(core.link_of(holder, true), "transient", group)
end

return parts
