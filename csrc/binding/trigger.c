/* The calls that run timers: trigger, advance and run. */
#include "arguments.h"
#include "dispatch.h"
#include "wakeup.h"

enum { LONGEST_SLEEP = 3600000 };

static twl_self check_idle(lua_State *L, const char *name) {
  twl_self self = twl_check_self(L);
  if (self.scheduler->dispatch)
    luaL_error(L, "nested call to '%s' from a callback of the same scheduler", name);
  return self;
}

enum { CALLS, MS };

/* A frame that has already overrun asks for a negative time, which is simply spent. */
static void read_budget(lua_State *L, twl_value value, int which, void *target) {
  twl_dispatch *dispatch = target;
  dispatch->has_budget = true;
  if (which == CALLS)
    dispatch->most_calls = (uint64_t)twl_check_range(L, value, 0, INT64_MAX);
  else
    dispatch->real_end = tw_system_monotonic() + twl_check_any_delay(L, value);
}

static int trigger(lua_State *L) {
  static const char *const names[] = {"calls", "ms", NULL};
  twl_self self = check_idle(L, "trigger");
  twl_dispatch dispatch = {.most_calls = UINT64_MAX, .real_end = TW_NEVER};
  if (lua_toboolean(L, self.first))
    twl_read_options(L, self.first, names, "", read_budget, &dispatch);
  twl_run_dispatch(L, self, &dispatch);
  twl_push_integer(L, dispatch.calls);
  return 1;
}

static int advance(lua_State *L) {
  twl_self self = check_idle(L, "advance");
  tw_time room = TW_MAX_TIME - twl_clock_read(&self.scheduler->clock);
  twl_dispatch dispatch = {.advancing = true,
                           .left = twl_check_span(L, twl_argument(self.first), room)};
  twl_run_dispatch(L, self, &dispatch);
  twl_push_integer(L, dispatch.calls);
  return 1;
}

static int sleep_for(lua_State *L) {
  tw_system_sleep((uint32_t)lua_tointeger(L, 1));
  return 0;
}

/* Sleeps until a timer is due; false if none is counting down. The sleep is a Lua call so that
 * debug hooks run after it: that is how the interpreter's Ctrl-C gets out of `run`. */
static bool wait_for_timer(lua_State *L, twl_scheduler *scheduler) {
  uint64_t wait = twl_next_wait(scheduler);
  if (wait == TW_NEVER || wait == 0)
    return wait == 0;
  tw_scheduler *core = twl_core(scheduler);
  if (scheduler->clock.speed == 0 && (core->calendar.tied || tw_next_due(core) != TW_NEVER))
    luaL_error(L, "'run' would wait for ever on a stopped clock; use 'advance'");
  lua_pushcfunction(L, sleep_for);
  twl_push_integer(L, wait < LONGEST_SLEEP ? wait : LONGEST_SLEEP);
  lua_call(L, 1, 0);
  return true;
}

static int run(lua_State *L) {
  twl_self self = check_idle(L, "run");
  self.scheduler->stopping = false;
  do {
    twl_dispatch dispatch = {0};
    twl_run_dispatch(L, self, &dispatch);
  } while (!self.scheduler->stopping && wait_for_timer(L, self.scheduler));
  return 0;
}

static int stop(lua_State *L) {
  twl_check_self(L).scheduler->stopping = true;
  return 0;
}

static int current(lua_State *L) {
  const twl_dispatch *dispatch = twl_check_self(L).scheduler->dispatch;
  if (!dispatch || !dispatch->call.timer.id) {
    lua_pushnil(L);
    return 1;
  }
  twl_push_integer(L, dispatch->call.timer.id);
  twl_push_integer(L, dispatch->call.missed);
  return 2;
}

const luaL_Reg twl_trigger_calls[] = {
    {"trigger", trigger}, {"advance", advance}, {"run", run},
    {"stop", stop},       {"current", current}, {NULL, NULL},
};
