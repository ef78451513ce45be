-- What the benchmark runs. `main` is the size that the targets are stated for.
local OURS, PEERS = { "wheel", "crowded", "heap" }, { "luv", "binaryheap" }

return function(quick)
  local main = quick and 10000 or 1000000
  local plan = { main = main, jobs = {}, runs = quick and 1 or 3 }
  local sizes = quick and { 1000, main } or { 1000, 100000, main }
  local function add(workloads, libraries, job_sizes)
    for _, size in ipairs(job_sizes) do
      for workload in workloads:gmatch "%S+" do
        for _, library in ipairs(libraries) do
          table.insert(plan.jobs, { workload = workload, library = library, size = size })
        end
      end
    end
  end

  local core = "operations.basic operations.fire "
  local others = "operations.cyclic operations.heartbeat operations.arguments operations.closures"
  add(core, { "floor", table.unpack(OURS) }, sizes)
  add(core, PEERS, sizes)
  add(others, { "wheel", "heap", table.unpack(PEERS) }, { 1000, main })
  add("scenarios.frames scenarios.game", { "wheel", "heap" }, sizes)
  add(core .. "scenarios.frames", { "wheel", "heap" }, { main * 10 })
  add("scripts.tasks", { "wheel", "heap" }, { main // 10 })
  add("scripts.calendar", { "wheel" }, { main // 10 })
  add("c", { "wheel", "libev", "libuv", "libevent" }, { main })
  add(
    "instructions.add instructions.cancel instructions.fire",
    { "floor", "wheel", "crowded" },
    { main // 10 }
  )
  add("stalls.growth_incremental stalls.growth_generational", { "wheel", "crowded" }, { main })
  add(
    [[stalls.cascade stalls.one_deadline stalls.young
      stalls.incremental_timers stalls.incremental_table
      stalls.generational_timers stalls.generational_table
      memory.garbage memory.release memory.heartbeats]],
    { "wheel" },
    { main }
  )
  return plan
end
