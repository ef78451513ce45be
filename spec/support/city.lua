-- Checks of the city example that run on both of its databases.
local City = dofile "docs/examples/city/city.lua"
local Database = dofile "docs/examples/city/database.lua"
local new_random = require "spec.support.random"
local process = require "spec.support.process"
local timer = require "timer"

package.loaded.city = City
local World = dofile "docs/examples/city/world.lua"
package.loaded.city = nil

local CITIES, FOUNDED, DAY, KILLS = 40, 1798200000000, 86400000, 20

local checks = { City = City, Database = Database, World = World }

function checks.worker(address)
  return ("%s docs/examples/city/worker.lua %s "):format(process.LUA, process.quote(address))
end

local function line(id, effect)
  return ("%d %d %s %.3f"):format(id, effect.number, effect.what, effect.due)
end

local function comes_before(one, other)
  for _, field in ipairs { "date", "sender", "number", "city" } do
    if one[field] ~= other[field] then
      return one[field] < other[field]
    end
  end
end

-- Gives cities that are online the next version of the game, with no save and no migration.
local function update_online(class, cities)
  package.loaded.city = class
  dofile "docs/examples/city/update.lua"
  package.loaded.city = nil
  for _, city in ipairs(cities) do
    local name = city.state.level % 2 == 0 and "farm" or "wall"
    city.timers:cancel "festival"
    city.works:speed(1)
    city.works:set(
      "build",
      city.works:remaining "build",
      "finish_building",
      false,
      { name = name, reward = 0 }
    )
    city.timers:set_cron("daily", class.PAY_DAY, "reset_day")
  end
end

-- One scheduler with every city, which is never saved and knows of no horizon. `deploy_at` is in
-- ms.
local function play_online(days, letters, deploy_at)
  local s, cities, lines = timer.new { speed = 0 }, {}, {}
  local class = dofile "docs/examples/city/city.lua"
  s:walltime(FOUNDED / 1000)
  for id = 1, CITIES do
    cities[id] = class.found(s, id)
    cities[id].letters = letters
  end
  if deploy_at then
    s:add(deploy_at, s.add, false, s, 0, update_online, false, class, cities)
  end
  while s:now() < days * DAY do
    local next_letter = letters[1] and letters[1].date - FOUNDED or math.huge
    s:advance(math.min(s:next_due(), next_letter - s:now(), days * DAY - s:now()))
    table.sort(letters, comes_before)
    while letters[1] and letters[1].date == FOUNDED + s:now() do
      local letter = table.remove(letters, 1)
      cities[letter.city]:receive(letter)
      s:trigger()
      table.sort(letters, comes_before)
    end
  end
  for id, city in ipairs(cities) do
    for _, effect in ipairs(city.effects) do
      lines[#lines + 1] = line(id, effect)
    end
  end
  return lines
end

-- Gives random orders on whole minutes, where timers and letters tie. Returns all that is posted.
local function give_orders(database, random)
  for _ = 1, 100 do
    local method = random(2) == 1 and "hurry" or "raise_shield"
    World.open(database):order(random(CITIES), FOUNDED + random(2880) * 60000, method, random(5))
  end
  local letters = database:rows "SELECT * FROM letters"
  for _, letter in ipairs(letters) do
    for field, value in pairs(letter) do
      letter[field] = tonumber(value) or value
    end
  end
  table.sort(letters, comes_before)
  return letters
end

local function run_together(command, workers, status)
  local output = process.check((("(%s; echo status $?) & "):format(command)):rep(workers) .. "wait")
  assert(
    select(2, output:gsub("status " .. status, "")) == workers and not output:find "failed",
    output
  )
end

-- Kills `workers` workers at random moments, and compares their world with one that stayed online.
-- With `deploy_day`, the game is updated then. Returns how many effects there were.
function checks.equals_online(address, workers, seed, deploy_day)
  local random, worker = new_random(seed), checks.worker(address)
  run_together(worker .. 0, workers, 0)
  local database, kills = Database.open(address), 0
  local letters = give_orders(database, random)
  if deploy_day then
    run_together(worker .. ("%.17g"):format(deploy_day), 1, 0)
    worker = worker .. "--updated "
  end
  local function latest() return database:run("SELECT MAX(due) AS due FROM effects").due end
  while kills < KILLS or not latest() do
    run_together(
      ("timeout -s KILL 0.%03d %s 100000"):format(15 + random(60 * workers), worker),
      workers,
      137
    )
    kills = kills + workers
  end
  local days = math.ceil((latest() * 1000 - FOUNDED) / DAY) + 2
  run_together(worker .. days, workers, 0)
  local expected, rows =
    play_online(days, letters, deploy_day and math.floor(deploy_day * DAY)),
    database:rows "SELECT * FROM effects ORDER BY city, number"
  database.connection:close()
  for index, row in ipairs(rows) do
    assert(
      line(row.city, row) == expected[index],
      ("stored %s, not %s"):format(line(row.city, row), expected[index] or "nothing")
    )
  end
  assert(#rows == #expected, "effects are missing")
  assert(table.concat(expected):find "stops the raid" and table.concat(expected):find "loses")
  return #rows
end

-- City 3 records `text` once. Returns what the worker printed, and whether the others went on.
function checks.with_text(address, text)
  local worker = checks.worker(address)
  process.check(worker .. 0)
  local patch = ([[local City = dofile "docs/examples/city/city.lua" package.loaded.city = City
    function City:raise_flag() self:record("%s") end]]):format(
    (text:gsub(".", function(byte) return ("\\%03d"):format(byte:byte()) end))
  )
  local database = Database.open(address)
  World.open(database):order(3, FOUNDED + 1000, "raise_flag")
  local output = process.check(
    worker:gsub(" ", function() return " -e " .. process.quote(patch) .. " " end, 1) .. 1
  )
  local count = database:run "SELECT COUNT(DISTINCT city) AS count FROM effects WHERE number = 10"
  database.connection:close()
  return output, tonumber(count.count) == CITIES - 1
end

-- Loads the database that release 0.3.0's worker left, with cities saved at different dates.
function checks.migrates(address, option)
  local database = Database.open(address)
  for statement in io.lines "spec/samples/city-database-0.3.0.sql" do
    database:run(statement)
  end
  local before = database:rows "SELECT * FROM effects ORDER BY city, number"
  local output = process.check(checks.worker(address) .. (option or "") .. " 3")
  assert(output:find "stops the raid" and not output:find "failed", output)
  for _, old in ipairs(before) do
    local row = database:run(
      "SELECT * FROM effects WHERE city = ? AND number = ?",
      tonumber(old.city),
      tonumber(old.number)
    )
    assert(line(row.city, row) == line(old.city, old))
  end
  local cities = database:rows [[SELECT COUNT(*) AS count, MAX(number) AS last,
    SUM(CASE WHEN what LIKE '%daily pay' THEN 1 ELSE 0 END) AS paid,
    SUM(CASE WHEN what LIKE 'raids camp%' THEN 1 ELSE 0 END) AS camps,
    SUM(CASE WHEN what LIKE 'brings home%' THEN 1 ELSE 0 END) AS homecomings
    FROM effects GROUP BY city]]
  assert(#cities == 4)
  for _, city in ipairs(cities) do
    assert(
      city.count == city.last
        and tonumber(city.paid) == 3
        and tonumber(city.homecomings) > tonumber(city.camps)
    )
  end
  database.connection:close()
end

return checks
