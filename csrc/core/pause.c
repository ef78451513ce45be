/* Pausing timers and groups. A held timer is in no queue, and keeps its time left. */
#include "scheduler.h"

/* A dated timer keeps its date, not its time left. */
static bool settle_dated(tw_scheduler *scheduler, tw_time now, uint32_t slot, bool held) {
  if (!held && !tw_dated_reserve(scheduler, now, tw_pool_dated(&scheduler->pool, slot)->date))
    return false;
  tw_disarm(scheduler, tw_pool_node(&scheduler->pool, slot), slot);
  tw_dated_start(scheduler, now, slot);
  return true;
}

/* Holds a timer or lets it run, as its pauses now say. Only letting it run can fail. */
static bool settle(tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  bool held = tw_is_held(scheduler, node, slot);
  if (!tw_node_pending(node) || held == (node->state == TW_HELD))
    return true;
  now = tw_clamp(scheduler, now);
  if (node->flags & TW_DATED)
    return settle_dated(scheduler, now, slot, held);
  tw_time left = tw_time_left(node, now);
  if (!held && !tw_reserve(scheduler, now + left))
    return false;
  tw_disarm(scheduler, node, slot);
  tw_start(scheduler, node, slot, now, left);
  return true;
}

tw_status tw_set_paused(tw_scheduler *scheduler, tw_time now, tw_id id, bool paused) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node || !tw_node_pending(node) || paused == ((node->flags & TW_PAUSED) != 0))
    return TW_NONE;
  node->flags ^= TW_PAUSED;
  if (settle(scheduler, now, slot))
    return TW_OK;
  node->flags ^= TW_PAUSED;
  return TW_NO_MEMORY;
}

static bool settle_tree(tw_scheduler *scheduler, tw_time now, tw_group *top) {
  for (tw_group *group = top; group; group = tw_group_after(group, top)) {
    group->held = group->paused || group->parent->held;
    uint32_t slot = group->timers.first;
    for (; slot != TW_NO_SLOT; slot = tw_member_links(&scheduler->pool, slot)->next)
      if (!settle(scheduler, now, slot))
        return false;
  }
  return true;
}

tw_status tw_group_set_paused(tw_scheduler *scheduler, tw_time now, tw_group *group, bool paused) {
  if (group->paused == paused)
    return TW_NONE;
  group->paused = paused;
  if (settle_tree(scheduler, now, group))
    return TW_OK;
  /* Pausing again at the same moment undoes a half-made resume exactly. */
  group->paused = true;
  settle_tree(scheduler, now, group);
  return TW_NO_MEMORY;
}
