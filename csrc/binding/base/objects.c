/* The module's userdata: recognizing an object, and what a call is for. */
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
