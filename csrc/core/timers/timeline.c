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
 * millisecond run in the order of arming. They are in different structures, so each dated timer
 * takes a serial number, and each countdown notes the serial that comes next. */
#include "timers.h"

void tw_timeline_init(tw_timeline *line, tw_queue_kind kind, const tw_pool *pool, tw_time now) {
  *line = (tw_timeline){.round = now - now % TW_MILLISECOND,
                        .tick = now / TW_MILLISECOND,
                        .dates.pool = pool,
                        .reached = TW_NO_DATE,
                        .overdue = TW_NO_DATE,
                        .joining = TW_EMPTY_CHAIN,
                        .since = now};
  tw_queue_init(&line->queue, kind, pool, now / TW_MILLISECOND);
}

void tw_timeline_close(tw_timeline *line) {
  tw_queue_close(&line->queue);
  tw_heap_close(&line->dates);
  line->joining = TW_EMPTY_CHAIN;
}

/* ---- Clocks ---- */

static tw_clock clock_in(const tw_scheduler *scheduler, tw_time now, const tw_group *group,
                         unsigned flags, const tw_past *past) {
  tw_clock clock = {.line = (tw_timeline *)&scheduler->line, .now = now, .speed = 1};
  if (past)
    clock = (tw_clock){&past->replay->line, past->replay->now, tw_past_speed(past),
                       tw_past_is_held(past), past->replay};
  else if (group && group->flags & TW_GROUP_SCALED)
    clock.speed = tw_tree_speed(group);
  clock.held |= flags & TW_PAUSED || (!past && group && group->flags & TW_GROUP_HELD);
  if (flags & TW_DATED)
    clock.speed = 1;
  return clock;
}

tw_clock tw_clock_of(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  const tw_group *group = tw_group_of(&scheduler->pool, node, slot);
  return clock_in(scheduler, now, group, node->flags,
                  node->location == TW_IN_REPLAY ? tw_past_of(scheduler, group) : NULL);
}

tw_clock tw_clock_for_arming(const tw_scheduler *scheduler, tw_time now, const tw_group *group,
                             unsigned flags) {
  const tw_past *past = tw_past_of(scheduler, group);
  return clock_in(scheduler, now, group, flags, past && past->replay->active ? past : NULL);
}

void tw_clock_to_present(tw_clock *clock, tw_time now) {
  if (clock->replay)
    clock->now =
        clock->replay->present + (now > clock->replay->began ? now - clock->replay->began : 0);
}

tw_clock tw_clock_as_seen(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  tw_clock clock = tw_clock_of(scheduler, now, slot);
  if (clock.replay && !clock.replay->active)
    tw_clock_to_present(&clock, now);
  return clock;
}

/* ---- Dates and deadlines ---- */

tw_date tw_date_at(const tw_timeline *line, tw_time now) {
  if (!line->tied)
    return line->date;
  if (now >= line->since)
    return line->date + (tw_date)((now - line->since) / TW_MICROSECOND);
  return line->date - (tw_date)((line->since - now + TW_MICROSECOND - 1) / TW_MICROSECOND);
}

tw_time tw_time_of(const tw_timeline *line, tw_date date) {
  if (date < line->date) {
    uint64_t behind = (uint64_t)(line->date - date);
    return behind < line->since / TW_MICROSECOND ? line->since - behind * TW_MICROSECOND : 0;
  }
  uint64_t ahead = (uint64_t)(date - line->date);
  bool in_range = ahead < (TW_LAST_DEADLINE - line->since) / TW_MICROSECOND;
  return in_range ? line->since + ahead * TW_MICROSECOND : TW_LAST_DEADLINE;
}

static tw_exact own_time_until(const tw_clock *clock, tw_time deadline) {
  tw_exact span = tw_exact_subtract(tw_exact_of(deadline), tw_exact_of(clock->now));
  return tw_exact_multiply(span, clock->speed);
}

tw_exact tw_time_left(const tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_exact left =
      node->state == TW_HELD ? tw_exact_of(node->deadline) : own_time_until(clock, node->deadline);
  return node->scaled ? tw_exact_add(left, *tw_pool_remainder(&scheduler->pool, slot)) : left;
}

