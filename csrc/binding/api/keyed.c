/* The inner groups and the cooldowns that a group keeps alive: those with a key, which are saved
 * with it, and its transient group, which is not. They are in its link: see timer/groups.lua. */
#include "api.h"

/* The stack of set_group and set_cooldown. */
enum { HOLDER = 1, HELD_KEY, FIRST_SETTING, LAST_SETTING, SIBLINGS, OLD_VALUE, NEW_GROUP };

/* Pushes a group's table of "groups" or of "cooldowns", which is made if need be. */
static void push_keyed_table(lua_State *L, int holder, const char *name) {
  if (twl_push_linked(L, holder, name) == LUA_TTABLE)
    return;
  lua_pop(L, 1);
  twl_push_link_table(L, holder);
  lua_newtable(L);
  if (lua_getfield(L, -2, name) != LUA_TTABLE) { /* else a finalizer was first */
    lua_pop(L, 1);
    lua_pushvalue(L, -1);
    lua_pushvalue(L, -1);
    lua_setfield(L, -4, name);
  }
  lua_replace(L, -3);
  lua_pop(L, 1);
}

/* All three are stack indexes. A `value` of 0 stands for nil. */
static void set_entry(lua_State *L, int table, int key, int value) {
  lua_pushvalue(L, key);
  if (value)
    lua_pushvalue(L, value);
  else
    lua_pushnil(L);
  lua_rawset(L, table);
}

static int push_entry(lua_State *L, int table, int key) {
  lua_pushvalue(L, key);
  return lua_rawget(L, table);
}

/* A table of groups has each one under its key, and the key under the group. These cannot fail
 * once both entries exist. */
static void give_key(lua_State *L, int siblings, int key, int group) {
  set_entry(L, siblings, group, key);
  set_entry(L, siblings, key, group);
  *tw_group_byte(twl_core_group(lua_touserdata(L, group))) |= TWL_GROUP_HAS_KEY;
}

static void take_key(lua_State *L, int siblings, int group) {
  int key = lua_gettop(L) + 1;
  if (push_entry(L, siblings, group) != LUA_TNIL) {
    set_entry(L, siblings, group, 0);
    if (push_entry(L, siblings, key) != LUA_TNIL && lua_rawequal(L, -1, group))
      set_entry(L, siblings, key, 0);
  }
  *tw_group_byte(twl_core_group(lua_touserdata(L, group))) &= (uint8_t)~TWL_GROUP_HAS_KEY;
  lua_settop(L, key - 1);
}

/* Fills the stack up to OLD_VALUE. True if the call is to remove that. */
static bool find_keyed(lua_State *L, const char *name) {
  lua_settop(L, LAST_SETTING);
  twl_check_key(L, HELD_KEY);
  push_keyed_table(L, HOLDER, name);
  push_entry(L, SIBLINGS, HELD_KEY);
  return lua_isboolean(L, FIRST_SETTING) && !lua_toboolean(L, FIRST_SETTING);
}

/* Also loads what note_removal will need. */
static void check_keyed_change(lua_State *L, twl_self self, bool removes) {
  if (removes)
    twl_check_change(L, self.scheduler, self.group);
  else
    twl_check_keeping(L, self, "part");
  if (lua_isuserdata(L, OLD_VALUE))
    twl_push_lua(L, self.scheduler->state, TWL_LUA_NOTE_REMOVAL);
  lua_settop(L, OLD_VALUE);
}

/* For a group or a cooldown at OLD_VALUE that has lost its key. That is done, so this must not
 * raise. If it has no memory, a save or a failure is at worst refused. */
static void note_removal(lua_State *L, const twl_state *state) {
  twl_push_lua(L, state, TWL_LUA_NOTE_REMOVAL);
  lua_pushvalue(L, HOLDER);
  lua_pushvalue(L, OLD_VALUE);
  if (lua_pcall(L, 2, 0, 0) != LUA_OK)
    lua_pop(L, 1);
}

/* ---- Groups ---- */

static bool has_other_owner(lua_State *L) {
  twl_push_owner(L, OLD_VALUE);
  bool is_other = !lua_isnil(L, FIRST_SETTING) && !lua_rawequal(L, -1, FIRST_SETTING);
  lua_pop(L, 1);
  return is_other;
}

