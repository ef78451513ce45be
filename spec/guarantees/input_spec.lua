local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

describe("bad input changes nothing:", function()
  local s, id
  before_each(function()
    s = support.scheduler()
    id = s:add(10, nothing)
  end)
  after_each(function()
    assert.same({ 1, 10, 0, 0 }, { s:count(), s:remaining(id), s:now(), s:speed() })
    assert.equal(1, s:advance(100))
  end)

  it("what is no finite number", function()
    local cases = {
      { 0 / 0, "number is NaN" },
      { math.huge, "number is infinite" },
      { -math.huge, "number is infinite" },
      { "soon", "number expected, got string" },
      { true, "number expected, got boolean" },
    }
    for _, case in ipairs(cases) do
      local value, reason = case[1], case[2]
      refuses("#1 to 'add' (" .. reason, function() s:add(value, nothing) end)
      refuses("#1 to 'add' (" .. reason, function() timer.add(value, nothing) end)
      refuses("#2 to 'reset' (" .. reason, function() s:reset(id, value) end)
      refuses("#1 to 'cancel' (" .. reason, function() s:cancel(value) end)
      refuses(reason, function() s:skip(value) end)
      refuses(reason, function() s:advance(value) end)
      refuses(reason, function() s:speed(value) end)
      refuses("option 'now': " .. reason, function() timer.new { now = value } end)
      refuses(reason, function() timer.tick_diff(1, value) end)
    end
    refuses("number expected, got no value", function() s:reset(id) end)
    refuses("no integer representation", function() s:cancel(1.5) end)
  end)

  it("a time out of range", function()
    local too_long = 100 * support.YEAR + 1
    refuses("past the limit", function() s:add(too_long, nothing) end)
    refuses("past the limit", function() s:add(math.maxinteger or 2 ^ 63, nothing) end)
    refuses("past the limit", function() s:reset(id, 1, too_long) end)
    refuses("period is under 1 ms", function() s:add(0.999, nothing, true) end)
    refuses("period is under 1 ms", function() s:reset(id, 1, 0) end)
    refuses("negative", function() s:skip(-1) end)
    refuses("negative", function() s:advance(-0.001) end)
    refuses("negative", function() s:speed(-1) end)
    refuses("limit of 250 years", function() s:skip(1e300) end)
  end)

  it("a value that cannot be called", function()
    local loop = {}
    setmetatable(loop, { __call = loop })
    for _, value in ipairs { 5, "f", {}, setmetatable({}, { __call = 1 }), loop } do
      refuses("#2 to 'add' (function or callable value", function() s:add(1, value) end)
      refuses("callable", function() s:on_error(value) end)
    end
    refuses("got no value", function() s:add(1) end)
  end)

  it("an argument in the place of `cyclic`", function()
    for _, value in ipairs { 0, 1, "player", nothing, {}, { health = 1 }, io.stdout } do
      refuses("add(ms, fn, false, ...)", function() s:add(5000, nothing, value) end)
    end
  end)

  it("an unknown option", function()
    refuses("unknown option 'sped'", function() timer.new { sped = 2 } end)
    refuses("unknown option (a number key)", function() timer.new { 2 } end)
    refuses("table expected, got number", function() timer.new(2) end)
  end)

  it("an argument to clear", function()
    refuses("no argument expected", function() s:clear(id) end)
    refuses("no argument expected", function() s:clear(nil) end)
  end)

  it("a dot for a colon, or the reverse, in any call", function()
    refuses(
      "#1 to 'add' (call the module's functions with a dot",
      function() timer:add(1, nothing) end
    )
    for name, call in pairs(timer) do
      refuses("with a dot", function() call(timer, 1, nothing) end)
      if s[name] then
        refuses("with a colon", function() s[name](1, nothing) end)
        refuses("with a colon", function() s[name]() end)
      end
    end
  end)

  it("an error names its cause, even with no name for the function or with binary text", function()
    support.contains(select(2, pcall(timer.count, timer)), "with a dot, not a colon")
    refuses("unknown option '<0xFF>'", function() timer.new { ["\255"] = true } end)
    refuses("no method", function() timer.group(require("cjson").null):add(1, "tick") end)
  end)
end)
