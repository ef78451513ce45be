-- lua/timer/iterate.lua describes the fault in LuaJIT that these specs are about.
local manual = require "spec.support.manual"
local process = require "spec.support.process"

describe("since some versions of LuaJIT may end a loop early, #process #once", function()
  it("no loop of the library names `pairs` or `next` as a plain variable", function()
    local loops, plain = 0, {}
    for path in process.check("find lua -name '*.lua'"):gmatch "[^\n]+" do
      for iterator in manual.text(path):gmatch "%f[%w_]for%s[%w_,%s]-%sin%s+([%w_.]+)" do
        loops = loops + 1
        plain[#plain + 1] = (iterator == "pairs" or iterator == "next") and path or nil
      end
    end
    assert.is_true(loops > 100)
    assert.same({}, plain)
  end)

  it("a save is restored whole, again and again, while its code is being compiled", function()
    local script = [[
      local dkjson, whole = require "dkjson", 0
      local s, owner = timer.new { speed = 0 }, { tick = error }
      s:walltime(1798200000)
      local group = s:group(owner)
      group:set("key", 500, "tick", { every = 300, times = 5 })
      group:set_cooldown("shot", 900, 3):try()
      local saved = dkjson.decode(dkjson.encode(group:save()))
      for round = 1, 20000 do
        if jit and round % 400 == 0 then jit.flush() end
        local restored = s:group(owner)
        local info = pcall(restored.restore, restored, saved) and restored:info "key"
        whole = whole + (info and info.period == 300 and info.times == 5 and 1 or 0)
        restored:clear()
      end
      io.write(whole)
    ]]
    assert.equal("20000", process.lua(script))
  end)
end)
