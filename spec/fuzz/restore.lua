-- Usage: restore.lua SECONDS SEED. Gives `restore` damaged data, and migrations that damage it.
-- Each must be refused with a reason and change nothing, or else give a group that can be saved and
-- restored again.
local cjson = require "cjson"
local manual = require "spec.support.manual"
local timer = require "timer"

local seconds, seed = tonumber(arg[1]), tonumber(arg[2])
seed = seed ~= 0 and seed or os.time()
local random = require "spec.support.random"(seed)

require("timer.report").warning = function() end

local SAMPLES = {
  manual.text "spec/samples/format-1-running.json",
  manual.text "spec/samples/format-2-parts.json",
  manual.text "spec/samples/format-2-deploys.json",
}
local FIELDS = {}
for field in table.concat(SAMPLES):gmatch '"([%w_]+)":' do
  FIELDS[#FIELDS + 1] = field
end
-- stylua: ignore
local VALUES = {
  0, 1, 2, -1, 0.5, 0.001, 1000, 999999, 1000000, 2 ^ 32, 3155760000000, -3155760000000,
  253402300799, 1e300, 0 / 0, math.mininteger, true, false, cjson.null, print, {}, "", "note",
  "table", "nil", "integer", "float", "7ff8000000000000", "ffffffffffffffff", "* * * * * *",
  "bytes", "ff", "combat", "../UTC", ("x"):rep(1001),
}

local function pick(list) return list[random(#list)] end

local function damage(saved)
  local list = saved[pick { "timers", "timers", "groups", "cooldowns", "failures" }]
  local record = random(4) > 1 and type(list) == "table" and list[random(#list + 1)]
  local target = type(record) == "table" and record or saved
  local key = pick(FIELDS)
  if random(4) == 1 and type(target.arguments) == "table" then
    target, key = target.arguments, random(#target.arguments + 1)
  end
  local value = VALUES[random(#VALUES + 4)]
  target[key] = type(value) == "table" and {} or value
end

-- stylua: ignore
local ENTRY_FIELDS = {
  "key", "method", "arguments", "remaining", "period", "times", "catchup", "date", "rule", "speed",
  "paused", "charges", "kind", "path", "other",
}

-- Mostly it changes a field that the entry has, and it leaves most entries alone.
local function migrate(entry)
  local field, value = pick(ENTRY_FIELDS), VALUES[random(#VALUES + 4)]
  if entry[field] ~= nil and random(3) == 1 or random(40) == 1 then
    entry[field] = random(8) == 1 and { value, n = VALUES[random(8)] } or value
  end
  return random(12) > 1
end

local owner = { note = function() end, take = function() end }

local function new_owner(outer)
  local group = outer:group(owner)
  group:set_group("pet", { note = owner.note })
  return group
end

local tried, accepted = 0, 0
while os.clock() < seconds do
  local saved = cjson.decode(pick(SAMPLES))
  local migration = random(2) == 1 and migrate
  for _ = 1, random(3) - (migration and 1 or 0) do
    damage(saved)
  end
  local s <close> = timer.new { speed = 0, queue = pick { "wheel", "heap" } }
  s:walltime(pick { 0, 1798200060, 1798300000, 253402300000 })
  s:on_error(error)
  local outer = s:group()
  outer:speed(pick { 1, 1000, 0.001 })
  local group = new_owner(outer)
  local ok, message = pcall(
    group.restore,
    group,
    saved,
    { calls = random(40), away = pick { false, 0, 3e12 }, migrate = migration }
  )
  if ok then
    s:trigger { calls = 20 }
    local again = new_owner(outer)
    again:restore(cjson.decode(cjson.encode(group:save())), { calls = 0, away = 0 })
    accepted, ok = accepted + 1, again:count() == group:count()
  else
    local is_named = message:find "^bad argument #1 to 'restore' %(.+%)$"
      or message:find "owner of its own"
      or migration and message:find "^cannot migrate the %a+ .+: .+$"
    local groups, cooldowns = group:parts()
    ok = is_named
      and s:count() == 0
      and group:speed() == 1
      and next(groups, next(groups)) == nil
      and next(cooldowns) == nil
      and #group:failures() == 0
      and not pcall(group.save, group, { force = true })
  end
  assert(ok, ("seed %d, try %d: %s"):format(seed, tried, message))
  tried = tried + 1
end
assert(accepted > 0)
print(("seed %d: %d saves tried, %d accepted"):format(seed, tried, accepted))
