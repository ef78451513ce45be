-- The speed and memory targets, and the figures that explain them.
local Sheet = {}
Sheet.__index = Sheet

function Sheet:note(title, value, unit, goal, met)
  local measured = (value >= 20 and "%.0f%s" or "%.2f%s"):format(value, unit)
  table.insert(self, { title = title, measured = measured, goal = goal or "", met = met })
end

function Sheet:at_least(title, value, unit, goal)
  self:note(title, value, unit, (">= %.4g%s"):format(goal, unit), value >= goal)
end

function Sheet:at_most(title, value, unit, goal)
  self:note(title, value, unit, ("<= %.4g%s"):format(goal, unit), value <= goal)
end

-- For each Lua: the least lead over the baseline in a small game and a large one, and in the worst
-- frame.
local LUAS = {
  { library = "wheel", name = "Lua 5.4", small = 2.2, large = 2.4, worst = 5 },
  { library = "luajit", name = "LuaJIT", small = 1, large = 1, worst = 2 },
}

local function one_game(sheet, result, spread, game, lua, size)
  local ours, theirs = game .. "_wheel", game .. "_baseline"
  for _, outcome in ipairs { "_calls", "_sum" } do
    assert(
      result(ours .. outcome, lua.library, size) == result(theirs .. outcome, lua.library, size),
      "the baseline made other calls"
    )
  end
  local title = ("%s, %s game, %d timers: the baseline's "):format(lua.name, game, size)
  local lead = spread(theirs, ours, lua.library, size)
  sheet:at_least(title .. "CPU over ours", lead, "x", size == 1000 and lua.small or lua.large)
end

-- The worst frames are the collector's. A larger game may end before the baseline's first one.
local function worst_frame(sheet, spread, game, lua, size)
  local title = "%s, %s game, %d timers: the baseline's worst frame over ours"
  local lead = spread(game .. "_baseline_worst", game .. "_wheel_worst", lua.library, size)
  sheet:at_least(title:format(lua.name, game, size), lead, "x", lua.worst)
end

local function steady_game(sheet, result, main, spread)
  for _, lua in ipairs(LUAS) do
    for _, game in ipairs { "narrow", "wide" } do
      for _, size in ipairs { 1000, main // 10, main } do
        one_game(sheet, result, spread, game, lua, size)
      end
      worst_frame(sheet, spread, game, lua, main // 10)
    end
  end
  local bytes = result("group_bytes", "wheel", main // 10)
  sheet:at_most("bytes for an owner with four keyed timers", bytes, "", 530)
end

local FORMS = {
  { "shared", "add(ms, fn)" },
  { "closure", "a closure" },
  { "group_one", "a group and one argument" },
  { "method", 'g:add(ms, "method")' },
  { "keyed", 'g:set(key, ms, "method")' },
  { "options", "a table of options" },
  { "sleep", "a task's sleep" },
}

local function speed(sheet, result, main)
  for _, form in ipairs(FORMS) do
    local count = result("count_" .. form[1], "wheel", main // 20)
    sheet:note("instructions for add + fire: " .. form[2], count, "")
  end
  local rewind = result("room_rewind", "wheel", 200)
  sheet:at_most("a rewind of seven frames, with 200 timers", rewind, " µs", 1667)
end

local function in_skynet(sheet, result, main, spread)
  local function quiet(figure) return result("quiet_" .. figure, "wheel", 1000) end
  if not quiet "call_wheel" then
    return
  end
  local lead = spread("skynet_timeout", "skynet_ours", "wheel", main // 10)
  sheet:at_least("add + fire in skynet, against skynet.timeout", lead, "x", 8)
  local cost = spread("quiet_call_wheel", "quiet_call_timeout", "wheel", 1000)
  sheet:at_most("quiet services: CPU a call, over skynet.timeout's", cost, "x", 1.3)
  sheet:at_most("quiet services: time-outs for each call", quiet "time_outs_wheel", "", 1.2)
  local extra = (quiet "bytes_wheel" - quiet "bytes_timeout") / 1024
  sheet:at_most("quiet services: memory above skynet.timeout's", extra, " KiB", 25)
end

local function footprint(sheet, result)
  sheet:at_most("resident bytes a timer", result("shared_bytes", "wheel"), "", 38)
  sheet:at_most("the same with a group and an argument", result("group_one_bytes", "wheel"), "", 72)
  sheet:at_most("garbage a timer, three arguments", result("garbage", "wheel"), " bytes", 0)
  sheet:at_most("memory left after cancelling all", result("release", "wheel"), "%", 10)
  sheet:at_most(
    "heartbeats: peak over 1,000 resets to peak over 100",
    result("heartbeats", "wheel"),
    "x",
    1.05
  )
end

-- No frame may cost more than 2,000 firings.
local function stalls(sheet, result)
  local allowed = 2000 * result("shared_fire", "wheel") / 1e6
  for _, stall in ipairs {
    { "cascade", "worst frame, timers 10 to 20 minutes away" },
    { "growth_incremental", "worst 100 adds while growing, incremental" },
    { "growth_generational", "the same, generational" },
    { "young", "worst frame with a young collection in each" },
  } do
    sheet:at_most(stall[2], result(stall[1], "wheel"), " ms", allowed)
  end
end

local function calendar(sheet, result, main)
  local function value(figure) return result(figure, "wheel", main // 10) end
  sheet:at_most("a usual rule's next or previous, the slowest", value "usual_rule", " µs", 50)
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
    value("date_step", main // 20) / value("date_step", main // 200),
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
      figure:gsub("_", ": ", 1):gsub("_", " ") .. " for each, with ten times as many",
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

local PARTS =
  { steady_game, speed, in_skynet, footprint, stalls, calendar, many_dates, saving, watching }

-- Returns the rows, each with a `title`, what was `measured`, a `goal`, and whether that is `met`.
return function(result, spread, main, is_game_only)
  local sheet = setmetatable({}, Sheet)
  for _, part in ipairs(is_game_only and { steady_game } or PARTS) do
    part(sheet, result, main, spread)
  end
  return sheet
end
