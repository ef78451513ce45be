/* Runs whose calls may block, for a host with coroutines.
 *
 * Such a run makes its calls on a worker: a coroutine of ours, which runs a small loop in Lua and
 * is used again by the next run. When a call blocks, the worker yields to `drive`. That suspends
 * the call and returns what was yielded, for timer/blocking.lua to yield to the host in turn. So
 * the run knows exactly when it is blocked, and only a call that does block keeps a coroutine. An
 * error ends the worker; a new one calls the handler, which may block too, and goes on. */
#include "binding.h"

enum { WORKER_FIELD = 2, GROUP_FIELD, SUBJECT_FIELD, ERROR_FIELD, TRACEBACK_FIELD };

typedef struct hosted_run {
  twl_run run;
  lua_State *worker; /* kept alive by WORKER_FIELD, or NULL */
  bool is_open;      /* it has begun, and not ended */
  bool has_error;    /* ERROR_FIELD is to be reported */
  bool holds_reserve;
  bool gives_way; /* an adapter's: once it has blocked, the rest of its round is another run's */
  tw_time blocked_at;
} hosted_run;

twl_run *twl_push_hosted_run(lua_State *L, twl_self self, const twl_run *plan) {
  hosted_run *hosted = twl_new_object(L, sizeof *hosted, self.anchors, TRACEBACK_FIELD);
  *hosted = (hosted_run){.run = *plan};
  hosted->run.scheduler = self.scheduler;
  luaL_setmetatable(L, TWL_RUN);
  if (self.group) {
    lua_pushvalue(L, 1);
    twl_set_field(L, lua_gettop(L) - 1, GROUP_FIELD);
  }
  return &hosted->run;
}

static void take_field(lua_State *L, int field) {
  twl_get_field(L, 1, field);
  lua_pushnil(L);
  twl_set_field(L, 1, field);
}

/* ---- On the worker ---- */

/* next_call(run): ends the call before, and returns the next function to call with its arguments;
 * or nothing. Only the worker's loop has this function. */
static int next_call(lua_State *L) {
  enum { ANCHORS = 2, CELL_PAGE };
  hosted_run *hosted = lua_touserdata(L, 1);
  twl_run *run = &hosted->run;
  run->in_callback = false;
  twl_get_field(L, 1, TWL_ANCHORS_FIELD);
  if (hosted->has_error) {
    hosted->has_error = false;
    take_field(L, ERROR_FIELD);
    take_field(L, TRACEBACK_FIELD);
    twl_prepare_report(L, ANCHORS, run);
    return twl_push_report(L, (twl_self){.scheduler = run->scheduler, .anchors = ANCHORS},
                           run->call.timer.id, run);
  }
  lua_rawgeti(L, ANCHORS, TWL_CELL_PAGE);
  for (;; lua_settop(L, CELL_PAGE)) {
    if (run->call.timer.id) {
      twl_stop_timing(L, ANCHORS, run);
      twl_end_call(L, ANCHORS, run);
    }
    if (!twl_take_call(L, ANCHORS, run))
      return 0;
    int count = twl_start_call(L, run,
                               &(twl_frame){run->scheduler, &run->call, ANCHORS, CELL_PAGE,
                                            CELL_PAGE, true, run->call.timer.tag, 0});
    if (count > 0)
      return count;
    run->in_callback = false;
  }
}

/* ---- Around the worker. The run is first on the stack ---- */

static int make_worker(lua_State *L) {
  lua_newthread(L);
  return 1;
}

/* Gives the run a worker, ready to start. False, with an error pushed, if memory is short. */
static bool hire_worker(lua_State *L, hosted_run *hosted) {
  twl_push_shared(L, "spare_worker");
  if (lua_toboolean(L, -1)) {
    lua_pushboolean(L, false);
    twl_set_shared(L, "spare_worker");
  } else {
    lua_pop(L, 1);
    twl_push_shared(L, "make_worker");
    if (lua_pcall(L, 0, 1, 0) != LUA_OK)
      return false;
  }
  hosted->worker = lua_tothread(L, -1);
  twl_set_field(L, 1, WORKER_FIELD);
  twl_push_shared(L, "work");
  lua_pushvalue(L, 1);
  lua_xmove(L, hosted->worker, 2);
  return true;
}

