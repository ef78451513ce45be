-- Tools and scripts that reach further than the API.
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"

describe("the module holds up", function()
  it("under a reloader that replaces a function which many timers share", function()
    local s, wrong, replaced = support.scheduler(), 0, 0
    local old = function() return s end
    for _ = 1, 60 do
      s:add(1, old)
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
    replace(require("timer.core").schedulers[s], {})
    local function check(expected, given) wrong = wrong + (expected == given and 0 or 1) end
    s:add(1, old)
    old = nil
    s:advance(0)
    support.collect()
    for number = 1, 20000 do
      s:add(2, function(given) check(number, given) end, false, number)
    end
    assert.same({ 20061, 0, 60 }, { s:advance(2), wrong, replaced })
  end)

  it("when its inner functions get any arguments #process", function()
    local output = process.lua [[
      local core, s = require "timer.core", timer.new { speed = 0 }
      local group, calls = s:group { f = print }, 0
      s:on_error(type)
      local function values()
        return { false, 1, "a", {}, { {} }, { group }, io.stdout, s, group, s:cooldown(1),
          s:spawn(timer.sleep, 1), (core.ring_run(s)),
          { timers = {}, groups = { {} }, cooldowns = {} } }
      end
      for name, call in pairs(core) do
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

  it("when a name or an error has a line break or an escape code #process", function()
    local output = process.lua [[
      timer.add(0, function() error("one\ntimer 2 failed: \27[2J", 0) end, { name = "a\rb" })
      timer.trigger()
      print(select(2, pcall(timer.add, 0, print, { ["x\n\27"] = 1 })))
    ]]
    support.contains(output, "timer 'a<0x0D>b' failed: one\n\ttimer 2 failed: <0x1B>[2J\n")
    assert.is_nil(output:find "\27")
  end)

  it("when the game wraps `error`, and raises what Ctrl-C does #process", function()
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

  it("when schedulers are attached to a host, closed and dropped", function()
    local kept = support.weak()
    for index = 1, 100 do
      kept[index] = timer.new()
      require("timer.host").attach(kept[index], { alarm = support.nothing })
      kept[index]:close()
    end
    support.collect()
    assert.is_nil(next(kept))
  end)

  it("with any queue: shared values cost the same, and a small scheduler has none", function()
    local function bytes_for_each(queue)
      local s = timer.new { speed = 0, queue = queue }
      local before = support.memory()
      for _ = 1, 8000 do
        s:add(5, support.nothing)
      end
      return (support.memory() - before) / s:count()
    end
    assert.is_true(bytes_for_each "heap" < 4 and bytes_for_each "wheel" < 4)
  end)

  it("under cqueues, when a callback yields by itself #process", function()
    local s, controller = timer.new(), require("cqueues").new()
    local errors, ran = support.errors(s), false
    finally(require("timer.cqueues").attach(controller, s))
    s:add(0, function() coroutine.yield() end)
    s:add(1, function() ran = true end)
    assert(controller:loop())
    assert.same({ 1, true }, { #errors, ran })
  end)
end)
