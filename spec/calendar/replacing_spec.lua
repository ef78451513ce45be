-- A cron with `catchup` that moves to another hour, by `set_cron` or by `migrate`.
local new_world = require "spec.support.owner"
local support = require "spec.support"

local HOUR, DAY, MIDNIGHT = 3600, 86400, 12 * 3600

local function daily(text) return { text, utc_offset = "Z", catchup = true } end

local ways = {}

function ways.set_cron(w, rule) w.g:set_cron("pay", rule, "note") end

function ways.migrate(w, rule)
  w:come_back(
    w.s:walltime() - w.NOON,
    { migrate = function(entry) entry.rule = rule end, calls = 0 }
  )
end

for name, change in pairs(ways) do
  describe("a cron that is changed by " .. name, function()
    local w
    before_each(function() w = new_world() end)

    -- Hours are counted from a midnight. The change comes on the day after it.
    local function play(old, new, hour, meanwhile)
      w:start(MIDNIGHT - 1)
      w.log = {}
      w.g:set_cron("pay", old, "note")
      w.s:advance((DAY + hour * HOUR + 1) * 1000)
      change(w, new);
      (meanwhile or support.nothing)()
      w.s:trigger()
      w.s:advance((w.NOON + MIDNIGHT + 4 * DAY - 1 - w.s:walltime()) * 1000)
      for index, seconds in ipairs(w.log) do
        w.log[index] = (seconds - MIDNIGHT) / HOUR
      end
      return w.log
    end

    it("is not doubled by a later hour, nor lost to an earlier one", function()
      assert.same({ 5, 29, 54, 78 }, play(daily "05:00", daily "06:00", 5.5))
      assert.same({ 5, 28, 52, 76 }, play(daily "05:00", daily "04:00", 4.5))
    end)

    it("fires once a day, whatever the two hours and the moment", function()
      for new = 1, 23 do
        for hour = 0.5, 23.5, 2 do
          local hours = play(daily "12:00", daily(new .. ":00"), hour)
          for day = 0, 3 do
            assert.equal(day, math.floor(hours[day + 1] / 24))
          end
          assert.equal(4, #hours)
        end
      end
    end)

    it("stays on its day when it moves by twelve hours, and back", function()
      assert.same({ 5, 29, 65, 89 }, play(daily "05:00", daily "17:00", 6))
      assert.same({ 17, 29, 53, 77 }, play(daily "17:00", daily "05:00", 6))
    end)

    it("is not doubled by a save, or by a date that is put back", function()
      local function put_back()
        w:come_back(MIDNIGHT + DAY + 6.5 * HOUR)
        w.s:walltime(w.NOON + MIDNIGHT + DAY + 4 * HOUR)
      end
      assert.same({ 5, 29, 54, 78 }, play(daily "05:00", daily "06:00", 5.5, put_back))
    end)

    it("starts from now if the rules do not keep step, or one has no catchup", function()
      assert.same({ 5, 29, 36, 48, 60, 72, 84 }, play(daily "05:00", daily "0 */12 * * *", 5.5))
      local plain = { "06:00", utc_offset = "Z" }
      assert.same({ 5, 29, 30, 54, 78 }, play(daily "05:00", plain, 5.5))
      assert.same({ 6, 30, 31, 55, 79 }, play(plain, daily "07:00", 6.5))
    end)

    it("keeps the days that it owes, and a day that was fired early", function()
      w.g:set_cron("pay", daily "05:00", "note")
      w.g:pause()
      w.s:skip(3 * DAY * 1000)
      change(w, daily "06:00")
      w.g:resume()
      assert.equal(3, w.s:trigger())
      w.g:shorten("pay", math.huge)
      w.s:trigger()
      change(w, daily "07:00")
      assert.equal(w.NOON + MIDNIGHT + 4 * DAY + 7 * HOUR, w.g:info("pay").date)
    end)

    it("takes a month's occurrence that is over a week away for the old one", function()
      w.g:set_cron("pay", daily "0 5 1 * *", "note")
      w.s:advance(7 * DAY * 1000)
      change(w, daily "0 5 14 * *")
      w:come_back(8 * DAY)
      w.s:advance(50 * DAY * 1000)
      assert.equal(2, #w.log)
    end)
  end)
end
