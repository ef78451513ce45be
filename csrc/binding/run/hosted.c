/* Runs whose calls may block, for a host with coroutines.
 *
 * Such a run makes its calls on a worker: a coroutine of ours, which runs a small loop in Lua and
 * is used again by the next run. When a call blocks, the worker yields to the run. That suspends
 * the call and returns what was yielded, for timer/blocking.lua to yield to the host in turn. So
 * the run knows exactly when it is blocked, and only a call that does block keeps a coroutine. An
 * error ends the worker; a new one calls the handler, which may block too, and goes on.
 *
 * The run's job is first on the stack throughout. */
#include "run.h"

/* next_call(run): one turn of the worker's loop. */
int twl_core_next_call(lua_State *L) {
  const twl_call *call = &((twl_job *)lua_touserdata(L, 1))->call;
  twl_expect(L, call->scheduler->call == call && call->thread == L, 1, "not this worker's run");
  lua_settop(L, 1);
  return twl_return_next_call(L, twl_start_next_due);
}

/* Takes the state as a light userdata. */
int twl_make_worker(lua_State *L) {
  lua_newthread(L);
  twl_keep_reachable(L, lua_touserdata(L, 1), 2);
  return 1;
}

/* Gives the run a worker, ready to start. False, with an error pushed, if memory is short. */
static bool hire_worker(lua_State *L, twl_call *call) {
  twl_state *state = call->scheduler->state;
  if (twl_push_shared(L, state, TWL_SPARE_WORKER) == LUA_TTHREAD) {
    twl_clear_shared(L, state, TWL_SPARE_WORKER);
  } else {
    lua_pop(L, 1);
    twl_push_shared(L, state, TWL_MAKE_WORKER);
    lua_pushlightuserdata(L, state);
    if (lua_pcall(L, 1, 1, 0) != LUA_OK)
      return false;
  }
  call->thread = lua_tothread(L, -1);
  twl_set_field(L, 1, TWL_THREAD_FIELD);
  twl_push_shared(L, state, TWL_LUA_WORK);
  lua_pushvalue(L, 1);
  lua_xmove(L, call->thread, 2);
  return true;
}

/* The worker has failed, or yielded what the host does not take; that error is on top. True if it
 * is the callback's, and has been put aside for the next worker to report. */
static bool dismiss_worker(lua_State *L, twl_call *call) {
  twl_state *state = call->scheduler->state;
  twl_trace_thread(L, state, call->thread);
  twl_set_field(L, 1, TWL_TRACEBACK_FIELD);
  bool interrupted = state->interrupted;
  if (twl_close_thread(L, state, call->thread))
    lua_replace(L, -2);
  call->thread = NULL;
  state->interrupted = interrupted;
  if (!twl_fail_call(L, call))
    return false;
  twl_set_field(L, 1, TWL_ERROR_FIELD);
  return true;
}

/* Resumes the worker with `count` values; or, unless `accepted`, makes its blocked call fail.
 * Returns LUA_OK at the run's end, or LUA_YIELD when a call has blocked with `count` values. With
 * any other status, an error that is no callback's is on top of the stack. */
static int work(lua_State *L, twl_call *call, twl_scope *scope, bool accepted, int *count) {
  twl_state *state = call->scheduler->state;
  for (;;) {
    if (!call->thread) {
      scope->thread = L;
      if (!hire_worker(L, call))
        return LUA_ERRMEM;
      accepted = true;
      *count = 1;
    }
    scope->thread = call->thread;
    int status = accepted ? twl_resume(L, state, call->thread, count, true) : LUA_ERRRUN;
    if (status == LUA_OK || status == LUA_YIELD)
      return status;
    if (accepted)
      twl_copy_error(call->thread, L);
    else
      twl_push_shared(L, state, TWL_FOREIGN_BLOCK);
    if (!dismiss_worker(L, call))
      return status;
  }
}

/* A trigger or advance that the game called waits for each call, so it keeps the calls that it has
 * yet to make. Timers that are due later cannot start before those, and then go on. An alarm's
 * run leaves them to the host's next one. */