/* The worker has failed, or yielded what the host does not take; that error is on top. True if it
 * is the callback's, and has been put aside for the next worker to report. */
static bool dismiss_worker(lua_State *L, hosted_run *hosted) {
  twl_world *world = hosted->run.scheduler->world;
  twl_trace_thread(L, world, hosted->worker);
  twl_set_field(L, 1, TRACEBACK_FIELD);
  bool interrupted = world->interrupted;
  if (twl_close_thread(L, world, hosted->worker))
    lua_replace(L, -2);
  hosted->worker = NULL;
  world->interrupted = interrupted;
  if (!twl_is_callback_error(L, &hosted->run))
    return false;
  twl_set_field(L, 1, ERROR_FIELD);
  hosted->has_error = true;
  return true;
}

/* Resumes the worker with `count` values; -1 makes its blocked call fail instead. Returns LUA_OK at
 * the run's end, or LUA_YIELD when a call has blocked with `count` values. With any other status,
 * an error that is no callback's is on top of the stack. */
static int work(lua_State *L, hosted_run *hosted, int *count) {
  for (;;) {
    if (!hosted->worker) {
      if (!hire_worker(L, hosted))
        return LUA_ERRMEM;
      *count = 1;
    }
    int status = *count < 0 ? LUA_ERRRUN : twl_resume_thread(hosted->worker, L, *count, count);
    if (status == LUA_OK || status == LUA_YIELD)
      return status;
    if (lua_status(hosted->worker) == LUA_YIELD)
      twl_push_shared(L, "foreign_block");
    else
      twl_copy_error(hosted->worker, L);
    if (!dismiss_worker(L, hosted))
      return status;
  }
}

static void release_reserve(hosted_run *hosted) {
  if (hosted->holds_reserve)
    hosted->run.scheduler->is_reserved = false;
  hosted->holds_reserve = false;
}

/* A trigger or advance that the game called waits for each call, so it keeps the calls that it has
 * yet to make. Timers that are due later cannot start before those, and then go on. */
static void block_run(lua_State *L, twl_self self, hosted_run *hosted) {
  twl_run *run = &hosted->run;
  twl_suspend_call(L, self.anchors, run);
  lua_rawgeti(L, self.anchors, TWL_SUBJECT);
  twl_set_field(L, 1, SUBJECT_FIELD);
  hosted->blocked_at = tw_system_monotonic();
  if (run->mode == TWL_RESTORE) {
    tw_replay_set_active(twl_core(self.scheduler), run->group, false);
  } else if (run->mode == TWL_ADVANCE || (!hosted->gives_way && !run->is_over &&
                                          tw_peek(twl_core(self.scheduler)) != TW_NONE)) {
    hosted->holds_reserve = self.scheduler->is_reserved = true;
  } else {
    run->is_over = true;
    run->in_round = false;
  }
}

static void unblock_run(lua_State *L, twl_self self, hosted_run *hosted) {
  release_reserve(hosted);
  take_field(L, SUBJECT_FIELD);
  lua_rawseti(L, self.anchors, TWL_SUBJECT);
  hosted->run.timed_from += tw_system_monotonic() - hosted->blocked_at;
}

static twl_self push_run_anchors(lua_State *L, const hosted_run *hosted) {
  twl_get_field(L, 1, TWL_ANCHORS_FIELD);
  return (twl_self){.scheduler = hosted->run.scheduler, .anchors = lua_gettop(L)};
}

/* drive(run [, accepted, ...]) starts a run, or goes on after it blocked with the host's answer. It
 * returns true and what the call yielded; or false and the run's results. */
static int drive(lua_State *L) {
  hosted_run *hosted = luaL_checkudata(L, 1, TWL_RUN);
  int count = lua_gettop(L) - 2;
  if (hosted->worker && lua_toboolean(L, 2) && lua_checkstack(hosted->worker, count))
    lua_xmove(L, hosted->worker, count);
  else
    count = -1;
  twl_self self = push_run_anchors(L, hosted);
  twl_enter_run(L, self, &hosted->run);
  if (hosted->worker)
    unblock_run(L, self, hosted);
  int status = work(L, hosted, &count);
  hosted->is_open = status == LUA_YIELD;
  if (status == LUA_YIELD)
    block_run(L, self, hosted);
  else
    twl_end_run(L, self.anchors, &hosted->run);
  if (status == LUA_OK) {
    take_field(L, WORKER_FIELD);
    twl_set_shared(L, "spare_worker");
    hosted->worker = NULL;
  }
  lua_pushvalue(L, self.anchors + 1);
  twl_leave_run(L, self, &hosted->run);
  twl_clock_moved(L, self); /* the host's alarm is spent, or was held back by this run */
  if (status == LUA_YIELD)
    return twl_return_blocked(L, hosted->worker, count);
  if (status != LUA_OK && !twl_ends_quietly(L, &hosted->run))
    return lua_error(L);
  lua_pushboolean(L, false);
  return 1 + twl_push_run_results(L, &hosted->run);
}

