local process = require "spec.support.process"
local support = require "spec.support"

describe("the examples #process", function()
  it("the arena makes calls, none of them early", function()
    local output = process.check(process.LUA .. " docs/examples/arena.lua 0.4")
    assert.is_true(tonumber(output:match "calls made%s+(%d+)") > 0)
    assert.equal("0", output:match "calls early%s+(%d+)")
  end)

  it("the README's example runs to its end", function()
    local file = assert(io.open "README.md")
    local example = file:read("*a"):match "```lua\n(.-)```"
    file:close()
    support.contains(process.lua(example), "the orc is back")
  end)
end)
