local process = require "spec.support.process"
local support = require "spec.support"

describe("errors:", function()
  local s
  before_each(function() s = support.scheduler() end)

  it("a deep traceback is cut short", function()
    local errors = support.errors(s)
    local function dive(depth) return depth == 0 and error "deep" or dive(depth - 1) + 1 end
    s:add(0, dive, false, 100)
    s:trigger()
    support.contains(errors[1].traceback, "errors_spec.lua")
    assert.is_true(select(2, errors[1].traceback:gsub("\n", "")) <= 23)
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
end)
