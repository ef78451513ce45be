#include "timers.h"

enum { MICROSECOND = 1000 };

static bool valid(tw_date date) { return date >= 0 && date <= TW_MAX_DATE; }

tw_date tw_get_date(const tw_scheduler *scheduler, tw_time now) {
  const tw_calendar *calendar = &scheduler->calendar;
  int64_t elapsed = (int64_t)tw_clamp(scheduler, now) - (int64_t)calendar->since;
  return calendar->date + (calendar->tied ? elapsed / MICROSECOND : 0);
}

/* When the clock brings `date`, and at least `now`. TW_NEVER if it does not, or never gets there.
 */
static tw_time deadline_of(const tw_calendar *calendar, tw_time now, tw_date date) {
  tw_date ahead = date - calendar->date;
  if (!calendar->tied || ahead > (tw_date)((TW_MAX_TIME - calendar->since) / MICROSECOND))
    return TW_NEVER;
  tw_time deadline = ahead < 0 ? 0 : calendar->since + (tw_time)ahead * MICROSECOND;
  return deadline > now ? deadline : now;
}

bool tw_dated_reserve(tw_scheduler *scheduler, tw_time now, tw_date date) {
  tw_time deadline = deadline_of(&scheduler->calendar, now, date);
  return deadline == TW_NEVER ? tw_heap_reserve(&scheduler->calendar.waiting, 1)
                              : tw_reserve(scheduler, deadline);
}

static void wait_for_date(tw_scheduler *scheduler, uint32_t slot) {
  const tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_pool_node(&scheduler->pool, slot)->state = TW_WAITING;
  tw_heap_insert(&scheduler->calendar.waiting,
                 (tw_heap_entry){(uint64_t)dated->date, dated->turn, slot});
}

void tw_dated_start(tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_dated *dated = tw_pool_dated(&scheduler->pool, slot);
  tw_time deadline = deadline_of(&scheduler->calendar, now, dated->date);
  dated->turn = scheduler->calendar.waiting.turns++;
  if (tw_is_held(scheduler, node, slot))
    node->state = TW_HELD;
  else if (deadline == TW_NEVER)
    wait_for_date(scheduler, slot);
  else
    tw_arm(scheduler, node, slot, now, deadline - now);
}

/* The reservations have been made. */
static void move_to_date(tw_scheduler *scheduler, tw_time now, uint32_t slot, tw_date date) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (!tw_node_pending(node))
    tw_count(scheduler, node, slot, 1);
  tw_disarm(scheduler, node, slot);
  tw_pool_dated(&scheduler->pool, slot)->date = date;
  tw_dated_start(scheduler, now, slot);
}

tw_status tw_add_at(tw_scheduler *scheduler, tw_time now, tw_date date, const tw_options *options,
                    tw_id *id) {
  tw_options idle = options ? *options : (tw_options){0};
  if (!valid(date) || idle.kept)
    return TW_INVALID;
  idle.kept = true;
  now = tw_clamp(scheduler, now);
  uint32_t slot;
  tw_status status = tw_next_slot(scheduler, &slot);
  if (status != TW_OK)
    return status;
  if (!tw_dated_reserve(scheduler, now, date) ||
      !tw_pool_reserve_column(&scheduler->pool, slot, TW_DATE_COLUMN))
    return TW_NO_MEMORY;
  status = tw_add(scheduler, now, 0, &idle, id);
  if (status != TW_OK)
    return status;
  tw_pool_node(&scheduler->pool, slot)->flags ^= TW_KEPT | TW_DATED;
  scheduler->calendar.used = true;
  move_to_date(scheduler, now, slot, date);
  return TW_OK;
}

tw_status tw_reset_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node)
    return TW_NONE;
  if (!valid(date) || !(node->flags & TW_DATED))
    return TW_INVALID;
  now = tw_clamp(scheduler, now);
  if (!tw_dated_reserve(scheduler, now, date))
    return TW_NO_MEMORY;
  move_to_date(scheduler, now, slot, date);
  return TW_OK;
}

/* The first dated timer in the ordinary queue at or after `slot`, or TW_NO_SLOT. */
static uint32_t scan_queued(const tw_pool *pool, uint32_t slot) {
  for (; (slot = tw_pool_scan(pool, slot)) != TW_NO_SLOT; slot++) {
    const tw_node *node = tw_pool_node(pool, slot);
    if (node->flags & TW_DATED && (node->state == TW_QUEUED || node->state == TW_JOINING))
      break;
  }
  return slot;
}

/* Takes every dated timer back to the heap, which sorts them by date and then by arming. */
static bool recall(tw_scheduler *scheduler) {
  const tw_pool *pool = &scheduler->pool;
  uint32_t count = 0;
  for (uint32_t slot = 0; (slot = scan_queued(pool, slot)) != TW_NO_SLOT; slot++)
    count++;
  if (!tw_heap_reserve(&scheduler->calendar.waiting, count))
    return false;
  for (uint32_t slot = 0; (slot = scan_queued(pool, slot)) != TW_NO_SLOT; slot++) {
    tw_disarm(scheduler, tw_pool_node(pool, slot), slot);
    wait_for_date(scheduler, slot);
  }
  return true;
}

/* What memory does not allow stays in the heap, and arrives from there in time. */
static void queue_waiting(tw_scheduler *scheduler, tw_time now) {
  tw_calendar *calendar = &scheduler->calendar;
  while (calendar->waiting.count > 0) {
    tw_heap_entry first = calendar->waiting.entries[0];
    tw_time deadline = deadline_of(calendar, now, (tw_date)first.key);
    if (deadline == TW_NEVER || !tw_reserve(scheduler, deadline))
      return;
    move_to_date(scheduler, now, first.slot, (tw_date)first.key);
  }
}

tw_status tw_set_date(tw_scheduler *scheduler, tw_time now, tw_date date, bool tied) {
  tw_calendar *calendar = &scheduler->calendar;
  if (!valid(date))
    return TW_INVALID;
  if (calendar->used && (tied || calendar->tied) && !recall(scheduler))
    return TW_NO_MEMORY;
  calendar->date = date;
  calendar->since = tw_clamp(scheduler, now);
  calendar->tied = tied;
  queue_waiting(scheduler, calendar->since);
  return TW_OK;
}

/* Each is queued as overdue by as much as its date is, but not behind the last round. */
bool tw_dates_arrive(tw_scheduler *scheduler, tw_time now) {
  tw_heap *waiting = &scheduler->calendar.waiting;
  tw_date date = tw_get_date(scheduler, now);
  while (waiting->count > 0 && (tw_date)waiting->entries[0].key <= date) {
    tw_heap_entry first = waiting->entries[0];
    tw_node *node = tw_pool_node(&scheduler->pool, first.slot);
    uint64_t late = (uint64_t)date - first.key;
    if (!tw_reserve(scheduler, now))
      return false;
    tw_heap_remove(waiting, node);
    node->deadline =
        late < (now - scheduler->round) / MICROSECOND ? now - late * MICROSECOND : scheduler->round;
    node->flags |= TW_AT_ONCE;
    node->state = TW_QUEUED;
    tw_queue_insert(&scheduler->queue, node, first.slot, tw_node_due(node));
  }
  return true;
}

tw_date tw_next_date(const tw_scheduler *scheduler) {
  const tw_heap *waiting = &scheduler->calendar.waiting;
  return waiting->count > 0 ? (tw_date)waiting->entries[0].key : TW_NO_DATE;
}
