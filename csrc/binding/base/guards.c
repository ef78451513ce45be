/* Some of the game's code has to run where nothing can yield: a task's `__close`, a hook, a clock,
 * an `__index`. A host such as skynet registers the coroutine before it yields, so a yield that
 * fails leaves a stray wake-up for someone else. Such code therefore runs under a guard: a call
 * hook that raises on entering one of the host's blocking functions, before that has done
 * anything. */
#include "base.h"

/* Pushes the name of the function that the hook is told of, and returns true, if it may block. The
 * table of names may have a function under the key 1, which knows others. That is no `__index`,
 * because in a hook of LuaJIT's a metamethod would overwrite the call's arguments. */
static bool find_blocking(lua_State *L, const twl_state *state, lua_Debug *event) {
  twl_push_shared(L, state, TWL_GUARDED);
  lua_getinfo(L, "f", event);
  if (lua_rawget(L, -2) != LUA_TSTRING && lua_rawgeti(L, -2, 1) == LUA_TFUNCTION) {
    lua_getinfo(L, "f", event);
    lua_call(L, 1, 1);
  }
  return lua_type(L, -1) == LUA_TSTRING;
}

/* A coroutine made under a guard inherits the hook, and drops it here once the guard is over. */
static void refuse_blocking(lua_State *L, lua_Debug *event) {
  int top = lua_gettop(L);
  const twl_state *state = twl_state_of(L);
  if (state->guard_depth == 0)
    lua_sethook(L, NULL, 0, 0);
  else if (find_blocking(L, state, event))
    luaL_error(L, "'%s' would block where no coroutine can wait; call it from a callback or a task",
               lua_tostring(L, -1));
  lua_settop(L, top);
}

TW_COLD twl_hook twl_raise_guard(twl_state *state, lua_State *thread) {
  twl_hook displaced = {lua_gethook(thread), lua_gethookmask(thread), lua_gethookcount(thread)};
  state->guard_depth++;
  lua_sethook(thread, refuse_blocking, LUA_MASKCALL, 0);
  return displaced;
}

TW_COLD void twl_lower_guard(twl_state *state, lua_State *thread, twl_hook displaced) {
  state->guard_depth--;
  if (lua_gethook(thread) == refuse_blocking)
    lua_sethook(thread, displaced.call, displaced.mask, displaced.count);
}

int twl_guarded_call(lua_State *L, twl_state *state, int arguments, int results, int handler) {
  if (!state->has_guards)
    return lua_pcall(L, arguments, results, handler);
  twl_hook displaced = twl_raise_guard(state, L);
  int status = lua_pcall(L, arguments, results, handler);
  twl_lower_guard(state, L, displaced);
  return status;
}

/* call_guarded(fn, value): as pcall, with one result. */
int twl_core_call_guarded(lua_State *L) {
  lua_settop(L, 2);
  lua_pushboolean(L, twl_guarded_call(L, twl_own_state(L), 1, 1, 0) == LUA_OK);
  lua_insert(L, 1);
  return 2;
}
