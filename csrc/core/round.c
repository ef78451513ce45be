/* A round: handing out the timers that are due, and arming the cyclic ones again. */
#include "round.h"

static bool join_queue(tw_scheduler *scheduler) {
  while (scheduler->joining.first != TW_NO_SLOT) {
    uint32_t slot = scheduler->joining.first;
    tw_node *node = tw_pool_node(&scheduler->pool, slot);
    if (!tw_reserve(scheduler, node->deadline))
      return false;
    tw_disarm(scheduler, node, slot);
    node->state = TW_QUEUED;
    tw_queue_insert(&scheduler->queue, node, slot, tw_node_due(node));
  }
  return true;
}

tw_status tw_begin(tw_scheduler *scheduler, tw_time now) {
  now = tw_clamp(scheduler, now);
  if (!join_queue(scheduler) || (scheduler->calendar.used && !tw_dates_arrive(scheduler, now)))
    return TW_NO_MEMORY;
  scheduler->round = now / TW_MILLISECOND * TW_MILLISECOND;
  return TW_OK;
}

tw_status tw_peek(tw_scheduler *scheduler) {
  uint32_t slot;
  return tw_front(scheduler, &slot);
}

tw_status tw_next(tw_scheduler *scheduler, tw_call *call) {
  tw_finish_inline(scheduler, NULL);
  return tw_next_inline(scheduler, call);
}

bool tw_finish(tw_scheduler *scheduler, tw_timer *ended) {
  return tw_finish_inline(scheduler, ended);
}

tw_time tw_next_due(tw_scheduler *scheduler) {
  tw_tick tick = tw_queue_earliest(&scheduler->queue);
  if (scheduler->joining.first != TW_NO_SLOT) {
    tw_tick joining = tw_node_due(tw_pool_node(&scheduler->pool, scheduler->joining.first));
    tick = joining < tick ? joining : tick;
  }
  return tick == TW_NEVER ? TW_NEVER : tick * TW_MILLISECOND;
}
