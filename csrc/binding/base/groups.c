/* What a group's userdata refers to: its parent, its owner and its methods; and whether it is
 * saved.
 *
 * Groups are many, so most are narrow: they have only the fields that they were made with, and
 * their owner is their methods. Before Lua 5.4 a narrow group has no table of fields, and keeps its
 * methods in that table's place. One that needs more is widened. From 5.4 on a userdata cannot gain
 * fields, so TWL_LATE_FIELDS then has them in a table. */
#include "base.h"

static tw_group *group_at(lua_State *L, int object) {
  return twl_core_group(lua_touserdata(L, object));
}

/* ---- Fields ---- */

/* Copies the value at `index` to a field. */
static void give_field(lua_State *L, int object, int field, int index) {
  lua_pushvalue(L, index);
  twl_set_field(L, object, field);
}

static bool must_be_wide(lua_State *L, twl_self self, int owner, bool has_methods,
                         bool is_lasting) {
  if (TWL_HAS_FIELD_TABLES && (self.group || (has_methods && !lua_istable(L, owner))))
    return true;
  return !lua_isnil(L, owner) && (is_lasting || !has_methods || !lua_rawequal(L, owner, owner + 1));
}

uint8_t twl_push_group_object(lua_State *L, twl_self self, size_t size, int owner, bool has_methods,
                              bool is_lasting) {
  bool wide = must_be_wide(L, self, owner, has_methods, is_lasting);
  bool has_link = !TWL_HAS_FIELD_TABLES && (has_methods || self.group);
  int fields = wide ? TWL_OWNER_FIELD : has_link ? TWL_LINK_FIELD : 0;
  twl_new_userdata(L, size, fields);
  int object = lua_gettop(L);
  if (has_methods && fields == 0) {
    lua_pushvalue(L, owner);
    twl_set_field_table(L, object);
  } else if (has_methods) {
    give_field(L, object, TWL_METHODS_FIELD, owner + 1);
  }
  if (self.group)
    give_field(L, object, TWL_LINK_FIELD, 1);
  if (wide)
    give_field(L, object, TWL_OWNER_FIELD, owner);
  return (uint8_t)((has_methods ? TWL_GROUP_HAS_METHODS : 0) | (wide ? TWL_GROUP_IS_WIDE : 0));
}

static void push_late_fields(lua_State *L, int object) {
  twl_push_shared(L, ((twl_group *)lua_touserdata(L, object))->scheduler->state, TWL_LATE_FIELDS);
  lua_pushvalue(L, object);
  lua_rawget(L, -2);
}

/* Replaces the nil on top of the stack. */
static TW_COLD int find_late_field(lua_State *L, int object, int field) {
  int result = lua_gettop(L);
  if (twl_is_wide(group_at(L, object))) {
    push_late_fields(L, object);
    lua_rawgeti(L, -1, field);
    lua_copy(L, -1, result);
    lua_settop(L, result);
  }
  return lua_type(L, result);
}

static TW_HOT int push_field(lua_State *L, int object, int field) {
  int type = twl_get_field(L, object, field);
  return type == LUA_TNONE ? find_late_field(L, object, field) : type;
}

TW_COLD int twl_push_group_field(lua_State *L, int object, int field) {
  if (!TWL_HAS_FIELD_TABLES || twl_is_wide(group_at(L, object)))
    return push_field(L, object, field);
  if (field == TWL_METHODS_FIELD && twl_was_made_with_methods(group_at(L, object)))
    twl_get_field_table(L, object);
  else
    lua_pushnil(L);
  return lua_type(L, -1);
}

TW_HOT bool twl_push_methods(lua_State *L, int object, tw_group *group) {
  if (!TWL_HAS_FIELD_TABLES)
    return push_field(L, object, TWL_METHODS_FIELD) > LUA_TNIL;
  twl_get_field_table(L, object);
  return twl_is_wide(group) ? lua_rawgeti(L, -1, TWL_METHODS_FIELD) > LUA_TNIL
                            : twl_was_made_with_methods(group);
}

TW_HOT void twl_push_owner_of_method(lua_State *L, int object, tw_group *group, bool was_wide) {
  if (!twl_is_wide(group))
    lua_pushvalue(L, -2);
  else if (TWL_HAS_FIELD_TABLES && was_wide)
    lua_rawgeti(L, -3, TWL_OWNER_FIELD);
  else
    push_field(L, object, TWL_OWNER_FIELD);
}

