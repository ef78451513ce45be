/* `require "native"`: the benchmark's clock, and the floors that no timer library can go under. */
#include <lauxlib.h>
#include <lua.h>

#include "../../csrc/os/system.h"

static int nanoseconds(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)tw_system_monotonic());
  return 1;
}

static int sleep_for(lua_State *L) {
  tw_system_sleep((tw_time)luaL_checkinteger(L, 1) * TW_MILLISECOND);
  return 0;
}

static int empty(lua_State *L) {
  (void)L;
  return 0;
}

/* object(metatable): a userdata, to call the empty function as a method. */
static int object(lua_State *L) {
  lua_newuserdata(L, 0);
  lua_pushvalue(L, 1);
  lua_setmetatable(L, -2);
  return 1;
}

/* pcall_each(fn, count, ...) */
static int pcall_each(lua_State *L) {
  int top = lua_gettop(L);
  for (lua_Integer left = luaL_checkinteger(L, 2); left > 0; left--) {
    lua_pushvalue(L, 1);
    for (int argument = 3; argument <= top; argument++)
      lua_pushvalue(L, argument);
    if (lua_pcall(L, top - 2, 0, 0) != 0)
      return lua_error(L);
  }
  return 0;
}

/* counted(fn, ...): callgrind is told to count inside this function, by its name. */
static int counted_call(lua_State *L) {
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

int luaopen_native(lua_State *L);

int luaopen_native(lua_State *L) {
  static const luaL_Reg calls[] = {{"nanoseconds", nanoseconds},
                                   {"sleep", sleep_for},
                                   {"empty", empty},
                                   {"pcall_each", pcall_each},
                                   {"counted", counted_call},
                                   {"object", object},
                                   {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, calls, 0);
  return 1;
}
