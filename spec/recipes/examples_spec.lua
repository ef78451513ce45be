local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the examples #process", function()
  it("the arena makes calls, none of them early", function()
    local output = process.check(process.LUA .. " docs/examples/arena.lua 0.4")
    assert.is_true(tonumber(output:match "calls made%s+(%d+)") > 0)
    assert.equal("0", output:match "calls early%s+(%d+)")
  end)

  it("the rollback room ends the same, with or without lag", function()
    local output = process.check(process.LUA .. " docs/examples/rollback.lua")
    local prompt, lagged = output:match "(%d+); .* (%d+)"
    assert.is_true(prompt == lagged and tonumber(prompt) < 1000)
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

  it("the tutorial's game prints what it says, and its spec passes #once", function()
    local folder = process.temporary_folder()
    finally(function() process.check("rm -rf " .. folder) end)
    for name, code in manual.text("docs/tutorial.md"):gmatch "```lua\n%-%- ([%w_.]+)\n(.-)```" do
      local file = assert(io.open(folder .. "/" .. name, "a"))
      file:write(code)
      file:close()
    end
    -- On a stopped clock, which each trigger and run moves on, so that a busy machine changes
    -- nothing.
    local clock = [[local timer = require "timer" timer.speed(0)
      local trigger, stopped = timer.trigger, false
      function timer.trigger() timer.skip(1) trigger() end
      function timer.stop() stopped = true end
      function timer.run()
        timer.walltime(timer.walltime())
        repeat timer.trigger() until stopped or not timer.next_due()
      end]]
    local output = process.check(
      ("cd %s && %s -e %s main.lua"):format(folder, process.LUA, process.quote(clock))
    )
    assert.equal(2, select(2, output:gsub("the clock says", "")))
    support.contains(output, "the shield fades\nafter the ambush: 39\nafter the potion: 54\n")
    output = process.check(
      ('cd %s && %s "$(command -v busted)" hero_spec.lua'):format(folder, process.LUA)
    )
    support.contains(output, "1 success / 0 failures / 0 errors")
  end)
end)
