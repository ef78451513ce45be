/* Which of the module's calls some code is inside. The answer depends on the thread that asks,
 * because calls need not nest: a host such as Tarantool switches C stacks in the middle of one.
 *
 * A C function that runs the game's code enters a scope, and leaves it in whatever order it
 * returns. A thread is inside another if that one is resuming it, directly or through others. */
#include "calls.h"

enum { MOST_NESTED_THREADS = 250 };

TW_HOT void twl_enter_scope(twl_state *state, twl_scope *scope) {
  scope->older = state->scopes;
  state->scopes = scope;
}

TW_HOT void twl_leave_scope(twl_state *state, const twl_scope *scope) {
  twl_scope **link = &state->scopes;
  while (*link != scope)
    link = &(*link)->older;
  *link = scope->older;
}

lua_State *twl_thread_in_upvalues(lua_State *L) {
  lua_State *found = NULL;
  for (int upvalue = 1; !found && lua_getupvalue(L, -1, upvalue); upvalue++) {
    found = lua_tothread(L, -1);
    lua_pop(L, 1);
  }
  return found;
}

/* coroutine.resume has the thread as its first argument, and a wrapped one has it as an upvalue. */
lua_State *twl_thread_resumed_by(lua_State *thread) {
  lua_Debug frame;
  if (lua_status(thread) != LUA_OK || !lua_getstack(thread, 0, &frame) ||
      !lua_checkstack(thread, 2))
    return NULL;
  int top = lua_gettop(thread);
  lua_getinfo(thread, "f", &frame);
  bool is_c = lua_iscfunction(thread, -1);
  lua_State *resumed = is_c ? twl_thread_in_upvalues(thread) : NULL;
  if (is_c && !resumed && top > 0)
    resumed = lua_tothread(thread, 1);
  lua_settop(thread, top);
  return resumed;
}

TW_COLD int twl_resumes_between(lua_State *outer, const lua_State *inner) {
  for (int count = 0; outer && count < MOST_NESTED_THREADS; count++) {
    if (outer == inner)
      return count;
    outer = twl_thread_resumed_by(outer);
  }
  return -1;
}

TW_HOT twl_scope *twl_scope_around(twl_scope *newest, lua_State *L) {
  while (newest && newest->thread != L && twl_resumes_between(newest->thread, L) < 0)
    newest = newest->older;
  return newest;
}

/* ---- The current call ---- */

twl_call *twl_run_around(lua_State *L, twl_scheduler *scheduler) {
  twl_scope *scope = twl_scope_around(scheduler->state->scopes, L);
  while (scope && !(scope->is_run && scope->call->scheduler == scheduler))
    scope = twl_scope_around(scope->older, scope->resumer);
  return scope ? scope->call : NULL;
}

tw_date twl_due_date(twl_call *call) {
  twl_scheduler *scheduler = call->scheduler;
  if (call->marks & TWL_HAS_DUE_DATE)
    return call->due_date;
  call->marks |= TWL_HAS_DUE_DATE;
  call->due_date = call->due.date;
  if (call->due_date == TW_NO_DATE) {
    tw_time now = twl_read_clock(scheduler);
    tw_time late = call->due.late_ms * TW_MILLISECOND + (now > call->round ? now - call->round : 0);
    if (!tw_date_is_tied(twl_core(scheduler)))
      late = twl_real_span(&scheduler->clock, late);
    call->due_date =
        twl_read_date(scheduler, now) - (tw_date)(late / tw_date_rate(twl_core(scheduler)));
  }
  return call->due_date;
}
