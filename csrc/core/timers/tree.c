/* How groups nest. A group always knows its parent, but a parent lists only the children that have
 * a timer somewhere inside. So an empty group costs its parent nothing, and its memory can go at
 * any time. The price is that it hears of no pause or speed: it asks when it gets a timer. */
#include "timers.h"

#define SLOWEST 1e-12
#define FASTEST 1e12
#define LONGEST_OWN_TIME 1e100

void tw_tree_inherit(tw_group *group) {
  unsigned flags = group->flags & ~(unsigned)(TW_GROUP_HELD | TW_GROUP_SCALED);
  for (const tw_group *outer = group; outer; outer = outer->parent)
    flags |= (outer->flags & TW_GROUP_PAUSED ? TW_GROUP_HELD : 0U) |
             (outer->speed != 1 ? TW_GROUP_SCALED : 0U);
  group->flags = (uint8_t)flags;
}

static bool is_older(const tw_group *one, const tw_group *other) {
  return (uint32_t)(one->birth - other->birth) > INT32_MAX;
}

static bool has_timers_inside(const tw_group *group) {
  return group->timers.first != TW_NO_SLOT || group->first_child;
}

static void append_child(tw_group *parent, tw_group *group) {
  tw_group *first = parent->first_child;
  group->next = NULL;
  group->previous = first ? first->previous : group;
  if (first && is_older(group, first->previous))
    parent->flags |= TW_GROUP_UNSORTED;
  *(first ? &first->previous->next : &parent->first_child) = group;
  parent->first_child->previous = group;
}

static void remove_child(tw_group *parent, tw_group *group) {
  (group->next ? group->next : parent->first_child)->previous = group->previous;
  *(group == parent->first_child ? &parent->first_child : &group->previous->next) = group->next;
  group->flags &= (uint8_t)~TW_GROUP_LISTED;
}

void tw_tree_list(tw_group *group) {
  for (; group->parent && !(group->flags & TW_GROUP_LISTED); group = group->parent) {
    tw_tree_inherit(group);
    append_child(group->parent, group);
    group->flags |= TW_GROUP_LISTED;
  }
}

void tw_tree_unlist(tw_group *group) {
  for (; group->flags & TW_GROUP_LISTED && !has_timers_inside(group); group = group->parent)
    remove_child(group->parent, group);
}

/* ---- Depth ---- */

int tw_tree_depth(const tw_group *group, const tw_group *top) {
  int depth = 0;
  for (; group && group != top; group = group->parent)
    depth++;
  return group == top ? depth : -1;
}

/* A parent cannot see its empty children go, so a height only grows here. It is an upper bound,
 * which spares a move the count unless it comes near the limit. */
static void raise_heights(tw_group *group) {
  for (; group->parent && group->parent->height <= group->height; group = group->parent)
    group->parent->height = (uint8_t)(group->height + (group->height < TW_MAX_DEPTH));
}

void tw_tree_set_parent(tw_group *group, tw_group *parent) {
  if (group->flags & TW_GROUP_LISTED) {
    remove_child(group->parent, group);
    tw_tree_unlist(group->parent);
  }
  group->parent = parent;
  raise_heights(group);
  if (has_timers_inside(group))
    tw_tree_list(group);
  tw_tree_inherit(group);
}

/* ---- Walking ---- */

tw_group *tw_tree_next(const tw_group *group, const tw_group *top) {
  if (group->first_child)
    return group->first_child;
  while (group != top && !group->next)
    group = group->parent;
  return group == top ? NULL : group->next;
}

static tw_group *merge_by_birth(tw_group *one, tw_group *other) {
  tw_group *first = NULL;
  tw_group **end = &first;
  while (one && other) {
    tw_group **older = is_older(other, one) ? &other : &one;
    *end = *older;
    end = &(*older)->next;
    *older = *end;
  }
  *end = one ? one : other;
  return first;
}

/* A merge sort that needs no memory: runs[n] is empty, or a sorted list of 2^n groups. */
static void sort_children(tw_group *parent) {
  enum { RUNS = TW_SLOT_BITS + 1 };
  tw_group *runs[RUNS] = {0};
  for (tw_group *next = parent->first_child; next;) {
    tw_group *run = next;
    next = run->next;
    run->next = NULL;
    unsigned size = 0;
    for (; runs[size]; runs[size++] = NULL)
      run = merge_by_birth(runs[size], run);
    runs[size] = run;
  }
  tw_group *sorted = NULL;
  for (unsigned size = 0; size < RUNS; size++)
    sorted = merge_by_birth(runs[size], sorted);
  parent->first_child = NULL;
  while (sorted) {
    tw_group *group = sorted;
    sorted = group->next;
    append_child(parent, group);
  }
  parent->flags &= (uint8_t)~TW_GROUP_UNSORTED;
}

tw_group *tw_tree_next_in_order(tw_group *group, const tw_group *top) {
  if (group->flags & TW_GROUP_UNSORTED)
    sort_children(group);
  return tw_tree_next(group, top);
}

/* ---- A group's own time ---- */

double tw_limit_speed(double speed) {
  return speed < SLOWEST ? SLOWEST : speed > FASTEST ? FASTEST : speed;
}

tw_exact tw_own_time_from(tw_exact outer, double speed, tw_exact offset) {
  tw_exact time = tw_exact_add(tw_exact_multiply(outer, speed), offset);
  return time.high > LONGEST_OWN_TIME || time.high < -LONGEST_OWN_TIME
             ? (tw_exact){LONGEST_OWN_TIME, 0}
             : time;
}

double tw_tree_speed(const tw_group *group) {
  double speed = 1;
  for (; group; group = group->parent)
    speed *= group->speed;
  return tw_limit_speed(speed);
}

tw_mark tw_group_time(const tw_group *group, tw_time now) {
  tw_exact time = tw_exact_of(now);
  for (const tw_group *done = NULL; done != group;) {
    const tw_group *outermost = group;
    while (outermost->parent != done)
      outermost = outermost->parent;
    done = outermost;
    time = tw_own_time_from(time, done->flags & TW_GROUP_PAUSED ? 0 : done->speed, done->offset);
  }
  return time;
}

tw_time tw_mark_advance(tw_mark *mark, tw_mark time, double *fraction) {
  /* To the nearest nanosecond, since a speed such as 0.3 is a little less as a double. */
  tw_exact span = tw_exact_add(tw_exact_subtract(time, *mark), (tw_exact){0.5, 0});
  tw_time elapsed = tw_exact_floor(span, TW_MAX_TIME);
  *mark = elapsed == TW_MAX_TIME ? time : tw_exact_add(*mark, tw_exact_of(elapsed));
  *fraction = tw_exact_subtract(time, *mark).high;
  return elapsed;
}

tw_mark tw_mark_before(tw_mark time, double fraction) {
  return tw_exact_subtract(time, (tw_exact){fraction, 0});
}

tw_time tw_group_elapsed(const tw_group *group, tw_time now, tw_mark *mark) {
  double fraction;
  return tw_mark_advance(mark, tw_group_time(group, now), &fraction);
}
