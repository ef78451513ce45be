/* The kind "task": a coroutine that sleeps on a scheduler.
 *
 * A task has one timer for its whole life. Sleeping and waking both reset it, so a sleep makes no
 * garbage and there is no stale wake-up. While the task runs, the timer is idle but still in its
 * group: a clear ends it, and the next sleep finds that it cannot be reset.
 *
 * Each change of a task's state is made here in one piece, before anything that can run Lua code.
 * So no hook, finalizer or error finds a task half-way, and each is closed exactly once. */
#include "kinds.h"

enum { MAX_TASK_DEPTH = 100 };

/* One step of a task: from its start or the end of a sleep, until it sleeps again or ends. */
typedef struct task_step {
  twl_self self;
  twl_task *task;
  int object; /* the stack index of its userdata */
  bool may_block;
} task_step;

/* How a step has come back. If it is blocked, `count` values for the host are on the task's thread.
 * Otherwise `count` values on the stack are a call of the error handler, which may block. */
typedef struct step_outcome {
  bool is_blocked;
  int count;
} step_outcome;

static const step_outcome step_is_over = {false, 0};

/* ---- Ending ---- */

/* Ends a task that has left its thread. If it `failed`, the error is on top of the stack. */
static TW_COLD step_outcome finish_task(lua_State *L, task_step step, bool failed) {
  twl_state *state = step.self.scheduler->state;
  int error = lua_gettop(L);
  step.task->state = TWL_TASK_ENDED;
  twl_cancel(L, step.self, step.task->id);
  if (failed)
    twl_trace_thread(L, state, step.task->thread);
  twl_get_field(L, step.object, TWL_TASK_GROUP);
  int group = lua_gettop(L);
  bool interrupted = failed && state->interrupted;
  bool closing_failed = twl_close_task(L, step.object) && !(failed && lua_rawequal(L, -1, error));
  int closing_error = lua_gettop(L);
  if (failed) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_pushvalue(L, error);
    lua_pushvalue(L, error + 1);
    twl_push_task_identity(L, group);
    state->interrupted = interrupted;
    step.self.scheduler->errors += !interrupted;
    if (step.may_block && !closing_failed)
      return (step_outcome){false, twl_push_report(L, step.self, step.task->id)};
    twl_report(L, step.self, step.task->id);
  }
  if (closing_failed) {
    lua_pushcfunction(L, twl_report_closing);
    lua_pushvalue(L, step.object);
    lua_pushvalue(L, group);
    lua_pushvalue(L, closing_error);
    lua_call(L, 3, 0);
  }
  return step_is_over;
}

static TW_COLD step_outcome fail_task(lua_State *L, task_step step, twl_shared reason) {
  twl_push_shared(L, step.self.scheduler->state, reason);
  return finish_task(L, step, true);
}

/* ---- Running ---- */

static TW_HOT step_outcome fall_asleep(lua_State *L, const task_step *step) {
  twl_task *task = step->task;
  tw_time now;
  tw_status status;
  TWL_ATTEMPT(L, status,
              tw_reset(twl_core(task->scheduler), now = twl_read_clock(task->scheduler), task->id,
                       task->delay == TW_NEVER ? TW_MAX_DELAY : task->delay, NULL));
  if (status != TW_OK) /* with TW_NONE, it was cancelled while it ran */
    return status == TW_NONE ? finish_task(L, *step, false) : fail_task(L, *step, TWL_NO_MEMORY);
  if (task->delay == TW_NEVER)
    tw_park(twl_core(task->scheduler), now, task->id);
  task->state = TWL_TASK_ASLEEP;
  twl_timer_started(L, step->self, now);
  return step_is_over;
}

/* Runs a task, with `count` values on its thread, until it sleeps, ends or blocks. */
static TW_COLD step_outcome resume_task(lua_State *L, const task_step *step, int count) {
  twl_state *state = step->self.scheduler->state;
  twl_task *task = step->task;
  twl_scope scope = {.thread = task->thread, .resumer = L, .task = task};
  task->state = TWL_TASK_RUNNING;
  task->object = step->object;
  task->level = state->has_resume ? 1 : 0;
  twl_enter_scope(state, &scope);
  int status = twl_resume(L, state, task->thread, &count, step->may_block);
  twl_leave_scope(state, &scope);
  if (status != LUA_YIELD) {
    if (status != LUA_OK)
      twl_copy_error(task->thread, L);
    return finish_task(L, *step, status != LUA_OK);
  }
  if (count != 1 || lua_touserdata(task->thread, -1) != &task->delay)
    return step->may_block ? (step_outcome){true, count} : fail_task(L, *step, TWL_FOREIGN_YIELD);
  lua_pop(task->thread, 1);
  return fall_asleep(L, step);
}

/* Takes a woken task, and returns what its `sleep` is to return. */
int twl_woken_results(lua_State *L) {
  lua_pushboolean(L, false);
  twl_take_field(L, TWL_TASK_WOKEN_VALUES);
  if (lua_isnil(L, -1))
    lua_pop(L, 1);
  else
    twl_unpack(L);
  return lua_gettop(L) - 1;
}

