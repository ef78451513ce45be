/* The calls that read and move a scheduler's clock and wall time, and say when it must wake. */
#include "api.h"

int twl_clock_now(lua_State *L) {
  twl_push_integer(L, twl_read_clock(twl_check_self(L).scheduler) / TW_MILLISECOND);
  return 1;
}

int twl_clock_speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  double previous = self.scheduler->clock.speed;
  if (!lua_isnoneornil(L, self.first)) {
    twl_clock_set_speed(&self.scheduler->clock, twl_check_clock_speed(L, twl_argument(self.first)));
    twl_clock_moved(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

int twl_skip(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_time room = TW_MAX_TIME - twl_read_clock(self.scheduler);
  twl_clock_skip(&self.scheduler->clock, twl_check_span(L, twl_argument(self.first), room));
  twl_clock_moved(L, self);
  return 0;
}

int twl_walltime(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_scheduler *scheduler = self.scheduler;
  tw_date date = twl_today(scheduler);
  bool tied = lua_toboolean(L, self.first);
  if (tied || (lua_isboolean(L, self.first) && tw_date_is_tied(twl_core(scheduler)))) {
    date = tied ? twl_check_date(L, twl_argument(self.first)) : tw_system_date();
    twl_expect(L, lua_tonumber(L, self.first) >= 0, self.first, "time is negative");
    twl_set_date(scheduler, date, tied);
    scheduler->date_read_at = tw_system_monotonic();
    self = twl_with_roots(L, self);
    twl_follow_step(L, self, TW_NEVER, !tied);
    twl_clock_moved(L, self);
  }
  twl_push_date(L, date);
  return 1;
}

/* A callback that asks must not erase what the host has yet to be told. */
int twl_next_due(lua_State *L) {
  twl_scheduler *scheduler = twl_check_self(L).scheduler;
  tw_time wait = twl_next_wait(scheduler);
  if (!scheduler->call)
    twl_note_alarm(scheduler);
  if (wait == TW_NEVER)
    lua_pushnil(L);
  else
    twl_push_integer(L, twl_ceiling_ms(wait));
  return 1;
}

int twl_on_earlier(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool has_hook = twl_optional_callable(L, self.first);
  self = twl_with_roots(L, self);
  if (self.scheduler->hook == TWL_NO_HOOK)
    lua_pushnil(L);
  else
    lua_rawgeti(L, self.roots, TWL_HOOK);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.roots, TWL_HOOK);
  self.scheduler->hook = has_hook ? TWL_HOOK_SPENT : TWL_NO_HOOK;
  twl_note_alarm(self.scheduler);
  return 1;
}

int twl_tick_diff(lua_State *L) {
  uint32_t later = (uint32_t)twl_check_integer(L, twl_argument(1));
  uint32_t earlier = (uint32_t)twl_check_integer(L, twl_argument(2));
  int64_t forward = (uint32_t)(later - earlier);
  twl_push_signed(L, forward > INT32_MAX ? forward - (INT64_C(1) << 32) : forward);
  return 1;
}
