-- Runs the manual's snippet in LÖVE, in a game with no window. The module's Lua files are only
-- inside that game.
local manual = require "spec.support.manual"
local process = require "spec.support.process"

local CONFIGURATION = [[
package.cpath = package.cpath .. ";%s/build/luajit/?.so"
function love.conf(settings)
  for name in pairs(settings.modules) do
    settings.modules[name] = name == "event" or name == "timer"
  end
end
]]

local CHECKS = [[
local start = timer.now()
timer.walltime "2027-02-01 10:00Z"
timer.spawn(function() print(timer.sleep(50), timer.now() - start) end)
timer.cron("TZ=Europe/Berlin 11:00:01", function()
  print(timer.now() - start)
  love.event.quit()
end)
]]

local folder = process.temporary_folder()
process.write(folder .. "/conf.lua", CONFIGURATION:format((process.check("pwd"):gsub("\n", ""))))
process.write(folder .. "/main.lua", manual.code("docs/hosts.md", "LÖVE") .. CHECKS)
local COMMAND =
  "cp -r lua/timer %s && cd %s && unset LUA_PATH LUA_CPATH && HOME=$PWD timeout 60 love ."
local output = process.run(COMMAND:format(folder, folder))
process.check("rm -rf " .. folder)
assert(output == "true\t50\n1000\n", output)
print "LÖVE: a task and a cron ran on the game's own clock, each at its millisecond"
