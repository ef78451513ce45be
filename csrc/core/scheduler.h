/* The scheduler's state, and the steps of a timer's life that its source files share. */
#ifndef TW_SCHEDULER_H
#define TW_SCHEDULER_H

#include "dates.h"
#include "group.h"
#include "queue.h"

struct tw_scheduler {
  tw_pool pool;
  tw_queue queue;
  tw_memory memory;
  /* Timers armed with no time left wait here for the next round, so that a round always ends.
   * Nothing armed later can be due before them, so the wait does not change the order. */
  tw_chain joining;
  tw_time round;    /* the whole millisecond of the last tw_begin */
  uint32_t running; /* the slot of the call in progress, or TW_NO_SLOT */
  size_t pending;
  uint64_t fired, missed;
  tw_time max_late;
  tw_calendar calendar;
  tw_group root; /* around the outermost groups; it has no timers */
};

static inline tw_links *tw_joining_links(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_node(pool, slot)->place.joining;
}

/* Keeps a caller's reading in range, so that nothing is armed behind the queue. */
static inline tw_time tw_clamp(const tw_scheduler *scheduler, tw_time now) {
  return now < scheduler->round ? scheduler->round : now > TW_MAX_TIME ? TW_MAX_TIME : now;
}

TW_HOT void tw_describe(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot,
                        tw_timer *timer) {
  timer->id = tw_pool_id(&scheduler->pool, node, slot);
  timer->data = node->flags & TW_HAS_DATA ? *tw_pool_data(&scheduler->pool, slot) : NULL;
  timer->slot = slot;
  timer->tag = node->tag;
  timer->emptied_page = false;
}

static inline tw_time tw_time_left(const tw_node *node, tw_time now) {
  if (node->state == TW_HELD)
    return node->deadline;
  return node->flags & TW_AT_ONCE || node->deadline < now ? 0 : node->deadline - now;
}

static inline uint64_t tw_ms_left(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (!(node->flags & TW_DATED) || node->state == TW_QUEUED || node->state == TW_JOINING)
    return tw_tick_after(tw_time_left(node, now));
  return tw_ms_until(tw_pool_dated(&scheduler->pool, slot)->date, tw_get_date(scheduler, now));
}

TW_HOT bool tw_is_held(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  if (!(node->flags & (TW_PAUSED | TW_GROUPED)))
    return false;
  return node->flags & TW_PAUSED || tw_pool_member(&scheduler->pool, slot)->group->held;
}

/* Counts a timer that has gained (1) or lost (-1) its call to come. */
TW_HOT void tw_count(tw_scheduler *scheduler, const tw_node *node, uint32_t slot, int change) {
  scheduler->pending += (size_t)change;
  if (node->flags & TW_GROUPED)
    tw_pool_member(&scheduler->pool, slot)->group->pending += (uint32_t)change;
}

/* After this, one tw_arm for that deadline cannot fail. */
TW_HOT bool tw_reserve(tw_scheduler *scheduler, tw_time deadline) {
  return tw_queue_reserve(&scheduler->queue, tw_tick_after(deadline));
}

/* Starts the countdown of a node that is in no queue. */
TW_HOT void tw_arm(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_time now,
                   tw_time delay) {
  node->deadline = now + delay;
  if (delay > 0) {
    node->state = TW_QUEUED;
    node->flags &= (uint8_t)~TW_AT_ONCE;
    tw_queue_insert(&scheduler->queue, node, slot, tw_tick_after(now + delay));
  } else {
    node->state = TW_JOINING;
    node->flags |= TW_AT_ONCE;
    tw_chain_append(&scheduler->joining, &scheduler->pool, tw_joining_links, slot);
  }
}

/* As tw_arm, but a paused timer is held with that delay. */
TW_HOT void tw_start(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_time now,
                     tw_time delay) {
  if (tw_is_held(scheduler, node, slot)) {
    node->state = TW_HELD;
    node->deadline = delay;
  } else {
    tw_arm(scheduler, node, slot, now, delay);
  }
}

/* Takes a node out of the queue that it is in, if any. The caller sets its next state. */
TW_HOT void tw_disarm(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  if (node->state == TW_QUEUED)
    tw_queue_remove(&scheduler->queue, node);
  else if (node->state == TW_JOINING)
    tw_chain_remove(&scheduler->joining, &scheduler->pool, tw_joining_links, slot);
  else if (node->state == TW_WAITING)
    tw_heap_remove(&scheduler->calendar.waiting, node);
}

/* Frees a node that is in no queue. */
TW_HOT void tw_release(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended) {
  if (ended)
    tw_describe(scheduler, node, slot, ended);
  if (scheduler->running == slot)
    scheduler->running = TW_NO_SLOT;
  if (node->flags & TW_GROUPED)
    tw_chain_remove(&tw_pool_member(&scheduler->pool, slot)->group->timers, &scheduler->pool,
                    tw_member_links, slot);
  bool emptied_page = tw_pool_give(&scheduler->pool, node, slot);
  if (ended)
    ended->emptied_page = emptied_page;
}

/* tw_cancel by slot, for the calls that clear. */
TW_API bool tw_cancel_slot(tw_scheduler *scheduler, uint32_t slot, tw_visitor *visit,
                           void *context);

#endif
