-- A check of every part of the module that needs no busted, for a Lua that busted does not run on.
local calendar = require "timer.calendar"
local meddler = require "spec.support.meddler"
local play = require "spec.support.play"
local random = require "spec.support.random"
local timer = require "timer"

for seed = 1, 10 do
  assert(play("wheel", random(seed), 200) == play("heap", random(seed), 200))
end

local books = meddler(timer.new { speed = 0 }, random(1))
for _ = 1, 20000 do
  books:act()
end
books:balance()
assert(books.s:stats().errors == 0)

timer.speed(0)
timer.add(1000 / 60, os.clock, true)
assert(timer.advance(3600000) == 216000 and timer.clear() == 1)

local closed = false
timer.spawn(function()
  local _ <close> = setmetatable({}, { __close = function() closed = true end })
  timer.sleep(5)
end)
assert(timer.clear() == 1 and closed)

assert(calendar.rule("0 0 29 feb *", { utc_offset = "+08:00" }):next(1798200000) == 1835366400)
assert(not pcall(timer.add, 0 / 0, print) and timer.cooldown(5):try())

timer.speed(1)
local start = timer.now()
timer.add(20, os.clock)
timer.run()
assert(timer.now() >= start + 20)
print(_VERSION .. ": the plain check passed")
