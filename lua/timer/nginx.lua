-- `require "timer.nginx"`: drives a scheduler in a worker of nginx or OpenResty, where its
-- callbacks and tasks may block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local coroutines = require "timer.nginx.coroutines"
local driver = require "timer.nginx.driver"
local host = require "timer.host"
local new_exit = require "timer.nginx.exit"

---@class (exact) timer.NginxOptions
---@field on_exit? fun() Runs once when the worker is told to exit, and may block.
---@field linger? number For how many ms timers go on after that. Default 60000.

local OPTIONS = { on_exit = "function", linger = "number" }

-- Each of these notes that the caller waits, and then yields. If that yield failed, nginx would
-- later resume the caller in the middle of something else.
local GUARDED = {
  ["ngx.sleep"] = ngx.sleep,
  ["ngx.flush"] = ngx.flush,
  ["ngx.exit"] = ngx.exit,
  ["ngx.exec"] = ngx.exec,
  ["ngx.redirect"] = ngx.redirect,
  ["ngx.req.read_body"] = ngx.req.read_body,
  ["ngx.run_worker_thread"] = ngx.run_worker_thread,
  ["ngx.thread.spawn"] = ngx.thread.spawn,
  ["ngx.thread.wait"] = ngx.thread.wait,
  ["ngx.location.capture"] = ngx.location and ngx.location.capture,
  ["ngx.location.capture_multi"] = ngx.location and ngx.location.capture_multi,
  ["semaphore:wait"] = require("ngx.semaphore").wait,
}

local SOCKET_CALLS = {
  tcp = { "connect", "sslhandshake", "send", "receive", "receiveany", "receiveuntil" },
  udp = { "setpeername", "receive" },
}

---@type table<function, string>
local socket_calls = {}

---Only a socket leads to these, and `init_worker_by_lua` cannot make one.
local function list_socket_calls()
  for kind, names in pairs(SOCKET_CALLS) do
    local socket = ngx.socket[kind]()
    for _, name in ipairs(names) do
      socket_calls[socket[name] or false] = kind .. ":" .. name
    end
  end
end

---@param call function
---@return string?
local function find_guarded(call) return socket_calls[call] or coroutines.find_blocking(call) end

---@param text string
local function log(text) ngx.log(ngx.ERR, text) end

local is_prepared = false

local function prepare_worker()
  if not is_prepared then
    driver.start()
    is_prepared = true
    coroutines.install()
    driver.alarm(0, list_socket_calls)
  end
end

---@param options any
---@return string? reason
local function check_options(options)
  local reason = arguments.check_fields(options, OPTIONS, "option")
  local is_in_range = reason or (options.linger or 0) >= 0
  return reason or not is_in_range and "option 'linger': 0 or more milliseconds expected" or nil
end

local nginx = {}

---Call it in `init_worker_by_lua_block`, or later.
---@param scheduler? timer.Scheduler|timer Default: the module's.
---@param options? timer.NginxOptions
---@return fun() detach
function nginx.attach(scheduler, options)
  options = options or {}
  local driven = adapter.scheduler_for(scheduler, check_options(options))
  if ngx.get_phase() == "init" then
    error("call 'attach' in init_worker_by_lua_block, since only a worker can run timers", 2)
  end
  prepare_worker()
  local exit = new_exit(driven, options)
  local detach = host.attach(driven, {
    alarm = function(ms, ring)
      driver.alarm(ms, ring)
      exit:note_alarm(ms, ring)
    end,
    log = log,
    guarded = GUARDED,
    find_guarded = find_guarded,
  })
  return exit:await(detach)
end

return nginx