static TW_COLD step_outcome resume_woken(lua_State *L, task_step step) {
  int top = lua_gettop(L);
  step.task->state = TWL_TASK_RUNNING;
  twl_push_shared(L, step.self.scheduler->state, TWL_WOKEN_RESULTS);
  lua_pushvalue(L, step.object);
  if (lua_pcall(L, 1, LUA_MULTRET, 0) != LUA_OK)
    return finish_task(L, step, true);
  int count = lua_gettop(L) - top;
  if (!lua_checkstack(step.task->thread, count))
    return fail_task(L, step, TWL_NO_MEMORY);
  lua_xmove(L, step.task->thread, count);
  return resume_task(L, &step, count);
}

/* Starts a task, or ends its sleep. */
static TW_HOT step_outcome begin_step(lua_State *L, const task_step *step) {
  twl_task *task = step->task;
  if (task->state == TWL_TASK_NEW)
    return resume_task(L, step, lua_gettop(task->thread) - 1);
  if (task->state != TWL_TASK_ASLEEP && task->state != TWL_TASK_WOKEN)
    return step_is_over; /* its id was reset while it was running */
  if (lua_status(task->thread) != LUA_YIELD)
    return fail_task(L, *step, TWL_STOLEN_TASK);
  if (task->state == TWL_TASK_WOKEN)
    return resume_woken(L, *step);
  lua_pushboolean(task->thread, true);
  return resume_task(L, step, 1);
}

TW_COLD int twl_call_task(lua_State *L, twl_call *call) {
  if (call->may_block)
    twl_push_lua(L, call->scheduler->state, TWL_LUA_RUN_TASK);
  twl_push_argument(L, TWL_FRAME_ROOTS, &call->due.timer, 0);
  if (call->may_block)
    return 2;
  twl_self self = {.scheduler = call->scheduler, .roots = TWL_FRAME_ROOTS};
  twl_task *task = lua_touserdata(L, -1);
  task->started = call->started;
  begin_step(L, &(task_step){self, task, TWL_FRAME_PAGE + 1, false});
  return 0;
}

/* ---- Steps that may block ---- */

/* Returns as core.go_on does: the results are any call of the error handler to make. */
static int return_finished_step(lua_State *L, step_outcome outcome) {
  lua_pushboolean(L, false);
  lua_insert(L, -1 - outcome.count);
  return 1 + outcome.count;
}

static task_step step_of_job(lua_State *L) {
  twl_get_field(L, 1, TWL_THREAD_FIELD);
  int object = lua_gettop(L);
  twl_task *task = lua_touserdata(L, object);
  return (task_step){twl_self_of(L, 1, task->scheduler), task, object, true};
}

static int go_on_with_step(lua_State *L) {
  twl_job *job = lua_touserdata(L, 1);
  const twl_job_steps *steps = job->steps;
  int count = lua_gettop(L) - 2;
  bool accepted = lua_toboolean(L, 2) && lua_checkstack(job->call.thread, count);
  if (accepted)
    lua_xmove(L, job->call.thread, count);
  task_step step = step_of_job(L);
  job->steps = NULL;
  step_outcome outcome =
      accepted ? resume_task(L, &step, count) : fail_task(L, step, TWL_FOREIGN_YIELD);
  if (!outcome.is_blocked)
    return return_finished_step(L, outcome);
  job->steps = steps;
  lua_pushvalue(L, 1);
  return twl_return_blocked(L, step.task->thread, outcome.count);
}

static int abandon_step(lua_State *L) {
  task_step step = step_of_job(L);
  finish_task(L, step, false);
  return 0;
}

/* step_task(task) starts a task or ends its sleep, and returns as core.go_on does. */
int twl_core_step_task(lua_State *L) {
  static const twl_job_steps steps = {go_on_with_step, abandon_step};
  twl_task *task = lua_touserdata(L, 1);
  lua_settop(L, 1);
  task_step step = {twl_self_of(L, 1, task->scheduler), task, 1, true};
  task->started = tw_system_monotonic();
  step_outcome outcome = begin_step(L, &step);
  if (!outcome.is_blocked)
    return return_finished_step(L, outcome);
  twl_job *job = twl_push_job(L, step.self, sizeof *job, 0);
  int index = lua_gettop(L);
  job->steps = &steps;
  job->call.due.timer.id = task->id;
  job->call.thread = task->thread;
  job->call.state = TWL_IN_CALLBACK;
  job->call.may_block = true;
  job->call.started = task->started;
  twl_describe_job(L, step.self.roots, index);
  twl_get_field(L, 1, TWL_TASK_GROUP);
  twl_set_field(L, index, TWL_GROUP_FIELD);
  lua_pushvalue(L, 1);
  twl_set_field(L, index, TWL_THREAD_FIELD);
  return twl_return_blocked(L, task->thread, outcome.count);
}

/* ---- The public calls ---- */

static void check_task_depth(lua_State *L, const twl_state *state) {
  int depth = 0;
  for (const twl_scope *scope = twl_scope_around(state->scopes, L); scope;
       scope = twl_scope_around(scope->older, scope->resumer))
    depth += scope->task != NULL;
  if (depth >= MAX_TASK_DEPTH)
    luaL_error(L,
               "tasks are spawned inside each other past the limit of %d; start one with sleep(0)",
               MAX_TASK_DEPTH);
}

