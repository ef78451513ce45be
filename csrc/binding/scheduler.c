#include "scheduler.h"

void twl_push_shared(lua_State *L, const char *field) {
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  lua_getfield(L, -1, field);
  lua_remove(L, -2);
}

int twl_raise(lua_State *L, tw_status status) {
  switch (status) {
  case TW_NO_MEMORY:
    lua_pushliteral(L, "not enough memory");
    return lua_error(L);
  case TW_LIMIT:
    return luaL_error(L, "too many timers in one scheduler");
  case TW_CLOSED:
    return luaL_error(L, "the scheduler is closed");
  default: /* the one invalid request that gets past the checks of arguments */
    return luaL_argerror(L, lua_isnumber(L, 1) ? 1 : 2, "a calendar timer cannot be reset");
  }
}

void *twl_check_object(lua_State *L, const char *kind) {
  void *object = lua_touserdata(L, 1);
  if (!object || !lua_getmetatable(L, 1) || !lua_rawequal(L, -1, TWL_CONTEXT))
    luaL_argerror(L, 1,
                  lua_pushfstring(L, "%s expected, got %s; call a method with a colon", kind,
                                  luaL_typename(L, 1)));
  lua_pop(L, 1);
  return object;
}

twl_scheduler *twl_check_scheduler(lua_State *L) {
  twl_scheduler *scheduler = twl_check_object(L, "scheduler");
  twl_get_table(L, 1);
  lua_replace(L, 1);
  return scheduler;
}

void *twl_new_member(lua_State *L, int anchors, size_t size) {
  void *member = lua_newuserdata(L, size);
  lua_pushvalue(L, anchors);
  twl_set_table(L, -2);
  return member;
}

void twl_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

void twl_refuse_colon(lua_State *L) {
  if (lua_type(L, 1) != LUA_TTABLE)
    return;
  twl_push_shared(L, "timer");
  lua_Debug call;
  /* Not luaL_argerror, which in some versions drops the reason for a method's first argument. */
  if (lua_rawequal(L, 1, -1) && lua_getstack(L, 0, &call) && lua_getinfo(L, "n", &call))
    luaL_error(L, "bad argument #1 to '%s' (call the module's functions with a dot, not a colon)",
               call.name ? call.name : "?");
  lua_pop(L, 1);
}

twl_self twl_check_self(lua_State *L) {
  twl_self self = twl_quick_self(L);
  if (self.first == 1)
    twl_refuse_colon(L);
  return self;
}
