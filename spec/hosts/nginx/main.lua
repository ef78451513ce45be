-- Usage: main.lua NGINX_ROOT [PATTERN]. Checks the adapter in the nginx that is unpacked there. Each
-- check has a server of its own, whose log must be empty unless the check says what it holds.
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local with_server = require "spec.hosts.nginx.server"

local root, pattern = arg[1], arg[2] or ""

local function check(name, settings, body)
  if not name:find(pattern) then
    return
  end
  local log = with_server(root, settings, body)
  local rest = log
  for _, expected in ipairs(settings.logs or {}) do
    assert(log:find(expected), ("%s: %q is not in the log:\n%s"):format(name, expected, log))
    rest = rest:gsub("[^\n]*" .. expected .. "[^\n]*", "")
  end
  assert(not rest:find "%[%l+%] %d+#%d+", name .. ": the log has more:\n" .. log)
  print("nginx: " .. name)
end

check(
  "the guarantees for blocking hold",
  {},
  function(server) server:expect("guarantees", "held") end
)

check(
  "a task keeps its coroutine across requests, renewals and a reload of the files",
  {},
  function(server)
    for _, query in ipairs { "", "?other" } do
      server:expect("generator" .. query, "answered")
      server:expect("wake", "woken")
      server:expect("notes?2", "1 2")
      server:expect("renew", "renewed")
      server:expect("wake", "woken")
      server:expect("notes?1", "3")
    end
    server:expect("missed_wakes", "few")
    server:expect("reload_files", "one watchdog")
    server:expect("wake", "woken")
    server:expect("notes?1", "4")
  end
)

-- Another library may have wrapped nginx's functions first.
local WRAPPED = [[
  for _, name in ipairs { "create", "resume", "status", "wrap" } do
    local original = coroutine[name]
    coroutine[name] = function(...) return original(...) end
  end
]]

for name, init in pairs { [""] = "", [", if they were wrapped before"] = WRAPPED } do
  check("coroutines work in callbacks and restores" .. name, { init = init }, function(server)
    server:expect("coroutines", "caught")
    server:expect("ids", "1 2 3")
    server:expect("task_status", "suspended")
    server:expect("task_status", "suspended")
    for _, query in ipairs { "", "?other" } do
      server:expect("restore" .. query, "2")
      server:expect("notes?2", "120 60")
    end
  end)
end

check("requests are served beside timers that are always due", {}, function(server)
  server:expect("between_rooms", "served")
  server:expect("busy", "started")
  local before = tonumber(server:get "fired")
  for _ = 1, 20 do
    server:expect("wait?5", "fired")
  end
  assert(tonumber(server:get "fired") > before + 40)
end)

check(
  "a thousand schedulers share one loop, and a dropped one is collected",
  {},
  function(server) server:expect("rooms", "fired") end
)

check(
  "a cosocket ends with its request, and its connection can be kept alive",
  { logs = { "closed socket" } },
  function(server)
    server:expect("sockets", "started")
    server:expect("notes?4", "hello false hello0 hello1")
  end
)

check(
  "a mistake fails alone",
  { logs = { "timer 'careless' failed: for the log" } },
  function(server)
    server:expect(
      "mistakes",
      table.concat({
        "'ngx.exit' would end",
        "yield only",
        "API disabled",
        "API disabled",
        "to a request",
        "to a request",
        "'ngx.sleep' would block",
        "'tcp:connect' would block",
        "'semaphore:wait' would block",
        "'coroutine.wrap' would block",
      }, "\n")
    )
    server:expect("exit", "")
    server:get "logged"
    server:expect("notes?2", "would block slept")
    server:expect("fail", "fired")
  end
)

check(
  "bad options, and a call in the master, are refused",
  {
    init = [[assert(select(2, pcall(require("timer.nginx").attach)):find "in init_worker_by_lua_block")]],
  },
  function(server)
    server:expect(
      "options",
      table.concat({
        "unknown option 'lingr'",
        "option 'linger': 0 or more milliseconds expected",
        "option 'linger': 0 or more milliseconds expected",
        "option 'on_exit': function expected, got number",
        "table expected, got number",
        "the scheduler is attached already",
      }, "\n")
    )
  end
)

