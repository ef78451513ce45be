/* `require "native"`: the benchmark's clock, and the floors that no timer library can go under. */
#include <lauxlib.h>
#include <lua.h>

#include "../../csrc/os/system.h"

static int nanoseconds(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)tw_system_monotonic());
  return 1;
}

static int sleep_for(lua_State *L) {
  tw_system_sleep((uint32_t)luaL_checkinteger(L, 1));
  return 0;
}

static int empty(lua_State *L) {
  (void)L;
  return 0;
}

/* pcall_each(fn, count) */
static int pcall_each(lua_State *L) {
  for (lua_Integer left = luaL_checkinteger(L, 2); left > 0; left--) {
    lua_pushvalue(L, 1);
    if (lua_pcall(L, 0, 0, 0) != LUA_OK)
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
  static const luaL_Reg calls[] = {
      {"nanoseconds", nanoseconds}, {"sleep", sleep_for},      {"empty", empty},
      {"pcall_each", pcall_each},   {"counted", counted_call}, {NULL, NULL}};
  luaL_newlib(L, calls);
  return 1;
}
