/* Where a pending timer waits, and how its own time maps to the clock's.
 *
 *   a timer that        waits in
 *   counts down         the queue, by due tick
 *   has no time left    the joining chain, until the next round begins
 *   has a date          the heap of dates, where a step of the date costs nothing
 *   is paused           nothing: it is held, with its time left
 *
 * Speed. A deadline is always on the clock, in whole nanoseconds. A timer in a group with a speed
 * is "scaled": it also has a remainder, which makes this exact however often the speed changes:
 *
 *   own time left = (deadline - now) * speed + remainder
 *
 * Serials. While the date is tied to the clock, a dated timer and a countdown that are due in one
 * millisecond run in the order of starting. They are in different structures, so each dated timer
 * takes a serial number, and each countdown notes the serial that comes next. */
#include "timers.h"

void tw_timeline_init(tw_timeline *timeline, tw_queue_kind kind, const tw_pool *pool, tw_time now) {
  *timeline = (tw_timeline){.round = now - now % TW_MILLISECOND,
                            .tick = now / TW_MILLISECOND,
                            .dates.pool = pool,
                            .reached = TW_NO_DATE,
                            .overdue = TW_NO_DATE,
                            .joining = TW_EMPTY_CHAIN,
                            .since = now,
                            .date_rate = TW_MICROSECOND};
  tw_queue_init(&timeline->queue, kind, pool, now / TW_MILLISECOND);
}

void tw_timeline_close(tw_timeline *timeline) {
  tw_queue_close(&timeline->queue);
  tw_heap_close(&timeline->dates);
  timeline->joining = TW_EMPTY_CHAIN;
}

/* ---- Clocks ---- */

static tw_timer_clock clock_in(const tw_scheduler *scheduler, tw_time now, const tw_group *group,
                               unsigned flags, bool apart) {
  tw_timer_clock clock = {.timeline = (tw_timeline *)&scheduler->timeline, .now = now, .speed = 1};
  if (apart) {
    clock = tw_clock_apart(scheduler, group);
  } else if (group) {
    clock.speed = group->flags & TW_GROUP_SCALED ? tw_tree_speed(group) : 1;
    clock.held = group->flags & TW_GROUP_HELD;
  }
  clock.held |= (flags & TW_PAUSED) != 0;
  if (flags & TW_DATED)
    clock.speed = 1;
  return clock;
}

tw_timer_clock tw_clock_of(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  return clock_in(scheduler, now, tw_group_of(&scheduler->pool, node, slot),
                  node->flags | (node->parked ? TW_PAUSED : 0U), node->apart);
}

tw_timer_clock tw_clock_for_new(const tw_scheduler *scheduler, tw_time now, const tw_group *group,
                                unsigned flags) {
  return clock_in(scheduler, now, group, flags, group && group->flags & TW_GROUP_APART);
}

/* ---- Dates and deadlines ---- */

tw_date tw_date_at(const tw_timeline *timeline, tw_time now) {
  unsigned rate = timeline->date_rate;
  if (!timeline->tied)
    return timeline->date;
  if (now >= timeline->since)
    return timeline->date + (tw_date)((now - timeline->since) / rate);
  return timeline->date - (tw_date)((timeline->since - now + rate - 1) / rate);
}

static tw_time date_slack(const tw_timeline *timeline) {
  return timeline->has_frames && timeline->tied ? timeline->date_rate - 1U : 0;
}

tw_date tw_date_reached(const tw_timeline *timeline, tw_time now) {
  return tw_date_at(timeline, now + date_slack(timeline));
}

tw_time tw_time_of(const tw_timeline *timeline, tw_date date) {
  unsigned rate = timeline->date_rate;
  tw_time since = timeline->since - date_slack(timeline);
  if (date < timeline->date) {
    uint64_t behind = (uint64_t)(timeline->date - date);
    return behind < since / rate ? since - behind * rate : 0;
  }
  uint64_t ahead = (uint64_t)(date - timeline->date);
  return ahead < (TW_LAST_DEADLINE - since) / rate ? since + ahead * rate : TW_LAST_DEADLINE;
}

