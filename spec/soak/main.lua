-- Usage: main.lua DAYS. Simulates a game server on each queue, with stalls, budgets and failing
-- callbacks. Each day every timer must be accounted for, and memory must stay flat.
local calendar = require "timer.calendar"
local timer = require "timer"

local DAY, PLAYERS, FRAME, WARM_UP_DAYS = 86400000, 200, 5000, 20
local days = tonumber(arg[1])

local function soak(queue)
  local s, random = timer.new { speed = 0, queue = queue }, require "spec.support.random"(1)
  local books = { added = 0, ran = 0, cancelled = 0, failed = 0, reported = 0, resets = 0 }
  local players = {}

  local function expire(deadline)
    assert(s:now() >= deadline, "early")
    books.ran = books.ran + 1
    if random(1000) == 1 then
      books.failed = books.failed + 1
      error(books)
    end
  end

  local function add_buff(player)
    local delay = random(2 ^ random(30))
    player.buff = player.timers:add(delay, expire, false, s:now() + delay)
    books.added = books.added + 1
  end

  local function quest(player)
    while true do
      timer.sleep(random(3600000))
      add_buff(player)
    end
  end

  local methods, rooms = {}, { s:group(), s:group() }
  rooms[2]:speed(0.9)

  local function log_in(player)
    player.timers = rooms[random(2)]:group(player, methods)
    player.timers:set("ai", random(60000), "think", { every = 120000.5 })
    player.timers:spawn(quest, player)
    player.idle = player.timers:add(DAY, error, false, "an idle kick was not reset")
    books.added = books.added + 3
  end

  function methods.think(player)
    local roll = random(100)
    assert(s:reset(player.idle, DAY))
    if roll == 1 then
      books.cancelled = books.cancelled + player.timers:clear()
      log_in(player)
    elseif roll <= 10 then
      books.cancelled = books.cancelled + (s:cancel(player.buff) and 1 or 0)
    elseif roll <= 12 then -- never above 1, so that a delay stays the least time that a timer waits
      player.timers:speed(roll == 11 and 1 or 0.77)
      player.timers:move(rooms[random(2)])
    elseif roll <= 60 then
      add_buff(player)
    end
  end

  s:on_error(function(err, traceback)
    assert(err == books, tostring(err) .. traceback)
    books.reported = books.reported + 1
  end)
  s:walltime(1798156800)
  s:cron(
    calendar.rule("0 5 * * *", { utc_offset = "Z" }),
    function() books.resets = books.resets + 1 end
  )
  books.added = 1
  for index = 1, PLAYERS do
    players[index] = {}
    log_in(players[index])
  end

  local settled, peak = 0, 0
  for day = 1, days do
    while s:now() < day * DAY do
      local paused = random(50) == 1 and players[random(PLAYERS)].timers
      local _ = paused and paused:pause()
      s:skip(random(5000) == 1 and random(3600000) or FRAME)
      s:trigger(random(10) == 1 and { calls = 3 } or nil)
      _ = paused and paused:resume()
    end
    assert(books.added == books.ran + books.cancelled + s:count(), "a timer is unaccounted for")
    assert(books.failed == books.reported and books.failed == s:stats().errors)
    assert(books.resets == day, "a daily reset was lost or doubled")
    collectgarbage()
    collectgarbage()
    local memory = collectgarbage "count" + s:stats().bytes / 1024
    settled, peak =
      day <= WARM_UP_DAYS and math.max(settled, memory) or settled, math.max(peak, memory)
    assert(peak <= settled * 1.1, "memory is growing")
  end
  print(("%s: %d days, %d calls, %d errors"):format(queue, days, s:stats().fired, books.failed))
  print(
    ("  %d timers = %d run + %d cancelled + %d pending"):format(
      books.added,
      books.ran,
      books.cancelled,
      s:count()
    )
  )
  print(("  peak memory: %.0f KiB by day %d, %.0f KiB in all"):format(settled, WARM_UP_DAYS, peak))
end

soak "wheel"
soak "heap"