check(
  "no single failure stops the timers",
  { logs = { "the loop dies", "lua_max_running_timers" } },
  function(server)
    server:expect("clock", "went on")
    server:expect("kill_loop", "fired")
    server:expect("use_up_timers", "fired")
  end
)

check(
  "at a reload, requests get their timers, and on_exit runs once",
  { logs = { "leaves 1 timers" } },
  function(server)
    server:expect("add_players", "added")
    local answer = server:send "outlast"
    server.wait_until(function() return server:read "waiting" == "yes" end)
    local has_ended = server:reload()
    assert(answer() == "fired")
    server.wait_until(has_ended)
    assert(server:read "saves" == "saved ")
    server:expect("wait?5", "fired")
  end
)

check("a repeating timer keeps the old worker only for as long as it may linger", {
  attach = [[require("timer.nginx").attach(nil, {
    linger = 1000,
    on_exit = function() io.open(require("spec.hosts.nginx.handlers").folder .. "/beats", "w"):close() error "in on_exit" end,
  })]],
  logs = { "leaves 1 timers", "on_exit failed: .* in on_exit" },
}, function(server)
  server:expect("add_beat", "added")
  server.wait_until(server:reload())
  assert(#server:read "beats" > 0)
end)

check("timers go on when the date steps back or forward", { has_fake_date = true }, function(server)
  for _, step in ipairs { "-60", "+3600" } do
    server:write("waiting", "")
    local answer = server:send "across_step"
    server.wait_until(function() return server:read "waiting" == "yes" end)
    server:write("date", step .. "\n")
    assert(answer() == "fired")
  end
end)

check(
  "a callback's sockets are closed after it, and blocked ones leave nginx its timers",
  {},
  function(server)
    server:expect("forget_sockets", "600")
    server:expect("hold", "few")
  end
)

check(
  "a call whose request is cut off ends soon, and no later request is inside it",
  {},
  function(server)
    for _, call in ipairs { "restore", "spawn", "advance" } do
      server:expect("cut_off?" .. call, "")
      server:expect("after_cut", "fired")
    end
  end
)

check("a start with many timers leaves nginx its own", {
  attach = [[
    require("timer.nginx").attach()
    for ms = 1100, 1, -1 do require("timer").add(ms, type, false, 1) end
    assert(ngx.timer.pending_count() == 2)
    require("timer").spawn(function() require("timer").sleep(0) ngx.sleep(0.001) end)
  ]],
}, function(server) server:expect("wait?5", "fired") end)

check("the manual's on_exit saves what requests and blocked callbacks were doing at a reload", {
  init = [[
    handlers.game = setmetatable({ players = {}, open_requests = 0, store = handlers.store, timer = require "timer" }, { __index = _G })
    setfenv(function() ]]
    .. manual.code("docs/hosts.md", "What happens at a reload?")
    .. [[ end, handlers.game)()
    save_players = handlers.game.save_players
  ]],
}, function(server)
  local answer = server:send "buy"
  server.wait_until(function() return server:read "waiting" == "yes" end)
  local has_ended = server:reload()
  assert(answer() == "paid")
  server.wait_until(has_ended)
  local rows = server:read "rows"
  assert(rows == "ann:100:1 bob:7:0 " or rows == "bob:7:0 ann:100:1 ", rows)
end)

check("a stop ends the worker at once, without on_exit", {}, function(server)
  server:expect("add_players", "added")
  local worker = server:get "pid"
  process.check("kill -TERM " .. server:read "pid")
  server.wait_until(function() return select(2, process.run("kill -0 " .. worker)) ~= 0 end)
  assert(server:read "saves" == "")
end)

check("with no code cache, a request has a module of its own that nothing drives", {
  http = "lua_code_cache off;",
  logs = { "lua_code_cache is off" },
}, function(server) server:expect("add_and_look", "0") end)
