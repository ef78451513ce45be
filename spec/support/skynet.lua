-- Runs the services in spec/hosts/skynet/ on the skynet that is built in SKYNET_ROOT.
local process = require "spec.support.process"

local skynet = { ROOT = os.getenv "SKYNET_ROOT" }

local CONFIG = [[
  thread = 4
  harbor = 0 -- no network, except what a service opens itself
  logger = "FOLDER/START.log"
  start = "START"
  cpath = "ROOT/cservice/?.so"
  lualoader = "ROOT/lualib/loader.lua"
  luaservice = "ROOT/service/?.lua;spec/hosts/skynet/?.lua"
  lua_path = "ROOT/lualib/?.lua;lua/?.lua;lua/?/init.lua;?.lua"
  lua_cpath = "ROOT/luaclib/?.so;FOLDER/?.so"
]]

-- Returns a temporary folder, with the module built in it for skynet's own Lua.
function skynet.build()
  local folder = process.temporary_folder()
  process.check(
    ("MAKEFLAGS= make -s LUA_CFLAGS=-I%s/3rd/lua BUILD=%s all"):format(skynet.ROOT, folder)
  )
  return folder
end

-- Returns the command that runs a node whose first service is `start`.
function skynet.command(folder, start, settings)
  local path = process.check("mktemp -p " .. folder):gsub("\n", "")
  process.write(
    path,
    CONFIG:gsub("%u+", { ROOT = skynet.ROOT, FOLDER = folder, START = start }) .. (settings or "")
  )
  return ("timeout 120 %s/skynet %s"):format(skynet.ROOT, path)
end

return skynet
