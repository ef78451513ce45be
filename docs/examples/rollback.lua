-- A rollback room at 60 Hz. An input that comes late rewinds the match to its frame, and the frames
-- since then are played again. Run it with `make demo-rollback`.
local timer = require "timer"

local FPS, KEPT_FRAMES = 60, 8

local Room = {}
Room.__index = Room

function Room:hurt(damage) self.health = self.health - damage end

function Room:cast()
  if self.timers:set_cooldown("poison", 250):try() then
    self.timers:set("poison", 100, "hurt", { times = 5, catchup = true }, 3)
  end
end

-- Everything that a frame depends on: the game's state, the clock and the timers.
function Room:snapshot()
  return { health = self.health, now = self.scheduler:now(), timers = self.timers:save() }
end

function Room:open(snapshot)
  if self.scheduler then
    self.scheduler:close()
  end
  self.health, self.scheduler = snapshot.health, timer.new { fps = FPS, now = snapshot.now }
  self.timers = self.scheduler:group(self)
  if snapshot.timers then
    self.timers:restore(snapshot.timers, { away = 0 })
  end
end

function Room:play(frame)
  self.snapshots[frame], self.snapshots[frame - KEPT_FRAMES] = self:snapshot(), nil
  if self.casts[frame] then
    self:cast()
  end
  self.scheduler:step()
  self.next_frame = frame + 1
end

function Room:receive_cast(frame)
  self.casts[frame] = true
  if frame < self.next_frame then
    local last = self.next_frame - 1
    self:open(assert(self.snapshots[frame], "that input is too old"))
    for again = frame, last do
      self:play(again)
    end
  end
end

-- A player casts every ten frames, and each input is `lag` frames late.
local function match(lag)
  local room = setmetatable({ snapshots = {}, casts = {}, next_frame = 1 }, Room)
  room:open { health = 1000, now = 0 }
  for frame = 1, 600 do
    if frame > lag and frame - lag <= 590 and (frame - lag) % 10 == 0 then
      room:receive_cast(frame - lag)
    end
    room:play(frame)
  end
  return room.health
end

print(("health with no lag: %d; with seven frames of lag: %d"):format(match(0), match(7)))
