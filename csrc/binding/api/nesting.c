/* Making groups, and how they nest.
 *
 * The core cannot see an empty group in Lua's memory, so the module keeps
 * the height of each group that has had inner ones, in a table with weak keys. A height only grows,
 * until a move comes near the limit; timer/groups.lua then counts the groups that are left. */
#include "api.h"

int twl_push_linked(lua_State *L, const twl_state *state, int object, int entry) {
  if (twl_push_link(L, state, object) == LUA_TTABLE)
    lua_rawgeti(L, -1, entry);
  else if (entry == TWL_PARENT)
    lua_pushvalue(L, -1);
  else
    lua_pushnil(L);
  lua_remove(L, -2);
  return lua_type(L, -1);
}

/* Pushes a group's parent, or nil. */
static bool push_parent(lua_State *L, const twl_state *state, int object) {
  if (twl_push_linked(L, state, object, TWL_PARENT) == LUA_TUSERDATA)
    return true;
  lua_pop(L, 1);
  lua_pushnil(L);
  return false;
}

void twl_set_parent(lua_State *L, const twl_state *state, int object) {
  int parent = lua_gettop(L);
  if (push_parent(L, state, object) && !lua_rawequal(L, -1, parent) &&
      twl_push_linked(L, state, parent + 1, TWL_GROUP_PARTS) == LUA_TTABLE) {
    lua_pushvalue(L, object);
    if (lua_rawget(L, parent + 2) != LUA_TNIL) {
      lua_pushnil(L);
      lua_rawset(L, parent + 2);
      lua_pushvalue(L, object);
      lua_pushnil(L);
      lua_rawset(L, parent + 2);
    }
  }
  bool has_parts = twl_push_link(L, state, object) == LUA_TTABLE;
  lua_pushvalue(L, parent);
  if (has_parts)
    lua_rawseti(L, -2, TWL_PARENT);
  else
    twl_set_link(L, state, object);
  lua_settop(L, parent - 1);
}

/* parent_of(group): the group that it is inside, or nil. */
int twl_core_parent_of(lua_State *L) {
  push_parent(L, twl_own_state(L), 1);
  return 1;
}

/* moves(): how many times a group has been moved. */
int twl_core_moves(lua_State *L) {
  twl_push_integer(L, twl_own_state(L)->moves);
  return 1;
}

static int height_of(lua_State *L, const twl_state *state, int object) {
  twl_push_shared(L, state, TWL_HEIGHTS);
  lua_pushvalue(L, object);
  lua_rawget(L, -2);
  int height = (int)lua_tointeger(L, -1);
  lua_pop(L, 2);
  return height;
}

void twl_raise_heights(lua_State *L, const twl_state *state, int object, int height) {
  twl_push_shared(L, state, TWL_HEIGHTS);
  lua_pushvalue(L, object);
  int group = lua_gettop(L);
  for (bool goes_on = true; goes_on && height_of(L, state, group) < height; height++) {
    lua_pushvalue(L, group);
    lua_pushinteger(L, height);
    lua_rawset(L, group - 1);
    goes_on = push_parent(L, state, group);
    lua_replace(L, group);
  }
  lua_pop(L, 2);
}

bool twl_make_room_inside(lua_State *L, const twl_state *state, int object, int parent) {
  int room = TW_MAX_DEPTH;
  for (const tw_group *outer = twl_core_group(lua_touserdata(L, parent)); outer;
       outer = tw_group_parent(outer))
    room--;
  if (room > 0 && height_of(L, state, object) >= room) {
    twl_push_shared(L, state, TWL_HEIGHTS);
    lua_pushvalue(L, object);
    twl_call_lua(L, state, TWL_LUA_HEIGHT, 2, 0);
  }
  int height = height_of(L, state, object);
  if (height < room)
    twl_raise_heights(L, state, parent, height + 1);
  return height < room;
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
  if (lua_toboolean(L, owner)) {
    lua_pushvalue(L, owner);
    lua_pushvalue(L, has_methods ? methods : owner);
  } else if (self.group && twl_push_owner(L, 1) > LUA_TNIL) {
    if (has_methods)
      lua_pushvalue(L, methods);
    else
      twl_get_field(L, 1, TWL_METHODS_FIELD);
  } else if (has_methods) {
    twl_refuse_type(L, twl_argument(owner), "an owner for these methods");
  } else {
    lua_pushnil(L);
    lua_pushnil(L);
  }
}

twl_group *twl_push_new_group(lua_State *L, twl_self self) {
  const twl_state *state = self.scheduler->state;
  choose_owner(L, self);
  int owner = lua_gettop(L) - 1;
  bool has_methods = can_be_indexed(L, owner + 1);
  int fields = has_methods && lua_rawequal(L, owner, owner + 1) ? TWL_METHODS_FIELD
               : !lua_isnil(L, owner)                           ? TWL_OWNER_FIELD
               : self.group                                     ? TWL_LINK_FIELD
                                                                : 1;
  self = twl_with_roots(L, self);
  twl_group *group = twl_new_object(
      L, sizeof *group + tw_group_size() + (has_methods ? TWL_QUICK_KEYS * sizeof(uint32_t) : 0),
      self.roots, fields);
  int object = lua_gettop(L);
  group->scheduler = self.scheduler;
  if (self.group) {
    twl_check_group_open(L, self);
    twl_raise_heights(L, state, 1, 1);
    lua_pushvalue(L, 1);
    twl_set_field(L, object, TWL_LINK_FIELD);
  }
  if (fields == TWL_OWNER_FIELD) {
    lua_pushvalue(L, owner);
    twl_set_field(L, object, TWL_OWNER_FIELD);
  }
  if (has_methods) {
    lua_pushvalue(L, owner + 1);
    twl_set_field(L, object, TWL_METHODS_FIELD);
  }
  tw_status status = tw_group_init(twl_core(self.scheduler), self.group, twl_core_group(group));
  if (status == TW_LIMIT)
    twl_refuse_depth(L);
  if (status != TW_OK)
    twl_raise(L, status);
  if (has_methods)
    twl_allow_quick_keys(twl_core_group(group));
  twl_set_class(L, state, TWL_GROUP_CLASS);
  return group;
}