/* Rounded down, but a timer with any time left is not due yet. */
tw_time tw_deadline_for(const tw_clock *clock, tw_exact left) {
  tw_exact deadline = tw_exact_add(tw_exact_of(clock->now), tw_exact_divide(left, clock->speed));
  tw_time whole = tw_exact_floor(deadline, TW_LAST_DEADLINE);
  return left.high > 0 && whole <= clock->now ? clock->now + 1 : whole;
}

static void set_remainder(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot,
                          tw_exact rest) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  bool has_column = tw_pool_page(&scheduler->pool, slot)->columns[TW_REMAINDER_COLUMN] != NULL;
  node->scaled = clock->speed != 1 || clock->replay != NULL || (has_column && rest.high != 0);
  if (node->scaled)
    *tw_pool_remainder(&scheduler->pool, slot) = rest;
}

void tw_set_deadline(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot,
                     tw_time deadline, tw_exact left) {
  tw_pool_node(&scheduler->pool, slot)->deadline = deadline;
  set_remainder(scheduler, clock, slot, tw_exact_subtract(left, own_time_until(clock, deadline)));
}

/* ---- Arming ---- */

/* With no memory for the serial, the timer counts as older than every dated one. */
static TW_COLD void note_serial(tw_scheduler *scheduler, uint32_t slot) {
  if (tw_pool_reserve_column(&scheduler->pool, slot, TW_SERIAL_COLUMN))
    *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_SERIAL_COLUMN) = scheduler->serial;
}

uint64_t tw_serial_of(const tw_scheduler *scheduler, const tw_timeline *line, uint32_t slot) {
  bool noted = line->tied && line->has_serials &&
               tw_pool_page(&scheduler->pool, slot)->columns[TW_SERIAL_COLUMN];
  return noted ? *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_SERIAL_COLUMN) : 0;
}

/* Serials that replays have left behind would be taken for this timeline's. */
static void start_noting_serials(tw_scheduler *scheduler) {
  const tw_pool *pool = &scheduler->pool;
  scheduler->line.has_serials = true;
  for (uint32_t number = 0; number < pool->page_count; number++) {
    uint64_t *serials = pool->pages[number].columns[TW_SERIAL_COLUMN];
    for (uint32_t offset = 0; serials && offset < pool->pages[number].capacity; offset++)
      if (pool->pages[number].nodes[offset].location != TW_IN_REPLAY)
        serials[offset] = 0;
  }
}

TW_HOT void tw_enqueue(tw_scheduler *scheduler, tw_timeline *line, tw_node *node, uint32_t slot) {
  node->state = TW_QUEUED;
  tw_queue_insert(&line->queue, node, slot, tw_node_due(node));
  if (line->has_serials)
    note_serial(scheduler, slot);
}

void tw_join(tw_scheduler *scheduler, tw_timeline *line, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (line->joining.first == TW_NO_SLOT)
    line->joining_hint = TW_NEVER;
  else if (tw_node_due(node) < tw_node_due(tw_pool_node(&scheduler->pool, line->joining.last)) &&
           tw_node_due(node) < line->joining_hint)
    line->joining_hint = tw_node_due(node);
  node->state = TW_JOINING;
  tw_chain_append(&line->joining, &scheduler->pool, tw_joining_links, slot);
  /* Only lists and saves need this number, so they alone suffer if there is no memory for it. */
  if (tw_pool_reserve_column(&scheduler->pool, slot, TW_ARRIVAL_COLUMN))
    *TW_ENTRY(uint64_t, &scheduler->pool, slot, TW_ARRIVAL_COLUMN) = line->queue.arrivals++;
  if (line->has_serials)
    note_serial(scheduler, slot);
}

void tw_await_date(tw_scheduler *scheduler, tw_timeline *line, uint32_t slot) {
  const tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_pool_node(&scheduler->pool, slot)->state = TW_WAITING;
  tw_heap_insert(&line->dates, (tw_heap_entry){(uint64_t)dated->date, dated->serial, slot});
}

