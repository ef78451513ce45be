-- An SVG bar chart of the recommended call beside luv. An operation has a figure for each bar.
local OPERATIONS = {
  { "add", "group_one_add", "closure_add" },
  { "cancel", "cancel", "cancel" },
  { "fire", "group_one_fire", "closure_fire" },
}
local BARS = { { "wheel", "#1f6feb", "tickwheel" }, { "luv", "#8b949e", "luv" } }
local LEFT, LONGEST, STEP = 130, 480, 20

return function(result, size)
  local most, parts, y = 0, {}, 44
  local function draw(template, ...) table.insert(parts, template:format(...)) end
  for _, operation in ipairs(OPERATIONS) do
    for index, bar in ipairs(BARS) do
      most = math.max(most, result(operation[index + 1], bar[1]))
    end
  end
  draw(
    '<text x="12" y="24" font-weight="bold">'
      .. "Nanoseconds an operation, with %d timers, ten to a group</text>",
    size
  )
  for _, operation in ipairs(OPERATIONS) do
    draw('<text x="12" y="%d" font-weight="bold">%s</text>', y + 13, operation[1])
    for index, bar in ipairs(BARS) do
      local value = result(operation[index + 1], bar[1])
      local width = value / most * LONGEST
      draw('<text x="%d" y="%d" text-anchor="end">%s</text>', LEFT - 8, y + 13, bar[3])
      draw('<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/>', LEFT, y, width, bar[2])
      draw('<text x="%.0f" y="%d">%.0f</text>', LEFT + width + 6, y + 13, value)
      y = y + STEP
    end
    y = y + STEP // 2
  end
  return ([[<svg xmlns="http://www.w3.org/2000/svg" width="670" height="%d"
  font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s
</svg>
]]):format(y, table.concat(parts, "\n"))
end
