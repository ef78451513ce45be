-- The figures that the manual quotes, as Markdown for the blocks marked in each page.
local HEADLINE = [[
With a million timers in 100,000 groups, `g:add(ms, fn, false, entity)` takes %s ns to add, %s ns
to cancel and %s ns to fire: %.0f, %.0f and %.0f times as fast as luv, in %s bytes each.]]

local OTHER_COSTS = [[
A cancel in a group takes %s ns, a reset %s ns, and a task's sleep %s ns. Saving an owner with 20
timers takes %s µs, and restoring it %s µs.]]

local STALLS = [[
With a million timers 10 to 20 minutes away, the worst frame takes %s ms. With a million `at`
timers due together, `trigger{ ms = 1 }` takes %s ms.]]

local MEMORY = [[
A sleeping task takes %s bytes, and a cron %s. After cancelling a million timers, %s%% of their
memory is left; but if one in a thousand stays, %s%% is, since a page of 2,048 is freed only when
it is empty.]]

local FFI = [[
On LuaJIT, calling an empty C function from a compiled loop takes %s ns, and through the FFI, with
two stores into tables, %s ns.]]

local function row(...) return "| " .. table.concat({ ... }, " | ") .. " |" end

local function lines(list) return table.concat(list, "\n") end

local CALLS = {
  { "group_one", "`g:add(ms, fn, false, entity)`" },
  { "method", '`g:add(ms, "method")`' },
  { "keyed", '`g:set(key, ms, "method")`' },
  { "shared", "`timer.add(ms, fn)`" },
  { "closure", "`timer.add(ms, closure)`, made beforehand" },
}

return function(result, main)
  local function whole(figure, library, size)
    return ("%.0f"):format(result(figure, library or "wheel", size))
  end
  local function against_luv(ours, theirs) return result(theirs, "luv") / result(ours, "wheel") end
  local tenth = main // 10
  local costs = {
    row("A million timers", "Add, ns", "Fire, ns", "Bytes", "Instructions, over the floor"),
    "|---|--:|--:|--:|--:|",
  }
  for _, call in ipairs(CALLS) do
    local form = call[1]
    local ratio = result("count_" .. form, "wheel", main // 20)
      / result("count_" .. form, "floor", main // 20)
    costs[#costs + 1] = row(
      call[2],
      whole(form .. "_add"),
      whole(form .. "_fire"),
      whole(form .. "_bytes"),
      ("%.1fx"):format(ratio)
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
  return {
    headline = HEADLINE:format(
      whole "group_one_add",
      whole "group_cancel",
      whole "group_one_fire",
      against_luv("group_one_add", "closure_add"),
      against_luv("group_cancel", "cancel"),
      against_luv("group_one_fire", "closure_fire"),
      whole "group_one_bytes"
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
    memory = MEMORY:format(
      whole("task_bytes", "wheel", tenth),
      whole("cron_bytes", "wheel", tenth),
      whole "release",
      whole "pinned"
    ),
    ffi = FFI:format(whole("classic_call", "luajit"), whole("ffi_call", "luajit")),
  }
end