/* A date that had passed, or that comes from outside, is due within its millisecond. */
tw_tick tw_tick_of_date(const tw_timeline *timeline, tw_date date) {
  tw_time time = tw_time_of(timeline, date);
  return timeline->tied && (date > timeline->overdue || timeline->has_frames)
             ? tw_tick_after(time)
             : time / TW_MILLISECOND;
}

tw_exact tw_skip_periods(tw_exact left, tw_time period, uint64_t *skipped) {
  *skipped = 0;
  /* One pass is enough unless the count has more digits than a double. */
  for (int pass = 0; pass < 4 && left.high <= 0; pass++) {
    double count = -left.high / (double)period;
    count = count < 0x1p52 ? (double)(int64_t)count + 1 : count * (1 - 0x1p-50);
    left = tw_exact_add(left, tw_exact_multiply(tw_exact_of(period), count));
    *skipped += count < 0x1p53 ? (uint64_t)count : UINT64_C(1) << 53;
  }
  return left;
}

static tw_exact own_time_until(const tw_timer_clock *clock, tw_time deadline) {
  tw_exact span = tw_exact_subtract(tw_exact_of(deadline), tw_exact_of(clock->now));
  return tw_exact_multiply(span, clock->speed);
}

tw_exact tw_time_left(const tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_exact left = node->state == TW_HELD ? tw_exact_of_signed(node->time_left)
                                         : own_time_until(clock, node->deadline);
  if (node->scaled)
    left = tw_exact_add(left, *tw_pool_remainder(&scheduler->pool, slot));
  uint64_t skipped;
  return node->state == TW_SKIPPING ? tw_skip_periods(left, node->period, &skipped) : left;
}

tw_time tw_lateness(const tw_timer_clock *clock, const tw_node *node) {
  if (node->state == TW_HELD)
    return node->time_left < 0 ? (tw_time)-node->time_left : 0;
  tw_time late =
      node->state != TW_SKIPPING && node->deadline < clock->now ? clock->now - node->deadline : 0;
  return late < TW_MAX_DELAY ? late : TW_MAX_DELAY;
}

/* Rounded down, but a timer with any time left is not due yet. */
tw_time tw_deadline_for(const tw_timer_clock *clock, tw_exact left) {
  tw_exact deadline = tw_exact_add(tw_exact_of(clock->now), tw_exact_divide(left, clock->speed));
  /* Thirds and halves of frames often add up to a whole number. The last digit that a save keeps
   * must not decide which side of it they are on. */
  if (clock->timeline && clock->timeline->has_frames)
    deadline = tw_exact_add(deadline, (tw_exact){1.0 / 1024, 0});
  tw_time whole = tw_exact_floor(deadline, TW_LAST_DEADLINE);
  return left.high > 0 && whole <= clock->now ? clock->now + 1 : whole;
}

static void set_remainder(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                          tw_exact remainder) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  bool has_column = tw_pool_page(&scheduler->pool, slot)->columns[TW_REMAINDER_COLUMN] != NULL;
  node->scaled = clock->speed != 1 || (has_column && remainder.high != 0);
  if (node->scaled)
    *tw_pool_remainder(&scheduler->pool, slot) = remainder;
}

void tw_set_deadline(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                     tw_time deadline, tw_exact left) {
  tw_pool_node(&scheduler->pool, slot)->deadline = deadline;
  set_remainder(scheduler, clock, slot, tw_exact_subtract(left, own_time_until(clock, deadline)));
}

/* ---- Starting ---- */

/* With no memory for the serial, the timer counts as older than every dated one. */
static TW_COLD void note_serial(tw_scheduler *scheduler, uint32_t slot) {
  if (tw_pool_reserve_column(&scheduler->pool, slot, TW_SERIAL_COLUMN))
    *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_SERIAL_COLUMN) = scheduler->serial;
}

