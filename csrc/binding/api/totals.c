/* What a scheduler has done so far: its stats, and the profile that run/profile.c fills. */
#include "api.h"

int twl_stats(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_scheduler *scheduler = self.scheduler;
  tw_scheduler *core = twl_core(scheduler);
  bool restarts = lua_isboolean(L, self.first) && lua_toboolean(L, self.first);
  tw_time overdue = tw_overdue(core, twl_with_date(scheduler, twl_read_clock(scheduler)));
  tw_stats totals = tw_get_stats(core);
  lua_createtable(L, 0, 7);
  twl_set_number(L, "pending", (double)totals.pending);
  twl_set_number(L, "fired", (double)totals.fired);
  twl_set_number(L, "errors", (double)scheduler->errors);
  twl_set_number(L, "missed", (double)totals.missed);
  twl_set_number(L, "max_late", (double)(uint64_t)twl_ms_of(scheduler, totals.max_late));
  twl_set_number(L, "overdue", (double)(uint64_t)twl_ms_of(scheduler, overdue));
  twl_set_number(L, "bytes", (double)totals.bytes);
  if (restarts)
    tw_forget_lateness(core);
  return 1;
}

int twl_profile(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool on = lua_isnoneornil(L, self.first) ? self.scheduler->profiling
                                           : twl_check_boolean(L, twl_argument(self.first));
  self = twl_with_roots(L, self);
  lua_rawgeti(L, self.roots, TWL_PROFILE);
  twl_call_lua(L, TWL_LUA_PROFILE_ROWS, 1, 1);
  if (on && !self.scheduler->profiling) {
    twl_push_lua(L, self.scheduler->state, TWL_LUA_PROFILE_CALL); /* so that no call loads it */
    lua_newtable(L);
    lua_rawseti(L, self.roots, TWL_PROFILE);
    lua_pop(L, 1);
  }
  self.scheduler->profiling = on;
  return 1;
}
