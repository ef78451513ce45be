/* A C host that has the whole module linked in, and gives it the time of its own frames. After
 * `make single`, build it with build/single/tickwheel_lua.c. It needs no Lua file. */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>

#include "tickwheel_lua.h"

static const char game[] =
    "local timer = require 'timer'\n"
    "timer.speed(0)\n"
    "local start = timer.now()\n"
    "timer.add(250, function() print('wave at ' .. timer.now() - start) end, true)\n"
    "return function(dt) timer.skip(dt) timer.trigger() end\n";

/* Leaves an error message on the stack if it fails. */
static int run_frames(lua_State *L) {
  if (luaL_dostring(L, game))
    return 1;
  for (int frame = 0; frame < 60; frame++) {
    lua_pushvalue(L, -1);
    lua_pushnumber(L, 1000.0 / 60);
    if (lua_pcall(L, 1, 0, 0))
      return 1;
  }
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  if (!L)
    return 1;
  luaL_openlibs(L);
  lua_pushcfunction(L, luaopen_tickwheel); /* after this, scripts can require "timer" */
  lua_call(L, 0, 0);

  int failed = run_frames(L);
  if (failed)
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
