-- A random owner, built from every call that a group has, careless ones too. Its callbacks change
-- speeds, pause, spend charges, start dates and crons, make, move, trade and remove groups, fail
-- and block. It has a pet, which is another owner. All its state is plain data, apart from the
-- timers.
local timer = require "timer"

local Owner = {}
Owner.__index = Owner

local PATHS = { {}, { "a" }, { "b" }, { "a", 1 }, { "a", "\255" }, { "pet" }, { "pet", "a" } }
local KEYS, FAILURE = { "x", "y", "z", 7 }, "a planned failure"

function Owner:random(most)
  self.state.seed = self.state.seed * 48271 % 2147483647
  return math.floor(self.state.seed % most) + 1
end

function Owner:pick(list) return list[self:random(#list)] end

-- Mostly a few round numbers, so that there are many ties.
function Owner:delay()
  local any = self:random(3000)
  return self:pick { 0, 100, 100, 200, 500, 1000, 1000 / 60, any }
end

function Owner:group(path)
  local group = self.timers
  for _, key in ipairs(path) do
    group = group:set_group(key, key == "pet" and self.pet or nil)
  end
  return group
end

local actions = {}

function actions.add(owner, group) group:add(owner:delay(), "call", false, owner:random(1000)) end

function actions.repeating(owner, group, key)
  group:set(
    key,
    owner:delay(),
    "call",
    { every = owner:delay() + 100, times = owner:random(9), catchup = true },
    key
  )
end

function actions.date(owner, group, key)
  group:set_at(key, group:when() + math.floor(owner:delay()) / 1000, "call", "at")
end

function actions.cron(owner, group, key)
  group:set_cron(
    key,
    { ("*/%d * * * * *"):format(owner:random(4)), utc_offset = "Z", catchup = true },
    "call",
    "cron"
  )
end

function actions.shorten(owner, group, key) group:shorten(key, math.floor(owner:delay()) - 500) end
function actions.cancel(_, group, key) group:cancel(key) end
function actions.speed(owner, group) group:speed(owner:pick { 1, 2, 0.5, 1.3, 3, 1 / 3 }) end
function actions.pause(owner, group) return group ~= owner.timers and group:pause() end
function actions.resume(_, group) group:resume() end
function actions.hold(owner, group, key) owner.s:pause(group:find(key)) end
function actions.release(owner, group, key) owner.s:resume(group:find(key)) end

function actions.spend(owner, group, key)
  local spent, wait = group:set_cooldown(key, key == 7 and 700 or 2000, 2):try()
  owner:note("spent %s %d", tostring(spent), wait or 0)
end

function actions.rebalance(owner, group)
  group:set_cooldown("mana", owner:random(5) * 500, owner:random(3) + 1):try()
end

function actions.remove(owner, group, key)
  if owner:random(2) == 1 then
    group:set_cooldown(key, false)
  else
    group:set_group(owner:pick { "a", "b", 1 }, false)
  end
end

function actions.reset(owner, group, key)
  local info = group:info(key)
  if info and not info.date then
    owner.s:reset(
      info.id,
      owner:delay(),
      owner:random(2) == 1 and { every = 300, times = 2, catchup = true }
    )
  elseif info and not info.rule then
    owner.s:reset_at(info.id, group:when() + 0.5)
  end
end

function actions.unkeyed_date(owner, group)
  group:at(group:when() + owner:random(5) - 2, "call", "past")
end
function actions.clear(owner, group) return owner:random(4) == 1 and group:clear() end

-- It may be refused: for a cycle, or for a key that is taken.
function actions.move(owner, group)
  local parent, key = owner:group(owner:pick(PATHS)), owner:pick { false, "a", "b", 1 }
  owner:note(
    "moved %s",
    tostring(
      group ~= owner.timers
        and group ~= owner:group { "pet" }
        and (pcall(group.move, group, parent, key))
    )
  )
end

-- An item of a merchant's, who has timers running in it and is never saved.
function actions.buy(owner, group, key)
  local item = owner.s:group({ call = error }):set_group "item"
  item:set(key, owner:delay(), "call", false, "bought")
  item:set_group(1):add(owner:delay(), "call", false, "gem", owner.state.job)
  item:set_cooldown("x", 2000, 2):try()
  owner:note("bought %s", tostring((pcall(item.move, item, group, owner:pick { "a", "b" }))))
  return group:parts().a == item or group:parts().b == item or item:clear()
end

function actions.sell(owner, group)
  local item = group:parts()[owner:pick { "a", "b" }]
  if item then
    item:move(owner.s:group { call = error })
    item:clear()
  end
end

-- The state's table is changed here and in the callback, and neither may reach the other.
function actions.job(owner, group, key)
  local job, options = owner.state.job, { every = 400, times = owner:random(3), catchup = true }
  group:set(key, owner:delay(), "call", options, "job", job)
  job.steps[1] = math.floor(job.steps[1]) + 1
end

function actions.fail(owner, group, key)
  group:set(key, owner:delay(), "call", false, "fail", { steps = { owner:random(2) } })
end

function actions.mend(owner, group)
  for _, failure in ipairs(group:failures(owner:random(3) == 1)) do
    local job = failure.arguments[2]
    owner:note(
      "%s failed %d times from %.3f with %d",
      failure.key,
      failure.count,
      failure.when,
      job.steps[1]
    )
  end
end

function actions.transient(owner, group)
  group:transient():add(owner:delay(), function() end)
  group:transient():cooldown(100):try()
end

local CARELESS = {
  function(group)
    group:add(5000, function() end)
  end,
  function(group) group:spawn(timer.sleep, 5000) end,
  function(group) group:group():add(5000, "call", false, "inner") end,
  function(group) group:cooldown(5000):try() end,
  function(group) group:add(5000, "call", false, "object", io.stdout) end,
}

-- Once the owner has been saved, each of these raises. Until then, the save does.
function actions.careless(owner, group)
  owner:note("careless %s", tostring((pcall(owner:pick(CARELESS), group))))
end

function actions.block(owner) return owner.block() end

local MIX = {}
local NAMES = [[add add add repeating repeating date cron shorten cancel speed speed pause resume
  resume hold release spend spend rebalance remove block reset unkeyed_date clear move
  transient careless buy sell job fail mend]]
for name in NAMES:gmatch "[%a_]+" do
  MIX[#MIX + 1] = name
end

function Owner:note(text, ...) table.insert(self.state.log, text:format(...)) end

-- Those outside its transient groups.
function Owner.rows(_, group)
  local rows = {}
  for _, row in ipairs(group:list()) do
    rows[#rows + 1] = row.name == "call" and row or nil
  end
  return rows
end

function Owner:act()
  local name, group, key = self:pick(MIX), self:group(self:pick(PATHS)), self:pick(KEYS)
  actions[name](self, group, key)
end

function Owner:call(label, job)
  if job then
    job.steps[1] = job.steps[1] + 100
    self:note("step %d of %d", job.steps[1], self.state.job.steps[1])
  end
  local group = self:group(self:pick(PATHS))
  self:note(
    "%s %.3f %d %.4f",
    label,
    self.s:when(),
    group:remaining(self:pick(KEYS)) or -1,
    group:speed()
  )
  for _ = 1, self:random(#self:rows(self.timers) < 12 and 4 or 2) - 1 do
    self:act()
  end
  if label == "fail" then
    error(FAILURE, 0)
  end
end

-- What the player sees and does, between two stretches of time.
function Owner:play()
  for _, path in ipairs(PATHS) do
    local group = self:group(path)
    self:note("debt %d", group:set_cooldown("x", 2000, 2):debt())
    local rows = {}
    for index, row in ipairs(self:rows(group)) do
      rows[index] = row.remaining
        .. (row.paused and " paused" or "")
        .. " of "
        .. tostring(row.duration)
    end
    table.sort(rows) -- paused timers are listed in no particular order
    self:note("left %s", table.concat(rows, ", "))
  end
  for _ = 1, 4 do
    self:act()
  end
end

-- An owner on a new scheduler, at this wall time. `block` waits as its host's calls do.
return function(state, walltime, settings, block)
  local s = timer.new(settings)
  local owner = setmetatable({ s = s, state = state, block = block }, Owner)
  owner.timers = s:group(owner)
  s:walltime(walltime)
  s:on_error(
    function(err, traceback) return err == FAILURE or error(err .. "\n" .. traceback, 0) end
  )
  state.job = state.job or { steps = { 0 } }
  owner.pet = { call = function(_, ...) return owner:note "the pet:" or owner:call(...) end }
  owner:group { "pet" }
  return owner
end
