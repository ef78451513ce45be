-- How deeply groups nest. The core keeps the height of each group, which is the levels inside it.
-- But it cannot see an empty group that is collected. So a height only grows, until a move comes
-- near the limit. It is then counted again, from the few groups that have had TALL levels inside.
local core = require "timer.core"
local iterate = require "timer.iterate"
local limits = require "timer.limits"

local TALL = 3

---In the C module's table, where a reload of this file finds it.
---@type table<timer.Group, true>
local tall_groups = core.tall_groups or setmetatable({}, { __mode = "k" })
core.tall_groups = tall_groups

local depth = {}

---How many levels a group is below `top`, or with nil below the scheduler; nil if it is not inside.
---@param group timer.Group|false|nil
---@param top timer.Group?
---@return integer?
function depth.below(group, top)
  local levels = 0
  while group and group ~= top do
    levels, group = levels + 1, core.parent_of(group)
  end
  return (group or nil) == top and levels or nil
end

---For a group that gets an inner one. The C module leaves this out if no group would be tall.
---@param parent timer.Group|false|nil
---@param inner_height integer? Default: 0.
function depth.note(parent, inner_height)
  local height = (inner_height or 0) + 1
  while parent do
    tall_groups[parent] = height >= TALL or tall_groups[parent]
    height, parent = height + 1, core.parent_of(parent)
  end
end

---A lower height for a group that would not fit inside this parent with its present one.
---@param group timer.Group
---@param height integer
---@param parent timer.Group|false|nil
---@return integer?
function depth.recount(group, height, parent)
  if height + depth.below(parent) < limits.GROUP_DEPTH then
    return nil
  end
  local counted = TALL - 1
  for tall in iterate.pairs(tall_groups) do
    counted = math.max(counted, TALL + (depth.below(tall, group) or -TALL))
  end
  return math.min(counted, height)
end

return depth
