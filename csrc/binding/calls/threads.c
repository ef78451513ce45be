/* Running the game's code under a host that has coroutines of its own.
 *
 * Where a call may block, the C function hands over to timer/blocking.lua, which can yield.
 * Elsewhere it runs under a guard: see base/guards.c. */
#include "calls.h"

/* skynet's profiler and its `signal` know only the coroutines that its own function resumes. */
static TW_COLD int resume_through_host(lua_State *L, const twl_state *state, lua_State *thread,
                                       int *count) {
  int below = lua_gettop(L);
  if (!lua_checkstack(L, *count + 2) || !lua_checkstack(thread, 1)) {
    lua_pop(thread, *count);
    twl_push_shared(thread, state, TWL_NO_MEMORY);
    return LUA_ERRMEM;
  }
  twl_push_shared(L, state, TWL_HOST_RESUME);
  lua_pushthread(thread);
  lua_xmove(thread, L, 1);
  lua_xmove(thread, L, *count);
  bool failed = lua_pcall(L, *count + 1, LUA_MULTRET, 0) != LUA_OK || !lua_toboolean(L, below + 1);
  *count = failed ? 1 : lua_gettop(L) - below - 1;
  lua_xmove(L, thread, *count); /* where they have just been, so there is room */
  lua_settop(L, below);
  return failed ? LUA_ERRRUN : lua_status(thread);
}

static TW_COLD int resume_under_host(lua_State *L, twl_state *state, lua_State *thread, int *count,
                                     bool may_block) {
  bool guarded = state->has_guards && !may_block;
  twl_hook displaced = guarded ? twl_raise_guard(state, thread) : (twl_hook){0};
  int status = state->has_resume ? resume_through_host(L, state, thread, count)
                                 : twl_resume_thread(thread, L, *count, count);
  if (guarded)
    twl_lower_guard(state, thread, displaced);
  return status;
}

TW_HOT int twl_resume(lua_State *L, twl_state *state, lua_State *thread, int *count,
                      bool may_block) {
  return state->has_guards || state->has_resume
             ? resume_under_host(L, state, thread, count, may_block)
             : twl_resume_thread(thread, L, *count, count);
}

void twl_copy_error(lua_State *thread, lua_State *L) {
  lua_xmove(thread, L, 1);
  lua_pushvalue(L, -1);
  lua_xmove(L, thread, 1);
}

int twl_return_blocked(lua_State *L, lua_State *thread, int count) {
  luaL_checkstack(L, count, "the values of a yield");
  lua_xmove(thread, L, count);
  return count + 1;
}

/* The variables close in a scope of their own, where no task is running. */
bool twl_close_thread(lua_State *L, twl_state *state, lua_State *thread) {
  if (lua_status(thread) == LUA_OK)
    return false;
  bool guarded = state->has_guards;
  twl_hook displaced = guarded ? twl_raise_guard(state, thread) : (twl_hook){0};
  twl_scope scope = {.thread = thread, .resumer = L};
  twl_enter_scope(state, &scope);
  bool failed = twl_reset_thread(thread, L);
  twl_leave_scope(state, &scope);
  if (guarded)
    twl_lower_guard(state, thread, displaced);
  if (failed && lua_gettop(thread) > 0)
    lua_xmove(thread, L, 1);
  else if (failed)
    lua_pushnil(L);
  return failed;
}

#if LUA_VERSION_NUM >= 503

static bool can_delegate(lua_State *L, const twl_state *state) {
  (void)state;
  return lua_isyieldable(L);
}

static int return_results(lua_State *L, int status, lua_KContext below) {
  (void)status;
  return lua_gettop(L) - (int)below;
}

int twl_delegate(lua_State *L, int count) {
  int below = lua_gettop(L) - count - 1;
  lua_callk(L, count, LUA_MULTRET, below, return_results);
  return return_results(L, LUA_OK, below);
}

#else

/* Here a C function cannot go on after a yield. So while there is a host, the calls that can block
 * are wrapped by timer/blocking.lua's `relay`, and return the call for it to make. */
static bool can_delegate(lua_State *L, const twl_state *state) {
  lua_Debug caller;
  bool is_main = lua_pushthread(L);
  lua_pop(L, 1);
  if (is_main || !lua_getstack(L, 1, &caller))
    return false;
  lua_getinfo(L, "f", &caller);
  twl_push_lua(L, state, TWL_LUA_RELAY);
  bool is_relayed = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_relayed;
}

int twl_delegate(lua_State *L, int count) {
  (void)L;
  return count + 1;
}

#endif

/* A host that needs guards takes every scheduler of its state, which spares them the guard's
 * cost. */
bool twl_may_block(lua_State *L, const twl_scheduler *scheduler) {
  const twl_state *state = scheduler->state;
  return (scheduler->has_host || state->has_guards) && state->guard_depth == 0 &&
         can_delegate(L, state);
}

/* set_host(scheduler, has_host [, guarded, resume]). The last two hold for the whole state. */
int twl_core_set_host(lua_State *L) {
  twl_state *state = twl_own_state(L);
  twl_scheduler *scheduler = lua_touserdata(L, 1);
  scheduler->has_host = scheduler->hook_is_hosts = lua_toboolean(L, 2);
  lua_settop(L, 4);
  if (lua_isfunction(L, 4)) {
    twl_set_shared(L, state, TWL_HOST_RESUME);
    state->has_resume = true;
  }
  lua_settop(L, 3);
  if (lua_istable(L, 3)) {
    twl_set_shared(L, state, TWL_GUARDED);
    state->has_guards = true;
  }
  return 0;
}

/* share_request(thread) gives a coroutine the request of nginx's that the caller has. */
int twl_core_share_request(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTHREAD);
  twl_share_request(lua_tothread(L, 1), L);
  return 0;
}

/* is_unknown_to_nginx(thread): true if nginx has no record of a coroutine, as of a task's. */
int twl_core_is_unknown_to_nginx(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTHREAD);
  lua_pushboolean(L, twl_is_unknown_to_nginx(lua_tothread(L, 1)));
  return 1;
}

/* is_yieldable(): on LuaJIT, coroutine.isyieldable, which nginx takes away. Else nothing. */
int twl_core_is_yieldable(lua_State *L) {
  lua_pushboolean(L, twl_is_yieldable(L) > 0);
  return twl_is_yieldable(L) >= 0;
}

/* yield(...), since the coroutine library may be missing, or replaced by the host's. */
int twl_core_yield(lua_State *L) { return lua_yield(L, lua_gettop(L)); }
