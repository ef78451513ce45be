-- Usage: cron.lua SECONDS SEED. Gives the rule parser damaged rules, and the zone reader damaged
-- files. Each must be refused with a reason, or work: a rule's `next` and `previous` must agree.
local calendar = require "timer.calendar"

local read_tzif = require "timer.calendar.tzif"

require("timer.report").warning = function() end

local seconds, seed = tonumber(arg[1]), tonumber(arg[2])
seed = seed ~= 0 and seed or os.time()
local random = require "spec.support.random"(seed)

local RULES = {
  "* * * * *",
  "0 5 * * *",
  "*/15 0 0-6/2 1,15,L nov-feb FRI-SUN",
  "0 0 29 2 */7",
  "@daily",
  "Mon-Wed, Fri 9:30:15 PM",
  "Sat,Sun 0:30, 2:30 am and 19:30",
  "TZ=UTC+8 0 0 22-2 0/1 * 1, 3 2027-2090/3 # note",
  "CRON_TZ=Europe/Berlin 0 0 12 ? * FRI#3,SUNL",
}
local PIECES = { ("9"):rep(30) }
local WORDS = [[* ? / - , L @ % 0 1 2 7 12 23 29 31 59 60 07 1e3 . mon Sunday DEC # FRI#5 FRIL W TZ=
  TZ=Asia/Tokyo @every 2027 +8 : T Z 年 月 时 pm P h ms ( ) Feb _ ： – 、 ~ M and]]
for piece in WORDS:gmatch "%S+" do
  PIECES[#PIECES + 1] = piece
end

local function damage(text)
  local at, roll = random(#text + 1), random(8)
  local piece = roll == 1 and string.char(random(256) - 1)
    or roll == 2 and " "
    or roll == 3 and ""
    or PIECES[random(#PIECES)]
  return text:sub(1, at - 1) .. piece .. text:sub(at + random(3) - 1)
end

local function check_rule(rule)
  local time = 1e9 + random(2e9)
  local after, before = rule:next(time), rule:previous(time)
  assert(
    not after
      or after > time and rule:previous(after) == after and rule:previous(after - 1) == before
  )
  assert(not before or (before <= time and rule:next(before) == after))
end

local function random_options()
  local from = random(2) == 1 and 1e9 + random(1e9)
  return {
    zone = ({ false, "-09:30", "America/Nuuk" })[random(3)],
    from = from,
    to = random(4) == 1 and 2e9 + random(1e9),
    days = from and random(15),
    both = random(4) == 1,
  }
end

local DATES = {
  "2027-02-01T10:00:30.5+08:00",
  "2027年2月1日(月) 下午3时05分",
  "Mon, 01 Feb 2027 10:00:00 GMT",
  "Feb 1st, 2027 10 PM Asia/Tokyo",
  "2027-02-01-10-00-00",
  "2027/02/01 09:00 -12:00",
}
local DURATIONS =
  { "1d 2.5h, 30 min and 9sec", "P1DT1H30M", "P0Y0M1DT1,5H", "00:30:00.5", "1天2小时" }

local function try_text(name, samples)
  local text = damage(damage(samples[random(#samples)]))
  local ok, result = pcall(calendar[name], text, { zone = "America/Nuuk" })
  assert(
    ok and result > -86400 or result:find("^bad argument #1 to '" .. name .. "' %([ -~]+%)$"),
    text
  )
end

local FILES = {}
for index, name in ipairs { "America/Nuuk", "Europe/Dublin", "Asia/Kolkata", "UTC" } do
  local file <close> = assert(io.open("/usr/share/zoneinfo/" .. name, "rb"))
  FILES[index] = file:read "a"
end

-- Mostly in the headers and the footer, where a byte decides the most.
local function try_zone()
  local data = FILES[random(#FILES)]
  for _ = 1, random(3) do
    local at = ({
      random(44),
      (data:find("TZif", 2) or 0) + random(44),
      #data - random(32),
      random(#data + 1),
    })[random(4)]
    local piece = random(2) == 1 and string.char(random(256) - 1) or PIECES[random(#PIECES)]
    data = data:sub(1, at - 1) .. piece .. (random(20) == 1 and "" or data:sub(at + #piece))
  end
  local offset, reason = read_tzif(data)
  assert(offset and math.abs(offset(random(2e9) * random(4))) < 26 * 3600 or reason)
end

local tried, accepted = 0, 0
while os.clock() < seconds do
  try_zone()
  try_text("time", DATES)
  try_text("duration", DURATIONS)
  local text = RULES[random(#RULES)]
  for _ = 1, random(5) do
    text = damage(text)
    local ok, rule = pcall(calendar.rule, text, random_options())
    if ok then
      ok, rule = pcall(check_rule, rule)
      accepted = accepted + 1
    else
      ok = rule:find "^bad argument #1 to 'rule' %(.+%)$"
    end
    assert(ok, ("seed %d, rule %q: %s"):format(seed, text, rule))
    tried = tried + 1
  end
end
assert(accepted > 0)
print(
  ("seed %d: %d rules tried, %d accepted; a third as many zone files"):format(seed, tried, accepted)
)
