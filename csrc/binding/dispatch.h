/* Calls the timers that are due.
 *
 * One protected call covers a whole trigger, and callbacks are called plainly inside it, which is
 * cheaper than protecting each. When one raises, the protected call is made again: it reports the
 * error and goes on where it was. So whatever raises, the scheduler is left ready. */
#ifndef TWL_DISPATCH_H
#define TWL_DISPATCH_H

#include "scheduler.h"

typedef struct twl_dispatch {
  /* What to do; all zeros are one trigger. */
  bool advancing;
  tw_time left; /* still to advance */
  bool has_budget;
  uint64_t most_calls;
  tw_time real_end; /* of the budget, or TW_NEVER */

  /* How far it has come. */
  twl_scheduler *scheduler;
  uint64_t calls;
  bool begun;         /* some round has begun */
  bool in_round;      /* the last one has more to give */
  bool escaping;      /* the handler has raised; the error is in the anchors */
  bool in_callback;   /* an error now, or the one just caught, is the callback's */
  tw_time timed_from; /* when the call began, if it is being profiled; else 0 */
  tw_call call;       /* the id is 0 between calls */
} twl_dispatch;

/* No dispatch is in progress on this scheduler. Raises what the error handler raises. */
TW_API void twl_run_dispatch(lua_State *L, twl_self self, twl_dispatch *dispatch);

#endif
