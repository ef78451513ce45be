-- Reads text from left to right, for the grammars of dates, times of day and durations.

---@class timer.Scanner
---@field text string As timer.text's `normal` gives it.
---@field position integer
local Scanner = {}
Scanner.__index = Scanner

---Moves past `pattern` if it comes next. Spaces before it do not count.
---@param pattern string It has at most three captures.
---@return string? first Its first capture; or "" if it has none; or nil if it does not come next.
---@return string? second
---@return string? third
function Scanner:take(pattern)
  local _, last, first, second, third = self.text:find("^ ?" .. pattern, self.position)
  self.position = last and last + 1 or self.position
  return last and (first or ""), second, third
end

---Moves past the longest key of `words` that comes next. A word does not end before a letter.
---@generic T
---@param words table<string, T>
---@return T?
function Scanner:word(words)
  local start = self.text:find("[^ ]", self.position) or #self.text + 1
  for last = math.min(start + 11, #self.text), start, -1 do
    local meaning = words[self.text:sub(start, last)]
    if meaning and not self.text:find("^[a-z][a-z]", last) then
      self.position = last + 1
      return meaning
    end
  end
end

---@return string
function Scanner:rest() return (self.text:sub(self.position):gsub("^ ", "")) end

---@param text string
---@return timer.Scanner
return function(text) return setmetatable({ text = text, position = 1 }, Scanner) end
