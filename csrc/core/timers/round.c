/* A round: handing out the timers that are due, and starting the cyclic ones again. The queue and
 * the heap of dates are merged one call at a time, so a round that stops early pays only for its
 * calls. */
#include "timers.h"

/* How long a caller may sleep before it must look at the system's date again. */
#define DATE_CHECK (1000 * TW_MILLISECOND)

static TW_COLD bool admit_joining(tw_scheduler *scheduler, tw_timeline *timeline, tw_time now) {
  tw_pool *pool = &scheduler->pool;
  while (timeline->joining.first != TW_NO_SLOT) {
    uint32_t slot = timeline->joining.first;
    tw_node *node = tw_pool_node(pool, slot);
    bool has_date = tw_date_of(pool, node, slot) != TW_NO_DATE;
    if (timeline->has_frames && node->flags & TW_AT_ONCE && node->deadline >= now)
      break;
    if (has_date ? !tw_heap_reserve(&timeline->dates, 1)
                 : !tw_queue_reserve(&timeline->queue, tw_node_due(node)))
      return false;
    tw_chain_remove(&timeline->joining, pool, tw_joining_links, slot);
    if (has_date) {
      tw_await_date(scheduler, timeline, slot);
    } else {
      node->state = TW_QUEUED;
      tw_queue_insert(&timeline->queue, node, slot, tw_node_due(node));
    }
  }
  return true;
}

tw_status tw_round_begin(tw_scheduler *scheduler, tw_timeline *timeline, tw_time now) {
  if (timeline->joining.first != TW_NO_SLOT && !admit_joining(scheduler, timeline, now))
    return TW_NO_MEMORY;
  if (!timeline->tied) {
    timeline->since = now;
    timeline->late_from = timeline->round;
  }
  timeline->tick = now / TW_MILLISECOND;
  timeline->round = timeline->tick * TW_MILLISECOND;
  timeline->round_serial = scheduler->serial;
  timeline->reached = tw_date_reached(timeline, timeline->round);
  if (timeline->overdue > timeline->reached)
    timeline->reached = timeline->overdue;
  return TW_OK;
}

tw_status tw_begin(tw_scheduler *scheduler, tw_time now) {
  return tw_round_begin(scheduler, &scheduler->timeline, tw_clamp(scheduler, now));
}

/* ---- Finding the next call ---- */

static TW_HOT bool has_due_date(const tw_timeline *timeline) {
  return timeline->dates.count > 0 && (tw_date)timeline->dates.entries[0].key <= timeline->reached;
}

/* Given the result of tw_queue_front, puts a dated timer in its place if one is due before it. */
static TW_COLD tw_status prefer_date(tw_scheduler *scheduler, tw_timeline *timeline,
                                     tw_status queued, uint32_t *slot) {
  while (has_due_date(timeline)) {
    uint32_t newcomer = timeline->dates.entries[0].slot;
    if (tw_pool_dated(&scheduler->pool, newcomer)->serial < timeline->round_serial ||
        tw_pool_node(&scheduler->pool, newcomer)->started_at == TW_CONTINUED)
      break;
    tw_heap_remove(&timeline->dates, tw_pool_node(&scheduler->pool, newcomer));
    tw_join(scheduler, timeline, newcomer);
  }
  if (queued == TW_NO_MEMORY || !has_due_date(timeline))
    return queued;
  const tw_heap_entry *dated = &timeline->dates.entries[0];
  if (queued == TW_OK) {
    tw_tick tick = tw_node_due(tw_pool_node(&scheduler->pool, *slot));
    tw_tick date = tw_tick_of_date(timeline, (tw_date)dated->key);
    uint64_t serial = tw_pool_dated(&scheduler->pool, dated->slot)->serial;
    if (tick < date || (tick == date && tw_serial_of(scheduler, timeline, *slot) <= serial))
      return TW_OK;
  }
  *slot = dated->slot;
  return TW_OK;
}

