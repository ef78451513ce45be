-- Restores that block, nest and run out of memory, while their own calls and other coroutines do
-- anything to the owners. The invariants must hold throughout, and no timer may be lost.
local timer = require "timer"

local random = require "spec.support.random"(7)
local NOON, KEYS = 1798200000, { "a", "b", "c", 1 }

local function pick(list) return list[random(#list)] end

local s, groups, cooldowns, logins, saved, depth
local owner, actions = {}, {}

local function act()
  local group = pick(groups)
  local ok, message = pcall(pick(actions), group, pick(KEYS), ({ 0, 1, 40, 700, 90000 })[random(5)])
  if
    not ok
    and not message:find "being restored"
    and not message:find "is saved"
    and not message:find "must stay"
  then
    error(message, 0)
  end
end

function owner.call()
  for _ = 1, s:count() < 60 and random(3) or 1 do
    act()
  end
  if random(3) == 1 and coroutine.isyieldable() then
    coroutine.yield()
  end
end

local function restore()
  local group = random(4) == 1 and pick(groups) or pick(groups):transient():group()
  groups[#groups + 1] = group
  local ok, message =
    pcall(group.restore, group, saved, { away = random(3000), calls = random(30) })
  assert(
    ok
      or message:find "already"
      or message:find "memory"
      or message:find "closed"
      or message:find "nested"
      or message:find "be saved"
      or message:find "is saved",
    message
  )
end

local function add(action) actions[#actions + 1] = action end
add(function(group, key, ms) group:set(key, ms, "call") end)
add(
  function(group, key, ms) group:set(key, ms, "call", { every = 300, catchup = random(2) == 1 }) end
)
add(function(group, key, ms) group:set_at(key, group:when() + ms / 1000, "call") end)
add(function(group, key) group:set_cron(key, { "* * * * * *", catchup = true }, "call") end)
add(function(group, key, ms) group:shorten(key, ms - 400) end)
add(function(group, key) group:cancel(key) end)
add(function(group, key) s:pause(group:find(key)) end)
add(function(group, key) s:resume(group:find(key)) end)
add(function(group) group:speed(pick { 1, 2, 0.3 }) end)
add(function(group) return random(3) == 1 and group:pause() or group:resume() end)
add(
  function(group)
    pcall(group.move, group, random(3) > 1 and pick(groups) or nil, random(2) == 1 and pick(KEYS))
  end
)
add(function(group, key) groups[#groups + 1] = group:set_group(key) end)
add(function(group, key) group:set_group(key, false) end)
add(function(group, key, ms) table.insert(cooldowns, group:set_cooldown(key, ms + 1, 2)) end)
add(function() pick(cooldowns):try() end)
add(function(_, _, ms) assert(pick(cooldowns):debt(ms) == ms) end)
add(function(group) assert(#group:list() == group:count() and group:busy() >= 0) end)
add(function(group)
  local taken = group:save { force = true }
  saved = taken.count > 1 and taken.count < 30 and taken or saved
end)
add(function()
  if depth < 2 then
    depth = depth + 1
    coroutine.wrap(function() pcall(act) end)()
    restore()
    depth = depth - 1
  end
end)

local function step()
  local roll, index = random(8), random(#logins + 1)
  if roll == 1 then
    s:skip(random(200))
    s:trigger { calls = 5 }
  elseif roll == 2 then
    act()
  elseif not logins[index] then
    logins[index] = coroutine.create(restore)
  elseif random(30) == 1 then
    coroutine.close(table.remove(logins, index))
  elseif not coroutine.resume(logins[index]) or coroutine.status(logins[index]) == "dead" then
    table.remove(logins, index)
  end
end

local function begin_world()
  s = timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }
  s:walltime(NOON)
  groups, logins, depth = { s:group(owner) }, {}, 0
  cooldowns = { groups[1]:set_cooldown("a", 500) }
  for index, key in ipairs(KEYS) do
    groups[1]:set_group(key):set(key, index * 100, "call", { catchup = true, times = 3 })
    groups[1]:set_group(key):set_at("b", NOON + index / 3, "call")
  end
  saved = groups[1]:save()
  return require("timer.host").attach(s, { alarm = function() end })
end

local calls = 0
for world = 1, 150 do
  local detach, broken = begin_world(), nil
  s:on_error(function(err, traceback)
    local is_expected = err:find "memory" or err:find "closed" or err:find "nested"
    broken = broken or not is_expected and err .. traceback
  end)
  for _ = 1, 150 do
    host.fail(world % 3 == 0 and random(60) or 1 << 40, true)
    local ok, message = pcall(step)
    assert(host.recover() or ok or message:find "nested", message)
    host.check(s)
  end
  calls = calls + s:stats().fired
  if world % 5 == 0 then
    s:close()
    local ok, result = pcall(groups[1].save, pick(groups), { force = true })
    assert((ok and result.count == 0 or result:find "must stay") and pick(cooldowns):charges() >= 0)
  end
  for _, login in ipairs(logins) do
    coroutine.resume(login)
    coroutine.close(login)
  end
  collectgarbage()
  host.check(s)
  assert(not broken, broken)
  assert(#s:list() == s:count() and s:count() == s:clear() and s:busy() == 0)
  detach()
  s:close() -- Lua would skip its finalizer if that came while memory is refused
end
assert(calls > 10000, calls)
