/* The calls that run timers (trigger, advance, run), and those that ask about calls in progress. */
#include "api.h"

#define LONGEST_SLEEP (3600000 * TW_MILLISECOND)

static twl_self check_not_nested(lua_State *L, const char *name) {
  twl_self self = twl_check_self(L);
  if (twl_current_call(L, self.scheduler))
    luaL_error(L, "nested call to '%s' from a callback of the same scheduler", name);
  return self;
}

/* True while the timers that are due wait for the run of another coroutine or fiber. */
static bool is_taken(const twl_scheduler *scheduler) {
  return scheduler->reserved_by || scheduler->call;
}

static void check_not_taken(lua_State *L, twl_self self, const char *name) {
  if (is_taken(self.scheduler))
    luaL_error(L, "'%s' while another coroutine's trigger or advance waits for a blocked callback",
               name);
}

static int return_run(lua_State *L, twl_self self, twl_run *run) {
  self = twl_with_roots(L, self);
  if (twl_may_block(L, self.scheduler)) {
    twl_push_lua(L, self.scheduler->state, TWL_LUA_FINISH_RUN);
    twl_push_hosted_run(L, self, run);
    return twl_delegate(L, 1);
  }
  twl_run_here(L, self, run);
  twl_push_integer(L, run->job.call.count);
  return 1;
}

/* A frame that has already overrun asks for a negative time, which is simply spent. */
static void read_budget(lua_State *L, int table, twl_run *run) {
  enum { CALLS, MS, COUNT };
  static const char *const names[] = {"calls", "ms", NULL};
  twl_value given[COUNT] = {{0}};
  twl_read_options(L, table, names, given);
  if (given[CALLS].index)
    run->most_calls = (uint64_t)twl_check_range(L, given[CALLS], 0, INT64_MAX);
  if (given[MS].index)
    run->real_end = tw_system_monotonic() + twl_check_any_delay(L, NULL, given[MS]);
}

static TW_HOT int return_trigger(lua_State *L, twl_self self, twl_run *run) {
  if (!is_taken(self.scheduler) && !twl_begins_idle(run))
    return return_run(L, self, run);
  lua_pushinteger(L, 0);
  return 1;
}

int twl_trigger(lua_State *L) {
  twl_self self = check_not_nested(L, "trigger");
  twl_run run = twl_new_run(self.scheduler, TWL_TRIGGER);
  if (lua_toboolean(L, self.first))
    read_budget(L, self.first, &run);
  return return_trigger(L, self, &run);
}

/* trigger_as_read(scheduler): a trigger that goes by the last reading of the game's clock. So an
 * adapter can tell that clock's error from the handler's. */
int twl_core_trigger_as_read(lua_State *L) {
  twl_run run = twl_new_run(lua_touserdata(L, 1), TWL_TRIGGER);
  return return_trigger(L, (twl_self){.scheduler = run.job.call.scheduler}, &run);
}

int twl_advance(lua_State *L) {
  twl_self self = check_not_nested(L, "advance");
  twl_run run = twl_new_run(self.scheduler, TWL_ADVANCE);
  tw_time span = twl_check_span(L, self.scheduler, twl_argument(self.first));
  check_not_taken(L, self, "advance");
  run.left = twl_take_whole_frames(self.scheduler, span);
  return return_run(L, self, &run);
}

int twl_step(lua_State *L) {
  twl_self self = check_not_nested(L, "step");
  if (!twl_fps(self.scheduler))
    luaL_error(L, "'step' is for a scheduler of frames; make one with timer.new { fps = n }");
  tw_time most = TW_MAX_TIME / 1000 * twl_fps(self.scheduler) - twl_read_clock(self.scheduler);
  twl_run run = twl_new_run(self.scheduler, TWL_ADVANCE);
  run.left = TW_MILLISECOND;
  if (!lua_isnoneornil(L, self.first))
    run.left *=
        (tw_time)twl_check_range(L, twl_argument(self.first), 0, (int64_t)(most / TW_MILLISECOND));
  check_not_taken(L, self, "step");
  return return_run(L, self, &run);
}

static int sleep_for(lua_State *L) {
  tw_system_sleep((tw_time)lua_tonumber(L, 1));
  return 0;
}

/* Sleeps until a timer is due; false if none is counting down. The sleep is a Lua call so that
 * debug hooks run after it: that is how the interpreter's Ctrl-C gets out of `run`. */
static bool wait_for_timer(lua_State *L, twl_scheduler *scheduler) {
  twl_ask_game_time(L, scheduler);
  tw_time wait = twl_next_wait(scheduler);
  if (wait == TW_NEVER || wait == 0)
    return wait == 0;
  tw_scheduler *core = twl_core(scheduler);
  if (scheduler->clock.speed == 0 && (tw_date_is_tied(core) || tw_next_due(core) != TW_NEVER))
    luaL_error(L, "'run' would wait for ever on a stopped clock; use 'advance'");
  lua_pushcfunction(L, sleep_for);
  lua_pushnumber(L, (lua_Number)(wait < LONGEST_SLEEP ? wait : LONGEST_SLEEP));
  lua_call(L, 1, 0);
  twl_ask_game_time(L, scheduler);
  return true;
}

