/* Finding timers by label. This is linear hashing: the table gains or loses one bucket with each
 * label, so no call pays for rehashing it all. */
#include "timers.h"

enum { FEWEST_BUCKETS = 8 };

static TW_HOT uint32_t *bucket_for(const tw_labels *labels, uint32_t hash) {
  uint32_t index = hash & labels->mask;
  return &labels->buckets[index < labels->used ? index : index & labels->mask >> 1];
}

static TW_HOT void link_label(tw_scheduler *scheduler, uint32_t slot) {
  tw_label *label = tw_pool_label(&scheduler->pool, slot);
  uint32_t *bucket = bucket_for(&scheduler->labels, label->hash);
  label->next = *bucket;
  *bucket = slot;
}

/* Empties a bucket, and links its timers where they now belong. */
static void redistribute(tw_scheduler *scheduler, uint32_t index) {
  uint32_t slot = scheduler->labels.buckets[index];
  scheduler->labels.buckets[index] = TW_NO_SLOT;
  while (slot != TW_NO_SLOT) {
    uint32_t next = tw_pool_label(&scheduler->pool, slot)->next;
    link_label(scheduler, slot);
    slot = next;
  }
}

static TW_COLD bool resize_buckets(tw_scheduler *scheduler, uint32_t room) {
  tw_labels *labels = &scheduler->labels;
  uint32_t *buckets = tw_resize(&scheduler->memory, labels->buckets, labels->room * sizeof *buckets,
                                room * sizeof *buckets);
  if (!buckets)
    return false;
  labels->buckets = buckets;
  labels->room = room;
  for (; labels->used < FEWEST_BUCKETS; labels->mask = labels->used++)
    buckets[labels->used] = TW_NO_SLOT;
  return true;
}

TW_HOT bool tw_reserve_label(tw_scheduler *scheduler, uint32_t slot) {
  uint32_t room = scheduler->labels.room;
  return tw_pool_reserve_column(&scheduler->pool, slot, TW_LABEL_COLUMN) &&
         (scheduler->labels.count < room ||
          resize_buckets(scheduler, room ? 2 * room : FEWEST_BUCKETS));
}

TW_HOT void tw_set_label(tw_scheduler *scheduler, uint32_t slot, uint32_t label) {
  tw_labels *labels = &scheduler->labels;
  if (++labels->count > labels->used) {
    if (labels->used > labels->mask)
      labels->mask = labels->mask * 2 + 1;
    uint32_t added = labels->used++;
    labels->buckets[added] = TW_NO_SLOT;
    redistribute(scheduler, added & labels->mask >> 1);
  }
  tw_group *group = tw_pool_member(&scheduler->pool, slot)->group;
  group->labels = (uint8_t)(group->labels + (group->labels < UINT8_MAX));
  tw_pool_label(&scheduler->pool, slot)->hash = label;
  link_label(scheduler, slot);
}

static TW_COLD void shrink_buckets(tw_scheduler *scheduler) {
  tw_labels *labels = &scheduler->labels;
  while (labels->used > FEWEST_BUCKETS && labels->used / 4 > labels->count) {
    redistribute(scheduler, --labels->used);
    if (labels->used == labels->mask / 2 + 1)
      labels->mask /= 2;
  }
  if (labels->used < labels->room / 2)
    resize_buckets(scheduler, labels->room / 2); /* if this fails, the larger array serves */
}

void tw_labels_remove(tw_scheduler *scheduler, uint32_t slot) {
  tw_labels *labels = &scheduler->labels;
  tw_label *label = tw_pool_label(&scheduler->pool, slot);
  uint32_t *link = bucket_for(labels, label->hash);
  while (*link != slot)
    link = &tw_pool_label(&scheduler->pool, *link)->next;
  *link = label->next;
  label->hash = 0;
  tw_group *group = tw_pool_member(&scheduler->pool, slot)->group;
  group->labels = (uint8_t)(group->labels - (group->labels < UINT8_MAX));
  if (labels->used / 4 > --labels->count)
    shrink_buckets(scheduler);
}

TW_HOT uint32_t tw_labels_next(const tw_scheduler *scheduler, uint32_t label, uint32_t slot) {
  const tw_pool *pool = &scheduler->pool;
  if (scheduler->labels.count == 0)
    return TW_NO_SLOT;
  slot =
      slot == TW_NO_SLOT ? *bucket_for(&scheduler->labels, label) : tw_pool_label(pool, slot)->next;
  while (slot != TW_NO_SLOT && tw_pool_label(pool, slot)->hash != label)
    slot = tw_pool_label(pool, slot)->next;
  return slot;
}

TW_HOT bool tw_group_has_labels(const tw_group *group) { return group->labels > 0; }

void tw_labels_close(tw_scheduler *scheduler) {
  tw_labels *labels = &scheduler->labels;
  tw_deallocate(&scheduler->memory, labels->buckets, labels->room * sizeof *labels->buckets);
  *labels = (tw_labels){0};
}