uint64_t tw_serial_of(const tw_scheduler *scheduler, const tw_timeline *timeline, uint32_t slot) {
  bool noted = timeline->tied && timeline->has_serials &&
               tw_pool_page(&scheduler->pool, slot)->columns[TW_SERIAL_COLUMN];
  return noted ? *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_SERIAL_COLUMN) : 0;
}

/* Serials from other timelines would be taken for this timeline's. */
static void start_noting_serials(tw_scheduler *scheduler) {
  const tw_pool *pool = &scheduler->pool;
  scheduler->timeline.has_serials = true;
  for (uint32_t number = 0; number < pool->page_count; number++) {
    uint64_t *serials = pool->pages[number].columns[TW_SERIAL_COLUMN];
    for (uint32_t offset = 0; serials && offset < pool->pages[number].capacity; offset++)
      if (!pool->pages[number].nodes[offset].apart)
        serials[offset] = 0;
  }
}

TW_HOT void tw_enqueue(tw_scheduler *scheduler, tw_timeline *timeline, tw_node *node,
                       uint32_t slot) {
  tw_queue_insert(&timeline->queue, node, slot, tw_node_due(node));
  node->state = TW_QUEUED;
  if (timeline->has_serials)
    note_serial(scheduler, slot);
}

void tw_join(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (timeline->joining.first == TW_NO_SLOT)
    timeline->joining_hint = TW_NEVER;
  else if (tw_node_due(node) <
               tw_node_due(tw_pool_node(&scheduler->pool, timeline->joining.last)) &&
           tw_node_due(node) < timeline->joining_hint)
    timeline->joining_hint = tw_node_due(node);
  node->state = TW_JOINING;
  tw_chain_append(&timeline->joining, &scheduler->pool, tw_joining_links, slot);
  /* Only lists and saves need this number, so they alone suffer if there is no memory for it. */
  if (tw_pool_reserve_column(&scheduler->pool, slot, TW_ARRIVAL_COLUMN))
    *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_ARRIVAL_COLUMN) = timeline->queue.arrivals++;
  if (timeline->has_serials)
    note_serial(scheduler, slot);
}

void tw_await_date(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t slot) {
  const tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_pool_node(&scheduler->pool, slot)->state = TW_WAITING;
  tw_heap_insert(&timeline->dates, (tw_heap_entry){(uint64_t)dated->date, dated->added, slot});
}

/* A timer that is apart may need its remainder when it comes back, which must not fail. */
bool tw_reserve_start(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                      tw_exact left) {
  if ((clock->speed != 1 || clock->apart) &&
      !tw_pool_reserve_column(&scheduler->pool, slot, TW_REMAINDER_COLUMN))
    return false;
  return clock->held || left.high <= 0 ||
         tw_queue_reserve(&clock->timeline->queue, tw_tick_after(tw_deadline_for(clock, left)));
}

static void hold(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot, int64_t whole,
                 tw_exact left) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  node->state = TW_HELD;
  node->flags &= (uint8_t)~TW_AT_ONCE;
  node->time_left = whole;
  set_remainder(scheduler, clock, slot, tw_exact_subtract(left, tw_exact_of_signed(whole)));
}

void tw_start(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot, tw_exact left) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  node->apart = clock->apart;
  node->flags &= (uint8_t)~TW_AT_ONCE;
  left = left.high > 0 ? left : (tw_exact){0, 0};
  if (clock->held) {
    hold(scheduler, clock, slot, (int64_t)tw_exact_floor(left, INT64_MAX), left);
    return;
  }
  tw_set_deadline(scheduler, clock, slot, tw_deadline_for(clock, left), left);
  if (left.high > 0) {
    tw_enqueue(scheduler, clock->timeline, node, slot);
  } else {
    node->flags |= TW_AT_ONCE;
    tw_join(scheduler, clock->timeline, slot);
  }
}

