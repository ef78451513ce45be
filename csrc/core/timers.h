/* The bodies of tw_add, tw_reset and tw_cancel. They are inline so that the Lua binding's copies
 * lose the tests for options that a call does not have. */
#ifndef TW_TIMERS_H
#define TW_TIMERS_H

#include "scheduler.h"

/* `period` is the one that the timer has so far. */
TW_HOT bool tw_valid(const tw_options *options, tw_time period) {
  if (options->period == 0)
    return period != 0 || !(options->times || options->catchup);
  return options->period >= TW_MILLISECOND && options->period <= TW_MAX_DELAY;
}

TW_HOT bool tw_reserve_columns(tw_pool *pool, uint32_t slot, const tw_options *options) {
  return (!options->data || tw_pool_reserve_column(pool, slot, TW_DATA_COLUMN)) &&
         (!options->group || tw_pool_reserve_column(pool, slot, TW_MEMBER_COLUMN)) &&
         (!options->times || tw_pool_reserve_column(pool, slot, TW_TIMES_COLUMN));
}

/* The options that tw_reset may change. */
TW_HOT void tw_apply(tw_pool *pool, tw_node *node, uint32_t slot, const tw_options *options) {
  node->tag |= options->tag;
  if (options->period)
    node->period = options->period;
  if (options->catchup)
    node->flags |= TW_CATCHUP;
  if (options->times) {
    node->flags |= TW_COUNTED;
    *tw_pool_times(pool, slot) = options->times;
  }
}

/* The options that last for a timer's life. */
TW_HOT void tw_attach(tw_pool *pool, tw_node *node, uint32_t slot, const tw_options *options) {
  if (options->data) {
    node->flags |= TW_HAS_DATA;
    *tw_pool_data(pool, slot) = options->data;
  }
  if (options->group) {
    node->flags |= TW_GROUPED;
    tw_pool_member(pool, slot)->group = options->group;
    tw_chain_append(&options->group->timers, pool, tw_member_links, slot);
  }
}

TW_HOT tw_status tw_add_inline(tw_scheduler *scheduler, tw_time now, tw_time delay,
                               const tw_options *options, tw_id *id) {
  tw_pool *pool = &scheduler->pool;
  if (delay > TW_MAX_DELAY || (options && !tw_valid(options, 0)))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  uint32_t slot;
  tw_status status = tw_pool_reserve(pool, &slot);
  if (status != TW_OK)
    return status;
  if (!tw_reserve(scheduler, now + delay) || (options && !tw_reserve_columns(pool, slot, options)))
    return TW_NO_MEMORY;

  tw_node *node = tw_pool_take(pool);
  node->period = 0;
  node->tag = 0;
  node->flags = 0;
  if (options) {
    tw_apply(pool, node, slot, options);
    tw_attach(pool, node, slot, options);
  }
  *id = tw_pool_id(pool, node, slot);
  if (options && options->kept) {
    node->flags |= TW_KEPT;
    node->state = TW_IDLE;
    return TW_OK;
  }
  tw_count(scheduler, node, slot, 1);
  tw_start(scheduler, node, slot, now, delay);
  return TW_OK;
}

TW_HOT tw_status tw_reset_inline(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                                 const tw_options *change) {
  tw_pool *pool = &scheduler->pool;
  uint32_t slot;
  tw_node *node = tw_pool_find(pool, id, &slot);
  if (!node)
    return TW_NONE;
  if (delay > TW_MAX_DELAY || node->flags & TW_DATED || (change && !tw_valid(change, node->period)))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  if (!tw_reserve(scheduler, now + delay) ||
      (change && change->times && !tw_pool_reserve_column(pool, slot, TW_TIMES_COLUMN)))
    return TW_NO_MEMORY;

  if (change)
    tw_apply(pool, node, slot, change);
  if (!tw_node_pending(node))
    tw_count(scheduler, node, slot, 1);
  tw_disarm(scheduler, node, slot);
  tw_start(scheduler, node, slot, now, delay);
  return TW_OK;
}

TW_HOT bool tw_cancel_node(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended) {
  bool prevented = tw_node_pending(node);
  if (prevented)
    tw_count(scheduler, node, slot, -1);
  tw_disarm(scheduler, node, slot);
  tw_release(scheduler, node, slot, ended);
  return prevented;
}

TW_HOT bool tw_cancel_inline(tw_scheduler *scheduler, tw_id id, tw_timer *ended) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (node)
    return tw_cancel_node(scheduler, node, slot, ended);
  if (ended)
    ended->id = 0;
  return false;
}

#endif
