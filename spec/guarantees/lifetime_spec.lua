local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing = support.nothing

describe("lifetimes", function()
  local s
  before_each(function() s = support.scheduler() end)

  describe("ids are safe:", function()
    it("positive, below 2^53, and never given twice", function()
      local seen = {}
      for _ = 1, 3 do
        for _ = 1, 10000 do
          local id = s:add(1, nothing)
          assert(id > 0 and id < 2 ^ 53 and id % 1 == 0 and not seen[id])
          seen[id] = true
        end
        assert.equal(10000, s:clear())
      end
    end)

    it("a stale id does not reach the timer that took its place", function()
      local old = s:add(1, nothing)
      s:cancel(old)
      s:add(1, nothing)
      assert.is_false(s:cancel(old))
      assert.is_false(s:reset(old, 100))
      assert.equal(1, s:advance(1))
    end)

    it("another scheduler does not know them", function()
      local id = s:add(1, nothing)
      for _ = 1, 200 do
        local other = support.scheduler()
        other:add(1, nothing)
        assert.is_false(other:cancel(id))
      end
    end)
  end)

  describe("callbacks live as long as their timers:", function()
    -- Adds a timer whose callback and arguments are referred to only weakly.
    local function add_watched(watched, cyclic, count)
      local values = { function() return watched end }
      for index = 1, count do
        values[index + 1] = {}
      end
      for _, value in ipairs(values) do
        watched[#watched + 1] = value
      end
      return s:add(5, values[1], cyclic, support.unpack(values, 2))
    end

    it("dropping the id cancels nothing", function()
      local watched = support.weak()
      add_watched(watched, true, 2)
      support.collect()
      assert.equal(3, #watched)
      assert.equal(2, s:advance(10))
    end)

    local endings = {
      cancel = function(id) s:cancel(id) end,
      clear = function() s:clear() end,
      ["the last call"] = function() s:advance(5) end,
    }
    for name, finish in pairs(endings) do
      it("they are released by " .. name, function()
        for count = 0, 5 do
          local watched = support.weak()
          finish(add_watched(watched, false, count))
          support.collect()
          assert.is_nil(next(watched))
        end
      end)
    end

    it("they are released when the callback and the handler both raise", function()
      local watched = support.weak { {} }
      s:add(0, function() error "failed" end, false, watched[1])
      assert.is_false(pcall(s.trigger, s))
      support.collect()
      assert.is_nil(watched[1])
    end)

    it("memory does not add up over waves of adds and cancels", function()
      local ids, sizes = {}, {}
      for wave = 1, 10 do
        for index = 1, 20000 do
          ids[index] = s:add(support.DAY + index, function() return index end)
        end
        for _, id in ipairs(ids) do
          s:cancel(id)
        end
        support.collect()
        sizes[wave] = collectgarbage "count"
      end
      assert.near(sizes[2], sizes[10], 64)
    end)

    it("a dropped scheduler is collected, though its callbacks refer to it", function()
      local watched = support.weak()
      local function make()
        local own, marker = support.scheduler(), {}
        own:add(5, function() return own, marker end, true, own)
        watched[1], watched[2] = own, marker
      end
      make()
      support.collect()
      assert.is_nil(next(watched))
    end)

    it("the default scheduler survives a second require #process", function()
      local output = process.lua [[
        timer.add(0, function() io.write "alive" end)
        for name in pairs(package.loaded) do
          if name:find "^timer" then package.loaded[name] = nil end
        end
        timer = nil
        collectgarbage() collectgarbage()
        require("timer").trigger()
      ]]
      assert.equal("alive", output)
    end)
  end)

  it("end for schedulers that were attached to a host, closed and dropped", function()
    local kept = support.weak()
    for index = 1, 100 do
      kept[index] = timer.new()
      require("timer.host").attach(kept[index], { alarm = support.nothing })
      kept[index]:close()
    end
    support.collect()
    assert.is_nil(next(kept))
    -- Before Lua 5.3, a detach puts back the calls that `attach` has replaced.
    require("timer.host").attach(timer.new(), { alarm = support.nothing })()
  end)
end)
