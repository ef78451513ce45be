/* The kind "task": a coroutine that sleeps on a scheduler.
 *
 * A task has one timer for its whole life. Sleeping and waking both reset it, so a sleep makes no
 * garbage and there is no stale wake-up. While the task runs, the timer is idle but still in its
 * group: a clear ends it, and the next sleep finds that it cannot be reset.
 *
 * Each change of a task's state is made here in one piece, before anything that can run Lua code.
 * So no hook, finalizer or error finds a task half-way, and each is closed exactly once. */
#include "binding.h"

enum { MAX_TASK_DEPTH = 100 };
enum { THREAD_FIELD = 2, WOKEN_FIELD, NEXT_TO_CLOSE_FIELD };

typedef enum task_state { TASK_RUNNING, TASK_ASLEEP, TASK_WOKEN, TASK_ENDED } task_state;

typedef struct twl_task {
  twl_scheduler *scheduler;
  lua_State *thread; /* kept alive by THREAD_FIELD, until the task is closed */
  tw_id id;
  tw_time delay; /* of the sleep that it is starting */
  task_state state;
  int start_arguments; /* on the thread until it starts; then -1 */
  lua_State *resumer;  /* while it runs, its userdata is on this stack ... */
  int object;          /* ... at this index */
} twl_task;

/* ---- Closing ---- */

/* Closes the variables of an ended task. True if that pushed an error. */
static bool close_variables(lua_State *L, int object) {
  twl_task *task = lua_touserdata(L, object);
  bool failed = twl_close_thread(L, task->scheduler->world, task->thread);
  task->thread = NULL;
  for (int field = THREAD_FIELD; field <= WOKEN_FIELD; field++) {
    lua_pushnil(L);
    twl_set_field(L, object, field);
  }
  return failed;
}

static twl_self push_task_anchors(lua_State *L, int object) {
  twl_get_field(L, object, TWL_ANCHORS_FIELD);
  return (twl_self){.scheduler = ((twl_task *)lua_touserdata(L, object))->scheduler,
                    .anchors = lua_gettop(L)};
}

/* Takes a task, and an error from closing it. */
static int report_closing(lua_State *L) {
  twl_self self = push_task_anchors(L, 1);
  lua_pushvalue(L, 2);
  lua_pushliteral(L, "stack traceback: while closing a task");
  twl_report(L, self, ((twl_task *)lua_touserdata(L, 1))->id, NULL);
  return 0;
}

/* A cancelled task cannot be closed yet, because that runs Lua code. It waits in a circular list,
 * which needs no memory: the shared table's `to_close` is the last, and that points to the first.
 */
static void task_timer_ended(lua_State *L, twl_self self, const tw_timer *timer) {
  twl_push_argument(L, self.anchors, timer, 0);
  int object = lua_gettop(L);
  twl_task *task = lua_touserdata(L, object);
  if (task->state == TASK_ASLEEP || task->state == TASK_WOKEN) {
    task->state = TASK_ENDED;
    twl_push_shared(L, "to_close");
    int last = lua_toboolean(L, -1) ? object + 1 : object;
    twl_get_field(L, last, NEXT_TO_CLOSE_FIELD);
    twl_set_field(L, object, NEXT_TO_CLOSE_FIELD);
    lua_pushvalue(L, object);
    twl_set_field(L, last, NEXT_TO_CLOSE_FIELD);
    lua_pushvalue(L, object);
    twl_set_shared(L, "to_close");
  }
  lua_settop(L, object - 1);
}

/* Pushes the first of those tasks, or nothing. */
static bool take_task_to_close(lua_State *L) {
  twl_push_shared(L, "to_close");
  int last = lua_gettop(L);
  if (!lua_toboolean(L, last)) {
    lua_pop(L, 1);
    return false;
  }
  twl_get_field(L, last, NEXT_TO_CLOSE_FIELD);
  twl_get_field(L, last + 1, NEXT_TO_CLOSE_FIELD);
  twl_set_field(L, last, NEXT_TO_CLOSE_FIELD);
  lua_pushnil(L);
  twl_set_field(L, last + 1, NEXT_TO_CLOSE_FIELD);
  if (lua_rawequal(L, last, last + 1)) {
    lua_pushboolean(L, false);
    twl_set_shared(L, "to_close");
  }
  lua_remove(L, last);
  return true;
}

/* A task that cancels another as it closes only adds to the list, so chains do not nest. An error
 * from the handler is raised when every task is closed. */
