-- A random match on a scheduler of frames, which may be rewound through JSON. Returns its log.
local cjson = require "cjson"
local timer = require "timer"

local NOON, FRAMES, KEYS = 1798200000, 300, { "a", "b", 3 }

local Room = {}
Room.__index = Room

function Room:random(most)
  self.state.seed = self.state.seed * 48271 % 2147483647
  return math.floor(self.state.seed % most) + 1
end

function Room:pick(list) return list[self:random(#list)] end

function Room:note(text, ...)
  table.insert(self.state.log, ("%d:"):format(self.state.frame) .. text:format(...))
end

function Room:act()
  local group, key = self.timers:set_group(self:random(3)), self:pick(KEYS)
  local ms, roll = self:pick { 0, 50, 100, 1000 / 60, 1000 / 3, self:random(700) }, self:random(10)
  if roll <= 3 then
    group:set(key, ms, "fire", roll == 1 and { every = ms + 5, times = 4 }, self:random(99))
  elseif roll == 4 then
    group:set_at(key, group:when() + ms / 1000, "fire", 0)
  elseif roll == 5 then
    group:speed(self:pick { 1, 2, 0.5, 1.3, 1 / 3 })
  elseif roll == 6 then
    return self:random(3) == 1 and group:pause() or group:resume()
  elseif roll == 7 then
    group:shorten(key, ms - 60)
  elseif roll == 8 then
    group:set_cron(key, { "* * * * * *", utc_offset = "Z" }, "fire", 100)
  else
    self:note("%s", tostring((group:set_cooldown(key, 250, 2):try())))
  end
end

function Room:fire(label)
  self:note("%d", label)
  return self:random(2) == 1 and self:act()
end

function Room:step()
  self:act()
  self.state.frame = self.state.frame + 1
  self.s:step()
end

function Room:snapshot()
  local timers, date = self.timers:save(), ("%.6f"):format(self.s:walltime())
  return cjson.encode { state = self.state, now = self.s:now(), date = date, timers = timers }
end

local function open(fps, frozen)
  local room = setmetatable({ state = frozen.state }, Room)
  room.s = timer.new { fps = fps, now = frozen.now }
  room.s:walltime(tonumber(frozen.date))
  room.s:on_error(function(err) error(err, 0) end)
  room.timers = room.s:group(room)
  if frozen.timers then
    room.timers:restore(frozen.timers, { away = 0 })
  end
  return room
end

return function(fps, seed, rewinds)
  local room = open(fps, { state = { seed = seed * 7919, frame = 0, log = {} }, date = NOON })
  local random, snapshots = require "spec.support.random"(seed), {}
  while room.state.frame < FRAMES do
    snapshots[room.state.frame] = rewinds and room:snapshot()
    if rewinds and random(12) == 1 then
      room = open(fps, cjson.decode(snapshots[math.max(room.state.frame - random(8) + 1, 0)]))
    end
    room:step()
  end
  return room.state.log
end
