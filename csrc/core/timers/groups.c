/* The calls on groups: making, counting, clearing, pausing, speed and moving. */
#include <stdlib.h>

#include "timers.h"

/* ---- Making and freeing ---- */

/* A group in the scheduler's memory. The scheduler lists these, to free them when it ends. */
typedef struct tw_owned_group {
  tw_group group;
  struct tw_owned_group *previous, *next;
  size_t children; /* owned ones, with or without timers */
} tw_owned_group;

static void count_child(const tw_group *group, int change) {
  if (group->parent && group->flags & group->parent->flags & TW_GROUP_OWNED)
    ((tw_owned_group *)group->parent)->children += (size_t)change;
}

size_t tw_group_size(void) { return sizeof(tw_group); }
TW_HOT uint32_t *tw_group_word(tw_group *group) { return &group->word; }
bool tw_group_is_paused(const tw_group *group) { return group->flags & TW_GROUP_PAUSED; }
tw_group *tw_group_parent(const tw_group *group) { return group->parent; }
double tw_group_speed(const tw_group *group) { return group->speed; }

tw_status tw_group_init(tw_scheduler *scheduler, tw_group *parent, void *memory) {
  tw_group *group = memory;
  *group = (tw_group){.timers = TW_EMPTY_CHAIN, .birth = scheduler->births++, .speed = 1};
  if (scheduler->pool.closed)
    return TW_CLOSED;
  if (tw_tree_depth(parent, NULL) >= TW_MAX_DEPTH)
    return TW_LIMIT;
  tw_tree_set_parent(group, parent);
  return TW_OK;
}

tw_status tw_group_new(tw_scheduler *scheduler, tw_group *parent, tw_group **made) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  tw_owned_group *owned = tw_allocate(&scheduler->memory, sizeof *owned);
  if (!owned)
    return TW_NO_MEMORY;
  *owned = (tw_owned_group){.next = scheduler->owned_groups};
  tw_status status = tw_group_init(scheduler, parent, &owned->group);
  if (status != TW_OK) {
    tw_deallocate(&scheduler->memory, owned, sizeof *owned);
    return status;
  }
  if (owned->next)
    owned->next->previous = owned;
  scheduler->owned_groups = owned;
  owned->group.flags |= TW_GROUP_OWNED;
  count_child(&owned->group, 1);
  *made = &owned->group;
  return TW_OK;
}

static void free_owned(tw_scheduler *scheduler, tw_owned_group *owned) {
  if (owned->next)
    owned->next->previous = owned->previous;
  if (owned == scheduler->owned_groups)
    scheduler->owned_groups = owned->next;
  else
    owned->previous->next = owned->next;
  tw_deallocate(&scheduler->memory, owned, sizeof *owned);
}

bool tw_group_free(tw_scheduler *scheduler, tw_group *group) {
  tw_owned_group *owned = (tw_owned_group *)group;
  if (!(group->flags & TW_GROUP_OWNED) || owned->children > 0 || group->first_child ||
      group->timers.first != TW_NO_SLOT)
    return false;
  count_child(group, -1);
  tw_tree_set_parent(group, NULL);
  free_owned(scheduler, owned);
  return true;
}

void tw_groups_close(tw_scheduler *scheduler) {
  while (scheduler->owned_groups)
    free_owned(scheduler, scheduler->owned_groups);
}

/* ---- Counting and clearing ---- */

size_t tw_group_count(const tw_group *top) {
  size_t count = 0;
  for (const tw_group *group = top; group; group = tw_tree_next(group, top))
    count += group->pending;
  return count;
}

/* A group leaves its parent's list as it empties, so the next one is found first. */
size_t tw_group_clear(tw_scheduler *scheduler, tw_group *top, tw_visitor *visit, void *context) {
  size_t count = 0;
  for (tw_group *group = top, *next; group; group = next) {
    next = tw_tree_next_in_order(group, top);
    while (group->timers.first != TW_NO_SLOT)
      count += tw_cancel_slot(scheduler, group->timers.first, visit, context);
  }
  return count;
}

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
      clock.held |= hold_all && !clock.replays;
      if (!tw_hold(scheduler, &clock, slot))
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

