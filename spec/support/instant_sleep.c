/* Preloaded into Lua, this is a machine with no noise: time passes only in sleeps, each of which
 * takes 100 microseconds more than was asked. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: the reserved name is the interface */
#include <time.h>

static long long nanoseconds;

int clock_gettime(clockid_t clock,
                  struct timespec *now) { /* NOLINT: the header's names are reserved */
  (void)clock;
  *now = (struct timespec){.tv_sec = (time_t)(nanoseconds / 1000000000),
                           .tv_nsec = (long)(nanoseconds % 1000000000)};
  return 0;
}

int nanosleep(const struct timespec *span, struct timespec *left) { /* NOLINT: as above */
  (void)left;
  nanoseconds += span->tv_sec * 1000000000LL + span->tv_nsec + 100000;
  return 0;
}
