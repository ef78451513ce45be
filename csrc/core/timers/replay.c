/* Running what fell due while a group and its parts were away.
 *
 * A replay is a second timeline, which starts in the past and is stepped as a caller would step the
 * scheduler's: a round at each whole millisecond that has a call. The same code arms and hands out
 * timers on both, so the calls come as they would have come. Its milliseconds are those of the
 * scheduler that saved, which keeps ties together; they are shifted to this one's at the end. */
#include "timers.h"

/* ---- Beginning ---- */

static void free_replay(tw_scheduler *scheduler, tw_replay *replay, bool has_groups) {
  tw_pasts_remove(scheduler, replay, has_groups);
  tw_timeline_close(&replay->line);
  tw_deallocate(&scheduler->memory, replay, sizeof *replay);
}

static tw_replay *replay_of(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_past *past = tw_past_of(scheduler, group);
  return past ? past->replay : NULL;
}

/* Finds the idle timer of an image, and its clock at the save. NULL if it has gone. */
static tw_node *find_image(const tw_scheduler *scheduler, const tw_image *image, tw_time saved,
                           uint32_t *slot, tw_clock *clock) {
  tw_node *node = tw_pool_find(&scheduler->pool, image->id, slot);
  if (!node || tw_node_pending(node))
    return NULL;
  unsigned flags = (image->paused ? TW_PAUSED : 0U) | (image->date == TW_NO_DATE ? 0U : TW_DATED);
  *clock = tw_clock_for_arming(scheduler, 0, tw_group_of(&scheduler->pool, node, *slot), flags);
  clock->now = saved;
  return node;
}

/* Where the replay starts: at the save, or before it if calls were overdue then. */
static tw_time first_moment(const tw_scheduler *scheduler, const tw_absence *absence,
                            tw_time saved) {
  tw_timeline line = {.date = absence->date, .since = saved};
  tw_time first = saved;
  for (const tw_image *image = absence->images; image < absence->images + absence->count; image++) {
    uint32_t slot;
    tw_clock clock;
    if (!find_image(scheduler, image, saved, &slot, &clock) || clock.held ||
        (image->soon && image->date != TW_NO_DATE))
      continue;
    tw_time due = image->date == TW_NO_DATE ? tw_deadline_for(&clock, tw_image_left(image))
                                            : tw_time_of(&line, image->date);
    first = due < first ? due : first;
  }
  return first;
}

static bool reserve_replay(tw_scheduler *scheduler, tw_replay *replay, const tw_absence *absence) {
  tw_pool *pool = &scheduler->pool;
  uint32_t dated = 0;
  for (const tw_image *image = absence->images; image < absence->images + absence->count; image++) {
    uint32_t slot;
    dated += image->date != TW_NO_DATE;
    if (tw_pool_find(pool, image->id, &slot) &&
        !(tw_pool_reserve_column(pool, slot, TW_REMAINDER_COLUMN) &&
          tw_pool_reserve_column(pool, slot, TW_SERIAL_COLUMN) &&
          (image->date == TW_NO_DATE || tw_pool_reserve_column(pool, slot, TW_DATE_COLUMN))))
      return false;
  }
  return tw_heap_reserve(&replay->line.dates, dated) &&
         tw_heap_reserve(&replay->line.queue.heap, (uint32_t)absence->count - dated);
}

static void arm_image(tw_scheduler *scheduler, tw_replay *replay, tw_time saved,
                      const tw_image *image) {
  uint32_t slot;
  tw_clock clock;
  tw_node *node = find_image(scheduler, image, saved, &slot, &clock);
  if (!node)
    return;
  node->flags = (uint8_t)((node->flags & ~TW_KEPT) | (image->paused ? TW_PAUSED : 0) |
                          (image->date == TW_NO_DATE ? 0 : TW_DATED));
  tw_count(scheduler, node, slot, 1);
  tw_exact left = tw_image_left(image);
  if (image->date != TW_NO_DATE) {
    clock.now = replay->now;
    tw_pool_dated(&scheduler->pool, slot)->date = image->date;
    tw_start_dated(scheduler, &clock, slot);
    if (image->soon && !clock.held) {
      tw_disarm(scheduler, node, slot);
      tw_join(scheduler, clock.line, slot);
    }
  } else if (clock.held) {
    tw_start(scheduler, &clock, slot, left);
  } else {
    node->location = TW_IN_REPLAY;
    node->flags |= image->soon && left.high <= 0 ? TW_AT_ONCE : 0;
    tw_set_deadline(scheduler, &clock, slot, tw_deadline_for(&clock, left), left);
    if (node->flags & TW_AT_ONCE)
      tw_join(scheduler, clock.line, slot);
    else
      tw_enqueue(scheduler, clock.line, node, slot);
  }
}

