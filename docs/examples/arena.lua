-- An arena of 10,000 monsters on the real clock. Usage: arena.lua [seconds]
local timer = require "timer"

local MONSTERS, THINK, POISON_TICK, RESPAWN = 10000, 100, 250, 800
local seconds = tonumber(arg[1]) or 5

-- A second scheduler at speed 1000 is a microsecond clock, to measure the first one with.
local stopwatch = timer.new { speed = 1000 }
local score = { alive = 0, deaths = 0, calls = 0, early = 0, worst = 0, busy = 0 }

-- Wraps a callback to compare each call with its deadline. It is made just before the add.
local function measured(ms, callback)
  local deadline = stopwatch:now()
  return function(...)
    local _, missed = timer.current()
    deadline = deadline + ms * 1000
    local late = stopwatch:now() - deadline
    deadline = deadline + missed * ms * 1000
    score.early = score.early + (late < 0 and 1 or 0)
    score.worst = math.max(score.worst, late)
    callback(...)
  end
end

local monsters, spawn = {}, nil

local function hurt(monster, damage)
  monster.health = monster.health - damage
  if monster.health <= 0 then
    monster.timers:clear() -- its AI and every poison on it
    score.alive, score.deaths = score.alive - 1, score.deaths + 1
    timer.add(RESPAWN, measured(RESPAWN, spawn), false, monster)
  end
end

local function think(monster)
  local victim = monsters[math.random(MONSTERS)]
  if victim.health <= 0 then
    return
  elseif math.random(10) == 1 and monster.venom:try() then
    victim.timers:add(POISON_TICK, measured(POISON_TICK, hurt), { times = 6 }, victim, 8)
  elseif monster.bite:try() then
    hurt(victim, math.random(10))
  end
end

function spawn(monster)
  local period = THINK + math.random(THINK)
  monster.health = 100
  monster.timers:add(period, measured(period, think), true, monster)
  score.alive = score.alive + 1
end

local function show_status()
  local line = "\r%4.1f s  %5d alive  %6d deaths  %5d timers  %7d calls"
  io.write(line:format(timer.now() / 1000, score.alive, score.deaths, timer.count(), score.calls))
  io.flush()
end

for index = 1, MONSTERS do
  monsters[index] =
    { timers = timer.group(), bite = timer.cooldown(300, 2), venom = timer.cooldown(2000) }
  spawn(monsters[index])
end
timer.add(100, show_status, true)
timer.add(seconds * 1000, timer.clear)

-- The server's loop. A real one waits on its sockets where this one waits on `idle`.
local idle = timer.new()
while timer.count() > 0 do
  local start = stopwatch:now()
  score.calls = score.calls + timer.trigger()
  score.busy = score.busy + stopwatch:now() - start
  idle:add(math.max((timer.next_due() or 0) - 1, 0.001), idle.stop, false, idle)
  idle:run()
end

print "\n"
print(("calls made       %d"):format(score.calls))
print(("calls early      %d"):format(score.early))
print(("worst lateness   %.2f ms"):format(score.worst / 1000))
print(("time in trigger  %.0f ms of %d, game code included"):format(score.busy / 1000, timer.now()))