/* Pushes a thread with the call's arguments on it, the first of which is its body. */
static lua_State *push_task_thread(lua_State *L, twl_self self, int last) {
  lua_State *thread = lua_newthread(L);
  if (!lua_checkstack(thread, last + 1))
    twl_raise(L, TW_NO_MEMORY);
  /* Before 5.3 a coroutine must start with a Lua function. */
  if (LUA_VERSION_NUM < 503 && (!lua_isfunction(L, self.first) || lua_iscfunction(L, self.first))) {
    twl_push_lua(L, self.scheduler->state, TWL_LUA_APPLY);
    lua_xmove(L, thread, 1);
  }
  for (int index = self.first; index <= last; index++) {
    lua_pushvalue(L, index);
    lua_xmove(L, thread, 1);
  }
  return thread;
}

int twl_spawn(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_state *state = self.scheduler->state;
  int last = lua_gettop(L);
  twl_check_callable(L, self.first);
  check_task_depth(L, state);
  self = twl_with_roots(L, self);
  twl_task *task = twl_new_object(L, sizeof *task, self.roots, TWL_NEXT_TO_CLOSE);
  int object = lua_gettop(L);
  *task = (twl_task){
      .scheduler = self.scheduler, .state = TWL_TASK_NEW, .started = tw_system_monotonic()};
  twl_set_class(L, state, TWL_TASK_CLASS);
  task->thread = push_task_thread(L, self, last);
  lua_pushvalue(L, -1);
  twl_set_field(L, object, TWL_TASK_THREAD);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, object, TWL_TASK_GROUP);
  }
  bool may_block = twl_may_block(L, self.scheduler);
  if (may_block)
    twl_push_lua(L, state, TWL_LUA_RUN_TASK);
  int top = lua_gettop(L);
  twl_request request = {.date = TW_NO_DATE,
                         .values = {.arguments = object},
                         .options = {.tag = TWL_TASK_TIMER | 2, .kept = true}};
  twl_take_callback(L, self, &request, self.first);
  task->id = twl_insert(L, self, &request);
  lua_settop(L, top);
  if (!may_block)
    begin_step(L, &(task_step){self, task, object, false});
  lua_settop(L, top);
  lua_pushvalue(L, object);
  return may_block ? twl_delegate(L, 1) : 1;
}

/* Unlike `timer.task`, this does not look through a coroutine that the task has resumed. */
static TW_HOT twl_task *own_task(lua_State *L) {
  const twl_scope *scope = twl_own_state(L)->scopes;
  while (scope && scope->thread != L)
    scope = scope->older;
  return scope ? scope->task : NULL;
}

static TW_HOT int return_from_sleep(lua_State *L, int below) {
  if (!own_task(L))
    luaL_error(L, "a sleeping task was resumed from outside; use 'wake'");
  return lua_gettop(L) - below;
}

/* after_sleep(...) returns its arguments. Before 5.3 a C function cannot go on after a yield, so
 * timer/init.lua joins the two halves of `sleep`. */
int twl_core_after_sleep(lua_State *L) { return return_from_sleep(L, 0); }

#if LUA_VERSION_NUM >= 503
static int continue_sleep(lua_State *L, int status, lua_KContext below) {
  (void)status;
  return return_from_sleep(L, (int)below);
}
#endif

int twl_sleep(lua_State *L) {
  if (lua_gettop(L) != 1)
    lua_settop(L, 1);
  bool is_wrapped = LUA_VERSION_NUM < 503;
  twl_task *task = own_task(L);
  twl_value value = {1, 1, NULL, is_wrapped ? "sleep" : NULL};
  tw_time delay = twl_is_endless(L, 1)
                      ? TW_NEVER
                      : twl_check_any_delay(L, task ? task->scheduler : NULL, value);
  if (!task) {
    luaL_where(L, is_wrapped ? 2 : 1);
    lua_pushliteral(L, "'sleep' is for tasks, not for callbacks or other coroutines; use 'spawn'");
    lua_concat(L, 2);
    return lua_error(L);
  }
  twl_ask_game_time(L, task->scheduler);
  task->delay = delay;
  lua_pushlightuserdata(L, &task->delay); /* which nothing else can yield */
#if LUA_VERSION_NUM >= 503
  return lua_yieldk(L, 1, 1, continue_sleep);
#else
  return lua_yield(L, 1);
#endif
}

int twl_running_task(lua_State *L) {
  twl_refuse_colon(L);
  const twl_scope *scope = twl_scope_around(twl_own_state(L)->scopes, L);
  if (!scope || !scope->task)
    return twl_return_nil(L);
  lua_Debug frame;
  if (!lua_checkstack(scope->resumer, 1))
    twl_raise(L, TW_NO_MEMORY);
  lua_getstack(scope->resumer, scope->task->level, &frame);
  lua_getlocal(scope->resumer, &frame, scope->task->object);
  lua_xmove(scope->resumer, L, 1);
  return 1;
}
