-- Usage: worker.lua WORKLOAD LIBRARY SIZE [TURNS]. Runs one workload, and writes a line for each
-- figure: its name, a tab, and its value or values. They go to stderr, since turns.lua uses stdout.
local workload, library, size = arg[1], arg[2], tonumber(arg[3])
local file, name = workload:match "^(.-)%.(.*)$"
local run = require("tools.bench." .. file)[name]
math.randomseed(1)

for figure, value in pairs(run(library, size, tonumber(arg[4]))) do
  local text = type(value) == "table" and table.concat(value, " ") or value
  io.stderr:write(figure .. "\t" .. text .. "\n")
end
os.exit(true)
