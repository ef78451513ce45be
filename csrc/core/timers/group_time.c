/* The calls that change how a group's time runs: pausing, speed and moving. */
#include <stdlib.h>

#include "timers.h"

/* ---- Pausing ---- */

static uint32_t next_in_group(const tw_scheduler *scheduler, uint32_t slot) {
  return tw_member_links(&scheduler->pool, slot)->next;
}

/* Holds the timers inside `top`, or lets them run, as the pauses now say; with `hold_all`, as if a
 * group around it were paused. Only letting them run can fail. */
static bool follow_pauses(tw_scheduler *scheduler, tw_time now, tw_group *top, bool hold_all) {
  for (tw_group *group = top; group; group = tw_tree_next_in_order(group, top)) {
    tw_tree_inherit(group);
    for (uint32_t slot = group->timers.first; slot != TW_NO_SLOT;
         slot = next_in_group(scheduler, slot)) {
      tw_clock clock = tw_clock_of(scheduler, now, slot);
      clock.held |= hold_all && !clock.replay;
      if (!tw_hold(scheduler, &clock, &clock, slot))
        return false;
    }
  }
  return true;
}

/* After a change of its pause, speed or parent, makes a group's own time go on from `before`. */
static void continue_own_time(tw_group *group, tw_time now, tw_exact before) {
  group->offset = (tw_exact){0, 0};
  group->offset = tw_exact_subtract(before, tw_tree_time(group, now - TW_ORIGIN));
}

/* The past that a change of the group is to: none, unless the caller is inside its replay. A change
 * to a past goes to the present too, until the present has been changed by itself. */
static tw_past *past_to_change(tw_scheduler *scheduler, tw_time now, const tw_group *group) {
  tw_past *past = tw_past_of(scheduler, group);
  if (past && !past->replay->active)
    tw_replay_settle(past->replay, now);
  return past && past->replay->active ? past : NULL;
}

static bool put_pause(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_past *past,
                      bool paused) {
  if (past)
    tw_past_change(past, past->speed, paused);
  if (tw_group_is_paused(group) != paused && !(past && past->pause_is_final)) {
    tw_exact own_time = tw_tree_time(group, now - TW_ORIGIN);
    group->flags ^= TW_GROUP_PAUSED;
    continue_own_time(group, now, own_time);
  }
  return follow_pauses(scheduler, now, group, false);
}

/* Pausing again at the same moment undoes a half-made resume exactly. */
static bool change_pause(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_past *past,
                         bool paused) {
  if (put_pause(scheduler, now, group, past, paused))
    return true;
  put_pause(scheduler, now, group, past, true);
  return false;
}

tw_status tw_group_set_paused(tw_scheduler *scheduler, tw_time now, tw_group *group, bool paused) {
  if (scheduler->pool.closed)
    return TW_NONE;
  now = tw_clamp(scheduler, now);
  tw_past *past = past_to_change(scheduler, now, group);
  bool changes = tw_group_state(scheduler, group).paused != paused;
  if (changes && !change_pause(scheduler, now, group, past, paused))
    return TW_NO_MEMORY;
  if (!past && group->flags & TW_GROUP_REPLAYS)
    tw_past_of(scheduler, group)->pause_is_final = true;
  return changes ? TW_OK : TW_NONE;
}

/* ---- Changing the speed of running timers ----
 * Their time left is noted at the old speed, the change is made, memory is reserved, and only then
 * are they queued again, in their old order. */

typedef struct countdown {
  tw_tick due;
  uint64_t rank;
  tw_exact left;
  double speed;
  uint32_t slot;
} countdown;

enum { FEW_COUNTDOWNS = 16 };

typedef struct countdowns {
  countdown *all;
  size_t count, room;
  countdown few[FEW_COUNTDOWNS];
} countdowns;

static int compare_countdowns(const void *one, const void *other) {
  const countdown *left = one;
  const countdown *right = other;
  if (left->due != right->due)
    return left->due < right->due ? -1 : 1;
  return (left->rank > right->rank) - (left->rank < right->rank);
}

static void note_countdown(const tw_scheduler *scheduler, tw_time now, uint32_t slot,
                           countdowns *noted) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  if (!tw_node_pending(node) || node->state == TW_HELD || node->flags & TW_DATED)
    return;
  tw_clock clock = tw_clock_of(scheduler, now, slot);
  noted->all[noted->count++] =
      (countdown){.due = tw_node_due(node),
                  .rank = node->state == TW_QUEUED ? tw_queue_rank(&clock.line->queue, node) : slot,
                  .left = tw_time_left(scheduler, &clock, slot),
                  .speed = clock.speed,
                  .slot = slot};
}

