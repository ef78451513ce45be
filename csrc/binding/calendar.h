/* A scheduler's wall time. The rules of cron are in Lua: see timer/cron.lua. */
#ifndef TWL_CALENDAR_H
#define TWL_CALENDAR_H

#include "scheduler.h"

/* Gives the core the system's date, if that is the one it follows. Never allocates. */
TW_API void twl_read_date(twl_scheduler *scheduler);

/* Lets cron timers plan again if the date has stepped back. Calls Lua. */
TW_API void twl_follow_step(lua_State *L, twl_self self);

/* The clock, with the date brought up to it if there are timers that care. */
static inline tw_time twl_read_clock_and_date(twl_scheduler *scheduler) {
  if (scheduler->core.calendar.used)
    twl_read_date(scheduler);
  return twl_clock_read(&scheduler->clock);
}

#endif