static void close_ended_tasks(lua_State *L, twl_world *world) {
  if (world->closes_tasks)
    return;
  world->closes_tasks = true;
  bool has_error = false;
  for (int top = lua_gettop(L); take_task_to_close(L); lua_settop(L, top)) {
    if (!close_variables(L, top + 1))
      continue;
    lua_pushcfunction(L, report_closing);
    lua_insert(L, top + 1);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK && !has_error) {
      has_error = true;
      top++;
    }
  }
  world->closes_tasks = false;
  if (has_error)
    lua_error(L);
}

/* ---- Running ---- */

/* Ends a task that has just left its thread. If it `failed`, the error is on top of the stack. With
 * `may_block` it pushes the call of the handler instead of making it, and returns that count. */
static TW_COLD int finish_task(lua_State *L, twl_self self, int object, bool failed,
                               bool may_block) {
  twl_task *task = lua_touserdata(L, object);
  int error = lua_gettop(L);
  task->state = TASK_ENDED;
  tw_timer ended;
  tw_cancel(twl_core(self.scheduler), task->id, &ended);
  if (ended.id)
    twl_release(L, self, &ended, NULL);
  if (failed)
    twl_trace_thread(L, self.scheduler->world, task->thread);
  bool interrupted = failed && self.scheduler->world->interrupted;
  bool closing_failed = close_variables(L, object) && !(failed && lua_rawequal(L, -1, error));
  if (failed) {
    lua_pushvalue(L, error);
    lua_pushvalue(L, error + 1);
    self.scheduler->world->interrupted = interrupted;
    if (may_block && !closing_failed)
      return twl_push_report(L, self, task->id, NULL);
    twl_report(L, self, task->id, NULL);
  }
  if (closing_failed) {
    lua_pushcfunction(L, report_closing);
    lua_pushvalue(L, object);
    lua_pushvalue(L, -3);
    lua_call(L, 2, 0);
  }
  return 0;
}

static TW_COLD int fail_task(lua_State *L, twl_self self, int object, const char *reason,
                             bool may_block) {
  twl_push_shared(L, reason);
  return finish_task(L, self, object, true, may_block);
}

static TW_COLD int sleep_with_care(lua_State *L, twl_self self, int object, tw_status status,
                                   bool may_block) {
  twl_task *task = lua_touserdata(L, object);
  bool collected = false;
  while (twl_should_retry(L, status, &collected))
    status =
        tw_reset(twl_core(self.scheduler), twl_now(self.scheduler), task->id, task->delay, NULL);
  if (status == TW_NONE)
    return finish_task(L, self, object, false, may_block);
  if (status != TW_OK)
    return fail_task(L, self, object, "no_memory", may_block);
  task->state = TASK_ASLEEP;
  twl_check_promise(L, self);
  return 0;
}

/* Runs a task, with `count` values on its thread, until it sleeps, ends or blocks. Returns what
 * finish_task does; or if it blocked, -1 less the number of values that it yielded. */
static TW_HOT int resume_task(lua_State *L, twl_self self, twl_task *task, int object, int count,
                              bool may_block) {
  twl_world *world = self.scheduler->world;
  twl_task *outer = world->task;
  lua_State *thread = task->thread;
  task->state = TASK_RUNNING;
  task->resumer = L;
  task->object = object;
  world->task = task;
  world->task_depth++;
  int results;
  int status = may_block ? twl_resume_thread(thread, L, count, &results)
                         : twl_guarded_resume(L, world, thread, count, &results);
  world->task_depth--;
  world->task = outer;
  if (status != LUA_YIELD) {
    if (status != LUA_OK)
      twl_copy_error(thread, L);
    return finish_task(L, self, object, status != LUA_OK, may_block);
  }
  if (results != 1 || lua_touserdata(thread, -1) != &task->delay)
    return may_block ? -1 - results : fail_task(L, self, object, "foreign_yield", false);
  lua_pop(thread, 1);
  tw_time now = twl_now(self.scheduler);
  tw_status armed = tw_reset(twl_core(self.scheduler), now, task->id, task->delay, NULL);
  if (armed != TW_OK)
    return sleep_with_care(L, self, object, armed, may_block);
  task->state = TASK_ASLEEP;
  twl_armed(L, self, now);
  return 0;
}

/* Takes a woken task, and returns what its `sleep` is to return. */
static int woken_results(lua_State *L) {
  lua_pushboolean(L, false);
  if (twl_get_field(L, 1, WOKEN_FIELD) == LUA_TNIL)
    lua_pop(L, 1);
  else
    twl_unpack(L);
  lua_pushnil(L);
  twl_set_field(L, 1, WOKEN_FIELD);
  return lua_gettop(L) - 1;
}

