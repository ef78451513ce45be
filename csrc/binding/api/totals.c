/* What a scheduler has done so far: its stats, and the profile that run/profile.c fills. */
#include "api.h"

int twl_stats(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_scheduler *scheduler = self.scheduler;
  tw_scheduler *core = twl_core(scheduler);
  bool restarts = lua_isboolean(L, self.first) && lua_toboolean(L, self.first);
  tw_time overdue = tw_overdue(core, twl_with_date(scheduler, twl_read_clock(scheduler)));
  tw_stats totals = tw_get_stats(core);
  const struct {
    const char *name;
    uint64_t value;
  } fields[] = {{"pending", totals.pending},
                {"fired", totals.fired},
                {"errors", scheduler->errors},
                {"missed", totals.missed},
                {"max_late", (uint64_t)twl_ms_of(scheduler, totals.max_late)},
                {"overdue", (uint64_t)twl_ms_of(scheduler, overdue)},
                {"bytes", totals.bytes}};
  enum { FIELDS = sizeof fields / sizeof *fields };
  lua_createtable(L, 0, FIELDS);
  for (int field = 0; field < FIELDS; field++) {
    twl_push_integer(L, fields[field].value);
    lua_setfield(L, -2, fields[field].name);
  }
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
  if (on && !self.scheduler->profiling)
    twl_start_profile(L, self);
  self.scheduler->profiling = on;
  return 1;
}
