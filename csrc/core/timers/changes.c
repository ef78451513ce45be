/* Changing when a timer is due: resetting, renewing, shortening and pausing it. As in life.c, each
 * call gets all its memory first. */
#include "timers.h"

/* ---- Resetting ---- */

static TW_HOT void withdraw(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  if (tw_node_pending(node))
    tw_dequeue(scheduler, node, slot);
  else
    tw_count(scheduler, node, slot, 1);
}

static TW_COLD bool restart_on_any_clock(tw_scheduler *scheduler, tw_time now, uint32_t slot,
                                         tw_time delay) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  bool was_parked = node->parked;
  node->parked = false;
  tw_timer_clock clock = tw_clock_of(scheduler, now, slot);
  if (!tw_reserve_start(scheduler, &clock, slot, tw_exact_of(delay))) {
    node->parked = was_parked;
    return false;
  }
  withdraw(scheduler, node, slot);
  tw_start(scheduler, &clock, slot, tw_exact_of(delay));
  return true;
}

static TW_HOT bool restart(tw_scheduler *scheduler, tw_time now, tw_node *node, uint32_t slot,
                           tw_time delay) {
  const tw_group *group = tw_group_of(&scheduler->pool, node, slot);
  if (delay == 0 || node->scaled || node->parked || node->flags & TW_PAUSED ||
      (group && group->flags & TW_UNUSUAL_GROUP))
    return restart_on_any_clock(scheduler, now, slot, delay);
  if (!tw_queue_reserve(&scheduler->timeline.queue, tw_tick_after(now + delay)))
    return false;
  withdraw(scheduler, node, slot);
  node->flags &= (uint8_t)~TW_AT_ONCE;
  node->deadline = now + delay;
  tw_enqueue(scheduler, &scheduler->timeline, node, slot);
  return true;
}

TW_HOT tw_status tw_reset(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                          const tw_options *change) {
  tw_pool *pool = &scheduler->pool;
  uint32_t slot;
  tw_node *node = tw_pool_find(pool, id, &slot);
  if (!node)
    return TW_NONE;
  if (delay > TW_MAX_DELAY || node->flags & TW_DATED ||
      (change && !tw_options_are_valid(scheduler, change, tw_node_period(node))))
    return TW_INVALID;
  if ((change && !tw_reserve_options(pool, slot, change)) ||
      !restart(scheduler, tw_clamp(scheduler, now), node, slot, delay))
    return TW_NO_MEMORY;
  if (node->period & TW_DURATION)
    node->period = TW_DURATION | delay;
  if (change)
    tw_apply_options(pool, node, slot, change);
  return TW_OK;
}

void tw_remove_limit(tw_scheduler *scheduler, uint32_t slot) {
  tw_pool_node(&scheduler->pool, slot)->flags &= (uint8_t)~TW_COUNTED;
}

TW_HOT bool tw_can_renew(const tw_scheduler *scheduler, uint32_t slot, const tw_group *group) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  return node->state == TW_QUEUED && !node->busy && !node->scaled &&
         !(node->flags & (TW_DATED | TW_HAS_DATA)) &&
         (node->generation + 1) % TW_GENERATIONS != 0 && scheduler->running != slot &&
         !(group->flags & TW_UNUSUAL_GROUP);
}

TW_HOT tw_status tw_renew(tw_scheduler *scheduler, tw_time now, uint32_t slot, tw_time delay,
                          const tw_options *options, tw_id *id) {
  tw_pool *pool = &scheduler->pool;
  tw_node *node = tw_pool_node(pool, slot);
  tw_time deadline = tw_clamp(scheduler, now) + delay;
  if (!tw_reserve_options(pool, slot, options) ||
      !tw_queue_reserve(&scheduler->timeline.queue, tw_tick_after(deadline)))
    return TW_NO_MEMORY;
  tw_queue_remove(&scheduler->timeline.queue, node);
  if (options->group->timers.last != slot) {
    tw_chain_remove(&options->group->timers, pool, tw_member_links, slot);
    tw_chain_append(&options->group->timers, pool, tw_member_links, slot);
  }
  node->generation++; /* NOLINT(bugprone-narrowing-conversions): it stops well inside its field */
  *id = tw_pool_id(pool, node, slot);
  node->deadline = deadline;
  node->period = TW_DURATION | delay;
  node->tag = 0;
  node->flags = TW_GROUPED;
  tw_apply_options(pool, node, slot, options);
  tw_enqueue(scheduler, &scheduler->timeline, node, slot);
  return TW_OK;
}

static tw_status move_to_date(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date,
                              bool keeps_serial) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node)
    return TW_NONE;
  if (date < 0 || date > TW_MAX_DATE || !(node->flags & TW_DATED))
    return TW_INVALID;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  if (!tw_reserve_dated(scheduler, &clock, slot))
    return TW_NO_MEMORY;
  withdraw(scheduler, node, slot);
  tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  uint64_t next_serial = scheduler->serial;
  dated->date = date;
  scheduler->serial = keeps_serial ? dated->serial : next_serial;
  tw_start_dated(scheduler, &clock, slot);
  scheduler->serial = next_serial + 1;
  return TW_OK;
}

