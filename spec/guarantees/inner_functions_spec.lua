-- Any script can reach `timer.core`, so its functions must refuse what they cannot use.
local core = require "timer.core"
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"

local refuses = support.refuses

describe("the module's inner functions", function()
  it("refuse what is finished, foreign or out of range", function()
    local s = support.scheduler()
    local run = core.ring_run(s)
    refuses("not this worker's run", function() core.next_call(run) end)
    s:add(0, function() assert.is_nil((core.ring_run(s))) end)
    assert.same({ false, 1 }, { core.go_on(run) })
    refuses("not waiting", function() core.go_on(run) end)
    local groups = { { object = s:group() }, { object = timer.group() } }
    support.contains(select(2, pcall(require "timer.saving.snapshot", groups)), "a wrong list")
    assert.is_nil((core.local_offset(2 ^ 62)))
  end)

  it("take any arguments without a crash #process", function()
    local output = process.lua [[
      local core, s = require "timer.core", timer.new { speed = 0 }
      local group, calls = s:group { f = print }, 0
      s:on_error(type)
      local function values()
        return { false, 1, "a", {}, { {} }, { group }, io.stdout, s, group, s:cooldown(1),
          s:spawn(timer.sleep, 1), (core.ring_run(s)),
          { timers = {}, groups = { {} }, cooldowns = {} } }
      end
      local functions = {} -- a copy, since a file that is loaded meanwhile may add a field
      for name, call in pairs(core) do
        functions[name] = call
      end
      for name, call in pairs(functions) do
        if type(call) == "function" and name ~= "write_error" and name ~= "set_require" then
          pcall(call)
          for first = 1, #values() do
            for _, second in ipairs(values()) do
              pcall(call, values()[first], second, second)
              calls = calls + 1
            end
          end
        end
      end
      io.write(calls)
    ]]
    assert.is_true(tonumber(output) > 5000)
  end)
end)
