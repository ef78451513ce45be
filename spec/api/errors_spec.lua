local process = require "spec.support.process"
local support = require "spec.support"

describe("errors:", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("a deep traceback keeps its first and its last frames", function()
    local errors = support.errors(s)
    local function dive(depth) return depth == 0 and error "deep" or dive(depth - 1) + 1 end
    local function enter_dungeon(depth) return (dive(depth)) end
    for _, depth in ipairs { 17, 18, 100 } do
      s:spawn(function() enter_dungeon(depth) end)
    end
    local skipped = {}
    for index, report in ipairs(errors) do
      assert.matches("^stack traceback:\n\t%[C%]: in function 'error'\n", report.traceback)
      assert.matches(
        "'enter_dungeon'\n[^\n]*in function <[^\n]*errors_spec.lua:%d+>$",
        report.traceback
      )
      assert.equal(index == 1 and 21 or 22, select(2, report.traceback:gsub("\n", "")))
      skipped[index] = report.traceback:match "skipping (%d+) levels" or "none"
    end
    assert.same({ "none", "1", "83" }, skipped)
  end)

  -- Lua's own traceback would find this name, by a search that is slow beside big modules.
  it("a traceback does not search the loaded modules for names", function()
    local errors = support.errors(s)
    package.loaded.items = { use_potion = function() error "empty" end }
    finally(function() package.loaded.items = nil end)
    s:add(0, package.loaded.items.use_potion)
    s:trigger()
    assert.matches("in function <[^\n]*errors_spec.lua:%d+>", errors[1].traceback)
    assert.not_matches("use_potion", errors[1].traceback)
  end)

  describe("Ctrl-C #process #once", function()
    it("leaves run, from a callback or a task, and strands no task", function()
      for _, starter in ipairs {
        "timer.add(1, interrupt)",
        "timer.spawn(function() timer.sleep(1) interrupt() end)",
      } do
        local output = process.lua([[
          local pid = assert(io.open "/proc/self/stat"):read "*n"
          local function interrupt() -- and goes on for a while, as a busy server does
            io.popen("kill -INT " .. pid):close()
            for _ = 1, 1000 do os.clock() end
          end
          local patrol = timer.spawn(function() while timer.sleep(1) do end end)
          timer.add(5000, timer.stop) ]] .. starter .. [[
          local _, message = pcall(timer.run)
          print(message:match "interrupted!$", timer.stats().errors, patrol:wake())
        ]])
        assert.equal("interrupted!\t0\ttrue\n", output)
      end
    end)

    it("is not confused with a game's own error", function()
      local errors = support.errors(s)
      s:add(0, function() error "interrupted!" end)
      s:spawn(function() assert(false, "interrupted!") end)
      assert.same({ 1, 2 }, { s:trigger(), #errors })
    end)

    it("is not confused with that error out of a wrapped coroutine", function()
      local errors = support.errors(s)
      s:add(1, function()
        coroutine.wrap(function() error "interrupted!" end)()
      end)
      s:add(2, support.nothing)
      assert.same({ 2, 1 }, { s:advance(5), #errors })
    end)
  end)

  it("what the handler raises leaves a restore, even the text of a memory error", function()
    local owner = { fail = error }
    local group = s:group(owner)
    group:add(1, "fail")
    s:on_error(function() error("not enough memory", 0) end)
    local fresh = s:group(owner)
    assert.same(
      { false, "not enough memory" },
      { pcall(fresh.restore, fresh, group:save(), { away = 5 }) }
    )
  end)

  it("a line break or an escape code in a name or an error is spelled out #process", function()
    local output = process.lua [[
      timer.add(0, function() error("one\ntimer 2 failed: \27[2J", 0) end, { name = "a\rb" })
      timer.trigger()
      print(select(2, pcall(timer.add, 0, print, { ["x\n\27"] = 1 })))
    ]]
    support.contains(output, "timer 'a<0x0D>b' failed: one\n\ttimer 2 failed: <0x1B>[2J\n")
    assert.is_nil(output:find "\27")
  end)

  it("a game that wraps `error` may raise what Ctrl-C does #process", function()
    local script = [[
      local raise = error
      function error(text, level) raise(text, level) end
      local timer = require "timer"
      timer.on_error(function() end)
      timer.add(0, error, false, "interrupted!")
      timer.add(0, error, false, "interrupted!", 0)
      timer.trigger()
      io.write(timer.stats().errors)
    ]]
    assert.equal("2", process.check(process.LUA .. " -e " .. process.quote(script)))
  end)
end)
