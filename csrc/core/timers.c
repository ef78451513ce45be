/* Adding, moving and cancelling timers. */
#include "scheduler.h"

/* `period` is the one that the timer has so far. */
static bool valid(const tw_options *options, tw_time period) {
  if (options->period == 0)
    return period != 0 || !(options->times || options->catchup);
  return options->period >= TW_MILLISECOND && options->period <= TW_MAX_DELAY;
}

static bool reserve_columns(tw_pool *pool, uint32_t slot, const tw_options *options) {
  return (!options->data || tw_pool_reserve_column(pool, slot, TW_DATA_COLUMN)) &&
         (!options->group || tw_pool_reserve_column(pool, slot, TW_MEMBER_COLUMN)) &&
         (!options->times || tw_pool_reserve_column(pool, slot, TW_TIMES_COLUMN));
}

/* The options that tw_reset may change. */
static void apply(tw_pool *pool, tw_node *node, uint32_t slot, const tw_options *options) {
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
static void attach(tw_pool *pool, tw_node *node, uint32_t slot, const tw_options *options) {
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

tw_status tw_next_slot(tw_scheduler *scheduler, uint32_t *slot) {
  return tw_pool_reserve(&scheduler->pool, slot);
}

tw_status tw_add(tw_scheduler *scheduler, tw_time now, tw_time delay, const tw_options *options,
                 tw_id *id) {
  tw_pool *pool = &scheduler->pool;
  if (delay > TW_MAX_DELAY || (options && !valid(options, 0)))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  uint32_t slot;
  tw_status status = tw_pool_reserve(pool, &slot);
  if (status != TW_OK)
    return status;
  if (!tw_reserve(scheduler, now + delay) || (options && !reserve_columns(pool, slot, options)))
    return TW_NO_MEMORY;

  tw_node *node = tw_pool_take(pool);
  node->period = 0;
  node->tag = node->flags = 0;
  if (options) {
    apply(pool, node, slot, options);
    attach(pool, node, slot, options);
  }
  *id = tw_pool_id(pool, node, slot);
  tw_count(scheduler, node, slot, 1);
  tw_start(scheduler, node, slot, now, delay);
  return TW_OK;
}

tw_status tw_reset(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                   const tw_options *change) {
  tw_pool *pool = &scheduler->pool;
  uint32_t slot;
  tw_node *node = tw_pool_find(pool, id, &slot);
  if (!node)
    return TW_NONE;
  if (delay > TW_MAX_DELAY || (change && !valid(change, node->period)))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  if (!tw_reserve(scheduler, now + delay) ||
      (change && change->times && !tw_pool_reserve_column(pool, slot, TW_TIMES_COLUMN)))
    return TW_NO_MEMORY;

  if (change)
    apply(pool, node, slot, change);
  if (!tw_node_pending(node))
    tw_count(scheduler, node, slot, 1);
  tw_disarm(scheduler, node, slot);
  tw_start(scheduler, node, slot, now, delay);
  return TW_OK;
}

TW_HOT bool cancel(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended) {
  bool prevented = tw_node_pending(node);
  if (prevented)
    tw_count(scheduler, node, slot, -1);
  tw_disarm(scheduler, node, slot);
  tw_release(scheduler, node, slot, ended);
  return prevented;
}

bool tw_cancel(tw_scheduler *scheduler, tw_id id, tw_timer *ended) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (node)
    return cancel(scheduler, node, slot, ended);
  if (ended)
    ended->id = 0;
  return false;
}

bool tw_cancel_slot(tw_scheduler *scheduler, uint32_t slot, tw_visitor *visit, void *context) {
  tw_timer ended;
  bool prevented = cancel(scheduler, tw_pool_node(&scheduler->pool, slot), slot, &ended);
  if (visit)
    visit(context, &ended);
  return prevented;
}

size_t tw_clear(tw_scheduler *scheduler, tw_visitor *visit, void *context) {
  const tw_pool *pool = &scheduler->pool;
  size_t count = 0;
  for (uint32_t slot = tw_pool_scan(pool, 0); slot != TW_NO_SLOT; slot = tw_pool_scan(pool, slot))
    count += tw_cancel_slot(scheduler, slot, visit, context);
  return count;
}