static bool note_countdowns(tw_scheduler *scheduler, tw_time now, tw_group *top,
                            countdowns *noted) {
  noted->count = 0;
  noted->room = (top->flags & (TW_GROUP_PAUSED | TW_GROUP_REPLAYS)) == TW_GROUP_PAUSED
                    ? 0
                    : tw_group_count(top);
  noted->all = noted->few;
  if (noted->room > FEW_COUNTDOWNS)
    noted->all = noted->room > SIZE_MAX / sizeof(countdown)
                     ? NULL
                     : tw_allocate(&scheduler->memory, noted->room * sizeof(countdown));
  if (!noted->all || noted->room == 0)
    return noted->all != NULL;
  for (const tw_group *group = top; group; group = tw_tree_next(group, top))
    for (uint32_t slot = group->timers.first; slot != TW_NO_SLOT;
         slot = next_in_group(scheduler, slot))
      note_countdown(scheduler, now, slot, noted);
  qsort(noted->all, noted->count, sizeof(countdown), compare_countdowns);
  return true;
}

static bool reserve_countdowns(tw_scheduler *scheduler, tw_time now, const countdowns *noted) {
  tw_time latest = 0;
  for (const countdown *timer = noted->all; timer < noted->all + noted->count; timer++) {
    tw_clock clock = tw_clock_of(scheduler, now, timer->slot);
    tw_time deadline = tw_deadline_for(&clock, timer->left);
    latest = !clock.replay && deadline > latest ? deadline : latest;
    if (!tw_pool_reserve_column(&scheduler->pool, timer->slot, TW_REMAINDER_COLUMN))
      return false;
  }
  return tw_queue_reserve_moves(&scheduler->line.queue, (uint32_t)noted->count,
                                tw_tick_after(latest));
}

/* A timer that is due stays where it is, and only its remainder changes. */
static void requeue_countdown(tw_scheduler *scheduler, tw_time now, const countdown *timer) {
  tw_node *node = tw_pool_node(&scheduler->pool, timer->slot);
  tw_clock clock = tw_clock_of(scheduler, now, timer->slot);
  if (clock.speed == timer->speed)
    return;
  if (node->deadline <= clock.now || node->flags & TW_AT_ONCE) {
    tw_set_deadline(scheduler, &clock, timer->slot, node->deadline, timer->left);
    return;
  }
  tw_disarm(scheduler, node, timer->slot);
  tw_set_deadline(scheduler, &clock, timer->slot, tw_deadline_for(&clock, timer->left),
                  timer->left);
  if (node->state == TW_QUEUED)
    tw_enqueue(scheduler, clock.line, node, timer->slot);
  else if (node->state == TW_JOINING)
    tw_join(scheduler, clock.line, timer->slot);
}

/* New speeds for some groups, of which the first is around the others; and a parent for that. */
typedef struct speed_change {
  tw_part *parts;
  size_t count;
  tw_group *parent;
  tw_past *past; /* of the first, if that changes too; or NULL */
  double past_speed;
} speed_change;

static void put_group(tw_group *top, tw_group *parent) {
  if (parent != top->parent) {
    tw_count_child(top, -1);
    tw_tree_set_parent(top, parent);
    tw_count_child(top, 1);
  }
  for (tw_group *group = top; group; group = tw_tree_next(group, top))
    tw_tree_inherit(group);
}

/* Makes the change, and turns it into the one that undoes it. */
static void swap_speeds(speed_change *change, tw_time now) {
  tw_group *old_parent = change->parts->group->parent;
  for (tw_part *part = change->parts; part < change->parts + change->count; part++) {
    tw_exact own_time = tw_tree_time(part->group, now - TW_ORIGIN);
    double old_speed = part->group->speed;
    part->group->speed = part->speed;
    part->speed = old_speed;
    continue_own_time(part->group, now, own_time);
  }
  put_group(change->parts->group, change->parent);
  change->parent = old_parent;
  if (change->past) {
    double old_speed = change->past->speed;
    tw_past_change(change->past, change->past_speed, change->past->paused);
    change->past_speed = old_speed;
  }
}

