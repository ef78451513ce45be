-- Walks a group's parts: the inner groups and the cooldowns that have a key.
local core = require "timer.core"

local NONE = {}

local parts = {}

---@class timer.PartPlace
---@field object any The group or the cooldown.
---@field key? timer.Key
---@field parent? integer The position of its group.

---@param one { birth: integer }
---@param other { birth: integer }
---@return boolean
local function is_older(one, other) return (one.birth - other.birth) % 2 ^ 32 > 2 ^ 31 end

---Lists a group and its keyed groups at any depth: parents before children, and older first.
---@param top timer.Group
---@return timer.PartPlace[] groups
---@return timer.PartPlace[] cooldowns
function parts.list(top)
  local groups, cooldowns = { { object = top } }, {}
  for position, place in ipairs(groups) do
    local keyed_groups, keyed_cooldowns = core.parts_of(place.object)
    if keyed_groups then
      local children = {}
      for key, group in pairs(keyed_groups) do
        if type(key) ~= "userdata" then
          children[#children + 1] = {
            object = group,
            key = key,
            parent = position,
            birth = select(3, core.parts_of(group)),
          }
        end
      end
      table.sort(children, is_older)
      for _, child in ipairs(children) do
        groups[#groups + 1] = child
      end
    end
    for key, cooldown in pairs(keyed_cooldowns or NONE) do
      cooldowns[#cooldowns + 1] = { object = cooldown, key = key, parent = position }
    end
  end
  return groups, cooldowns
end

---True if the group's owner or methods differ from its parent's.
---@param group timer.Group
---@return boolean
function parts.has_own_owner(group) return (select(6, core.parts_of(group))) end

return parts
