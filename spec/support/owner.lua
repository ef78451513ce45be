-- An owner on a stopped clock, which can come back from a save on another.
local cjson = require "cjson"
local support = require "spec.support"

local NOON = 1798200000

local World = {}
World.__index = World

-- A new scheduler and group, `seconds` after noon.
function World:start(seconds)
  self.s = support.scheduler()
  self.s:walltime(NOON + seconds)
  self.g = self.s:group(self.owner)
end

function World:come_back(seconds, options)
  local saved = cjson.decode(cjson.encode(self.g:save()))
  self:start(seconds)
  return self.g:restore(saved, options)
end

-- Seconds after noon, to the millisecond.
function World:when() return math.floor((self.s:when() - NOON) * 1000 + 0.5) / 1000 end

-- The method `note` logs its label, or else when it was due. `count` only counts.
return function()
  local world = setmetatable({ log = {}, calls = 0, NOON = NOON }, World)
  world.owner = {
    note = function(_, label) world.log[#world.log + 1] = label or world:when() end,
    count = function() world.calls = world.calls + 1 end,
  }
  world:start(0)
  return world
end
