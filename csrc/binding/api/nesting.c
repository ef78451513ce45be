/* Making groups, and moving them. timer/moving.lua does all that goes with a move, apart from its
 * one step in the core. */
#include "api.h"

/* ---- Making ---- */

static int raise_for_group(lua_State *L, tw_status status) {
  return status == TW_LIMIT || status == TW_INVALID
             ? luaL_error(L, "groups are nested past the limit of %d", TW_MAX_DEPTH)
             : twl_raise(L, status);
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

tw_group *twl_push_new_group(lua_State *L, twl_self self, bool is_lasting) {
  choose_owner(L, self);
  int owner = lua_gettop(L) - 1;
  bool has_methods = can_be_indexed(L, owner + 1);
  self = twl_with_roots(L, self);
  size_t size = sizeof(twl_group) + tw_group_size() + (has_methods ? sizeof(twl_quick_part) : 0);
  uint8_t bits = twl_push_group_object(L, self, size, owner, has_methods, is_lasting);
  twl_group *object = memset(lua_touserdata(L, -1), 0, size);
  tw_group *group = twl_core_group(object);
  object->scheduler = self.scheduler;
  if (self.group)
    twl_check_group_open(L, self);
  tw_status status = tw_group_init(twl_core(self.scheduler), self.group, group);
  if (status != TW_OK)
    raise_for_group(L, status);
  *tw_group_byte(group) = bits;
  mark_own(L, self, group, owner);
  twl_set_group_class(L, self);
  if (self.group && tw_group_parent(self.group) && tw_group_parent(tw_group_parent(self.group)))
    twl_call_lua(L, TWL_LUA_NOTE_DEPTH, twl_push_copies(L, 1, 1), 0);
  return group;
}

/* Only a group whose owner can change needs to know its followers: see timer/unkeyed.lua. */
int twl_new_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_check_keeping(L, self, "unkeyed group");
  tw_group *group = twl_push_new_group(L, self, false);
  int made = lua_gettop(L);
  if (self.group && !twl_is_marked(self.group, TWL_GROUP_OWN_OWNER) &&
      !twl_is_marked(group, TWL_GROUP_OWN_OWNER) && twl_push_owner(L, 1) > LUA_TNIL) {
    lua_pushvalue(L, made);
    lua_pushvalue(L, 1);
    lua_pushboolean(L, true);
    twl_call_lua(L, TWL_LUA_NOTE_FOLLOWER, 3, 0);
  }
  lua_settop(L, made);
  return 1;
}

/* ---- Moving ---- */

enum { MOVED = 1, NEW_PARENT, NEW_KEY, MOVE_PLAN, OLD_PARENT };

/* Fills the stack up to MOVE_PLAN. False if a finalizer or a debug hook has given the key to
 * another group meanwhile. */
static bool plan_move(lua_State *L, twl_self self, tw_group *parent) {
  twl_push_lua(L, self.scheduler->state, TWL_LUA_FINISH_MOVE); /* so that it is loaded */
  lua_settop(L, NEW_KEY);
  twl_check_group_open(L, self);
  twl_check_change(L, self.scheduler, self.group);
  twl_check_change(L, self.scheduler, parent);
  twl_reserve_link(L, MOVED);
  twl_push_copies(L, MOVED, NEW_KEY);
  lua_pushinteger(L, *tw_group_height(self.group));
  twl_ask_lua(L, TWL_LUA_PREPARE_MOVE, NEW_KEY + 1, 1, NEW_PARENT);
  if (lua_getfield(L, MOVE_PLAN, "height") == LUA_TNUMBER)
    *tw_group_height(self.group) = (uint8_t)lua_tointeger(L, -1);
  void *keyed = lua_toboolean(L, NEW_KEY) ? twl_push_part(L, NEW_PARENT, "groups", NEW_KEY) : NULL;
  lua_settop(L, MOVE_PLAN);
  return !keyed || keyed == lua_touserdata(L, MOVED);
}

/* Fills the stack up to OLD_PARENT. Once the plan is made, no Lua code runs. */
static tw_status try_move(lua_State *L, twl_self self, tw_group *parent) {
  while (!plan_move(L, self, parent))
    continue;
  twl_push_linked(L, MOVED, "parent");
  tw_status status =
      tw_group_move(twl_core(self.scheduler), twl_read_clock(self.scheduler), self.group, parent);
  if (status != TW_OK)
    return status;
  twl_set_parent(L, MOVED, NEW_PARENT);
  twl_drop_group_key(L, OLD_PARENT, MOVED);
  if (lua_toboolean(L, NEW_KEY))
    twl_give_group_key(L, NEW_PARENT, NEW_KEY, MOVED);
  return TW_OK;
}

int twl_move_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, NEW_KEY);
  twl_group *parent = twl_test_object(L, NEW_PARENT, TWL_GROUP_CLASS);
  if (!parent && lua_toboolean(L, NEW_PARENT))
    twl_refuse_type(L, twl_argument(NEW_PARENT), "group");
  twl_expect(L, !parent || parent->scheduler == self.scheduler, NEW_PARENT,
             "that group belongs to another scheduler; save and restore cross schedulers");
  if (parent && lua_toboolean(L, NEW_KEY)) {
    twl_check_key(L, NEW_KEY);
  } else if (parent && twl_push_linked(L, MOVED, "parent") == LUA_TUSERDATA) {
    twl_push_part(L, NEW_KEY + 1, "groups", MOVED); /* the key that it has */
    lua_replace(L, NEW_KEY);
  }
  tw_status status;
  TWL_ATTEMPT(L, status, try_move(L, self, parent ? twl_core_group(parent) : NULL));
  if (status != TW_OK)
    return raise_for_group(L, status);
  twl_call_lua(L, TWL_LUA_FINISH_MOVE, 2, 0);
  twl_check_alarm(L, self);
  return 0;
}
