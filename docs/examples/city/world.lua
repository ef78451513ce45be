-- Offline cities that affect each other, with the same outcome as if all had stayed online.
--
-- A letter takes at least City.NOTICE to arrive. So nothing that is still to happen can send a
-- letter for the *horizon* or before: the earliest timer or letter anywhere, plus that notice, less
-- 1 ms. Any city may safely live up to the horizon, and none may live past it.
--
-- A city that fails is left out of the horizon, so the others go on. Its letters wait for it.
-- Dates here are Unix milliseconds. The columns named `due` hold seconds, as a save does.
local City = require "city"
local json = require "cjson"
local timer = require "timer"

local MINUTE, DAY = 60000, 86400000

-- These have no joins, for which SQLite can read the whole table of cities.
local TIMERS = "FROM cities WHERE due <= ? AND id NOT IN (SELECT city FROM failures) ORDER BY due"
local LETTERS = [[FROM letters WHERE date <= ? AND city NOT IN (SELECT city FROM failures)
  AND (SELECT id FROM cities WHERE id = city) IS NOT NULL ORDER BY date]]
local RETRIES = [[FROM (SELECT *, (SELECT due FROM cities WHERE id = city) AS due FROM failures)
  AS failed WHERE due <= ? ORDER BY due]]

-- One statement, so that a timer cannot turn into a letter between its parts.
local EARLIEST = ([[SELECT (SELECT due %s LIMIT 1) AS due, (SELECT date %s LIMIT 1) AS letter,
  (SELECT due %s LIMIT 1) AS retry]]):format(TIMERS, LETTERS, RETRIES)

local BY_TIMER = ("SELECT * %s LIMIT 1"):format(TIMERS)
local BY_LETTER = ("SELECT * FROM cities WHERE id IN (SELECT city %s LIMIT 50) LIMIT 1"):format(
  LETTERS
)

local World = {}
World.__index = World

function World.open(database)
  return setmetatable({ database = database, wakes = 0, fired = 0 }, World)
end

local function to_ms(seconds) return seconds and math.floor(tonumber(seconds) * 1000 + 0.5) end

local function date_of(saved) return saved.at * 1000 + math.ceil((saved.at_us or 0) / 1000) end

-- The date of a row's save, or 0 if the row is damaged.
local function saved_at(row)
  local ok, date = pcall(function() return date_of(json.decode(row.timers)) end)
  return ok and date or 0
end

-- Each city gets a stopped scheduler of its own, so a failure leaves nothing behind.
local function scheduler_at(date)
  local scheduler = timer.new { speed = 0 }
  scheduler:walltime(date / 1000)
  scheduler:on_error(function(err, traceback) error(tostring(err) .. "\n" .. traceback, 0) end)
  return scheduler
end

function World:post(letter)
  self.database:run(
    "INSERT INTO letters VALUES (?, ?, ?, ?, ?, ?)",
    letter.city,
    letter.date,
    letter.sender,
    letter.number,
    letter.method,
    letter.amount
  )
end

-- Only a city that has failed can write a letter for a date that others have passed. It arrives
-- late, just after the horizon.
function World:store(id, city, horizon)
  local row = city:row()
  self.database:run(
    "UPDATE cities SET state = ?, timers = ?, due = ? WHERE id = ?",
    json.encode(row.state),
    json.encode(row.timers),
    row.timers.due,
    id
  )
  for _, effect in ipairs(city.effects) do
    self.database:run(
      "INSERT INTO effects VALUES (?, ?, ?, ?)",
      id,
      effect.number,
      effect.what,
      effect.due
    )
  end
  for _, letter in ipairs(city.letters) do
    letter.date = math.max(letter.date, horizon + 1)
    self:post(letter)
  end
end

function World:found(id, date)
  self.database:run("INSERT INTO cities (id) VALUES (?)", id)
  self:store(id, City.found(scheduler_at(date), id), date)
end

