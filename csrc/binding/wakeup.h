/* How long a host may sleep, and telling it when that no longer holds.
 *
 * With a hook set, `next_due` makes a promise: the due time and the date that it went by. A call
 * that brings either forward calls the hook, once, and the next `next_due` promises anew. */
#ifndef TWL_WAKEUP_H
#define TWL_WAKEUP_H

#include "scheduler.h"

/* Whole ms that a loop may sleep; TW_NEVER if no timer is counting down. */
TW_API uint64_t twl_next_wait(twl_scheduler *scheduler);

/* Calls the hook if the promise is broken; during a dispatch, leaves that to its end. */
TW_API void twl_check_promise(lua_State *L, twl_self self);

/* After a change of the clock or the date, which can bring any timer nearer in real time. */
TW_API void twl_clock_moved(lua_State *L, twl_self self);

/* With no hook the promise is 0, so this is all that a hot call pays. */
TW_HOT void twl_armed(lua_State *L, twl_self self, tw_time deadline) {
  if (deadline < self.scheduler->promised_due)
    twl_check_promise(L, self);
}

#endif
