-- Blocked calls whose request has ended, as when its client goes away.
--
-- nginx drops such a request's coroutines and tells nobody. The call ends when it is collected, and
-- until then it counts as busy, or even holds up its scheduler. A quiet worker hardly collects. So
-- this watches the requests in which calls wait, and when one is gone, it runs the collector.
local busy = require "timer.busy"
local core = require "timer.core"
local driver = require "timer.nginx.driver"
local iterate = require "timer.iterate"

local LOOK_EVERY_MS, STEP_KIB = 250, 64

---@type table<userdata, table> The `ngx.ctx` of the request that each job waits in.
local contexts = setmetatable({}, { __mode = "k" })

local is_looking, cycles_left = false, 0

---A millisecond at a time, so that no request has to wait.
local function collect()
  local stop = core.real_ms() + 1
  repeat
    cycles_left = cycles_left - (collectgarbage("step", STEP_KIB) and 1 or 0)
  until cycles_left == 0 or core.real_ms() >= stop
  driver.alarm(cycles_left > 0 and 1 or nil, collect)
end

---nginx lists each `ngx.ctx` until its request is freed. If the game has replaced one, that costs
---only a needless collection.
---@return table<table, true>
local function live_contexts()
  local live = {}
  for _, context in iterate.pairs(debug.getregistry().ngx_lua_ctx_tables) do
    live[context] = true
  end
  return live
end

local function look()
  local live = live_contexts()
  for job, context in iterate.pairs(contexts) do
    if not busy.is_waiting(job) then
      contexts[job] = nil
    elseif not live[context] then
      contexts[job], cycles_left = nil, 2 -- the cycle in progress may have marked it already
      driver.alarm(0, collect)
    end
  end
  is_looking = next(contexts) ~= nil
  driver.alarm(is_looking and LOOK_EVERY_MS or nil, look)
end

local orphans = {}

---Is told of each job that begins to wait.
---@param job userdata
function orphans.watch(job)
  if driver.is_in_loop() then
    return
  end
  contexts[job] = ngx.ctx
  if not is_looking then
    is_looking = true
    driver.alarm(LOOK_EVERY_MS, look)
  end
end

return orphans
