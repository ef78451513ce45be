-- A length of time as text.
--
--   duration = ["+"] (amounts | iso | hours ":" minutes ":" seconds)
--   amounts  = number unit {["," | "and"] number unit}
--   iso      = "p" [amounts] ["t" amounts]
--
-- In `iso` a comma is a decimal sign too, and years and months may be there if they are zero.
local new_scanner = require "timer.calendar.scanner"
local text = require "timer.text"
local words = require "timer.calendar.words"

local SECOND, MINUTE, HOUR, DAY, MOST_MS = 1000, 60000, 3600000, 86400000, 36525 * 86400000
local MONTH, YEAR = -1, -2 -- they have no fixed length

local UNITS = words.meanings {
  [1] = "ms msec msecs milli millis millisecond milliseconds 毫秒 ミリ秒",
  [SECOND] = "s sec secs second seconds 秒 秒钟 秒鐘 秒間 초",
  [MINUTE] = "m mn min mins minute minutes 分 分钟 分鐘 分間 분",
  [HOUR] = "h hr hrs hour hours 时 時 小时 小時 个小时 個小時 時間 시간",
  [DAY] = "d day days 天 日 日間 일",
  [7 * DAY] = "w wk wks week weeks 周 週 週間 星期 个星期 個星期 주",
  [MONTH] = "mo mos mon mons month months 月 个月 個月 ヶ月 か月 개월 달",
  [YEAR] = "y yr yrs year years 年 년",
}

local NOT_A_DURATION = "is not a duration such as '15m', '1h30m' or '00:30:00'"
local NOT_FIXED = "has months or years, which have no fixed length; write days, or use a date"
local MAY_BE_MONTHS = "is ambiguous: is a capital M minutes, or months? "
  .. "Write 1m or 1min for a minute, and days such as 30d for a month"

local ONLY_CAPITAL_M = "^[^A-Za-z\128-\255]*M%f[^A-Za-z]%D*$"

---Multiplies in whole numbers where it can, so that "1.1s" is exactly 1100.
---@param whole string
---@param decimals string
---@param unit integer
---@return number
local function amount(whole, decimals, unit)
  decimals = decimals:sub(1, 9)
  return tonumber(whole .. ".0") * unit + tonumber(decimals .. ".0") * unit / 10 ^ #decimals
end

---@param scanner timer.Scanner
---@param iso_part? "date"|"time" In the first, "m" is months, and there is no unit below a day.
---@return integer?
local function take_unit(scanner, iso_part)
  local unit = scanner:word(UNITS)
  if iso_part == "date" and unit and unit > 0 and unit < DAY then
    return unit == MINUTE and MONTH or nil
  end
  return unit
end

---Adds up numbers and their units, to the end of the text.
---@param given string
---@param iso_part? "date"|"time"
---@return number? ms
---@return string? problem
local function read_amounts(given, iso_part)
  local scanner, total, seen = new_scanner(given), 0, {}
  repeat
    local whole, point, decimals = scanner:take "%f[%d.](%d*)([.,]?)(%d*)"
    local unit = whole and whole .. decimals ~= "" and take_unit(scanner, iso_part)
    if point == "," and decimals ~= "" and not iso_part then
      return nil,
        "is ambiguous: is its comma a decimal point, or between thousands? Write 1.5s or 1500s"
    elseif whole and not unit and scanner:rest() == "" and not iso_part then
      return nil,
        "is ambiguous: is its last number milliseconds, seconds or minutes? Write 15s or 15m"
    elseif not unit then
      return nil, NOT_A_DURATION
    elseif unit < 0 and (iso_part ~= "date" or (whole .. decimals):find "[1-9]") then
      return nil, NOT_FIXED
    elseif seen[unit] then
      return nil, "has the same unit twice"
    end
    seen[unit], total = true, total + amount(whole or "", decimals or "", unit)
    scanner:take "%.%f[^.%d]" -- after an abbreviation
    scanner:take ","
    scanner:take "and"
  until scanner:rest() == ""
  return total
end

---@param date string What is between "p" and "t".
---@param time string
---@return number? ms
---@return string? problem
local function read_iso(date, time)
  ---@type number?, string?
  local days, problem = 0, nil
  if date ~= "" or time == "" then
    days, problem = read_amounts(date, "date")
  end
  if not days or time == "" then
    return days, problem
  end
  local ms, time_problem = read_amounts(time:sub(2), "time")
  return ms and days + ms, time_problem
end

---@param given string
---@return number? ms
---@return string? problem
local function read(given)
  local hours, minutes, seconds, decimals =
    given:match "^(%d+) ?: ?([0-5]?%d) ?: ?([0-5]?%d)%f[%D]%.?(%d*)$"
  if hours then
    return amount(hours, "", HOUR) + amount(minutes, "", MINUTE) + amount(seconds, decimals, SECOND)
  elseif given:find "^%d+ ?: ?%d+$" then
    return nil,
      "is ambiguous: hours and minutes, or minutes and seconds? Write 30h, 30m or 00:30:00"
  elseif given:find "^%-" then
    return nil, "is negative"
  elseif given:find "^p" then
    return read_iso(given:match "^p([^t]*)(.*)$")
  end
  return read_amounts(given)
end

---@param given string
---@return number? ms
---@return string? reason
return function(given)
  if text.too_long(given) then
    return nil, "the duration is " .. text.too_long(given)
  end
  local plain = text.plain(given)
  local ms, problem = read((text.normal(plain):gsub("^%+ ?", "")))
  if ms and plain:find(ONLY_CAPITAL_M) then
    ms, problem = nil, MAY_BE_MONTHS
  end
  if not ms or ms > MOST_MS then
    return nil, text.quote(given) .. " " .. (problem or "is past the limit of 100 years")
  end
  return ms % 1 == 0 and math.floor(ms) or ms
end
