-- The depth of groups, counted afresh. csrc/binding/api/nesting.c asks for this only when a move
-- comes near the limit.
local core = require "timer.core"

local groups = {}

---Corrects the heights inside `top`. Only groups that have had inner ones are in the table, so the
---lowest of them still counts as having one level inside it.
---@param heights table<timer.Group, integer>
---@param top timer.Group
function groups.recount_height(heights, top)
  local found = {}
  for lowest in pairs(heights) do
    local path, group = { lowest }, lowest
    while group and group ~= top do
      group = core.parent_of(group)
      path[#path + 1] = group
    end
    for height = 1, group and #path or 0 do
      found[path[height]] = math.max(found[path[height]] or 0, height)
    end
  end
  for group, height in pairs(found) do
    heights[group] = height
  end
end

return groups
