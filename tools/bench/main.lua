-- Usage: main.lua [--game | --quick | --publish]
-- Runs every job of the plan in a process of its own, several times over, and prints the results.
-- --game runs only the steady game, once. --quick uses small sizes and judges nothing. --publish
-- also rewrites the manual's figures.
local chart = require "tools.bench.chart"
local manual = require "tools.bench.manual"
local process = require "spec.support.process"
local skynet = require "spec.support.skynet"
local targets = require "tools.bench.targets"
local turns = require "tools.bench.turns"

local mode, build = arg[1], os.getenv "BUILD"
assert(not mode or mode == "--game" or mode == "--quick" or mode == "--publish", "unknown option")
local plan = require "tools.bench.plan"(mode)

-- The two nodes of the quiet services sleep most of the time, so they can run side by side.
local function run_skynet(workload)
  local folder = skynet.build()
  local function quiet(library)
    return skynet.command(folder, "quiet", ("library = %q"):format(library))
  end
  local output = process.check(
    workload == "quiet" and ("%s & %s && wait $!"):format(quiet "wheel", quiet "timeout")
      or skynet.command(folder, "speed")
  )
  process.check("rm -r " .. folder)
  return output
end

local function worker(job, library)
  return ("%s tools/bench/worker.lua %s %s %d %d"):format(
    job.library == "luajit" and "LUA_CPATH='build/luajit/?.so;;' luajit" or process.LUA,
    job.workload,
    library or job.library,
    job.size,
    plan.turns
  )
end

local CALLGRIND =
  "valgrind --tool=callgrind --toggle-collect=counted_call --callgrind-out-file=%s/callgrind.out %s"

-- Returns "figure<tab>values" lines.
local function run(job)
  local counted = job.workload:match "^calls%.(count_.*)"
  if counted then
    local count = process.check(CALLGRIND:format(build, worker(job))):match "Collected : (%d+)"
    return ("%s\t%f"):format(counted, count / job.size)
  elseif job.workload == "skynet" or job.workload == "quiet" then
    return run_skynet(job.workload)
  elseif job.workload == "steady.narrow" or job.workload == "steady.wide" then
    return turns.run(worker(job, "wheel"), worker(job, "baseline"), build .. "/turns")
  end
  return process.check(worker(job))
end

local best, every_run = {}, {}

local function key(figure, library, size) return ("%s %s %d"):format(figure, library, size) end

local function record(job, output)
  for figure, text in output:gmatch "(%S+)\t([^\n]+)" do
    local name, position = key(figure, job.library, job.size), 0
    local values = best[name] or {}
    for value in text:gmatch "%S+" do
      position = position + 1
      values[position] = math.min(values[position] or math.huge, tonumber(value))
    end
    best[name], every_run[name] = values, every_run[name] or {}
    table.insert(every_run[name], tonumber(text:match "%S+"))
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

-- One figure of a job, or with `other` that over another, run by run: the median, the least and the
-- greatest.
local function spread(figure, other, library, size)
  local values = {}
  for round, value in ipairs(every_run[key(figure, library, size)]) do
    values[round] = value / (other and every_run[key(other, library, size)][round] or 1)
  end
  table.sort(values)
  return values[(#values + 1) // 2], values[1], values[#values]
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
    record(job, round <= job.runs and run(job) or "")
  end
end
io.stderr:write "\n"

local ROW = "%-84s %10s %10s  %s"
print(ROW:format("Figure", "Measured", "Target", ""))
for _, row in ipairs(targets(result, spread, plan.main, mode == "--game")) do
  local verdict = mode ~= "--quick" and row.met ~= nil and (row.met and "met" or "missed") or ""
  print(ROW:format(row.title, row.measured, row.goal, verdict))
end
if mode == "--game" then
  return
end
process.write(
  mode == "--publish" and "docs/performance.svg" or build .. "/performance.svg",
  chart(result, plan.main)
)
local blocks = manual(result, spread, plan.main)
for _, path in ipairs(mode == "--publish" and { "README.md", "docs/performance.md" } or {}) do
  local file <close> = assert(io.open(path))
  process.write(
    path,
    (
      file:read("a"):gsub(
        "(<!%-%- (%a+) %-%->\n).-(<!%-%- end %-%->)",
        function(start, name, finish)
          return blocks[name] and start .. blocks[name] .. "\n" .. finish
        end
      )
    )
  )
end
