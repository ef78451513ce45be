-- The speed and memory targets, and the figures that explain them.
local Sheet = {}
Sheet.__index = Sheet

function Sheet:note(number, title, value, unit, goal, met)
  local measured = (value >= 20 and "%.0f%s" or "%.2f%s"):format(value, unit)
  table.insert(
    self,
    { number = number, title = title, measured = measured, goal = goal or "", met = met }
  )
end

function Sheet:at_least(number, title, value, unit, goal)
  self:note(number, title, value, unit, ("≥ %.3g%s"):format(goal, unit), value >= goal)
end

function Sheet:at_most(number, title, value, unit, goal)
  self:note(number, title, value, unit, ("≤ %.3g%s"):format(goal, unit), value <= goal)
end

local function speed(sheet, result, main)
  for _, goal in ipairs { { "add", 8 }, { "reset", 4 }, { "cancel", 5 }, { "fire", 12 } } do
    local name = goal[1]
    sheet:at_least(
      1,
      name .. " against luv",
      result(name, "luv") / result(name, "wheel"),
      "x",
      goal[2]
    )
  end
  for _, goal in ipairs { { "add", 2.2 }, { "cancel", 1.7 }, { "fire", 2.2 } } do
    local name, size = goal[1] .. "_instructions", main // 10
    local ratio = result(name, "wheel", size) / result(name, "floor", size)
    sheet:at_most(2, goal[1] .. ", instructions over the floor", ratio, "x", goal[2])
  end
end

local function footprint(sheet, result)
  if result("bytes", "wheel") then -- too coarse to measure at small sizes
    sheet:at_most(3, "resident bytes a timer, crowded", result("bytes", "crowded"), "", 64)
    local extra = (result("argument_bytes", "wheel") - result("bytes", "wheel")) / 3
    sheet:at_most(3, "more for each argument, to the byte", math.floor(extra + 0.5), "", 16)
  end
  sheet:at_most(4, "garbage a timer, three arguments", result("garbage", "wheel"), " bytes", 0)
end

local function stalls(sheet, result)
  local function ms(figure, library) return result(figure, library or "wheel") end
  local allowed = 2000 * ms "frames" / 1e6
  sheet:at_most(5, "worst frame, timers 10 to 20 minutes away", ms "cascade", " ms", allowed)
  sheet:note(5, "worst frame, one deadline, 1,000 calls a trigger", ms "one_deadline", " ms")
  for _, mode in ipairs { "incremental", "generational" } do
    local title = "worst 100 adds while growing, " .. mode
    sheet:at_most(6, title, ms("growth_" .. mode), " ms", allowed)
    sheet:note(6, title .. ", crowded", ms("growth_" .. mode, "crowded"), " ms")
  end
  sheet:at_most(7, "worst frame with a young collection in each", ms "young", " ms", allowed)
  for _, mode in ipairs { "incremental", "generational" } do
    local title, figure = "worst frame of 100 new closures, " .. mode, "closures_" .. mode
    sheet:note(7, title, ms(figure .. "_timers"), " ms")
    sheet:note(
      7,
      "the same, with the idle closures in a plain table",
      ms(figure .. "_table"),
      " ms"
    )
    sheet:note(7, "Lua's own full collection, " .. mode, ms("full_" .. mode .. "_timers"), " ms")
  end
end

local function scale(sheet, result, main)
  local fastest = math.huge
  for _, library in ipairs { "wheel", "libev", "libuv", "libevent" } do
    sheet:note(8, "add + expire in C, " .. library, result("core", library), " ns")
    fastest = library == "wheel" and fastest or math.min(fastest, result("core", library))
  end
  sheet:at_least(
    8,
    "the core against the fastest of those",
    fastest / result("core", "wheel"),
    "x",
    5
  )
  for _, name in ipairs { "add", "reset", "cancel", "fire" } do
    local ratio = result(name, "wheel", main * 10) / result(name, "wheel")
    sheet:at_most(9, name .. " with ten times the timers", ratio, "x", 1.5)
  end
  sheet:at_most(10, "memory left after cancelling all", result("release", "wheel"), "%", 10)
  sheet:at_most(
    11,
    "heartbeats: peak over 1,000 resets to peak over 100",
    result("heartbeats", "wheel"),
    "x",
    1.05
  )
end

local function calendar(sheet, result, main)
  local function value(figure) return result(figure, "wheel", main // 10) end
  sheet:at_most("", "a usual rule's next or previous, the slowest", value "usual_rule", " µs", 50)
  sheet:note("", "the same for 29 February", value "leap_rule", " µs")
  sheet:note(
    "",
    ("idle trigger with %d `at` timers, to one with 1"):format(main // 10),
    value "waiting",
    "x"
  )
end

return function(result, main)
  local sheet = setmetatable({}, Sheet)
  for _, part in ipairs { speed, footprint, stalls, scale, calendar } do
    part(sheet, result, main)
  end
  return sheet
end
