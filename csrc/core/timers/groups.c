/* The calls on groups: making, freeing, counting and clearing. */
#include "timers.h"

/* ---- Making and freeing ---- */

/* A group in the scheduler's memory. The scheduler lists these, to free them when it ends. */
typedef struct tw_owned_group {
  tw_group group;
  struct tw_owned_group *previous, *next;
  size_t children; /* owned ones, with or without timers */
} tw_owned_group;

void tw_count_child(const tw_group *group, int change) {
  if (group->parent && group->flags & group->parent->flags & TW_GROUP_OWNED)
    ((tw_owned_group *)group->parent)->children += (size_t)change;
}

TW_HOT size_t tw_group_size(void) { return sizeof(tw_group); }
TW_HOT uint32_t *tw_group_word(tw_group *group) { return &group->word; }
TW_HOT uint8_t *tw_group_byte(tw_group *group) { return &group->byte; }
uint8_t *tw_group_height(tw_group *group) { return &group->height; }
bool tw_group_is_paused(const tw_group *group) { return group->flags & TW_GROUP_PAUSED; }
tw_group *tw_group_parent(const tw_group *group) { return group->parent; }
uint32_t tw_group_birth(const tw_group *group) { return group->birth; }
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

void tw_group_renew(tw_scheduler *scheduler, tw_group *group) {
  group->birth = scheduler->births++;
  if (group->parent)
    group->parent->flags |= TW_GROUP_UNSORTED;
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
  tw_count_child(&owned->group, 1);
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
  tw_count_child(group, -1);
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

/* ---- Depth ---- */

/* Counts the levels inside `top`, among the groups that tw_group_new has made. */
static int count_height(const tw_scheduler *scheduler, const tw_group *top) {
  int height = 0;
  for (const tw_owned_group *owned = scheduler->owned_groups; owned; owned = owned->next)
    if (tw_tree_depth(&owned->group, top) > height)
      height = tw_tree_depth(&owned->group, top);
  return height;
}

bool tw_group_fits_inside(const tw_scheduler *scheduler, tw_group *group, const tw_group *parent) {
  int room = TW_MAX_DEPTH - tw_tree_depth(parent, NULL);
  if (group->height >= room && group->flags & TW_GROUP_OWNED)
    group->height = (uint8_t)count_height(scheduler, group);
  return group->height < room;
}
