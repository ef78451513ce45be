local process = require "spec.support.process"

-- Guards last as long as their Lua state, so each case has a process of its own.
local HOST = [[
  local s, started, reports, ring = timer.new { speed = 0 }, 0, {}, nil
  local function wait()
    started = started + 1
    coroutine.yield()
  end
  require("timer.host").attach(s, {
    alarm = function(_, to_call) ring = to_call end,
    guarded = { ["host.wait"] = wait },
  })
  s:on_error(function(err) reports[#reports + 1] = err end)
  _G.timer = timer
  local function holding()
    local body = load "local _ <close> = ... return timer.task() and timer.sleep(9) or error()"
    body(setmetatable({}, { __close = function() wait() end }))
  end
]]

local REFUSED = [[
  local ok, raised = coroutine.resume(coroutine.create(function() %s end))
  coroutine.wrap(ring)()
  assert(started == 0 and not debug.gethook())
  io.write(ok and reports[1] or raised)
]]

describe("a host's guarded call #process", function()
  local places = {
    ["a cancelled task's __close #close"] = "s:spawn(holding):cancel()",
    ["a failed callback's __close #close"] = "s:add(0, holding) s:trigger()",
    ["an __index"] = "s:group(setmetatable({}, { __index = function() wait() end })):add(1, 'x')",
    ["a hook"] = "s:on_earlier(function() wait() end) s:add(1, type)",
  }
  if coroutine.isyieldable then -- Lua 5.1 cannot tell that a C function is in the way
    local trigger = ' string.gsub("x", "x", function() s:trigger() end)'
    places["a trigger that cannot yield"] = "s:add(0, function() wait() end)" .. trigger
    places["a task that it resumes"] = "s:spawn(function() timer.sleep(0) wait() end)" .. trigger
  end
  for place, cause in pairs(places) do
    it("does not start in " .. place, function()
      local output = process.lua(HOST .. REFUSED:format(cause))
      assert.truthy(output:find("'host.wait' would block", 1, true), output)
    end)
  end

  it("may be named later, and the search leaves other calls their arguments", function()
    local script = [[
      local function late() end
      require("timer.host").attach(timer.new(), {
        alarm = function() end,
        guarded = { ["host.wait"] = wait },
        find_guarded = function(call) return call == late and "host.late" or nil end,
      })
      local function count(_, ...) return select("#", ...) end
      s:on_earlier(nil)
      s:on_earlier(function() io.write(count(1, 2, 3, 4, 5, 6, 7), select(2, pcall(late))) end)
      s:add(1, type)
    ]]
    assert.matches("^6.*'host.late' would block", process.lua(HOST .. script))
  end)

  it("is one of the places that an adapter can tell apart", function()
    local script = [[
      local function look()
        for _, answer in ipairs { require("timer.core").place() } do io.write(answer and 1 or 0) end
        io.write " "
      end
      local group = s:group { look = look }
      group:add(1, "look")
      local saved = group:save()
      group:clear()
      coroutine.wrap(function()
        look()
        s:spawn(look)
        s:spawn(function() coroutine.wrap(look)() end)
        local _ = coroutine.isyieldable and group:restore(saved, { away = 1 }) or io.write "110 "
      end)()
      s:clock(function() look() os.exit(0) end)
    ]]
    assert.equal("000 110 100 110 101 ", process.lua(HOST .. script))
  end)

  it("turns the game's debug hook off, and on again", function()
    local script = [[
      local function watchdog() end
      debug.sethook(watchdog, "l")
      s:clock(function() return io.write(debug.gethook() == watchdog and "on " or "off ") and 0 end)
      io.write(debug.gethook() == watchdog and "on" or "off")
    ]]
    assert.matches("^off .*on$", process.lua(HOST .. script))
  end)

  it("blocks in a callback of any scheduler, which finds its method in a class", function()
    local script = [[
      local room, class = timer.new { speed = 0 }, { save = function() wait() io.write "saved" end }
      room:group(setmetatable({}, { __index = class })):add(0, "save")
      local loop = coroutine.wrap(function() return room:trigger() end)
      loop()
      io.write(started, " blocked, ")
      io.write(", ", loop(), " call")
    ]]
    assert.equal("1 blocked, saved, 1 call", process.lua(HOST .. script))
  end)
end)
