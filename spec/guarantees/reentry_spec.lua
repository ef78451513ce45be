-- Finalizers get their turn in host/finalizers.lua.
local meddler = require "spec.support.meddler"
local process = require "spec.support.process"
local support = require "spec.support"
local nothing, on_collect = support.nothing, support.on_collect

-- Lua 5.3 at its most eager walks the whole heap, busted's included, for each allocation.
local ROUNDS = _VERSION == "Lua 5.3" and 25 or 150

describe("re-entry", function()
  local s, g, books
  before_each(function()
    s = support.scheduler()
    books = meddler(s, support.random(3))
    g = books.group
  end)

  local function meddle() books:act() end

  local function count_errors() return s:stats().errors end

  local function with_eager_collector(mode, body)
    local restore = support.collect_eagerly(mode)
    local ok, message = pcall(body)
    restore()
    assert(ok, message)
  end

  for _, mode in ipairs(support.collector_modes) do
    describe("with the " .. mode .. " collector at its most #eager:", function()
      local function repeatedly(action)
        with_eager_collector(mode, function()
          for _ = 1, ROUNDS do
            action()
            meddle()
          end
        end)
      end

      it("from __call, __tostring and the error handler", function()
        local object = setmetatable({}, {
          __call = function(self)
            meddle()
            error(self)
          end,
          __tostring = function() return tostring((meddle())) end,
        })
        s:on_error(function(err)
          books.broken = err ~= object and err or books.broken
          return tostring(err), meddle()
        end)
        repeatedly(function()
          s:add(1, object)
          books.added = books.added + 1
        end)
        books:balance(count_errors)
      end)

      it("from __close #close", function()
        local body = assert(load "local resource <close> = ... require('timer').sleep(1e9)")
        local resource = setmetatable({}, { __close = meddle })
        repeatedly(function()
          local task = g:spawn(body, resource)
          books.added = books.added + 1
          books:count_cancelled(task:cancel() and 1 or 0)
        end)
        books:balance()
      end)

      it("from debug hooks", function()
        repeatedly(function()
          debug.sethook(function() return books.random(8) == 1 and meddle() end, "cr")
          meddle()
          debug.sethook()
        end)
        books:balance()
      end)
    end)
  end

  it("a stack overflow in a callback is one more error", function()
    local errors = support.errors(s)
    local function endless() return endless() + 1 end
    s:add(1, endless)
    books:balance()
    support.contains(errors[1].err, "stack overflow")
  end)

  it("so is a chain of schedulers too deep for the C stack #c_stack", function()
    local function nest()
      local inner = support.scheduler()
      inner:add(0, nest)
      inner:trigger()
    end
    assert.is_false(pcall(nest))
  end)

  it("a watchdog's hook can end a callback that hangs #count_hook", function()
    local errors = support.errors(s)
    s:add(1, function()
      debug.sethook(function()
        debug.sethook()
        error "too slow"
      end, "", 1000)
      repeat
      until false
    end)
    books:balance()
    support.contains(errors[1].err, "too slow")
  end)

  it("a wrong userdata as self is refused by every method", function()
    local objects = { s, g, s:cooldown(5), io.stdout }
    for position = 1, 3 do
      for _, method in pairs(debug.getmetatable(objects[position]).__index) do
        for other, wrong in ipairs(objects) do
          if other ~= position then
            support.refuses(" expected, got userdata", function() method(wrong, 1, nothing) end)
          end
        end
      end
    end
  end)

  it("a group keeps its scheduler working", function()
    local function orphan() return support.scheduler():group() end
    g = orphan()
    support.collect()
    g:add(1, nothing)
    assert.same({ 1, 1 }, { g:count(), g:clear() })
  end)

  it("an owner's finalizer can clear a group that was dropped with it", function()
    local function drop()
      local own
      on_collect(function() books.cancelled = own:clear() end)
      own = s:group()
      own:add(5, nothing)
    end
    drop()
    support.collect()
    assert.same({ 1, 0 }, { books.cancelled, s:count() })
  end)

  it("a script cannot reach a finalizer", function()
    for _, object in ipairs { s, g, s:cooldown(5) } do
      assert.is_string(getmetatable(object))
      assert.is_nil(object.__gc)
    end
  end)

  it("a finalizer that the debug library runs early leaves all safe and empty", function()
    local id = g:add(1, function()
      debug.getmetatable(s).__gc(s)
      debug.getmetatable(s).__gc(s)
    end, true)
    s:add(1, error)
    assert.equal(1, s:advance(10))
    assert.same(
      { false, 0, 0, false, 0, {} },
      { s:cancel(id), s:clear(), g:clear(), g:pause(), g:count(), s:list() }
    )
    support.refuses("scheduler is closed", function() s:add(1, nothing) end)
    support.refuses("scheduler is closed", function() s:at(2e9, nothing) end)
    support.refuses("scheduler is closed", function() s:group() end)
    support.refuses("group is closed", function() g:group() end)
  end)

  it("a finalizer that runs after the scheduler's can still call it #process #table_gc", function()
    local source = [[
      local timer, id, group
      keep = setmetatable({}, { __gc = function()
        print(timer.cancel(id), group:clear(), timer.trigger(), pcall(timer.add, 1, print))
      end })
      timer = require "timer"
      id, group = timer.add(0, error), timer.group()
    ]]
    local output = process.check(process.LUA .. " -e " .. process.quote(source))
    assert.equal("false\t0\t0\tfalse\tthe scheduler is closed\n", output)
  end)

  it("a state closes cleanly with timers still in dropped groups #process", function()
    local script = "timer.group():group():add(5, print) collectgarbage()"
    assert.equal("", process.lua(script))
  end)

  it("os.exit can close the state from a callback or a task #process", function()
    for _, call in ipairs { "add(0, os.exit, false, 0, true)", "spawn(os.exit, 0, true)" } do
      assert.equal("", process.lua("timer.add(1, error) timer.group():" .. call .. " timer.run()"))
    end
  end)
end)