static tw_status fill_replay(tw_scheduler *scheduler, tw_replay *replay, const tw_absence *absence,
                             tw_part *parts, size_t count) {
  tw_time saved = replay->present - absence->away;
  for (size_t index = 0; index < count; index++) {
    tw_status status = tw_past_add(scheduler, replay, &parts[index], saved);
    if (status != TW_OK)
      return status;
  }
  tw_timeline *line = &replay->line;
  replay->now = first_moment(scheduler, absence, saved);
  tw_timeline_init(line, TW_HEAP, &scheduler->pool, replay->now);
  line->date = tw_date_at(&scheduler->line, replay->began);
  line->since = replay->present;
  line->tied = line->has_serials = true;
  if (!reserve_replay(scheduler, replay, absence) ||
      !tw_groups_restore(scheduler, replay->began, parts, count))
    return TW_NO_MEMORY;
  for (size_t index = 0; index < absence->count; index++)
    arm_image(scheduler, replay, saved, &absence->images[index]);
  line->round_serial = scheduler->serial;
  line->reached = tw_date_at(line, line->round);
  return TW_OK;
}

tw_status tw_replay_begin_parts(tw_scheduler *scheduler, tw_time now, const tw_absence *absence,
                                tw_part *parts, size_t count) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  tw_replay *replay = tw_allocate(&scheduler->memory, sizeof *replay);
  if (!replay)
    return TW_NO_MEMORY;
  tw_time began = tw_clamp(scheduler, now);
  tw_time saved = (began - absence->away) / TW_MILLISECOND * TW_MILLISECOND + absence->phase;
  *replay = (tw_replay){
      .present = saved + absence->away, .began = began, .settled = began, .active = true};
  tw_timeline_init(&replay->line, TW_HEAP, &scheduler->pool, saved);
  tw_status status = fill_replay(scheduler, replay, absence, parts, count);
  if (status != TW_OK)
    free_replay(scheduler, replay, true);
  return status;
}

tw_status tw_replay_begin(tw_scheduler *scheduler, tw_time now, tw_group *group,
                          const tw_absence *absence) {
  return tw_replay_begin_parts(scheduler, now, absence,
                               &(tw_part){group, absence->speed, absence->paused}, 1);
}

tw_status tw_replay_adopt(tw_scheduler *scheduler, tw_group *group) {
  tw_replay *replay = replay_of(scheduler, group->parent);
  tw_part part = tw_group_state(scheduler, group);
  return replay ? tw_past_add(scheduler, replay, &part, replay->now) : TW_NONE;
}

tw_group *tw_replay_top(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay *replay = replay_of(scheduler, group);
  return replay ? replay->pasts->group : NULL;
}

/* ---- Stepping ---- */

/* Begins the next round that may have a call. TW_NONE if the replay has reached the present. The
 * last round takes the dates of the millisecond in progress, and is the only one if there is no
 * whole millisecond to step to. */
static tw_status step_replay(tw_scheduler *scheduler, tw_replay *replay) {
  tw_timeline *line = &replay->line;
  tw_tick first = line->tick + 1;
  tw_tick last = replay->present / TW_MILLISECOND;
  tw_time now = replay->present;
  if (first <= last) {
    tw_tick due = tw_round_earliest(scheduler, line);
    now = (due < first ? first : due > last ? last : due) * TW_MILLISECOND;
  } else if (replay->has_begun_round && line->reached >= line->date) {
    return TW_NONE;
  } else {
    line->overdue = line->date;
  }
  tw_status status = tw_round_begin(scheduler, line, now);
  if (status == TW_OK) {
    replay->now = now;
    replay->has_begun_round = true;
  }
  return status;
}

