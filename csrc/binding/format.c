/* The values of the saved format, which docs/saving.md specifies. It has to pass through JSON,
 * which keeps 14 digits, has no integers, no nil and only text keys; and through serializers that
 * limit nesting. So arguments become one flat list of tags and values, and a number that JSON would
 * change becomes its 64 bits in hexadecimal. Saved data is input: reading checks everything. */
#include <float.h>
#include <string.h>

#include "binding.h"

enum { MAX_TABLE_DEPTH = 32, HEX_DIGITS = 16, MAX_SAVED_VALUES = 2000000 };

#define MOST_PLAIN_INTEGER INT64_C(99999999999999)

typedef enum value_tag {
  NIL_TAG,
  FALSE_TAG,
  TRUE_TAG,
  INTEGER_TAG,
  FLOAT_TAG,
  STRING_TAG,
  TABLE_TAG,
  NO_TAG
} value_tag;
static const char *const tag_names[] = {"nil",   "false",  "true", "integer",
                                        "float", "string", "table"};
static const char hex_digits[] = "0123456789abcdef";

/* ---- Numbers ---- */

static void push_hex(lua_State *L, uint64_t bits) {
  char text[HEX_DIGITS];
  for (int digit = HEX_DIGITS; digit-- > 0; bits >>= 4)
    text[digit] = hex_digits[bits & 15];
  lua_pushlstring(L, text, HEX_DIGITS);
}

static bool read_hex(lua_State *L, int index, uint64_t *bits) {
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != HEX_DIGITS)
    return false;
  const char *text = lua_tostring(L, index);
  *bits = 0;
  for (int digit = 0; digit < HEX_DIGITS; digit++) {
    const char *found = memchr(hex_digits, text[digit], HEX_DIGITS);
    if (!found)
      return false;
    *bits = *bits << 4 | (uint64_t)(found - hex_digits);
  }
  return true;
}

void twl_push_saved_integer(lua_State *L, int64_t value) {
  if (value >= -MOST_PLAIN_INTEGER && value <= MOST_PLAIN_INTEGER)
    twl_push_signed(L, value);
  else
    push_hex(L, (uint64_t)value);
}

/* One with at most four decimals comes back from 14 digits as it was. */
void twl_push_saved_float(lua_State *L, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  double size = value < 0 ? -value : value;
  double rounded = size < 1e9 ? (double)(int64_t)(size * 1e4 + 0.5) / 1e4 : 0;
  if (bits == 0 || (size > 0 && rounded == size))
    lua_pushnumber(L, value);
  else
    push_hex(L, bits);
}

bool twl_read_saved_integer(lua_State *L, int index, int64_t *value) {
  uint64_t bits;
  if (lua_type(L, index) == LUA_TNUMBER)
    return twl_to_integer(L, index, value);
  if (!read_hex(L, index, &bits))
    return false;
  memcpy(value, &bits, sizeof bits);
  return true;
}

bool twl_read_saved_float(lua_State *L, int index, double *value) {
  uint64_t bits;
  if (lua_type(L, index) == LUA_TNUMBER)
    *value = lua_tonumber(L, index);
  else if (read_hex(L, index, &bits))
    memcpy(value, &bits, sizeof bits);
  else
    return false;
  return *value >= -DBL_MAX && *value <= DBL_MAX;
}

/* ---- Writing arguments ---- */

typedef struct flat_list {
  lua_State *L;
  int list;   /* a stack index */
  int length; /* written or read so far */
  int *values_used;
  const void *tables[MAX_TABLE_DEPTH]; /* those that the value being written is inside */
} flat_list;

static void append_top(flat_list *flat) { lua_rawseti(flat->L, flat->list, ++flat->length); }

static void append_tag(flat_list *flat, value_tag tag) {
  lua_pushstring(flat->L, tag_names[tag]);
  append_top(flat);
}

static const char *write_number(flat_list *flat, int index) {
  lua_State *L = flat->L;
  int64_t integer;
  double number = lua_tonumber(L, index);
  if (twl_is_integer(L, index, &integer)) {
    append_tag(flat, INTEGER_TAG);
    twl_push_saved_integer(L, integer);
  } else if (number >= -DBL_MAX && number <= DBL_MAX) {
    append_tag(flat, FLOAT_TAG);
    twl_push_saved_float(L, number);
  } else {
    return "a number that is not finite";
  }
  append_top(flat);
  return NULL;
}

static const char *check_table(flat_list *flat, int index, int depth) {
  const void *table = lua_topointer(flat->L, index);
  for (int outer = 0; outer < depth; outer++)
    if (flat->tables[outer] == table)
      return "a table that contains itself";
  if (depth == MAX_TABLE_DEPTH)
    return "tables nested past the limit of 32";
  flat->tables[depth] = table;
  luaL_checkstack(flat->L, LUA_MINSTACK, NULL);
  return lua_getmetatable(flat->L, index) ? "a table with a metatable" : NULL;
}

