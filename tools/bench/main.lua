-- Usage: main.lua [--quick | --publish]
-- Runs every job of the plan in a process of its own, several times over, and prints the results.
-- --quick uses small sizes and judges nothing. --publish also rewrites the manual's figures.
local chart = require "tools.bench.chart"
local manual = require "tools.bench.manual"
local process = require "spec.support.process"
local report = require "tools.bench.report"
local skynet = require "spec.support.skynet"

local mode, build = arg[1], os.getenv "BUILD"
assert(mode == nil or mode == "--quick" or mode == "--publish", "unknown option")
local plan = require "tools.bench.plan"(mode == "--quick")

-- Returns "figure<tab>values" lines.
local function run(job)
  if job.workload == "c" then
    return process.check(("%s/peer-%s %d"):format(build, job.library, job.size))
  elseif job.workload == "skynet" then
    local folder = skynet.build()
    return process.check(("%s; rm -rf %s"):format(skynet.command(folder, "speed"), folder))
  elseif job.workload == "quiet" then
    local folder = skynet.build()
    local command = skynet.command(folder, "quiet", ("library = %q"):format(job.library))
    return process.check(("%s; rm -rf %s"):format(command, folder))
  end
  local worker = ("%s tools/bench/worker.lua %s %s %d"):format(
    job.library:find "^luajit" and "LUA_CPATH='build/luajit/?.so;;' luajit" or process.LUA,
    job.workload,
    job.library,
    job.size
  )
  local operation = job.workload:match "^instructions%.(.*)"
  local figure = operation and operation .. "_instructions"
    or job.workload:match "^calls%.(count_.*)"
  if not figure then
    return process.check(worker)
  end
  local callgrind = "valgrind --tool=callgrind --toggle-collect=counted_call "
    .. "--callgrind-out-file=%s/callgrind.out %s"
  local count = process.check(callgrind:format(build, worker)):match "Collected : (%d+)"
  return ("%s\t%f"):format(figure, count / job.size)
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

-- One library's figure over another's, run by run: the median, the least and the greatest.
local function ratio(figure, library, other, size)
  local ratios = {}
  for round, value in ipairs(every_run[key(figure, library, size)]) do
    ratios[round] = value / every_run[key(figure, other, size)][round]
  end
  table.sort(ratios)
  return ratios[(#ratios + 1) // 2], ratios[1], ratios[#ratios]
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

local text = report(result, ratio, plan.main, mode ~= "--quick")
print(text)
process.write(
  mode == "--publish" and "docs/performance.svg" or build .. "/performance.svg",
  chart(result, plan.main)
)
local blocks = manual(result, ratio, plan.main)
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
