-- Makes each public call with each of its allocations failing in turn. The call must either succeed
-- or raise and change nothing; what runs afterwards is compared with runs in which nothing failed.
local calendar = require "timer.calendar"
local timer = require "timer"

local NOON = 1798200000
local every_minute = calendar.rule("* * * * *", { utc_offset = "Z" })

local FAILED = (function()
  local s = timer.new { speed = 0 }
  local group = s:group { fail = error }
  s:walltime(NOON)
  s:on_error(type)
  group:save()
  group:set_group("part"):add(0, "fail", false, { 1 })
  s:trigger()
  return group:save()
end)()

-- A scheduler that is about to need a page, a chunk and a level. Its log never allocates.
local function new_world()
  local s = timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }
  local world, log, length = { s = s, paused = s:group(), errors = 0 }, {}, 0
  world.owner = { note = function(_, label) world.note(label) end }
  world.group = s:group(world.owner)
  world.slow = s:group()
  world.slow:speed(0.01)
  for index = 1, 200 do
    log[index] = false
  end
  function world.note(label)
    length = length + 1
    log[length] = label or 0
  end
  function world.finish()
    host.check(s)
    local parts = next((select(2, world.filled:parts()))) and 1 or 0
    parts = parts .. " failures " .. #world.failing:failures()
    parts = parts .. (pcall(world.room.save, world.room) and " whole" or " stray")
    world.paused:resume()
    s:advance(200000 - s:now())
    host.check(s)
    return table.concat(log, " ", 1, length) .. " left " .. s:count() .. " parts " .. parts
  end
  s:on_error(function() world.errors = world.errors + 1 end)
  s:walltime(NOON)
  world.paused:pause()
  for number = 1, 12 do
    world.id = world.group:add(1000 + number % 6, world.note, false, number)
  end
  world.held = world.paused:add(3000, world.note, false, 13)
  world.paused:set("key", 2000, world.note, false, 14)
  world.dated = s:at(NOON + 30, world.note, 15)
  world.task = world.group:spawn(function() world.note(timer.sleep(100000) and 16 or 17) end)
  world.endless = world.slow:spawn(function() world.note(timer.sleep(math.huge) or 41) end)
  world.saving = timer.new({ speed = 0, queue = "heap" }):group(world.owner)
  world.saving:set("key", 700, "note", { times = 2, name = "saved" }, 27, { 1 }, 3, 4)
  world.saving:at(NOON + 70, "note", 28)
  world.saving:cron(calendar.rule("0 0 1 1 *", { utc_offset = "Z" }), "note", 29)
  world.saving:set_group("part"):set("key", 900, "note", false, 31)
  world.saving:set_group("part"):speed(0.5)
  world.saving:set_cooldown("part", 5000):try()
  world.saved = world.saving:save()
  world.filled = s:group(world.owner)
  world.filled:set_group("part"):transient():add(2500, world.note, false, 32)
  world.renewed, world.stopped = s:group(), s:group(world.owner)
  world.renewed:set("key", 900, world.note, false, 36)
  for key = 1, 6 do
    world.renewed:set(key, 800, world.note, false, 37)
  end
  world.resting = s:add(150000, world.note, false, 38)
  s:pause(world.resting)
  world.stopped:transient():add(170000, world.note, false, 39)
  world.stopped:set_group("part"):pause()
  world.stopped:pause()
  world.room, world.seller = s:group(), s:group(world.owner)
  world.buyer = s:group("buyer", { note = function() world.note "bought" end, fail = error })
  world.seller:set_group("sword"):add(60000, "note", false, "kept", { 42 })
  world.seller:set_group("sword"):transient():add(60001, "note", false, "kept")
  world.seller:set_group("sword"):set_cooldown("hit", 5)
  world.buyer:save()
  world.failing = s:group(world.owner)
  world.failing:restore(FAILED)
  return world
end

local frozen = { away = 0 }
local migrating = {
  away = 0,
  migrate = function(entry)
    entry.remaining, entry.rule = entry.remaining and 77, entry.rule and "0 1 1 1 *"
    return entry.kind ~= "group"
  end,
}
local change, budget = { every = 70000, times = 2, name = "new" }, { calls = 100 }

