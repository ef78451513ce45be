-- Usage: worker.lua WORKLOAD LIBRARY SIZE. Runs one workload, and prints a line a figure: its
-- name, a tab, and its value or values.
local workload, library, size = arg[1], arg[2], tonumber(arg[3])
local file, name = workload:match "^(.-)%.(.*)$"
local run = require("tools.bench." .. file)[name]
math.randomseed(1)

-- A small size is over too soon to time once, so the best of several is taken.
local best = {}
for _ = 1, (file == "operations" and size < 100000) and 5 or 1 do
  for figure, value in pairs(run(library, size)) do
    best[figure] = best[figure] and math.min(best[figure], value) or value
  end
end
for figure, value in pairs(best) do
  print(figure, type(value) == "table" and table.concat(value, " ") or value)
end
os.exit(true)
