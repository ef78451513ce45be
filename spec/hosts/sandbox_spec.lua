local process = require "spec.support.process"
local support = require "spec.support"

describe("a sandbox #process #once", function()
  local REMOVE = [[
    for _, name in ipairs { "io", "debug", "os", "coroutine", "newproxy" } do
      _G[name], package.loaded[name] = nil
    end
  ]]

  local function run(script)
    return process.check(
      process.LUA .. " -e " .. process.quote(REMOVE .. "local timer = require 'timer' " .. script)
    )
  end

  it("without io, debug, os, coroutine or newproxy has timers, tasks and crons", function()
    local output = run [[
      timer.speed(0)
      timer.walltime(1798200000)
      timer.group():spawn(function() print(timer.sleep(5)) end)
      timer.cron("* * * * *", print, "cron")
      collectgarbage()
      print(timer.advance(60000))
    ]]
    assert.equal("true\ncron\n2\n", output)
  end)

  it("loses no error", function()
    local output = run "timer.add(0, function() error 'the real cause' end) timer.trigger()"
    support.contains(output, "the real cause\nstack traceback:\n\t[C]: in ")
  end)
end)
