/* The calls that run timers (trigger, advance, run), and those that ask about the running one. */
#include "binding.h"

#define LONGEST_SLEEP (3600000 * TW_MILLISECOND)

static twl_self check_idle(lua_State *L, const char *name) {
  twl_self self = twl_check_self(L);
  if (self.scheduler->run)
    luaL_error(L, "nested call to '%s' from a callback of the same scheduler", name);
  return self;
}

static void check_not_reserved(lua_State *L, twl_self self, const char *name) {
  if (self.scheduler->is_reserved)
    luaL_error(L, "'%s' while another coroutine's trigger or advance waits for a blocked call",
               name);
}

static int return_run(lua_State *L, twl_self self, twl_run *run) {
  if (twl_may_block(L, self.scheduler)) {
    twl_push_hosted_run(L, self, run);
    return twl_delegate(L, "finish_run", 1);
  }
  twl_run_here(L, self, run);
  return twl_push_run_results(L, run);
}

enum { CALLS_BUDGET, MS_BUDGET };

/* A frame that has already overrun asks for a negative time, which is simply spent. */
static void read_budget(lua_State *L, twl_value value, int which, void *target) {
  twl_run *run = target;
  run->has_budget = true;
  if (which == CALLS_BUDGET)
    run->most_calls = (uint64_t)twl_check_range(L, value, 0, INT64_MAX);
  else
    run->real_end = tw_system_monotonic() + twl_check_any_delay(L, value);
}

static int trigger(lua_State *L) {
  static const char *const names[] = {"calls", "ms", NULL};
  twl_self self = check_idle(L, "trigger");
  twl_run run = {.most_calls = UINT64_MAX, .real_end = TW_NEVER};
  if (lua_toboolean(L, self.first))
    twl_read_options(L, twl_nth(self, 0), names, "", read_budget, &run);
  bool is_anothers = self.scheduler->is_reserved; /* what is due waits for that run */
  if (!is_anothers && !twl_begins_idle(self.scheduler, &run))
    return return_run(L, self, &run);
  lua_pushinteger(L, 0);
  return 1;
}

static int advance(lua_State *L) {
  twl_self self = check_idle(L, "advance");
  tw_time room = TW_MAX_TIME - twl_now(self.scheduler);
  twl_run run = {.mode = TWL_ADVANCE, .left = twl_check_span(L, twl_nth(self, 0), room)};
  check_not_reserved(L, self, "advance");
  return return_run(L, self, &run);
}

static int sleep_for(lua_State *L) {
  tw_system_sleep((tw_time)lua_tonumber(L, 1));
  return 0;
}

/* Sleeps until a timer is due; false if none is counting down. The sleep is a Lua call so that
 * debug hooks run after it: that is how the interpreter's Ctrl-C gets out of `run`. */
static bool wait_for_timer(lua_State *L, twl_scheduler *scheduler) {
  tw_time wait = twl_next_wait(scheduler);
  if (wait == TW_NEVER || wait == 0)
    return wait == 0;
  tw_scheduler *core = twl_core(scheduler);
  if (scheduler->clock.speed == 0 && (tw_date_is_tied(core) || tw_next_due(core) != TW_NEVER))
    luaL_error(L, "'run' would wait for ever on a stopped clock; use 'advance'");
  lua_pushcfunction(L, sleep_for);
  lua_pushnumber(L, (lua_Number)(wait < LONGEST_SLEEP ? wait : LONGEST_SLEEP));
  lua_call(L, 1, 0);
  return true;
}

static int run_until_idle(lua_State *L) {
  twl_self self = check_idle(L, "run");
  check_not_reserved(L, self, "run");
  self.scheduler->stopping = false;
  do
    twl_run_here(L, self, &(twl_run){0});
  while (!self.scheduler->stopping && wait_for_timer(L, self.scheduler));
  return 0;
}

static int stop_running(lua_State *L) {
  twl_check_self(L).scheduler->stopping = true;
  return 0;
}

/* Pushes nil and returns NULL outside a callback. */
static twl_run *calling_run(lua_State *L) {
  twl_run *run = twl_check_self(L).scheduler->run;
  if (run && run->call.timer.id)
    return run;
  lua_pushnil(L);
  return NULL;
}

static int current_timer(lua_State *L) {
  const twl_run *run = calling_run(L);
  if (!run)
    return 1;
  twl_push_integer(L, run->call.timer.id);
  twl_push_integer(L, run->call.missed);
  return 2;
}

static int due_time(lua_State *L) {
  twl_run *run = calling_run(L);
  if (run)
    twl_push_date(L, twl_due_date(run));
  return 1;
}

const luaL_Reg twl_trigger_calls[] = {{"trigger", trigger},
                                      {"advance", advance},
                                      {"run", run_until_idle},
                                      {"stop", stop_running},
                                      {"current", current_timer},
                                      {"due", due_time},
                                      {NULL, NULL}};
