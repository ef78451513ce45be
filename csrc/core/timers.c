#include "timers.h"

tw_status tw_next_slot(tw_scheduler *scheduler, uint32_t *slot) {
  return tw_pool_reserve(&scheduler->pool, slot);
}

tw_status tw_add(tw_scheduler *scheduler, tw_time now, tw_time delay, const tw_options *options,
                 tw_id *id) {
  return options ? tw_add_inline(scheduler, now, delay, options, id)
                 : tw_add_inline(scheduler, now, delay, NULL, id);
}

tw_status tw_reset(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                   const tw_options *change) {
  return tw_reset_inline(scheduler, now, id, delay, change);
}

bool tw_cancel(tw_scheduler *scheduler, tw_id id, tw_timer *ended) {
  return tw_cancel_inline(scheduler, id, ended);
}

bool tw_cancel_slot(tw_scheduler *scheduler, uint32_t slot, tw_visitor *visit, void *context) {
  tw_timer ended;
  bool prevented = tw_cancel_node(scheduler, tw_pool_node(&scheduler->pool, slot), slot, &ended);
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
