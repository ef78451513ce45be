-- Usage: main.lua MINETEST_ROOT. Builds the single file as the manual says, and runs its mod under
-- mod security, on the server that is unpacked there. That listens only on loopback.
local manual = require "spec.support.manual"
local process = require "spec.support.process"

local root, folder = arg[1], process.temporary_folder()
local mod = folder .. "/world/game/mods/events"

local write = process.write

process.check("mkdir -p " .. mod)
local build = manual.text("docs/hosts.md"):match "`(cc %-shared.-) %-o tickwheel.so`"
process.check(("%s -O0 -o %s/tickwheel.so"):format(build, mod))
write(folder .. "/world/world.mt", "gameid = own\n")
write(folder .. "/world/game/game.conf", "title = own\n")
write(mod .. "/mod.conf", "name = events\n")
write(
  mod .. "/init.lua",
  manual.code("docs/hosts.md", "Minetest") .. manual.text "spec/hosts/minetest/mod.lua"
)
write(
  folder .. "/minetest.conf",
  ([[
secure.enable_security = true
secure.trusted_mods = events
mg_name = singlenode
bind_address = 127.0.0.1
ipv6_server = false
server_announce = false
port = %d
]]):format(process.free_port())
)

-- The server looks for its own Lua files beside the folder that it is in.
local COMMAND = [[
  cd {folder} && mkdir bin && cp {root}/usr/lib/minetest/minetestserver bin &&
  cp -r {root}/usr/share/games/minetest/builtin . &&
  HOME={folder} LD_LIBRARY_PATH="$(echo {root}/usr/lib/*-gnu*)" \
    timeout 60 bin/minetestserver --config minetest.conf --world world
]]
local output, status = process.run((COMMAND:gsub("{(%l+)}", { root = root, folder = folder })))
process.check("rm -rf " .. folder)
assert(status == 0 and output:find "the mod has passed", output)
print "Minetest: named zones, the calendar, tasks and saves work under mod security"
