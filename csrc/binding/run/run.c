/* A run: the rounds of one trigger or advance, and the loop that makes their calls where none may
 * block. hosted.c has the other loop.
 *
 * One protected call covers the whole loop, and callbacks are called plainly inside it, which is
 * cheaper than protecting each. When one raises, the protected call is made again: it reports the
 * error and goes on where it was. So whatever raises, the scheduler is left ready. */
#include "run.h"

twl_run twl_new_run(twl_scheduler *scheduler, twl_run_kind kind) {
  return (twl_run){
      .job.call.scheduler = scheduler, .kind = kind, .most_calls = TW_NEVER, .real_end = TW_NEVER};
}

/* ---- Taking calls ---- */

/* Moves a frozen clock to the next whole millisecond that needs a round. False at the end. */
static bool step_clock(twl_run *run) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  tw_time now = twl_read_clock(scheduler);
  tw_time first = (now / TW_MILLISECOND + 1) * TW_MILLISECOND;
  tw_time last = (now + run->left) / TW_MILLISECOND * TW_MILLISECOND;
  tw_time step = run->left;
  if (first <= last) {
    tw_time due = tw_next_due(twl_core(scheduler));
    step = (due < first ? first : due > last ? last : due) - now;
  }
  twl_clock_skip(&scheduler->clock, step);
  run->left -= step;
  return first <= last || run->state == TWL_RUN_NEW;
}

static void note_round(twl_run *run, tw_time now) {
  run->job.call.round = now - now % TW_MILLISECOND;
  run->state = TWL_RUN_IN_ROUND;
}

static TW_COLD bool begin_round(lua_State *L, twl_run *run) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  if (run->state == TWL_RUN_OVER ||
      !(run->kind == TWL_ADVANCE ? step_clock(run) : run->state == TWL_RUN_NEW))
    return false;
  tw_time now = twl_with_date(scheduler, twl_read_clock(scheduler));
  if (scheduler->crons & (TWL_DATE_STEPPED | TWL_REPLANNING))
    twl_follow_step(L, (twl_self){.scheduler = scheduler, .roots = TWL_FRAME_ROOTS}, run->real_end,
                    false);
  tw_status status;
  TWL_ATTEMPT(L, status, tw_begin(twl_core(scheduler), now));
  if (status != TW_OK)
    twl_raise(L, status);
  note_round(run, now);
  return true;
}

bool twl_begins_idle(twl_run *run) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  tw_time now = twl_with_date(scheduler, twl_read_clock(scheduler));
  if (scheduler->crons & (TWL_DATE_STEPPED | TWL_REPLANNING) ||
      tw_begin(twl_core(scheduler), now) != TW_OK)
    return false;
  note_round(run, now);
  return tw_peek(twl_core(scheduler)) == TW_NONE;
}

/* A trigger makes some progress at least. With the budget spent it still looks for another, so that
 * next_due is 0 only if something is left. */
static TW_COLD bool budget_is_spent(const twl_run *run) {
  const twl_call *call = &run->job.call;
  bool spent = (call->count > 0 || call->has_moved_cron) &&
               (call->count >= run->most_calls ||
                (run->real_end != TW_NEVER && tw_system_monotonic() >= run->real_end));
  if (spent)
    tw_peek(twl_core(call->scheduler));
  return spent;
}

static TW_HOT int start_next_due(lua_State *L, twl_run *run) {
  twl_call *call = &run->job.call;
  for (; run->state == TWL_RUN_IN_ROUND || begin_round(L, run);
       run->state = TWL_RUN_BETWEEN_ROUNDS) {
    if ((run->most_calls & run->real_end) != TW_NEVER && budget_is_spent(run))
      break;
    tw_status status;
    TWL_ATTEMPT(L, status, tw_next(twl_core(call->scheduler), &call->due));
    if (status == TW_OK)
      return twl_start_call(L, call);
    if (status != TW_NONE)
      twl_raise(L, status);
  }
  return -1;
}

int twl_start_next_due(lua_State *L, twl_job *job) { return start_next_due(L, (twl_run *)job); }

/* ---- The run as a whole ---- */