bool tw_reserve_start(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot,
                      tw_exact left) {
  if ((clock->speed != 1 || clock->replay) &&
      !tw_pool_reserve_column(&scheduler->pool, slot, TW_REMAINDER_COLUMN))
    return false;
  return clock->held || left.high <= 0 ||
         tw_queue_reserve(&clock->line->queue, tw_tick_after(tw_deadline_for(clock, left)));
}

void tw_start(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot, tw_exact left) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  node->location = clock->replay ? TW_IN_REPLAY : 0;
  node->flags &= (uint8_t)~TW_AT_ONCE;
  left = left.high > 0 ? left : (tw_exact){0, 0};
  if (clock->held) {
    node->state = TW_HELD;
    node->deadline = tw_exact_floor(left, TW_LAST_DEADLINE);
    set_remainder(scheduler, clock, slot, tw_exact_subtract(left, tw_exact_of(node->deadline)));
    return;
  }
  tw_set_deadline(scheduler, clock, slot, tw_deadline_for(clock, left), left);
  if (left.high > 0) {
    tw_enqueue(scheduler, clock->line, node, slot);
  } else {
    node->flags |= TW_AT_ONCE;
    tw_join(scheduler, clock->line, slot);
  }
}

/* In a replay, a periodic one will need its remainder after its first call. */
bool tw_reserve_dated(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot) {
  tw_pool *pool = &scheduler->pool;
  return tw_pool_reserve_column(pool, slot, TW_DATE_COLUMN) &&
         (!clock->replay || tw_pool_reserve_column(pool, slot, TW_REMAINDER_COLUMN)) &&
         (clock->held || tw_heap_reserve(&clock->line->dates, 1));
}

void tw_start_dated(tw_scheduler *scheduler, const tw_clock *clock, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_timeline *line = clock->line;
  if (line->tied && !line->has_serials)
    start_noting_serials(scheduler);
  dated->serial = scheduler->serial++;
  node->location = clock->replay ? TW_IN_REPLAY : 0;
  node->deadline = clock->now;
  node->flags |= TW_AT_ONCE;
  node->scaled = false;
  node->state = TW_HELD;
  if (clock->held)
    return;
  if (dated->date > line->overdue && dated->date <= tw_date_at(line, clock->now))
    line->overdue = dated->date;
  tw_await_date(scheduler, line, slot);
}

static TW_COLD void disarm_anywhere(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  tw_timeline *line = tw_clock_of(scheduler, 0, slot).line;
  if (node->state == TW_QUEUED)
    tw_heap_remove(&line->queue.heap, node);
  else if (node->state == TW_JOINING)
    tw_chain_remove(&line->joining, &scheduler->pool, tw_joining_links, slot);
  else if (node->state == TW_WAITING)
    tw_heap_remove(&line->dates, node);
}

TW_HOT void tw_disarm(tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  if (node->state == TW_QUEUED && node->location != TW_IN_REPLAY)
    tw_queue_remove(&scheduler->line.queue, node);
  else if (node->state != TW_IDLE)
    disarm_anywhere(scheduler, node, slot);
}

/* ---- Setting the date ---- */

tw_date tw_get_date(const tw_scheduler *scheduler, tw_time now) {
  return tw_date_at(&scheduler->line, tw_clamp(scheduler, now));
}

tw_status tw_set_date(tw_scheduler *scheduler, tw_time now, tw_date date, bool tied) {
  tw_timeline *line = &scheduler->line;
  if (date < 0 || date > TW_MAX_DATE)
    return TW_INVALID;
  line->date = line->overdue = date;
  line->since = tw_clamp(scheduler, now);
  line->reached = date < line->reached ? date : line->reached;
  line->tied = tied;
  if (tied)
    line->late_from = line->since;
  if (tied && !line->has_serials && tw_uses_dates(scheduler))
    start_noting_serials(scheduler);
  return TW_OK;
}

TW_HOT bool tw_uses_dates(const tw_scheduler *scheduler) { return scheduler->serial > 0; }
bool tw_date_is_tied(const tw_scheduler *scheduler) { return scheduler->line.tied; }
