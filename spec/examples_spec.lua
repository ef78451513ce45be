local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the examples #process", function()
  it("the arena makes calls, none of them early", function()
    local output = process.check(process.LUA .. " docs/examples/arena.lua 0.4")
    assert.is_true(tonumber(output:match "calls made%s+(%d+)") > 0)
    assert.equal("0", output:match "calls early%s+(%d+)")
  end)

  it("the server limits attacks, and kicks only the idle #once", function()
    local socket = require "socket"
    local server = assert(io.popen(process.LUA .. " docs/examples/server.lua 1500 60000"))
    local port, start = tonumber(server:read "*l"), socket.gettime()
    local function connect()
      local client = assert(socket.connect("127.0.0.1", port))
      client:settimeout(30)
      return client
    end
    local idler, fighter = connect(), connect()
    connect():close()
    fighter:send "att"
    socket.sleep(0.01)
    fighter:send "ack\n"
    assert.equal("hit", fighter:receive())
    repeat
      fighter:send "attack\n"
      assert.truthy(fighter:receive():find "^wait %d+ ms$")
    until socket.select({ idler }, nil, 0.05)[1]
    assert.equal("kicked: idle", idler:receive())
    assert.is_true(socket.gettime() - start >= 1.5)
    assert.equal(9, fighter:send "shutdown\n")
    server:close()
  end)

  it("the cities, killed twenty times, have every effect once and in order #once", function()
    local folder, driver = process.temporary_folder(), require("luasql.sqlite3").sqlite3()
    finally(function() process.check("rm -rf " .. folder) end)
    local path = folder .. "/cities.db"
    assert.is_true(
      require "spec.support.city"(path, function() return driver:connect(path) end, 1) > 1000
    )
  end)

  it("the C host runs the single file that it has linked in, with no Lua file in reach", function()
    local output = process.check(
      ("program=$(realpath %s/embed) && cd / && LUA_PATH=none LUA_CPATH=none $program"):format(
        os.getenv "BUILD"
      )
    )
    assert.equal("wave at 250\nwave at 500\nwave at 750\nwave at 1000\n", output)
  end)

  it("the C++ program calls a method from a named timer", function()
    local output = process.check(os.getenv "BUILD" .. "/spawner")
    assert.equal("orc 1\norc 2\norc 3\n", output)
  end)

  it("a game with its own timer.lua loads the module as tickwheel", function()
    local script = [[
      package.preload.timer = function() return "the game's" end
      local ours = require "tickwheel"
      require("timer.luv").attach()
      ours.spawn(ours.sleep, 1)
      ours.cancel(ours.cron(require("timer.calendar").rule "@daily", print))
      require("luv").run()
      io.write(require "timer", " ", ours.stats().fired)
    ]]
    assert.equal("the game's 1", process.check(process.LUA .. " -e " .. process.quote(script)))
  end)

  it("every call has an annotation and a place in the manual", function()
    local timer = require "timer"
    local types, pages = process.check "cat lua/timer/types.lua", process.check "cat docs/*.md"
    local function methods(object) return debug.getmetatable(object).__index end
    local owners = {
      ["timer."] = timer,
      ["Scheduler:"] = methods(timer.new()),
      ["Group:"] = methods(timer.group()),
      ["Cooldown:"] = methods(timer.cooldown(1)),
      ["Task:"] = methods(timer.spawn(support.nothing)),
    }
    for prefix, calls in pairs(owners) do
      for name in pairs(calls) do
        support.contains(types, "\nfunction " .. prefix .. name .. "(")
        assert.truthy(pages:find("[`.:]" .. name .. "[({]"), name)
      end
    end
  end)

  it(
    "the README's example runs to its end",
    function() support.contains(process.lua(manual.code "README.md"), "the orc is back") end
  )
end)