static int return_with_new_methods(lua_State *L, twl_self self) {
  if (lua_toboolean(L, LAST_SETTING)) {
    if (!lua_istable(L, LAST_SETTING) && !lua_isuserdata(L, LAST_SETTING))
      twl_refuse_type(L, twl_argument(LAST_SETTING), "table of methods");
    lua_pushvalue(L, OLD_VALUE);
    lua_pushvalue(L, LAST_SETTING);
    twl_call_lua(L, self.scheduler->state, TWL_LUA_REPLACE_METHODS, 2, 0);
  }
  return 1;
}

int twl_set_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool removes = find_keyed(L, "groups");
  twl_group *old = lua_touserdata(L, OLD_VALUE);
  if (old && !removes && !has_other_owner(L))
    return return_with_new_methods(L, self);
  check_keyed_change(L, self, removes);
  if (!removes) {
    self.first = FIRST_SETTING;
    twl_push_new_group(L, self, true);
    lua_copy(L, -1, NEW_GROUP);
    lua_settop(L, NEW_GROUP);
    twl_join_restore(L, self);
    push_entry(L, SIBLINGS, HELD_KEY); /* which a finalizer may have changed */
    lua_replace(L, OLD_VALUE);
    give_key(L, SIBLINGS, HELD_KEY, NEW_GROUP);
  }
  lua_settop(L, NEW_GROUP);
  if (lua_touserdata(L, OLD_VALUE)) {
    take_key(L, SIBLINGS, OLD_VALUE);
    note_removal(L, self.scheduler->state);
    twl_clear(L, twl_self_of_group(L, OLD_VALUE), false);
  }
  lua_settop(L, NEW_GROUP);
  return 1;
}

int twl_transient(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, 2), 2, "no argument expected");
  if (twl_push_linked(L, HOLDER, "transient") == LUA_TUSERDATA)
    return 1;
  twl_mark(twl_core_group(twl_push_new_group(L, self, true)), TWL_GROUP_IS_TRANSIENT, true);
  twl_push_link_table(L, HOLDER);
  if (lua_getfield(L, -1, "transient") != LUA_TUSERDATA) { /* else a finalizer was first */
    lua_pushvalue(L, -3);
    lua_setfield(L, -3, "transient");
    lua_pushvalue(L, -3);
  }
  return 1;
}

/* ---- Moving ---- */

/* The stack of move. */
enum {
  MOVED = 1,
  NEW_PARENT,
  NEW_KEY,
  FINISHER,
  MOVE_PLAN,
  NEW_SIBLINGS,
  OLD_PARENT,
  OLD_SIBLINGS
};

static tw_group *check_parent(lua_State *L, twl_self self) {
  if (!lua_toboolean(L, NEW_PARENT)) {
    twl_expect(L, !lua_toboolean(L, NEW_KEY), NEW_KEY, "a group at the top has no key");
    return NULL;
  }
  twl_group *parent = twl_test_object(L, NEW_PARENT, TWL_GROUP_CLASS);
  if (!parent)
    twl_refuse_type(L, twl_argument(NEW_PARENT), "group");
  else if (parent->scheduler != self.scheduler)
    luaL_argerror(L, NEW_PARENT,
                  "that group belongs to another scheduler; save and restore cross schedulers");
  for (const tw_group *outer = twl_core_group(parent); outer; outer = tw_group_parent(outer))
    twl_expect(L, outer != self.group, NEW_PARENT,
               "that would make a cycle: a group cannot be inside itself");
  return twl_core_group(parent);
}

/* Pushes the table of groups that has the group's key, or nil. */
static bool push_old_siblings(lua_State *L, twl_self self) {
  bool has_key = *tw_group_byte(self.group) & TWL_GROUP_HAS_KEY;
  twl_push_linked(L, MOVED, "parent");
  if (has_key)
    twl_push_linked(L, lua_gettop(L), "groups");
  else
    lua_pushnil(L);
  lua_remove(L, -2);
  return has_key;
}

/* Leaves the key that the group is to have at NEW_KEY, and returns whether there is one. */
static bool choose_key(lua_State *L, twl_self self) {
  if (lua_toboolean(L, NEW_KEY)) {
    twl_check_key(L, NEW_KEY);
  } else if (lua_toboolean(L, NEW_PARENT) && push_old_siblings(L, self)) {
    push_entry(L, NEW_KEY + 1, MOVED);
    lua_replace(L, NEW_KEY);
  }
  lua_settop(L, NEW_KEY);
  return lua_toboolean(L, NEW_KEY);
}

