-- Text as people type and paste it.
local text = {}

local LONGEST_QUOTE = 60

local CHARACTER = "[\194-\244][\128-\191]+"

---@param character string In UTF-8.
---@return integer? code Nil if it has the wrong length.
local function code_of(character)
  local first = character:byte()
  local length = first < 224 and 2 or first < 240 and 3 or 4
  local code = first % 2 ^ (7 - length)
  for position = 2, #character do
    code = code * 64 + character:byte(position) % 64
  end
  return #character == length and math.floor(code) or nil
end

local LOOKALIKES = { [0xA0] = " ", [0x2007] = " ", [0x202F] = " ", [0x3000] = " ", [0x2212] = "-" }

---@param character string
---@return string?
local function to_ascii(character)
  local code = code_of(character) or 0
  return LOOKALIKES[code] or code >= 0xFF01 and code <= 0xFF5E and string.char(code - 0xFEE0) or nil
end

---Turns no-break and full-width characters into the ASCII that they stand for.
---@param given string
---@return string
function text.plain(given) return (given:gsub(CHARACTER, to_ascii)) end

---@param given string
---@return string
function text.trim(given)
  local first = given:find "[^ \t-\r]"
  return first and given:match(".*[^ \t-\r]", first) or ""
end

---string.lower goes by the locale, in which "I" may not become "i".
---@param given string
---@return string
function text.lower(given)
  return (given:gsub("[A-Z]", function(letter) return string.char(letter:byte() + 32) end))
end

---For a message: short, and with all but visible ASCII spelled out.
---@param value any
---@return string
function text.quote(value)
  local shown = tostring(value):sub(1, LONGEST_QUOTE):gsub(
    CHARACTER,
    function(character) return code_of(character) and ("<U+%04X>"):format(code_of(character)) end
  )
  return "'"
    .. shown:gsub("[^ -~]", function(byte) return ("<0x%02X>"):format(byte:byte()) end)
    .. "'"
end

return text
