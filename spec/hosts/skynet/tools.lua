-- skynet's own tools, used on timers. Prints a line for each check.
local profile = require "skynet.profile"
local queue = require "skynet.queue"
local sharetable = require "skynet.sharetable"
local skynet = require "skynet.manager"
local socket = require "skynet.socket"
local timer = require "timer"

local checks = {}

local function wait_until(condition)
  for _ = 1, 1000 do
    if condition() then
      return
    end
    skynet.sleep(1)
  end
  error "waited for ten seconds"
end

local function console(command)
  local connection = assert(socket.open("127.0.0.1", tonumber(skynet.getenv "console")))
  socket.write(connection, command .. "\n")
  local answer = socket.readline(connection, "<CMD OK>")
  socket.close(connection)
  return assert(answer)
end

local function saved_call(owner, method)
  local group = timer.new({ speed = 0 }):group(owner)
  group:add(10, method)
  group:add(20, method)
  return group:save()
end

checks["a restore under a lock runs methods that take it"] = function()
  local lock, calls = queue(), 0
  local owner = {
    pay = function()
      lock(function()
        skynet.sleep(1)
        calls = calls + 1
      end)
    end,
  }
  lock(function() timer.group(owner):restore(saved_call(owner, "pay"), { away = 50 }) end)
  assert(calls == 2)
end

