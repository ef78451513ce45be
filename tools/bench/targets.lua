-- The speed and memory targets, and the figures that explain them.
local Sheet = {}
Sheet.__index = Sheet

function Sheet:note(title, value, unit, goal, met)
  local measured = (value >= 20 and "%.0f%s" or "%.2f%s"):format(value, unit)
  table.insert(self, { title = title, measured = measured, goal = goal or "", met = met })
end

function Sheet:at_least(title, value, unit, goal)
  self:note(title, value, unit, ("≥ %.3g%s"):format(goal, unit), value >= goal)
end

function Sheet:at_most(title, value, unit, goal)
  self:note(title, value, unit, ("≤ %.3g%s"):format(goal, unit), value <= goal)
end

local FORMS = {
  { "shared", "add(ms, fn)", 2.2 },
  { "closure", "a closure", 2.5 },
  { "one", "one argument", 2.5 },
  { "three", "three arguments", 2.5 },
  { "group_closure", "a group and a closure", 2.5 },
  { "group_one", "a group and one argument", 2.5 },
  { "group_three", "a group and three arguments", 2.5 },
  { "method", 'g:add(ms, "method")', 2.8 },
  { "keyed", 'g:set(key, ms, "method")', 3.3 },
  { "options", "a table of options", 3.3 },
  { "sleep", "a task's sleep", 3 },
}

