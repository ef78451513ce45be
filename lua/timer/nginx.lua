-- `require "timer.nginx"`: drives a scheduler in a worker of nginx or OpenResty, where its
-- callbacks and tasks may block.
local adapter = require "timer.adapter"
local arguments = require "timer.arguments"
local attachments = require "timer.attachments"
local core = require "timer.core"
local host = require "timer.host"
local new_exit = require "timer.nginx.exit"

---@class (exact) timer.NginxOptions
---@field on_exit? fun() Runs once when the worker is told to exit, and may block.
---@field linger? number For how many ms timers go on after that. Default 60000.

local OPTIONS = { on_exit = "function", linger = "number" }

---What a worker does once. The C module's table keeps the result, where a reload of these files
---finds it.
---@return { driver: timer.NginxDriver, guards: table }
local function prepare_worker()
  local coroutines = require "timer.nginx.coroutines"
  local driver, guards = require "timer.nginx.driver", require "timer.nginx.guards"
  driver.start()
  guards.install()
  coroutines.install()
  attachments.enclose, attachments.watch = coroutines.enclose, require("timer.nginx.orphans").watch
  return { driver = driver, guards = guards }
end

---@param options any
---@return string? reason
local function check_options(options)
  local reason = arguments.check_fields(options, OPTIONS, "option")
  if reason or (options.linger or 0) >= 0 then
    return reason
  end
  return "option 'linger': 0 or more milliseconds expected"
end

---@param text string
local function log(text) ngx.log(ngx.ERR, text) end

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
  core.nginx_worker = core.nginx_worker or prepare_worker()
  local driver, guards = core.nginx_worker.driver, core.nginx_worker.guards
  local exit = new_exit(driver, driven, options)
  local detach = host.attach(driven, {
    alarm = function(ms, ring)
      driver.alarm(ms, ring)
      exit:note_alarm(ms, ring)
    end,
    log = log,
    guarded = guards.BLOCKING,
    find_guarded = guards.find_blocking,
  })
  return exit:await(detach)
end

return nginx
