/* A round: handing out the timers that are due, and arming the cyclic ones again. */
#include "scheduler.h"

static bool join_queue(tw_scheduler *scheduler) {
  while (scheduler->joining.first != TW_NO_SLOT) {
    uint32_t slot = scheduler->joining.first;
    tw_node *node = tw_pool_node(&scheduler->pool, slot);
    if (!tw_reserve(scheduler, node->deadline))
      return false;
    tw_disarm(scheduler, node, slot);
    node->state = TW_QUEUED;
    tw_wheel_insert(&scheduler->queue, node, slot, tw_node_due(node));
  }
  return true;
}

tw_status tw_begin(tw_scheduler *scheduler, tw_time now) {
  if (!join_queue(scheduler))
    return TW_NO_MEMORY;
  scheduler->round = tw_clamp(scheduler, now) / TW_MILLISECOND * TW_MILLISECOND;
  return TW_OK;
}

/* The later points of a cyclic timer's grid that this round has also reached. */
TW_HOT uint64_t periods_missed(const tw_scheduler *scheduler, const tw_node *node) {
  if (node->deadline + node->period > scheduler->round)
    return 0;
  return (scheduler->round - node->deadline) / node->period;
}

TW_HOT void start_last_call(tw_scheduler *scheduler, tw_node *node) {
  tw_wheel_remove(&scheduler->queue, node);
  node->state = TW_IDLE;
  scheduler->pending--;
}

/* Counting from the old deadline, not from now, is what keeps a timer on its grid. */
TW_HOT bool start_cyclic_call(tw_scheduler *scheduler, tw_node *node, uint32_t slot,
                              tw_call *call) {
  call->missed = periods_missed(scheduler, node);
  tw_time delay = (call->missed + 1) * node->period;
  if (!tw_reserve(scheduler, node->deadline + delay))
    return false;
  tw_wheel_remove(&scheduler->queue, node);
  tw_arm(scheduler, node, slot, node->deadline, delay);
  return true;
}

tw_status tw_next(tw_scheduler *scheduler, tw_call *call) {
  if (scheduler->running != TW_NO_SLOT)
    tw_finish(scheduler, NULL);
  uint32_t slot;
  tw_status status = tw_wheel_front(&scheduler->queue, scheduler->round / TW_MILLISECOND, &slot);
  if (status != TW_OK)
    return status;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  call->missed = 0;
  if (node->period == 0)
    start_last_call(scheduler, node);
  else if (!start_cyclic_call(scheduler, node, slot, call))
    return TW_NO_MEMORY;
  scheduler->running = slot;
  tw_describe(scheduler, node, slot, &call->timer);
  return TW_OK;
}

bool tw_finish(tw_scheduler *scheduler, tw_timer *ended) {
  uint32_t slot = scheduler->running;
  if (slot == TW_NO_SLOT)
    return false;
  scheduler->running = TW_NO_SLOT;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (tw_node_pending(node))
    return false;
  tw_release(scheduler, node, slot, ended);
  return true;
}

tw_time tw_next_due(const tw_scheduler *scheduler) {
  tw_tick tick = tw_wheel_earliest(&scheduler->queue);
  if (scheduler->joining.first != TW_NO_SLOT) {
    tw_tick joining = tw_node_due(tw_pool_node(&scheduler->pool, scheduler->joining.first));
    tick = joining < tick ? joining : tick;
  }
  return tick == TW_NEVER ? TW_NEVER : tick * TW_MILLISECOND;
}
