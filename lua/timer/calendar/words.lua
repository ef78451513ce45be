-- The words of dates and times, in lower case: English, Chinese, Japanese and Korean.
local iterate = require "timer.iterate"

local words = {}

---@param list string
---@param first integer
---@return table<string, integer>
local function numbered(list, first)
  local names, number = {}, first
  for name in list:gmatch "[^ ]+" do
    names[name], names[name:sub(1, 3)], number = number, number, number + 1
  end
  return names
end

---Takes lists of words, each under its meaning, and gives the meaning of each word.
---@param lists table<any, string>
---@return table<string, any>
function words.meanings(lists)
  local meanings = {}
  for meaning, list in iterate.pairs(lists) do
    for word in list:gmatch "[^ ]+" do
      meanings[word] = meaning
    end
  end
  return meanings
end

words.MONTHS = numbered(
  "january february march april may june july august september october november december",
  1
)
words.MONTHS.sept = 9

---Sunday is 0.
words.WEEKDAYS = numbered("sunday monday tuesday wednesday thursday friday saturday", 0)
words.WEEKDAYS.tues, words.WEEKDAYS.thur, words.WEEKDAYS.thurs = 2, 4, 4

words.ASIAN_WEEKDAYS = words.meanings {
  [0] = "日 日曜日 周日 週日 星期日 星期天 일 일요일",
  "月 月曜日 周一 週一 星期一 월 월요일",
  "火 火曜日 周二 週二 星期二 화 화요일",
  "水 水曜日 周三 週三 星期三 수 수요일",
  "木 木曜日 周四 週四 星期四 목 목요일",
  "金 金曜日 周五 週五 星期五 금 금요일",
  "土 土曜日 周六 週六 星期六 토 토요일",
}

---What may follow a number in a date or a time of day.
words.MARKS = words.meanings {
  year = "年 년",
  month = "月 월",
  day = "日 号 號 일",
  hour = "时 時 点 點 시",
  minute = "分 분",
  second = "秒 초",
}

---The hour at which each half of the day starts.
words.HALVES =
  words.meanings { [0] = "am a.m. 上午 午前 오전", [12] = "pm p.m. 下午 午後 오후" }

return words