static TW_COLD void defer(tw_scheduler *scheduler, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_dequeue(scheduler, node, slot);
  node->state = TW_DEFERRED;
}

static TW_HOT tw_status find_front(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t *slot) {
  for (;;) {
    tw_status status = tw_queue_front(&timeline->queue, timeline->tick, slot);
    if (has_due_date(timeline)) {
      uint32_t first = status == TW_OK ? *slot : TW_NO_SLOT;
      status = prefer_date(scheduler, timeline, status, &first);
      *slot = first;
    }
    if (status != TW_OK || !tw_pool_node(&scheduler->pool, *slot)->busy)
      return status;
    defer(scheduler, *slot);
  }
}

tw_status tw_round_front(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t *slot) {
  return find_front(scheduler, timeline, slot);
}

tw_status tw_peek(tw_scheduler *scheduler) {
  uint32_t slot;
  return tw_round_front(scheduler, &scheduler->timeline, &slot);
}

/* ---- Starting a call ---- */

/* A counted timer's last call leaves its count at 1, which is what a reset then gives it. */
static TW_HOT bool is_last_call(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot) {
  return !tw_node_repeats(node) ||
         (node->flags & TW_COUNTED && *tw_pool_times(&scheduler->pool, slot) == 1);
}

/* Counting from the old deadline, not from now, is what keeps a timer on its grid. */
static TW_HOT bool start_plain_call(tw_scheduler *scheduler, tw_timeline *timeline, tw_node *node,
                                    uint32_t slot, tw_call *call) {
  call->late_ms = timeline->tick - tw_node_due(node);
  call->missed = 0;
  call->date = TW_NO_DATE;
  if (tw_node_repeats(node) && !(node->flags & TW_CATCHUP) &&
      node->deadline + node->period <= timeline->round)
    call->missed = (timeline->round - node->deadline) / node->period;
  if (is_last_call(scheduler, node, slot)) {
    tw_queue_pop(&timeline->queue, node);
    node->state = TW_IDLE;
    tw_count(scheduler, node, slot, -1);
    return true;
  }
  tw_time deadline = node->deadline + (call->missed + 1) * node->period;
  if (!tw_queue_reserve(&timeline->queue, tw_tick_after(deadline)))
    return false;
  if (node->flags & TW_COUNTED)
    --*tw_pool_times(&scheduler->pool, slot);
  tw_queue_pop(&timeline->queue, node);
  node->flags &= (uint8_t)~TW_AT_ONCE;
  node->deadline = deadline;
  tw_enqueue(scheduler, timeline, node, slot);
  return true;
}

/* Returns a dated timer's time left, from which its later calls count. */
static tw_exact describe_dated_call(const tw_timeline *timeline, const tw_node *node,
                                    tw_call *call) {
  tw_time due = tw_time_of(timeline, call->date);
  due = due > node->started_at ? due : node->started_at;
  due = due > timeline->late_from ? due : timeline->late_from;
  tw_tick tick = timeline->tied ? tw_tick_after(due) : due / TW_MILLISECOND;
  tw_tick round = timeline->tick;
  call->late_ms = tick < round ? round - tick : 0;
  return tw_exact_subtract(tw_exact_of(due), tw_exact_of(timeline->round));
}

/* Returns the time left to a cyclic timer's next call, given that to this one. */
static tw_exact plan_next_call(const tw_scheduler *scheduler, const tw_timer_clock *clock,
                               uint32_t slot, tw_exact left, uint64_t *missed) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  left = tw_exact_add(left, tw_exact_of(tw_node_period(node)));
  if (!tw_node_repeats(node) || node->flags & TW_CATCHUP)
    return left;
  /* A grid point that rounding puts just past the round is in it. */
  tw_exact ahead = {0x1p-10 * clock->speed, 0};
  tw_exact beyond = tw_skip_periods(tw_exact_subtract(left, ahead), node->period, missed);
  return *missed == 0 ? left : tw_exact_add(beyond, ahead);
}

