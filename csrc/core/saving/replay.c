/* Living through an absence.
 *
 * A replay's timeline is stepped as `advance` steps the scheduler's: there is a round at each whole
 * millisecond that has a call. The same code starts and fires timers on both, so the calls come as
 * they would have come. Its milliseconds are those of the scheduler that saved, which keeps ties
 * together. They are shifted to this scheduler's at the end. */
#include "saving.h"

static tw_replay *replay_of(const tw_scheduler *scheduler, const tw_group *group) {
  return tw_member_of(scheduler, group)->replay;
}

static void free_replay(tw_scheduler *scheduler, tw_replay *replay) {
  tw_free_members(scheduler, replay);
  tw_timeline_close(&replay->timeline);
  tw_deallocate(&scheduler->memory, replay, sizeof *replay);
}

static void release_groups(const tw_replay *replay) {
  for (const tw_replay_member *member = replay->members; member; member = member->next)
    member->group->flags &= (uint8_t)~TW_GROUP_APART;
}

/* ---- Beginning ---- */

static bool reserve_replay(tw_scheduler *scheduler, tw_replay *replay, const tw_absence *absence) {
  tw_pool *pool = &scheduler->pool;
  uint32_t dated = 0;
  for (size_t index = 0; index < absence->count; index++) {
    bool has_date = absence->timings[index].date != TW_NO_DATE;
    uint32_t slot;
    dated += has_date;
    if (tw_pool_find(pool, absence->timings[index].id, &slot) &&
        !(tw_pool_reserve_column(pool, slot, TW_REMAINDER_COLUMN) &&
          tw_pool_reserve_column(pool, slot, TW_SERIAL_COLUMN) &&
          (!has_date || tw_pool_reserve_column(pool, slot, TW_DATE_COLUMN))))
      return false;
  }
  return tw_heap_reserve(&replay->timeline.dates, dated) &&
         tw_heap_reserve(&replay->timeline.queue.heap, (uint32_t)absence->count - dated);
}

static void start_countdown(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                            const tw_timing *timing) {
  tw_exact left = tw_exact_add(tw_exact_of_signed(timing->left), (tw_exact){timing->fraction, 0});
  if (left.high > 0) {
    tw_start(scheduler, clock, slot, left);
    return;
  }
  tw_time late = timing->late ? timing->late : clock->now - tw_deadline_for(clock, left);
  tw_pool_node(&scheduler->pool, slot)->flags |= timing->soon ? TW_AT_ONCE : 0;
  tw_start_overdue(scheduler, clock, slot, left, late < TW_MAX_DELAY ? late : TW_MAX_DELAY);
}

/* A timer that has gone meanwhile is left out. The serials from `first_added` on are free. */
static void start_saved(tw_scheduler *scheduler, const tw_timing *timing, uint64_t first_added) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, timing->id, &slot);
  if (!node || tw_node_pending(node))
    return;
  node->flags = (uint8_t)((node->flags & ~TW_KEPT) | (timing->paused ? TW_PAUSED : 0) |
                          (timing->date == TW_NO_DATE ? 0 : TW_DATED));
  node->apart = true;
  tw_count(scheduler, node, slot, 1);
  tw_timer_clock clock = tw_clock_of(scheduler, 0, slot);
  if (timing->date == TW_NO_DATE) {
    start_countdown(scheduler, &clock, slot, timing);
    return;
  }
  tw_date overdue = clock.timeline->overdue;
  *tw_pool_dated(&scheduler->pool, slot) =
      (tw_dated){.date = timing->date, .added = first_added + timing->added};
  tw_start_dated(scheduler, &clock, slot);
  clock.timeline->overdue = timing->soon ? clock.timeline->overdue : overdue;
}

