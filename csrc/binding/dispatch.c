/* The steps of a run (a trigger, an advance or a restore): take a due call, start it, end it.
 *
 * This file also has the loop over those steps for calls that may not block; hosting.c has the
 * other. One protected call covers the whole loop, and callbacks are called plainly inside it,
 * which is cheaper than protecting each. When one raises, the protected call is made again: it
 * reports the error and goes on where it was. So whatever raises, the scheduler is left ready. */
#include "binding.h"

/* ---- Taking calls ---- */

/* Moves a frozen clock to the next whole millisecond that needs a round. False at the end. */
static bool step_clock(twl_run *run) {
  twl_clock *clock = &run->scheduler->clock;
  tw_time now = twl_now(run->scheduler);
  tw_time first = (now / TW_MILLISECOND + 1) * TW_MILLISECOND;
  tw_time last = (now + run->left) / TW_MILLISECOND * TW_MILLISECOND;
  if (first > last) {
    twl_clock_skip(clock, run->left);
    run->left = 0;
    return !run->begun;
  }
  tw_time due = tw_next_due(twl_core(run->scheduler));
  tw_time step = (due < first ? first : due > last ? last : due) - now;
  twl_clock_skip(clock, step);
  run->left -= step;
  return true;
}

static void note_round(twl_run *run, tw_time now) {
  run->round = now - now % TW_MILLISECOND;
  run->begun = run->in_round = true;
}

static TW_COLD bool begin_round(lua_State *L, int anchors, twl_run *run) {
  if (run->is_over || (run->mode == TWL_ADVANCE ? !step_clock(run) : run->begun))
    return false;
  twl_scheduler *scheduler = run->scheduler;
  tw_time now = twl_now_with_date(scheduler);
  if (scheduler->has_crons)
    twl_follow_step(L, (twl_self){.scheduler = scheduler, .anchors = anchors},
                    run->has_budget ? run->real_end : TW_NEVER);
  tw_status status;
  bool collected = false;
  do
    status = tw_begin(twl_core(scheduler), now);
  while (twl_should_retry(L, status, &collected));
  if (status != TW_OK)
    twl_raise(L, status);
  note_round(run, now);
  return true;
}

bool twl_begins_idle(twl_scheduler *scheduler, twl_run *run) {
  tw_time now = twl_now_with_date(scheduler);
  if (scheduler->has_stepped || scheduler->is_replanning ||
      tw_begin(twl_core(scheduler), now) != TW_OK)
    return false;
  note_round(run, now);
  return tw_peek(twl_core(scheduler)) == TW_NONE;
}

/* A trigger makes one call at least. */
static bool budget_is_spent(const twl_run *run) {
  if (run->calls == 0 && run->mode != TWL_RESTORE)
    return false;
  return run->calls >= run->most_calls ||
         (run->real_end != TW_NEVER && tw_system_monotonic() >= run->real_end);
}

static TW_COLD tw_status take_with_care(lua_State *L, twl_run *run) {
  tw_scheduler *core = twl_core(run->scheduler);
  tw_call *call = run->has_budget && budget_is_spent(run) ? NULL : &run->call;
  tw_status status;
  bool collected = false;
  do /* with the budget spent it still looks, so that next_due is 0 only if something is left */
    status = run->mode == TWL_RESTORE ? tw_replay_next(core, run->group, call)
             : call                   ? tw_next(core, call)
                                      : tw_peek(core);
  while (twl_should_retry(L, status, &collected));
  run->caught_up = status == TW_NONE;
  if (call && status > TW_NONE && run->mode != TWL_RESTORE)
    twl_raise(L, status);
  return call && status == TW_OK ? TW_OK : TW_NONE;
}

static TW_HOT bool take_due_call(lua_State *L, int anchors, twl_run *run) {
  for (; run->in_round || begin_round(L, anchors, run); run->in_round = false) {
    tw_status status = run->has_budget ? TW_INVALID : tw_next(twl_core(run->scheduler), &run->call);
    if (status == TW_OK || (status != TW_NONE && take_with_care(L, run) == TW_OK))
      return true;
  }
  return false;
}

bool twl_take_call(lua_State *L, int anchors, twl_run *run) {
  return take_due_call(L, anchors, run);
}

/* ---- Making them ---- */

static TW_COLD void start_timing(lua_State *L, int anchors, twl_run *run) {
  twl_note_subject(L, anchors, run);
  run->is_timed = run->has_extras = true;
  run->timed_from = tw_system_monotonic();
}

TW_HOT int twl_start_call(lua_State *L, twl_run *run, twl_frame *frame) {
  unsigned tag = frame->tag;
  run->calls++;
  run->in_callback = true;
  if (run->scheduler->profiling)
    start_timing(L, frame->anchors, run);
  twl_open_frame(L, frame);
  if (!(tag & TWL_KIND))
    return twl_call_function(L, frame);
  if ((tag & TWL_KIND) == TWL_METHOD)
    return twl_call_method(L, frame);
  twl_frame copy = *frame; /* so that the caller's can stay in registers */
  return twl_kind_of(run->scheduler, tag)->call(L, &copy);
}

