/* The calls on the parts of a group: its keyed groups and cooldowns, which are saved with it, and
 * its transient group, which is not. They are in its link. timer/parts.lua makes its tables. */
#include "api.h"

/* The stack of set_group and set_cooldown. */
enum { HOLDER = 1, PART_KEY, FIRST_SETTING, LAST_SETTING, OLD_PART, NEW_PART, REMOVED_PART };

/* Fills the stack up to OLD_PART, which it returns. `kind` is "groups" or "cooldowns". */
static void *find_part(lua_State *L, const char *kind) {
  lua_settop(L, LAST_SETTING);
  twl_check_key(L, PART_KEY);
  return twl_push_part(L, HOLDER, kind, PART_KEY);
}

/* True if the call is to remove the part. This also loads what note_removal will need. */
static bool check_part_change(lua_State *L, twl_self self) {
  bool removes = twl_is_false(L, FIRST_SETTING);
  twl_check_keeping(L, self, removes ? NULL : "part");
  if (lua_isuserdata(L, OLD_PART))
    twl_push_lua(L, self.scheduler->state, TWL_LUA_NOTE_REMOVAL);
  lua_pushnil(L);
  return removes;
}

/* Moves the value on top of the stack to NEW_PART, which is nil for a removal. */
static void accept_part(lua_State *L, twl_self self) {
  lua_copy(L, -1, NEW_PART);
  lua_settop(L, NEW_PART);
  if (!lua_isnil(L, NEW_PART))
    twl_join_restore(L, self);
}

static void call_with_part(lua_State *L, twl_shared function, int results) {
  twl_push_copies(L, HOLDER, PART_KEY);
  lua_pushvalue(L, NEW_PART);
  twl_call_lua(L, function, 3, results);
}

/* For REMOVED_PART, which has lost its key. That is done, so this must not raise.
 * If it has no memory, a save or a failure is at worst refused. */
static void note_removal(lua_State *L, const twl_state *state) {
  twl_push_lua(L, state, TWL_LUA_NOTE_REMOVAL);
  lua_pushvalue(L, HOLDER);
  lua_pushvalue(L, REMOVED_PART);
  if (lua_pcall(L, 2, 0, 0) != LUA_OK)
    lua_pop(L, 1);
}

/* Gives the key to NEW_PART, or to none, and clears the group that had it. That is looked up again,
 * since a finalizer may have run. */
static void replace_group(lua_State *L, const twl_state *state) {
  bool has_new = !lua_isnil(L, NEW_PART);
  if (has_new)
    call_with_part(L, TWL_LUA_RESERVE_KEY, 0);
  bool had_group = twl_push_part(L, HOLDER, "groups", PART_KEY);
  if (had_group)
    twl_drop_group_key(L, HOLDER, REMOVED_PART);
  if (has_new)
    twl_give_group_key(L, HOLDER, PART_KEY, NEW_PART);
  if (had_group) {
    note_removal(L, state);
    twl_clear(L, twl_self_of_group(L, REMOVED_PART), false);
  }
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
    twl_push_new_group(L, self, true);
  accept_part(L, self);
  replace_group(L, self.scheduler->state);
  lua_settop(L, NEW_PART);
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
  accept_part(L, self);
  call_with_part(L, TWL_LUA_PUT_COOLDOWN, 1);
  if (lua_isuserdata(L, REMOVED_PART))
    note_removal(L, self.scheduler->state);
  lua_settop(L, NEW_PART);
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
