/* Timers on the calendar.
 *
 * While the date is tied to the clock, a dated timer is in the ordinary queue, and so keeps its
 * exact place among the others. While the date comes from outside, the timer waits in a heap by
 * date, where a step of the date costs nothing, and enters the queue in the round that finds it
 * due. */
#ifndef TW_DATES_H
#define TW_DATES_H

#include "heap.h"

typedef struct tw_calendar {
  tw_heap waiting;
  tw_date date;  /* as last set ... */
  tw_time since; /* ... at this time */
  bool tied;
  bool used; /* there has been a dated timer */
} tw_calendar;

/* Rounded up; 0 if `date` has come. */
static inline uint64_t tw_ms_until(tw_date date, tw_date from) {
  return date > from ? (uint64_t)(date - from + 999) / 1000 : 0;
}

TW_API bool tw_dated_reserve(tw_scheduler *scheduler, tw_time now, tw_date date);

/* Arms or holds a dated node that is in no queue, and whose date was reserved. */
TW_API void tw_dated_start(tw_scheduler *scheduler, tw_time now, uint32_t slot);

/* Moves the waiting timers whose date has come into the queue. */
TW_API bool tw_dates_arrive(tw_scheduler *scheduler, tw_time now);

#endif
