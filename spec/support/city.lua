-- Kills the example's workers at random moments, and compares what they stored with one game that
-- was never saved at all.
local City = dofile "docs/examples/city/city.lua"
local process = require "spec.support.process"
local timer = require "timer"

local CITIES, FOUNDED, DAY, KILLS = 40, 1798200000, 86400, 20

local function line(id, effect)
  return ("%d %d %s %.3f"):format(id, effect.number, effect.what, effect.due)
end

local function effects_without_a_break(days)
  local s, cities, lines = timer.new { speed = 0 }, {}, {}
  s:walltime(FOUNDED)
  for id = 1, CITIES do
    cities[id] = City.found(s, id)
  end
  s:advance(days * DAY * 1000)
  for id, city in ipairs(cities) do
    for _, effect in ipairs(city.effects) do
      lines[#lines + 1] = line(id, effect)
    end
  end
  return lines
end

local function each_row(connection, statement)
  local cursor = assert(connection:execute(statement))
  return function() return cursor:fetch({}, "a") end
end

local function count_effects(connect)
  local connection, count = assert(connect()), nil
  for row in each_row(connection, "SELECT COUNT(*) AS count, MAX(due) AS latest FROM effects") do
    count = row
  end
  connection:close()
  return tonumber(count.count), tonumber(count.latest)
end

-- `workers` run at once. Returns how many effects there were.
return function(database, connect, workers)
  local random = require "spec.support.random"(os.time())
  local worker = ("%s docs/examples/city/worker.lua %s "):format(
    process.LUA,
    process.quote(database)
  )
  local starts = process.check(("(" .. worker .. "0; echo started $?) & "):rep(workers) .. "wait")
  assert(select(2, starts:gsub("started 0", "")) == workers, starts)
  local kills = 0
  while kills < KILLS or count_effects(connect) == 0 do
    local script = ""
    for _ = 1, workers do
      script = script
        .. ("(timeout -s KILL 0.%03d %s 100000; echo killed $?) & "):format(
          15 + random(60 * workers),
          worker
        )
    end
    local output = process.check(script .. "wait")
    assert(select(2, output:gsub("killed 137", "")) == workers, output)
    kills = kills + workers
  end
  local days = math.ceil((select(2, count_effects(connect)) - FOUNDED) / DAY) + 2
  process.check((worker .. days .. " & "):rep(workers) .. "wait; " .. worker .. days)

  local expected, count, connection = effects_without_a_break(days), 0, assert(connect())
  for row in each_row(connection, "SELECT * FROM effects ORDER BY city, number") do
    count = count + 1
    assert(
      line(row.city, row) == expected[count],
      ("stored %s, not %s"):format(line(row.city, row), expected[count] or "nothing")
    )
  end
  connection:close()
  assert(count == #expected, "effects are missing")
  return count
end