static void start_all_saved(tw_scheduler *scheduler, const tw_absence *absence) {
  uint64_t first_added = scheduler->serial;
  for (size_t index = 0; index < absence->count; index++)
    if (absence->timings[index].date != TW_NO_DATE)
      scheduler->serial = first_added + absence->count;
  for (size_t index = 0; index < absence->count; index++)
    start_saved(scheduler, &absence->timings[index], first_added);
}

static tw_status fill_replay(tw_scheduler *scheduler, tw_replay *replay,
                             const tw_absence *absence) {
  tw_group_state *groups = absence->groups;
  for (size_t index = 0; index < absence->group_count; index++) {
    tw_status status = tw_add_member(scheduler, replay, groups[index].group);
    if (status != TW_OK)
      return status;
  }
  bool has_memory = reserve_replay(scheduler, replay, absence) &&
                    tw_change_groups(scheduler, replay->began, groups, absence->group_count,
                                     groups->group->parent);
  return has_memory ? TW_OK : TW_NO_MEMORY;
}

/* Its date at the end is today's. Dates from before its start are overdue in its first round. */
static void init_replay_timeline(const tw_scheduler *scheduler, tw_replay *replay) {
  const tw_timeline *own = &scheduler->timeline;
  tw_timeline_init(&replay->timeline, TW_HEAP, &scheduler->pool, replay->now);
  replay->timeline.date = own->date;
  replay->timeline.date_rate = own->date_rate;
  replay->timeline.has_frames = own->has_frames;
  replay->timeline.since = replay->present - (own->tied ? replay->began - own->since : 0);
  replay->timeline.tied = replay->timeline.has_serials = true;
}

tw_status tw_replay_begin(tw_scheduler *scheduler, tw_time now, const tw_absence *absence) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  tw_replay *replay = tw_allocate(&scheduler->memory, sizeof *replay);
  if (!replay)
    return TW_NO_MEMORY;
  const tw_group *outer = absence->groups->group->parent;
  tw_time began = tw_clamp(scheduler, now);
  tw_time saved = (began - absence->away) / TW_MILLISECOND * TW_MILLISECOND + absence->phase;
  *replay = (tw_replay){.now = saved,
                        .present = saved + absence->away,
                        .began = began,
                        .outer = outer,
                        .outer_birth = outer ? outer->birth : 0,
                        .outer_time = tw_group_time(outer, began - TW_ORIGIN)};
  init_replay_timeline(scheduler, replay);
  tw_status status = fill_replay(scheduler, replay, absence);
  if (status == TW_OK) {
    start_all_saved(scheduler, absence);
  } else {
    release_groups(replay);
    free_replay(scheduler, replay);
  }
  return status;
}

/* ---- Stepping ---- */

/* Begins the next round that may have a call. TW_NONE if the replay has reached the present. The
 * last round takes the dates of the millisecond in progress, and is the only one if there is no
 * whole millisecond to step to. A frame has no such part. */
static tw_status step_replay(tw_scheduler *scheduler, tw_replay *replay) {
  tw_timeline *timeline = &replay->timeline;
  tw_tick first = timeline->tick + 1;
  tw_tick last = replay->present / TW_MILLISECOND;
  tw_time now = replay->present;
  if (first <= last) {
    tw_tick due = tw_round_earliest(scheduler, timeline);
    now = (due < first ? first : due > last ? last : due) * TW_MILLISECOND;
  } else if (timeline->has_frames ||
             (replay->has_begun_round && timeline->reached >= tw_date_at(timeline, now))) {
    return TW_NONE;
  } else {
    timeline->overdue = tw_date_at(timeline, now);
  }
  tw_status status = tw_round_begin(scheduler, timeline, now);
  if (status == TW_OK) {
    replay->now = now;
    replay->has_begun_round = true;
  }
  return status;
}

/* A timer that repeats without catchup fires once in an absence. It then waits in no queue, and
 * its periods are dropped when it is looked at: its group's speed may still change. */
