-- A hot reloader walks the heap, the module's own tables too, and puts new values in the place of
-- old ones. The module keeps addresses of those, and the sanitizers see if it reads through one.
local support = require "spec.support"

-- Enough for the module to share values, and to fetch owners ahead of their calls.
local OWNERS = 4000

local function replace_user_values(object, visit)
  if _VERSION == "Lua 5.1" then
    debug.setfenv(object, visit(debug.getfenv(object)))
  elseif _VERSION == "Lua 5.3" then
    debug.setuservalue(object, visit(debug.getuservalue(object)))
  else
    for position = 1, 3 do
      debug.setuservalue(object, visit((debug.getuservalue(object, position))), position)
    end
  end
end

-- Replaces each value that the scheduler leads to by `replace(value)`, unless that is nil. On 5.1,
-- a userdata with no fields leads to `_G` or `package`. Those are the test runner's, and must stay.
local function reload(scheduler, replace)
  local seen, waiting = { [scheduler] = true, [_G] = true, [package] = true }, { scheduler }
  local function visit(value)
    local new = replace(value)
    if not new and (type(value) == "table" or type(value) == "userdata") and not seen[value] then
      seen[value], waiting[#waiting + 1] = true, value
    end
    return new or value
  end
  while waiting[1] do
    local object = table.remove(waiting)
    if type(object) == "userdata" then
      replace_user_values(object, visit)
    else
      for key, value in pairs(object) do
        object[key] = visit(value)
      end
    end
  end
end

describe("after a hot reloader has replaced", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("the owners, their timers call the new ones", function()
    local calls, groups, watched = { 0, 0, 0 }, {}, support.weak()
    local function think(owner) calls[owner.version] = calls[owner.version] + 1 end
    for index = 1, OWNERS do
      watched[index] = { version = 1, think = think }
      groups[index] = s:group(watched[index], index % 3 == 0 and { think = think } or nil)
      groups[index]:set("think", 1 + index % 100, "think", { every = 100 })
      groups[index]:set("idle", 1e6, "think")
    end
    for version = 2, 3 do
      s:advance(100)
      reload(s, function(value)
        local is_owner = type(value) == "table" and rawget(value, "version")
        return is_owner and { version = version, think = think } or nil
      end)
      support.collect()
    end
    assert.is_nil(next(watched))
    s:skip(100)
    s:trigger()
    assert.same({ OWNERS, OWNERS, OWNERS }, calls)
    assert.equal(3, s:owner(groups[1]:set("idle", 5, "think")).version)
  end)

  it("keys and names by equal strings, they still name the same things", function()
    local function long(text) return ("long "):rep(10) .. text end
    local right_calls, groups = 0, {}
    local owner = setmetatable({}, {
      __index = function(_, name)
        local ending = name:match "%S*$"
        return function(_, expected) right_calls = right_calls + (ending == expected and 1 or 0) end
      end,
    })
    local function set_all(key, ending)
      local name = long(ending)
      for index = 1, OWNERS do
        groups[index] = groups[index] or s:group(owner)
        groups[index]:set(key, 10, name, false, ending)
      end
    end
    set_all(long "key", "n1000")
    local replaced = 0
    reload(s, function(value)
      local is_long = type(value) == "string" and #value > 50
      replaced = replaced + (is_long and 1 or 0)
      return is_long and value:lower()
    end)
    assert.is_true(replaced > 0)
    support.collect()
    for number = 1001, 1200 do -- one of these may get the address that the old name had
      s:group(owner):set(long "kez", 10, long("n" .. number), false, "n" .. number)
    end
    assert.same({ 10, nil }, { groups[OWNERS]:remaining(long "key"), groups[1]:find(long "kez") })
    set_all(long "key", "n2000")
    assert.same({ OWNERS + 200, OWNERS + 200 }, { s:advance(10), right_calls })
  end)

  it("a function that many timers share", function()
    local own, wrong, replaced = support.scheduler(), 0, 0
    local old = function() return own end
    for _ = 1, 60 do
      own:add(1, old)
    end
    local function replace(value, seen)
      for key, item in pairs(not seen[value] and value or {}) do
        seen[value] = true
        if item == old then
          value[key] = function() replaced = replaced + 1 end
        elseif type(item) == "table" then
          replace(item, seen)
        end
      end
    end
    replace(require("timer.core").schedulers[own], {})
    local function check(expected, given) wrong = wrong + (expected == given and 0 or 1) end
    own:add(1, old)
    old = nil
    own:advance(0)
    support.collect()
    for number = 1, 20000 do
      own:add(2, function(given) check(number, given) end, false, number)
    end
    assert.same({ 20061, 0, 60 }, { own:advance(2), wrong, replaced })
  end)
end)