/* Pops the value of a field that the group has. Never allocates. */
static void set_group_field(lua_State *L, int object, int field) {
  int value = lua_gettop(L);
  bool is_late = twl_get_field(L, object, field) == LUA_TNONE;
  if (is_late)
    push_late_fields(L, object);
  lua_pushvalue(L, value);
  if (is_late)
    lua_rawseti(L, -2, field);
  else
    twl_set_field(L, object, field);
  lua_settop(L, value - 1);
}

int twl_push_owner(lua_State *L, int object) {
  return twl_push_group_field(
      L, object, twl_is_wide(group_at(L, object)) ? TWL_OWNER_FIELD : TWL_METHODS_FIELD);
}

/* Gives a group every field. Making the table may run a finalizer that does so first. */
static void widen(lua_State *L, int object) {
  tw_group *group = group_at(L, object);
  if (twl_is_wide(group))
    return;
  int table = lua_gettop(L) + 1;
  lua_createtable(L, TWL_OWNER_FIELD, 0);
  twl_push_owner(L, object);
  lua_rawseti(L, table, TWL_OWNER_FIELD);
  if (!twl_is_wide(group) && TWL_HAS_FIELD_TABLES) {
    twl_push_owner(L, object);
    lua_rawseti(L, table, TWL_METHODS_FIELD);
    twl_set_field_table(L, object);
  } else if (!twl_is_wide(group)) {
    push_late_fields(L, object);
    lua_pushvalue(L, object);
    lua_pushvalue(L, table);
    lua_rawset(L, -4);
  }
  *tw_group_byte(group) |= TWL_GROUP_IS_WIDE;
  lua_settop(L, table - 1);
}

/* describe_group(group): its owner, its methods, its number in the order of making, and whether the
 * first two are marked as its own. */
int twl_core_describe_group(lua_State *L) {
  tw_group *group = group_at(L, 1);
  twl_push_owner(L, 1);
  twl_push_group_field(L, 1, TWL_METHODS_FIELD);
  twl_push_integer(L, tw_group_birth(group));
  lua_pushboolean(L, twl_is_marked(group, TWL_GROUP_OWN_OWNER));
  lua_pushboolean(L, twl_is_marked(group, TWL_GROUP_OWN_METHODS));
  return 5;
}

/* set_owner(group, owner, methods, is_own_owner, is_own_methods). With only the group, it makes
 * sure that this will need no memory. */
int twl_core_set_owner(lua_State *L) {
  widen(L, 1);
  if (lua_gettop(L) == 1)
    return 0;
  twl_mark(group_at(L, 1), TWL_GROUP_OWN_OWNER, lua_toboolean(L, 4));
  twl_mark(group_at(L, 1), TWL_GROUP_OWN_METHODS, lua_toboolean(L, 5));
  lua_settop(L, 3);
  set_group_field(L, 1, TWL_METHODS_FIELD);
  set_group_field(L, 1, TWL_OWNER_FIELD);
  return 0;
}

/* renew_group(group): makes it count as the youngest. */
int twl_core_renew_group(lua_State *L) {
  twl_group *object = lua_touserdata(L, 1);
  tw_group_renew(twl_core(object->scheduler), twl_core_group(object));
  return 0;
}

/* ---- The link ---- */

void twl_reserve_link(lua_State *L, int object) {
  int top = lua_gettop(L);
  if (TWL_HAS_FIELD_TABLES || twl_get_field(L, object, TWL_LINK_FIELD) == LUA_TNONE)
    widen(L, object);
  lua_settop(L, top);
}

/* A link's table always has `parent`, so that setting it cannot fail. */
void twl_set_parent(lua_State *L, int object, int parent) {
  bool has_table = twl_push_group_field(L, object, TWL_LINK_FIELD) == LUA_TTABLE;
  if (lua_toboolean(L, parent))
    lua_pushvalue(L, parent);
  else
    lua_pushboolean(L, false);
  if (has_table)
    lua_setfield(L, -2, "parent");
  else
    set_group_field(L, object, TWL_LINK_FIELD);
  lua_pop(L, 1);
}

int twl_push_linked(lua_State *L, int object, const char *field) {
  if (twl_push_group_field(L, object, TWL_LINK_FIELD) == LUA_TTABLE)
    lua_getfield(L, -1, field);
  else if (strcmp(field, "parent") == 0)
    lua_pushvalue(L, -1);
  else
    lua_pushnil(L);
  lua_remove(L, -2);
  return lua_type(L, -1);
}

