/* Saving: what a replay will need to know of each timer, and when it would first fire. */
#include <stdlib.h>

#include "saving.h"

tw_moment tw_group_moment(const tw_scheduler *scheduler, tw_time now, const tw_group *group) {
  const tw_replay_member *member = tw_member_of(scheduler, group);
  now = member ? member->replay->now : tw_clamp(scheduler, now);
  tw_date date = tw_date_at(member ? &member->replay->timeline : &scheduler->timeline, now);
  return (tw_moment){date > 0 ? date : 0, now % TW_MILLISECOND};
}

static void save_time_left(tw_exact left, tw_timing *timing) {
  tw_exact shifted = tw_exact_add(left, tw_exact_of(TW_MAX_DELAY));
  uint64_t whole = tw_exact_floor(shifted, 2 * TW_MAX_DELAY);
  double fraction = tw_exact_subtract(shifted, tw_exact_of(whole)).high;
  timing->left = (int64_t)whole - (int64_t)TW_MAX_DELAY;
  timing->fraction = fraction > 0 && fraction <= 1 ? fraction : 0;
}

/* The groups around the top one will have no effect on the absence. */
static tw_timer_clock clock_in_absence(const tw_group *group, const tw_group *top, tw_time saved) {
  tw_timer_clock clock = {.now = saved, .speed = 1};
  for (; group && group != top->parent; group = group->parent) {
    clock.speed *= group->speed;
    clock.held |= tw_group_is_paused(group);
  }
  clock.speed = tw_limit_speed(clock.speed);
  return clock;
}

static tw_date first_firing(const tw_timer_clock *own, const tw_timer_clock *absent,
                            const tw_timing *timing, tw_exact left) {
  if (absent->held || timing->paused)
    return TW_NO_DATE;
  if (timing->date != TW_NO_DATE)
    return timing->date;
  tw_time due = tw_tick_after(tw_deadline_for(absent, left)) * TW_MILLISECOND;
  tw_time wait = timing->soon || due < own->now ? 0 : due - own->now;
  return tw_date_at(own->timeline, own->now) +
         (tw_date)((wait + own->timeline->date_rate - 1) / own->timeline->date_rate);
}

static void save_timing(const tw_scheduler *scheduler, tw_time now, const tw_group *top,
                        tw_timing *timing) {
  const tw_pool *pool = &scheduler->pool;
  uint32_t slot = tw_pool_slot(pool, timing->id);
  const tw_node *node = tw_pool_node(pool, slot);
  tw_timer_clock clock = tw_clock_of(scheduler, now, slot);
  tw_timer_clock absent = clock_in_absence(tw_group_of(pool, node, slot), top, clock.now);
  tw_exact left = {0, 0};
  *timing = (tw_timing){
      .id = timing->id, .date = tw_date_of(pool, node, slot), .paused = node->flags & TW_PAUSED};
  if (timing->date != TW_NO_DATE) {
    timing->soon = clock.timeline->tied && timing->date <= clock.timeline->overdue;
  } else {
    left = tw_left_to_keep(scheduler, &clock, slot);
    save_time_left(left, timing);
    timing->late = node->scaled || absent.speed != 1 ? tw_lateness(&clock, node) : 0;
    timing->soon = node->flags & TW_AT_ONCE;
  }
  timing->due = first_firing(&clock, &absent, timing, left);
}

void tw_save_timings(const tw_scheduler *scheduler, tw_time now, const tw_group *top,
                     tw_timing *timings, tw_entry *scratch, size_t count) {
  const tw_pool *pool = &scheduler->pool;
  now = tw_clamp(scheduler, now);
  for (size_t index = 0; index < count; index++) {
    save_timing(scheduler, now, top, &timings[index]);
    scratch[index] = tw_entry_of(scheduler, now, tw_pool_slot(pool, timings[index].id));
    scratch[index].id = index;
  }
  qsort(scratch, count, sizeof *scratch, tw_entry_order);
  for (size_t rank = 0; rank < count; rank++)
    timings[scratch[rank].id].order = rank;
  size_t dated = 0;
  for (size_t index = 0; index < count; index++)
    if (timings[index].date != TW_NO_DATE)
      scratch[dated++] =
          (tw_entry){index, {tw_pool_dated(pool, tw_pool_slot(pool, timings[index].id))->added}};
  qsort(scratch, dated, sizeof *scratch, tw_entry_order);
  for (size_t rank = 0; rank < dated; rank++)
    timings[scratch[rank].id].added = rank;
}