static void skip_to_present(tw_scheduler *scheduler, const tw_replay *replay, tw_call *call) {
  uint32_t slot = call->timer.slot;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (!tw_node_repeats(node) || node->flags & TW_CATCHUP)
    return;
  tw_timer_clock clock = tw_clock_of(scheduler, 0, slot);
  clock.now = replay->present - replay->present % TW_MILLISECOND;
  uint64_t skipped;
  tw_skip_periods(tw_exact_subtract(tw_time_left(scheduler, &clock, slot),
                                    (tw_exact){0x1p-10 * clock.speed, 0}),
                  node->period, &skipped);
  if (!tw_node_pending(node)) { /* its deadline is still that of this call */
    call->missed = skipped > 0 ? skipped - 1 : 0;
  } else if (skipped > 0) {
    call->missed += skipped;
    tw_dequeue(scheduler, node, slot);
    node->state = TW_SKIPPING;
  }
}

tw_status tw_replay_next(tw_scheduler *scheduler, tw_group *group, tw_call *call) {
  if (scheduler->pool.closed)
    return TW_NONE;
  tw_replay *replay = replay_of(scheduler, group);
  uint32_t slot;
  tw_status status;
  while (!replay->has_begun_round ||
         (status = tw_round_front(scheduler, &replay->timeline, &slot)) == TW_NONE)
    if ((status = step_replay(scheduler, replay)) != TW_OK)
      return status;
  if (status != TW_OK || !call)
    return status;
  uint64_t max_late_ms = scheduler->max_late_ms; /* an absence is no fault of the triggers' */
  uint64_t missed = scheduler->missed;
  status = tw_round_next(scheduler, &replay->timeline, call);
  scheduler->max_late_ms = max_late_ms;
  scheduler->missed = missed;
  if (status == TW_OK)
    skip_to_present(scheduler, replay, call);
  return status;
}

/* ---- Changing timelines, as a timer joins a replay or the replay ends ---- */

/* With no memory for the heap of dates, the next round puts it there. */
static void restart_dated(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  tw_timer_clock holding = *clock;
  holding.held = true;
  bool has_room = tw_reserve_dated(scheduler, clock, slot);
  tw_start_dated(scheduler, has_room ? clock : &holding, slot);
  if (!has_room)
    tw_join(scheduler, clock->timeline, slot);
}

/* A timer that fell due in the absence keeps its due time. */
static void restart_countdown(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                              tw_exact left, tw_time late) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (late > 0 || (left.high <= 0 && node->state != TW_HELD)) {
    tw_start_overdue(scheduler, clock, slot, left,
                     late > 0 ? late : clock->now - tw_deadline_for(clock, left));
  } else if (tw_reserve_start(scheduler, clock, slot, left)) {
    tw_start(scheduler, clock, slot, left);
  } else {
    tw_set_deadline(scheduler, clock, slot, tw_deadline_for(clock, left), left);
    tw_join(scheduler, clock->timeline, slot);
  }
}

tw_status tw_replay_adopt(tw_scheduler *scheduler, tw_group *group) {
  return tw_add_member(scheduler, replay_of(scheduler, group->parent), group);
}

tw_status tw_replay_adopt_timer(tw_scheduler *scheduler, tw_time now, tw_id id) {
  tw_pool *pool = &scheduler->pool;
  uint32_t slot;
  tw_node *node = tw_pool_find(pool, id, &slot);
  if (!node || !tw_node_pending(node) || node->apart ||
      !tw_member_of(scheduler, tw_group_of(pool, node, slot)))
    return TW_NONE;
  if (!tw_pool_reserve_column(pool, slot, TW_REMAINDER_COLUMN))
    return TW_NO_MEMORY;
  bool has_date = tw_date_of(pool, node, slot) != TW_NO_DATE;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  tw_exact left = has_date ? (tw_exact){0, 0} : tw_left_to_keep(scheduler, &clock, slot);
  tw_time late = has_date ? 0 : tw_lateness(&clock, node);
  tw_dequeue(scheduler, node, slot);
  node->apart = true;
  clock = tw_clock_of(scheduler, 0, slot);
  if (has_date)
    restart_dated(scheduler, &clock, slot);
  else
    restart_countdown(scheduler, &clock, slot, left, late);
  return TW_OK;
}

