/* The values that a Lua state keeps for the module, which shared.h lists. */
#include "base.h"

void twl_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

twl_state *twl_state_of(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_STATE_KEY);
  twl_state *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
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

void twl_call_lua(lua_State *L, twl_shared which, int arguments, int results) {
  twl_push_lua(L, twl_state_of(L), which);
  lua_insert(L, -1 - arguments);
  lua_call(L, arguments, results);
}

int twl_ask_lua(lua_State *L, twl_shared which, int arguments, int results, int blamed) {
  twl_call_lua(L, which, arguments, 3);
  const char *reason = lua_isnil(L, -3) ? lua_tostring(L, -2) : NULL;
  blamed = lua_isnumber(L, -1) ? (int)lua_tointeger(L, -1) : blamed;
  if (reason)
    return blamed ? luaL_argerror(L, blamed, reason) : luaL_error(L, "%s", reason);
  lua_pop(L, 3 - results);
  return results;
}

int twl_push_copies(lua_State *L, int first, int last) {
  luaL_checkstack(L, last - first + LUA_MINSTACK, NULL);
  for (int index = first; index <= last; index++)
    lua_pushvalue(L, index);
  return last - first + 1;
}

const char *twl_push_quote(lua_State *L, int index) {
  lua_pushvalue(L, index);
  twl_call_lua(L, TWL_LUA_QUOTE, 1, 1);
  return lua_tostring(L, -1);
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