-- stylua: ignore
local calls = {
  add = function(w, s) s:add(150000, w.note) end,
  add_with_everything = function(w) w.group:add(10, w.note, change, 20, 2, 3, 4, 5) end,
  at = function(w) w.group:at(NOON + 40, w.note, 21, 2, 3) end,
  cancel = function(w, s) s:cancel(w.id) end,
  clear = function(_, s) s:clear() end,
  clear_group = function(w) w.group:clear() end,
  cooldown = function(_, s) assert(s:cooldown(5):try()) end,
  cron = function(w, s) s:cron("*/2 * * * *", w.note, 22) end,
  group = function(w) w.group:group() end,
  inspect = function(w, s) assert(s:stats() and s:info(w.id) and #s:list() == 29) end,
  summary = function(_, s)
    local total = 0
    for _, row in ipairs(s:summary()) do
      total = total + row.count
    end
    assert(total == 29)
  end,
  list_group = function(w) assert(#w.group:list() == 13) end,
  method = function(w) w.group:add(70000, "note", false, 23) end,
  move = function(w) w.group:move(w.slow) end,
  move_with_key = function(w) w.filled:set_group("part"):move(w.slow, "new") end,
  transient = function(w) w.filled:transient() end,
  move_to_pause = function(w) w.group:move(w.paused) end,
  owner = function(w) w.group:group({}, {}):cooldown(5):set(7, 2) end,
  reset_at = function(w, s) s:reset_at(w.dated, NOON + 1) end,
  restore = function(w) w.slow:group(w.owner):restore(w.saved, frozen) end,
  restore_parts = function(w) w.filled:restore(w.saved, frozen) end,
  restore_migrating = function(w) w.filled:restore(w.saved, migrating) end,
  restore_failures = function(w) w.failing:restore(w.saved, frozen) end,
  take_failures = function(w) assert(#w.failing:failures(true) == 1) end,
  add_table = function(w) w.buyer:add(5, "note", false, { { "copied" } }) end,
  first_save = function(w) w.seller:save() end,
  trade = function(w) w.seller:set_group("sword"):move(w.buyer) end,
  move_cooldown = function(w) w.seller:move(w.room) end,
  give_owner = function(w) w.renewed:move(w.seller, "new") end,
  remove_group = function(w) w.filled:set_group("part", false) end,
  replace_group = function(w) w.filled:set_group("part", w) end,
  set_cooldown = function(w) w.filled:set_cooldown("new", 5) end,
  shorten = function(w) w.paused:shorten("key", -150000) end,
  at_text = function(w, s) s:at("2026-12-25 12:01Z", w.note, 33) end,
  renew = function(w) w.renewed:set("key", 190000, w.note, change, 34) end,
  shorten_running = function(w) w.renewed:shorten("key", -190000) end,
  resume_timer = function(w, s) s:resume(w.resting) end,
  many_keys = function(w) w.renewed:set(9, 5, w.note, false, 35) end,
  restore_paused = function(w) w.stopped:restore(w.saved, frozen) end,
  save = function(w) assert(#w.saving:save().timers == 4) end,
  set = function(w) w.paused:set("key", 5, w.note, change, 24, 2, 3, 4) end,
  set_at = function(w) w.paused:set_at("key", NOON + 50, w.note, 25) end,
  set_cron = function(w) w.paused:set_cron("key", "*/3 * * * *", w.note, 26) end,
  speed = function(w) w.group:speed(0.01) end,
  new = function() timer.new():add(1, print) end,
  pause = function(w, s) s:pause(w.id) end,
  pause_group = function(w) w.group:pause() end,
  profile = function(_, s) s:profile(true) end,
  reset = function(w, s) s:reset(w.id, 140000) end,
  reset_and_change = function(w, s) s:reset(w.id, 5, change) end,
  resume_group = function(w) w.paused:resume() end,
  rule = function() assert(calendar.rule("0 5 L * *"):next(NOON)) end,
  wake = function(w) w.task:wake(1, 2) end,
  wake_endless = function(w) w.endless:wake() end,
  parts = function(w) assert(w.filled:parts().part) end,
  clock = function(_, s) s:clock(os.clock) end,
  frames = function() timer.new { fps = 30 }:step() end,
  duration = function() assert(calendar.duration "1h30m" == 5400000) end,
  walltime = function(_, s) s:walltime(NOON + 100) end,
}

-- These make progress, so whether they raise or not, the same must have run in the end.
local drivers = {
  advance = function(_, s) s:advance(2000) end,
  trigger = function(_, s) s:trigger(budget) end,
}

local function prepare_driver(world)
  world.s:add(0, world.note, { every = 700, times = 3, catchup = true }, 30)
  world.s:add(0, error)
  world.s:skip(1500)
end

-- Grows the coroutine's stack beforehand. A callback that has no memory to start in has failed like
-- any other, which would hide the failures that this is looking for.
local function warm_up(depth) return depth > 0 and warm_up(depth - 1) + 1 or 0 end

-- The collections that a refusal causes run no finalizers. Old worlds would pile up, and slow each.
local function attempt(call, prepare, nth, persistent)
  collectgarbage()
  local world = new_world()
  prepare(world)
  warm_up(100)
  host.fail(nth, persistent)
  local ok, message = pcall(call, world, world.s)
  local refused = host.recover()
  assert(ok or (refused and message == "not enough memory"), message)
  return ok, refused, world
end

local function each_failure(call, prepare, check)
  local nth, refused = 0, true
  while refused do
    nth = nth + 1
    for _, persistent in ipairs { false, true } do
      local ok, world
      ok, refused, world = attempt(call, prepare, nth, persistent)
      check(ok, world, nth)
    end
  end
  return nth - 1
end

local function nothing() end

local function outcome(call, prepare) return select(3, attempt(call, prepare, 1 << 40)).finish() end

local function compare(name, nth, got, expected)
  assert(got == expected, ("%s, allocation %d:\n%s\nis not\n%s"):format(name, nth, got, expected))
end

local failures, unchanged = 0, outcome(nothing, nothing)
for name, call in pairs(calls) do
  local changed = outcome(call, nothing)
  failures = failures
    + each_failure(
      call,
      nothing,
      function(ok, world, nth) compare(name, nth, world.finish(), ok and changed or unchanged) end
    )
end

for name, call in pairs(drivers) do
  for _, profiling in ipairs { false, true } do
    local function prepare(world)
      prepare_driver(world)
      world.s:profile(profiling)
    end
    local expected = outcome(call, prepare)
    failures = failures
      + each_failure(call, prepare, function(_, world, nth)
        world.paused:resume()
        compare(name, nth, world.finish():gsub(" 1[34]", ""), (expected:gsub(" 1[34]", "")))
        assert(world.s:stats().errors == 1)
      end)
  end
end

-- A restore that raises has added nothing. One that returns has made each call, or left it overdue.
local function restore(w) w.group:group():restore(w.saved, w.long_away) end
local function prepare_restore(world) world.long_away = { away = 5000 } end
local restored = outcome(restore, prepare_restore)
failures = failures
  + each_failure(restore, prepare_restore, function(ok, world, nth)
    if world.errors == 0 then
      compare("restore", nth, world.finish(), ok and restored or unchanged)
    end
  end)

-- A task that runs out of memory has failed: it is reported or raised, and leaves no timer.
local function spawn(w, s)
  s:spawn(function() w.note(timer.sleep(5) and 40) end)
end
local with_task = outcome(spawn, nothing)
failures = failures
  + each_failure(
    spawn,
    nothing,
    function(ok, world, nth)
      compare("spawn", nth, world.finish(), ok and world.errors == 0 and with_task or unchanged)
    end
  )

-- A cron timer that has no memory to plan with tries again, and misses no call.
local cron_log = "50 51 50 51 50 51 left 2 parts 0 failures 1 whole"
local function prepare_cron(world)
  world.s:clear()
  world.s:cron(every_minute, world.note, 50)
  world.s:cron("* * * * *", world.note, 51)
  world.s:skip(59000)
end
failures = failures
  + each_failure(
    drivers.advance,
    prepare_cron,
    function(_, world, nth) compare("cron", nth, world.finish(), cron_log) end
  )

assert(failures > 200, "only " .. failures .. " allocations were tried")