/* Fills the stack up to MOVE_PLAN: see timer/moving.lua. */
static void prepare_move(lua_State *L, twl_self self, tw_group *parent) {
  twl_check_group_open(L, self);
  twl_check_change(L, self.scheduler, self.group);
  twl_check_change(L, self.scheduler, parent);
  if (twl_is_marked(self.group, TWL_GROUP_IS_TRANSIENT))
    luaL_error(L, "a transient group cannot be moved; move a group inside it");
  twl_reserve_link(L, MOVED);
  twl_push_lua(L, self.scheduler->state, TWL_LUA_FINISH_MOVE);
  for (int index = MOVED; index <= NEW_KEY; index++)
    lua_pushvalue(L, index);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_PREPARE_MOVE, NEW_KEY, 2);
  twl_expect(L, lua_istable(L, MOVE_PLAN), NEW_PARENT, lua_tostring(L, -1));
  lua_settop(L, MOVE_PLAN);
}

/* Makes both entries for the group, as false, so that giving it the key cannot fail. */
static void reserve_key(lua_State *L) {
  if (push_entry(L, NEW_SIBLINGS, NEW_KEY) == LUA_TUSERDATA && !lua_rawequal(L, -1, MOVED)) {
    lua_pushvalue(L, NEW_KEY);
    luaL_argerror(L, NEW_PARENT,
                  lua_pushfstring(L, "it has another group with the key '%s'; give move a new key",
                                  twl_push_quote(L, -1)));
  }
  lua_pushboolean(L, false);
  int placeholder = lua_gettop(L);
  if (lua_isnil(L, -2))
    set_entry(L, NEW_SIBLINGS, NEW_KEY, placeholder);
  if (push_entry(L, NEW_SIBLINGS, MOVED) == LUA_TNIL)
    set_entry(L, NEW_SIBLINGS, MOVED, placeholder);
}

/* Fills the stack up to OLD_SIBLINGS, and runs no Lua code. */
static tw_status try_move(lua_State *L, twl_self self, bool has_key) {
  lua_settop(L, NEW_SIBLINGS);
  twl_push_linked(L, MOVED, "parent");
  bool had_key = push_old_siblings(L, self);
  if (has_key)
    reserve_key(L);
  tw_status status = twl_move_inside(L, self, NEW_PARENT);
  if (status == TW_OK && had_key)
    take_key(L, OLD_SIBLINGS, MOVED);
  if (status == TW_OK && has_key)
    give_key(L, NEW_SIBLINGS, NEW_KEY, MOVED);
  return status;
}

int twl_move_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, NEW_KEY);
  tw_group *parent = check_parent(L, self);
  bool has_key = choose_key(L, self);
  prepare_move(L, self, parent);
  if (has_key)
    push_keyed_table(L, NEW_PARENT, "groups");
  tw_status status;
  TWL_ATTEMPT(L, status, try_move(L, self, has_key));
  if (status != TW_OK)
    return status == TW_LIMIT || status == TW_INVALID ? twl_refuse_depth(L) : twl_raise(L, status);
  lua_copy(L, OLD_PARENT, NEW_SIBLINGS);
  lua_settop(L, NEW_SIBLINGS);
  lua_call(L, 2, 0);
  twl_check_alarm(L, self);
  return 0;
}

/* ---- Cooldowns ---- */

int twl_set_cooldown(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool removes = find_keyed(L, "cooldowns");
  if (!removes && lua_isuserdata(L, OLD_VALUE)) {
    twl_change_cooldown(L, lua_touserdata(L, OLD_VALUE), FIRST_SETTING);
    return 1;
  }
  check_keyed_change(L, self, removes);
  if (removes) {
    lua_pushnil(L);
  } else {
    twl_push_cooldown(L, self, FIRST_SETTING);
    if (tw_group_parent(self.group))
      twl_note_cooldown(L, self, HELD_KEY);
    twl_join_restore(L, self);
  }
  set_entry(L, SIBLINGS, HELD_KEY, lua_gettop(L));
  if (lua_isuserdata(L, OLD_VALUE))
    note_removal(L, self.scheduler->state);
  return 1;
}
