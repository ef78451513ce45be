-- Passes a save with parts and binary strings through a store, and checks that it comes back whole.
local timer = require "timer"

local BYTES = "\196\227\0\255"

return function(store)
  local s, got = timer.new { speed = 0 }, nil
  local owner = { take = function(_, ...) got = { ... } end }
  s:walltime(1798200000)
  local group, empty = s:group(owner), s:group(owner)
  local part = group:set_group(BYTES)
  part:speed(1 / 3)
  part:set(BYTES, 100, "take", false, BYTES, { [BYTES] = 0.1 + 0.2 }, "h\195\169", 2 ^ 53)
  part:set_cooldown(1, 5000):try()
  empty:set_cooldown(1, 5)
  assert(s:group(owner):restore(store(empty:save())) == 0)
  local back = s:group(owner)
  assert(back:restore(store(group:save()), { away = 600 }) == 1)
  assert(
    got[1] == BYTES and got[2][BYTES] == 0.1 + 0.2 and got[3] == "h\195\169" and got[4] == 2 ^ 53
  )
  assert(back:set_group(BYTES):set_cooldown(1, 5000):debt() == 4800)
end