/* A held timer keeps more than "it is due" only if it owes several calls. */
void tw_start_overdue(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                      tw_exact left, tw_time late) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  node->apart = clock->apart;
  if (clock->held) {
    bool owes_calls = node->flags & TW_CATCHUP && late > 0 && -left.high >= (double)node->period;
    hold(scheduler, clock, slot, owes_calls ? -(int64_t)late : 0,
         owes_calls ? left : (tw_exact){0, 0});
    return;
  }
  tw_set_deadline(scheduler, clock, slot, late < clock->now ? clock->now - late : 0, left);
  if (!(node->flags & TW_AT_ONCE) && tw_queue_reserve(&clock->timeline->queue, tw_node_due(node)))
    tw_enqueue(scheduler, clock->timeline, node, slot);
  else
    tw_join(scheduler, clock->timeline, slot);
}

bool tw_reserve_dated(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  tw_pool *pool = &scheduler->pool;
  return tw_pool_reserve_column(pool, slot, TW_DATE_COLUMN) &&
         (!clock->apart || tw_pool_reserve_column(pool, slot, TW_REMAINDER_COLUMN)) &&
         (clock->held || tw_heap_reserve(&clock->timeline->dates, 1));
}

void tw_start_dated(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_timeline *timeline = clock->timeline;
  if (scheduler->timeline.tied && !scheduler->timeline.has_serials)
    start_noting_serials(scheduler);
  dated->serial = scheduler->serial++;
  node->apart = clock->apart;
  node->started_at = clock->now;
  node->flags |= TW_AT_ONCE;
  node->scaled = false;
  node->state = TW_HELD;
  if (clock->held)
    return;
  node->started_late = dated->date <= tw_date_at(timeline, clock->now);
  if (node->started_late && dated->date > timeline->overdue)
    timeline->overdue = dated->date;
  tw_await_date(scheduler, timeline, slot);
}

static TW_COLD void dequeue_anywhere(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  tw_timeline *timeline = tw_clock_of(scheduler, 0, slot).timeline;
  if (node->state == TW_QUEUED)
    tw_heap_remove(&timeline->queue.heap, node);
  else if (node->state == TW_JOINING)
    tw_chain_remove(&timeline->joining, &scheduler->pool, tw_joining_links, slot);
  else if (node->state == TW_WAITING)
    tw_heap_remove(&timeline->dates, node);
}

TW_HOT void tw_dequeue(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  if (node->state == TW_QUEUED && !node->apart)
    tw_queue_remove(&scheduler->timeline.queue, node);
  else if (node->state != TW_IDLE)
    dequeue_anywhere(scheduler, node, slot);
}

/* ---- Setting the date ---- */

tw_date tw_get_date(const tw_scheduler *scheduler, tw_time now) {
  return tw_date_at(&scheduler->timeline, tw_clamp(scheduler, now));
}

tw_status tw_set_date(tw_scheduler *scheduler, tw_time now, tw_date date, bool tied) {
  tw_timeline *timeline = &scheduler->timeline;
  if (date < 0 || date > TW_MAX_DATE)
    return TW_INVALID;
  timeline->date = timeline->overdue = date;
  timeline->since = tw_clamp(scheduler, now);
  if (timeline->has_frames) /* so that a frame has the same microsecond after a rewind */
    timeline->since -= (timeline->since - TW_ORIGIN) % timeline->date_rate;
  timeline->reached = date < timeline->reached ? date : timeline->reached;
  timeline->tied = tied;
  if (tied)
    timeline->late_from = timeline->since;
  if (tied && !timeline->has_serials && tw_uses_dates(scheduler))
    start_noting_serials(scheduler);
  return TW_OK;
}

TW_HOT bool tw_uses_dates(const tw_scheduler *scheduler) { return scheduler->serial > 0; }
bool tw_date_is_tied(const tw_scheduler *scheduler) { return scheduler->timeline.tied; }
unsigned tw_date_rate(const tw_scheduler *scheduler) { return scheduler->timeline.date_rate; }

void tw_count_frames(tw_scheduler *scheduler, unsigned fps) {
  scheduler->timeline.has_frames = true;
  scheduler->timeline.date_rate = (uint16_t)fps;
}
