local City = dofile "docs/examples/city/city.lua"
local Database = dofile "docs/examples/city/database.lua"
local json = require "cjson"
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local skynet = require "spec.support.skynet"
local support = require "spec.support"

describe("the city's worker #process #once", function()
  local folder, database
  local function work(arguments)
    return process.check(
      ("%s docs/examples/city/worker.lua %s/db %s"):format(process.LUA, folder, arguments)
    )
  end
  local function effects_of(id)
    return tonumber(database:run("SELECT COUNT(*) AS count FROM effects WHERE city = ?", id).count)
  end
  local function put(id, row, due)
    database:run(
      "INSERT OR REPLACE INTO cities VALUES (?, ?, ?, ?)",
      id,
      json.encode(row.state),
      json.encode(row.timers),
      due
    )
  end

  before_each(function()
    folder = process.temporary_folder()
    database = Database.open(folder .. "/db")
  end)
  after_each(function()
    database.connection:close()
    process.check("rm -rf " .. folder)
  end)

  it("logs a row that fails with its cause, goes on, and tries it again", function()
    work "0"
    local good = database:run "SELECT * FROM cities WHERE id = 3"
    database:run [[UPDATE cities SET state = '{"version":2}' WHERE id = 3]]
    database:run "UPDATE cities SET timers = replace(timers, 'order', 'other') WHERE id = 4"
    local output = work "1"
    assert.truthy(
      output:find "city 3 failed, and is tried again in 60 s: [^\n]*city.lua:%d+: attempt to"
    )
    assert.truthy(output:find "city 4 failed, and is tried again in 120 s: [^\n]*order is missing")
    assert.same({ 0, 0, true }, { effects_of(3), effects_of(4), effects_of(5) > 10 })
    database:run("UPDATE cities SET state = ? WHERE id = 3", good.state)
    assert.falsy(work("3"):find "city 3 failed")
    assert.is_true(effects_of(3) > 30)
  end)

  it("wakes on the real clock only the cities whose raid is due", function()
    database:prepare(support.nothing)
    for id, minutes in ipairs { 40, 50 } do -- each has finished a farm; the second has also raided
      local past = support.scheduler()
      past:walltime(os.time() - minutes * 60)
      local row = City.found(past, id):row()
      put(id, row, row.timers.due)
    end
    support.contains(work "live 1", "1 wakes of offline cities made 2 calls")
    assert.same({ 0, 2 }, { effects_of(1), effects_of(2) })
  end)

  it("takes a row that release 0.2.0's worker stored", function()
    work "0"
    local row = json.decode(manual.text "spec/samples/format-1-city.json")
    put(1, row, row.timers.due)
    assert.falsy(work("3"):find "failed")
    local now = json.decode(database:run("SELECT * FROM cities WHERE id = 1").timers)
    assert.same({ 1, 1, true }, { now.speed, now.group_count, effects_of(1) > 30 })
  end)
end)

describe("the skynet server #process #once", function()
  local real = skynet.ROOT and it or pending

  real("logs in, shifts, reloads, moves, autosaves and shuts down, and loses nothing", function()
    local socket, folder = require "socket", skynet.build()
    local cluster, nodes =
      ("FIRST=%d SECOND=%d"):format(process.free_port(), process.free_port()), {}
    finally(function()
      for _, node in ipairs(nodes) do
        node.stop()
      end
      process.check("rm -rf " .. folder)
    end)
    local function start(name)
      local port, client = process.free_port(), nil
      process.check(("mkdir -p %s/%s"):format(folder, name))
      local command =
        "NODE=%s DATA=%s/%s MODULE=%s PORT=%d %s %s/skynet docs/examples/skynet/config"
      nodes[#nodes + 1] =
        process.start(command:format(name, folder, name, folder, port, cluster, skynet.ROOT))
      for _ = 1, 500 do
        client = client or socket.sleep(0.02) or socket.connect("127.0.0.1", port)
      end
      client:settimeout(30)
      return function(line) return client:send(line .. "\r\n") and client:receive() end
    end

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
    process.check(
      ("timeout 30 sh -c 'until [ -e %s/second/9.city ]; do sleep 0.1; done'"):format(folder)
    )
    assert.same(
      { "error: unknown command, or it lacks a number", "bye" },
      { second "login ../x", second "shutdown" }
    )
    table.remove(nodes).stop()
    second = start "second"
    assert.same({ "welcome", rich }, { second "login 17", second("status 17"):match "^.-until" })
  end)
end)
