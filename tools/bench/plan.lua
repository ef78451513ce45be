-- What the benchmark runs. `main` is the size that the targets are stated for.
local FORMS =
  "shared closure one three group_closure group_one group_three method keyed options sleep"

-- The runs of each comparison with a peer. Both sides take turns.
local COMPARED_RUNS = 5

-- `add(workloads, libraries, sizes [, runs])` takes the first two as words.
local function add_operations(add, main, sizes)
  local core = "operations.basic operations.fire "
  local others = "operations.cyclic operations.heartbeat operations.arguments operations.closures"
  add(core, "floor wheel crowded heap luv", sizes)
  add(others, "wheel heap luv", { 1000, main })
  add(core .. others, "binaryheap", { 1000, main }, 1)
  add("scenarios.frames scenarios.game", "wheel heap", sizes)
  add(core .. "scenarios.frames", "wheel", { main * 10 }, 1)
  add("c", "wheel libev libuv libevent", { main })
  add(
    "instructions.add instructions.cancel instructions.fire",
    "floor wheel crowded",
    { main // 10 },
    1
  )
end

local function add_game_calls(add, main)
  add(FORMS:gsub("%S+", "calls.count_%0"), "floor wheel", { main // 20 }, 1)
  add("calls.time_shared calls.time_group_one calls.time_method", "wheel luajit", { main })
  add("calls.time_keyed calls.time_closure calls.cancel", "wheel", { main })
  add("server.frames", "wheel luv", { main // 10 }, 1)
  add("scripts.tasks", "wheel heap", { main // 10 })
  add(os.getenv "SKYNET_ROOT" and "skynet" or "", "wheel", { main // 10 }, 1)
  add(os.getenv "SKYNET_ROOT" and "quiet" or "", "wheel timeout", { 1000 }, COMPARED_RUNS)
end

local function add_scale(add, main)
  add("scripts.calendar scripts.errors", "wheel", { main // 10 })
  add("watching.methods watching.closures", "wheel luajit", { main })
  add("watching.stats", "wheel", { main // 100, main })
  add("dates.crons", "wheel", { main // 10, main })
  add("dates.together", "wheel", { main })
  add("dates.schedulers", "wheel", { main // 200, main // 20 })
  add("saving.owners saving.overdue", "wheel", { main // 100, main // 10 })
  add("saving.parts saving.blocked", "wheel", { main // 100, main // 10 }, 1)
  add("stalls.growth_incremental stalls.growth_generational", "wheel crowded", { main })
  add(
    [[stalls.cascade stalls.one_deadline stalls.young stalls.incremental_timers
      stalls.incremental_table stalls.generational_timers stalls.generational_table]],
    "wheel",
    { main }
  )
  add("memory.garbage memory.release memory.pinned memory.heartbeats", "wheel", { main }, 1)
  add("memory.dropped", "luajit", { main // 100 })
end

return function(quick)
  local main = quick and 20000 or 1000000
  local plan = { main = main, jobs = {}, runs = quick and 1 or COMPARED_RUNS }
  local function add(workloads, libraries, sizes, runs)
    for _, size in ipairs(sizes) do
      for workload in workloads:gmatch "%S+" do
        for library in libraries:gmatch "%S+" do
          table.insert(
            plan.jobs,
            { workload = workload, library = library, size = size, runs = runs or 3 }
          )
        end
      end
    end
  end
  add_operations(add, main, quick and { 1000, main } or { 1000, 100000, main })
  local games, sizes = "wheel baseline luajit luajit_baseline", { 1000, main // 10, main }
  add("steady.narrow steady.wide", games, sizes, COMPARED_RUNS)
  add("steady.narrow", "luv", { main // 10 }, 1)
  add("saving.room", "wheel", { 200 })
  add("steady.load", "wheel", { 1000 })
  add("steady.bytes", "wheel baseline luv", { main // 10 }, 1)
  add_game_calls(add, main)
  add_scale(add, main)
  return plan
end