tw_status tw_group_set_paused(tw_scheduler *scheduler, tw_time now, tw_group *group, bool paused) {
  if (scheduler->pool.closed || tw_group_is_paused(group) == paused)
    return TW_NONE;
  now = tw_clamp(scheduler, now);
  tw_exact own_time = tw_tree_time(group, now - TW_ORIGIN);
  group->flags ^= TW_GROUP_PAUSED;
  if (follow_pauses(scheduler, now, group, false)) {
    continue_own_time(group, now, own_time);
    return TW_OK;
  }
  /* Pausing again at the same moment undoes a half-made resume exactly. */
  group->flags ^= TW_GROUP_PAUSED;
  follow_pauses(scheduler, now, group, false);
  return TW_NO_MEMORY;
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
  noted->room = top->flags & TW_GROUP_PAUSED ? 0 : tw_group_count(top);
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
    latest = !clock.replays && deadline > latest ? deadline : latest;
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

static void put_group(tw_group *top, tw_group *parent, double speed) {
  top->speed = speed;
  if (parent != top->parent) {
    count_child(top, -1);
    tw_tree_set_parent(top, parent);
    count_child(top, 1);
  }
  for (tw_group *group = top; group; group = tw_tree_next(group, top))
    tw_tree_inherit(group);
}

/* The change holds no timer, and lets none run. */
static bool change_speed(tw_scheduler *scheduler, tw_time now, tw_group *top, tw_group *parent,
                         double speed) {
  tw_group *old_parent = top->parent;
  double old_speed = top->speed;
  countdowns noted;
  if (!note_countdowns(scheduler, now, top, &noted))
    return false;
  put_group(top, parent, speed);
  bool reserved = reserve_countdowns(scheduler, now, &noted);
  for (size_t index = 0; reserved && index < noted.count; index++)
    requeue_countdown(scheduler, now, &noted.all[index]);
  if (!reserved)
    put_group(top, old_parent, old_speed);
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
  if (speed == group->speed)
    return TW_OK;
  now = tw_clamp(scheduler, now);
  tw_exact own_time = tw_tree_time(group, now - TW_ORIGIN);
  if (!change_speed(scheduler, now, group, group->parent, speed))
    return TW_NO_MEMORY;
  continue_own_time(group, now, own_time);
  return TW_OK;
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
    return change_speed(scheduler, now, group, parent, group->speed);
  put_group(group, parent, group->speed);
  if (!is_held(old_parent) || follow_pauses(scheduler, now, group, false))
    return true;
  follow_pauses(scheduler, now, group, true);
  put_group(group, old_parent, group->speed);
  return false;
}

/* Counts the levels inside `top`. Empty groups in the host's memory are the host's to count. */
static int count_height(const tw_scheduler *scheduler, const tw_group *top) {
  int height = 0;
  for (const tw_group *group = top; group; group = tw_tree_next(group, top))
    if (tw_tree_depth(group, top) > height)
      height = tw_tree_depth(group, top);
  for (const tw_owned_group *owned = scheduler->owned_groups; owned; owned = owned->next)
    if (tw_tree_depth(&owned->group, top) > height)
      height = tw_tree_depth(&owned->group, top);
  return height;
}

static bool fits_inside(const tw_scheduler *scheduler, tw_group *group, const tw_group *parent) {
  int room = TW_MAX_DEPTH - tw_tree_depth(parent, NULL);
  if (group->height >= room)
    group->height = (uint8_t)count_height(scheduler, group);
  return group->height < room;
}

tw_status tw_group_move(tw_scheduler *scheduler, tw_time now, tw_group *group, tw_group *parent) {
  if (scheduler->pool.closed)
    return TW_CLOSED;
  if (parent == group->parent)
    return TW_OK;
  if (tw_tree_depth(parent, group) >= 0)
    return TW_INVALID;
  if (!fits_inside(scheduler, group, parent))
    return TW_LIMIT;
  now = tw_clamp(scheduler, now);
  tw_exact own_time = tw_tree_time(group, now - TW_ORIGIN);
  if (!change_parent(scheduler, now, group, parent))
    return TW_NO_MEMORY;
  continue_own_time(group, now, own_time);
  return TW_OK;
}
