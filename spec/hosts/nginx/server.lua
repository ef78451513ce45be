-- Runs the nginx that is unpacked in a folder, on a socket of its own, with the module that was
-- built for LuaJIT. A request for /name?text calls that function of handlers.lua.
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local socket = require "socket"
local unix = require "socket.unix"

local CONFIG = [[
load_module {root}/usr/lib/nginx/modules/ndk_http_module.so;
load_module {root}/usr/lib/nginx/modules/ngx_http_lua_module.so;
user {user};
daemon off;
pid {folder}/pid;
error_log {folder}/log warn;
env FAKETIME_TIMESTAMP_FILE;
env FAKETIME_NO_CACHE;
env FAKETIME_DONT_FAKE_MONOTONIC;
events {}
http {
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  {http}
  init_by_lua_block {
    local handlers = require "spec.hosts.nginx.handlers"
    handlers.folder, save_players = "{folder}", handlers.save_players
    {init}
  }
  init_worker_by_lua_block { {attach} }
  server {
    listen unix:{folder}/socket;
    location / {
      content_by_lua_block { require("spec.hosts.nginx.handlers").serve() }
    }
    location /logged {
      return 200;
      log_by_lua_block { require("spec.hosts.nginx.handlers").in_log_phase() }
    }
  }
}
]]

local COMMAND = 'LD_LIBRARY_PATH="$(echo {root}/usr/lib/*-gnu*):$(echo {root}/lib/*-gnu*)" '
  .. "{environment} {root}/usr/sbin/nginx -p {folder} -c nginx.conf -e log"

local FAKE_DATE = "FAKETIME_TIMESTAMP_FILE=%s/date FAKETIME_NO_CACHE=1 "
  .. "FAKETIME_DONT_FAKE_MONOTONIC=1 LD_PRELOAD=$(faketime -f +0 printenv LD_PRELOAD)"

-- The manual's two lines, with the paths of nginx's own Lua files and of the specs.
local function package_paths(root, here)
  local lines = manual.text("docs/hosts.md"):match "```nginx\n(.-)```"
  local more = (";%s/usr/share/lua/5.1/?.lua;%s/?.lua"):format(root, here)
  return (
    lines
      :gsub("/opt/tickwheel", function() return here end)
      :gsub(";;", function() return more end, 1)
  )
end

local Server = {}
Server.__index = Server

-- In one step, since the server may be reading the file.
function Server:write(name, text)
  process.write(self.folder .. "/new", text)
  assert(os.rename(self.folder .. "/new", self.folder .. "/" .. name))
end

function Server:read(name) return (process.run(("cat %s/%s 2>&-"):format(self.folder, name))) end

-- Sends a request. The function that it returns waits for the answer.
function Server:send(path)
  local client = unix.stream()
  client:settimeout(60)
  local is_sent = client:connect(self.folder .. "/socket")
    and client:send("GET /" .. path .. " HTTP/1.0\r\n\r\n")
  return function()
    local answer = is_sent and client:receive "*a"
    client:close()
    return answer and answer:match "\r\n\r\n(.*)"
  end
end

function Server:get(path) return self:send(path)() end

function Server:expect(path, expected)
  local answer = self:get(path)
  assert(answer == expected, ("/%s gave %s, not %s"):format(path, tostring(answer), expected))
end

function Server.wait_until(condition)
  for _ = 1, 2000 do
    if condition() then
      return
    end
    socket.sleep(0.01)
  end
  error("waited for 20 seconds", 2)
end

-- Returns a function that says whether the old worker has ended.
function Server:reload()
  local old = self:get "pid"
  process.check("kill -HUP " .. self:read "pid")
  self.wait_until(function() return (self:get "pid" or old) ~= old end)
  return function() return select(2, process.run("kill -0 " .. old)) ~= 0 end
end

-- Calls `check(server)`, and returns the log. `settings` may have Lua code for `init` and for
-- `attach`, whose default is the manual's; lines for `http`; and `has_fake_date`.
return function(root, settings, check)
  local server = setmetatable({ folder = process.temporary_folder() }, Server)
  local here = process.check("pwd"):gsub("\n", "")
  local places = {
    root = root,
    folder = server.folder,
    user = process.check("id -un"):gsub("\n", ""),
    http = package_paths(root, here) .. (settings.http or ""),
    init = settings.init or "",
    attach = settings.attach or manual.code("docs/hosts.md", "nginx and OpenResty"),
    environment = settings.has_fake_date and FAKE_DATE:format(server.folder) or "",
  }
  server:write("date", "+0\n")
  server:write("nginx.conf", (CONFIG:gsub("{(%l+)}", places)))
  local running = process.start((COMMAND:gsub("{(%l+)}", places)))
  local ok, message = xpcall(function()
    server.wait_until(function() return server:get "pid" end)
    check(server)
  end, debug.traceback)
  local log = running.stop() .. server:read "log"
  process.check("rm -rf " .. server.folder)
  assert(ok, tostring(message) .. "\n" .. log)
  return log
end