static void block_run(lua_State *L, twl_self self, twl_run *run) {
  twl_call *call = &run->job.call;
  twl_suspend_call(call);
  twl_describe_job(L, self.roots, 1);
  call->timed_from -= tw_system_monotonic();
  if (run->kind == TWL_ADVANCE || (run->kind == TWL_TRIGGER && run->state != TWL_RUN_OVER &&
                                   tw_peek(twl_core(self.scheduler)) != TW_NONE))
    self.scheduler->reserved_by = &run->job;
  else
    run->state = TWL_RUN_OVER;
}

static void unblock_run(twl_run *run) {
  twl_call *call = &run->job.call;
  if (call->scheduler->reserved_by == &run->job)
    call->scheduler->reserved_by = NULL;
  call->timed_from += tw_system_monotonic();
}

static int go_on_with_run(lua_State *L) {
  twl_run *run = lua_touserdata(L, 1);
  twl_call *call = &run->job.call;
  int count = lua_gettop(L) - 2;
  bool accepted = call->thread && lua_toboolean(L, 2) && lua_checkstack(call->thread, count);
  if (accepted)
    lua_xmove(L, call->thread, count);
  twl_self self = twl_self_of(L, 1, call->scheduler);
  twl_scope scope = {.thread = L, .resumer = L};
  bool has_blocked = call->thread != NULL;
  if (has_blocked)
    unblock_run(run);
  twl_enter_run(run, &scope);
  int status = work(L, call, &scope, accepted, &count);
  if (status == LUA_YIELD)
    block_run(L, self, run);
  else
    twl_end_run(L, self.roots, run);
  twl_leave_run(run, &scope);
  if (status == LUA_OK) {
    twl_take_field(L, TWL_THREAD_FIELD);
    twl_set_shared(L, self.scheduler->state, TWL_SPARE_WORKER);
  }
  twl_clock_moved(L, self); /* the host's alarm is spent, or was held back by this run */
  if (status == LUA_YIELD) {
    lua_pushvalue(L, 1);
    return twl_return_blocked(L, call->thread, count);
  }
  if (status != LUA_OK)
    return lua_error(L);
  if (!has_blocked) {
    lua_pushvalue(L, 1);
    lua_rawseti(L, self.roots, TWL_SPARE_RUN);
  }
  lua_pushboolean(L, false);
  twl_push_integer(L, call->count);
  return 2;
}

/* The coroutine that a blocked run was waiting in has been killed or dropped. */
static int abandon_run(lua_State *L) {
  twl_run *run = lua_touserdata(L, 1);
  twl_call *call = &run->job.call;
  twl_self self = twl_self_of(L, 1, call->scheduler);
  bool failed = call->thread && twl_close_thread(L, self.scheduler->state, call->thread);
  twl_end_run(L, self.roots, run);
  twl_clock_moved(L, self);
  if (failed) {
    lua_pushliteral(L, "stack traceback: while closing a callback that was killed");
    twl_report_nameless(L, self, call->due.timer.id);
  }
  return 0;
}

void twl_push_hosted_run(lua_State *L, twl_self self, const twl_run *run) {
  static const twl_job_steps steps = {go_on_with_run, abandon_run};
  twl_push_lua(L, self.scheduler->state, TWL_LUA_WORK); /* so that hiring a worker loads nothing */
  lua_pop(L, 1);
  lua_rawgeti(L, self.roots, TWL_SPARE_RUN);
  twl_run *hosted = lua_touserdata(L, -1);
  twl_set_false(L, self.roots, TWL_SPARE_RUN);
  if (!hosted) {
    lua_pop(L, 1);
    twl_prepare_keeping(L, self.roots);
    hosted = twl_push_job(L, self, sizeof *hosted, 0);
  }
  *hosted = *run;
  hosted->job.steps = &steps;
  hosted->job.call.may_block = true;
}

/* ring_run(scheduler): a trigger for a host's alarm; nothing while another run comes first. The
 * alarm is spent, so the end of either run calls the hook. */
int twl_core_ring_run(lua_State *L) {
  twl_scheduler *scheduler = lua_touserdata(L, 1);
  twl_forget_alarm(scheduler);
  if (scheduler->reserved_by || scheduler->call)
    return 0;
  twl_ask_game_time(L, scheduler);
  twl_run run = twl_new_run(scheduler, TWL_ALARM);
  twl_push_hosted_run(L, twl_self_of(L, 1, scheduler), &run);
  return 1;
}