local function speed(sheet, result, main)
  for _, form in ipairs(FORMS) do
    local name = "count_" .. form[1]
    sheet:at_most(
      "instructions over the floor: " .. form[2],
      result(name, "wheel", main // 20) / result(name, "floor", main // 20),
      "x",
      form[3]
    )
  end
  local function ratio(one, other, library)
    return result(one, library or "wheel") / result(other, "wheel")
  end
  sheet:at_most(
    "in groups, with an argument: fire, over add(ms, fn)'s",
    ratio("group_one_fire", "shared_fire"),
    "x",
    2.5
  )
  sheet:at_most("the same, add + fire", ratio("group_one_both", "shared_both"), "x", 3.5)
  sheet:at_least(
    "the same against luv with a closure each",
    ratio("closures", "group_one_both", "luv"),
    "x",
    8
  )
  sheet:at_least("fire against luv", ratio("fire", "fire", "luv"), "x", 12)
  for _, name in ipairs { "add", "reset", "cancel" } do
    sheet:note(name .. " against luv", ratio(name, name, "luv"), "x")
  end
  for _, form in ipairs { "shared", "group_one", "method" } do
    sheet:note(
      "add + fire on LuaJIT, over Lua 5.4: " .. form,
      ratio(form .. "_both", form .. "_both", "luajit"),
      "x"
    )
  end
  for _, library in ipairs { "wheel", "luv" } do
    for _, share in ipairs {
      { "median", "median" },
      { "high", "99.9th percentile" },
      { "worst", "worst" },
    } do
      sheet:note(
        ("a game on %s: share of a frame, %s"):format(library, share[2]),
        result("share_" .. share[1], library, main // 10),
        "%"
      )
    end
  end
  local ours, theirs =
    result("skynet_ours", "wheel", main // 10), result("skynet_timeout", "wheel", main // 10)
  if ours then
    sheet:at_least("add + fire in skynet, against skynet.timeout", theirs / ours, "x", 8)
  end
end

local function steady_game(sheet, result, main, ratio)
  for index, size in ipairs { 1000, main // 10, main } do
    for _, pair in ipairs {
      { "wheel", "baseline", "Lua 5.4", 2.2, 2.5 },
      { "luajit", "luajit_baseline", "LuaJIT", 1.4, 1.2 },
    } do
      for _, game in ipairs { "narrow", "wide" } do
        local outcome = game .. "_outcome"
        assert(
          result(outcome, pair[1], size) == result(outcome, pair[2], size),
          "the baseline made other calls"
        )
        sheet:at_least(
          ("%s game, %s, %d timers: the baseline's CPU over ours"):format(game, pair[3], size),
          ratio(game, pair[2], pair[1], size),
          "x",
          pair[index == 1 and 4 or 5]
        )
      end
    end
  end
  sheet:at_most(
    "bytes for a group with four keyed timers",
    result("group_bytes", "wheel", main // 10),
    "",
    488.5
  )
  sheet:note("a room of 200 timers: one step", result("room_step", "wheel", 200), " us")
  sheet:at_most(
    "the same: a rewind of seven frames",
    result("room_rewind", "wheel", 200),
    " us",
    1667
  )
  sheet:note("loading the module in a fresh state", result("load", "wheel", 1000), " ms")
  local function quiet(name, library) return result("quiet_" .. name, library or "wheel", 1000) end
  if quiet "call" then
    sheet:at_most(
      "quiet services: CPU a call, over skynet.timeout's",
      ratio("quiet_call", "wheel", "timeout", 1000),
      "x",
      1.5
    )
    sheet:at_most("quiet services: time-outs for each call", quiet "time_outs", "", 1.2)
    sheet:at_most(
      "quiet services: memory above skynet.timeout's",
      (quiet "bytes" - quiet("bytes", "timeout")) / 1024,
      " KiB",
      25
    )
  end
end

local function footprint(sheet, result)
  if result("bytes", "wheel") then -- too coarse to measure at small sizes
    sheet:at_most("resident bytes a timer, crowded", result("bytes", "crowded"), "", 64)
    sheet:at_most(
      "resident bytes with a group and one argument",
      result("group_one_bytes", "wheel"),
      "",
      72
    )
    local extra = (result("argument_bytes", "wheel") - result("bytes", "wheel")) / 3
    sheet:at_most("more for each argument, to the byte", math.floor(extra + 0.5), "", 16)
  end
  sheet:at_most("garbage a timer, three arguments", result("garbage", "wheel"), " bytes", 0)
end

local function stalls(sheet, result)
  local function ms(figure, library) return result(figure, library or "wheel") end
  local allowed = 2000 * ms "frames" / 1e6
  sheet:at_most("worst frame, timers 10 to 20 minutes away", ms "cascade", " ms", allowed)
  sheet:note("worst frame, one deadline, 1,000 calls a trigger", ms "one_deadline", " ms")
  for _, mode in ipairs { "incremental", "generational" } do
    local title = "worst 100 adds while growing, " .. mode
    sheet:at_most(title, ms("growth_" .. mode), " ms", allowed)
    sheet:at_most(title .. ", crowded", ms("growth_" .. mode, "crowded"), " ms", 2 * allowed)
  end
  sheet:at_most("worst frame with a young collection in each", ms "young", " ms", allowed)
  for _, mode in ipairs { "incremental", "generational" } do
    local title, figure = "worst frame of 100 new closures, " .. mode, "closures_" .. mode
    sheet:note(title, ms(figure .. "_timers"), " ms")
    sheet:note("the same, with the idle closures in a plain table", ms(figure .. "_table"), " ms")
    sheet:note("Lua's own full collection, " .. mode, ms("full_" .. mode .. "_timers"), " ms")
  end
end

local function scale(sheet, result, main)
  local fastest = math.huge
  for _, library in ipairs { "wheel", "libev", "libuv", "libevent" } do
    sheet:note("add + expire in C, " .. library, result("core", library), " ns")
    fastest = library == "wheel" and fastest or math.min(fastest, result("core", library))
  end
  sheet:note("the core against the fastest of those", fastest / result("core", "wheel"), "x")
  for _, name in ipairs { "add", "reset", "cancel", "fire" } do
    local ratio = result(name, "wheel", main * 10) / result(name, "wheel")
    sheet:at_most(name .. " with ten times the timers", ratio, "x", 1.5)
  end
  sheet:at_most("memory left after cancelling all", result("release", "wheel"), "%", 10)
  sheet:at_most(
    "heartbeats: peak over 1,000 resets to peak over 100",
    result("heartbeats", "wheel"),
    "x",
    1.05
  )
end

local function calendar(sheet, result, main)
  local function value(figure) return result(figure, "wheel", main // 10) end
  sheet:at_most("a usual rule's next or previous, the slowest", value "usual_rule", " µs", 50)
  sheet:note("the same for 29 February", value "leap_rule", " µs")
  sheet:note(
    ("idle trigger with %d `at` timers, to one with 1"):format(main // 10),
    value "waiting",
    "x"
  )
end

local function many_dates(sheet, result, main)
  local function value(figure, size) return result(figure, "wheel", size or main // 10) end
  sheet:at_most("bytes a cron, on one rule", value "cron_bytes", "", 400)
  sheet:at_most("adding one, over an add with a closure", value "cron_add", "x", 5)
  sheet:at_most("searches for the next occurrence of them all", value "cron_searches", "", 1)
  sheet:at_most(
    "a trigger of 1 ms, with a million dates due together",
    value("dates_together", main),
    " ms",
    2
  )
  sheet:at_most(
    "the same after a forward step, with 100,000 crons",
    value "cron_after_step",
    " ms",
    2
  )
  sheet:at_most(
    "the same with a step back of 1 ms, the step included",
    value "cron_small_step",
    " ms",
    2
  )
  sheet:at_most(
    "add + fire of a cron, with ten times the timers",
    value("cron_both", main) / value "cron_both",
    "x",
    1.5
  )
  sheet:at_most(
    "a step for a scheduler, with ten times the schedulers",
    value("room_step", main // 20) / value("room_step", main // 200),
    "x",
    1.5
  )
end

local function saving(sheet, result, main)
  local function value(figure, size) return result(figure, "wheel", size or main // 10) end
  sheet:at_most(
    "saving 20 timers, over lua-cjson's round trip",
    value "save" / value "json",
    "x",
    2
  )
  sheet:at_most("restoring them, over the same", value "restore" / value "json", "x", 2)
  sheet:at_most(
    "an owner's restore, with ten times the owners",
    value "restore" / value("restore", main // 100),
    "x",
    1.5
  )
  sheet:at_most(
    "an overdue timer's, with ten times as many in the group",
    value "overdue" / value("overdue", main // 100),
    "x",
    2
  )
  for _, figure in ipairs {
    "parts_save",
    "parts_list",
    "parts_restore",
    "blocked_restore",
    "blocked_list",
    "blocked_when",
    "blocked_move_and_save",
  } do
    sheet:at_most(
      figure:gsub("_", ": ") .. " for each, with ten times as many",
      value(figure) / value(figure, main // 100),
      "x",
      3
    )
  end
  sheet:at_most("failing callbacks, with 100,000 rows in package.loaded", value "errors", "x", 1.5)
  sheet:at_most(
    "frames on LuaJIT, with groups dropped over held",
    result("dropped", "luajit", main // 100),
    "x",
    1.2
  )
  sheet:note("memory left when one timer in a thousand stays", value("pinned", main), "%")
end

local function watching(sheet, result, main)
  for _, kind in ipairs { "methods", "closures" } do
    local title = "summary() of timers with " .. kind
    sheet:at_most(title, result("summary_" .. kind, "wheel"), " ms", 100)
    sheet:note("the same on LuaJIT", result("summary_" .. kind, "luajit"), " ms")
    sheet:at_most("its garbage", result("summary_garbage_" .. kind, "wheel"), " KiB", 976)
  end
  for figure, title in pairs { stats = "stats()", stats_overdue = "stats(), all overdue," } do
    local ratio = result(figure, "wheel") / result(figure, "wheel", main // 100)
    sheet:at_most(title .. " with a hundred times the timers", ratio, "x", 2)
  end
end

return function(result, ratio, main)
  local sheet = setmetatable({}, Sheet)
  local parts =
    { steady_game, speed, footprint, stalls, scale, calendar, many_dates, saving, watching }
  for _, part in ipairs(parts) do
    part(sheet, result, main, ratio)
  end
  return sheet
end
