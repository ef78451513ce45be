/* Text and bits: what Lua 5.1 has no function for, and what would be slow in Lua. */
#include <stdlib.h>

#include "base.h"

/* decode_text(text): the code of its last character, or 0 if it is empty. Nothing if it holds a NUL
 * or is not valid UTF-8. */
int twl_core_decode_text(lua_State *L) {
  static const uint32_t least_code[] = {1, 0x80, 0x800, 0x10000};
  size_t length;
  const unsigned char *text = (const unsigned char *)lua_tolstring(L, 1, &length);
  uint32_t code = 0;
  for (const unsigned char *end = text + length; text < end;) {
    unsigned first = *text++;
    unsigned more = (unsigned)((first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0));
    code = more ? first & (0x7FU >> more) : first;
    for (unsigned left = more; left > 0; left--) {
      if ((*text & 0xC0) != 0x80) /* which the string's closing NUL is not */
        return 0;
      code = code << 6 | (*text++ & 0x3FU);
    }
    if (code < least_code[more] || code > (more ? 0x10FFFFU : 0x7FU) || code >> 11 == 0xD800 >> 11)
      return 0;
  }
  twl_push_integer(L, code);
  return 1;
}

/* is_integer(number): true if it is no float. */
int twl_core_is_integer(lua_State *L) {
  int64_t integer;
  lua_pushboolean(L, twl_is_integer(L, 1, &integer));
  return 1;
}

/* to_whole(value): a number with no fraction that fits 64 bits, as an integer; else nil. */
int twl_core_to_whole(lua_State *L) {
  int64_t integer;
  if (lua_type(L, 1) == LUA_TNUMBER && twl_to_integer(L, 1, &integer))
    twl_push_signed(L, integer);
  else
    lua_pushnil(L);
  return 1;
}

/* to_hex(value, as_integer): the bytes of a string, or the 64 bits of a number, in hexadecimal. */
int twl_core_to_hex(lua_State *L) {
  size_t length = 0;
  const char *text = lua_type(L, 1) == LUA_TSTRING ? lua_tolstring(L, 1, &length) : NULL;
  double number = text ? 0 : lua_tonumber(L, 1);
  int64_t integer;
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  if (!text && lua_toboolean(L, 2) && twl_to_integer(L, 1, &integer))
    bits = (uint64_t)integer;
  luaL_Buffer digits;
  luaL_buffinit(L, &digits);
  for (size_t at = 0; at < (text ? length : sizeof bits); at++) {
    unsigned char byte = (unsigned char)(text ? (uint64_t)text[at] : bits >> (56 - 8 * at));
    luaL_addchar(&digits, "0123456789abcdef"[byte / 16]);
    luaL_addchar(&digits, "0123456789abcdef"[byte % 16]);
  }
  luaL_pushresult(&digits);
  return 1;
}

/* from_hex(digits, as_integer): the reverse, for a number. */
int twl_core_from_hex(lua_State *L) {
  uint64_t bits = strtoull(lua_tostring(L, 1), NULL, 16);
  double number;
  memcpy(&number, &bits, sizeof bits);
  if (lua_toboolean(L, 2))
    twl_push_signed(L, (int64_t)bits);
  else
    lua_pushnumber(L, number);
  return 1;
}
