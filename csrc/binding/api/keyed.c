/* The calls on the parts of a group: its keyed groups and cooldowns, which are saved with it, and
 * its transient group, which is not. They are in its link. Finding one is quick, and is done here.
 * timer/parts.lua changes those tables. */
#include "api.h"

/* The stack of set_group and set_cooldown. */
enum { HOLDER = 1, PART_KEY, FIRST_SETTING, LAST_SETTING, OLD_PART };

/* Fills the stack up to OLD_PART, which it returns. `kind` is "groups" or "cooldowns". */
static void *find_part(lua_State *L, const char *kind) {
  lua_settop(L, LAST_SETTING);
  twl_check_key(L, PART_KEY);
  if (twl_push_linked(L, HOLDER, kind) == LUA_TTABLE) {
    lua_pushvalue(L, PART_KEY);
    lua_rawget(L, OLD_PART);
    lua_replace(L, OLD_PART);
  }
  return lua_touserdata(L, OLD_PART);
}

/* Gives the key to the part on top of the stack, or to none if that is nil. Pushes what had it. */
static void put_part(lua_State *L, twl_self self, twl_shared put) {
  if (!lua_isnil(L, -1))
    twl_join_restore(L, self);
  twl_push_copies(L, HOLDER, PART_KEY);
  lua_pushvalue(L, -3);
  twl_call_lua(L, put, 3, 1);
}

/* True if the call is to remove the part; nil is then on top of the stack. */
static bool check_part_change(lua_State *L, twl_self self) {
  bool removes = twl_is_false(L, FIRST_SETTING);
  twl_check_keeping(L, self, removes ? NULL : "part");
  lua_pushnil(L);
  return removes;
}

static bool has_other_owner(lua_State *L) {
  bool is_other = !lua_isnil(L, FIRST_SETTING) &&
                  (twl_push_owner(L, OLD_PART), !lua_rawequal(L, -1, FIRST_SETTING));
  lua_settop(L, OLD_PART);
  return is_other;
}

int twl_set_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  if (find_part(L, "groups") && !has_other_owner(L)) {
    if (lua_toboolean(L, LAST_SETTING))
      twl_ask_lua(L, TWL_LUA_REPLACE_METHODS, twl_push_copies(L, LAST_SETTING, OLD_PART), 0,
                  LAST_SETTING);
    return 1;
  }
  self.first = FIRST_SETTING;
  if (!check_part_change(L, self))
    twl_mark_key(twl_push_new_group(L, self, true), true);
  int made = lua_gettop(L);
  put_part(L, self, TWL_LUA_PUT_GROUP);
  if (lua_isuserdata(L, -1)) {
    twl_self removed = twl_self_of_group(L, made + 1);
    twl_mark_key(removed.group, false);
    twl_clear(L, removed, false);
  }
  lua_settop(L, made);
  return 1;
}

int twl_set_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_cooldown *old = find_part(L, "cooldowns");
  if (old && !twl_is_false(L, FIRST_SETTING)) {
    twl_change_cooldown(L, old, FIRST_SETTING);
    return 1;
  }
  if (!check_part_change(L, self))
    twl_push_cooldown(L, self, FIRST_SETTING);
  put_part(L, self, TWL_LUA_PUT_COOLDOWN);
  lua_pop(L, 1);
  return 1;
}

int twl_transient(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, 2), 2, "no argument expected");
  if (twl_push_linked(L, HOLDER, "transient") == LUA_TUSERDATA)
    return 1;
  twl_mark(twl_push_new_group(L, self, true), TWL_GROUP_IS_TRANSIENT, true);
  lua_pushvalue(L, HOLDER);
  return twl_ask_lua(L, TWL_LUA_PUT_TRANSIENT, 2, 1, 0);
}

int twl_list_parts(lua_State *L) {
  twl_check_self(L);
  return twl_ask_lua(L, TWL_LUA_LIST_PARTS, twl_push_copies(L, HOLDER, HOLDER), 2, 0);
}
