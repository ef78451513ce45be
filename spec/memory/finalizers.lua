-- Finalizers that call the module, in a state so small that an eager collector runs them inside
-- nearly every call that allocates.
local meddler = require "spec.support.meddler"
local random = require "spec.support.random"(1)
local timer = require "timer"

local function new_scheduler()
  local s = timer.new { speed = 0, queue = os.getenv "TIMER_QUEUE" }
  s:on_error(function(err) error(err, 0) end)
  return s
end

local function collect_eagerly(mode)
  collectgarbage(mode, 1, mode == "incremental" and 1000 or 100, 40)
  collectgarbage()
end

for _, mode in ipairs { "incremental", "generational" } do
  local inside, books = 0, nil
  local events = {}
  function events.__gc()
    local caller = debug.getinfo(2, "f").func
    if books then
      inside = inside + ((caller == books.s.add or caller == books.group.add) and 1 or 0)
      books:act(random(2) == 1 and "add" or nil)
      setmetatable({}, events)
    end
  end
  books = meddler(new_scheduler(), random)
  setmetatable({}, events)
  collect_eagerly(mode)
  for _ = 1, 150 do
    books = meddler(new_scheduler(), random)
    for _ = 1, 20 do
      books:act()
    end
    books:balance()
    host.check(books.s)
  end
  books = nil
  assert(inside > 20, "too few finalizers ran inside add")
end

-- The narrowest race: while `add` makes a page, a finalizer gives its function's cell to another.
local s, calls, rivals = new_scheduler(), {}, {}
local function mine() calls.mine = true end
for index = 1, 3000 do
  rivals[index] = function() return index end
end
local first, second = s:add(1, mine), s:add(1, mine)
local race = {}
function race.__gc()
  if debug.getinfo(2, "f").func ~= s.add then
    return setmetatable({}, race)
  end
  calls.raced = s:cancel(first) and s:cancel(second)
  for _, rival in ipairs(rivals) do
    s:add(9, rival)
    s:add(9, rival)
  end
end
collect_eagerly "incremental"
setmetatable({}, race)
s:add(1, mine, false, "two arguments", "need a wider page")
s:advance(1)
assert(calls.raced and calls.mine)
