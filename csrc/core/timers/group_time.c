/* Changing how a group's time runs: its pause, its speed, or its parent.
 *
 * All three take the same steps. The time left of the running timers is noted at the old speed. The
 * groups are changed, and memory is reserved; if that fails they are changed back. Only then are
 * the timers resumed, queued again for their new speed, and held. */
#include <stdlib.h>

#include "timers.h"

/* A running timer, as it was before the change. */
typedef struct countdown {
  tw_tick due;
  uint64_t rank;
  tw_exact left;
  double speed;
  uint32_t slot;
} countdown;

enum { FEW_COUNTDOWNS = 16 };

typedef struct group_change {
  tw_scheduler *scheduler;
  tw_time now;
  tw_group *top;
  countdown *noted;
  size_t noted_count, noted_room;
  uint32_t countdowns_to_queue, dates_to_queue;
} group_change;

/* Returns false to stop the walk. */
typedef bool timer_visitor(group_change *change, const tw_node *node, uint32_t slot);

/* Visits the pending timers inside the top group, in the order in which a resume starts them. */
static bool visit_timers(group_change *change, timer_visitor *visit) {
  const tw_pool *pool = &change->scheduler->pool;
  for (tw_group *group = change->top; group; group = tw_tree_next_in_order(group, change->top)) {
    uint32_t slot = group->timers.first;
    for (; slot != TW_NO_SLOT; slot = tw_member_links(pool, slot)->next)
      if (tw_node_pending(tw_pool_node(pool, slot)) &&
          !visit(change, tw_pool_node(pool, slot), slot))
        return false;
  }
  return true;
}

/* ---- Before the change ---- */

static int compare_countdowns(const void *one, const void *other) {
  const countdown *left = one;
  const countdown *right = other;
  if (left->due != right->due)
    return left->due < right->due ? -1 : 1;
  return (left->rank > right->rank) - (left->rank < right->rank);
}

static bool note_countdown(group_change *change, const tw_node *node, uint32_t slot) {
  if (node->state == TW_HELD || node->flags & TW_DATED)
    return true;
  tw_timer_clock clock = tw_clock_of(change->scheduler, change->now, slot);
  change->noted[change->noted_count++] = (countdown){
      .due = tw_node_due(node),
      .rank = node->state == TW_QUEUED ? tw_queue_rank(&clock.timeline->queue, node) : slot,
      .left = tw_time_left(change->scheduler, &clock, slot),
      .speed = clock.speed,
      .slot = slot};
  return true;
}

/* They are sorted, so that timers with equal deadlines keep their order. */
static bool note_countdowns(group_change *change) {
  size_t room = tw_group_count(change->top);
  if (room > FEW_COUNTDOWNS) {
    countdown *many = room > SIZE_MAX / sizeof *many
                          ? NULL
                          : tw_allocate(&change->scheduler->memory, room * sizeof *many);
    if (!many)
      return false;
    change->noted = many;
    change->noted_room = room;
  }
  visit_timers(change, note_countdown);
  qsort(change->noted, change->noted_count, sizeof(countdown), compare_countdowns);
  return true;
}

/* ---- The change itself ---- */

/* The group's own time goes on from where it is. */
static void swap_state(const group_change *change, tw_group_state *state, tw_group *parent) {
  tw_group *group = state->group;
  tw_group_state old = {group, group->speed, tw_group_is_paused(group)};
  tw_exact own_time = tw_group_time(group, change->now - TW_ORIGIN);
  tw_exact time_apart = tw_time_apart(change->scheduler, group);
  group->speed = state->speed;
  group->flags ^= state->paused != old.paused ? TW_GROUP_PAUSED : 0;
  if (parent != group->parent) {
    tw_count_child(group, -1);
    tw_tree_set_parent(group, parent);
    tw_count_child(group, 1);
  }
  group->offset = (tw_exact){0, 0};
  group->offset = tw_exact_subtract(own_time, tw_group_time(group, change->now - TW_ORIGIN));
  tw_continue_apart(change->scheduler, group, time_apart);
  *state = old;
}

/* Leaves the old states in `states`, so a second call with the old parent undoes the first. */
static void swap_states(const group_change *change, tw_group_state *states, size_t count,
                        tw_group *parent) {
  for (size_t index = 0; index < count; index++)
    swap_state(change, &states[index], index == 0 ? parent : states[index].group->parent);
  for (tw_group *group = change->top; group; group = tw_tree_next(group, change->top))
    tw_tree_inherit(group);
}

/* ---- Reserving ---- */

static bool reserve_queue(group_change *change, const tw_timer_clock *clock, tw_exact left) {
  change->countdowns_to_queue++;
  return left.high <= 0 ||
         tw_queue_reserve_many(&clock->timeline->queue, change->countdowns_to_queue,
                               tw_tick_after(tw_deadline_for(clock, left)));
}

static bool reserve_resume(group_change *change, const tw_node *node, uint32_t slot) {
  tw_timer_clock clock = tw_clock_of(change->scheduler, change->now, slot);
  if (node->state != TW_HELD || clock.held)
    return true;
  if (!tw_reserve_resume(change->scheduler, &clock, slot))
    return false;
  if (tw_date_of(&change->scheduler->pool, node, slot) != TW_NO_DATE)
    return tw_heap_reserve(&clock.timeline->dates, ++change->dates_to_queue);
  return reserve_queue(change, &clock, tw_time_left(change->scheduler, &clock, slot)) &&
         (node->time_left >= 0 || /* an overdue one may go into either structure */
          (tw_heap_reserve(&clock.timeline->queue.heap, change->countdowns_to_queue) &&
           reserve_queue(change, &clock, (tw_exact){1, 0})));
}

