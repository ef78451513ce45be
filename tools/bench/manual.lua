-- The figures that the manual quotes, as Markdown for the blocks marked in each page.
local HEADLINE = [[
With 100,000 timers, a whole game runs %.1f times as fast as on a good timer layer in plain Lua 5.4,
and %.1f times as fast on LuaJIT. The worst frame takes %s ms instead of %s ms, and on LuaJIT %s ms
instead of %s ms. On Lua 5.4, an owner with four timers takes %s bytes instead of %s.]]

local ROOM = [[
In a room with 200 timers, one `step` takes %s µs, and one `save` %s µs. A rewind of seven frames
takes %s µs, where a 60 Hz frame has 16,667.]]

local STEADY = [[
On Lua 5.4, an owner with four keyed timers, one of them with an argument, takes %s bytes. In the
baseline it takes %s. Loading the module takes %s ms.]]

local QUIET = [[
Among 1,000 services with 20 slow timers each, a firing takes %s times the CPU of one
through `skynet.timeout`. It sets %.2f of skynet's own time-outs, on average. A service takes
%.0f KiB more.]]

local OTHER_COSTS = [[
A cancel in a group takes %s ns, a reset %s ns, and a task's sleep %s ns. Saving an owner with 20
timers takes %s µs, and restoring it %s µs.]]

local STALLS = [[
With a million timers 10 to 20 minutes away, the worst frame takes %s ms. With a million `at`
timers due together, `trigger{ ms = 1 }` takes %s ms.]]

local WATCHING = [[
With a million timers, `summary()` takes %s ms if they name methods, and %s ms if each has a
closure of its own. It makes %s KiB of garbage. `stats()` takes %s µs.]]

local MEMORY = [[
A sleeping task takes %s bytes, and a cron %s. After cancelling a million timers, %s%% of their
memory is left; but if one in a thousand stays, %s%% is, since a page of 2,048 is freed only when
it is empty.]]

local function row(...) return "| " .. table.concat({ ... }, " | ") .. " |" end

local function lines(list) return table.concat(list, "\n") end

local CALLS = {
  { "group_one", "`g:add(ms, fn, false, entity)`" },
  { "method", '`g:add(ms, "method")`' },
  { "keyed", '`g:set(key, ms, "method")`' },
  { "shared", "`timer.add(ms, fn)`" },
  { "closure", "`timer.add(ms, closure)`, made beforehand" },
}

return function(result, spread, main)
  local function whole(figure, library, size)
    return ("%.0f"):format(result(figure, library or "wheel", size))
  end
  local tenth = main // 10
  local costs = {
    row(
      "A million timers",
      "Add, ns",
      "Fire, ns",
      "Bytes",
      "Instructions, compared with bare calls"
    ),
    "|---|--:|--:|--:|--:|",
  }
  for _, call in ipairs(CALLS) do
    local form = call[1]
    local over_floor = result("count_" .. form, "wheel", main // 20)
      / result("count_" .. form, "floor", main // 20)
    costs[#costs + 1] = row(
      call[2],
      whole(form .. "_add"),
      whole(form .. "_fire"),
      whole(form .. "_bytes"),
      ("%.1fx"):format(over_floor)
    )
  end
  costs[#costs + 1] = row(
    "luv, with a closure each",
    whole("closure_add", "luv"),
    whole("closure_fire", "luv"),
    whole("closure_bytes", "luv"),
    ""
  )
  costs[#costs + 1] = row(
    "The first row on LuaJIT",
    whole("group_one_add", "luajit"),
    whole("group_one_fire", "luajit"),
    whole("group_one_bytes", "luajit"),
    ""
  )

  local function ms(figure, library, size)
    return ("%.1f"):format(result(figure, library or "wheel", size))
  end
  local function range(...) return ("%.1f (%.1f to %.1f)"):format(spread(...)) end
  local function leads(title, game, library)
    local function lead(size) return range(game .. "_baseline", game .. "_wheel", library, size) end
    return row(title, lead(1000), lead(tenth), lead(main))
  end
  local function frame(figure, library)
    return ("%.1f"):format(spread("narrow_" .. figure, nil, library, tenth))
  end
  local function frames(title, library)
    return row(
      title,
      frame("wheel_median", library),
      frame("baseline_median", library),
      frame("wheel_worst", library),
      frame("baseline_worst", library)
    )
  end
  local function quiet(figure) return result("quiet_" .. figure, "wheel", 1000) end
  return {
    headline = HEADLINE:format(
      spread("narrow_baseline", "narrow_wheel", "wheel", tenth),
      spread("narrow_baseline", "narrow_wheel", "luajit", tenth),
      frame("wheel_worst", "wheel"),
      frame("baseline_worst", "wheel"),
      frame("wheel_worst", "luajit"),
      frame("baseline_worst", "luajit"),
      whole("group_bytes", "wheel", tenth),
      whole("group_bytes", "baseline", tenth)
    ),
    room = ROOM:format(
      ms("room_step", "wheel", 200),
      whole("room_save", "wheel", 200),
      whole("room_rewind", "wheel", 200)
    ),
    steady = lines {
      row("The baseline's CPU time divided by ours", "1,000 timers", "100,000", "1,000,000"),
      "|---|--:|--:|--:|",
      leads("Lua 5.4, narrow game", "narrow", "wheel"),
      leads("Lua 5.4, wide game", "wide", "wheel"),
      leads("LuaJIT, narrow game", "narrow", "luajit"),
      leads("LuaJIT, wide game", "wide", "luajit"),
      "",
      STEADY:format(
        whole("group_bytes", "wheel", tenth),
        whole("group_bytes", "baseline", tenth),
        ms("load", "wheel", 1000)
      ),
    },
    quiet = quiet "call_wheel" and QUIET:format(
      range("quiet_call_wheel", "quiet_call_timeout", "wheel", 1000),
      quiet "time_outs_wheel",
      (quiet "bytes_wheel" - quiet "bytes_timeout") / 1024
    ),
    costs = lines(costs) .. "\n\n" .. OTHER_COSTS:format(
      whole "cancel",
      whole "reset",
      whole("task", "wheel", tenth),
      whole("save", "wheel", tenth),
      whole("restore", "wheel", tenth)
    ),
    frames = lines {
      row(
        "A frame, in ms",
        "Our median",
        "The baseline's median",
        "Our worst",
        "The baseline's worst"
      ),
      "|---|--:|--:|--:|--:|",
      frames("Lua 5.4", "wheel"),
      frames("LuaJIT", "luajit"),
      "",
      STALLS:format(ms "cascade", ms "dates_together"),
    },
    watching = WATCHING:format(
      whole "summary_methods",
      whole "summary_closures",
      whole "summary_garbage_closures",
      ms "stats"
    ),
    memory = MEMORY:format(
      whole("task_bytes", "wheel", tenth),
      whole("cron_bytes", "wheel", tenth),
      whole "release",
      whole "pinned"
    ),
  }
end
