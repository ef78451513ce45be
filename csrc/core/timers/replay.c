/* Saving a group's timers, and running what fell due while they were away.
 *
 * A replay is a second timeline, which starts in the past and is stepped as a caller would step the
 * scheduler's: a round at each whole millisecond that has a call. The same code arms and hands out
 * timers on both, so the calls come as they would have come. Its milliseconds are those of the
 * scheduler that saved, which keeps ties together; they are shifted to this one's at the end. */
#include "timers.h"

static tw_exact exact_of_signed(int64_t whole, double fraction) {
  tw_exact size = tw_exact_of(whole < 0 ? 0 - (uint64_t)whole : (uint64_t)whole);
  return tw_exact_add((tw_exact){fraction, 0},
                      whole < 0 ? (tw_exact){-size.high, -size.low} : size);
}

/* ---- Saving ---- */

static void capture_time_left(tw_exact left, tw_image *image) {
  tw_exact most = tw_exact_of(TW_MAX_DELAY);
  tw_exact shifted = tw_exact_add(left, most);
  uint64_t whole = tw_exact_floor(shifted, 2 * TW_MAX_DELAY);
  double fraction = tw_exact_subtract(shifted, tw_exact_of(whole)).high;
  image->left = (int64_t)whole - (int64_t)TW_MAX_DELAY;
  image->fraction = fraction > 0 && fraction <= 1 ? fraction : 0;
}

static void capture_timer(const tw_scheduler *scheduler, tw_time now, uint32_t slot,
                          tw_image *image) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_clock clock = tw_clock_of(scheduler, now, slot);
  if (clock.replays) {
    const tw_replay *replay =
        tw_replay_of(scheduler, tw_pool_member(&scheduler->pool, slot)->group);
    clock.now = replay->present + (now - replay->began);
  }
  *image = (tw_image){.id = image->id,
                      .date = tw_date_of(&scheduler->pool, node, slot),
                      .soon = node->state == TW_JOINING && node->flags & TW_AT_ONCE,
                      .paused = node->flags & TW_PAUSED};
  if (image->date == TW_NO_DATE)
    capture_time_left(tw_time_left(scheduler, &clock, slot), image);
  else if (node->state == TW_WAITING && tw_time_of(clock.line, image->date) <= node->deadline)
    image->soon = tw_pool_dated(&scheduler->pool, slot)->serial >= clock.line->round_serial;
}

void tw_capture(const tw_scheduler *scheduler, tw_time now, tw_image *images, tw_entry *places,
                size_t count) {
  tw_landmark landmark = {.slot = TW_NO_SLOT};
  now = tw_clamp(scheduler, now);
  for (size_t index = 0; index < count; index++) {
    uint32_t slot = tw_pool_slot(&scheduler->pool, images[index].id);
    capture_timer(scheduler, now, slot, &images[index]);
    places[index] = tw_place_of(scheduler, now, slot, &landmark);
    places[index].id = index;
  }
}

/* A countdown's deadline, if the save was at `saved`. */
static tw_time deadline_in(const tw_absence *absence, tw_time saved, const tw_image *image) {
  tw_clock clock = {.now = saved, .speed = absence->speed};
  return tw_deadline_for(&clock, exact_of_signed(image->left, image->fraction));
}

tw_date tw_absence_first_call(const tw_absence *absence) {
  tw_timeline line = {.date = absence->date, .since = TW_ORIGIN + absence->phase};
  tw_date first = TW_NO_DATE;
  for (size_t index = 0; index < absence->count && !absence->paused; index++) {
    const tw_image *image = &absence->images[index];
    tw_date date = image->date;
    if (date == TW_NO_DATE) {
      tw_time due = tw_tick_after(deadline_in(absence, line.since, image)) * TW_MILLISECOND;
      tw_time wait = image->soon || due < line.since ? 0 : due - line.since;
      date = line.date + (tw_date)((wait + TW_MICROSECOND - 1) / TW_MICROSECOND);
    }
    if (!image->paused && (first == TW_NO_DATE || date < first))
      first = date;
  }
  return first;
}

/* ---- Beginning ---- */

static void free_replay(tw_scheduler *scheduler, tw_replay *replay) {
  tw_timeline_close(&replay->line);
  tw_deallocate(&scheduler->memory, replay, sizeof *replay);
}

/* Where the replay starts: at the save, or before it if calls were overdue then. */
static tw_time first_moment(const tw_absence *absence, tw_time saved) {
  tw_timeline line = {.date = absence->date, .since = saved};
  tw_time first = saved;
  for (const tw_image *image = absence->images; image < absence->images + absence->count; image++) {
    if (image->paused || image->soon || absence->paused)
      continue;
    tw_time due = image->date == TW_NO_DATE ? deadline_in(absence, saved, image)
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

/* Gives the group its saved speed and pause, or neither. Of the second step only a resume can fail;
 * the group is then still paused, so putting its speed back needs no memory. */
static bool restore_speed_and_pause(tw_scheduler *scheduler, tw_time reading, tw_group *group,
                                    const tw_absence *absence) {
  double speed = group->speed;
  if (tw_group_set_speed(scheduler, reading, group, absence->speed) != TW_OK)
    return false;
  if (tw_group_set_paused(scheduler, reading, group, absence->paused) != TW_NO_MEMORY)
    return true;
  tw_group_set_speed(scheduler, reading, group, speed);
  return false;
}

static void arm_image(tw_scheduler *scheduler, tw_replay *replay, tw_time saved,
                      const tw_image *image) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, image->id, &slot);
  if (!node || tw_node_pending(node))
    return;
  node->flags = (uint8_t)((node->flags & ~TW_KEPT) | (image->paused ? TW_PAUSED : 0) |
                          (image->date == TW_NO_DATE ? 0 : TW_DATED));
  tw_count(scheduler, node, slot, 1);
  tw_clock clock = tw_clock_for_arming(scheduler, 0, replay->group, node->flags);
  tw_exact left = exact_of_signed(image->left, image->fraction);
  if (image->date != TW_NO_DATE) {
    tw_pool_dated(&scheduler->pool, slot)->date = image->date;
    tw_start_dated(scheduler, &clock, slot);
    if (image->soon && !clock.held) {
      tw_disarm(scheduler, node, slot);
      tw_join(scheduler, clock.line, slot);
    }
    return;
  }
  clock.now = saved;
  if (clock.held || image->soon) {
    tw_start(scheduler, &clock, slot, left);
    return;
  }
  node->location = TW_IN_REPLAY;
  tw_set_deadline(scheduler, &clock, slot, tw_deadline_for(&clock, left), left);
  tw_enqueue(scheduler, clock.line, node, slot);
}