/* The deadline of the next call, to which `left` is the time left. Periods that were overdue when
 * the speed changed passed at the old speed, and show as a large remainder. They are spread over
 * the time from this call's deadline to the round. */
static tw_time next_deadline(const tw_scheduler *scheduler, const tw_timer_clock *clock,
                             uint32_t slot, tw_exact left) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  double remainder =
      node->scaled ? tw_pool_remainder(&scheduler->pool, slot)->high / clock->speed : 0;
  if (left.high > 0 || node->deadline >= clock->now || (remainder > -2 && remainder < 2))
    return tw_deadline_for(clock, left);
  double share = (double)node->period / ((double)node->period - left.high);
  return node->deadline + (tw_time)((double)(clock->now - node->deadline) * share);
}

/* For a timer that is scaled or dated. */
static TW_COLD bool start_any_call(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t slot,
                                   tw_call *call) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_timer_clock clock = tw_clock_of(scheduler, 0, slot);
  clock.now = timeline->round;
  call->missed = 0;
  call->date = tw_date_of(&scheduler->pool, node, slot);
  call->late_ms = timeline->tick - tw_node_due(node);
  tw_exact left = call->date == TW_NO_DATE ? tw_time_left(scheduler, &clock, slot)
                                           : describe_dated_call(timeline, node, call);
  left = plan_next_call(scheduler, &clock, slot, left, &call->missed);
  if (is_last_call(scheduler, node, slot)) {
    tw_dequeue(scheduler, node, slot);
    node->state = TW_IDLE;
    tw_count(scheduler, node, slot, -1);
    return true;
  }
  tw_time deadline = next_deadline(scheduler, &clock, slot, left);
  if (!tw_queue_reserve(&timeline->queue, tw_tick_after(deadline)))
    return false;
  if (node->flags & TW_COUNTED)
    --*tw_pool_times(&scheduler->pool, slot);
  if (node->flags & TW_DATED)
    tw_pool_dated(&scheduler->pool, slot)->date = TW_NO_DATE;
  tw_dequeue(scheduler, node, slot);
  node->flags &= (uint8_t)~TW_AT_ONCE;
  tw_set_deadline(scheduler, &clock, slot, deadline, left);
  tw_enqueue(scheduler, timeline, node, slot);
  return true;
}

static TW_HOT tw_status take_call(tw_scheduler *scheduler, tw_timeline *timeline, tw_call *call) {
  uint32_t slot = TW_NO_SLOT;
  tw_status status = find_front(scheduler, timeline, &slot);
  if (status != TW_OK)
    return status;
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_describe(scheduler, node, slot, &call->timer);
  bool plain = !node->scaled && node->state == TW_QUEUED;
  if (plain ? !start_plain_call(scheduler, timeline, node, slot, call)
            : !start_any_call(scheduler, timeline, slot, call))
    return TW_NO_MEMORY;
  scheduler->running = slot;
  scheduler->running_node = node;
  scheduler->fired++;
  if (tw_node_repeats(node))
    scheduler->missed += call->missed;
  if (call->late_ms > scheduler->max_late_ms)
    scheduler->max_late_ms = call->late_ms;
  return TW_OK;
}

tw_status tw_round_next(tw_scheduler *scheduler, tw_timeline *timeline, tw_call *call) {
  return take_call(scheduler, timeline, call);
}

tw_date tw_round_date(const tw_scheduler *scheduler) { return scheduler->timeline.reached; }
void tw_uncount_call(tw_scheduler *scheduler) { scheduler->fired--; }

/* ---- Ending a call ---- */

static TW_HOT bool end_call(tw_scheduler *scheduler, tw_node *node, uint32_t slot,
                            tw_timer *ended) {
  if (tw_node_pending(node) || node->flags & TW_KEPT)
    return false;
  tw_release(scheduler, node, slot, ended);
  return true;
}

