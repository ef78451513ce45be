/* The calls that read and move a scheduler's clock, and how long a host may sleep on it.
 *
 * With a hook set, `next_due` makes a promise: the due time and the date that it went by. A call
 * that brings either forward calls the hook, once, and the next `next_due` promises anew. */
#include "binding.h"

#define MAX_CLOCK_SPEED 1e6

/* The core's wait is for a clock at real speed, so only its part for the system's date is used. */
tw_time twl_next_wait(twl_scheduler *scheduler) {
  tw_scheduler *core = twl_core(scheduler);
  tw_time now = twl_now_with_date(scheduler);
  tw_time due = tw_next_due(core);
  tw_time wait =
      due == TW_NEVER ? TW_NEVER : twl_real_span(&scheduler->clock, due > now ? due - now : 0);
  tw_date date = tw_next_date(core);
  if (date == TW_NO_DATE)
    return wait;
  if (scheduler->has_stepped || scheduler->is_replanning)
    return 0;
  tw_time dated = tw_date_is_tied(core) ? TW_MAX_DELAY : tw_date_wait(core);
  return dated < wait ? dated : wait;
}

/* As an unsigned number, "no date" is later than any. */
static uint64_t next_date(twl_scheduler *scheduler) {
  return (uint64_t)tw_next_date(twl_core(scheduler));
}

/* With no promise `promised_due` is 0, which no deadline is before. */
static void promise(twl_scheduler *scheduler) {
  scheduler->has_promised = scheduler->has_hook;
  scheduler->promised_due = scheduler->has_hook ? tw_next_due(twl_core(scheduler)) : 0;
  scheduler->promised_date = next_date(scheduler);
}

/* The call that broke the promise has succeeded, so the hook's error is reported, not raised. */
static void call_hook(lua_State *L, twl_self self) {
  int top = lua_gettop(L);
  twl_push_catcher(L, self.scheduler->world);
  lua_rawgeti(L, self.anchors, TWL_HOOK);
  if (twl_guarded_call(L, self.scheduler->world, 0, 0, top + 1) != LUA_OK) {
    twl_take_traceback(L, self.scheduler->world);
    twl_report(L, self, 0, NULL);
  }
  lua_settop(L, top);
}

TW_COLD void twl_check_promise(lua_State *L, twl_self self) {
  twl_scheduler *scheduler = self.scheduler;
  if (!scheduler->has_promised || scheduler->run ||
      (tw_next_due(twl_core(scheduler)) >= scheduler->promised_due &&
       next_date(scheduler) >= scheduler->promised_date))
    return;
  scheduler->has_promised = false;
  scheduler->promised_due = 0;
  call_hook(L, self);
}

static TW_COLD void check_promise_of(lua_State *L, twl_scheduler *scheduler, int anchors) {
  twl_check_promise(L, (twl_self){.scheduler = scheduler, .anchors = anchors});
}

TW_HOT void twl_armed(lua_State *L, twl_self self, tw_time deadline) {
  if (deadline < self.scheduler->promised_due)
    check_promise_of(L, self.scheduler, self.anchors);
}

void twl_clock_moved(lua_State *L, twl_self self) {
  if (!self.scheduler->has_promised)
    return;
  self.scheduler->promised_due = self.scheduler->promised_date = TW_NEVER;
  twl_check_promise(L, self);
}

/* A callback that asks must not erase what the host has yet to be told. */
static int next_due(lua_State *L) {
  twl_scheduler *scheduler = twl_check_self(L).scheduler;
  tw_time wait = twl_next_wait(scheduler);
  if (!scheduler->run)
    promise(scheduler);
  if (wait == TW_NEVER)
    lua_pushnil(L);
  else
    twl_push_integer(L, twl_ceiling_ms(wait));
  return 1;
}

static int on_earlier(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool has_hook = twl_optional_callable(L, self.first);
  lua_rawgeti(L, self.anchors, TWL_HOOK);
  if (!self.scheduler->has_hook)
    lua_pushnil(L);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.anchors, TWL_HOOK);
  self.scheduler->has_hook = has_hook;
  promise(self.scheduler);
  return 1;
}

/* ---- The clock ---- */

static int read_clock(lua_State *L) {
  twl_push_integer(L, twl_now(twl_check_self(L).scheduler) / TW_MILLISECOND);
  return 1;
}

double twl_check_clock_speed(lua_State *L, twl_value value) {
  double speed = twl_check_number(L, value);
  if (speed < 0)
    twl_refuse(L, value, "speed is negative");
  if (speed > MAX_CLOCK_SPEED)
    twl_refuse(L, value, "speed is past the limit of 1000000");
  return speed;
}

static int clock_speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  double previous = self.scheduler->clock.speed;
  if (!lua_isnoneornil(L, self.first)) {
    twl_clock_set_speed(&self.scheduler->clock, twl_check_clock_speed(L, twl_nth(self, 0)));
    twl_clock_moved(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

static int skip_time(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_time room = TW_MAX_TIME - twl_now(self.scheduler);
  twl_clock_skip(&self.scheduler->clock, twl_check_span(L, twl_nth(self, 0), room));
  twl_clock_moved(L, self);
  return 0;
}

static int tick_diff(lua_State *L) {
  uint32_t later = (uint32_t)twl_check_integer(L, twl_argument(1));
  uint32_t earlier = (uint32_t)twl_check_integer(L, twl_argument(2));
  int64_t forward = (uint32_t)(later - earlier);
  twl_push_signed(L, forward > INT32_MAX ? forward - (INT64_C(1) << 32) : forward);
  return 1;
}

const luaL_Reg twl_time_calls[] = {{"next_due", next_due}, {"on_earlier", on_earlier},
                                   {"now", read_clock},    {"speed", clock_speed},
                                   {"skip", skip_time},    {NULL, NULL}};
const luaL_Reg twl_time_functions[] = {{"tick_diff", tick_diff}, {NULL, NULL}};