tw_status tw_replay_begin(tw_scheduler *scheduler, tw_time now, tw_group *group,
                          const tw_absence *absence) {
  if (scheduler->pool.closed || group->flags & TW_GROUP_REPLAYS)
    return scheduler->pool.closed ? TW_CLOSED : TW_INVALID;
  tw_replay *replay = tw_allocate(&scheduler->memory, sizeof *replay);
  if (!replay)
    return TW_NO_MEMORY;
  tw_time began = tw_clamp(scheduler, now);
  tw_time saved = (began - absence->away) / TW_MILLISECOND * TW_MILLISECOND + absence->phase;
  *replay = (tw_replay){.next = scheduler->replays,
                        .group = group,
                        .now = first_moment(absence, saved),
                        .present = saved + absence->away,
                        .began = began,
                        .active = true};
  tw_timeline *line = &replay->line;
  tw_timeline_init(line, TW_HEAP, &scheduler->pool, replay->now);
  line->date = tw_date_at(&scheduler->line, began);
  line->since = replay->present;
  line->tied = line->has_serials = true;
  if (!reserve_replay(scheduler, replay, absence) ||
      !restore_speed_and_pause(scheduler, now, group, absence)) {
    free_replay(scheduler, replay);
    return TW_NO_MEMORY;
  }
  scheduler->replays = replay;
  group->flags |= TW_GROUP_REPLAYS;
  for (size_t index = 0; index < absence->count; index++)
    arm_image(scheduler, replay, saved, &absence->images[index]);
  line->round_serial = scheduler->serial;
  line->reached = tw_date_at(line, line->round);
  return TW_OK;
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
  tw_replay *replay = tw_replay_of(scheduler, group);
  uint32_t slot;
  tw_status status;
  while ((status = tw_round_front(scheduler, &replay->line, &slot)) == TW_NONE)
    if ((status = step_replay(scheduler, replay)) != TW_OK)
      return status;
  if (status != TW_OK || !call)
    return status;
  uint64_t max_late_ms = scheduler->max_late_ms; /* an absence is no fault of the triggers' */
  status = tw_round_next(scheduler, &replay->line, call);
  scheduler->max_late_ms = max_late_ms;
  return status;
}

static tw_replay *unlink_replay(tw_scheduler *scheduler, const tw_group *group) {
  tw_replay **link = &scheduler->replays;
  while ((*link)->group != group)
    link = &(*link)->next;
  tw_replay *replay = *link;
  *link = replay->next;
  return replay;
}

/* The replay goes to the front of the list, where each call on its timers finds it at once. */
void tw_replay_set_active(tw_scheduler *scheduler, tw_group *group, bool active) {
  if (scheduler->pool.closed)
    return;
  tw_replay *replay = unlink_replay(scheduler, group);
  replay->next = scheduler->replays;
  replay->active = active;
  scheduler->replays = replay;
}

tw_date tw_replay_date(const tw_scheduler *scheduler, const tw_group *group) {
  const tw_replay *replay = tw_replay_of(scheduler, group);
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
  tw_clock clock = tw_clock_of(scheduler, replay->began, slot);
  if (tw_date_of(&scheduler->pool, node, slot) != TW_NO_DATE) {
    return_dated(scheduler, &clock, slot, !soon);
    return;
  }
  tw_exact left = tw_time_to_next_call(scheduler, &past, slot);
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
  tw_replay_set_active(scheduler, group, false);
  tw_replay *replay = scheduler->replays;
  tw_timeline *line = &replay->line;
  /* A round at the end of time gives them all in their order. */
  line->tick = TW_LAST_DEADLINE / TW_MILLISECOND;
  line->reached = TW_MAX_DATE;
  line->round_serial = TW_NEVER;
  for (uint32_t slot; tw_round_front(scheduler, line, &slot) == TW_OK;)
    return_timer(scheduler, replay, slot);
  while (line->joining.first != TW_NO_SLOT)
    return_timer(scheduler, replay, line->joining.first);
  for (uint32_t slot = group->timers.first; slot != TW_NO_SLOT;
       slot = tw_member_links(&scheduler->pool, slot)->next)
    if (tw_pool_node(&scheduler->pool, slot)->location == TW_IN_REPLAY)
      return_timer(scheduler, replay, slot);
  group->flags &= (uint8_t)~TW_GROUP_REPLAYS;
  free_replay(scheduler, unlink_replay(scheduler, group));
}

void tw_replays_close(tw_scheduler *scheduler) {
  while (scheduler->replays)
    free_replay(scheduler, unlink_replay(scheduler, scheduler->replays->group));
}
