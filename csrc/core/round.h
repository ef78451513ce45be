/* The bodies of tw_next and tw_finish, inline for the Lua binding's loop. */
#ifndef TW_ROUND_H
#define TW_ROUND_H

#include "scheduler.h"

/* The later points of a cyclic timer's grid that this round has also reached. */
TW_HOT uint64_t tw_periods_missed(const tw_scheduler *scheduler, const tw_node *node) {
  if (node->flags & TW_CATCHUP || node->deadline + node->period > scheduler->round)
    return 0;
  return (scheduler->round - node->deadline) / node->period;
}

/* A counted timer's last call leaves its count at 1, which is what a reset then gives it. */
TW_HOT bool tw_is_last_call(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  return node->period == 0 ||
         (node->flags & TW_COUNTED && *tw_pool_times(&scheduler->pool, slot) == 1);
}

TW_HOT void tw_start_last_call(tw_scheduler *scheduler, tw_node *node, uint32_t slot) {
  tw_queue_pop(&scheduler->queue, node);
  node->state = TW_IDLE;
  tw_count(scheduler, node, slot, -1);
}

/* Counting from the old deadline, not from now, is what keeps a timer on its grid. */
TW_HOT bool tw_start_cyclic_call(tw_scheduler *scheduler, tw_node *node, uint32_t slot,
                                 uint64_t missed) {
  tw_time delay = (missed + 1) * node->period;
  if (!tw_reserve(scheduler, node->deadline + delay))
    return false;
  if (node->flags & TW_COUNTED)
    --*tw_pool_times(&scheduler->pool, slot);
  tw_queue_pop(&scheduler->queue, node);
  tw_arm(scheduler, node, slot, node->deadline, delay);
  return true;
}

TW_HOT tw_status tw_front(tw_scheduler *scheduler, uint32_t *slot) {
  return tw_queue_front(&scheduler->queue, scheduler->round / TW_MILLISECOND, slot);
}

TW_HOT bool tw_finish_inline(tw_scheduler *scheduler, tw_timer *ended) {
  uint32_t slot = scheduler->running;
  if (slot == TW_NO_SLOT)
    return false;
  scheduler->running = TW_NO_SLOT;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (tw_node_pending(node) || node->flags & TW_KEPT)
    return false;
  tw_release(scheduler, node, slot, ended);
  return true;
}

/* No call is in progress. */
TW_HOT tw_status tw_next_inline(tw_scheduler *scheduler, tw_call *call) {
  uint32_t slot;
  tw_status status = tw_front(scheduler, &slot);
  if (status != TW_OK)
    return status;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_time late = scheduler->round - tw_node_due(node) * TW_MILLISECOND;
  uint64_t missed = node->period ? tw_periods_missed(scheduler, node) : 0;
  if (tw_is_last_call(scheduler, node, slot))
    tw_start_last_call(scheduler, node, slot);
  else if (!tw_start_cyclic_call(scheduler, node, slot, missed))
    return TW_NO_MEMORY;
  scheduler->running = slot;
  scheduler->fired++;
  scheduler->missed += missed;
  if (late > scheduler->max_late)
    scheduler->max_late = late;
  call->missed = missed;
  tw_describe(scheduler, node, slot, &call->timer);
  return TW_OK;
}

#endif
