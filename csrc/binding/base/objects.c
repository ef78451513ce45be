/* The module's userdata: recognizing an object, and what a call is for.
 *
 * A metatable has the mark of its class, which is an address. Each class has one metatable, except
 * groups: theirs is their scheduler's roots. That saves each group a field. */
#include <stdlib.h>

#include "base.h"

static const char *const class_names[] = {"scheduler", "group", "cooldown", "task", "job"};

/* A number, since tools that walk the heap stumble over a light userdata. */
static TW_HOT lua_Integer mark_of_class(twl_shared class) {
  return (lua_Integer)(intptr_t)&class_names[class - TWL_SCHEDULER_CLASS];
}

void twl_mark_class(lua_State *L, twl_shared class) {
  lua_pushinteger(L, mark_of_class(class));
  lua_rawseti(L, -2, TWL_CLASS_MARK);
}

/* For the table on top of the stack. Pushes a value. */
static TW_HOT bool has_mark(lua_State *L, twl_shared class) {
  lua_rawgeti(L, -1, TWL_CLASS_MARK);
  return lua_tointeger(L, -1) == mark_of_class(class);
}

static TW_COLD _Noreturn void refuse_self(lua_State *L, int given, twl_shared class) {
  lua_settop(L, given);
  luaL_argerror(L, 1,
                lua_pushfstring(L, "%s expected, got %s; call a method with a colon",
                                class_names[class - TWL_SCHEDULER_CLASS], luaL_typename(L, 1)));
  abort(); /* Lua does not declare that its errors never return */
}

TW_HOT void *twl_test_object(lua_State *L, int index, twl_shared class) {
  if (!lua_getmetatable(L, index))
    return NULL;
  bool matches = has_mark(L, class);
  lua_pop(L, 2);
  return matches ? lua_touserdata(L, index) : NULL;
}

TW_COLD void *twl_check_object(lua_State *L, twl_shared class) {
  void *object = twl_test_object(L, 1, class);
  if (!object)
    refuse_self(L, lua_gettop(L), class);
  return object;
}

static TW_HOT twl_self self_of_group(twl_group *object) {
  return (twl_self){.scheduler = object->scheduler, .group = twl_core_group(object), .first = 2};
}

TW_HOT twl_self twl_quick_group(lua_State *L, int given) {
  twl_group *object = lua_touserdata(L, 1);
  if (!object || !lua_getmetatable(L, 1) || !has_mark(L, TWL_GROUP_CLASS))
    refuse_self(L, given, TWL_GROUP_CLASS);
  twl_self self = self_of_group(object);
  self.roots = given + 1;
  twl_ask_game_time(L, self.scheduler);
  return self;
}

/* `bound` is NULL for a method. */
static TW_HOT twl_self self_of_scheduler(lua_State *L, twl_scheduler *bound) {
  if (bound)
    return (twl_self){.scheduler = bound, .roots = TWL_BOUND_ROOTS, .first = 1};
  return (twl_self){.scheduler = twl_check_object(L, TWL_SCHEDULER_CLASS), .first = 2};
}

TW_HOT twl_self twl_find_self(lua_State *L) {
  return self_of_scheduler(L, lua_touserdata(L, TWL_BOUND));
}

TW_HOT twl_self twl_quick_self(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_ask_game_time(L, self.scheduler);
  return self;
}

twl_self twl_check_self(lua_State *L) {
  twl_scheduler *bound = lua_touserdata(L, TWL_BOUND);
  twl_self self = !bound && lua_toboolean(L, TWL_BOUND)
                      ? self_of_group(twl_check_object(L, TWL_GROUP_CLASS))
                      : self_of_scheduler(L, bound);
  twl_ask_game_time(L, self.scheduler);
  if (self.first == 1 && lua_gettop(L) > 0)
    twl_refuse_colon(L);
  return self;
}

TW_HOT twl_self twl_with_roots(lua_State *L, twl_self self) {
  if (self.roots)
    return self;
  if (self.group)
    lua_getmetatable(L, 1);
  else
    twl_get_field(L, 1, TWL_ROOTS_FIELD);
  self.roots = lua_gettop(L);
  return self;
}

twl_self twl_self_of(lua_State *L, int object, twl_scheduler *scheduler) {
  twl_get_field(L, object, TWL_ROOTS_FIELD);
  return (twl_self){.scheduler = scheduler, .roots = lua_gettop(L)};
}

twl_self twl_self_of_group(lua_State *L, int object) {
  twl_self self = self_of_group(lua_touserdata(L, object));
  lua_getmetatable(L, object);
  self.roots = lua_gettop(L);
  return self;
}

void twl_set_class(lua_State *L, const twl_state *state, twl_shared class) {
  twl_push_shared(L, state, class);
  lua_setmetatable(L, -2);
}

/* The first group gives the roots the metamethods of its class. The mark comes last, so if memory
 * runs out, the next group does that again. */
void twl_set_group_class(lua_State *L, twl_self self) {
  int object = lua_gettop(L);
  lua_pushvalue(L, self.roots);
  if (!has_mark(L, TWL_GROUP_CLASS)) {
    twl_push_shared(L, self.scheduler->state, TWL_GROUP_CLASS);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      if (lua_type(L, -2) == LUA_TSTRING) {
        lua_pushvalue(L, -2);
        lua_pushvalue(L, -2);
        lua_rawset(L, self.roots);
      }
    lua_settop(L, object + 1);
    twl_mark_class(L, TWL_GROUP_CLASS);
  }
  lua_settop(L, object + 1);
  lua_setmetatable(L, object);
}

/* scheduler_of(value): the scheduler of any object of the module's; or nothing. */
int twl_core_scheduler_of(lua_State *L) {
  for (int class = TWL_SCHEDULER_CLASS; class <= TWL_JOB_CLASS; class ++) {
    if (twl_test_object(L, 1, (twl_shared) class)) {
      if (class == TWL_GROUP_CLASS)
        lua_getmetatable(L, 1);
      else
        twl_get_field(L, 1, TWL_ROOTS_FIELD);
      lua_rawgeti(L, -1, TWL_SELF);
      return 1;
    }
  }
  return 0;
}
