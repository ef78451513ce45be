-- Usage: worker.lua WORKLOAD LIBRARY SIZE. Runs one workload, and prints "figure value" lines.
local workload, library, size = arg[1], arg[2], math.tointeger(tonumber(arg[3]))
local file, name = workload:match "^(.-)%.(.*)$"
math.randomseed(1)
for figure, value in pairs(require("spec.bench." .. file)[name](library, size)) do
  print(figure, value)
end
os.exit(true)