checks["a restored callback's coroutine has its time, and a migration cannot block"] = function()
  local owner, lateness = {}, {}
  function owner.nap()
    skynet.sleep(1)
    lateness[#lateness + 1] = timer.walltime() - coroutine.wrap(timer.when)()
  end
  local saved = saved_call(owner, "nap")
  timer.group(owner):restore(saved, { away = 60000 })
  assert(#lateness == 2 and lateness[1] > 59 and lateness[2] > 59)
  local group = timer.group(owner)
  local _, message =
    pcall(group.restore, group, saved, { migrate = function() skynet.sleep(1) end })
  assert(message:find "cannot migrate the timer .*'skynet.sleep' would block", message)
end

checks["work that is handed to a trigger may take a lock that its starter holds"] = function()
  local lock, ran = queue(), false
  lock(timer.spawn, function()
    timer.sleep(0)
    lock(function() ran = true end)
  end)
  wait_until(function() return ran end)
end

for _, role in ipairs { "loop_in_callback", "loop_in_task" } do
  checks["the console's signal breaks a " .. role] = function()
    local service, answer = skynet.newservice("helper", role), nil
    skynet.fork(function() answer = skynet.call(service, "lua") end)
    wait_until(function() return answer or not console("signal " .. skynet.address(service)) end)
    assert(answer:find "signal 0", answer)
  end
end

checks["the profiler leaves out a sleep"] = function()
  local spent
  timer.add(0, function()
    profile.start()
    skynet.sleep(20)
    spent = profile.stop()
  end)
  wait_until(function() return spent end)
  assert(spent >= 0 and spent < 0.1, spent)
end

checks["exit closes the variables of blocked calls, which the console can list"] = function()
  local closed = 0
  skynet.dispatch("lua", function() closed = closed + 1 end)
  local service = skynet.newservice("helper", "hold")
  wait_until(
    function()
      return select(2, console("info " .. skynet.address(service)):gsub("helper.lua", "")) >= 2
    end
  )
  skynet.send(service, "lua")
  wait_until(function() return closed == 2 end)
end

checks["sharetable.update reaches closures, arguments and tasks"] = function()
  local s, seen = timer.new { speed = 0 }, {}
  local function note(row) seen[#seen + 1] = row.value end
  local function start(row)
    s:add(1, function() note(row) end)
    s:add(1, note, false, row)
    timer.add(1, note, false, row)
    s:spawn(function(held)
      timer.sleep(1)
      note(held)
    end, row)
  end
  timer.speed(0)
  sharetable.loadtable("items", { sword = { value = "old" } })
  start(sharetable.query("items").sword)
  sharetable.loadtable("items", { sword = { value = "new" } })
  sharetable.update "items"
  s:advance(1)
  timer.advance(1)
  timer.speed(1)
  assert(table.concat(seen, " ") == "new new new new", table.concat(seen, " "))
end

checks["killthread ends a blocked trigger and a blocked restore at once"] = function()
  local s, owner = timer.new { speed = 0 }, { nap = function() skynet.sleep(10000) end }
  local group = s:group(owner)
  s:add(0, owner.nap)
  s:add(0, type, false, 1)
  local threads = {
    skynet.fork(s.trigger, s),
    skynet.fork(group.restore, group, saved_call(owner, "nap"), { away = 50 }),
  }
  wait_until(function() return s:busy() == 2 end)
  collectgarbage "stop"
  owner.nap = type
  assert(skynet.killthread(threads[1]) and skynet.killthread(threads[2]))
  assert(s:busy() == 0 and s:trigger() == 2)
  collectgarbage "restart"
end

checks["the console's killtask ends a blocked call, by the name that task lists"] = function()
  local address, has_closed = skynet.address(skynet.self()), false
  timer.add(0, function()
    local _ <close> = setmetatable({}, { __close = function() has_closed = true end })
    skynet.sleep(10000)
  end)
  wait_until(function() return timer.busy() == 1 end)
  for entry in (console("task " .. address):gsub("thread: ", "\1")):gmatch "\1([^\1]*)" do
    if entry:find "timer/blocking.lua" then
      console(("killtask %s %s"):format(address, entry:match "^(0x%x+) session: %d+"))
    end
  end
  assert(has_closed and timer.busy() == 0)
end

checks["a task that is cancelled asleep inside a lock keeps that lock"] = function()
  local lock, has_entered = queue(), false
  timer.spawn(lock, timer.sleep, 1000):cancel()
  local waiter = skynet.fork(lock, function() has_entered = true end)
  skynet.sleep(5)
  assert(not has_entered and skynet.killthread(waiter))
end

checks["killthread takes the listing's name, and not the callback's own coroutine"] = function()
  local own, has_closed, tasks = nil, false, {}
  timer.add(0, function()
    local _ <close> = setmetatable({}, { __close = function() has_closed = true end })
    own = coroutine.running()
    skynet.sleep(10000)
  end)
  wait_until(function() return own end)
  assert(skynet.killthread(own) == nil and not has_closed)
  skynet.task(tasks)
  for name, traceback in pairs(tasks) do
    if traceback:find "timer/blocking.lua" then
      assert(skynet.killthread(tonumber(name:match "session: (%d+)")) == nil and not has_closed)
      skynet.killthread(name:match "thread: 0x%x+")
    end
  end
  assert(has_closed and timer.busy() == 0)
end

checks["timers go on after the game's clock has failed once, wherever that was"] = function()
  require "spec.hosts.failing_clock"(require("timer.skynet").attach, wait_until)
end

checks["a Redis call where nothing can wait is refused before it is sent"] = function()
  local database, refusal
  wait_until(function()
    local ok, connected = pcall(
      require("skynet.db.redis").connect,
      { host = "127.0.0.1", port = tonumber(skynet.getenv "redis") }
    )
    database = connected
    return ok
  end)
  local function write() database:set("written", 1) end
  local handler = timer.on_error(function(err) refusal = err end)
  timer
    .spawn(function()
      local _ <close> = setmetatable({}, { __close = write })
      timer.sleep(1000)
    end)
    :cancel()
  local group = timer.group(setmetatable({}, { __index = write }))
  assert(select(2, pcall(group.add, group, 1, "save")):find "would block")
  local start = skynet.now()
  assert(skynet.sleep(5) == nil and skynet.now() - start >= 5)
  timer.on_error(handler)
  assert(refusal:find "would block" and database:get "written" == nil)
  timer.add(0, write)
  wait_until(function() return database:get "written" end)
end

local function where_nothing_can_yield(call)
  local group = timer.group(setmetatable({}, { __index = call }))
  assert(select(2, pcall(group.add, group, 1, "save")):find "would block")
end

checks["a lock or a bare socket is broken by a wait that is refused"] = function()
  local lock, has_entered = queue(), false
  skynet.fork(lock, skynet.sleep, 2)
  skynet.yield()
  where_nothing_can_yield(function() lock(type, 1) end)
  local waiter = skynet.fork(lock, function() has_entered = true end)
  local connection = assert(socket.open("127.0.0.1", tonumber(skynet.getenv "console")))
  where_nothing_can_yield(function() socket.readline(connection, "never") end)
  assert(not pcall(socket.readline, connection, "never"))
  skynet.timeout(5, function() skynet.killthread(waiter) end)
  local start = skynet.now()
  wait_until(function() return skynet.now() > start + 5 end)
  assert(not has_entered)
end

checks["sharetable.update does not find an owner that only its group has"] = function()
  local s, seen = timer.new { speed = 0 }, nil
  local function start()
    local owner = { row = sharetable.query("pets").cat }
    function owner.look(self) seen = self.row.value end
    s:group(owner):add(1, "look")
  end
  sharetable.loadtable("pets", { cat = { value = "old" } })
  start()
  sharetable.loadtable("pets", { cat = { value = "new" } })
  sharetable.update "pets"
  s:advance(1)
  assert(seen == "old", seen)
end

checks["a cluster call or a select that cannot yield is refused before it starts"] = function()
  local cluster = require "skynet.cluster"
  for _, call in ipairs {
    function() return cluster.call("nowhere", "@none") end,
    function() return skynet.request({ skynet.self(), "debug", "PING" }):select() end,
  } do
    local group = timer.group(setmetatable({}, { __index = call }))
    local message = select(2, pcall(group.add, group, 1, "save"))
    assert(message:find "'cluster.call' would block" or message:find "'request:select' would block")
  end
end

checks["a save comes back whole from skynet.pack and from BSON"] = function()
  local bson, round_trip = require "bson", require "spec.support.round_trip"
  round_trip(function(saved) return skynet.unpack(skynet.packstring(saved)) end)
  round_trip(function(saved) return bson.encode(saved):decode() end)
end

checks["a scheduler follows a skynet.now that is fast-forwarded"] = function()
  local s, real_now, ran = timer.new(), skynet.now, false
  local detach, date = require("timer.skynet").attach(s, { follow = true }), s:walltime()
  s:add(3600000, function() ran = true end)
  skynet.now = function() return real_now() + 360100 end
  wait_until(function() return ran end)
  detach()
  skynet.now = function() return real_now() + 8640000 end
  for _, later in ipairs { s, timer.new() } do
    detach = require("timer.skynet").attach(later, { follow = true })
    assert(math.abs(later:walltime() - skynet.time()) < 0.2 and later:walltime() - date >= 86400)
    detach()
  end
  skynet.now = real_now
end

skynet.start(function()
  require("timer.skynet").attach()
  skynet.newservice("debug_console", "127.0.0.1", skynet.getenv "console")
  skynet.fork(function()
    for name, check in pairs(checks) do
      local ok, message = xpcall(check, debug.traceback)
      print(ok and "passed" or "FAILED", name, message)
    end
    skynet.abort()
  end)
end)
