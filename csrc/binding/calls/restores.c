/* Which restore some code is inside. A restore makes its calls from Lua and does not see them
 * block, so it has no scope. TWL_RESTORES lists its job instead, with weak values: under the
 * address of its thread, and under that of its top group. */
#include "calls.h"

twl_job *twl_push_listed_job(lua_State *L, const twl_state *state, void *address) {
  twl_push_shared(L, state, TWL_RESTORES);
  lua_pushlightuserdata(L, address);
  lua_rawget(L, -2);
  lua_remove(L, -2);
  return lua_touserdata(L, -1);
}

static twl_job *restore_at(lua_State *L, const twl_state *state, void *address) {
  twl_job *restore = twl_push_listed_job(L, state, address);
  lua_pop(L, 1);
  return restore;
}

void twl_list_job(lua_State *L, const twl_state *state, void *address) {
  twl_push_shared(L, state, TWL_RESTORES);
  lua_pushlightuserdata(L, address);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 2);
}

void twl_enter_restore(lua_State *L, twl_job *restore) {
  const twl_state *state = restore->call.scheduler->state;
  restore->outer = twl_push_listed_job(L, state, L);
  twl_set_field(L, 1, TWL_OUTER_FIELD);
  lua_pushvalue(L, 1);
  twl_list_job(L, state, L);
  lua_pushthread(L);
  twl_set_field(L, 1, TWL_THREAD_FIELD);
  restore->call.thread = L;
}

void twl_leave_restore(lua_State *L, twl_job *restore) {
  twl_call *call = &restore->call;
  if (call->thread && restore_at(L, call->scheduler->state, call->thread) == restore) {
    twl_get_field(L, 1, TWL_OUTER_FIELD);
    twl_list_job(L, call->scheduler->state, call->thread);
  }
  call->thread = NULL;
}

/* ---- The restore that a thread is inside ---- */

static twl_job *restore_on(lua_State *L, const twl_scheduler *scheduler, lua_State *thread) {
  twl_job *restore = restore_at(L, scheduler->state, thread);
  while (restore && restore->call.scheduler != scheduler)
    restore = restore->outer;
  return restore;
}

/* Asks each restore whether its thread is resuming `inner`. */
static twl_job *search_restores(lua_State *L, const twl_scheduler *scheduler,
                                const lua_State *inner) {
  lua_State *nearest = NULL;
  int least = INT32_MAX;
  twl_push_shared(L, scheduler->state, TWL_RESTORES);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    const twl_call *call = &((twl_job *)lua_touserdata(L, -1))->call;
    int count = call->scheduler == scheduler ? twl_resumes_between(call->thread, inner) : -1;
    if (count >= 0 && count < least) {
      nearest = call->thread;
      least = count;
    }
  }
  lua_pop(L, 1);
  return restore_on(L, scheduler, nearest);
}

/* Lua says whom a thread is resuming, but not who resumed it. So this follows the resumes down to
 * `inner` from its scope, or else from the thread that no other resumes. Only under a host that
 * resumes its coroutines from C, where that finds nothing, do blocked restores cost any time. */
static twl_job *nearest_restore(lua_State *L, const twl_scheduler *scheduler,
                                const twl_scope *scope, const lua_State *inner) {
  twl_push_shared(L, scheduler->state, TWL_FIRST_THREAD);
  lua_State *thread = scope ? scope->thread : lua_tothread(L, -1);
  lua_pop(L, 1);
  int count = twl_resumes_between(thread, inner);
  if (count < 0)
    return search_restores(L, scheduler, inner);
  twl_job *nearest = NULL;
  for (; count > 0; count--, thread = twl_thread_resumed_by(thread)) {
    twl_job *restore = restore_on(L, scheduler, thread);
    nearest = restore ? restore : nearest;
  }
  return nearest;
}

static TW_COLD twl_job *restore_around(lua_State *L, const twl_scheduler *scheduler) {
  const twl_scope *scope = twl_scope_around(scheduler->state->scopes, L);
  for (lua_State *thread = L;; scope = twl_scope_around(scope->older, thread)) {
    twl_job *restore = restore_on(L, scheduler, thread);
    if (restore || (scheduler->call && scheduler->call->thread == thread))
      return restore;
    restore = nearest_restore(L, scheduler, scope, thread);
    if (restore || !scope)
      return restore;
    thread = scope->resumer;
  }
}

/* set_first_thread(thread), for a host that resumes its coroutines from that one. */
int twl_core_set_first_thread(lua_State *L) {
  lua_settop(L, 1);
  if (lua_isthread(L, 1))
    twl_set_shared(L, twl_own_state(L), TWL_FIRST_THREAD);
  return 0;
}

/* A restore's callback cannot start a run of the same scheduler, so a restore is the innermost. */
twl_call *twl_current_call(lua_State *L, twl_scheduler *scheduler) {
  twl_job *restore = scheduler->restores > 0 ? restore_around(L, scheduler) : NULL;
  return restore ? &restore->call : scheduler->call ? twl_run_around(L, scheduler) : NULL;
}

/* place(): whether the module is running the caller, even through other coroutines; whether the
 * caller is on a callback's or a task's own coroutine; and whether it is under a guard. */
int twl_core_place(lua_State *L) {
  const twl_state *state = twl_own_state(L);
  const twl_scope *scope = twl_scope_around(state->scopes, L);
  bool is_restoring = restore_at(L, state, L);
  bool is_guarded = state->guard_depth > 0;
  lua_pushboolean(L, scope || is_restoring || is_guarded);
  lua_pushboolean(L, is_restoring || (scope && scope->thread == L));
  lua_pushboolean(L, is_guarded);
  return 3;
}

/* own_restores(scheduler): the jobs of the restores that the caller is inside. */
int twl_core_own_restores(lua_State *L) {
  const twl_job *restore = restore_around(L, lua_touserdata(L, 1));
  if (!restore)
    return 0;
  lua_settop(L, 0);
  twl_push_listed_job(L, twl_own_state(L), restore->call.thread);
  for (; lua_isuserdata(L, -1); twl_get_field(L, lua_gettop(L), TWL_OUTER_FIELD))
    luaL_checkstack(L, 2, NULL);
  lua_pop(L, 1);
  return lua_gettop(L);
}
