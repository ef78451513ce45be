local manual = require "spec.support.manual"
local process = require "spec.support.process"
local skynet = require "spec.support.skynet"
local support = require "spec.support"

describe("the skynet server #process #once", function()
  local real = skynet.ROOT and it or pending
  local module, folder, nodes, ports

  local write = process.write

  local function wait_for(test)
    process.check(("timeout 30 sh -c 'until %s; do sleep 0.05; done'"):format(test))
  end

  -- `changes` is code that changes the class City.
  local function start(name, changes)
    local socket, port, client, data =
      require "socket", process.free_port(), nil, folder .. "/" .. name
    process.check("mkdir -p " .. data)
    local settings = 'autosave_seconds = 1 patience_seconds = 2 logger = "$DATA/log"'
    write(data .. "/config", manual.text "docs/examples/skynet/config" .. settings)
    if changes then
      write(
        data .. "/city.lua",
        'local City, skynet = dofile "docs/examples/city/city.lua", require "skynet" '
          .. changes
          .. " return City"
      )
    end
    local command = "NODE=%s DATA=%s MODULE=%s PORT=%d FIRST=%d SECOND=%d %s/skynet %s/config"
    nodes[#nodes + 1] =
      process.start(command:format(name, data, module, port, ports[1], ports[2], skynet.ROOT, data))
    for _ = 1, 500 do
      client = client or socket.sleep(0.02) or socket.connect("127.0.0.1", port)
    end
    client:settimeout(30)
    return function(line) return client:send(line .. "\r\n") and client:receive() end
  end

  setup(function() module = skynet.ROOT and skynet.build() end)
  teardown(function() return module and process.check("rm -rf " .. module) end)
  before_each(function()
    folder, nodes, ports =
      process.temporary_folder(), {}, { process.free_port(), process.free_port() }
  end)
  after_each(function()
    for _, node in ipairs(nodes) do
      node.stop()
    end
    process.check("rm -rf " .. folder)
  end)

  real("lets two players' callbacks call each other's agent", function()
    local ask = start(
      "first",
      [[
      function City:hurry() return self.timers:add(200, "visit") end
      function City:visit()
        skynet.sleep(30)
        local answer = skynet.call(skynet.self(), "lua", "status", 6 - self.state.id)
        skynet.error("visited: " .. answer)
      end]]
    )
    assert.same(
      { "welcome", "welcome", "hurried", "hurried" },
      { ask "login 2", ask "login 4", ask "hurry 2", ask "hurry 4" }
    )
    wait_for(('[ $(grep -c "visited: level" %s/first/log) = 2 ]'):format(folder))
    assert.equal("bye", ask "shutdown")
  end)

  real("saves the others when one player's save raises, or one's callback never returns", function()
    local ask = start(
      "first",
      [[
      function City:hang() skynet.wait() end
      function City:hurry()
        return self.state.id == 2 and self.timers:add(1, "hang")
          or rawset(self, "row", function() error "broken" end)
      end
      local found = City.found
      function City.found(s, id)
        local city = found(s, id)
        return id <= 2 and city:hurry() and city or city
      end]]
    )
    for id = 1, 100 do
      ask("login " .. id)
    end
    wait_for(("[ $(ls %s/first/*.city | wc -l) = 98 ] 2>/dev/null"):format(folder))
    wait_for(('grep -q "player 1 failed.*broken" %s/first/log'):format(folder))
    support.contains(ask "shutdown", "error: 1 of the players")
    assert.equal(99, tonumber(process.check(("ls %s/first/*.city | wc -l"):format(folder))))
  end)

  real("gives up on a node that accepts and never answers", function()
    local silent = assert(require("socket").bind("127.0.0.1", ports[2]))
    finally(function() silent:close() end)
    local ask = start "first"
    assert.same(
      { "welcome", "welcome", "error: no answer from second", "bye" },
      { ask "login 2", ask "login 4", ask "move 2 second", ask "shutdown" }
    )
    process.check(("ls %s/first/2.city %s/first/4.city"):format(folder, folder))
  end)

  real("shifts the date of timers and of game.time, in services that start later too", function()
    local paths = 'luaservice = luaservice .. ";docs/examples/skynet/?.lua" '
      .. 'lua_path = lua_path .. ";docs/examples/skynet/?.lua"'
    assert.equal("1 1\n1 1\n", process.check(skynet.command(module, "shifted", paths)))
  end)

  real("logs in, shifts, reloads, moves, autosaves and shuts down, and loses nothing", function()
    local first, second = start "first", start "second"
    assert.same(
      { "welcome", "welcome", "saved" },
      { first "login 17", first "login 510", first "logout 510" }
    )
    assert.same({ "shifted", "welcome" }, { first "shift 86400", first "login 510" })
    local function level(status) return status:match "^level %d+" end
    local stayed = first "status 17"
    assert.equal(level(stayed), level(first "status 510")) -- their first buildings take as long
    assert.is_true(tonumber(stayed:match "%d+") > 5)

    assert.same(
      { "moved", "moved", "error: moved to second" },
      { first "move 17 second", first "move 17 second", first "login 17" }
    )
    assert.equal(stayed:match "^.-until", second("status 17"):match "^.-until")

    process.check(
      ("sed 's/gold + 50/gold + 50000/' docs/examples/city/city.lua >%s/second/city.lua"):format(
        folder
      )
    )
    assert.same(
      { "reloaded", "shifted", "hurried" },
      { second "reload", first "shift 86400", second "hurry 17" }
    )
    local rich = second("status 17"):match "^.-until"
    assert.is_true(tonumber(rich:match "gold (%d+)") > 50000)
    assert.equal("welcome", second "login 9")
    wait_for(("[ -e %s/second/9.city ]"):format(folder))
    assert.same(
      { "error: unknown command, or it lacks a number", "bye" },
      { second "login ../x", second "shutdown" }
    )
    table.remove(nodes).stop()
    second = start "second"
    assert.same({ "welcome", rich }, { second "login 17", second("status 17"):match "^.-until" })
  end)
end)