void twl_stop_timing(lua_State *L, int anchors, twl_run *run) {
  if (!run->is_timed)
    return;
  run->is_timed = false;
  twl_profile_add(L, anchors, tw_system_monotonic() - run->timed_from);
}

tw_date twl_due_date(twl_run *run) {
  twl_scheduler *scheduler = run->scheduler;
  if (run->has_due)
    return run->due;
  tw_time late = run->call.late_ms * TW_MILLISECOND;
  if (run->call.date != TW_NO_DATE) {
    run->due = run->call.date;
  } else if (run->mode == TWL_RESTORE && !twl_is_closed(scheduler)) {
    run->due = tw_replay_date(twl_core(scheduler), run->group) - (tw_date)(late / 1000);
  } else {
    tw_time now = twl_now(scheduler);
    late += now > run->round ? now - run->round : 0;
    bool is_real = !tw_date_is_tied(twl_core(scheduler));
    run->due = twl_read_date(scheduler, now) -
               (tw_date)((is_real ? twl_real_span(&scheduler->clock, late) : late) / 1000);
  }
  run->has_due = run->has_extras = true;
  return run->due;
}

/* A timer that has been cancelled had its subject noted then, unless it was a task's. */
static void note_live_subject(lua_State *L, int anchors, twl_run *run) {
  tw_info info;
  if (tw_inspect(twl_core(run->scheduler), 0, run->call.timer.id, &info))
    twl_note_subject(L, anchors, run);
}

void twl_suspend_call(lua_State *L, int anchors, twl_run *run) {
  if (!run->call.timer.id || run->is_suspended)
    return;
  note_live_subject(L, anchors, run);
  twl_due_date(run);
  tw_suspend(twl_core(run->scheduler));
  run->is_suspended = true;
}

static TW_COLD void forget_extras(lua_State *L, int anchors, twl_run *run) {
  tw_timer ended;
  if (run->has_subject)
    twl_set_false(L, anchors, TWL_SUBJECT);
  if (run->is_suspended && tw_complete(twl_core(run->scheduler), run->call.timer.id, &ended))
    twl_release(L, (twl_self){.scheduler = run->scheduler, .anchors = anchors}, &ended, NULL);
  run->has_extras = run->has_subject = run->is_cancelled = run->is_suspended = run->has_due =
      run->is_timed = false;
}

static TW_HOT void finish_call(lua_State *L, int anchors, twl_run *run, const twl_frame *frame) {
  tw_timer ended;
  run->call.timer.id = 0;
  if (tw_finish(twl_core(run->scheduler), &ended))
    twl_release(L, (twl_self){.scheduler = run->scheduler, .anchors = anchors}, &ended, frame);
}

TW_COLD void twl_end_call(lua_State *L, int anchors, twl_run *run) {
  if (run->has_extras)
    forget_extras(L, anchors, run);
  finish_call(L, anchors, run, NULL);
}

bool twl_is_callback_error(lua_State *L, twl_run *run) {
  twl_push_shared(L, "escaping");
  bool is_callbacks = run->in_callback && !(run->escaping && lua_rawequal(L, -1, -2));
  lua_pop(L, 1);
  is_callbacks &= !run->scheduler->world->interrupted;
  run->in_callback = run->scheduler->world->interrupted = false;
  run->scheduler->errors += is_callbacks;
  return is_callbacks;
}

void twl_prepare_report(lua_State *L, int anchors, twl_run *run) {
  note_live_subject(L, anchors, run);
  twl_stop_timing(L, anchors, run);
}

/* ---- The run as a whole ---- */

/* A restore may run inside another run's call, which is suspended meanwhile. */
void twl_enter_run(lua_State *L, twl_self self, twl_run *run) {
  twl_scheduler *scheduler = self.scheduler;
  run->scheduler = scheduler;
  run->outer = scheduler->run;
  run->outer_task = scheduler->world->task;
  if (run->outer)
    twl_suspend_call(L, self.anchors, run->outer);
  lua_rawgeti(L, self.anchors, TWL_SUBJECT);
  scheduler->run = run;
  scheduler->world->task = NULL;
  if (run->mode == TWL_ADVANCE && !scheduler->clock.frozen)
    twl_clock_freeze(&scheduler->clock);
  if (run->mode == TWL_RESTORE)
    tw_replay_set_active(twl_core(scheduler), run->group, true);
}

void twl_leave_run(lua_State *L, twl_self self, twl_run *run) {
  lua_rawseti(L, self.anchors, TWL_SUBJECT);
  self.scheduler->run = run->outer;
  self.scheduler->world->task = run->outer_task;
  if (run->escaping) {
    lua_pushboolean(L, false);
    twl_set_shared(L, "escaping");
    run->escaping = false;
  }
}

void twl_end_run(lua_State *L, int anchors, twl_run *run) {
  if (run->call.timer.id)
    twl_end_call(L, anchors, run);
  if (run->mode == TWL_ADVANCE)
    twl_clock_thaw(&run->scheduler->clock);
  if (run->mode == TWL_RESTORE)
    tw_replay_end(twl_core(run->scheduler), run->group);
}

