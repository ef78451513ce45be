local new_match = require "spec.support.match"
local process = require "spec.support.process"
local support = require "spec.support"
local timer = require "timer"
local nothing, refuses = support.nothing, support.refuses

local NOON, RATES = 1798200000, { 1, 7, 30, 60, 64, 144, 1000 }

local function with_frames(fps, now)
  local s = timer.new { fps = fps, now = now, queue = os.getenv "TIMER_QUEUE" }
  s:on_error(function(err) error(err, 0) end)
  return s
end

-- The steps until the next callback.
local function frames_taken(s)
  local frames = 1
  while s:step() == 0 do
    frames = frames + 1
  end
  return frames
end

describe("a scheduler of frames", function()
  for _, fps in ipairs(RATES) do
    it(
      ("at %d Hz takes whole frames for a delay, however it was worked out"):format(fps),
      function()
        local s = with_frames(fps)
        for k = 1, 40 do
          for _, ms in ipairs { k * 1000 / fps, k * (1000 / fps), k / fps * 1000 } do
            s:add(ms, nothing)
            assert.equal(k, frames_taken(s))
          end
          local id = s:add(k * 7, nothing)
          assert.equal(k * 7, s:remaining(id))
          assert.equal(math.ceil(k * 7 * fps / 1000), frames_taken(s))
        end
      end
    )

    it(("at %d Hz does not drift, and moves the date by whole frames"):format(fps), function()
      local s = with_frames(fps)
      s:step()
      s:walltime(NOON)
      s:add(1000 / fps, nothing, true)
      assert.equal(fps * 60, s:step(fps * 60))
      assert.same({ NOON + 60, 1 }, { s:walltime(), s:clear() })
      for k = 1, 20 do
        s:at(s:walltime() + k / fps, nothing)
        assert.equal(k, frames_taken(s))
      end
    end)

    it(("at %d Hz gives a time left that names the same frame"):format(fps), function()
      local s = with_frames(fps)
      s:walltime(NOON)
      local slow = s:group()
      slow:speed(0.5)
      for k = 2, 20 do
        for _, group in ipairs { s:group(), slow } do
          local id = group == slow and slow:add(k * 500 / fps, nothing)
            or s:at(s:walltime() + k / fps, nothing)
          s:step()
          group:add(s:remaining(id), nothing)
          assert.same({ 0, 2 }, { s:step(k - 2), s:step() })
        end
      end
    end)
  end

  it("waits a frame for no delay, even if it is triggered again", function()
    local s = with_frames(30)
    s:add(0, nothing)
    assert.same({ 0, 34, 0, 1 }, { s:trigger(), s:next_due(), s:advance(10), s:step() })
  end)

  it("gives the time left of dates that are past, or very far", function()
    local s = with_frames(1000)
    s:walltime(NOON)
    assert.is_nil(s:next_due())
    assert.equal(0, s:remaining(s:at(NOON - 5, nothing)))
    assert.is_true(s:remaining(s:at("9000-01-01 00:00Z", nothing)) > 500 * support.YEAR)
  end)

  it("takes another frame for a delay that is only just too long", function()
    local s = with_frames(30)
    s:add(100.00001, nothing)
    assert.same({ 0, 1 }, { s:step(3), s:step() })
  end)

  it("rounds each delay and sleep up, but not a period", function()
    local function frames_of(start)
      local s, frames = with_frames(30), {}
      start(s)
      for frame = 1, 6 do
        frames[#frames + 1] = s:step() > 0 and frame or nil
      end
      return frames
    end
    local function add_again(s) s:add(50, add_again, false, s) end
    local function sleep_again()
      while timer.sleep(50) do
      end
    end
    assert.same({ 2, 3, 5, 6 }, frames_of(function(s) s:add(50, nothing, true) end))
    assert.same({ 2, 4, 6 }, frames_of(function(s) s:add(2 * 1000 / 30, nothing, true) end))
    assert.same({ 2, 4, 6 }, frames_of(add_again))
    assert.same({ 2, 4, 6 }, frames_of(function(s) s:spawn(sleep_again) end))
  end)

  it("carries over what skip and advance leave of a frame", function()
    local s, calls = with_frames(60), 0
    s:add(1000 / 60, nothing, true)
    for _ = 1, 1440 do
      s:skip(1000 / 144)
      calls = calls + s:trigger()
    end
    assert.near(600, calls, 1)
    s = with_frames(30)
    s:add(100, nothing)
    assert.same(
      { 0, 50, 33, 1, 100 },
      { s:advance(50), s:next_due(), s:now(), s:advance(50), s:now() }
    )
  end)

  it("counts sleeps, cooldowns, speeds and short periods in the same way", function()
    local s = with_frames(30)
    local group = s:group()
    local cooldown = group:set_cooldown("shot", 100)
    s:spawn(timer.sleep, 100)
    assert.same({ true, 3, true }, { cooldown:try(), frames_taken(s), cooldown:try() })
    group:speed(3)
    group:set("swing", 400, nothing)
    assert.same(
      { true, 300, 400 },
      { group:shorten("swing", 100), group:remaining "swing", group:info("swing").duration }
    )
    assert.same({ 3, 0 }, { frames_taken(s), cooldown:remaining() })
    local id = s:add(1, nothing, { catchup = true })
    assert.same({ 100, 1 }, { s:step(3), s:info(id).period })
  end)

  it("exchanges saves with a scheduler of milliseconds", function()
    local owner, frames, plain = { tick = nothing }, with_frames(60), support.scheduler()
    local group = frames:group(owner)
    group:set("tick", 1000 / 60, "tick", { catchup = true })
    group:set_cooldown("shot", 100):try()
    local other, back = plain:group(owner), with_frames(60):group(owner)
    assert.equal(3, (other:restore(group:save(), { away = 50 })))
    assert.same({ 17, 50 }, { other:remaining "tick", other:set_cooldown("shot", 100):debt() })
    assert.equal(600, (back:restore(other:save(), { away = 10010 })))
  end)

  it("refuses bad rates, speeds and clocks, and others refuse to step", function()
    local s = with_frames(30)
    refuses("option 'fps': must be at least 1", function() timer.new { fps = 0 } end)
    refuses("past the limit of 1000", function() timer.new { fps = 1001 } end)
    refuses("no integer", function() timer.new { fps = 59.94 } end)
    refuses("has no speed", function() timer.new { fps = 30, speed = 1 } end)
    refuses("no other clock", function() timer.new { fps = 30, clock = os.clock } end)
    refuses("has no speed", function() s:speed(1) end)
    refuses("no other clock", function() s:clock(os.clock) end)
    refuses("at least 0", function() s:step(-1) end)
    refuses("250 years", function() s:skip(1e15) end)
    local group = s:group()
    group:set(1, 5, nothing)
    refuses("100 years", function() group:shorten(1, -4e12) end)
    refuses("fps = n", function() support.scheduler():step() end)
    assert.equal(0, s:now())
  end)

  describe("in a match", function()
    for _, fps in ipairs { 20, 30, 60, 64 } do
      it(("at %d Hz makes the same calls when it is rewound through JSON"):format(fps), function()
        for seed = 1, tonumber(os.getenv "ABSENCE_SEEDS" or 6) do
          local straight = new_match(fps, seed, false)
          assert.is_true(#straight > 100)
          assert.same(straight, new_match(fps, seed, true))
        end
      end)
    end

    -- `make versions` names Lua 5.4 as the peer.
    it("gives the same log on every Lua #process #once", function()
      local script = 'io.write(table.concat(require "spec.support.match"(60, 1, true), " "))'
      assert.equal(
        table.concat(new_match(60, 1, false), " "),
        process.check((os.getenv "PEER_LUA" or process.LUA) .. " -e " .. process.quote(script))
      )
    end)
  end)

  it("has no wait after frames were skipped", function()
    local s = timer.new { fps = 10 }
    s:add(0, nothing)
    s:skip(250)
    assert.same({ 0, 1 }, { s:next_due(), s:trigger() })
    s:skip(100)
    s:add(0, nothing)
    assert.equal(1, s:step())
  end)
end)