/* Returns NULL, or what cannot be saved. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static const char *write_value(flat_list *flat, int index, int depth) {
  lua_State *L = flat->L;
  int type = lua_type(L, index);
  if (++*flat->values_used > MAX_SAVED_VALUES)
    return "values past the limit of 2000000 in one save";
  if (type == LUA_TNUMBER)
    return write_number(flat, index);
  if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
    append_tag(flat, type == LUA_TNIL ? NIL_TAG : lua_toboolean(L, index) ? TRUE_TAG : FALSE_TAG);
    return NULL;
  }
  const char *bad = type == LUA_TSTRING  ? NULL
                    : type == LUA_TTABLE ? check_table(flat, index, depth)
                                         : lua_pushfstring(L, "a %s", lua_typename(L, type));
  if (bad)
    return bad;
  append_tag(flat, type == LUA_TSTRING ? STRING_TAG : TABLE_TAG);
  lua_pushvalue(L, index);
  append_top(flat); /* for a table, this holds the place of its count */
  if (type == LUA_TSTRING)
    return NULL;
  int place = flat->length;
  int pairs = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), pairs++)
    if ((bad = write_value(flat, lua_gettop(L) - 1, depth + 1)) ||
        (bad = write_value(flat, lua_gettop(L), depth + 1)))
      return bad;
  lua_pushinteger(L, pairs);
  lua_rawseti(L, flat->list, place);
  return NULL;
}

const char *twl_write_arguments(lua_State *L, int count, int *values_used, int *bad_position) {
  int first = lua_gettop(L) - count + 1;
  lua_createtable(L, 1 + 2 * count, 0);
  flat_list flat = {.L = L, .list = first + count, .values_used = values_used};
  lua_pushinteger(L, count);
  append_top(&flat);
  for (*bad_position = 1; *bad_position <= count; ++*bad_position) {
    const char *bad = write_value(&flat, first + *bad_position - 1, 0);
    if (bad)
      return bad;
  }
  lua_replace(L, first);
  lua_settop(L, first);
  return NULL;
}

/* ---- Reading arguments ---- */

static value_tag read_tag(flat_list *flat) {
  lua_rawgeti(flat->L, flat->list, ++flat->length);
  size_t length = 0;
  const char *text =
      lua_type(flat->L, -1) == LUA_TSTRING ? lua_tolstring(flat->L, -1, &length) : "";
  value_tag tag = NIL_TAG;
  while (tag < NO_TAG && (*text != *tag_names[tag] || strcmp(text, tag_names[tag]) != 0))
    tag++;
  lua_pop(flat->L, 1);
  return tag < NO_TAG && length == strlen(tag_names[tag]) ? tag : NO_TAG;
}

/* Pushes the value that follows a tag, and says whether it is one of that kind. */
static bool read_scalar(flat_list *flat, value_tag tag) {
  lua_State *L = flat->L;
  int64_t integer;
  double number;
  int type = lua_rawgeti(L, flat->list, ++flat->length);
  if (tag == INTEGER_TAG && twl_read_saved_integer(L, -1, &integer))
    twl_push_signed(L, integer);
  else if (tag == FLOAT_TAG && twl_read_saved_float(L, -1, &number))
    lua_pushnumber(L, number);
  else
    return tag == STRING_TAG && type == LUA_TSTRING;
  lua_replace(L, -2);
  return true;
}

/* The next entry as a count, or -1. */
static int read_count(flat_list *flat, int most) {
  int64_t count;
  bool valid = lua_rawgeti(flat->L, flat->list, ++flat->length) == LUA_TNUMBER &&
               twl_to_integer(flat->L, -1, &count) && count >= 0 && count <= most;
  lua_pop(flat->L, 1);
  return valid ? (int)count : -1;
}

/* Pushes the next value. Returns NULL, or what is wrong. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static const char *read_value(flat_list *flat, int depth) {
  lua_State *L = flat->L;
  value_tag tag = read_tag(flat);
  if (++*flat->values_used > MAX_SAVED_VALUES)
    return "has values past the limit of 2000000 in one save";
  if (tag == NIL_TAG && depth == 0)
    lua_pushnil(L);
  else if (tag == FALSE_TAG || tag == TRUE_TAG)
    lua_pushboolean(L, tag == TRUE_TAG);
  else if (tag != TABLE_TAG)
    return read_scalar(flat, tag) ? NULL : "has a wrong or missing value";
  if (tag != TABLE_TAG)
    return NULL;
  if (depth == MAX_TABLE_DEPTH)
    return "has tables nested past the limit of 32";
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int pairs = read_count(flat, MAX_SAVED_VALUES);
  const char *bad = pairs < 0 ? "has a wrong count" : NULL;
  for (lua_newtable(L); !bad && pairs > 0; pairs--) {
    bad = read_value(flat, depth + 1);             /* the key */
    bad = bad ? bad : read_value(flat, depth + 1); /* its value */
    if (!bad)
      lua_rawset(L, -3);
  }
  return bad;
}

const char *twl_read_arguments(lua_State *L, int list, int *values_used) {
  flat_list flat = {.L = L, .list = list, .values_used = values_used};
  int count = read_count(&flat, TWL_MAX_ARGUMENTS);
  const char *bad = count < 0 ? "has a wrong count" : NULL;
  luaL_checkstack(L, count + 2 * LUA_MINSTACK, "a timer's arguments");
  for (; !bad && count > 0; count--)
    bad = read_value(&flat, 0);
  return bad || (size_t)flat.length == lua_rawlen(L, list) ? bad : "has more than its count";
}
