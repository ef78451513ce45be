/* The calls that read and move a scheduler's clock without running anything. */
#include "arguments.h"
#include "wakeup.h"

static int now(lua_State *L) {
  twl_push_integer(L, twl_clock_read(&twl_check_self(L).scheduler->clock) / TW_MILLISECOND);
  return 1;
}

static int speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  double previous = self.scheduler->clock.speed;
  if (!lua_isnoneornil(L, self.first)) {
    twl_clock_set_speed(&self.scheduler->clock, twl_check_speed(L, twl_argument(self.first)));
    twl_clock_moved(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

static int skip(lua_State *L) {
  twl_self self = twl_quick_self(L);
  twl_clock *clock = &self.scheduler->clock;
  tw_time room = TW_MAX_TIME - twl_clock_read(clock);
  twl_clock_skip(clock, twl_check_span(L, twl_argument(self.first), room));
  twl_clock_moved(L, self);
  return 0;
}

int twl_tick_diff(lua_State *L) {
  uint32_t later = (uint32_t)twl_check_integer(L, twl_argument(1));
  uint32_t earlier = (uint32_t)twl_check_integer(L, twl_argument(2));
  int64_t forward = (uint32_t)(later - earlier);
  lua_pushinteger(L, (lua_Integer)(forward > INT32_MAX ? forward - (INT64_C(1) << 32) : forward));
  return 1;
}

const luaL_Reg twl_time_calls[] = {
    {"now", now},
    {"speed", speed},
    {"skip", skip},
    {NULL, NULL},
};
