-- The figures that the manual quotes, as Markdown for the blocks marked in each page.
local HEADLINE = [[
With 100,000 timers, a whole game runs %s times as fast as on a good timer layer in plain
Lua 5.4. On LuaJIT that figure is %s, and under 1 is a loss. These are medians of five runs,
with the lowest and the highest. An owner with four timers takes %s bytes, against %s.]]

local ROOM = [[
In a room with 200 timers, one `step` takes %s µs, and one `save` %s µs. A rewind of seven frames
takes %s µs, where a 60 Hz frame has 16,667.]]

local STEADY = [[
A group with four keyed timers takes %s bytes; in the baseline %s, and with luv %s. Loading the
module takes %s ms.]]

local QUIET = [[
Among 1,000 services with 20 slow timers each, a firing takes %s times the CPU of one
through `skynet.timeout`, and %.2f host time-outs. A service takes %.0f KiB more.]]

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

return function(result, ratio, main)
  local function whole(figure, library, size)
    return ("%.0f"):format(result(figure, library or "wheel", size))
  end
  local tenth = main // 10
  local costs = {
    row("A million timers", "Add, ns", "Fire, ns", "Bytes", "Instructions, over the floor"),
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

  local function shares(library)
    local function share(figure) return ("%.0f%%"):format(result(figure, library, tenth)) end
    return share "share_median", share "share_high", share "share_worst"
  end
  local function ms(figure, library, size)
    return ("%.1f"):format(result(figure, library or "wheel", size))
  end
  local function spread(...) return ("%.1f (%.1f to %.1f)"):format(ratio(...)) end
  local function leads(game, peer, ours)
    return spread(game, peer, ours, 1000),
      spread(game, peer, ours, tenth),
      spread(game, peer, ours, main)
  end
  local function quiet(name, library) return result("quiet_" .. name, library or "wheel", 1000) end
  return {
    headline = HEADLINE:format(
      spread("narrow", "baseline", "wheel", tenth),
      spread("narrow", "luajit_baseline", "luajit", tenth),
      whole("group_bytes", "wheel", tenth),
      whole("group_bytes", "baseline", tenth)
    ),
    room = ROOM:format(
      ms("room_step", "wheel", 200),
      whole("room_save", "wheel", 200),
      whole("room_rewind", "wheel", 200)
    ),
    steady = lines {
      row("The peer's CPU time over ours", "1,000 timers", "100,000", "1,000,000"),
      "|---|--:|--:|--:|",
      row("The baseline on Lua 5.4, narrow game", leads("narrow", "baseline", "wheel")),
      row("The same, wide game", leads("wide", "baseline", "wheel")),
      row("The baseline on LuaJIT, narrow game", leads("narrow", "luajit_baseline", "luajit")),
      row("The same, wide game", leads("wide", "luajit_baseline", "luajit")),
      row(
        "luv on Lua 5.4, narrow game, one run",
        "",
        ("%.1f"):format(ratio("narrow", "luv", "wheel", tenth)),
        ""
      ),
      "",
      STEADY:format(
        whole("group_bytes", "wheel", tenth),
        whole("group_bytes", "baseline", tenth),
        whole("group_bytes", "luv", tenth),
        ms("load", "wheel", 1000)
      ),
    },
    quiet = quiet "call" and QUIET:format(
      spread("quiet_call", "wheel", "timeout", 1000),
      quiet "time_outs",
      (quiet "bytes" - quiet("bytes", "timeout")) / 1024
    ),
    costs = lines(costs) .. "\n\n" .. OTHER_COSTS:format(
      whole "group_cancel",
      whole "reset",
      whole("task", "wheel", tenth),
      whole("save", "wheel", tenth),
      whole("restore", "wheel", tenth)
    ),
    frames = lines {
      row("Share of a 60 Hz frame, with 100,000 entities", "Median", "99.9th percentile", "Worst"),
      "|---|--:|--:|--:|",
      row("tickwheel", shares "wheel"),
      row("The same game on luv", shares "luv"),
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
