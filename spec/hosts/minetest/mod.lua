-- The rest of the mod, after the manual's lines. An error here ends the server.
assert(not pcall(io.open, "/usr/share/zoneinfo/UTC"), "mod security is off")
assert(not pcall(require, "timer.calendar"), "this mod has require")
timer.on_error(function(err) error(err, 0) end)

local calendar = timer.calendar
local noon = calendar.time("2027-02-01 12:00", { zone = "Asia/Shanghai" })
assert(noon == calendar.time "2027-02-01 04:00Z")
assert(calendar.rule({ "05:00", zone = "America/New_York" }):next(noon) == noon + 6 * 3600)
assert(select(2, pcall(calendar.rule, "TZ=Asia/Nowhere 05:00")):find "unknown zone")

local ticks = 0
local owner = { tick = function() ticks = ticks + 1 end }
local group = timer.group(owner)
group:set_cron("tick", { "* * * * * *", zone = "Europe/Berlin" }, "tick")
local stored = minetest.serialize(group:save())
group:clear()
timer.group(owner):restore(minetest.deserialize(stored))

timer.spawn(function()
  repeat
    timer.sleep(calendar.duration "0.1s")
  until ticks > 0
  print "the mod has passed"
  minetest.request_shutdown()
end)
