/* Making groups, and how they nest.
 *
 * The core keeps the height of each group, but cannot see an empty one that is collected. So a
 * height only grows, until a move comes near the limit of depth. It is then counted again from
 * TWL_TALL_GROUPS, the weak set of the few groups that have had TALL levels inside them. */
#include "api.h"

enum { TALL = 3 };

/* For a group at `object` that is about to have `height` levels inside it. */
static void note_tall_groups(lua_State *L, const twl_state *state, int object, int height) {
  int top = lua_gettop(L);
  twl_push_shared(L, state, TWL_TALL_GROUPS);
  for (lua_pushvalue(L, object); lua_type(L, -1) == LUA_TUSERDATA; height++) {
    if (height >= TALL) {
      lua_pushvalue(L, -1);
      lua_pushboolean(L, true);
      lua_rawset(L, top + 1);
    }
    twl_push_linked(L, top + 2, "parent");
    lua_replace(L, top + 2);
  }
  lua_settop(L, top);
}

static void recount_height(lua_State *L, const twl_state *state, tw_group *top) {
  int height = TALL - 1;
  twl_push_shared(L, state, TWL_TALL_GROUPS);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const tw_group *group = twl_core_group(lua_touserdata(L, -2));
    int levels = TALL;
    for (; group && group != top; group = tw_group_parent(group))
      levels++;
    height = group && levels > height ? levels : height;
  }
  lua_pop(L, 1);
  if (height < *tw_group_height(top))
    *tw_group_height(top) = (uint8_t)height;
}

tw_status twl_move_inside(lua_State *L, twl_self self, int parent) {
  twl_state *state = self.scheduler->state;
  twl_group *object = lua_touserdata(L, parent);
  tw_group *outer = object ? twl_core_group(object) : NULL;
  note_tall_groups(L, state, parent, *tw_group_height(self.group) + 1);
  tw_time now = twl_read_clock(self.scheduler);
  tw_status status = tw_group_move(twl_core(self.scheduler), now, self.group, outer);
  if (status == TW_LIMIT) {
    recount_height(L, state, self.group);
    status = tw_group_move(twl_core(self.scheduler), now, self.group, outer);
  }
  if (status != TW_OK)
    return status;
  if (object)
    lua_pushvalue(L, parent);
  else
    lua_pushboolean(L, false);
  twl_set_parent(L, 1);
  return TW_OK;
}

/* ---- Making a group ---- */

int twl_refuse_depth(lua_State *L) {
  return luaL_error(L, "groups are nested past the limit of %d", TW_MAX_DEPTH);
}

void twl_check_group_open(lua_State *L, twl_self self) {
  if (twl_is_closed(self.scheduler))
    luaL_error(L, "the group is closed");
}

static bool can_be_indexed(lua_State *L, int index) {
  if (lua_istable(L, index))
    return true;
  bool has_index = lua_isuserdata(L, index) && luaL_getmetafield(L, index, "__index");
  lua_pop(L, has_index ? 1 : 0);
  return has_index;
}

/* Leaves the owner and the methods on top of the stack, with nil for none. */
static void choose_owner(lua_State *L, twl_self self) {
  int owner = self.first;
  int methods = owner + 1;
  if (lua_gettop(L) < methods)
    lua_settop(L, methods);
  bool has_methods = lua_toboolean(L, methods);
  if (has_methods && !can_be_indexed(L, methods))
    twl_refuse_type(L, twl_argument(methods), "table of methods");
  twl_expect(L, has_methods || lua_type(L, owner) != LUA_TSTRING, owner,
             "a string has no methods; for an inner group with this key, write set_group(key)");
  if (lua_toboolean(L, owner)) {
    lua_pushvalue(L, owner);
    lua_pushvalue(L, has_methods ? methods : owner);
  } else if (self.group && twl_push_owner(L, 1) > LUA_TNIL) {
    if (has_methods)
      lua_pushvalue(L, methods);
    else
      twl_push_group_field(L, 1, TWL_METHODS_FIELD);
  } else if (has_methods) {
    twl_refuse_type(L, twl_argument(owner), "an owner for these methods");
  } else {
    lua_pushnil(L);
    lua_pushnil(L);
  }
}

/* A new group's owner or methods are its own if they are not its parent's. */
static void mark_own(lua_State *L, twl_self self, tw_group *group, int owner) {
  bool has_owner = !lua_isnil(L, owner);
  if (has_owner && self.group) {
    twl_push_owner(L, 1);
    twl_push_group_field(L, 1, TWL_METHODS_FIELD);
    twl_mark(group, TWL_GROUP_OWN_OWNER, !lua_rawequal(L, owner, -2));
    twl_mark(group, TWL_GROUP_OWN_METHODS, !lua_rawequal(L, owner + 1, -1));
    lua_pop(L, 2);
  } else {
    twl_mark(group, TWL_GROUP_OWN_OWNER | TWL_GROUP_OWN_METHODS, has_owner);
  }
}

twl_group *twl_push_new_group(lua_State *L, twl_self self, bool is_lasting) {
  choose_owner(L, self);
  int owner = lua_gettop(L) - 1;
  bool has_methods = can_be_indexed(L, owner + 1);
  self = twl_with_roots(L, self);
  size_t size = sizeof(twl_group) + tw_group_size() + (has_methods ? sizeof(twl_quick_part) : 0);
  uint8_t bits = twl_push_group_object(L, self, size, owner, has_methods, is_lasting);
  twl_group *object = memset(lua_touserdata(L, -1), 0, size);
  tw_group *group = twl_core_group(object);
  object->scheduler = self.scheduler;
  if (self.group) {
    twl_check_group_open(L, self);
    note_tall_groups(L, self.scheduler->state, 1, 1);
  }
  tw_status status = tw_group_init(twl_core(self.scheduler), self.group, group);
  if (status == TW_LIMIT)
    twl_refuse_depth(L);
  if (status != TW_OK)
    twl_raise(L, status);
  *tw_group_byte(group) = bits;
  mark_own(L, self, group, owner);
  twl_set_group_class(L, self);
  return object;
}
