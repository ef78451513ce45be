-- Random calls to one scheduler, to be made from wherever Lua can run code, with books to show that
-- every timer ran once with its own values, or was cancelled.
local unpack = table.unpack or unpack

local function callback(own, first, ...)
  assert(own.first == first and own.count == select("#", ...) and not own.ran)
  own.ran, own.books.ran = true, own.books.ran + 1
end

local actions = {}

function actions.add(self, s, random)
  local own, owner =
    { books = self, first = {}, count = random(5) - 1 }, random(2) == 1 and s or self.group
  local fn = random(4) > 1 and callback or function(...) callback(...) end
  local options = random(3) == 1 and { name = "named" }
  local id = owner:add(random(300) - 1, fn, options, own, own.first, unpack({}, 1, own.count))
  self.added, self.ids[random(20)] = self.added + 1, id
end

local function sleeper(own, ms)
  require("timer").sleep(ms)
  callback(own, own.first)
end

-- A clear would end a running task without counting it, so with tasks only the group is cleared.
function actions.spawn(self, _, random)
  if not self.with_tasks then
    return
  end
  local own = { books = self, first = {}, count = 0 }
  local task = self.s:spawn(sleeper, own, random(300) - 1)
  self.added = self.added + 1
  return random(4) == 1 and task:wake()
end

function actions.cancel(self, s, random)
  self:count_cancelled(s:cancel(self.ids[random(20)]) and 1 or 0)
end

function actions.rename(self, s, random)
  local id = self.ids[random(20)]
  return id ~= s:current() and s:reset(id, random(300), { name = "renamed" })
end

function actions.clear(self, s, random)
  local owner = random(2) == 1 and not self.with_tasks and s or self.group
  self:count_cancelled(random(10) == 1 and owner:clear() or 0)
end

function actions.make(self, s, random)
  return s:group():group(), s:cooldown(5), s:info(self.ids[random(20)])
end

function actions.own_time(self, s, random)
  return self.group:speed(random(3)), self.group:move(random(2) == 1 and s:group() or nil)
end

-- On a scheduler of its own, since a restore makes calls.
function actions.save(self)
  local owner = { run = function(owner, value) owner.got = value[1] end }
  local group = self.other:group(owner)
  group:set("key", 0, "run", false, { "copied" })
  local saved = group:save()
  assert(group:clear() == 1 and group:restore(saved) == 1 and owner.got == "copied")
end

function actions.look(_, s, random)
  s:profile(random(2) == 1)
  return random(10) == 1 and s:list() and s:summary() and s:stats()
end

function actions.advance(_, s)
  local ok, message = pcall(s.advance, s, 3)
  assert(ok or message:find "nested call", message)
end

local MIX = {
  "add",
  "add",
  "add",
  "add",
  "cancel",
  "rename",
  "clear",
  "make",
  "look",
  "advance",
  "spawn",
  "own_time",
  "save",
}

local Meddler = {}
Meddler.__index = Meddler

-- A method, so that the sum is read after the call that gave `count`, which may have changed it.
function Meddler:count_cancelled(count) self.cancelled = self.cancelled + count end

-- Never raises, as a finalizer's error would be lost.
function Meddler:act(name)
  if not self.over then
    local ok, message = pcall(actions[name or MIX[self.random(#MIX)]], self, self.s, self.random)
    self.broken = not ok and message or self.broken
  end
end

-- `others` is how many of the timers in `added` ran some other callback.
function Meddler:balance(others)
  self.over = true -- first, so that no finalizer cancels the last timer
  actions.add(self, self.s, self.random)
  self.s:advance(1000)
  assert(not self.broken, self.broken)
  assert(self.ran > 0 and self.s:count() == 0)
  assert(self.added == self.ran + self.cancelled + (others and others() or 0), "the books differ")
end

return function(s, random)
  local self =
    { s = s, random = random, group = s:group(), added = 0, ran = 0, cancelled = 0, ids = {} }
  self.other = require("timer").new { speed = 0, queue = "heap" }
  return setmetatable(self, Meddler)
end
