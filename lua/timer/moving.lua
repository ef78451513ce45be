-- All that goes with `g:move`, around the one step that csrc/binding/api/nesting.c takes. `prepare`
-- checks, and gets all the memory that is needed. So `finish` cannot leave a move half done.
local busy = require "timer.busy"
local core = require "timer.core"
local depth = require "timer.depth"
local groups = require "timer.groups"
local owners = require "timer.owners"
local parts = require "timer.parts"
local unkeyed = require "timer.unkeyed"

local quote = require("timer.text").quote

-- Which argument of `move` a refusal blames. The default is the parent.
local NO_ARGUMENT, KEY_ARGUMENT = 0, 3

---@class timer.Move
---@field group timer.Group
---@field parent timer.Group|false|nil
---@field height? integer The group's, if that has been counted again.
---@field is_unkeyed boolean It is to have a parent, but no key.
---@field follows boolean It has no owner of its own.
---@field changes timer.Ownership[]
---@field cooldown? string The name of one that is inside it.
---@field failures? table That module, if the group has any.
---@field seal? fun() Makes it a part of its saved parent.

local moving = {}

---@param link timer.Link
---@return any
local function has_failures(link) return link.failures end

---@param group timer.Group
---@return table? module
local function failures_if_any(group)
  return groups.search(group, has_failures) and require "timer.saving.failures" or nil
end

---With `is_done` false, it only reserves memory.
---@param move timer.Move
---@param is_done boolean
local function enter(move, is_done)
  local group, parent, cooldown = move.group, move.parent, is_done and move.cooldown or nil
  busy.count_in(group, parent, is_done and 1 or 0)
  if parent and move.is_unkeyed and move.follows then
    unkeyed.note_follower(group, parent, is_done)
  end
  if parent and move.is_unkeyed and move.cooldown then
    unkeyed.count_stray(group, parent, cooldown)
  end
  if parent and move.cooldown then
    unkeyed.count_strays(parent, cooldown)
  end
end

---@param group timer.Group
---@param parent timer.Group|false|nil
---@param key timer.Key|false|nil
---@return string? reason
---@return integer? blamed
local function check_places(group, parent, key)
  local old_parent = core.parent_of(group)
  if key and not parent then
    return "a group at the top has no key", KEY_ARGUMENT
  elseif depth.below(parent, group) then
    return "that would make a cycle: a group cannot be inside itself"
  elseif old_parent and (core.link_of(old_parent) or {}).transient == group then
    return "a transient group cannot be moved; move a group inside it", NO_ARGUMENT
  end
end

---@param group timer.Group
---@param parent timer.Group|false|nil
---@param key timer.Key|false|nil
---@return timer.Move? move
---@return string? reason
local function plan(group, parent, key)
  local present, seal, reason = owners.of(group), nil, nil
  if parent and core.saving_of(parent) then
    seal, reason = require "timer.saving.joining"(group, parent, key)
  end
  local changes = owners.plan_move(present, parent)
  reason = reason or parent and changes[1] and owners.find_missing_method(changes, parent)
  if reason then
    return nil, reason
  end
  ---@type timer.Move
  local move = {
    group = group,
    parent = parent,
    is_unkeyed = parent and not key or false,
    follows = not present.is_own_owner,
    changes = changes,
    cooldown = parent and unkeyed.find_cooldown(group) or nil,
    failures = failures_if_any(group),
    seal = seal,
  }
  enter(move, false)
  return move
end

---@param group timer.Group
---@param parent timer.Group|false|nil
---@param key timer.Key|false|nil The one that it is to have.
---@param height integer As the core has it.
---@return timer.Move? move
---@return string? reason
---@return integer? blamed
function moving.prepare(group, parent, key, height)
  local wrong_place, blamed = check_places(group, parent, key)
  if wrong_place then
    return nil, wrong_place, blamed
  end
  local move, reason = plan(group, parent, key)
  if not move then
    return nil, reason
  end
  depth.note(parent, height)
  move.height = depth.recount(group, height, parent)
  if not (parent and key) then
    return move
  elseif (parts.find(parent, "groups", key) or group) ~= group then
    return nil, ("it has another group with the key %s; give move a new key"):format(quote(key))
  end
  parts.reserve_key(parent, key, group)
  return move
end

---@param move timer.Move
---@param old_parent timer.Group|false|nil
function moving.finish(move, old_parent)
  owners.apply(move.changes)
  if old_parent then
    unkeyed.forget(move.group, old_parent)
  end
  enter(move, true)
  busy.count_in(move.group, old_parent, -1)
  if move.failures then
    move.failures.recount(move.group)
  end
  if move.seal then
    move.seal()
  end
end

---For a keyed group or cooldown that has been removed.
---@param holder timer.Group
---@param removed any
function moving.note_removal(holder, removed)
  local group = getmetatable(removed) == "timer.group" and removed or nil
  local failures = group and failures_if_any(group)
  unkeyed.note_loss(holder, group)
  if failures then
    failures.recount()
  end
end

return moving
