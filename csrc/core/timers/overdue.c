/* How long the due timers have waited. A due timer is in the queue, in the chain of those that join
 * the next round, or in the heap of dates. This looks only at the front of each. */
#include "timers.h"

/* A timer that was given a date long past is first in the heap, but has only just begun to wait.
 * So the search goes on below it, through this many entries: the heap's first five levels. */
enum { MOST_DATES_TO_LOOK_AT = 341 };

/* The tick since which a dated timer has been due, which its date has reached. */
static tw_tick date_due_since(const tw_scheduler *scheduler, uint32_t slot) {
  const tw_timeline *timeline = &scheduler->timeline;
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_tick since = tw_tick_of_date(timeline, tw_pool_dated(&scheduler->pool, slot)->date);
  tw_time earliest = timeline->tied ? timeline->late_from : 0;
  if (node->started_late && node->started_at > earliest)
    earliest = node->started_at;
  return since > earliest / TW_MILLISECOND ? since : earliest / TW_MILLISECOND;
}

static tw_tick dates_due_since(const tw_scheduler *scheduler, tw_time now) {
  const tw_heap *dates = &scheduler->timeline.dates;
  tw_date today = tw_date_reached(&scheduler->timeline, now);
  tw_tick since = TW_NEVER;
  for (uint32_t position = 0; position < dates->count && position < MOST_DATES_TO_LOOK_AT;
       position++)
    if ((tw_date)dates->entries[position].key <= today)
      since = tw_minimum(since, date_due_since(scheduler, dates->entries[position].slot));
  return since;
}

/* The first in the chain is the earliest, unless the hint says that one behind it may be. */
static tw_tick joining_due_since(const tw_scheduler *scheduler) {
  const tw_pool *pool = &scheduler->pool;
  tw_tick since = TW_NEVER;
  for (uint32_t slot = scheduler->timeline.joining.first; slot != TW_NO_SLOT;
       slot = tw_joining_links(pool, slot)->next) {
    const tw_node *node = tw_pool_node(pool, slot);
    since = tw_minimum(since, tw_date_of(pool, node, slot) == TW_NO_DATE
                                  ? tw_node_due(node)
                                  : date_due_since(scheduler, slot));
    if (since <= scheduler->timeline.joining_hint)
      break;
  }
  return since;
}

tw_time tw_overdue(tw_scheduler *scheduler, tw_time now) {
  now = tw_clamp(scheduler, now);
  tw_tick present = now / TW_MILLISECOND;
  tw_tick since =
      tw_minimum(tw_queue_earliest(&scheduler->timeline.queue, present),
                 tw_minimum(joining_due_since(scheduler), dates_due_since(scheduler, now)));
  return (present - tw_minimum(since, present)) * TW_MILLISECOND;
}
