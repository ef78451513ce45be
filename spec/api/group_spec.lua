local support = require "spec.support"
local nothing, refuses = support.nothing, support.refuses

describe("groups", function()
  local s, g, log, note, times, mark
  before_each(function()
    s = support.scheduler()
    g = s:group()
    log, note = support.journal()
    times, mark = support.stopwatch(s)
  end)

  it("give ids that work with the scheduler's calls", function()
    local id = g:add(10, function(text) log[1] = text end, false, "argument")
    assert.is_true(s:cancel(g:add(5, mark)))
    assert.is_true(s:reset(id, 3))
    assert.equal(1, s:advance(10))
    assert.same({ "argument" }, log)
    assert.equal(0, g:count())
  end)

  it("count and clear their own timers and inner ones, and stay usable", function()
    local inner, other = g:group(), s:group()
    g:add(5, mark)
    inner:add(0, mark)
    inner:group():add(5, mark, true)
    other:add(5, note "other")
    assert.same({ 3, 2, 4 }, { g:count(), inner:count(), s:count() })
    assert.equal(3, g:clear())
    inner:add(7, mark)
    s:advance(10)
    assert.same({ { 7 }, { "other" } }, { times, log })
  end)

  it("are emptied by the scheduler's clear", function()
    g:add(5, mark)
    s:clear()
    assert.equal(0, g:count())
  end)

  it("can be cleared by their own callback, which then cannot come back", function()
    g:add(5, function() log = { g:count(), g:clear(), s:reset(s:current(), 1) } end)
    g:add(5, mark)
    assert.equal(1, s:advance(10))
    assert.same({ 1, 1, false }, log)
  end)

  it("clear when they go out of scope #close", function()
    local source = "local g <close> = ... g:add(1, print) error 'leaving'"
    assert.is_false(pcall(assert(load(source)), g))
    assert.equal(0, s:count())
  end)

  describe("when paused", function()
    it("hold their timers, those added or reset meanwhile too", function()
      g:add(10, mark)
      local moved = g:group():add(10, mark)
      s:advance(4)
      assert.same({ true, false }, { g:pause(), g:pause() })
      g:group():group():add(1, mark)
      s:reset(moved, 20)
      assert.is_nil(s:next_due())
      s:advance(996)
      assert.same({ true, false }, { g:resume(), g:resume() })
      s:advance(100)
      assert.same({ 1001, 1006, 1020 }, times)
    end)

    it("leave a timer's own pause, and an inner group's, as they are", function()
      local inner = g:group()
      local own, nested = g:add(1, note "own"), inner:add(1, note "inner")
      g:pause()
      assert.same({ false, true }, { s:resume(nested), s:pause(own) })
      inner:pause()
      g:resume()
      assert.equal(0, s:advance(10))
      g:pause()
      s:resume(own)
      inner:resume()
      assert.equal(0, s:advance(10))
      g:resume()
      assert.equal(2, s:advance(1))
    end)

    it("resume in the order of adding, behind timers armed before", function()
      local first = g:add(50, note "first")
      g:add(10, note "second")
      s:reset(first, 10)
      g:pause()
      s:add(10, note "outside")
      g:resume()
      s:advance(10)
      assert.same({ "outside", "first", "second" }, log)
    end)

    it("hold a timer that was due in the same trigger", function()
      g:add(5, function() g:pause() end)
      g:add(5, mark)
      assert.equal(1, s:advance(10))
      g:resume()
      assert.equal(1, s:trigger())
    end)
  end)

  it("refuse an argument where it would be taken for an id", function()
    local id = g:add(5, mark)
    for _, name in ipairs { "clear", "pause", "resume" } do
      refuses("no argument expected", function() g[name](g, id) end)
    end
    refuses("group expected, got number; call a method with a colon", function() g.add(1, mark) end)
    refuses("#1 to 'add' (number is NaN", function() g:add(0 / 0, mark) end)
    refuses("got no value", function() g:add(1) end)
    assert.equal(1, s:advance(5))
  end)

  it("nest 100 deep, and no more", function()
    local deepest = g
    for _ = 2, 100 do
      deepest = deepest:group()
    end
    refuses("limit of 100", function() deepest:group() end)
    deepest:add(1, mark)
    g:pause()
    assert.equal(0, s:advance(5))
    assert.equal(1, g:clear())
  end)

  it("keep running when dropped, and are freed once empty", function()
    local function fill()
      for _ = 1, 100 do
        g:group():group():add(5, nothing)
      end
      support.collect()
      assert.equal(100, g:count())
      assert.equal(100, s:advance(5))
      support.collect()
      return support.memory(s)
    end
    fill()
    local before = s:stats().bytes
    fill()
    assert.is_true(s:stats().bytes - before < 1000)
  end)

  it("take at most 160 bytes when empty", function()
    local groups = {}
    for index = 1, 4096 do
      groups[index] = false
    end
    local before = support.memory(s)
    for index = 1, #groups do
      groups[index] = s:group()
    end
    assert.is_true((support.memory(s) - before) / #groups <= 160)
  end)

  describe("in memory", function()
    it("are of one class in every scheduler, and keep theirs alive", function()
      local other = require("timer").new({ speed = 0 }):group()
      support.collect()
      assert.is_number(s:group().set(other, "key", 5, support.nothing))
      assert.same({ 1, 0, "timer.group" }, { other:count(), s:count(), getmetatable(other) })
      for _, stranger in ipairs { s, s:cooldown(5), io.stdout, debug.getmetatable(other) } do
        support.refuses("group expected", function() other.set(stranger, "key", 5, print) end)
        support.refuses("group expected", function() other.count(stranger) end)
      end
    end)

    it("have no finalizer", function() assert.is_nil(debug.getmetatable(s:group()).__gc) end)

    it("that are dead cost their parent nothing", function()
      local world, watched = s:group(), support.weak()
      local function churn()
        for _ = 1, 20000 do
          local group = world:group()
          group:add(5, nothing)
          watched[1] = group:clear() == 1 and group
        end
        return support.memory(s)
      end
      assert.near(churn(), churn(), 4096)
      assert.is_nil(watched[1])
    end)

    it("resume older inner groups first, whichever had a timer first", function()
      local outer, inner = s:group(), {}
      for index = 1, 40 do
        inner[index] = outer:group()
      end
      outer:pause()
      for step = 1, 40 do
        inner[step * 7 % 40 + 1]:add(5, note(step * 7 % 40 + 1))
      end
      outer:resume()
      s:advance(5)
      for index = 1, 40 do
        assert.equal(index, log[index])
      end
    end)
  end)

  it("may move once their deep inner groups are gone, and not while those are empty", function()
    local top, other = s:group(), s:group()
    local chain = { top }
    for depth = 2, 100 do
      chain[depth] = chain[depth - 1]:group()
    end
    support.refuses("nested past the limit", function() top:move(other) end)
    for depth = 2, 100 do
      chain[depth] = nil
    end
    support.collect()
    top:move(other)
    top:add(5, support.nothing)
    assert.equal(1, other:count())
  end)

  it("keep the depth of their other inner groups when the tallest moves out", function()
    local top, other, ends = s:group(), s:group():group(), {}
    local branches = { top:group(), top:group() }
    for index, branch in ipairs(branches) do
      ends[index] = branch
      for _ = 1, 99 - index do
        ends[index] = ends[index]:group()
      end
    end
    branches[1]:move()
    support.refuses("nested past the limit", function() top:move(other) end)
    assert.equal(0, ends[2]:count())
  end)
end)