static void restart_in_present(tw_scheduler *scheduler, const tw_replay *replay, tw_time now,
                               uint32_t slot) {
  const tw_pool *pool = &scheduler->pool;
  tw_node *node = tw_pool_node(pool, slot);
  tw_timer_clock ending = tw_clock_of(scheduler, 0, slot);
  tw_dequeue(scheduler, node, slot);
  node->apart = false;
  tw_timer_clock clock = tw_clock_of(scheduler, now, slot);
  if (!tw_node_pending(node))
    return;
  if (tw_date_of(pool, node, slot) != TW_NO_DATE) {
    restart_dated(scheduler, &clock, slot);
    return;
  }
  tw_exact left = tw_left_to_keep(scheduler, &ending, slot);
  tw_time late = tw_lateness(&ending, node);
  if (!ending.held && now > replay->began) {
    tw_exact passed = tw_time_since_began(scheduler, now, tw_group_of(pool, node, slot));
    left = tw_exact_subtract(left, passed);
    late += late > 0 ? now - replay->began : 0;
  }
  restart_countdown(scheduler, &clock, slot, left, late);
}

/* Moves a timer to the scheduler's timeline. It keeps its serial: the timers come back in the order
 * of firing, and a dated one that waits behind another has not started later for that. */
static void return_timer(tw_scheduler *scheduler, const tw_replay *replay, tw_time now,
                         uint32_t slot) {
  const tw_pool *pool = &scheduler->pool;
  uint64_t *serials = tw_pool_page(pool, slot)->columns[TW_SERIAL_COLUMN];
  uint64_t *serial = tw_date_of(pool, tw_pool_node(pool, slot), slot) != TW_NO_DATE
                         ? &tw_pool_dated(pool, slot)->serial
                     : serials ? &serials[slot % TW_PAGE_SLOTS]
                               : NULL;
  uint64_t started = serial ? *serial : 0;
  restart_in_present(scheduler, replay, now, slot);
  if (serial)
    *serial = started;
}

void tw_replay_end(tw_scheduler *scheduler, tw_time now, tw_group *group) {
  if (scheduler->pool.closed)
    return;
  tw_replay *replay = replay_of(scheduler, group);
  tw_timeline *timeline = &replay->timeline;
  now = tw_clamp(scheduler, now);
  replay->now = replay->present;
  /* A round at the end of time gives them all in their order. */
  timeline->tick = TW_LAST_DEADLINE / TW_MILLISECOND;
  timeline->reached = TW_MAX_DATE;
  timeline->round_serial = TW_NEVER;
  for (uint32_t slot; tw_round_front(scheduler, timeline, &slot) == TW_OK;)
    return_timer(scheduler, replay, now, slot);
  while (timeline->joining.first != TW_NO_SLOT)
    return_timer(scheduler, replay, now, timeline->joining.first);
  for (const tw_replay_member *member = replay->members; member; member = member->next)
    for (uint32_t slot = member->group->timers.first; slot != TW_NO_SLOT;
         slot = tw_member_links(&scheduler->pool, slot)->next)
      if (tw_pool_node(&scheduler->pool, slot)->apart)
        return_timer(scheduler, replay, now, slot);
  release_groups(replay);
  free_replay(scheduler, replay);
}

void tw_replays_close(tw_scheduler *scheduler) {
  for (size_t bucket = 0; scheduler->replaying;) {
    if (scheduler->replaying->buckets[bucket])
      free_replay(scheduler, scheduler->replaying->buckets[bucket]->replay);
    else
      bucket++;
  }
}
