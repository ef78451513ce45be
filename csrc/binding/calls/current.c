/* Which of the module's calls some code is inside. The answer depends on the thread that asks,
 * because calls need not nest: a host such as Tarantool switches C stacks in the middle of one.
 *
 * A C function that runs the game's code enters a scope, and leaves it in whatever order it
 * returns. A restore makes its calls from Lua and does not see them block, so it is listed under
 * its thread instead. A thread is inside another if that one is resuming it, directly or through
 * others. */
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
static lua_State *thread_resumed_by(lua_State *thread) {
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

static TW_COLD bool is_inside(const lua_State *L, lua_State *thread) {
  for (int depth = 0; thread && thread != L && depth < MOST_NESTED_THREADS; depth++)
    thread = thread_resumed_by(thread);
  return thread == L;
}

TW_HOT twl_scope *twl_scope_around(twl_scope *newest, lua_State *L) {
  while (newest && newest->thread != L && !is_inside(L, newest->thread))
    newest = newest->older;
  return newest;
}

/* ---- Restores ---- */

/* The innermost restore whose calls run on this very thread. */
static twl_restore *restore_on(lua_State *L, const twl_state *state, lua_State *thread) {
  twl_push_shared(L, state, TWL_RESTORES);
  lua_pushlightuserdata(L, thread);
  lua_rawget(L, -2);
  twl_restore *restore = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return restore;
}

static void set_active(twl_restore *innermost, twl_scheduler *scheduler, bool active) {
  for (twl_restore *restore = innermost; restore; restore = restore->outer)
    if (restore->job.call.scheduler == scheduler)
      tw_replay_set_active(twl_core(scheduler), restore->group, active);
}

static void choose_restore(twl_scheduler *scheduler, twl_restore *restore) {
  set_active(scheduler->restore, scheduler, false);
  set_active(restore, scheduler, true);
  scheduler->restore = restore;
}

/* The restore's TWL_THREAD_FIELD keeps the thread, and the next field the restore around it. */
void twl_enter_restore(lua_State *L, twl_restore *restore) {
  twl_scheduler *scheduler = restore->job.call.scheduler;
  twl_push_shared(L, scheduler->state, TWL_RESTORES);
  lua_pushlightuserdata(L, L);
  lua_pushvalue(L, -1);
  lua_rawget(L, -3);
  twl_restore *outer = lua_touserdata(L, -1);
  twl_set_field(L, 1, TWL_JOB_FIELDS + 1);
  lua_pushvalue(L, 1);
  lua_rawset(L, -3);
  lua_pushthread(L);
  twl_set_field(L, 1, TWL_THREAD_FIELD);
  lua_pop(L, 1);
  restore->outer = outer;
  restore->job.call.thread = L;
}

void twl_leave_restore(lua_State *L, twl_restore *restore) {
  twl_call *call = &restore->job.call;
  if (!call->thread)
    return;
  choose_restore(call->scheduler, NULL);
  if (restore_on(L, call->scheduler->state, call->thread) == restore) {
    twl_push_shared(L, call->scheduler->state, TWL_RESTORES);
    lua_pushlightuserdata(L, call->thread);
    twl_get_field(L, 1, TWL_JOB_FIELDS + 1);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  }
  call->thread = NULL;
}

/* Lua does not say who resumed a coroutine, so one of the game's own is looked for only under the
 * restore that asked last. That is the right one unless another has run since its call blocked. */
static twl_restore *restore_around(lua_State *L, twl_scheduler *scheduler, lua_State *thread) {
  twl_restore *restore = restore_on(L, scheduler->state, thread);
  while (restore && restore->job.call.scheduler != scheduler)
    restore = restore->outer;
  if (!restore && scheduler->restore && is_inside(thread, scheduler->restore->job.call.thread))
    return scheduler->restore;
  return restore;
}

TW_COLD twl_restore *twl_follow_asker(lua_State *L, twl_scheduler *scheduler) {
  if (scheduler->restores == 0)
    return NULL;
  twl_restore *restore = restore_around(L, scheduler, L);
  for (twl_scope *scope = twl_scope_around(scheduler->state->scopes, L); scope && !restore;
       scope = twl_scope_around(scope->older, scope->resumer))
    restore = restore_around(L, scheduler, scope->resumer);
  if (restore != scheduler->restore)
    choose_restore(scheduler, restore);
  return restore;
}

TW_HOT tw_time twl_now(lua_State *L, twl_scheduler *scheduler) {
  if (scheduler->restores > 0)
    twl_follow_asker(L, scheduler);
  return twl_read_clock(scheduler);
}

/* ---- The current call ---- */

/* A restore's call cannot start a run of the same scheduler, so a restore is the innermost. */
twl_call *twl_current_call(lua_State *L, twl_scheduler *scheduler) {
  twl_restore *restore = scheduler->restores > 0 ? twl_follow_asker(L, scheduler) : NULL;
  if (restore || !scheduler->call)
    return restore ? &restore->job.call : NULL;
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
    call->due_date = twl_read_date(scheduler, now) - (tw_date)(late / 1000);
  }
  return call->due_date;
}

static TW_COLD void remember(lua_State *L, int roots, twl_call *call, tw_timer ended) {
  twl_push_identity(L, roots, &ended);
  for (int part = TWL_IDENTITY; part-- > 0;) {
    if (lua_isnil(L, -1)) /* which would leave a gap in the roots */
      lua_pop(L, 1);
    else
      lua_rawseti(L, roots, TWL_RUNNING_IDENTITY + part);
  }
  call->marks |= TWL_REMEMBERED;
}

TW_HOT void twl_remember_running(lua_State *L, twl_self self, const tw_timer *ended) {
  twl_call *call = self.scheduler->call;
  if (call && call->due.timer.id == ended->id && call->state != TWL_NO_CALL)
    remember(L, self.roots, call, *ended);
}

void twl_push_call_identity(lua_State *L, int roots, const twl_call *call, int job) {
  tw_timer timer;
  if (tw_find(twl_core(call->scheduler), call->due.timer.id, &timer)) {
    twl_push_identity(L, roots, &timer);
    return;
  }
  for (int part = 0; part < TWL_IDENTITY; part++) {
    if (job && call->marks & TWL_DESCRIBED) {
      twl_get_field(L, job, TWL_IDENTITY_FIELD + part);
    } else if (lua_rawgeti(L, roots, TWL_RUNNING_IDENTITY + part) == LUA_TBOOLEAN ||
               !(call->marks & TWL_REMEMBERED)) {
      lua_pop(L, 1);
      lua_pushnil(L);
    }
  }
}

void twl_name_to_text(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING)
    return;
  lua_Debug source;
  lua_pushvalue(L, index);
  if (!twl_find_function(L)) {
    lua_pop(L, 1);
    lua_pushliteral(L, "?");
  } else if (lua_getinfo(L, ">S", &source) && source.linedefined < 0) {
    lua_pushstring(L, source.short_src);
  } else {
    lua_pushfstring(L, "%s:%d", source.short_src, source.linedefined);
  }
  lua_replace(L, index);
}
