-- What the requests of main.lua do, inside nginx. Each returns its answer.
local semaphore = require "ngx.semaphore"
local timer = require "timer"

-- As libraries do, which are loaded before `attach`.
local early_exit, early_yield = ngx.exit, coroutine.yield

local handlers, notes = {}, {}

local function note(value) notes[#notes + 1] = tostring(value) end

local function wait_until(condition)
  for _ = 1, 20000 do
    if condition() then
      return
    end
    ngx.sleep(0.001)
  end
  error("waited for 20 seconds", 2)
end

local function write(name, text)
  local file = assert(io.open(handlers.folder .. "/" .. name, "a"))
  file:write(text)
  file:close()
end

-- Waits in this request for a timer, and says whether that was early.
local function wait_for_timer(ms)
  local fired, real = semaphore.new(), timer.new()
  timer.add(ms, fired.post, false, fired)
  return fired:wait(20) and (real:now() >= ms and "fired" or "early") or "never"
end

local function connect_to_self()
  local socket = ngx.socket.tcp()
  assert(socket:connect("unix:" .. handlers.folder .. "/socket"))
  return socket
end

local function ask(socket)
  assert(socket:send "GET /hello HTTP/1.1\r\nHost: here\r\n\r\n")
  return assert(socket:receiveuntil "\r\n0\r\n\r\n"()):match "hello"
end

function handlers.serve()
  local _, answer = xpcall(handlers[ngx.var.uri:sub(2)], debug.traceback, ngx.var.args)
  ngx.print(tostring(answer))
end

function handlers.hello() return "hello" end
function handlers.pid() return ngx.worker.pid() end
function handlers.wait(ms) return wait_for_timer(tonumber(ms)) end

-- Waits for that many notes, and takes them.
function handlers.notes(count)
  wait_until(function() return #notes >= tonumber(count) end)
  local text = table.concat(notes, " ")
  notes = {}
  return text
end

-- ---- Blocking ----

function handlers.guarantees()
  local guarantees, failures = require "spec.hosts.blocking_checks", {}
  local host = { attach = require("timer.nginx").attach, fork = ngx.thread.spawn }
  function host.block() ngx.sleep(0.002) end
  function host.gate()
    local gate = semaphore.new()
    return {
      wait = function() assert(gate:wait(60)) end,
      open = function() return gate:count() < 0 and gate:post(-gate:count()) end,
    }
  end
  local threads = {}
  for name, check in pairs(guarantees.checks) do
    local function run()
      local ok, message = xpcall(guarantees.run, debug.traceback, host, check)
      failures[#failures + 1] = not ok and name .. ": " .. message or nil
    end
    threads[#threads + 1] = name:find "^a random script" and run or nil
    local _ = name:find "^a random script" or run()
  end
  for index, run in ipairs(threads) do -- which take long, and can share the time
    threads[index] = ngx.thread.spawn(run)
  end
  for _, thread in ipairs(threads) do
    ngx.thread.wait(thread)
  end
  return #failures == 0 and "held" or table.concat(failures, "\n")
end

function handlers.clock()
  return require "spec.hosts.failing_clock"(require("timer.nginx").attach, wait_until) or "went on"
end

-- Waits until callbacks run in another request of nginx's.
function handlers.renew()
  local function request()
    local seen
    timer.add(0, function() seen = ngx.ctx end)
    wait_until(function() return seen end)
    return seen
  end
  local before = request()
  wait_until(function() return request() ~= before end)
  return "renewed"
end

-- Each of these callbacks blocks for good, in a turn of its own.
function handlers.hold()
  local gate = semaphore.new()
  for _ = 1, 300 do
    timer.add(0, gate.wait, false, gate, 60)
    ngx.sleep(0.003)
  end
  local running = ngx.timer.running_count()
  gate:post(300)
  return running < 64 and "few" or running
end

-- How often a timer had to wait for the loop to wake by itself, which it does twice a second.
function handlers.missed_wakes()
  local missed = 0
  for _ = 1, 10 do
    ngx.sleep(0.02)
    local real = timer.new()
    wait_for_timer(10)
    missed = missed + (real:now() > 250 and 1 or 0)
  end
  return missed < 5 and "few" or missed
end

function handlers.rooms()
  local fired, rooms = 0, setmetatable({}, { __mode = "v" })
  for index = 1, 1000 do
    local room = timer.new()
    rooms[index] = room
    require("timer.nginx").attach(room)
    room:add(1, function()
      ngx.sleep(0.01)
      fired = fired + 1
    end)
  end
  wait_until(function() return fired == 1000 end)
  handlers.renew()
  wait_until(function() return collectgarbage() and not rooms[500] end)
  return ngx.timer.running_count() < 5 and "fired" or ngx.timer.running_count()
end

function handlers.busy()
  timer.spawn(function()
    while timer.sleep(0) do
    end
  end)
  timer.add(5, function()
    local real = timer.new()
    repeat
    until real:now() >= 6
    ngx.update_time()
  end, true)
  local function block_and_repeat()
    local woken = semaphore.new()
    timer.add(0, woken.post, false, woken)
    woken:wait(1)
    timer.add(0, block_and_repeat)
  end
  timer.add(0, block_and_repeat)
  return "started"
end

-- A request that sleeps for a moment gets its turn between the schedulers that are due.
function handlers.between_rooms()
  local calls = 0
  local function work()
    local real = timer.new()
    calls = calls + 1
    repeat
    until real:now() >= 1
  end
  for _ = 1, 50 do
    local room = timer.new()
    require("timer.nginx").attach(room)
    room:add(0, work)
  end
  wait_until(function() return calls > 0 end)
  local seen = calls
  wait_until(function() return calls == 50 end)
  return seen < 50 and "served" or "starved"
end

function handlers.fired() return timer.stats().fired end

function handlers.sockets()
  timer.spawn(function()
    local socket = connect_to_self()
    note(ask(socket))
    timer.sleep(20)
    note((pcall(ask, socket)))
    for _ = 1, 2 do
      socket = connect_to_self()
      note(ask(socket) .. socket:getreusedtimes())
      assert(socket:setkeepalive())
      timer.sleep(1)
    end
  end)
  return "started"
end

-- Callbacks leave more sockets open than the worker has connections, and nothing is collected.
function handlers.forget_sockets()
  local answers = 0
  collectgarbage "stop"
  timer.add(1, function() answers = answers + (ask(connect_to_self()) and 1) end, { times = 600 })
  wait_until(function() return answers == 600 or timer.stats().errors > 0 end)
  collectgarbage "restart"
  return answers
end

-- ---- Requests that are cut off ----

local function exit_soon()
  ngx.thread.spawn(function()
    ngx.sleep(0.005)
    ngx.exit(204)
  end)
end

local slow_owner = { wait = function() ngx.sleep(60) end }

function handlers.cut_off(call)
  collectgarbage "stop"
  handlers.group = timer.group(slow_owner)
  handlers.group:add(0, "wait")
  handlers.group:add(0, "wait")
  local saved = handlers.group:save()
  exit_soon()
  if call == "restore" then
    handlers.group:clear()
    handlers.group:restore(saved, { away = 3600000 })
  elseif call == "spawn" then
    handlers.group:clear()
    timer.spawn(slow_owner.wait)
  else
    timer.advance(1)
  end
end

-- nginx gives the coroutine of the request that was cut off to this one, or to one of its timers.
function handlers.after_cut()
  local is_in_call
  local function look()
    is_in_call = is_in_call or timer.current() or timer.walltime() - timer.when() > 1000
  end
  look()
  for _ = 1, 20 do
    ngx.timer.at(0, look)
  end
  ngx.sleep(0.005)
  handlers.group:clear()
  wait_until(function() return timer.busy() == 0 end)
  return not is_in_call and wait_for_timer(1)
end

-- ---- Coroutines ----

-- A coroutine that is made in the master is a plain one.
local next_id = coroutine.wrap(function()
  for id = 1, math.huge do
    coroutine.yield(id)
  end
end)

function handlers.ids()
  timer.add(0, function() note(next_id()) end)
  return next_id() .. " " .. handlers.notes(1) .. " " .. next_id()
end

function handlers.task_status()
  if not handlers.thread then
    timer.spawn(function()
      handlers.thread = coroutine.running()
      timer.sleep(math.huge)
    end)
  end
  return coroutine.status(handlers.thread)
end

function handlers.reload_files()
  for name in pairs(package.loaded) do
    if name:find "^timer" and name ~= "timer.core" then
      package.loaded[name] = nil
    end
  end
  require("timer.nginx").attach(require("timer").new())
  handlers.renew()
  wait_until(function() return ngx.timer.pending_count() == 1 end)
  return "one watchdog"
end

local function numbers()
  return coroutine.wrap(function()
    for number = 1, math.huge do
      ngx.sleep(0.001)
      early_yield(number, timer.task() ~= nil)
    end
  end)
end

-- The task keeps its coroutine after this request, and after the loop's own.
function handlers.generator(on_other)
  local s = on_other and timer.new { speed = 0 } or timer.default()
  handlers.task = s:spawn(function()
    local next_number = numbers()
    repeat
      local number, knows_task = next_number()
      note(knows_task and number)
    until timer.sleep(math.huge)
  end)
  handlers.scheduler = s
  ngx.sleep(0.01)
  return "answered"
end

function handlers.wake()
  handlers.task:wake()
  handlers.scheduler:trigger()
  return "woken"
end

function handlers.restore(on_other)
  local s, owner = on_other and timer.new() or timer.default(), {}
  function owner.build(self, left)
    coroutine.wrap(function()
      ngx.sleep(0.001)
      note(math.floor(s:walltime() - s:when() + 0.5))
      return left > 0 and self.timers:add(60000, "build", false, left - 1)
    end)()
  end
  owner.timers = s:group(owner)
  owner.timers:add(60000, "build", false, 1)
  local saved = owner.timers:save()
  owner.timers:clear()
  local fired = owner.timers:restore(saved, { away = 180000 })
  ngx.sleep(0.01)
  return fired
end

local function use_coroutines()
  local seen = {}
  local function see(...)
    for index = 1, select("#", ...) do
      seen[#seen + 1] = tostring((select(index, ...)))
    end
  end
  local thread
  thread = coroutine.create(function(...)
    see(coroutine.status(thread), ...)
    see(coroutine.wrap(function() coroutine.yield(coroutine.status(thread)) end)())
    see(coroutine.yield(nil, 2))
    coroutine.yield()
    ngx.sleep(0.005)
    error("failed", 0)
  end)
  see(coroutine.status(thread), coroutine.resume(thread, 1, nil))
  see(coroutine.resume(thread, 3))
  local other = ngx.thread.spawn(function()
    ngx.sleep(0.001)
    see(coroutine.status(thread), coroutine.resume(thread))
  end)
  see(coroutine.resume(thread))
  ngx.thread.wait(other)
  see(coroutine.status(thread), coroutine.resume(thread))
  return table.concat(seen, " ")
end

function handlers.coroutines()
  timer.add(0, function() note(use_coroutines()) end)
  local in_callback, in_request = handlers.notes(1), use_coroutines()
  timer.add(0, function() note(select(2, pcall(coroutine.wrap(error), "caught", 0))) end)
  return in_callback == in_request and handlers.notes(1) or in_callback .. "\n" .. in_request
end

-- ---- Mistakes ----

function handlers.mistakes()
  local previous = timer.on_error(function(err)
    ngx.sleep(0.001)
    note(
      err:match "'[%w.:]+' would %a+"
        or err:match "yield only"
        or err:match "API disabled"
        or err:match "to a request"
        or err
    )
  end)
  local answers, wrapped, created =
    {}, coroutine.wrap(function() end), coroutine.create(function() end)
  local function where_nothing_can_yield(call)
    return function()
      table.sort({ 1, 2 }, function() timer.spawn(call) end)
    end
  end
  local function wait_often()
    for _ = 1, 3 do
      semaphore.new():wait(0.001)
    end
  end
  for _ = 1, 100 do -- so that LuaJIT compiles it
    timer.spawn(wait_often)
  end
  for index, mistake in ipairs {
    function()
      ngx.ctx = {}
      early_exit(500)
    end,
    function() coroutine.yield() end,
    function() ngx.say "hello" end,
    function() return ngx.var.uri end,
    function() wrapped() end,
    function() coroutine.resume(created) end,
    where_nothing_can_yield(function() ngx.sleep(0.001) end),
    where_nothing_can_yield(connect_to_self),
    where_nothing_can_yield(wait_often),
    where_nothing_can_yield(function() wrapped() end),
  } do
    timer.add(0, mistake)
    answers[index] = handlers.notes(1)
  end
  timer.on_error(previous)
  return table.concat(answers, "\n")
end

function handlers.exit()
  timer.spawn(function() early_exit(204) end)
  return "went on"
end

function handlers.in_log_phase()
  local previous = timer.on_error(function(err) note(err:match "would block") end)
  timer.spawn(function() ngx.sleep(0.001) end)
  timer.on_error(previous)
  timer.spawn(function()
    timer.sleep(0)
    ngx.sleep(0.001)
    note "slept"
  end)
end

function handlers.options()
  local attach, reasons = require("timer.nginx").attach, {}
  for index, options in ipairs {
    { lingr = 1 },
    { linger = -1 },
    { linger = 0 / 0 },
    { on_exit = 1 },
    5,
    {},
  } do
    reasons[index] =
      select(2, pcall(attach, index < 6 and timer.new() or nil, options)):match "%((.*)%)"
  end
  return table.concat(reasons, "\n")
end

function handlers.add_and_look()
  timer.add(0, type, false, 1)
  ngx.sleep(0.05)
  return timer.stats().fired
end

function handlers.fail()
  timer.add(0, error, { name = "careless" }, "for the log", 0)
  return wait_for_timer(1)
end

function handlers.kill_loop()
  local spawn = ngx.thread.spawn
  function ngx.thread.spawn()
    ngx.thread.spawn = spawn
    error "the loop dies"
  end
  return wait_for_timer(1)
end

function handlers.use_up_timers()
  local gate = semaphore.new()
  for _ = 1, 300 do
    ngx.timer.at(0, function() gate:wait(20) end)
  end
  ngx.sleep(0.01)
  local answer = wait_for_timer(1) and wait_for_timer(5)
  gate:post(300)
  return answer
end

-- ---- Exits ----

function handlers.save_players()
  ngx.sleep(0.2)
  write("saves", "saved ")
  return handlers.players and handlers.players:clear()
end

function handlers.add_players()
  handlers.players = timer.group()
  handlers.players:add(3600000, print, true)
  timer.pause(timer.add(1, print))
  return "added"
end

-- For the manual's `save_players`: one player is in a purchase, and one in a blocked callback.
function handlers.store(id, row)
  ngx.sleep(0.001)
  write("rows", ("%s:%d:%d "):format(id, row.state.gems, row.timers.count))
end

function handlers.buy()
  local game = handlers.game
  for _, id in ipairs { "ann", "bob" } do
    local player = {
      state = { gems = 0 },
      mine = function(self)
        wait_until(ngx.worker.exiting)
        ngx.sleep(0.3)
        self.state.gems = 7
      end,
    }
    player.timers, game.players[id] = timer.group(player), player
    player.timers:add(id == "bob" and 0 or 3600000, "mine")
  end
  game.open_requests = game.open_requests + 1
  write("waiting", "yes")
  wait_until(ngx.worker.exiting)
  ngx.sleep(0.15)
  game.players.ann.state.gems, game.open_requests = 100, game.open_requests - 1
  return "paid"
end

function handlers.add_beat() return timer.add(10, write, true, "beats", ".") and "added" end

-- Its first timer is added before the reload, and its second after all others have ended.
function handlers.outlast()
  local fired = semaphore.new()
  timer.add(
    10,
    function() return ngx.worker.exiting() and timer.cancel((timer.current())) and fired:post() end,
    true
  )
  write("waiting", "yes")
  assert(fired:wait(20))
  ngx.sleep(0.6)
  return handlers.renew() and wait_for_timer(10)
end

-- Its timer is set before the date is stepped.
function handlers.across_step()
  local date, fired = ngx.time(), semaphore.new()
  timer.spawn(function()
    repeat
      timer.sleep(10)
    until math.abs(os.time() - date) > 50
    timer.sleep(10)
    fired:post()
  end)
  local far = timer.add(30000, print)
  write("waiting", "yes")
  return fired:wait(20) and timer.cancel(far) and wait_for_timer(20)
end

return handlers