/* Another run is executing only if its callback has resumed a coroutine that waits in this one. */
void twl_enter_run(twl_run *run, twl_scope *scope) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  if (scheduler->call)
    twl_suspend_call(scheduler->call);
  scheduler->call = scope->call = &run->job.call;
  scope->is_run = true;
  twl_enter_scope(scheduler->state, scope);
  if (run->kind == TWL_ADVANCE && scheduler->clock.state != TWL_FROZEN)
    twl_clock_freeze(scheduler);
}

void twl_leave_run(twl_run *run, const twl_scope *scope) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  twl_leave_scope(scheduler->state, scope);
  const twl_scope *other = scheduler->state->scopes;
  while (other && !(other->is_run && other->call->scheduler == scheduler))
    other = other->older;
  scheduler->call = other ? other->call : NULL;
}

void twl_end_run(lua_State *L, int roots, twl_run *run) {
  twl_scheduler *scheduler = run->job.call.scheduler;
  twl_end_call(L, roots, &run->job.call);
  run->job.steps = NULL;
  if (run->kind == TWL_ADVANCE)
    twl_clock_thaw(&scheduler->clock);
  if (scheduler->reserved_by == &run->job)
    scheduler->reserved_by = NULL;
}

/* ---- The loop ---- */

/* Takes the run, the rest of a frame, and the error of a call that has failed. */
int twl_call_loop(lua_State *L) {
  twl_run *run = lua_touserdata(L, 1);
  twl_call *call = &run->job.call;
  if (call->state == TWL_FAILED) {
    twl_take_traceback(L, call->scheduler->state);
    twl_prepare_report(L, call, 0);
    twl_report(L, (twl_self){.scheduler = call->scheduler, .roots = TWL_FRAME_ROOTS},
               call->due.timer.id);
    twl_end_call(L, TWL_FRAME_ROOTS, call);
  }
  lua_settop(L, TWL_FRAME_COMMON);
  for (int count; (count = start_next_due(L, run)) >= 0;) {
    if (count > 0)
      lua_call(L, count - 1, 0);
    twl_finish_call(L, call, 0);
    if (call->due.timer.tag & (TWL_VALUES | TWL_METHOD))
      lua_settop(L, TWL_FRAME_COMMON);
  }
  return 0;
}

/* The catcher and nil are on top of the stack. Returns true if that nil has been replaced by an
 * error that is no callback's. Nothing here can raise. */
static bool loop_to_end(lua_State *L, int roots, twl_run *run) {
  twl_state *state = run->job.call.scheduler->state;
  int error = lua_gettop(L);
  bool is_callbacks = true;
  while (is_callbacks) {
    twl_push_shared(L, state, TWL_CALL_LOOP);
    lua_pushlightuserdata(L, run);
    lua_pushvalue(L, roots);
    lua_rawgeti(L, roots, TWL_COMMON_PAGE);
    run->job.call.common = run->job.call.scheduler->common;
    lua_pushvalue(L, error);
    if (twl_guarded_call(L, state, TWL_FRAME_COMMON + 1, 0, error - 1) == LUA_OK)
      return false;
    is_callbacks = twl_fail_call(L, &run->job.call);
    lua_replace(L, error);
  }
  return true;
}

void twl_run_here(lua_State *L, twl_self self, twl_run *run) {
  twl_scope scope = {.thread = L, .resumer = L};
  twl_prepare_keeping(L, self.roots);
  twl_push_shared(L, self.scheduler->state, TWL_CATCHER);
  lua_pushnil(L);
  run->job.call.thread = L;
  run->job.call.started = tw_system_monotonic();
  twl_enter_run(run, &scope);
  bool failed = loop_to_end(L, self.roots, run);
  twl_end_run(L, self.roots, run);
  twl_leave_run(run, &scope);
  if (failed) {
    twl_take_traceback(L, self.scheduler->state);
    lua_pop(L, 1);
  }
  if (run->kind == TWL_ADVANCE)
    twl_clock_moved(L, self);
  else
    twl_check_alarm(L, self);
  if (failed)
    lua_error(L);
  lua_pop(L, 2);
}
