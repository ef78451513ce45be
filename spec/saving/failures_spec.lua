-- A callback that raises in a saved group is kept, and never runs again by itself.
local new_world = require "spec.support.owner"
local support = require "spec.support"
local nothing, pack, refuses = support.nothing, support.pack, support.refuses

local DAY = 86400

describe("a callback that fails", function()
  local w, errors
  local function start(seconds)
    w:start(seconds)
    errors = support.errors(w.s)
  end
  local function come_back(seconds, options)
    local saved = require("cjson").decode(require("cjson").encode(w.g:save()))
    start(seconds)
    return w.g:restore(saved, options)
  end
  local function field(name, group)
    local list = {}
    for index, row in ipairs((group or w.g):failures()) do
      list[index] = row[name]
    end
    return list
  end

  before_each(function()
    w = new_world()
    function w.owner.fail(_, text) error(type(text) == "string" and text or "failed", 0) end
    start(0)
    w.g:save()
  end)

  it("in a restore is counted, reported and kept, and runs again only when it is added", function()
    function w.owner.finish(_, building) w.log[1] = building.name:upper() end
    w.g:set_group("works"):set("build", 1500.5, "finish", false, "farm", nil)
    w.g:add(5000, "count")
    assert.same({ 2, true, 1 }, { come_back(DAY) })
    local error_text = errors[1].err
    assert.equal(2, select("#", come_back(2 * DAY)))
    local expected = {
      group = w.g:set_group "works",
      key = "build",
      method = "finish",
      arguments = pack("farm", nil),
      when = w.NOON + 1.501,
      count = 1,
      error = error_text,
    }
    assert.same(
      { { expected }, 0, 0 },
      { w.g:failures(), w.g:count(), w.g:clear(), w.g:save().due }
    )
    function w.owner.finish(_, name) w.log[1] = name end
    for _, failure in ipairs(w.g:failures(true)) do
      failure.group:add(
        0,
        failure.method,
        false,
        support.unpack(failure.arguments, 1, failure.arguments.n)
      )
    end
    w.s:trigger()
    assert.same({ { "farm" }, {} }, { w.log, w.g:failures(), w.g:save().failures })
  end)

  local endings = {
    ["leaves its timer alone"] = nothing,
    ["cancels its timer"] = function() w.s:cancel((w.s:current())) end,
    ["replaces its timer"] = function() w.g:set("key", 9e9, "count", false, "other") end,
    ["clears its group"] = function() w.g:clear() end,
    ["renames its timer"] = function() w.s:reset(w.s:current(), 9e9, { name = "new" }) end,
  }
  local function hosted(body)
    local detach = require("timer.host").attach(w.s, { alarm = nothing })
    local thread = coroutine.create(body)
    w.block = coroutine.yield
    repeat
      assert(coroutine.resume(thread))
    until coroutine.status(thread) == "dead"
    w.block = nil
    detach()
  end
  local function restore()
    local saved = w.g:save()
    w.g:clear()
    w.g:restore(saved, { away = 10 })
  end
  local drivers = {
    ["a trigger"] = function() w.s:advance(10) end,
    ["a restore"] = restore,
    ["a blocked trigger"] = function()
      hosted(function() w.s:advance(10) end)
    end,
    ["a blocked restore"] = function() hosted(restore) end,
  }
  for ending, finish in pairs(endings) do
    for driver, drive in pairs(drivers) do
      it(("keeps its arguments if it %s in %s"):format(ending, driver), function()
        for index, given in ipairs {
          pack(),
          pack(nil),
          pack(false, { 1 }, nil),
          pack(1, nil, 3, { 4 }, nil),
        } do
          for _, options in ipairs { false, { name = "named" } } do
            function w.owner.act()
              local block = w.block or nothing
              local _ = index % 2 == 0 and block()
              finish()
              block()
              error "failed"
            end
            w.g:set("key", 5, "act", options, support.unpack(given, 1, given.n))
            drive()
            local rows = w.g:failures(true)
            assert.same(
              { 1, "key", "act", given },
              { #rows, rows[1].key, rows[1].method, rows[1].arguments }
            )
          end
        end
      end)
    end
  end

  it("after it has removed its own group is kept by the group that had that", function()
    function w.owner.finish()
      w.g:set_group("jobs"):set_group(1, false)
      error "failed"
    end
    w.g:set_group("jobs"):set_group(1):add(5, "finish", false, "farm")
    w.s:advance(5)
    w.g:set_group("jobs"):set_group(1):add(5, "finish", false, "wall")
    assert.same({ 1, true, 1 }, { come_back(1) })
    assert.same(
      { { pack "farm", pack "wall" }, w.g:set_group "jobs" },
      { field "arguments", field("group")[2] }
    )
  end)

  it("is only reported if its timer ended before the scheduler's first save", function()
    start(0)
    function w.owner.leave()
      w.g:clear()
      w.g:save()
      error("failed", 0)
    end
    w.g:add(5, "leave", false, "argument")
    w.s:advance(5)
    assert.same({ 1, "failed", {} }, { #errors, errors[1].err, w.g:failures() })
  end)

  it("keeps no argument alive that it did not fail with", function()
    local watched = support.weak()
    function w.owner.again(_, job)
      watched[1] = job
      w.g:set("key", 9e9, "count")
    end
    w.g:set("key", 5, "again", false, {})
    w.s:advance(5)
    support.collect()
    assert.is_nil(watched[1])
  end)

  it("is kept for a date, a cron's last call and a method that has gone", function()
    w.owner.gone = nothing
    w.g:at(w.NOON + 1, "fail", "date")
    w.g:set_cron(7, { "*/2 * * * * *", to = w.NOON + 2 }, "fail", "cron")
    w.g:add(3000, "gone")
    w.owner.gone = nil
    w.s:advance(5000)
    assert.same({ 0, true }, { come_back(10) })
    assert.same(
      { { "fail", "fail", "gone" }, { w.NOON + 1, w.NOON + 2, w.NOON + 3 } },
      { field "method", field "when" }
    )
    assert.same({ nil, 7 }, field "key")
  end)

  it("shares a row with those of the same timer, across saves", function()
    w.g:set("tick", 1000, "fail", { catchup = true }, { a = 1, b = { 2 }, c = 3, d = 4 })
    w.s:advance(2000)
    w.g:add(0, "fail", false, { a = 1, b = { 2 }, c = 3, d = 4 })
    w.g:set_group("a"):set("tick", 0, "fail", false, { a = 1, b = { 2 }, c = 3, d = 4 })
    w.s:trigger()
    assert.same({ 3, true, 3 }, { come_back(5) })
    w.g:set("tick", 0, "fail", false, { d = 4, c = 3, b = { 2 }, a = 1 })
    w.s:trigger()
    w.g:set("tick", 0, "fail", false, { d = 4, c = 3, b = { "2" }, a = 1 })
    w.s:trigger()
    assert.same({ { 6, 1, 1, 1 }, w.NOON + 1 }, { field "count", field("when")[1] })
    assert.equal(1, #w.g:set_group("a"):failures())
  end)

  it("has its error as text of at most 1,000 bytes, whatever was raised", function()
    local raised =
      { "a" .. ("\195\169"):rep(600), "\255\0", setmetatable({}, { __tostring = error }), 5 }
    function w.owner.raise(_, index) error(raised[index], 0) end
    for index = 1, #raised do
      w.g:add(index, "raise", false, index)
    end
    come_back(1)
    come_back(1)
    assert.same(
      { raised[1]:sub(1, 999), "\255\0", "(error object is a table value)", "5" },
      field "error"
    )
  end)

  it("leaves out what it put in its arguments that cannot be saved, and gives copies", function()
    function w.owner.spoil(_, job)
      job.owner, job.steps[2], job.self = w.owner.spoil, 0 / 0, job
      error "failed"
    end
    w.g:add(5, "spoil", false, { id = 7, steps = { 1 } })
    w.s:advance(5)
    w.g:failures()[1].arguments[1].id = print
    come_back(1)
    assert.same({ pack { id = 7, steps = { 1 } } }, field "arguments")
  end)

  it("has nil for a whole argument that it has made impossible to save", function()
    function w.owner.spoil(_, _, job)
      setmetatable(job, { __index = w.owner })
      error "failed"
    end
    w.g:add(5, "spoil", false, "before", { id = 7 }, "after")
    w.s:advance(5)
    come_back(1)
    assert.same({ pack("before", nil, "after") }, field "arguments")
  end)

  it("has nil for an argument that it has filled past the limit, and soon #once", function()
    function w.owner.spoil(_, job)
      local inner = job
      for _ = 1, 30 do -- a copy of this would have 2^30 tables
        local shared = {}
        inner.left, inner.right, inner = shared, shared, shared
      end
      error "failed"
    end
    w.g:add(5, "spoil", false, {})
    w.s:advance(5)
    come_back(1)
    assert.same({ pack(nil) }, field "arguments")
  end)

  it("is not kept where nothing is saved, and is kept before a handler raises", function()
    local unsaved = w.s:group(w.owner)
    unsaved:add(5, "fail")
    w.g:transient():add(5, "fail")
    w.s:advance(5)
    assert.same({ 2, {}, {} }, { #errors, unsaved:failures(), w.g:transient():failures() })
    w.s:on_error(function() error(#w.g:failures() .. " kept", 0) end)
    w.g:add(5, "fail")
    assert.has_error(function() w.s:advance(5) end, "1 kept")
    refuses("boolean expected", function() w.g:failures "take" end)
  end)

  it("is replaced by a restore, and goes with its group", function()
    local before, buyer = w.g:save(), w.s:group(w.owner)
    w.g:add(5, "fail", false, "own")
    w.g:set_group("sword"):add(5, "fail", false, "sold")
    w.g:set_group("shield"):add(5, "fail", false, "removed")
    w.s:advance(5)
    w.g:set_group("sword"):move(buyer)
    w.g:set_group("shield", false)
    assert.same({ { "own" }, { "sold" } }, { field "error", field("error", buyer) })
    w.g:restore(before)
    assert.same({}, w.g:failures())
  end)

  it("is left out of a save 180 days after it last failed, however long ago it was due", function()
    w.g:add(5, "fail", false, "old")
    w.s:advance(5)
    w.g:add(5, "fail", false, "offline")
    come_back(180 * DAY)
    come_back(180 * DAY + 1)
    assert.same({ "old", "offline" }, field "error")
    come_back(360 * DAY)
    assert.same({ "offline" }, field "error")
  end)

  it("is only reported once its owner has 10,000 rows", function()
    local function fail(group, first, last)
      for number = first, last do
        group:add(0, "fail", false, number)
      end
      w.s:trigger()
      return #w.g:failures()
    end
    fail(w.g:set_group "a", 1, 3)
    fail(w.g, 1, 1)
    local saved = w.g:save()
    for number = 2, 9995 do
      local record = { method = "fail", when = w.NOON, last = w.NOON, count = 1, error = "" }
      saved.failures[number + 3], record.arguments = record, { 1, "integer", number }
    end
    saved.failure_count = #saved.failures
    start(0)
    w.g:restore(saved)
    assert.same({ 10000, 5, 2 }, { fail(w.g, 9995, 9999), #errors, w.g:failures()[9998].count })
    w.g:set_group("a"):move()
    assert.equal(10000, fail(w.g:set_group "b", 1, 5))
    w.g:set_group("b", false)
    assert.equal(9998, fail(w.g, 0, 0))
  end)
end)