void *twl_push_part(lua_State *L, int holder, const char *kind, int key) {
  if (twl_push_linked(L, holder, kind) == LUA_TTABLE) {
    lua_pushvalue(L, key);
    lua_rawget(L, -2);
    lua_remove(L, -2);
  }
  return lua_touserdata(L, -1);
}

void twl_drop_group_key(lua_State *L, int holder, int object) {
  uint8_t *byte = tw_group_byte(group_at(L, object));
  if (!(*byte & TWL_GROUP_HAS_KEY))
    return;
  *byte ^= TWL_GROUP_HAS_KEY;
  twl_push_linked(L, holder, "groups");
  lua_pushvalue(L, object);
  lua_rawget(L, -2); /* its key */
  lua_pushnil(L);
  lua_rawset(L, -3);
  lua_pushvalue(L, object);
  lua_pushnil(L);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void twl_give_group_key(lua_State *L, int holder, int key, int object) {
  twl_push_linked(L, holder, "groups");
  lua_pushvalue(L, object);
  lua_pushvalue(L, key);
  lua_rawset(L, -3);
  lua_pushvalue(L, key);
  lua_pushvalue(L, object);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  *tw_group_byte(group_at(L, object)) |= TWL_GROUP_HAS_KEY;
}

/* fill_gap(table, key, value): sets that entry if it is nil, and returns the entry. No finalizer or
 * debug hook can come between the two. */
int twl_core_fill_gap(lua_State *L) {
  lua_settop(L, 3);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, 1) != LUA_TNIL)
    return 1;
  lua_copy(L, 2, 4);
  lua_pushvalue(L, 3);
  lua_rawset(L, 1);
  return 1;
}

/* parent_of(group): the group that it is inside, or nil. */
int twl_core_parent_of(lua_State *L) {
  if (twl_push_linked(L, 1, "parent") != LUA_TUSERDATA)
    lua_pushnil(L);
  return 1;
}

/* link_of(group [, make]): its link, if that is a table or is to become one. A finalizer may make
 * the table first. */
int twl_core_link_of(lua_State *L) {
  enum { NEW_LINK = 3, OLD_LINK };
  lua_settop(L, 2);
  if (twl_push_group_field(L, 1, TWL_LINK_FIELD) == LUA_TTABLE)
    return 1;
  if (!lua_toboolean(L, 2))
    return twl_return_nil(L);
  twl_reserve_link(L, 1);
  lua_createtable(L, 0, 2);
  twl_set_boolean(L, "parent", false);
  lua_replace(L, NEW_LINK);
  if (twl_push_group_field(L, 1, TWL_LINK_FIELD) == LUA_TTABLE)
    return 1;
  lua_pushvalue(L, NEW_LINK);
  set_group_field(L, 1, TWL_LINK_FIELD);
  twl_set_parent(L, 1, OLD_LINK);
  lua_pop(L, 1);
  return 1;
}

/* ---- Being saved ---- */

static TW_HOT bool was_saved(tw_group *group) {
  return *tw_group_byte(group) & TWL_GROUP_WAS_SAVED;
}

TW_HOT twl_saving twl_saving_of(tw_group *group) {
  bool is_saved = was_saved(group);
  for (bool has_keys = true;
       tw_group_parent(group) && !twl_is_marked(group, TWL_GROUP_IS_TRANSIENT);) {
    has_keys = has_keys && *tw_group_byte(group) & TWL_GROUP_HAS_KEY;
    group = tw_group_parent(group);
    if (was_saved(group) && !has_keys)
      return TWL_LEFT_OUT;
    is_saved |= was_saved(group);
  }
  return is_saved ? TWL_SAVED : TWL_UNSAVED;
}

/* saving_of(group): "saved", "left out", or nil. */
int twl_core_saving_of(lua_State *L) {
  static const char *const names[] = {NULL, [TWL_SAVED] = "saved", [TWL_LEFT_OUT] = "left out"};
  lua_pushstring(L, names[twl_saving_of(group_at(L, 1))]);
  return 1;
}

/* mark_saved(group, is_saved). With false, it only makes sure that true will need no memory. It
 * loads now what a call that fails will need. */
int twl_core_mark_saved(lua_State *L) {
  bool is_saved = lua_toboolean(L, 2);
  twl_push_lua(L, twl_own_state(L), TWL_LUA_KEEP_FAILURE);
  if (is_saved)
    *tw_group_byte(group_at(L, 1)) |= TWL_GROUP_WAS_SAVED;
  return 0;
}