-- Gives each city the next one as its rival, just after the latest save of any. So cities that were
-- stored before there were letters, each at its own date, cannot write to each other's past.
function World:introduce_rivals()
  local rows, latest = self.database:rows "SELECT id, timers FROM cities ORDER BY id", 0
  for _, row in ipairs(rows) do
    latest = math.max(latest, saved_at(row))
  end
  for position, row in ipairs(rows) do
    local rival = tonumber(rows[position % #rows + 1].id)
    self:post {
      city = tonumber(row.id),
      date = latest + 1,
      sender = 0,
      number = 0,
      method = "meet_rival",
      amount = rival,
    }
  end
end

-- A player's order or login is a letter too. It is for `date`, which is now or later; or for just
-- after the city's save, if a worker has been quicker.
function World:order(id, date, method, amount)
  self.database:transaction(function()
    local row =
      assert(self.database:run("SELECT timers FROM cities WHERE id = ?", id), "no such city")
    local last = self.database:run(
      "SELECT MAX(number) AS number FROM letters WHERE city = ? AND sender = 0",
      id
    )
    self:post {
      city = id,
      date = math.max(date, saved_at(row) + 1),
      sender = 0,
      number = tonumber(last.number or 0) + 1,
      method = method,
      amount = amount,
    }
  end, true)
end

function World:take_letters(id, horizon)
  local letters = self.database:rows(
    "SELECT * FROM letters WHERE city = ? AND date <= ? ORDER BY date, sender, number",
    id,
    horizon
  )
  for _, letter in ipairs(letters) do
    letter.date, letter.sender = tonumber(letter.date), tonumber(letter.sender)
    letter.amount = letter.amount and tonumber(letter.amount)
  end
  if letters[1] then
    self.database:run("DELETE FROM letters WHERE city = ? AND date <= ?", id, horizon)
  end
  return letters
end

-- Restores a city, delivers each letter after the city's own timers for that moment, and saves.
function World:live_until(row, horizon)
  local id, saved = tonumber(row.id), json.decode(row.timers)
  horizon = math.max(horizon, date_of(saved)) -- another worker may have had a later one
  local letters = self:take_letters(id, horizon)
  local date = letters[1] and letters[1].date or horizon
  assert(date >= date_of(saved), "a letter is older than the city's save")
  local scheduler = scheduler_at(date)
  local city, fired = City.load(scheduler, { state = json.decode(row.state), timers = saved })
  for _, letter in ipairs(letters) do
    fired, date = fired + scheduler:advance(letter.date - date), letter.date
    city:receive(letter)
    fired = fired + scheduler:trigger() -- what the letter has made due at once
  end
  fired = fired + scheduler:advance(horizon - date)
  self:store(id, city, horizon)
  scheduler:close()
  self.wakes, self.fired = self.wakes + 1, self.fired + fired
end

function World:wake(row, horizon, attempts)
  local id = tonumber(row.id)
  local ok, cause = self.database:attempt(self.live_until, self, row, horizon)
  if attempts > 0 then
    self.database:run("DELETE FROM failures WHERE city = ?", id)
  end
  if not ok then
    local wait = math.min(MINUTE * 2 ^ attempts, DAY)
    io.stderr:write(
      ("city %d failed, and is tried again in %.0f s: %s\n"):format(
        id,
        wait / 1000,
        tostring(cause)
      )
    )
    self.database:run("UPDATE cities SET due = ? WHERE id = ?", (horizon + wait) / 1000, id)
    self.database:run("INSERT INTO failures VALUES (?, ?)", id, attempts + 1)
  end
end

-- Returns the horizon; whether a healthy city has work up to `now`; and whether a failed one has.
function World:look_ahead(now)
  local first = self.database:run(EARLIEST, now / 1000, now, now / 1000)
  local earliest = math.min(to_ms(first.due) or math.huge, tonumber(first.letter or now + 1))
  local horizon = math.min(earliest + City.NOTICE - 1, now)
  return horizon, earliest <= now, first.retry ~= nil and to_ms(first.retry) <= horizon
end

-- It runs alone, so that no other worker passes the horizon while this city's letters are written.
function World:retry(now)
  local horizon = self:look_ahead(now)
  local failed = self.database:run(("SELECT * %s LIMIT 1"):format(RETRIES), horizon / 1000)
  if failed then
    local row = self.database:run("SELECT * FROM cities WHERE id = ?", tonumber(failed.city))
    self:wake(row, horizon, tonumber(failed.attempts))
  end
end

function World:wake_healthy(horizon)
  local database = self.database
  local row = database:run(BY_TIMER .. database:skip_locked(), horizon / 1000)
    or database:run(BY_LETTER .. database:skip_locked(), horizon)
  -- It may have failed in another worker, while that statement ran.
  if row and not database:run("SELECT 1 FROM failures WHERE city = ?", tonumber(row.id)) then
    self:wake(row, horizon, 0)
  end
  return row ~= nil
end

-- Wakes at most one city, in one transaction. Returns "woke"; or "wait" if other workers have all
-- that can be done; or "done" if nothing is due up to `now`.
function World:step(now)
  local outcome = self.database:transaction(function()
    local horizon, has_work, has_retry = self:look_ahead(now)
    return has_retry and "retry"
      or not has_work and "done"
      or self:wake_healthy(horizon) and "woke"
      or "wait"
  end)
  if outcome == "retry" then
    self.database:transaction(function() self:retry(now) end, true)
    return "woke"
  end
  return outcome
end

return World