bool twl_ends_quietly(lua_State *L, const twl_run *run) {
  return run->mode == TWL_RESTORE && twl_is_text(L, -1, "not enough memory");
}

int twl_push_run_results(lua_State *L, const twl_run *run) {
  twl_push_integer(L, run->calls);
  if (run->mode != TWL_RESTORE)
    return 1;
  lua_pushboolean(L, run->caught_up);
  return 2;
}

/* The stack of the protected call. */
enum { LOOP_ANCHORS = 1, LOOP_RUN, LOOP_CELL_PAGE, LOOP_ERROR };

/* Where `tag` is a constant, the compiler drops what the store would do for other timers. */
static TW_HOT void make_call(lua_State *L, twl_run *run, unsigned tag) {
  twl_frame frame = {run->scheduler, &run->call, LOOP_ANCHORS, LOOP_CELL_PAGE,
                     LOOP_ERROR,     false,      tag,          0};
  int count = twl_start_call(L, run, &frame);
  if (count > 0)
    lua_call(L, count - 1, 0);
  run->in_callback = false;
  if (run->has_extras) {
    twl_stop_timing(L, LOOP_ANCHORS, run);
    twl_end_call(L, LOOP_ANCHORS, run);
  } else {
    finish_call(L, LOOP_ANCHORS, run, &frame);
  }
  if (tag != 0)
    lua_settop(L, LOOP_ERROR);
}

/* The shapes that games use most each get a copy of make_call. */
static TW_HOT void make_any_call(lua_State *L, twl_run *run) {
  unsigned tag = run->call.timer.tag & (TWL_SHAPE | TWL_KIND);
  if (tag == 0)
    make_call(L, run, 0);
  else if (tag == 1)
    make_call(L, run, 1);
  else if (tag == TWL_OWN_CALLBACK)
    make_call(L, run, TWL_OWN_CALLBACK);
  else if (tag == TWL_METHOD)
    make_call(L, run, TWL_METHOD);
  else if (tag == (TWL_METHOD | TWL_KEYED))
    make_call(L, run, TWL_METHOD | TWL_KEYED);
  else if (tag == TWL_INLINE_ARGUMENTS)
    make_call(L, run, TWL_INLINE_ARGUMENTS);
  else if (tag == (1 | TWL_NAMED))
    make_call(L, run, 1 | TWL_NAMED);
  else
    make_call(L, run, tag);
}

static int make_calls(lua_State *L) {
  twl_run *run = lua_touserdata(L, LOOP_RUN);
  if (run->call.timer.id) {
    twl_take_traceback(L, run->scheduler->world);
    twl_prepare_report(L, LOOP_ANCHORS, run);
    twl_report(L, (twl_self){.scheduler = run->scheduler, .anchors = LOOP_ANCHORS},
               run->call.timer.id, run);
    twl_end_call(L, LOOP_ANCHORS, run);
    lua_settop(L, LOOP_ERROR);
  }
  while (take_due_call(L, LOOP_ANCHORS, run)) {
    make_any_call(L, run);
  }
  return 0;
}

/* At `catcher` and above are the catcher, make_calls and nil. Returns true if that nil has been
 * replaced by an error that is no callback's. Nothing here can raise. */
static bool make_calls_to_end(lua_State *L, int anchors, twl_run *run, int catcher) {
  for (;;) {
    lua_pushvalue(L, catcher + 1);
    lua_pushvalue(L, anchors);
    lua_pushlightuserdata(L, run);
    lua_rawgeti(L, anchors, TWL_CELL_PAGE);
    lua_pushvalue(L, catcher + 2);
    if (twl_guarded_call(L, run->scheduler->world, LOOP_ERROR, 0, catcher) == LUA_OK)
      return false;
    bool is_callbacks = twl_is_callback_error(L, run);
    lua_replace(L, catcher + 2);
    if (!is_callbacks)
      return true;
  }
}

void twl_run_here(lua_State *L, twl_self self, twl_run *run) {
  twl_push_catcher(L, self.scheduler->world);
  int catcher = lua_gettop(L);
  lua_rawgeti(L, LUA_REGISTRYINDEX, self.scheduler->world->loop);
  lua_pushnil(L);
  twl_enter_run(L, self, run);
  bool failed = make_calls_to_end(L, self.anchors, run, catcher);
  twl_end_run(L, self.anchors, run);
  twl_leave_run(L, self, run);
  if (failed) {
    twl_take_traceback(L, self.scheduler->world);
    lua_pop(L, 1);
  }
  if (run->mode == TWL_ADVANCE)
    twl_clock_moved(L, self);
  else
    twl_check_promise(L, self);
  if (failed && !twl_ends_quietly(L, run))
    lua_error(L);
  lua_settop(L, catcher - 1);
}

void twl_define_loop(lua_State *L, twl_world *world) {
  lua_pushcfunction(L, make_calls);
  world->loop = luaL_ref(L, LUA_REGISTRYINDEX);
}
