-- What the benchmark runs. `main` is the size that most figures are stated for. The library "wheel"
-- is this module on Lua 5.4, and "luajit" is the same on LuaJIT.

-- `add(workloads, libraries, sizes [, runs])` takes the first two as words.
local function add_calls(add, main)
  local counted = "shared closure group_one method keyed options sleep"
  add(counted:gsub("%S+", "calls.count_%0"), "floor wheel", { main // 20 }, 1)
  add("calls.time_group_one", "wheel luajit", { main })
  add("calls.time_shared calls.time_closure calls.time_method calls.time_keyed", "wheel", { main })
  add("calls.change", "wheel", { main })
  add("luv.fire luv.cancel", "luv", { main })
  add("scripts.tasks", "wheel", { main // 10 })
  add("saving.room", "wheel", { 200 })
  add(os.getenv "SKYNET_ROOT" and "skynet" or "", "wheel", { main // 10 }, 1)
  add(os.getenv "SKYNET_ROOT" and "quiet" or "", "wheel", { 1000 })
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
  add("stalls.growth_incremental stalls.growth_generational", "wheel", { main })
  add("stalls.cascade stalls.young", "wheel", { main })
  add("memory.garbage memory.release memory.pinned memory.heartbeats", "wheel", { main }, 1)
  add("memory.dropped", "luajit", { main // 100 })
end

-- `mode` is main.lua's option.
return function(mode)
  local is_quick, is_game = mode == "--quick", mode == "--game"
  local main, turns = is_quick and 20000 or 1000000, is_quick and 5 or 80
  local plan = { main = main, turns = turns, jobs = {}, runs = (is_game or is_quick) and 1 or 3 }
  local function add(workloads, libraries, sizes, runs)
    for _, size in ipairs(sizes) do
      for workload in workloads:gmatch "%S+" do
        for library in libraries:gmatch "%S+" do
          table.insert(
            plan.jobs,
            { workload = workload, library = library, size = size, runs = runs or plan.runs }
          )
        end
      end
    end
  end
  add("steady.narrow steady.wide", "wheel luajit", { 1000, main // 10, main })
  add("steady.bytes", "wheel baseline", { main // 10 }, 1)
  if not is_game then
    add("steady.load", "wheel", { 1000 })
    add_calls(add, main)
    add_scale(add, main)
  end
  return plan
end
