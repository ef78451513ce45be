-- Runs under libfaketime. Steps its own date, and prints which timers ran after each step.
local calendar = require "timer.calendar"
local timer = require "timer"

local function say(text) io.write(" ", text) end

local soon = os.date("!%M %H * * *", os.time() + 3600) --[[@as string]]
timer.at(os.time() + 1800, say, "at")
timer.cron(calendar.rule(soon, { utc_offset = "Z" }), say, "cron")
local ordinary = timer.add(1800000, say, false, "ordinary")

for _, step in ipairs { "+2h", "-2h", "+0", "-10d", "-9d" } do
  local file = assert(io.open(os.getenv "FAKETIME_TIMESTAMP_FILE", "w"))
  file:write(step, "\n")
  file:close()
  io.write(step, ":")
  assert(timer.next_due() <= 1000)
  timer.trigger()
  io.write "\n"
  assert(timer.remaining(ordinary) <= 1800000 and timer.remaining(ordinary) > 1000000)
end
