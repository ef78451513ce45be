#include "host.h"

#include <lualib.h>

#include "../../csrc/binding/base/base.h"

int luaopen_timer_core(lua_State *L);

static ledger *accounts_of(lua_State *L) {
  void *accounts;
  lua_getallocf(L, &accounts);
  return accounts;
}

static int fail(lua_State *L) {
  accounts_of(L)->refusals = 0;
  ledger_fail(accounts_of(L), (uint64_t)lua_tointeger(L, 1), lua_toboolean(L, 2));
  return 0;
}

static int recover(lua_State *L) {
  ledger_recover(accounts_of(L));
  lua_pushboolean(L, accounts_of(L)->refusals > 0);
  return 1;
}

static int check(lua_State *L) {
  const char *broken = tw_check(twl_core(luaL_checkudata(L, 1, "timer.scheduler")));
  return broken ? luaL_error(L, "broken invariant: %s", broken) : 0;
}

static int limit(lua_State *L) {
  accounts_of(L)->limit = (size_t)lua_tointeger(L, 1);
  return 0;
}

static int count(lua_State *L) {
  lua_rawgeti(L, 1, 1);
  lua_pushinteger(L, lua_tointeger(L, -1) + 1);
  lua_rawseti(L, 1, 1);
  return 0;
}

/* Calls a function on another thread without resuming that, as a host with fibers does. */
static int elsewhere(lua_State *L) {
  lua_State *fiber = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, fiber, 1);
  return lua_pcall(fiber, 0, 0, 0) == LUA_OK ? 0 : luaL_error(L, "%s", lua_tostring(fiber, -1));
}

lua_State *host_open(ledger *accounts) {
  static const luaL_Reg calls[] = {{"fail", fail},   {"recover", recover}, {"check", check},
                                   {"limit", limit}, {"count", count},     {"elsewhere", elsewhere},
                                   {NULL, NULL}};
  lua_State *L = lua_newstate(ledger_allocate, accounts);
  luaL_openlibs(L);
  luaL_newlib(L, calls);
  lua_setglobal(L, "host");
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_timer_core);
  lua_setfield(L, -2, "timer.core");
  lua_pop(L, 1);
  return L;
}

const char *host_run(lua_State *L, const char *source) {
  return luaL_dostring(L, source) ? luaL_tolstring(L, -1, NULL) : "";
}
