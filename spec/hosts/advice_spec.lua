-- What docs/hosts.md says that no host's own spec has run.
local manual = require "spec.support.manual"
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"

local PAGE = "docs/hosts.md"

describe("the manual's advice on hosts:", function()
  it("a loop of your own sleeps for as long as it may", function()
    local s, waits = support.scheduler(), {}
    local globals = { running = true }
    globals.timer =
      { next_due = function() return s:next_due() end, trigger = function() s:trigger() end }
    function globals.poll_network(ms)
      waits[#waits + 1] = ms or "no limit"
      globals.running = ms and (s:skip(ms) or true)
    end
    s:add(30, support.nothing, { times = 2 })
    manual.run(manual.code(PAGE, "A loop of your own"), globals, "loop")
    assert.same({ 30, 30, "no limit" }, waits)
  end)

  it("luv's loop runs the snippet, and ends #process #once", function()
    local script = manual.code(PAGE, "luv and cqueues") .. 'detach() require("luv").run()'
    assert.equal("one second\n", process.lua(script, "timeout 60"))
  end)

  it("after a cancel, cqueues's loop ends at the cancelled timer's time #once", function()
    local s, controller, real = timer.new(), require("cqueues").new(), timer.new()
    require("timer.cqueues").attach(controller, s)
    s:cancel(s:add(30, error))
    assert(controller:loop())
    assert.is_true(real:now() >= 29 and controller:empty())
  end)

  it("on a stopped clock, an adapter looks once a second", function()
    local s, wait = support.scheduler(), nil
    local detach = require("timer.host").attach(s, { alarm = function(ms) wait = ms end })
    s:add(5, support.nothing)
    assert.equal(1000, wait)
    detach()
  end)

  it("before Lua 5.3, a call that was fetched before attach cannot wait #process", function()
    local script = [[
      local trigger = timer.trigger
      require("timer.host").attach(nil, { alarm = function() end })
      timer.on_error(function() io.write "failed " end)
      for _, call in ipairs { trigger, timer.trigger } do
        timer.add(0, function() coroutine.yield "waited " end)
        local result = coroutine.wrap(function() return (call()) end)()
        io.write(result == 1 and "" or result)
      end
    ]]
    assert.equal(
      _VERSION == "Lua 5.1" and "failed waited " or "waited waited ",
      process.lua(script)
    )
  end)

  it("a restore's callbacks run on the caller's coroutine, except on Lua 5.1", function()
    local s, seen = support.scheduler(), nil
    local group = s:group { look = function() seen = coroutine.running() end }
    group:add(1, "look")
    local saved, detach = group:save(), require("timer.host").attach(s, { alarm = support.nothing })
    group:clear()
    local caller = coroutine.create(function() group:restore(saved, { away = 5 }) end)
    assert(coroutine.resume(caller))
    detach()
    assert.same({ "thread", coroutine.isyieldable ~= nil }, { type(seen), seen == caller })
  end)

  it("a callback's running coroutine is not the one that the host has resumed", function()
    local s, ring, seen = support.scheduler(), nil, nil
    local detach = require("timer.host").attach(s, { alarm = function(_, given) ring = given end })
    s:add(0, function() seen = coroutine.running() end)
    local hosts = coroutine.create(ring)
    assert(coroutine.resume(hosts))
    detach()
    assert.same({ "thread", false }, { type(seen), seen == hosts })
  end)
end)

describe("under the copas in COPAS_PATH, #process #once", function()
  local with_copas = os.getenv "COPAS_PATH" and it or pending
  with_copas("only its own coroutine gets a lock", function()
    local script = [[
      package.path = os.getenv "COPAS_PATH" .. ";" .. package.path
      local copas = require "copas"
      local lock = copas.lock.new(math.huge)
      require("timer.host").attach(nil, {
        alarm = function(ms, ring)
          return ms and copas.addthread(function() copas.pause(ms / 1000) ring() end)
        end,
      })
      local function save_players()
        io.write(lock:get() and "saved" or "refused")
        os.exit(0)
      end
      local other = copas.lock.new(math.huge)
      copas.addthread(function()
        lock:get()
        other:get()
        timer.add(0, function() other:get() io.write "the callback went on, " end)
        repeat copas.pause(0.01) until timer.busy() == 1
        other:release()
        repeat copas.pause(0.01) until timer.count() == 0
        copas.pause(0.05)
        lock:release()
      end)
      %s
      copas.loop()
    ]]
    local snippet = manual.code(PAGE, "Another host with coroutines")
    assert.equal("saved", process.lua(script:format(snippet), "timeout 60"))
  end)
end)
