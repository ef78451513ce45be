/* Questions about timers, which change nothing. */
#include <stdlib.h>

#include "timers.h"

/* The keys that timers are listed by. The last three are the order in which they will run. */
enum { MS_LEFT, DUE_TICK, STARTED, RANK, ORDER_KEYS };

static uint64_t ms_until_date(const tw_timer_clock *clock, tw_date date) {
  tw_date today = tw_date_at(clock->timeline, clock->now);
  return date > today ? (uint64_t)(date - today + 999) / 1000 : 0;
}

/* A countdown's own time left, or 0 if it is overdue. */
static tw_time whole_time_left(const tw_scheduler *scheduler, const tw_timer_clock *clock,
                               uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (node->state != TW_HELD && node->flags & TW_AT_ONCE)
    return 0;
  if (!node->scaled && node->state == TW_QUEUED)
    return node->deadline > clock->now ? node->deadline - clock->now : 0;
  return tw_exact_floor(tw_time_left(scheduler, clock, slot), TW_LAST_DEADLINE);
}

bool tw_inspect(const tw_scheduler *scheduler, tw_time now, tw_id id, tw_info *info) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node)
    return false;
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  tw_describe(scheduler, node, slot, &info->timer);
  info->pending = tw_node_pending(node);
  info->dated = node->flags & TW_DATED;
  info->date = tw_date_of(&scheduler->pool, node, slot);
  info->remaining_ms = !info->pending ? 0
                       : info->date != TW_NO_DATE
                           ? ms_until_date(&clock, info->date)
                           : tw_tick_after(whole_time_left(scheduler, &clock, slot));
  info->period = tw_node_period(node);
  info->times =
      node->flags & TW_COUNTED ? *tw_pool_times(&scheduler->pool, slot) : !tw_node_repeats(node);
  info->paused = node->parked
                     ? tw_clock_for_new(scheduler, clock.now, info->timer.group, node->flags).held
                     : clock.held;
  info->catchup = node->flags & TW_CATCHUP;
  return true;
}

tw_progress tw_get_progress(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_timer_clock clock = tw_clock_of(scheduler, tw_clamp(scheduler, now), slot);
  tw_progress progress = {.has_duration = node->period & TW_DURATION,
                          .duration = node->period & ~TW_DURATION,
                          .has_end =
                              !clock.held && (!tw_node_repeats(node) || node->flags & TW_COUNTED),
                          .date = tw_date_of(&scheduler->pool, node, slot)};
  progress.left = progress.date == TW_NO_DATE ? whole_time_left(scheduler, &clock, slot) : 0;
  if (!progress.has_end || progress.date != TW_NO_DATE)
    return progress;
  double more_calls = node->flags & TW_COUNTED ? *tw_pool_times(&scheduler->pool, slot) - 1 : 0;
  tw_exact left = tw_exact_add(tw_time_left(scheduler, &clock, slot),
                               tw_exact_multiply(tw_exact_of(tw_node_period(node)), more_calls));
  tw_time deadline = tw_deadline_for(&clock, left);
  progress.has_end = deadline < TW_LAST_DEADLINE;
  progress.date = tw_date_at(clock.timeline, clock.now);
  tw_time due = node->flags & TW_AT_ONCE && more_calls == 0
                    ? deadline
                    : tw_tick_after(deadline) * TW_MILLISECOND;
  progress.wait = due >= clock.now ? (double)(due - clock.now) : -(double)(clock.now - due);
  return progress;
}

void tw_forget_lateness(tw_scheduler *scheduler) { scheduler->max_late_ms = 0; }

tw_stats tw_get_stats(const tw_scheduler *scheduler) {
  return (tw_stats){.pending = scheduler->pending,
                    .bytes = scheduler->memory.bytes,
                    .fired = scheduler->fired,
                    .missed = scheduler->missed,
                    .max_late = scheduler->max_late_ms * TW_MILLISECOND};
}

/* ---- Finding ---- */

static TW_HOT bool describe_slot(const tw_scheduler *scheduler, uint32_t slot, tw_timer *timer) {
  if (slot != TW_NO_SLOT)
    tw_describe(scheduler, tw_pool_node(&scheduler->pool, slot), slot, timer);
  return slot != TW_NO_SLOT;
}

TW_HOT bool tw_find(const tw_scheduler *scheduler, tw_id id, tw_timer *timer) {
  uint32_t slot;
  const tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (node)
    tw_describe(scheduler, node, slot, timer);
  return node != NULL;
}

TW_HOT tw_id tw_id_at(const tw_scheduler *scheduler, uint32_t slot) {
  return tw_pool_id(&scheduler->pool, tw_pool_node(&scheduler->pool, slot), slot);
}

TW_HOT uint16_t tw_tag_at(const tw_scheduler *scheduler, uint32_t slot) {
  return tw_pool_node(&scheduler->pool, slot)->tag;
}

TW_HOT bool tw_is_pending(const tw_scheduler *scheduler, uint32_t slot) {
  return tw_node_pending(tw_pool_node(&scheduler->pool, slot));
}

bool tw_scan(const tw_scheduler *scheduler, uint32_t slot, tw_timer *timer) {
  return describe_slot(scheduler, tw_pool_scan(&scheduler->pool, slot), timer);
}

bool tw_next_member(const tw_scheduler *scheduler, const tw_group *group, tw_timer *timer) {
  uint32_t slot =
      timer->id ? tw_member_links(&scheduler->pool, timer->slot)->next : group->timers.first;
  return describe_slot(scheduler, slot, timer);
}