static bool reserve_countdowns(group_change *change) {
  for (const countdown *timer = change->noted; timer < change->noted + change->noted_count;
       timer++) {
    tw_timer_clock clock = tw_clock_of(change->scheduler, change->now, timer->slot);
    if (!tw_pool_reserve_column(&change->scheduler->pool, timer->slot, TW_REMAINDER_COLUMN) ||
        !reserve_queue(change, &clock, timer->left))
      return false;
  }
  return true;
}

/* ---- After the change ---- */

static bool follow_pause(group_change *change, uint32_t slot) {
  tw_timer_clock clock = tw_clock_of(change->scheduler, change->now, slot);
  tw_follow_pause(change->scheduler, &clock, slot);
  return true;
}

static bool resume_if_free(group_change *change, const tw_node *node, uint32_t slot) {
  return node->state != TW_HELD || follow_pause(change, slot);
}

static bool hold_if_paused(group_change *change, const tw_node *node, uint32_t slot) {
  return node->state == TW_HELD || follow_pause(change, slot);
}

/* A timer that is due stays where it is, and only its remainder changes. */
static void requeue_countdown(const group_change *change, const countdown *timer) {
  tw_scheduler *scheduler = change->scheduler;
  tw_node *node = tw_pool_node(&scheduler->pool, timer->slot);
  tw_timer_clock clock = tw_clock_of(scheduler, change->now, timer->slot);
  if (clock.speed == timer->speed)
    return;
  if (node->deadline <= clock.now || node->flags & TW_AT_ONCE) {
    tw_set_deadline(scheduler, &clock, timer->slot, node->deadline, timer->left);
    return;
  }
  tw_dequeue(scheduler, node, timer->slot);
  tw_set_deadline(scheduler, &clock, timer->slot, tw_deadline_for(&clock, timer->left),
                  timer->left);
  if (node->state == TW_QUEUED)
    tw_enqueue(scheduler, clock.timeline, node, timer->slot);
  else if (node->state == TW_JOINING)
    tw_join(scheduler, clock.timeline, timer->slot);
}

static bool is_held(tw_group *group) {
  if (group)
    tw_tree_inherit(group);
  return group && group->flags & TW_GROUP_HELD;
}

/* Resuming comes first, because taking timers out of a heap may give its reserved room back. */
bool tw_change_groups(tw_scheduler *scheduler, tw_time now, tw_group_state *states, size_t count,
                      tw_group *parent) {
  countdown few[FEW_COUNTDOWNS];
  group_change change = {.scheduler = scheduler, .now = now, .top = states->group, .noted = few};
  tw_group *old_parent = change.top->parent;
  bool moves_apart = parent != old_parent && change.top->flags & TW_GROUP_APART;
  bool changes_speed = moves_apart || tw_tree_speed(parent) != tw_tree_speed(old_parent);
  bool changes_pause = moves_apart || is_held(parent) != is_held(old_parent);
  for (const tw_group_state *state = states; state < states + count; state++) {
    changes_speed |= state->speed != state->group->speed;
    changes_pause |= state->paused != tw_group_is_paused(state->group);
  }
  if (changes_speed && !note_countdowns(&change))
    return false;
  swap_states(&change, states, count, parent);
  bool reserved =
      reserve_countdowns(&change) && (!changes_pause || visit_timers(&change, reserve_resume));
  if (!reserved)
    swap_states(&change, states, count, old_parent);
  if (reserved && changes_pause)
    visit_timers(&change, resume_if_free);
  for (size_t index = 0; reserved && index < change.noted_count; index++)
    requeue_countdown(&change, &change.noted[index]);
  if (reserved && changes_pause)
    visit_timers(&change, hold_if_paused);
  tw_queue_relax(&scheduler->timeline.queue);
  if (change.noted != few)
    tw_deallocate(&scheduler->memory, change.noted, change.noted_room * sizeof(countdown));
  return reserved;
}

/* ---- The public calls ---- */

static tw_status change_group(tw_scheduler *scheduler, tw_time now, tw_group_state state,
                              tw_group *parent) {
  return tw_change_groups(scheduler, tw_clamp(scheduler, now), &state, 1, parent) ? TW_OK
                                                                                  : TW_NO_MEMORY;
}

tw_status tw_group_set_paused(tw_scheduler *scheduler, tw_time now, tw_group *group, bool paused) {
  if (scheduler->pool.closed || paused == tw_group_is_paused(group))
    return TW_NONE;
  return change_group(scheduler, now, (tw_group_state){group, group->speed, paused}, group->parent);
}

tw_status tw_group_set_speed(tw_scheduler *scheduler, tw_time now, tw_group *group, double speed) {
  if (!(speed >= TW_MIN_SPEED && speed <= TW_MAX_SPEED))
    return TW_INVALID;
  if (scheduler->pool.closed)
    return TW_CLOSED;
  return change_group(scheduler, now, (tw_group_state){group, speed, tw_group_is_paused(group)},
                      group->parent);
}

tw_status tw_group_move(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_group *parent) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  if (tw_tree_depth(parent, group) >= 0)
    return TW_INVALID;
  if (parent != group->parent && !tw_group_fits_inside(scheduler, group, parent))
    return TW_LIMIT;
  return change_group(scheduler, now,
                      (tw_group_state){group, group->speed, tw_group_is_paused(group)}, parent);
}
