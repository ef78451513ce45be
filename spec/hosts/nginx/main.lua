-- Usage: main.lua NGINX_ROOT. Runs the manual's snippets in the nginx that is unpacked there, on a
-- socket of its own, with the module built for LuaJIT in $BUILD.
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local socket = require "socket"
local unix = require "socket.unix"

local CONFIG = [[
load_module ROOT/usr/lib/nginx/modules/ndk_http_module.so;
load_module ROOT/usr/lib/nginx/modules/ngx_http_lua_module.so;
user USER;
daemon off;
pid FOLDER/pid;
events {}
http {
  access_log off;
  client_body_temp_path FOLDER; proxy_temp_path FOLDER; fastcgi_temp_path FOLDER;
  uwsgi_temp_path FOLDER; scgi_temp_path FOLDER;
  lua_package_path "ROOT/usr/share/lua/5.1/?.lua;HERE/lua/?.lua;HERE/lua/?/init.lua";
  lua_package_cpath "HERE/BUILD/?.so";
  init_worker_by_lua_block { SNIPPET }
  server {
    listen unix:FOLDER/socket;
    location /spawn { content_by_lua_block {
      local timer, notes = require "timer", package.loaded.notes or {}
      package.loaded.notes = notes
      timer.spawn(function()
        for _, ms in ipairs { 5, 5, 100 } do
          timer.sleep(ms)
          notes[#notes + 1] = ngx.get_phase()
        end
      end)
      ngx.sleep(0.03)
      ngx.print "answered"
    } }
    location /block { content_by_lua_block {
      local timer = require "timer"
      timer.on_error(function(err) table.insert(package.loaded.notes, err:match "yield") end)
      timer.add(0, function() ngx.sleep(0.01) end)
      timer.add(1, function()
        ngx.timer.at(0, function() ngx.sleep(0.01) table.insert(package.loaded.notes, "slept") end)
      end)
    } }
    location /crowd { content_by_lua_block {
      local timer, count = require "timer", { blocked = 0, done = 0, beats = 0 }
      package.loaded.count = count
      for _ = 1, 1000 do
        timer.add(1, function()
          count.blocked = count.blocked + 1
          repeat ngx.sleep(0.05) until count.beats >= 3
          count.done = count.done + 1
        end)
      end
      timer.add(10, function() count.beats = count.beats + (timer.busy() == 1000 and 1 or 0) end, true)
      ngx.print "added"
    } }
    location /done { content_by_lua_block { ngx.print(package.loaded.count.done) } }
    location /notes { content_by_lua_block { ngx.print(table.concat(package.loaded.notes, " ")) } }
  }
}
]]

local root, folder = arg[1], nil

local function get(path)
  local client = unix.stream()
  client:settimeout(30)
  local answer = client:connect(folder .. "/socket")
    and client:send("GET " .. path .. " HTTP/1.0\r\n\r\n")
    and client:receive "*a"
  client:close()
  return answer and answer:match "\r\n\r\n(.*)"
end

local function eventually(path, expected)
  for _ = 1, 500 do
    if get(path) == expected then
      return
    end
    socket.sleep(0.02)
  end
  error(("%s gave %s, not %s"):format(path, get(path), expected))
end

local COMMAND =
  'LD_LIBRARY_PATH="$(echo ROOT/usr/lib/*-gnu*):$(echo ROOT/lib/*-gnu*)" ROOT/usr/sbin/nginx -p FOLDER -c nginx.conf -e log'

local function with_nginx(heading, checks)
  folder = process.temporary_folder()
  local places = {
    ROOT = root,
    FOLDER = folder,
    HERE = process.check("pwd"):gsub("\n", ""),
    USER = process.check("id -un"):gsub("\n", ""),
    BUILD = os.getenv "BUILD",
    SNIPPET = manual.code("docs/hosts.md", heading),
  }
  local file = assert(io.open(folder .. "/nginx.conf", "w"))
  file:write((CONFIG:gsub("%u%u+", places)))
  file:close()
  local server = process.start((COMMAND:gsub("%u%u+", places)))
  local ok, message = pcall(checks)
  local log = server.stop() .. process.check(("cat %s/log; rm -rf %s"):format(folder, folder))
  assert(
    ok and not log:find "%[alert%]" and not log:find "%[error%]",
    (message or "") .. "\n" .. log
  )
end

with_nginx("nginx", function()
  eventually("/spawn", "answered")
  eventually("/notes", "timer timer timer")
  get "/block"
  eventually("/notes", "timer timer timer yield slept")
end)
print "nginx: a task outlived its request, and a callback that blocked failed alone"

with_nginx("Blocking in nginx", function()
  eventually("/crowd", "added")
  eventually("/done", "1000")
end)
print "nginx: a heartbeat went on beside 1,000 blocked callbacks"
