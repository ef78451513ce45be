/* The values that a Lua state keeps for the module, which shared.h lists. */
#include "base.h"

void twl_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

void twl_define_shared(lua_State *L, twl_state *state) {
#define TWL_MESSAGE(name, text) [name] = (text),
  static const char *const messages[TWL_SHARED_COUNT] = {TWL_MESSAGES(TWL_MESSAGE)};
  for (int which = 0; which < TWL_SHARED_COUNT; which++) {
    if (which >= TWL_SCHEDULERS)
      twl_push_weak_table(L, which >= TWL_GAME_CLOCKS ? "v" : which == TWL_SCHEDULERS ? "kv" : "k");
    else if (messages[which])
      lua_pushstring(L, messages[which]);
    else
      lua_pushboolean(L, false);
    state->references[which] = luaL_ref(L, LUA_REGISTRYINDEX);
  }
}

void twl_clear_shared(lua_State *L, const twl_state *state, twl_shared which) {
  twl_set_false(L, LUA_REGISTRYINDEX, state->references[which]);
}

void twl_push_lua(lua_State *L, const twl_state *state, twl_shared which) {
#define TWL_PLACE(name, module, function) {module, function},
  static const char *const places[][2] = {TWL_LUA_FUNCTIONS(TWL_PLACE)};
  if (twl_push_shared(L, state, which) == LUA_TFUNCTION)
    return;
  twl_push_shared(L, state, TWL_REQUIRE);
  lua_pushstring(L, places[which][0]);
  lua_call(L, 1, 1);
  lua_getfield(L, -1, places[which][1]);
  twl_set_shared(L, state, which);
  lua_pop(L, 2);
  twl_push_shared(L, state, which);
}

void twl_call_lua(lua_State *L, const twl_state *state, twl_shared which, int arguments,
                  int results) {
  twl_push_lua(L, state, which);
  lua_insert(L, -1 - arguments);
  lua_call(L, arguments, results);
}

/* set_require(require) names the function that loads the module's Lua files. */
int twl_core_set_require(lua_State *L) {
  lua_settop(L, 1);
  twl_set_shared(L, twl_own_state(L), TWL_REQUIRE);
  return 0;
}

void twl_keep_reachable(lua_State *L, const twl_state *state, int index) {
  twl_push_shared(L, state, TWL_REACHABLE);
  lua_pushvalue(L, index);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}
