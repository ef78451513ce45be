/* A timer's life: adding it and ending it. Each call gets all its memory before it
 * changes anything. A countdown at speed 1 takes a short path, which the hot calls inline. */
#include "timers.h"

TW_HOT void tw_describe(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot,
                        tw_timer *timer) {
  timer->id = tw_pool_id(&scheduler->pool, node, slot);
  timer->data = node->flags & TW_HAS_DATA ? *tw_pool_data(&scheduler->pool, slot) : NULL;
  timer->group = tw_group_of(&scheduler->pool, node, slot);
  timer->slot = slot;
  timer->tag = node->tag;
  timer->emptied_page = timer->emptied_group = false;
}

TW_HOT void tw_count(tw_scheduler *scheduler, const tw_node *node, uint32_t slot, int change) {
  scheduler->pending += (size_t)change;
  if (node->flags & TW_GROUPED)
    tw_pool_member(&scheduler->pool, slot)->group->pending += (uint32_t)change;
}

/* ---- Adding ---- */

TW_HOT bool tw_options_are_valid(const tw_scheduler *scheduler, const tw_options *options,
                                 tw_time period) {
  if (options->period == 0)
    return period != 0 || !(options->times || options->catchup);
  return options->period >= UINT64_C(1000) * scheduler->timeline.date_rate &&
         options->period <= TW_MAX_DELAY;
}