/* The host has dropped the coroutine that a blocked run was waiting in. */
static int abandon_run(lua_State *L) {
  hosted_run *hosted = twl_check_object(L, "run");
  twl_run *run = &hosted->run;
  if (!hosted->is_open || twl_is_closed(run->scheduler))
    return 0;
  twl_self self = push_run_anchors(L, hosted);
  tw_timer ended;
  hosted->is_open = false;
  release_reserve(hosted);
  if (tw_complete(twl_core(self.scheduler), run->call.timer.id, &ended))
    twl_release(L, self, &ended, NULL);
  run->call.timer.id = 0;
  twl_end_run(L, self.anchors, run);
  twl_clock_moved(L, self);
  return 0;
}

void twl_open_hosted_run(twl_run *run) { ((hosted_run *)run)->is_open = true; }

/* ---- For timer/host.lua and timer/blocking.lua ---- */

static twl_self check_any_scheduler(lua_State *L) {
  twl_scheduler *scheduler = luaL_checkudata(L, 1, TWL_SCHEDULER);
  twl_get_table(L, 1);
  return (twl_self){.scheduler = scheduler, .anchors = lua_gettop(L)};
}

/* host_run(scheduler): a trigger for an adapter to drive; nothing while another run comes first. */
static int host_run(lua_State *L) {
  twl_self self = check_any_scheduler(L);
  if (self.scheduler->is_reserved || self.scheduler->run)
    return 0;
  ((hosted_run *)twl_push_hosted_run(L, self, &(twl_run){0}))->gives_way = true;
  return 1;
}

static int is_reserved(lua_State *L) {
  lua_pushboolean(L, check_any_scheduler(L).scheduler->is_reserved);
  return 1;
}

/* set_host(scheduler, has_host, has_guards) */
static int set_host(lua_State *L) {
  bool has_host = lua_toboolean(L, 2);
  twl_own_world(L)->has_guards |= lua_toboolean(L, 3) != 0;
  check_any_scheduler(L).scheduler->has_host = has_host;
  return 0;
}

/* scheduler_of(value): the scheduler of a task, a run or a group, or a scheduler itself; or
 * nothing. */
static int scheduler_of(lua_State *L) {
  if (luaL_testudata(L, 1, TWL_SCHEDULER))
    twl_get_table(L, 1);
  else if (luaL_testudata(L, 1, TWL_TASK) || luaL_testudata(L, 1, TWL_RUN) ||
           luaL_testudata(L, 1, TWL_GROUP))
    twl_get_field(L, 1, TWL_ANCHORS_FIELD);
  else
    return 0;
  lua_rawgeti(L, -1, TWL_SELF);
  return 1;
}

/* escape(scheduler, err) raises an error of the handler's. */
static int escape(lua_State *L) {
  twl_scheduler *scheduler = check_any_scheduler(L).scheduler;
  lua_settop(L, 2);
  return twl_escape(L, scheduler);
}

/* The coroutine library may be missing, or replaced by the host's. */
static int yield_values(lua_State *L) { return lua_yield(L, lua_gettop(L)); }

const luaL_Reg twl_run_events[] = {{"__gc", abandon_run}, {NULL, NULL}};
const luaL_Reg twl_hosting_helpers[] = {{"next_call", next_call},
                                        {"make_worker", make_worker},
                                        {"drive", drive},
                                        {"host_run", host_run},
                                        {"is_reserved", is_reserved},
                                        {"set_host", set_host},
                                        {"scheduler_of", scheduler_of},
                                        {"escape", escape},
                                        {"yield", yield_values},
                                        {NULL, NULL}};
