-- Usage: main.lua [--quick | --publish]
-- Runs every job of the plan in a process of its own, several times over, and prints the results.
-- --quick uses small sizes and judges nothing. --publish also rewrites the manual's figures.
local chart = require "spec.bench.chart"
local process = require "spec.support.process"
local report = require "spec.bench.report"

local mode, build = arg[1], os.getenv "BUILD"
assert(mode == nil or mode == "--quick" or mode == "--publish", "unknown option")
local plan = require "spec.bench.plan"(mode == "--quick")

-- Returns "figure<tab>values" lines.
local function run(job)
  if job.workload == "c" then
    return process.check(("%s/peer-%s %d"):format(build, job.library, job.size))
  end
  local worker = ("%s spec/bench/worker.lua %s %s %d"):format(
    process.LUA,
    job.workload,
    job.library,
    job.size
  )
  local operation = job.workload:match "^instructions%.(.*)"
  if not operation then
    return process.check(worker)
  end
  local callgrind = "valgrind --tool=callgrind --toggle-collect=counted_call "
    .. "--callgrind-out-file=%s/callgrind.out %s"
  local count = process.check(callgrind:format(build, worker)):match "Collected : (%d+)"
  return ("%s_instructions\t%f"):format(operation, count / job.size)
end

local best = {}

local function key(figure, library, size) return ("%s %s %d"):format(figure, library, size) end

local function record(job, output)
  for figure, text in output:gmatch "(%S+)\t([^\n]+)" do
    local name, position = key(figure, job.library, job.size), 0
    local values = best[name] or {}
    for value in text:gmatch "%S+" do
      position = position + 1
      values[position] = math.min(values[position] or math.huge, tonumber(value))
    end
    best[name] = values
  end
end

-- The best run; for a list of frames, the worst of each frame's best. Nil if it was not measured.
local function result(figure, library, size)
  local worst
  for _, value in ipairs(best[key(figure, library, size or plan.main)] or {}) do
    worst = math.max(worst or value, value)
  end
  return worst
end

local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

for round = 1, plan.runs do
  for index, job in ipairs(plan.jobs) do
    local progress = ("run %d/%d, job %d/%d: %s %s %d"):format(
      round,
      plan.runs,
      index,
      #plan.jobs,
      job.workload,
      job.library,
      job.size
    )
    io.stderr:write(("\r%-78s"):format(progress))
    record(job, run(job))
  end
end
io.stderr:write "\n"

local text = report(result, plan.main, mode ~= "--quick")
print(text)
write(
  mode == "--publish" and "docs/performance.svg" or build .. "/performance.svg",
  chart(result, plan.main)
)
if mode == "--publish" then
  local file <close> = assert(io.open "docs/performance.md")
  local before, after = file:read("a"):match "^(.*<!%-%- figures %-%->\n).*(<!%-%- end %-%->.*)$"
  write("docs/performance.md", before .. text .. "\n" .. after)
end
