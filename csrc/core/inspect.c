/* Questions that change nothing. */
#include "scheduler.h"

bool tw_inspect(const tw_scheduler *scheduler, tw_time now, tw_id id, tw_info *info) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node)
    return false;
  tw_describe(scheduler, node, slot, &info->timer);
  info->pending = tw_node_pending(node);
  info->dated = node->flags & TW_DATED;
  info->remaining_ms = info->pending ? tw_ms_left(scheduler, tw_clamp(scheduler, now), slot) : 0;
  info->period = node->period;
  info->times =
      node->flags & TW_COUNTED ? *tw_pool_times(&scheduler->pool, slot) : node->period == 0;
  info->paused = tw_is_held(scheduler, node, slot);
  return true;
}

tw_stats tw_get_stats(const tw_scheduler *scheduler) {
  return (tw_stats){.pending = scheduler->pending,
                    .bytes = scheduler->memory.bytes,
                    .fired = scheduler->fired,
                    .missed = scheduler->missed,
                    .max_late = scheduler->max_late};
}