TW_HOT bool tw_next_labelled(const tw_scheduler *scheduler, uint32_t label, tw_timer *timer) {
  uint32_t slot = tw_labels_next(scheduler, label, timer->id ? timer->slot : TW_NO_SLOT);
  return describe_slot(scheduler, slot, timer);
}

/* ---- Listing, soonest first ---- */

static void order_dated(const tw_timer_clock *clock, const tw_dated *dated, uint64_t *order) {
  order[MS_LEFT] = ms_until_date(clock, dated->date);
  order[DUE_TICK] = tw_tick_of_date(clock->timeline, dated->date);
  if (clock->timeline->has_frames)
    order[MS_LEFT] = order[MS_LEFT] > 0 ? order[DUE_TICK] - clock->now / TW_MILLISECOND : 0;
  order[STARTED] = 2 * dated->serial + 1;
}

tw_entry tw_entry_of(const tw_scheduler *scheduler, tw_time now, uint32_t slot) {
  const tw_pool *pool = &scheduler->pool;
  const tw_node *node = tw_pool_node(pool, slot);
  tw_timer_clock clock = tw_clock_of(scheduler, now, slot);
  tw_entry entry = {tw_pool_id(pool, node, slot),
                    {[DUE_TICK] = TW_NEVER, [RANK] = TW_NEVER / 2 + slot}};
  if (tw_date_of(pool, node, slot) != TW_NO_DATE) {
    order_dated(&clock, tw_pool_dated(pool, slot), entry.order);
    return entry;
  }
  tw_time deadline = node->deadline;
  if (node->state == TW_HELD) {
    deadline = tw_deadline_for(&clock, tw_time_left(scheduler, &clock, slot));
  } else {
    entry.order[DUE_TICK] = tw_node_due(node);
    entry.order[STARTED] = 2 * tw_serial_of(scheduler, clock.timeline, slot);
  }
  if (node->state == TW_QUEUED)
    entry.order[RANK] = tw_queue_rank(&clock.timeline->queue, node);
  else if (node->state == TW_JOINING && tw_pool_page(pool, slot)->columns[TW_ARRIVAL_COLUMN])
    entry.order[RANK] = TW_NEVER / 4 * 3 + *TW_ENTRY(uint64_t, pool, slot, TW_ARRIVAL_COLUMN);
  if (deadline > clock.now && !(node->flags & TW_AT_ONCE))
    entry.order[MS_LEFT] = tw_tick_after(deadline - clock.now);
  return entry;
}

int tw_entry_order(const void *one, const void *other) {
  const uint64_t *left = ((const tw_entry *)one)->order;
  const uint64_t *right = ((const tw_entry *)other)->order;
  for (int key = 0; key < ORDER_KEYS; key++)
    if (left[key] != right[key])
      return left[key] < right[key] ? -1 : 1;
  return 0;
}

/* The soonest timers seen so far. Once it is full, it is a heap with the latest of them on top. */
typedef struct selection {
  const tw_scheduler *scheduler;
  tw_time now;
  tw_entry *entries;
  size_t count, room;
  bool is_heap;
} selection;

static void sift_down(selection *chosen, size_t hole, tw_entry entry) {
  tw_entry *entries = chosen->entries;
  for (size_t child; (child = 2 * hole + 1) < chosen->count; hole = child) {
    child += child + 1 < chosen->count && tw_entry_order(&entries[child], &entries[child + 1]) < 0;
    if (tw_entry_order(&entry, &entries[child]) >= 0)
      break;
    entries[hole] = entries[child];
  }
  entries[hole] = entry;
}

/* Timers with one date fire in the order of adding. */
static tw_entry listed_entry(const selection *chosen, uint32_t slot) {
  const tw_pool *pool = &chosen->scheduler->pool;
  tw_entry entry = tw_entry_of(chosen->scheduler, chosen->now, slot);
  if (tw_date_of(pool, tw_pool_node(pool, slot), slot) != TW_NO_DATE)
    entry.order[STARTED] = 2 * tw_pool_dated(pool, slot)->added + 1;
  return entry;
}

static void offer(selection *chosen, uint32_t slot) {
  if (!tw_node_pending(tw_pool_node(&chosen->scheduler->pool, slot)))
    return;
  tw_entry entry = listed_entry(chosen, slot);
  if (chosen->count < chosen->room) {
    chosen->entries[chosen->count++] = entry;
    return;
  }
  for (size_t parent = chosen->is_heap ? 0 : chosen->count / 2; parent-- > 0;)
    sift_down(chosen, parent, chosen->entries[parent]);
  chosen->is_heap = true;
  if (chosen->count > 0 && tw_entry_order(&entry, &chosen->entries[0]) < 0)
    sift_down(chosen, 0, entry);
}

size_t tw_list_soonest(const tw_scheduler *scheduler, tw_time now, const tw_group *top,
                       tw_entry *entries, size_t room) {
  const tw_pool *pool = &scheduler->pool;
  selection chosen = {scheduler, tw_clamp(scheduler, now), entries, 0, room, false};
  for (uint32_t slot = 0; !top && (slot = tw_pool_scan(pool, slot)) != TW_NO_SLOT; slot++)
    offer(&chosen, slot);
  for (const tw_group *group = top; group; group = tw_tree_next(group, top))
    for (uint32_t slot = group->timers.first; slot != TW_NO_SLOT;
         slot = tw_member_links(pool, slot)->next)
      offer(&chosen, slot);
  if (chosen.count > 1)
    qsort(entries, chosen.count, sizeof *entries, tw_entry_order);
  return chosen.count;
}

size_t tw_list(const tw_scheduler *scheduler, tw_time now, tw_entry *entries) {
  return tw_list_soonest(scheduler, now, NULL, entries, SIZE_MAX);
}
