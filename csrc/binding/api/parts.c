/* An owner's parts: the inner groups and the cooldowns that have a key. The group keeps them alive,
 * saves them with itself, and takes them into its restore. */
#include "api.h"

/* The stack of both public calls. */
enum { HOLDER = 1, PART_KEY, FIRST_SETTING, LAST_SETTING, SIBLINGS, OLD_PART };

/* Pushes the group's table for one kind of part, which is made if need be. */
static void push_parts_table(lua_State *L, const twl_state *state, int entry) {
  while (twl_push_linked(L, state, HOLDER, entry) != LUA_TTABLE) {
    int top = lua_gettop(L);
    lua_createtable(L, TWL_COOLDOWN_PARTS, 0);
    lua_newtable(L);
    if (twl_push_link(L, state, HOLDER) != LUA_TTABLE) {
      lua_rawseti(L, top + 1, TWL_PARENT);
      lua_pushvalue(L, top + 1);
      twl_set_link(L, state, HOLDER);
      twl_push_link(L, state, HOLDER);
    }
    if (lua_rawgeti(L, top + 3, entry) != LUA_TTABLE) { /* else a finalizer was first */
      lua_pushvalue(L, top + 2);
      lua_rawseti(L, top + 3, entry);
    }
    lua_settop(L, top - 1);
  }
}

/* Fills the stack up to OLD_PART. True if the call is to remove that. */
static bool find_part(lua_State *L, twl_self self, int entry) {
  lua_settop(L, LAST_SETTING);
  twl_check_key(L, PART_KEY);
  push_parts_table(L, self.scheduler->state, entry);
  lua_pushvalue(L, PART_KEY);
  lua_rawget(L, SIBLINGS);
  return lua_isboolean(L, FIRST_SETTING) && !lua_toboolean(L, FIRST_SETTING);
}

static void set_part(lua_State *L, int key, int value) {
  lua_pushvalue(L, key);
  if (value)
    lua_pushvalue(L, value);
  else
    lua_pushnil(L);
  lua_rawset(L, SIBLINGS);
}

static bool has_other_owner(lua_State *L) {
  twl_push_owner(L, OLD_PART);
  bool is_other = !lua_isnil(L, FIRST_SETTING) && !lua_rawequal(L, -1, FIRST_SETTING);
  lua_pop(L, 1);
  return is_other;
}

/* Pushes the new group, and gives it the key. */
static void make_keyed_group(lua_State *L, twl_self self) {
  int made = lua_gettop(L) + 1;
  self.first = FIRST_SETTING;
  tw_group *group = twl_core_group(twl_push_new_group(L, self));
  lua_copy(L, -1, made);
  lua_settop(L, made);
  if (twl_keep_for_restore(L, self, made)) {
    tw_status status;
    TWL_ATTEMPT(L, status, tw_replay_adopt(twl_core(self.scheduler), group));
    if (status > TW_NONE)
      twl_raise(L, status);
  }
  set_part(L, made, PART_KEY);
  set_part(L, PART_KEY, made);
}

int twl_set_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool removes = find_part(L, self, TWL_GROUP_PARTS);
  twl_group *old = lua_touserdata(L, OLD_PART);
  if (old && !removes && !has_other_owner(L))
    return 1;
  if (removes) {
    set_part(L, PART_KEY, 0);
    lua_pushnil(L);
  } else {
    make_keyed_group(L, self);
  }
  if (old) {
    set_part(L, OLD_PART, 0);
    twl_self cleared = twl_self_of(L, OLD_PART, self.scheduler);
    cleared.group = twl_core_group(old);
    twl_clear(L, cleared, false);
  }
  lua_settop(L, OLD_PART + 1);
  return 1;
}

int twl_set_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  if (find_part(L, self, TWL_COOLDOWN_PARTS)) {
    set_part(L, PART_KEY, 0);
    lua_pushnil(L);
  } else if (lua_isuserdata(L, OLD_PART)) {
    twl_change_cooldown(L, lua_touserdata(L, OLD_PART), FIRST_SETTING);
  } else {
    tw_cooldown rate = twl_check_rate(L, FIRST_SETTING, 1);
    twl_cooldown *object = twl_push_cooldown(L, self, rate, true);
    bool joins = twl_keep_for_restore(L, self, lua_gettop(L));
    set_part(L, PART_KEY, lua_gettop(L));
    if (joins)
      twl_cooldown_join(
          object,
          (twl_charges){tw_replay_time(twl_core(self.scheduler), TW_NEVER, self.group), rate});
  }
  return 1;
}

/* parts_of(group): its tables of groups and of cooldowns, or nil for either; its birth, its speed
 * and pause, and whether its owner or its methods differ from its parent's. */
int twl_core_parts_of(lua_State *L) {
  const twl_state *state = twl_own_state(L);
  twl_group *object = lua_touserdata(L, 1);
  tw_part own = tw_group_state(twl_core(object->scheduler), twl_core_group(object));
  bool has_parent = twl_push_linked(L, state, 1, TWL_PARENT) == LUA_TUSERDATA;
  bool is_owned = false;
  if (has_parent) {
    twl_get_field(L, 1, TWL_METHODS_FIELD);
    twl_get_field(L, 2, TWL_METHODS_FIELD);
    twl_push_owner(L, 1);
    twl_push_owner(L, 2);
    is_owned = !lua_rawequal(L, -1, -2) || !lua_rawequal(L, -3, -4);
  }
  twl_push_linked(L, state, 1, TWL_GROUP_PARTS);
  twl_push_linked(L, state, 1, TWL_COOLDOWN_PARTS);
  twl_push_integer(L, tw_group_birth(own.group));
  lua_pushnumber(L, own.speed);
  lua_pushboolean(L, own.paused);
  lua_pushboolean(L, is_owned);
  return 6;
}
