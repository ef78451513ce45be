/* Groups form a tree under the scheduler's root. Each chains its timers in the order of adding. */
#ifndef TW_GROUP_H
#define TW_GROUP_H

#include "chain.h"

struct tw_group {
  tw_group *parent, *previous, *next, *first_child, *last_child;
  tw_chain timers;
  uint32_t pending; /* its own timers with a call to come */
  uint8_t depth;
  bool paused;
  bool held; /* it or a group around it is paused */
};

static inline tw_links *tw_member_links(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_member(pool, slot)->links;
}

/* The group after `group` in a walk of `top`'s tree, outer before inner and older before newer, or
 * NULL. It needs no stack, however deep the tree. */
static inline tw_group *tw_group_after(const tw_group *group, const tw_group *top) {
  if (group->first_child)
    return group->first_child;
  while (group != top && !group->next)
    group = group->parent;
  return group == top ? NULL : group->next;
}

/* Frees every group, whatever it holds. */
TW_API void tw_groups_close(tw_scheduler *scheduler);

#endif
