-- The calls of nginx's that must not start in some places.
--
-- A blocking call notes that its caller waits, and then yields. If that yield failed, nginx would
-- later resume the caller in the middle of something else. The module's guard sees each call of a C
-- function. LuaJIT may compile a Lua function into its caller, so those check for themselves.
local base = require "resty.core.base"
local core = require "timer.core"
local driver = require "timer.nginx.driver"
local intercept = require "timer.nginx.intercept"
local iterate = require "timer.iterate"
local semaphore = require "ngx.semaphore"

local SOCKET_CALLS = {
  tcp = { "connect", "sslhandshake", "send", "receive", "receiveany", "receiveuntil" },
  udp = { "setpeername", "receive" },
}

---@type table<function, string>
local socket_calls = {}

---Only a socket leads to these, and `init_worker_by_lua` cannot make one.
local function list_socket_calls()
  for kind, names in iterate.pairs(SOCKET_CALLS) do
    local socket = ngx.socket[kind]()
    for _, name in ipairs(names) do
      socket_calls[socket[name] or false] = kind .. ":" .. name
    end
  end
end

---@param name string
local function refuse_under_guard(name)
  if select(3, core.place()) then
    error(("'%s' would block where no coroutine can wait"):format(name), 0)
  end
end

---Makes one of nginx's Lua functions call `check` first.
---@param holder table
---@param name string
---@param check fun()
local function check_first(holder, name, check)
  intercept(holder, name, { base.get_request }, function(original)
    return function(...)
      check()
      return original(...)
    end
  end)
end

local guards = { refuse_under_guard = refuse_under_guard }

---@type table<string, function>
guards.BLOCKING = {
  ["coroutine.yield"] = coroutine.__yield, ---@diagnostic disable-line: undefined-field
  ["ngx.sleep"] = ngx.sleep,
  ["ngx.flush"] = ngx.flush,
  ["ngx.exec"] = ngx.exec,
  ["ngx.redirect"] = ngx.redirect,
  ["ngx.req.read_body"] = ngx.req.read_body,
  ["ngx.run_worker_thread"] = ngx.run_worker_thread,
  ["ngx.thread.spawn"] = ngx.thread.spawn,
  ["ngx.thread.wait"] = ngx.thread.wait,
  ["ngx.location.capture"] = ngx.location and ngx.location.capture,
  ["ngx.location.capture_multi"] = ngx.location and ngx.location.capture_multi,
}

---@param call function
---@return string?
function guards.find_blocking(call) return socket_calls[call] end

---Call this once.
function guards.install()
  driver.alarm(0, list_socket_calls)
  check_first(semaphore, "wait", function() refuse_under_guard "semaphore:wait" end)
  check_first(ngx, "exit", function()
    refuse_under_guard "ngx.exit"
    if driver.is_in_loop() then
      error("'ngx.exit' would end other callbacks too; use 'return'", 0)
    end
  end)
end

return guards
