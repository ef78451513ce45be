/* The module's userdata: recognizing what a call is for, and what an object refers to. */
#include <stdlib.h>

#include "base.h"

static TW_COLD _Noreturn void refuse_self(lua_State *L, int given, const char *class_name) {
  lua_settop(L, given);
  luaL_argerror(L, 1,
                lua_pushfstring(L, "%s expected, got %s; call a method with a colon", class_name,
                                luaL_typename(L, 1)));
  abort(); /* Lua does not declare that its errors never return */
}

/* Leaves the object's metatable on the stack. */
static TW_HOT void *recognize(lua_State *L, int given, const char *class_name) {
  void *object = lua_touserdata(L, 1);
  if (!object || !lua_getmetatable(L, 1) || lua_topointer(L, -1) != lua_topointer(L, TWL_CONTEXT))
    refuse_self(L, given, class_name);
  return object;
}

TW_COLD void *twl_check_object(lua_State *L, const char *class_name) {
  void *object = recognize(L, lua_gettop(L), class_name);
  lua_pop(L, 1);
  return object;
}

static TW_HOT twl_self self_of_group(lua_State *L, twl_group *object) {
  twl_ask_game_time(L, object->scheduler);
  return (twl_self){.scheduler = object->scheduler, .group = twl_core_group(object), .first = 2};
}

TW_HOT twl_self twl_quick_group(lua_State *L, int given) {
  twl_self self = self_of_group(L, recognize(L, given, "group"));
  self.fields = twl_open_fields(L, 1, given + 1);
  twl_get_open_field(L, self.fields, TWL_ROOTS_FIELD);
  self.roots = given + 2 + TWL_OPENING;
  return self;
}

TW_HOT twl_self twl_find_self(lua_State *L) {
  twl_scheduler *bound = lua_touserdata(L, TWL_BOUND);
  if (bound)
    return (twl_self){.scheduler = bound, .roots = TWL_CONTEXT, .first = 1};
  return (twl_self){.scheduler = twl_check_object(L, "scheduler"), .first = 2};
}

TW_HOT twl_self twl_quick_self(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_ask_game_time(L, self.scheduler);
  return self;
}

twl_self twl_check_self(lua_State *L) {
  if (lua_isboolean(L, TWL_BOUND) && lua_toboolean(L, TWL_BOUND))
    return self_of_group(L, twl_check_object(L, "group"));
  twl_self self = twl_quick_self(L);
  if (self.first == 1)
    twl_refuse_colon(L);
  return self;
}

TW_HOT twl_self twl_with_roots(lua_State *L, twl_self self) {
  if (!self.roots) {
    twl_get_field(L, 1, TWL_ROOTS_FIELD);
    self.roots = lua_gettop(L);
  }
  return self;
}

twl_self twl_self_of(lua_State *L, int object, twl_scheduler *scheduler) {
  twl_get_field(L, object, TWL_ROOTS_FIELD);
  return (twl_self){.scheduler = scheduler, .roots = lua_gettop(L)};
}

void *twl_test_object(lua_State *L, const twl_state *state, int index, twl_shared class) {
  if (!lua_getmetatable(L, index))
    return NULL;
  twl_push_shared(L, state, class);
  bool matches = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return matches ? lua_touserdata(L, index) : NULL;
}

void twl_set_class(lua_State *L, const twl_state *state, twl_shared class) {
  twl_push_shared(L, state, class);
  lua_setmetatable(L, -2);
}

void twl_push_self(lua_State *L, twl_self self) {
  if (self.first == 1)
    lua_pushvalue(L, TWL_BOUND);
  else
    lua_pushvalue(L, 1);
}

/* scheduler_of(value): the scheduler of any object of the module's; or nothing. */
int twl_core_scheduler_of(lua_State *L) {
  for (int class = TWL_SCHEDULER_CLASS; class <= TWL_JOB_CLASS; class ++) {
    if (twl_test_object(L, twl_own_state(L), 1, (twl_shared) class)) {
      twl_get_field(L, 1, TWL_ROOTS_FIELD);
      lua_rawgeti(L, -1, TWL_SELF);
      return 1;
    }
  }
  return 0;
}

/* ---- A group's fields ---- */

int twl_push_owner(lua_State *L, int object) {
  int type = twl_get_field(L, object, TWL_OWNER_FIELD);
  if (type > LUA_TNIL)
    return type;
  lua_pop(L, 1);
  return twl_get_field(L, object, TWL_METHODS_FIELD);
}

/* A top group with no owner has no field for a link. If it needs one, a weak table has that. */
static void push_late_links(lua_State *L, int object) {
  twl_push_shared(L, ((twl_group *)lua_touserdata(L, object))->scheduler->state, TWL_LATE_LINKS);
  lua_pushvalue(L, object);
}

int twl_push_link(lua_State *L, int object) {
  if (twl_get_field(L, object, TWL_LINK_FIELD) == LUA_TNONE) {
    push_late_links(L, object);
    lua_rawget(L, -2);
    lua_replace(L, -3);
    lua_pop(L, 1);
  }
  return lua_type(L, -1);
}

void twl_set_link(lua_State *L, int object) {
  if (twl_make_field(L, object, TWL_LINK_FIELD)) {
    twl_set_field(L, object, TWL_LINK_FIELD);
    return;
  }
  push_late_links(L, object);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 2);
}

int twl_push_linked(lua_State *L, int object, const char *field) {
  if (twl_push_link(L, object) == LUA_TTABLE)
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
  while (twl_push_link(L, object) != LUA_TTABLE) {
    lua_createtable(L, 0, 2);
    twl_set_boolean(L, "parent", false);
    if (twl_push_link(L, object) == LUA_TUSERDATA)
      lua_setfield(L, -2, "parent");
    else if (lua_istable(L, -1)) /* a finalizer was first */
      lua_replace(L, -2);
    else
      lua_pop(L, 1);
    twl_set_link(L, object);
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
  else if (twl_push_link(L, 1) != LUA_TTABLE)
    lua_pushnil(L);
  return 1;
}

/* describe_group(group): its owner, its methods, and its number in the order of making. */
int twl_core_describe_group(lua_State *L) {
  twl_push_owner(L, 1);
  twl_get_field(L, 1, TWL_METHODS_FIELD);
  twl_push_integer(L, tw_group_birth(twl_core_group(lua_touserdata(L, 1))));
  return 3;
}

/* set_methods(group, methods), for a group that has a field for its owner. */
int twl_core_set_methods(lua_State *L) {
  lua_settop(L, 2);
  if (twl_get_field(L, 1, TWL_OWNER_FIELD) > LUA_TNIL) {
    lua_pop(L, 1);
    twl_set_field(L, 1, TWL_METHODS_FIELD);
  }
  return 0;
}