tw_status tw_replay_next(tw_scheduler *scheduler, tw_group *group, tw_call *call) {
  if (scheduler->pool.closed)
    return TW_NONE;
  tw_replay *replay = replay_of(scheduler, group);
  uint32_t slot;
  tw_status status;
  while ((status = tw_round_front(scheduler, &replay->line, &slot)) == TW_NONE)
    if ((status = step_replay(scheduler, replay)) != TW_OK)
      return status;
  if (status != TW_OK || !call)
    return status;
  uint64_t max_late_ms = scheduler->max_late_ms; /* an absence is no fault of the triggers' */
  uint64_t missed = scheduler->missed;
  status = tw_round_next(scheduler, &replay->line, call);
  scheduler->max_late_ms = max_late_ms;
  scheduler->missed = missed;
  return status;
}

void tw_replay_set_active(tw_scheduler *scheduler, tw_group *group, bool active) {
  tw_replay *replay = replay_of(scheduler, group);
  if (replay)
    replay->active = active;
}

bool tw_replay_is_active(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay *replay = replay_of(scheduler, group);
  return replay && replay->active;
}

tw_date tw_replay_date(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay *replay = replay_of(scheduler, group);
  return tw_date_at(&replay->line, replay->line.round);
}

/* ---- Ending ---- */

static void return_dated(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot,
                         bool was_due) {
  tw_clock holding = *clock;
  holding.held = true;
  bool has_room = tw_reserve_dated(scheduler, clock, slot);
  tw_start_dated(scheduler, has_room ? clock : &holding, slot);
  if (!has_room)
    tw_join(scheduler, clock->line, slot);
  else if (was_due && !clock->held) /* so that a second save does not take it for a new one */
    tw_pool_node(&scheduler->pool, slot)->deadline = 0;
}

/* Moves a timer to the scheduler's timeline. With no memory to queue it, the next round does so. */
static void return_timer(tw_scheduler *scheduler, const tw_replay *replay, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_clock past = tw_clock_of(scheduler, 0, slot);
  past.now = replay->present;
  bool soon = node->state == TW_JOINING && node->flags & TW_AT_ONCE;
  tw_disarm(scheduler, node, slot);
  node->location = 0;
  if (!tw_node_pending(node))
    return;
  tw_clock clock = tw_clock_of(scheduler, replay->settled, slot);
  if (tw_date_of(&scheduler->pool, node, slot) != TW_NO_DATE) {
    return_dated(scheduler, &clock, slot, !soon);
    return;
  }
  tw_exact left = tw_time_to_next_call(scheduler, &past, slot);
  left = tw_exact_subtract(left,
                           tw_past_of(scheduler, tw_group_of(&scheduler->pool, node, slot))->lived);
  if (clock.held || (node->state == TW_HELD && left.high <= 0)) {
    tw_start(scheduler, &clock, slot, left);
    return;
  }
  tw_set_deadline(scheduler, &clock, slot, tw_deadline_for(&clock, left), left);
  if (!soon && tw_queue_reserve(&clock.line->queue, tw_node_due(node)))
    tw_enqueue(scheduler, clock.line, node, slot);
  else
    tw_join(scheduler, clock.line, slot);
}

void tw_replay_end(tw_scheduler *scheduler, tw_group *group) {
  if (scheduler->pool.closed)
    return;
  tw_replay *replay = replay_of(scheduler, group);
  replay->active = false;
  tw_timeline *line = &replay->line;
  /* A round at the end of time gives them all in their order. */
  line->tick = TW_LAST_DEADLINE / TW_MILLISECOND;
  line->reached = TW_MAX_DATE;
  line->round_serial = TW_NEVER;
  for (uint32_t slot; tw_round_front(scheduler, line, &slot) == TW_OK;)
    return_timer(scheduler, replay, slot);
  while (line->joining.first != TW_NO_SLOT)
    return_timer(scheduler, replay, line->joining.first);
  for (const tw_past *past = replay->pasts; past; past = past->next)
    for (uint32_t slot = past->group->timers.first; slot != TW_NO_SLOT;
         slot = tw_member_links(&scheduler->pool, slot)->next)
      if (tw_pool_node(&scheduler->pool, slot)->location == TW_IN_REPLAY)
        return_timer(scheduler, replay, slot);
  free_replay(scheduler, replay, true);
}

void tw_replays_close(tw_scheduler *scheduler) {
  size_t bucket = 0;
  for (tw_replay *replay; (replay = tw_any_replay(scheduler, &bucket));)
    free_replay(scheduler, replay, false);
}
