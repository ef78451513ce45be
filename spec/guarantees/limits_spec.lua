local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

describe("limits:", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("4,096 arguments", function()
    local got
    local function count(...) got = select("#", ...) end
    s:add(1, count, false, support.unpack({}, 1, 4096))
    s:advance(1)
    assert.equal(4096, got)
    refuses("limit is 4096", function() s:add(1, count, false, support.unpack({}, 1, 4097)) end)
    refuses("limit is 4096", function() s:cron("@daily", count, support.unpack({}, 1, 4097)) end)
  end)

  it("a name of 1,000 bytes", function()
    assert.equal(1000, #s:info(s:add(1, nothing, { name = ("n"):rep(1000) })).name)
    refuses("limit of 1000", function() s:add(1, nothing, { name = ("n"):rep(1001) }) end)
  end)

  it("a speed of a million", function()
    s:speed(1e6)
    refuses("limit of 1000000", function() s:speed(1e6 + 1) end)
  end)

  it("a clock of 250 years, where it stays", function()
    s:skip(250 * support.YEAR - 1)
    s:add(100 * support.YEAR, nothing, true)
    refuses("limit of 250 years", function() s:advance(1.001) end)
    refuses("limit of 250 years", function() timer.new { now = 250 * support.YEAR + 1 } end)
    s:add(1, function() s:skip(0) end)
    assert.equal(1, s:advance(1))
    s:speed(1e6)
    assert.same({ 0, 250 * support.YEAR }, { s:trigger(), s:now() })
  end)

  it("refusals need little memory or time #process #capped", function()
    local script = [[
      local huge = ("7"):rep(2e7)
      for _, call in ipairs {
        function() timer.add(1, print, { name = huge }) end,
        function() timer.add(1, print, { [huge] = 1 }) end,
        function() timer.cron(huge, print) end,
        function() timer.advance(1e300) end,
        function() local g = timer.group() while true do g = g:group() end end,
      } do
        local ok, message = pcall(call)
        assert(not ok and #message < 300 and not message:find "memory", message)
      end
      local ok, message = pcall(function() while true do timer.add(1e6, print) end end)
      local count = timer.count()
      assert(timer.clear() == count and count > 1e6)
      io.write(message)
    ]]
    assert.equal("not enough memory", process.lua(script, "ulimit -v 200000; ulimit -t 20;"))
  end)

  describe("the default handler #process", function()
    it("treats names and errors as text", function()
      local script = 'timer.add(0, error, { name = "%s%n%d" }, "100%s %q", 0) timer.trigger()'
      support.contains(process.lua(script), "timer '%s%n%d' failed: 100%s %q\n")
    end)

    local function reports(output) return select(2, output:gsub(" failed: ", "")) end

    it("does not flood, nor hide another failure, and stats counts them all", function()
      local output = process.lua [[
        timer.speed(0)
        timer.add(1, function() error("again at " .. timer.now()) end, true)
        timer.add(900, function() error "something else" end)
        timer.advance(1000)
        assert(timer.stats().errors == 1001)
      ]]
      assert.equal(6, reports(output))
      support.contains(output, "something else")
      support.contains(output, "hiding repeated errors")
    end)

    it("has a limit for all places together, and says later how many it hid", function()
      local output = process.lua [[
        for line = 1, 80 do
          timer.add(0, (loadstring or load)(("\n"):rep(line) .. "error 'failed'"))
        end
        timer.trigger()
        local core = require "timer.core"
        local later = core.real_ms() + 10000
        function core.real_ms() return later end
        timer.add(0, error)
        timer.trigger()
      ]]
      assert.equal(51, reports(output))
      support.contains(output, "30 more errors were not shown")
    end)
  end)
end)