TW_HOT bool tw_finish(tw_scheduler *scheduler, tw_timer *ended) {
  uint32_t slot = scheduler->running;
  scheduler->running = TW_NO_SLOT;
  return slot != TW_NO_SLOT && end_call(scheduler, scheduler->running_node, slot, ended);
}

static TW_COLD void finish_unseen(tw_scheduler *scheduler) { tw_finish(scheduler, NULL); }

TW_HOT tw_status tw_next(tw_scheduler *scheduler, tw_call *call) {
  if (scheduler->running != TW_NO_SLOT)
    finish_unseen(scheduler);
  return take_call(scheduler, &scheduler->timeline, call);
}

void tw_suspend(tw_scheduler *scheduler) {
  if (scheduler->running != TW_NO_SLOT)
    tw_pool_node(&scheduler->pool, scheduler->running)->busy = true;
  scheduler->running = TW_NO_SLOT;
}

bool tw_complete(tw_scheduler *scheduler, tw_id id, tw_timer *ended) {
  uint32_t slot;
  tw_node *node = tw_pool_find(&scheduler->pool, id, &slot);
  if (!node || !node->busy)
    return false;
  node->busy = false;
  if (node->state == TW_DEFERRED)
    tw_join(scheduler, tw_clock_of(scheduler, 0, slot).timeline, slot);
  return end_call(scheduler, node, slot, ended);
}

/* ---- When the next round is needed ---- */

/* True if the clock alone will bring the first date. */
static bool clock_brings_date(const tw_timeline *timeline) {
  return timeline->dates.count > 0 && timeline->tied &&
         tw_time_of(timeline, (tw_date)timeline->dates.entries[0].key) <= TW_ORIGIN + TW_MAX_TIME;
}

tw_tick tw_round_earliest(const tw_scheduler *scheduler, tw_timeline *timeline) {
  tw_tick tick = tw_queue_earliest(&timeline->queue, 0);
  if (timeline->joining.first != TW_NO_SLOT) {
    tw_tick joining = tw_node_due(tw_pool_node(&scheduler->pool, timeline->joining.first));
    joining += timeline->has_frames && joining == timeline->tick;
    tick = joining < tick ? joining : tick;
    tick = timeline->joining_hint < tick ? timeline->joining_hint : tick;
  }
  tw_tick date = clock_brings_date(timeline)
                     ? tw_tick_of_date(timeline, (tw_date)timeline->dates.entries[0].key)
                     : TW_NEVER;
  return date < tick ? date : tick;
}

tw_time tw_next_due(tw_scheduler *scheduler) {
  tw_tick tick = tw_round_earliest(scheduler, &scheduler->timeline);
  if (tick == TW_NEVER)
    return TW_NEVER;
  return tick * TW_MILLISECOND > TW_ORIGIN ? tick * TW_MILLISECOND - TW_ORIGIN : 0;
}

tw_date tw_next_date(const tw_scheduler *scheduler) {
  const tw_timeline *timeline = &scheduler->timeline;
  return timeline->dates.count == 0 || clock_brings_date(timeline)
             ? TW_NO_DATE
             : (tw_date)timeline->dates.entries[0].key;
}

tw_time tw_date_wait(const tw_scheduler *scheduler) {
  tw_date date = tw_next_date(scheduler);
  if (date == TW_NO_DATE || scheduler->timeline.tied)
    return TW_NEVER;
  tw_time ahead = date > scheduler->timeline.date ? (tw_time)(date - scheduler->timeline.date) : 0;
  return ahead < DATE_CHECK / TW_MICROSECOND ? ahead * TW_MICROSECOND : DATE_CHECK;
}

tw_time tw_next_wait(tw_scheduler *scheduler, tw_time now) {
  tw_time due = tw_next_due(scheduler);
  tw_time wait = due == TW_NEVER ? TW_NEVER : due > now ? due - now : 0;
  return tw_date_wait(scheduler) < wait ? tw_date_wait(scheduler) : wait;
}