TW_HOT void tw_apply_options(tw_pool *pool, tw_node *node, uint32_t slot,
                             const tw_options *options) {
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

TW_HOT bool tw_reserve_options(tw_pool *pool, uint32_t slot, const tw_options *options) {
  return !options->times || tw_pool_reserve_column(pool, slot, TW_TIMES_COLUMN);
}

/* Finds the next slot, with the columns for these options, and updates the group's flags. Every
 * kind of timer passes here, so this is also where the queue grows. */
static TW_HOT tw_status reserve_node(tw_scheduler *scheduler, const tw_options *options,
                                     uint32_t *slot) {
  tw_pool *pool = &scheduler->pool;
  if (!tw_options_are_valid(scheduler, options, 0))
    return TW_INVALID;
  tw_status status = tw_pool_reserve(pool, slot);
  if (status != TW_OK)
    return status;
  tw_queue_grow(&scheduler->timeline.queue, scheduler->timeline.tick);
  tw_group *group = options->group;
  if (group && group->parent && !(group->flags & TW_GROUP_LISTED))
    tw_tree_inherit(group);
  bool reserved = (!options->data || tw_pool_reserve_column(pool, *slot, TW_DATA_COLUMN)) &&
                  (!group || tw_pool_reserve_column(pool, *slot, TW_MEMBER_COLUMN)) &&
                  tw_reserve_options(pool, *slot, options);
  return reserved ? TW_OK : TW_NO_MEMORY;
}

/* Takes the reserved node. The caller gives it a state. */
static TW_HOT tw_node *make_node(tw_pool *pool, uint32_t slot, const tw_options *options) {
  tw_node *node = tw_pool_take(pool);
  tw_group *group = options->group;
  node->period = 0;
  node->tag = 0;
  node->flags = (uint8_t)((options->data ? TW_HAS_DATA : 0) | (group ? TW_GROUPED : 0));
  tw_apply_options(pool, node, slot, options);
  if (options->data)
    *tw_pool_data(pool, slot) = options->data;
  if (group) {
    tw_pool_member(pool, slot)->group = group;
    if (group->timers.first == TW_NO_SLOT && group->parent)
      tw_tree_list(group);
    tw_chain_append(&group->timers, pool, tw_member_links, slot);
  }
  return node;
}

static TW_COLD tw_id add_on_any_clock(tw_scheduler *scheduler, tw_time now, tw_time delay,
                                      tw_options options, uint32_t slot) {
  tw_timer_clock clock = tw_clock_for_new(scheduler, now, options.group, 0);
  if (!options.kept && !tw_reserve_start(scheduler, &clock, slot, tw_exact_of(delay)))
    return 0;
  tw_node *node = make_node(&scheduler->pool, slot, &options);
  if (options.kept) {
    node->flags |= TW_KEPT;
    node->state = TW_IDLE;
    node->apart = clock.apart;
  } else {
    tw_count(scheduler, node, slot, 1);
    tw_start(scheduler, &clock, slot, tw_exact_of(delay));
  }
  return tw_pool_id(&scheduler->pool, node, slot);
}

TW_HOT tw_status tw_next_slot(tw_scheduler *scheduler, uint32_t *slot) {
  return tw_pool_reserve(&scheduler->pool, slot);
}

TW_HOT tw_status tw_add(tw_scheduler *scheduler, tw_time now, tw_time delay,
                        const tw_options *options, tw_id *id) {
  const tw_options given = options ? *options : (tw_options){0};
  uint32_t slot;
  tw_status status = delay > TW_MAX_DELAY ? TW_INVALID : reserve_node(scheduler, &given, &slot);
  if (status != TW_OK)
    return status;
  now = tw_clamp(scheduler, now);
  if (delay == 0 || given.kept || (given.group && given.group->flags & TW_UNUSUAL_GROUP)) {
    tw_id added = add_on_any_clock(scheduler, now, delay, given, slot);
    if (added)
      *id = added;
    return added ? TW_OK : TW_NO_MEMORY;
  }
  if (!tw_queue_reserve(&scheduler->timeline.queue, tw_tick_after(now + delay)))
    return TW_NO_MEMORY;
  tw_node *node = make_node(&scheduler->pool, slot, &given);
  *id = tw_pool_id(&scheduler->pool, node, slot);
  node->deadline = now + delay;
  tw_enqueue(scheduler, &scheduler->timeline, node, slot);
  scheduler->pending++;
  if (given.group)
    given.group->pending++;
  return TW_OK;
}

tw_status tw_add_at(tw_scheduler *scheduler, tw_time now, tw_date date, const tw_options *options,
                    tw_id *id) {
  const tw_options given = options ? *options : (tw_options){0};
  if (date < 0 || date > TW_MAX_DATE || given.kept)
    return TW_INVALID;
  uint32_t slot;
  tw_status status = reserve_node(scheduler, &given, &slot);
  if (status != TW_OK)
    return status;
  tw_timer_clock clock =
      tw_clock_for_new(scheduler, tw_clamp(scheduler, now), given.group, TW_DATED);
  if (!tw_reserve_dated(scheduler, &clock, slot))
    return TW_NO_MEMORY;
  tw_node *node = make_node(&scheduler->pool, slot, &given);
  node->flags |= TW_DATED;
  *tw_pool_dated(&scheduler->pool, slot) = (tw_dated){.date = date, .added = scheduler->serial};
  tw_count(scheduler, node, slot, 1);
  tw_start_dated(scheduler, &clock, slot);
  *id = tw_pool_id(&scheduler->pool, node, slot);
  return TW_OK;
}

/* ---- Ending ---- */

/* True if that was the group's last timer. */
static TW_HOT bool leave_group(tw_scheduler *scheduler, tw_group *group, uint32_t slot) {
  tw_pool *pool = &scheduler->pool;
  if (group->labels && tw_pool_page(pool, slot)->columns[TW_LABEL_COLUMN] &&
      tw_pool_label(pool, slot)->hash)
    tw_labels_remove(scheduler, slot);
  tw_chain_remove(&group->timers, pool, tw_member_links, slot);
  if (group->timers.first != TW_NO_SLOT)
    return false;
  group->labels = 0;
  if (group->flags & TW_GROUP_LISTED)
    tw_tree_unlist(group);
  return true;
}

TW_HOT void tw_release(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended) {
  tw_group *group = tw_group_of(&scheduler->pool, node, slot);
  if (ended)
    tw_describe(scheduler, node, slot, ended);
  bool emptied_group = group && leave_group(scheduler, group, slot);
  bool emptied_page = tw_pool_give(&scheduler->pool, node, slot);
  if (ended) {
    ended->emptied_group = emptied_group;
    ended->emptied_page = emptied_page;
  }
}

TW_HOT bool tw_cancel_at(tw_scheduler *scheduler, uint32_t slot, tw_timer *ended) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  bool prevented = tw_node_pending(node);
  if (prevented) {
    tw_count(scheduler, node, slot, -1);
    tw_dequeue(scheduler, node, slot);
  }
  if (scheduler->running == slot)
    scheduler->running = TW_NO_SLOT;
  tw_release(scheduler, node, slot, ended);
  return prevented;
}

TW_HOT bool tw_cancel(tw_scheduler *scheduler, tw_id id, tw_timer *ended) {
  uint32_t slot;
  if (tw_pool_find(&scheduler->pool, id, &slot))
    return tw_cancel_at(scheduler, slot, ended);
  if (ended)
    ended->id = 0;
  return false;
}

bool tw_cancel_slot(tw_scheduler *scheduler, uint32_t slot, tw_visitor *visit, void *context) {
  tw_timer ended;
  bool prevented = tw_cancel_at(scheduler, slot, &ended);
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