/* Puts those on its thread, and returns how many; or pushes an error, and returns -1. */
static TW_COLD int give_woken_results(lua_State *L, twl_task *task, int object) {
  int top = lua_gettop(L);
  task->state = TASK_RUNNING;
  twl_push_shared(L, "woken_results");
  lua_pushvalue(L, object);
  if (lua_pcall(L, 1, LUA_MULTRET, 0) != LUA_OK)
    return -1;
  int count = lua_gettop(L) - top;
  if (!lua_checkstack(task->thread, count)) {
    twl_push_shared(L, "no_memory");
    return -1;
  }
  lua_xmove(L, task->thread, count);
  return count;
}

/* Ends a task's sleep. Returns as resume_task does. */
static TW_HOT int end_sleep(lua_State *L, twl_self self, twl_task *task, int object,
                            bool may_block) {
  if (task->state != TASK_ASLEEP && task->state != TASK_WOKEN)
    return 0; /* its id was reset while it was running */
  if (lua_status(task->thread) != LUA_YIELD)
    return fail_task(L, self, object, "stolen_task", may_block);
  int count = 1;
  if (task->state == TASK_ASLEEP)
    lua_pushboolean(task->thread, true);
  else if ((count = give_woken_results(L, task, object)) < 0)
    return finish_task(L, self, object, true, may_block);
  return resume_task(L, self, task, object, count, may_block);
}

static int call_task(lua_State *L, twl_frame *frame) {
  if (frame->may_block)
    twl_push_shared(L, "run_task");
  twl_frame_arguments(L, frame);
  if (frame->may_block)
    return 2;
  twl_self self = {.scheduler = frame->scheduler, .anchors = frame->anchors};
  return end_sleep(L, self, lua_touserdata(L, -1), lua_gettop(L), false);
}

const twl_kind twl_task_kind = {
    .call = call_task, .ended = task_timer_ended, .after_ending = close_ended_tasks};

static TW_COLD int start_task(lua_State *L, twl_self self, twl_task *task, int object,
                              bool may_block) {
  int count = task->start_arguments;
  task->start_arguments = -1;
  return resume_task(L, self, task, object, count, may_block);
}

/* For timer/blocking.lua: step_task(task [, accepted, ...]) starts a task or ends its sleep; or
 * else goes on after it blocked, with the host's answer. It returns true and what the task yielded;
 * or false and any call of the error handler to make. */
static int step_task(lua_State *L) {
  twl_task *task = luaL_checkudata(L, 1, TWL_TASK);
  int count = lua_gettop(L) - 2;
  bool accepted =
      count >= 0 && lua_toboolean(L, 2) && task->thread && lua_checkstack(task->thread, count);
  if (accepted)
    lua_xmove(L, task->thread, count);
  twl_self self = push_task_anchors(L, 1);
  int outcome = !task->thread                ? 0
                : task->start_arguments >= 0 ? start_task(L, self, task, 1, true)
                : count < 0                  ? end_sleep(L, self, task, 1, true)
                : accepted                   ? resume_task(L, self, task, 1, count, true)
                                             : fail_task(L, self, 1, "foreign_yield", true);
  if (outcome < 0)
    return twl_return_blocked(L, task->thread, -1 - outcome);
  lua_pushboolean(L, false);
  lua_insert(L, -1 - outcome);
  return 1 + outcome;
}

/* ---- The calls ---- */

/* Before 5.3 a coroutine must start with a Lua function. */
static void adapt_task_body(lua_State *L, int callable) {
  if (LUA_VERSION_NUM < 503 && (!lua_isfunction(L, callable) || lua_iscfunction(L, callable))) {
    twl_push_shared(L, "apply");
    lua_insert(L, callable);
  }
}

static int spawn_task(lua_State *L, twl_self self) {
  twl_check_callable(L, twl_nth(self, 0));
  if (self.scheduler->world->task_depth >= MAX_TASK_DEPTH)
    luaL_error(L,
               "tasks are spawned inside each other past the limit of %d; start one with sleep(0)",
               MAX_TASK_DEPTH);
  lua_pushvalue(L, self.first);
  lua_insert(L, self.first);
  adapt_task_body(L, self.first + 1);
  int count = lua_gettop(L) - self.first;
  twl_task *task = twl_new_object(L, sizeof *task, self.anchors, NEXT_TO_CLOSE_FIELD);
  int object = lua_gettop(L);
  *task = (twl_task){
      .scheduler = self.scheduler, .thread = lua_newthread(L), .start_arguments = count - 1};
  twl_set_field(L, object, THREAD_FIELD);
  luaL_setmetatable(L, TWL_TASK);
  if (!lua_checkstack(task->thread, count))
    twl_raise(L, TW_NO_MEMORY);
  object = self.first + 1;
  lua_insert(L, object);
  lua_xmove(L, task->thread, count);
  twl_request request = {.date = TW_NO_DATE,
                         .values = {.callback = self.first, .arguments = object},
                         .options = {.tag = TWL_SLEEPER | 1, .kept = true}};
  bool may_block = twl_may_block(L, self.scheduler);
  task->id = twl_insert(L, self, &request);
  lua_settop(L, object);
  if (may_block)
    return twl_delegate(L, "run_task", 1);
  start_task(L, self, task, object, false);
  lua_settop(L, object);
  return 1;
}