/* The change holds no timer, and lets none run. */
static bool change_speeds(tw_scheduler *scheduler, tw_time now, speed_change change) {
  countdowns noted;
  if (!note_countdowns(scheduler, now, change.parts->group, &noted))
    return false;
  swap_speeds(&change, now);
  bool reserved = reserve_countdowns(scheduler, now, &noted);
  for (size_t index = 0; reserved && index < noted.count; index++)
    requeue_countdown(scheduler, now, &noted.all[index]);
  if (!reserved)
    swap_speeds(&change, now);
  tw_queue_relax(&scheduler->line.queue);
  if (noted.all != noted.few)
    tw_deallocate(&scheduler->memory, noted.all, noted.room * sizeof(countdown));
  return reserved;
}

tw_status tw_group_set_speed(tw_scheduler *scheduler, tw_time now, tw_group *group, double speed) {
  if (!(speed >= TW_MIN_SPEED && speed <= TW_MAX_SPEED))
    return TW_INVALID;
  if (scheduler->pool.closed)
    return TW_CLOSED;
  now = tw_clamp(scheduler, now);
  tw_past *past = past_to_change(scheduler, now, group);
  tw_part part = {.group = group, .speed = past && past->speed_is_final ? group->speed : speed};
  if (speed != tw_group_state(scheduler, group).speed &&
      !change_speeds(scheduler, now, (speed_change){&part, 1, group->parent, past, speed}))
    return TW_NO_MEMORY;
  if (!past && group->flags & TW_GROUP_REPLAYS)
    tw_past_of(scheduler, group)->speed_is_final = true;
  return TW_OK;
}

/* Resuming and changing speeds can fail, and pausing cannot; so it is both the last step and the
 * undo. */
bool tw_groups_restore(tw_scheduler *scheduler, tw_time now, tw_part *parts, size_t count) {
  bool done = true;
  bool has_new_speed = false;
  for (tw_part *part = parts; done && part < parts + count; part++) {
    has_new_speed |= part->speed != part->group->speed;
    if (!part->paused && tw_group_is_paused(part->group)) {
      done = change_pause(scheduler, now, part->group, NULL, false);
      part->group->flags |= TW_GROUP_RESUMED;
    }
  }
  done = done && (!has_new_speed ||
                  change_speeds(scheduler, now,
                                (speed_change){parts, count, parts->group->parent, NULL, 0}));
  for (tw_part *part = parts; part < parts + count; part++) {
    tw_group *group = part->group;
    if (done ? part->paused : group->flags & TW_GROUP_RESUMED)
      put_pause(scheduler, now, group, NULL, true);
    group->flags &= (uint8_t)~TW_GROUP_RESUMED;
    if (done && part > parts) {
      group->birth = scheduler->births++;
      group->parent->flags |= TW_GROUP_UNSORTED;
    }
  }
  return done;
}

/* ---- Moving ---- */

static bool is_held(tw_group *group) {
  if (group)
    tw_tree_inherit(group);
  return group && group->flags & TW_GROUP_HELD;
}

/* A held timer keeps its own time left, which no speed changes. */
static bool change_parent(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_group *parent) {
  tw_group *old_parent = group->parent;
  if (is_held(parent))
    follow_pauses(scheduler, now, group, true);
  else if (!is_held(old_parent) && tw_tree_speed(parent) != tw_tree_speed(old_parent))
    return change_speeds(
        scheduler, now, (speed_change){&(tw_part){group, group->speed, false}, 1, parent, NULL, 0});
  put_group(group, parent);
  if (!is_held(old_parent) || follow_pauses(scheduler, now, group, false))
    return true;
  follow_pauses(scheduler, now, group, true);
  put_group(group, old_parent);
  return false;
}

tw_status tw_group_move(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_group *parent) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  if (parent == group->parent)
    return TW_OK;
  if (tw_tree_depth(parent, group) >= 0)
    return TW_INVALID;
  if (!tw_group_fits_inside(scheduler, group, parent))
    return TW_LIMIT;
  now = tw_clamp(scheduler, now);
  tw_exact own_time = tw_tree_time(group, now - TW_ORIGIN);
  tw_past *past = tw_past_of(scheduler, group);
  if (past)
    tw_replay_settle(past->replay, now);
  if (!change_parent(scheduler, now, group, parent))
    return TW_NO_MEMORY;
  if (past)
    tw_past_detach(past);
  continue_own_time(group, now, own_time);
  return TW_OK;
}