int twl_run_until_idle(lua_State *L) {
  twl_self self = twl_with_roots(L, check_not_nested(L, "run"));
  check_not_taken(L, self, "run");
  self.scheduler->stopping = false;
  do {
    twl_run run = twl_new_run(self.scheduler, TWL_TRIGGER);
    twl_run_here(L, self, &run);
  } while (!self.scheduler->stopping && wait_for_timer(L, self.scheduler));
  return 0;
}

int twl_stop(lua_State *L) {
  twl_check_self(L).scheduler->stopping = true;
  return 0;
}

int twl_on_error(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_optional_callable(L, self.first);
  self = twl_with_roots(L, self);
  twl_push_handler(L, self);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.roots, TWL_HANDLER);
  return 1;
}

/* ---- The caller's own call ---- */

/* NULL outside a callback. */
static twl_call *own_call(lua_State *L, twl_self self) {
  twl_call *call = twl_current_call(L, self.scheduler);
  return call && call->state != TWL_NO_CALL ? call : NULL;
}

int twl_current(lua_State *L) {
  const twl_call *call = own_call(L, twl_check_self(L));
  if (!call)
    return twl_return_nil(L);
  twl_push_integer(L, call->due.timer.id);
  twl_push_integer(L, call->due.missed);
  return 2;
}

int twl_due(lua_State *L) {
  twl_call *call = own_call(L, twl_check_self(L));
  if (!call)
    return twl_return_nil(L);
  twl_push_date(L, call->marks & TWL_MISSED_SOME ? call->first_missed : twl_due_date(call));
  return 1;
}

int twl_when(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_call *call = own_call(L, self);
  twl_push_date(L, call ? twl_due_date(call) : twl_today(self.scheduler));
  return 1;
}

/* ---- Other calls, which timer/busy.lua counts and lists ---- */

static int ask_about_busy(lua_State *L, twl_shared function) {
  lua_pushvalue(L, twl_check_self(L).first == 1 ? TWL_BOUND : 1);
  return twl_ask_lua(L, function, 1, 1, 0);
}

int twl_busy(lua_State *L) { return ask_about_busy(L, TWL_LUA_BUSY_COUNT); }
int twl_blocked(lua_State *L) { return ask_about_busy(L, TWL_LUA_BUSY_ROWS); }

/* Returns the id, the name, the key, the group, its start as core.real_ms, and the traceback. */
static int describe_call(lua_State *L, twl_call call, int job) {
  twl_self self = twl_self_of(L, 1, call.scheduler);
  twl_push_integer(L, call.due.timer.id);
  lua_pop(L, twl_push_call(L, self.roots, &call, job) - TWL_IDENTITY);
  twl_push_ms(L, call.started);
  twl_trace_thread(L, call.scheduler->state, call.thread ? call.thread : L);
  twl_name_to_text(L, self.roots + 2);
  return TWL_IDENTITY + 3;
}

/* describe_job(job): that of its call; nothing if it has none. */
int twl_core_describe_job(lua_State *L) {
  const twl_job *job = lua_touserdata(L, 1);
  return job->steps && job->call.state != TWL_NO_CALL ? describe_call(L, job->call, 1) : 0;
}

/* True for a call or a task of this scheduler that is running, but not around `L`. A task that a
 * timer has resumed is that timer's call. */
static bool runs_elsewhere(lua_State *L, const twl_scheduler *scheduler, const twl_scope *scope) {
  const twl_call *call = scope->call;
  bool counts = call ? call->scheduler == scheduler && call->state != TWL_NO_CALL &&
                           !(call->due.timer.tag & TWL_TASK_TIMER)
                     : scope->task && scope->task->scheduler == scheduler;
  for (const twl_scope *own = twl_scope_around(scheduler->state->scopes, L); own && counts;
       own = twl_scope_around(own->older, own->resumer))
    counts = own != scope;
  return counts;
}

/* describe_elsewhere(scheduler, n): the nth call that waits in another fiber; or nothing. */
int twl_core_describe_elsewhere(lua_State *L) {
  twl_scheduler *scheduler = lua_touserdata(L, 1);
  lua_Integer left = lua_tointeger(L, 2);
  const twl_scope *scope = scheduler->state->scopes;
  while (scope && !(runs_elsewhere(L, scheduler, scope) && --left == 0))
    scope = scope->older;
  if (!scope)
    return 0;
  if (scope->call)
    return describe_call(L, *scope->call, 0);
  return describe_call(L,
                       (twl_call){.due.timer.id = scope->task->id,
                                  .scheduler = scheduler,
                                  .thread = scope->thread,
                                  .started = scope->task->started},
                       0);
}
