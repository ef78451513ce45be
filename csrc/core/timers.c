/* Adding, moving and cancelling timers. */
#include "scheduler.h"

static const tw_options no_options = {0};

TW_HOT bool valid(tw_time delay, const tw_options *options) {
  return delay <= TW_MAX_DELAY && (options->period == 0 || (options->period >= TW_MILLISECOND &&
                                                            options->period <= TW_MAX_DELAY));
}

tw_status tw_next_slot(tw_scheduler *scheduler, uint32_t *slot) {
  return tw_pool_reserve(&scheduler->pool, slot);
}

tw_status tw_add(tw_scheduler *scheduler, tw_time now, tw_time delay, const tw_options *options,
                 tw_id *id) {
  tw_pool *pool = &scheduler->pool;
  options = options ? options : &no_options;
  if (!valid(delay, options))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  uint32_t slot;
  tw_status status = tw_pool_reserve(pool, &slot);
  if (status != TW_OK)
    return status;
  if (!tw_reserve(scheduler, now + delay) ||
      (options->data && !tw_pool_reserve_column(pool, slot, TW_DATA_COLUMN)))
    return TW_NO_MEMORY;

  tw_node *node = tw_pool_take(pool);
  node->period = options->period;
  node->tag = options->tag;
  node->flags = 0;
  if (options->data) {
    node->flags |= TW_HAS_DATA;
    *tw_pool_data(pool, slot) = options->data;
  }
  scheduler->pending++;
  *id = tw_pool_id(pool, node, slot);
  tw_arm(scheduler, node, slot, now, delay);
  return TW_OK;
}

tw_status tw_reset(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                   const tw_options *change) {
  change = change ? change : &no_options;
  if (!valid(delay, change))
    return TW_INVALID;
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node)
    return TW_NONE;
  now = tw_clamp(scheduler, now);
  if (!tw_reserve(scheduler, now + delay))
    return TW_NO_MEMORY;

  if (change->period)
    node->period = change->period;
  node->tag |= change->tag;
  if (!tw_node_pending(node))
    scheduler->pending++;
  tw_disarm(scheduler, node, slot);
  tw_arm(scheduler, node, slot, now, delay);
  return TW_OK;
}

TW_HOT bool cancel(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended) {
  bool prevented = tw_node_pending(node);
  scheduler->pending -= prevented;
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
