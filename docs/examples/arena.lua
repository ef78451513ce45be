-- An arena of 10,000 monsters on the real clock, a tenth of them in a slowed room.
-- Usage: arena.lua [seconds]
local timer = require "timer"

local MONSTERS, THINK, POISON_TICK, RESPAWN, SLOW_MOTION = 10000, 100, 250, 800, 0.25
local seconds = tonumber(arg[1]) or 5

-- A second scheduler at speed 1000 is a microsecond clock, to measure the first one with.
local stopwatch = timer.new { speed = 1000 }
local score = { alive = 0, deaths = 0, calls = 0, early = 0, worst = 0, busy = 0 }
local plain, slowed = timer.group(), timer.group()
slowed:speed(SLOW_MOTION)

local Monster, monsters = {}, {}
Monster.__index = Monster

-- What a timer's calls are compared with: its next deadline in real time. Made just before the add.
function Monster:expect(ms)
  local period = ms * 1000 / self.room:speed()
  return { deadline = stopwatch:now() + period, period = period }
end

local function measure(expected)
  local _, missed = timer.current()
  local late = stopwatch:now() - expected.deadline
  expected.deadline = expected.deadline + (missed + 1) * expected.period
  score.early = score.early + (late < 0 and 1 or 0)
  score.worst = math.max(score.worst, late)
end

function Monster:hurt(damage)
  self.health = self.health - damage
  if self.health <= 0 then
    self.timers:clear() -- its AI and any poison
    self.timers:set("respawn", RESPAWN, "respawn", false, self:expect(RESPAWN))
    score.alive, score.deaths = score.alive - 1, score.deaths + 1
  end
end

function Monster:suffer(expected)
  measure(expected)
  self:hurt(8)
end

function Monster:think(expected)
  measure(expected)
  local victim = monsters[math.random(MONSTERS)]
  if victim.health <= 0 then
    return
  elseif math.random(10) == 1 and self.venom:try() then -- a second dose replaces the first
    victim.timers:set("poison", POISON_TICK, "suffer", { times = 6 }, victim:expect(POISON_TICK))
  elseif self.bite:try() then
    victim:hurt(math.random(10))
  end
end

function Monster:spawn()
  local period = THINK + math.random(THINK)
  self.health, score.alive = 100, score.alive + 1
  self.timers:set("ai", period, "think", true, self:expect(period))
end

function Monster:respawn(expected)
  measure(expected)
  self:spawn()
end

local function show_status()
  local line = "%4.1f s  %5d alive  %6d deaths  %5d timers  %7d calls"
  print(line:format(timer.now() / 1000, score.alive, score.deaths, timer.count(), score.calls))
  io.flush()
end

for index = 1, MONSTERS do
  local monster = setmetatable({ room = index % 10 == 0 and slowed or plain }, Monster)
  monster.timers = monster.room:group(monster)
  monster.bite, monster.venom = monster.timers:cooldown(300, 2), monster.timers:cooldown(2000)
  monsters[index] = monster
  monster:spawn()
end
timer.add(1000, show_status, true)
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

print ""
print(("calls made       %d"):format(score.calls))
print(("calls early      %d"):format(score.early))
print(("worst lateness   %.2f ms"):format(score.worst / 1000))
print(("time in trigger  %.0f ms of %d, game code included"):format(score.busy / 1000, timer.now()))
