/* The core on the system's clocks, for platforms that have no cmocka. Exits with 0 if all is well.
 */
#include <stdio.h>
#include <time.h>

#include "../../csrc/os/system.h"
#include "support/ledger.h"

enum { TIMERS = 50 };

/* Returns how many timers ran at or after their deadlines. */
static int run_timers(tw_scheduler *scheduler) {
  tw_time origin = tw_system_monotonic();
  tw_time deadlines[TIMERS];
  for (int index = 0; index < TIMERS; index++) {
    tw_id id;
    deadlines[index] = (tw_time)index * 6300001;
    tw_add(scheduler, 0, deadlines[index], &(tw_options){.data = &deadlines[index]}, &id);
  }
  int on_time = 0;
  while (tw_next_due(scheduler) != TW_NEVER) {
    tw_system_sleep(TW_MILLISECOND);
    tw_begin(scheduler, tw_system_monotonic() - origin);
    for (tw_call call; tw_next(scheduler, &call) == TW_OK;)
      on_time += tw_system_monotonic() - origin >= *(tw_time *)call.timer.data;
  }
  return on_time;
}

int main(void) {
  ledger accounts = {0};
  tw_scheduler *scheduler = tw_new(&(tw_config){.allocate = ledger_allocate, .context = &accounts});
  tw_date start = tw_system_date();
  int on_time = run_timers(scheduler);
  tw_free(scheduler);
  long elapsed_ms = (long)((tw_system_date() - start) / 1000);
  long date_error = (long)(tw_system_date() / 1000000 - time(NULL));
  printf("%d of %d timers not early, in %ld ms by the date\n", on_time, TIMERS, elapsed_ms);
  return on_time == TIMERS && elapsed_ms >= 290 && date_error > -60 && date_error < 60 ? 0 : 1;
}
