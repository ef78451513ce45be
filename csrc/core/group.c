/* Making, counting and clearing groups. */
#include "scheduler.h"

tw_status tw_group_new(tw_scheduler *scheduler, tw_group *parent, tw_group **made) {
  parent = parent ? parent : &scheduler->root;
  if (scheduler->pool.closed)
    return TW_CLOSED;
  if (parent->depth == TW_MAX_DEPTH)
    return TW_LIMIT;
  tw_group *group = tw_allocate(&scheduler->memory, sizeof *group);
  if (!group)
    return TW_NO_MEMORY;
  *group = (tw_group){.parent = parent,
                      .previous = parent->last_child,
                      .timers = TW_EMPTY_CHAIN,
                      .depth = (uint8_t)(parent->depth + 1),
                      .held = parent->held};
  *(parent->last_child ? &parent->last_child->next : &parent->first_child) = group;
  parent->last_child = group;
  *made = group;
  return TW_OK;
}

static void free_leaf(tw_scheduler *scheduler, tw_group *group) {
  *(group->previous ? &group->previous->next : &group->parent->first_child) = group->next;
  *(group->next ? &group->next->previous : &group->parent->last_child) = group->previous;
  tw_deallocate(&scheduler->memory, group, sizeof *group);
}

bool tw_group_free(tw_scheduler *scheduler, tw_group *group) {
  if (group->first_child || group->timers.first != TW_NO_SLOT)
    return false;
  free_leaf(scheduler, group);
  return true;
}

void tw_groups_close(tw_scheduler *scheduler) {
  for (tw_group *group = &scheduler->root; scheduler->root.first_child;) {
    while (group->first_child)
      group = group->first_child;
    tw_group *parent = group->parent;
    free_leaf(scheduler, group);
    group = parent;
  }
}

size_t tw_group_count(const tw_group *top) {
  size_t count = 0;
  for (const tw_group *group = top; group; group = tw_group_after(group, top))
    count += group->pending;
  return count;
}

size_t tw_group_clear(tw_scheduler *scheduler, tw_group *top, tw_visitor *visit, void *context) {
  size_t count = 0;
  for (tw_group *group = top; group; group = tw_group_after(group, top))
    while (group->timers.first != TW_NO_SLOT)
      count += tw_cancel_slot(scheduler, group->timers.first, visit, context);
  return count;
}
