local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"

describe("the examples #process", function()
  it("the arena makes calls, none of them early", function()
    local output = process.check(process.LUA .. " docs/examples/arena.lua 0.4")
    assert.is_true(tonumber(output:match "calls made%s+(%d+)") > 0)
    assert.equal("0", output:match "calls early%s+(%d+)")
  end)

  it(
    "the README's example runs to its end",
    function() support.contains(process.lua(manual.code "README.md"), "the orc is back") end
  )
end)