tw_status tw_reset_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date) {
  tw_status status = move_to_date(scheduler, now, id, date, false);
  uint32_t slot = tw_pool_slot(&scheduler->pool, id);
  if (status == TW_OK && tw_pool_node(&scheduler->pool, slot)->period & TW_DURATION) {
    tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
    tw_date ahead = date - tw_date_at(clock.timeline, clock.now);
    tw_keep_duration(scheduler, slot, ahead > 0 ? (uint64_t)ahead : 0);
  }
  return status;
}

TW_HOT void tw_keep_duration(tw_scheduler *scheduler, uint32_t slot, uint64_t duration) {
  tw_pool_node(&scheduler->pool, slot)->period = TW_DURATION | duration;
}

tw_status tw_correct_date(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date) {
  return move_to_date(scheduler, now, id, date, true);
}

tw_status tw_continue_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date) {
  tw_status status = move_to_date(scheduler, now, id, date, false);
  if (status == TW_OK)
    tw_pool_node(&scheduler->pool, tw_pool_slot(&scheduler->pool, id))->started_at = TW_CONTINUED;
  return status;
}

static tw_status shorten_dated(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date today,
                               tw_date date, double sooner) {
  double moved = (double)(date - today) - sooner / scheduler->timeline.date_rate;
  if (moved <= 0 && date <= today)
    return TW_OK;
  if (moved > (double)(TW_MAX_DATE - today))
    return TW_INVALID;
  return move_to_date(scheduler, now, id,
                      moved > 0 ? date - (tw_date)(sooner / scheduler->timeline.date_rate) : today,
                      false);
}

/* A timer that is due, and would still be, keeps its turn. */
tw_status tw_shorten(tw_scheduler *scheduler, tw_time now, tw_id id, double sooner) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node || !tw_node_pending(node))
    return TW_NONE;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  tw_date date = tw_date_of(&scheduler->pool, node, slot);
  if (node->flags & TW_DATED)
    return date == TW_NO_DATE ? TW_OK
                              : shorten_dated(scheduler, now, id,
                                              tw_date_at(clock.timeline, clock.now), date, sooner);
  tw_exact before = tw_time_left(scheduler, &clock, slot);
  tw_exact left =
      sooner > before.high ? (tw_exact){0, 0} : tw_exact_subtract(before, (tw_exact){sooner, 0});
  if (left.high <= 0 && before.high <= 0)
    return TW_OK;
  if (left.high > (double)TW_MAX_DELAY)
    return TW_INVALID;
  if (!tw_reserve_start(scheduler, &clock, slot, left))
    return TW_NO_MEMORY;
  tw_dequeue(scheduler, node, slot);
  tw_start(scheduler, &clock, slot, left);
  return TW_OK;
}

/* ---- Pausing ---- */

bool tw_reserve_resume(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  if (tw_date_of(&scheduler->pool, tw_pool_node(&scheduler->pool, slot), slot) != TW_NO_DATE)
    return tw_reserve_dated(scheduler, clock, slot);
  tw_time late = tw_lateness(clock, tw_pool_node(&scheduler->pool, slot));
  return tw_reserve_start(scheduler, clock, slot, tw_time_left(scheduler, clock, slot)) &&
         (late == 0 || tw_queue_reserve(&clock->timeline->queue, tw_tick_after(clock->now - late)));
}

/* A dated timer keeps its date, not its time left. */
void tw_follow_pause(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (clock->held == (node->state == TW_HELD))
    return;
  tw_dequeue(scheduler, node, slot);
  if (tw_date_of(&scheduler->pool, node, slot) != TW_NO_DATE) {
    tw_start_dated(scheduler, clock, slot);
    return;
  }
  tw_exact left = tw_time_left(scheduler, clock, slot);
  tw_time late = tw_lateness(clock, node);
  if (late > 0)
    tw_start_overdue(scheduler, clock, slot, left, late);
  else
    tw_start(scheduler, clock, slot, node->flags & TW_AT_ONCE ? (tw_exact){0, 0} : left);
}

tw_status tw_set_paused(tw_scheduler *scheduler, tw_time now, tw_id id, bool paused) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node || !tw_node_pending(node) || paused == ((node->flags & TW_PAUSED) != 0))
    return TW_NONE;
  node->flags ^= TW_PAUSED;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  if (!clock.held && !tw_reserve_resume(scheduler, &clock, slot)) {
    node->flags ^= TW_PAUSED;
    return TW_NO_MEMORY;
  }
  tw_follow_pause(scheduler, &clock, slot);
  return TW_OK;
}

void tw_park(tw_scheduler *scheduler, tw_time now, tw_id id) {
  uint32_t slot = tw_pool_slot(&scheduler->pool, id);
  tw_pool_node(&scheduler->pool, slot)->parked = true;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  tw_follow_pause(scheduler, &clock, slot);
}