static int spawn_on_scheduler(lua_State *L) { return spawn_task(L, twl_check_self(L)); }
static int spawn_in_group(lua_State *L) { return spawn_task(L, twl_check_group(L)); }

static TW_HOT twl_task *own_task(lua_State *L) {
  twl_task *task = twl_own_world(L)->task;
  return task && task->thread == L ? task : NULL;
}

static TW_HOT int return_from_sleep(lua_State *L, int below) {
  if (!own_task(L))
    luaL_error(L, "a sleeping task was resumed from outside; use 'wake'");
  return lua_gettop(L) - below;
}

/* Before 5.3 a C function cannot go on after a yield, so timer/init.lua joins the two halves. */
static int after_sleep(lua_State *L) { return return_from_sleep(L, 0); }

#if LUA_VERSION_NUM >= 503
static int continue_sleep(lua_State *L, int status, lua_KContext below) {
  (void)status;
  return return_from_sleep(L, (int)below);
}
#endif

static int sleep_in_task(lua_State *L) {
  if (lua_gettop(L) != 1)
    lua_settop(L, 1);
  bool is_wrapped = LUA_VERSION_NUM < 503;
  tw_time delay =
      is_wrapped ? twl_check_any_delay(L, (twl_value){1, 1, NULL, "sleep"}) : twl_check_delay(L, 1);
  twl_task *task = own_task(L);
  if (!task) {
    luaL_where(L, is_wrapped ? 2 : 1);
    lua_pushliteral(L, "'sleep' is for tasks, and not for coroutines inside them; use 'spawn'");
    lua_concat(L, 2);
    return lua_error(L);
  }
  task->delay = delay;
  lua_pushlightuserdata(L, &task->delay); /* which nothing else can yield */
#if LUA_VERSION_NUM >= 503
  return lua_yieldk(L, 1, 1, continue_sleep);
#else
  return lua_yield(L, 1);
#endif
}

static int running_task(lua_State *L) {
  const twl_task *task = twl_own_world(L)->task;
  twl_refuse_colon(L);
  if (!task) {
    lua_pushnil(L);
    return 1;
  }
  lua_pushvalue(task->resumer, task->object);
  lua_xmove(task->resumer, L, 1);
  return 1;
}

static int wake_task(lua_State *L) {
  twl_task *task = twl_check_object(L, "task");
  if (lua_gettop(L) > 1)
    twl_pack(L, lua_gettop(L) - 1);
  lua_settop(L, 2);
  tw_status status;
  bool collected = false;
  do
    status = task->state == TASK_ASLEEP
                 ? tw_reset(twl_core(task->scheduler), twl_now(task->scheduler), task->id, 0, NULL)
                 : TW_NONE;
  while (twl_should_retry(L, status, &collected));
  if (status == TW_OK) {
    task->state = TASK_WOKEN;
    twl_set_field(L, 1, WOKEN_FIELD);
    twl_check_promise(L, push_task_anchors(L, 1));
  }
  return twl_return_status(L, status);
}

static int cancel_task(lua_State *L) {
  const twl_task *task = twl_check_object(L, "task");
  bool alive = task->state != TASK_ENDED;
  twl_cancel(L, push_task_anchors(L, 1), task->id);
  lua_pushboolean(L, alive);
  return 1;
}

const luaL_Reg twl_task_makers[] = {{"spawn", spawn_on_scheduler}, {NULL, NULL}};
const luaL_Reg twl_group_task_calls[] = {{"spawn", spawn_in_group}, {NULL, NULL}};
const luaL_Reg twl_task_calls[] = {{"wake", wake_task}, {"cancel", cancel_task}, {NULL, NULL}};
const luaL_Reg twl_task_functions[] = {
    {"sleep", sleep_in_task}, {"task", running_task}, {NULL, NULL}};
const luaL_Reg twl_task_helpers[] = {{"step_task", step_task},
                                     {"after_sleep", after_sleep},
                                     {"woken_results", woken_results},
                                     {NULL, NULL}};
