-- Usage: restore.lua SECONDS SEED. Gives `restore` damaged data. Each must be refused with a reason
-- and change nothing, or else give a group that can be saved and restored again.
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
  local list = saved[pick { "timers", "timers", "groups", "cooldowns" }]
  local record = random(4) > 1 and type(list) == "table" and list[random(#list + 1)]
  local target = type(record) == "table" and record or saved
  local key = pick(FIELDS)
  if random(4) == 1 and type(target.arguments) == "table" then
    target, key = target.arguments, random(#target.arguments + 1)
  end
  local value = VALUES[random(#VALUES + 4)]
  target[key] = type(value) == "table" and {} or value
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
  for _ = 1, random(3) do
    damage(saved)
  end
  local s <close> = timer.new { speed = 0, queue = pick { "wheel", "heap" } }
  s:walltime(pick { 0, 1798200060, 1798300000, 253402300000 })
  s:on_error(error)
  local outer = s:group()
  outer:speed(pick { 1, 1000, 0.001 })
  local group = new_owner(outer)
  local ok, message =
    pcall(group.restore, group, saved, { calls = random(40), away = pick { false, 0, 3e12 } })
  if ok then
    s:trigger { calls = 20 }
    local again = new_owner(outer)
    again:restore(cjson.decode(cjson.encode(group:save())), { calls = 0, away = 0 })
    accepted, ok = accepted + 1, again:count() == group:count()
  else
    local is_named = message:find "^bad argument #2 to '.-' %(.+%)$"
      or message:find "owner of its own"
    local left = group:save()
    ok = is_named
      and s:count() == 0
      and left.speed == 1
      and left.group_count + left.cooldown_count == 1
  end
  assert(ok, ("seed %d, try %d: %s"):format(seed, tried, message))
  tried = tried + 1
end
assert(accepted > 0)
print(("seed %d: %d saves tried, %d accepted"):format(seed, tried, accepted))
