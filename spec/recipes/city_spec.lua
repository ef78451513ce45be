local city = require "spec.support.city"
local json = require "cjson"
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the city's worker #process #once", function()
  local folder, database
  local function work(arguments) return process.check(city.worker(folder .. "/db") .. arguments) end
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
    database = city.Database.open(folder .. "/db")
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
    assert.same({ { city = 4 } }, database:rows "SELECT city FROM failures")
  end)

  it("leaves the world that stayed online, though it is killed twenty times", function()
    for seed = 1, 2 do
      assert.is_true(city.equals_online(folder .. "/killed" .. seed, 1, seed) > 1000)
    end
  end)

  it("starts several times at once on a new file", function()
    for round = 1, 5 do
      local output =
        process.check((city.worker(folder .. "/new" .. round) .. "0 & "):rep(6) .. "wait")
      assert.equal(6, select(2, output:gsub("wakes of offline", "")), output)
    end
  end)

  it(
    "shows a raid that meets a shield",
    function() support.contains(work "1", "with its shield") end
  )

  it("migrates the database of release 0.3.0", function() city.migrates(folder .. "/old") end)

  it("takes the next version of the game, and no effect is lost or doubled", function()
    local deploy_day = 1 + 917 / 1024 -- 04:29 in New York, between the new hour of pay and the old
    assert.is_true(city.equals_online(folder .. "/db", 1, 3, deploy_day) > 1000)
    local paid = database:rows [[SELECT due, COUNT(*) AS count FROM effects
      WHERE what LIKE '%daily pay' GROUP BY due ORDER BY due]]
    assert.is_true(#paid >= 4)
    for day, row in ipairs(paid) do
      assert.same(
        { day * 24 - (day == 1 and 2 or 3), 40 },
        { (row.due - 1798200000) / 3600, row.count }
      )
    end
    support.contains(work(#paid + 1), "a later version of the game saved this city")
  end)

  it(
    "takes it on a database whose cities were saved at different dates",
    function() city.migrates(folder .. "/old", "--updated") end
  )

  it("refuses text with a NUL, for that city alone", function()
    local output, others_went_on = city.with_text(folder .. "/db", "a\0b")
    assert.truthy(output:find "city 3 failed[^\n]*cannot hold a NUL")
    assert.is_true(others_went_on)
  end)

  it("never delivers a letter that is older than its city's save", function()
    work "1"
    database:run "INSERT INTO letters VALUES (5, 1798200000001, 0, 9, 'hurry', NULL)"
    assert.truthy(work("2"):find "city 5 failed[^\n]*older than")
  end)

  it("wakes only the cities whose raid is due", function()
    database:prepare(support.nothing)
    local world, noon = city.World.open(database), 1798200000000
    world:found(1, noon - 40 * 60000) -- each has finished a farm; the second has also raided
    world:found(2, noon - 50 * 60000)
    assert.same({ "woke", "done" }, { world:step(noon), world:step(noon) })
    assert.same({ 0, 2 }, { effects_of(1), effects_of(2) })
  end)

  it("wakes nobody early on the real clock", function()
    work "live 0.3"
    assert.equal(0, effects_of(1))
  end)

  it("takes a row that release 0.2.0's worker stored", function()
    work "0"
    database:run "UPDATE letters SET date = 1798222860001"
    local row = json.decode(manual.text "spec/samples/format-1-city.json")
    put(1, row, row.timers.due)
    assert.falsy(work("3"):find "failed")
    local now = json.decode(database:run("SELECT * FROM cities WHERE id = 1").timers)
    assert.same({ 1, 1, true }, { now.speed, now.group_count, effects_of(1) > 30 })
  end)
end)
