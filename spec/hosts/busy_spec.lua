-- Calls that have begun and not ended, under a host whose coroutines the spec resumes by hand.
local support = require "spec.support"
local timer = require "timer"

describe("a blocked call", function()
  local s, log, note, detach, owner
  local function start(body, ...)
    local thread = coroutine.create(function(...) body(...) end)
    assert(coroutine.resume(thread, ...))
    return thread
  end
  local function trigger() s:trigger() end
  local function waits_in_the_game()
    coroutine.yield()
    return true
  end
  local function saved_with(method)
    local group = support.scheduler():group(owner)
    group:set("job", 10, method)
    group:set("later", 20, "note")
    return group:save()
  end

  before_each(function()
    s, log, note = support.scheduler(), support.journal()
    detach = require("timer.host").attach(s, { alarm = support.nothing })
    owner = { wait = function() return not waits_in_the_game() end, note = note "later" }
  end)
  after_each(function() detach() end)

  it("counts in its scheduler and the groups around it, wherever they move", function()
    local outer, other = s:group(owner), s:group()
    local inner = outer:group()
    inner:add(0, "wait")
    local callback = start(trigger)
    local task = start(function() outer:spawn(waits_in_the_game) end)
    assert.same({ 2, 2, 1, 0 }, { s:busy(), outer:busy(), inner:busy(), other:busy() })
    inner:move(other)
    inner:clear()
    assert.same({ 2, 1, 1 }, { s:busy(), outer:busy(), other:busy() })
    coroutine.resume(callback)
    coroutine.resume(task)
    assert.same({ 0, 0, 0, {} }, { s:busy(), outer:busy(), other:busy(), s:blocked() })
  end)

  it("does not count for itself, and a sleeping task is not one", function()
    local group = s:group(owner)
    function owner.ask() log[#log + 1] = s:busy() + group:busy() + #s:blocked() end
    group:transient():spawn(timer.sleep, 100)
    group:add(0, "ask")
    start(trigger)
    start(function() group:restore(saved_with "ask", { away = 10 }) end)
    assert.same({ 0, 0 }, log)
  end)

  it("is listed, oldest first, with where it waits", function()
    local id = s:group(owner):set("save", 0, "wait")
    local threads = { start(trigger) }
    threads[2] = start(function() s:group(owner):restore(saved_with "wait", { away = 50 }) end)
    threads[3] = start(function() s:spawn(waits_in_the_game) end)
    local rows = s:blocked()
    assert.same(
      { 3, id, "wait", "save", "job" },
      { #rows, rows[1].id, rows[1].name, rows[1].key, rows[2].key }
    )
    assert.is_true(rows[1].ms > rows[2].ms and rows[2].ms > rows[3].ms)
    for index, row in ipairs(rows) do
      support.contains(
        row.traceback,
        "busy_spec.lua:" .. debug.getinfo(waits_in_the_game).linedefined + 1
      )
      assert(coroutine.resume(threads[index]))
    end
  end)

  it("of a restore runs on the caller's coroutine, and no other sees it", function()
    function owner.look()
      log[1] = coroutine.running()
      coroutine.yield()
      log[2] = s:current() ~= nil
    end
    local thread = start(function() s:group(owner):restore(saved_with "look", { away = 10 }) end)
    assert.is_nil(s:current())
    coroutine.resume(thread)
    assert.same({ coroutine.isyieldable ~= nil, true }, { log[1] == thread, log[2] })
  end)

  describe("whose coroutine is closed #close", function()
    before_each(function()
      local source =
        "local resource = ... return function() local _ <close> = resource coroutine.yield() end"
      owner.hold = assert(load(source))(setmetatable({}, { __close = note "closed" }))
    end)

    it("ends at once, and holds up no other timer", function()
      s:add(0, owner.hold)
      s:add(0, note "next")
      assert(coroutine.close(start(trigger)))
      assert.same({ 0, 1, { "closed", "next" } }, { s:busy(), s:trigger(), log })
    end)

    it("ends its restore, whose other calls are then overdue", function()
      local group = s:group(owner)
      assert(coroutine.close(start(group.restore, group, saved_with "hold", { away = 50 })))
      assert.same({ 0, 1, { "closed", "later" } }, { group:busy(), s:trigger(), log })
    end)

    it("ends its task", function()
      assert(coroutine.close(start(s.spawn, s, owner.hold)))
      assert.same({ 0, 0, { "closed" } }, { s:busy(), s:count(), log })
    end)
  end)
end)
