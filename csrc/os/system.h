/* All that the module asks of the operating system. */
#ifndef TW_SYSTEM_H
#define TW_SYSTEM_H

#include "../core/tickwheel_host.h"

/* Nanoseconds since some fixed moment. Changing the system's date has no effect on it. */
TW_INTERNAL tw_time tw_system_monotonic(void);

/* The system's date, kept within what the core takes. */
TW_INTERNAL tw_date tw_system_date(void);

/* A date that was just read, or else the last microsecond of the second that `os.time()` still
 * shows. On Linux that lags the finer clock by some milliseconds. */
TW_INTERNAL tw_date tw_system_shown_date(tw_date date);

/* Finds how many seconds the process's zone is ahead of UTC at a Unix time. False if the C library
 * cannot say, as past 2038 with a 32-bit time_t. Safe on threads. */
TW_INTERNAL bool tw_system_local_offset(int64_t seconds, int32_t *offset);

/* `span` is at most a day. May return early, as when a signal arrives. */
TW_INTERNAL void tw_system_sleep(tw_time span);

#endif
