/* What a group's userdata refers to: its parent, its owner and its methods; and whether it is
 * saved.
 *
 * Groups are many, so each is made with only the fields that it needs then. One that needs more
 * later is widened. Where the version cannot add fields, TWL_LATE_FIELDS has them in a table. */
#include "base.h"

static tw_group *group_at(lua_State *L, int object) {
  return twl_core_group(lua_touserdata(L, object));
}

/* ---- Fields ---- */

static void push_late_fields(lua_State *L, int object) {
  twl_push_shared(L, ((twl_group *)lua_touserdata(L, object))->scheduler->state, TWL_LATE_FIELDS);
  lua_pushvalue(L, object);
  lua_rawget(L, -2);
}

TW_COLD int twl_push_group_field(lua_State *L, int object, int field) {
  int type = twl_get_field(L, object, field);
  if (type != LUA_TNONE)
    return type;
  int result = lua_gettop(L);
  if (*tw_group_byte(group_at(L, object)) & TWL_GROUP_HAS_OWNER_FIELD) {
    push_late_fields(L, object);
    lua_rawgeti(L, -1, field);
    lua_copy(L, -1, result);
    lua_settop(L, result);
  }
  return lua_type(L, result);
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
  bool has_field = *tw_group_byte(group_at(L, object)) & TWL_GROUP_HAS_OWNER_FIELD;
  return twl_push_group_field(L, object, has_field ? TWL_OWNER_FIELD : TWL_METHODS_FIELD);
}

/* Gives a group every field. Making the table may run a finalizer that does so first. */
static void widen(lua_State *L, int object) {
  uint8_t *byte = tw_group_byte(group_at(L, object));
  if (*byte & TWL_GROUP_HAS_OWNER_FIELD)
    return;
  int table = lua_gettop(L) + 1;
  lua_createtable(L, TWL_OWNER_FIELD, 0);
  twl_push_owner(L, object);
  lua_rawseti(L, table, TWL_OWNER_FIELD);
  if (!(*byte & TWL_GROUP_HAS_OWNER_FIELD) && !twl_move_fields(L, object, TWL_METHODS_FIELD)) {
    push_late_fields(L, object);
    lua_pushvalue(L, object);
    lua_pushvalue(L, table);
    lua_rawset(L, -4);
  }
  *byte |= TWL_GROUP_HAS_OWNER_FIELD;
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

/* Only a group with an owner or a parent is made with a link. */
void twl_reserve_link(lua_State *L, int object) {
  bool has_link = twl_push_group_field(L, object, TWL_METHODS_FIELD) > LUA_TNIL;
  has_link |= twl_push_group_field(L, object, TWL_LINK_FIELD) > LUA_TNIL;
  lua_pop(L, 2);
  if (!has_link)
    widen(L, object);
}

void twl_set_parent(lua_State *L, int object) {
  bool has_table = twl_push_group_field(L, object, TWL_LINK_FIELD) == LUA_TTABLE;
  lua_insert(L, -2);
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

/* The table's `parent` is never nil, so setting it later cannot fail. */
void twl_push_link_table(lua_State *L, int object) {
  while (twl_push_group_field(L, object, TWL_LINK_FIELD) != LUA_TTABLE) {
    twl_reserve_link(L, object);
    lua_createtable(L, 0, 2);
    twl_set_boolean(L, "parent", false);
    if (twl_push_group_field(L, object, TWL_LINK_FIELD) == LUA_TUSERDATA)
      lua_setfield(L, -2, "parent");
    else if (lua_istable(L, -1)) /* a finalizer was first */
      lua_replace(L, -2);
    else
      lua_pop(L, 1);
    set_group_field(L, object, TWL_LINK_FIELD);
    lua_pop(L, 1);
  }
}

/* parent_of(group): the group that it is inside, or nil. */
int twl_core_parent_of(lua_State *L) {
  if (twl_push_linked(L, 1, "parent") != LUA_TUSERDATA)
    lua_pushnil(L);
  return 1;
}

/* link_of(group [, make]): its link, if that is a table or is to become one. */
int twl_core_link_of(lua_State *L) {
  if (lua_toboolean(L, 2))
    twl_push_link_table(L, 1);
  else if (twl_push_group_field(L, 1, TWL_LINK_FIELD) != LUA_TTABLE)
    lua_pushnil(L);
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

/* Once for each scheduler, so that a call that fails need not load a file or make a list. A
 * finalizer may make the list first. */
static void prepare_for_failures(lua_State *L, const twl_state *state, int roots) {
  if (lua_rawgeti(L, roots, TWL_RUNNING_VALUES) == LUA_TTABLE)
    return;
  twl_push_lua(L, state, TWL_LUA_KEEP_FAILURE);
  lua_createtable(L, TWL_MOST_KEPT_VALUES, 0);
  if (lua_rawgeti(L, roots, TWL_RUNNING_VALUES) != LUA_TTABLE)
    lua_pop(L, 1);
  lua_rawseti(L, roots, TWL_RUNNING_VALUES);
}

/* mark_saved(group, is_saved). With false, it only makes sure that true will need no memory. */
int twl_core_mark_saved(lua_State *L) {
  bool is_saved = lua_toboolean(L, 2);
  const twl_group *object = lua_touserdata(L, 1);
  twl_get_field(L, 1, TWL_ROOTS_FIELD);
  prepare_for_failures(L, object->scheduler->state, lua_gettop(L));
  if (is_saved)
    *tw_group_byte(group_at(L, 1)) |= TWL_GROUP_WAS_SAVED;
  return 0;
}
