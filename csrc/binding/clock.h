/* A scheduler's clock: the system's monotonic one, at a speed, plus what was skipped. */
#ifndef TWL_CLOCK_H
#define TWL_CLOCK_H

#include "../os/system.h"

#define TWL_MAX_SPEED 1e6

typedef struct twl_clock {
  tw_time base;   /* its reading ... */
  tw_time origin; /* ... at this real time */
  double speed;
  bool frozen;  /* `advance` has taken it over; real time is made up afterwards */
  bool running; /* has a speed and is not frozen */
} twl_clock;

TW_API tw_time twl_clock_read_running(const twl_clock *clock);
TW_API void twl_clock_set_speed(twl_clock *clock, double speed);
TW_API void twl_clock_skip(twl_clock *clock, tw_time span);
TW_API void twl_clock_freeze(twl_clock *clock);
TW_API void twl_clock_thaw(twl_clock *clock);

/* Whole real milliseconds until the clock reads `time`; its own if it is stopped. */
TW_API uint64_t twl_clock_wait(const twl_clock *clock, tw_time time);

/* Never past TW_MAX_TIME: a clock that gets there stays there. */
static inline tw_time twl_clock_read(const twl_clock *clock) {
  return clock->running ? twl_clock_read_running(clock) : clock->base;
}

static inline uint64_t twl_ceiling_ms(tw_time span) {
  return (span + TW_MILLISECOND - 1) / TW_MILLISECOND;
}

#endif
