-- Text as people type and paste it.
local core = require "timer.core"
local iterate = require "timer.iterate"
local limits = require "timer.limits"

local text = {}

local LONGEST_QUOTE, LONGEST_FIELD = 60, 40

local CHARACTER = "[\194-\244][\128-\191]+"

local CODES_BY_ASCII = {
  [" "] = { 0xA0, 0x2007, 0x2009, 0x202F, 0x3000 },
  ["-"] = { 0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212 },
  ["~"] = { 0x301C },
  [","] = { 0x3001 },
  [""] = { 0xFEFF },
}

local LOOKALIKES = {}
for ascii, codes in iterate.pairs(CODES_BY_ASCII) do
  for _, code in ipairs(codes) do
    LOOKALIKES[code] = ascii
  end
end

---@param character string
---@return string?
local function to_ascii(character)
  local code = core.decode_text(character) or 0
  return LOOKALIKES[code] or code >= 0xFF01 and code <= 0xFF5E and string.char(code - 0xFEE0) or nil
end

---For a name, a key, a rule, a date or a duration.
---@param given string
---@return string? reason
function text.too_long(given)
  return #given > limits.TEXT_BYTES
      and ("longer than the limit of %d bytes"):format(limits.TEXT_BYTES)
    or nil
end

---Turns special spaces, dashes and full-width characters into the ASCII that they stand for.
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

---@param letter string From "a" to "z".
---@return string
function text.upper(letter) return string.char(letter:byte() - 32) end

---Makes typed text comparable: plain, trimmed, in lower case, and with single spaces.
---@param given string
---@return string
function text.normal(given)
  local spaced = text.plain(given):gsub("[ \t-\r]+", " ")
  return text.lower(text.trim(spaced))
end

---@param byte string
---@return string
local function spell_byte(byte) return ("<0x%02X>"):format(byte:byte()) end

---@param character string
---@return string?
local function spell_character(character)
  local code = core.decode_text(character)
  return code and ("<U+%04X>"):format(code)
end

---For a message: short, and with all but visible ASCII spelled out.
---@param value any
---@return string
function text.quote(value)
  local shown = tostring(value):sub(1, LONGEST_QUOTE):gsub(CHARACTER, spell_character)
  return "'" .. shown:gsub("[^ -~]", spell_byte) .. "'"
end

---Appends the way to a value inside some tables, such as ".target[2]".
---@param start string
---@param ... any The keys, outermost first.
---@return string
function text.name_fields(start, ...)
  for _, key in ipairs { ... } do
    local kind = type(key)
    if kind == "string" and #key <= LONGEST_FIELD and key:find "^[A-Za-z_][A-Za-z0-9_]*$" then
      start = start .. "." .. key
    else
      local shown = kind == "string" and text.quote(key) or kind == "number" and key or "a " .. kind
      start = start .. "[" .. shown .. "]"
    end
  end
  return start
end

---@param err any
---@return string
function text.of_error(err)
  local ok, result = pcall(tostring, err)
  return ok and type(result) == "string" and result
    or "(error object is a " .. type(err) .. " value)"
end

---For a log: further lines are indented, and control characters are spelled out.
---@param given string
---@return string
function text.escape(given)
  local shown =
    given:gsub("[^\t\n -~\128-\255]", spell_byte):gsub("\194[\128-\159]", spell_character)
  return (shown:gsub("\n\t?", "\n\t"))
end

return text
