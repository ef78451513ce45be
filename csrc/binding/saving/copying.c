/* The one check of what the arguments of a saved timer may be. It also copies the tables among
 * them, so a callback gets the same values whether or not its timer has been through a save. As in
 * a save, a copy has no metatable, and a table that is there twice becomes two. */
#include "saving.h"

enum { MOST_TABLE_DEPTH = 32, MOST_VALUES = 2000000, MOST_BYTES = 64 << 20 };

/* While a table is copied, these are on the stack above it. */
enum { NEW_TABLE = 1, PAIR_KEY, PAIR_VALUE };

typedef struct copying {
  size_t values, bytes;
  bool prunes;
  int depth;
  int tables[MOST_TABLE_DEPTH]; /* the stack indexes of those that the present value is inside */
} copying;

/* This and the next ones return NULL, or what the value is that a save cannot keep. */
static const char *copy_value(lua_State *L, copying *copy);

static TW_HOT const char *check_scalar(lua_State *L, int index, int type, size_t *bytes) {
  if (type == LUA_TNUMBER)
    return twl_is_finite(L, index) ? NULL : "a number that is not finite";
  if (type == LUA_TSTRING)
    return (*bytes += (size_t)lua_rawlen(L, index)) <= MOST_BYTES
               ? NULL
               : "strings past the limit of 64 MiB for one timer";
  return type <= LUA_TBOOLEAN    ? NULL
         : type == LUA_TTABLE    ? "a table"
         : type == LUA_TFUNCTION ? "a function"
         : type == LUA_TTHREAD   ? "a thread"
                                 : "a userdata";
}

/* JSON libraries mark their tables by a metatable with only strings, which gives no behaviour. */
static bool is_plain(lua_State *L, int table) {
  bool has_only_strings = true;
  if (lua_getmetatable(L, table))
    for (lua_pushnil(L); has_only_strings && lua_next(L, -2); lua_pop(L, 1))
      has_only_strings = lua_type(L, -1) == LUA_TSTRING;
  lua_settop(L, table);
  return has_only_strings;
}

static const char *check_table(lua_State *L, const copying *copy, int table) {
  for (int depth = 0; depth < copy->depth; depth++)
    if (lua_rawequal(L, copy->tables[depth], table))
      return "a table that contains itself";
  if (copy->depth == MOST_TABLE_DEPTH)
    return "tables nested past the limit of 32";
  return is_plain(L, table) ? NULL : "a table with a metatable";
}

/* NOLINTNEXTLINE(misc-no-recursion): tables have a limit of depth */
static const char *copy_pairs(lua_State *L, copying *copy, int table) {
  int depth = copy->depth;
  copy->tables[depth] = table;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + PAIR_KEY)) {
    const char *problem = NULL;
    copy->depth = depth + 1;
    for (int part = PAIR_KEY; part <= PAIR_VALUE && !problem; part++) {
      lua_pushvalue(L, table + part);
      problem = copy_value(L, copy);
    }
    if (!problem)
      lua_rawset(L, table + NEW_TABLE);
    else if (!copy->prunes || copy->values > MOST_VALUES)
      return problem;
  }
  copy->depth = depth;
  lua_replace(L, table);
  return NULL;
}

/* Replaces the value on top of the stack. After a problem, the way to it stays on the stack. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static const char *copy_value(lua_State *L, copying *copy) {
  int index = lua_gettop(L);
  int type = lua_type(L, index);
  if (++copy->values > MOST_VALUES)
    return "values past the limit of 2000000 for one timer";
  if (type != LUA_TTABLE)
    return check_scalar(L, index, type, &copy->bytes);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const char *problem = check_table(L, copy, index);
  return problem ? problem : copy_pairs(L, copy, index);
}

/* ---- All of a timer's arguments ---- */

TW_HOT bool twl_needs_no_copy(lua_State *L, int first, int last) {
  size_t bytes = 0;
  for (int index = first; index <= last; index++)
    if (check_scalar(L, index, lua_type(L, index), &bytes))
      return false;
  return true;
}

TW_COLD int twl_copy_arguments(lua_State *L, int first, int last, bool prunes) {
  copying copy = {.prunes = prunes};
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  for (int index = first; index <= last; index++, lua_settop(L, top)) {
    copy.depth = 0;
    lua_pushvalue(L, index);
    const char *problem = copy_value(L, &copy);
    if (problem && !prunes) {
      lua_pushfstring(L, "%s in argument #%d", problem, index - first + 1);
      luaL_checkstack(L, copy.depth + LUA_MINSTACK, NULL);
      for (int depth = 0; depth < copy.depth; depth++)
        lua_pushvalue(L, copy.tables[depth] + PAIR_KEY);
      twl_call_lua(L, TWL_LUA_NAME_FIELDS, 1 + copy.depth, 1);
      lua_replace(L, top + 1);
      lua_settop(L, top + 1);
      return index - first + 1;
    }
    if (problem)
      lua_pushnil(L);
    lua_replace(L, index);
  }
  return 0;
}

/* copy_arguments(packed [, prunes]): the copy; or nil, and what is wrong where. */
int twl_core_copy_arguments(lua_State *L) {
  enum { FIRST = 3 };
  lua_settop(L, 2);
  lua_rawgeti(L, 1, 1);
  twl_check_range(L, twl_argument(FIRST), 0, TWL_MAX_ARGUMENTS);
  lua_copy(L, 1, FIRST);
  int count = twl_unpack(L);
  if (twl_copy_arguments(L, FIRST, FIRST + count - 1, lua_toboolean(L, 2))) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  twl_pack(L, FIRST, count);
  return 1;
}
