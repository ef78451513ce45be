/* Every timer, soonest first. Ties are listed as they will run, so the queues are walked. */
#include <stdlib.h>

#include "scheduler.h"

enum { REMAINING, DUE, TURN, KEYS };

typedef struct listing {
  const tw_scheduler *scheduler;
  tw_time now;
  tw_entry *entries;
  size_t count;
} listing;

static void append(listing *list, uint32_t slot, uint64_t turn) {
  const tw_pool *pool = &list->scheduler->pool;
  const tw_node *node = tw_pool_node(pool, slot);
  bool queued = node->state == TW_QUEUED || node->state == TW_JOINING;
  list->entries[list->count++] = (tw_entry){
      .id = tw_pool_id(pool, node, slot),
      .order = {[REMAINING] = tw_ms_left(list->scheduler, list->now, slot),
                [DUE] = queued ? tw_node_due(node) : TW_NEVER - (node->state == TW_WAITING),
                [TURN] = turn}};
}

static void list_bucket(listing *list, const tw_bucket *bucket) {
  for (const tw_chunk *chunk = bucket->head; chunk; chunk = chunk->next)
    for (unsigned offset = chunk->first; offset < chunk->end; offset++)
      if (tw_wheel_entry(&list->scheduler->queue.wheel, chunk, offset) != TW_NO_SLOT)
        append(list, chunk->entries[offset], list->count);
}

static void list_wheel(listing *list, const tw_wheel *wheel) {
  for (unsigned level = 0; level < wheel->level_count; level++)
    for (unsigned index = 0; index < TW_RING; index++)
      list_bucket(list, &wheel->levels[level]->buckets[index]);
}

static void list_heap(listing *list, const tw_heap *heap) {
  for (uint32_t position = 0; position < heap->count; position++)
    append(list, heap->entries[position].slot, heap->entries[position].turn);
}

static int compare(const void *one, const void *other) {
  const uint64_t *left = ((const tw_entry *)one)->order;
  const uint64_t *right = ((const tw_entry *)other)->order;
  for (int key = 0; key < KEYS; key++)
    if (left[key] != right[key])
      return left[key] < right[key] ? -1 : 1;
  return 0;
}

size_t tw_list(const tw_scheduler *scheduler, tw_time now, tw_entry *entries) {
  const tw_pool *pool = &scheduler->pool;
  listing list = {.scheduler = scheduler, .now = tw_clamp(scheduler, now), .entries = entries};
  if (scheduler->queue.is_heap)
    list_heap(&list, &scheduler->queue.heap);
  else
    list_wheel(&list, &scheduler->queue.wheel);
  list_heap(&list, &scheduler->calendar.waiting);
  uint32_t slot = scheduler->joining.first;
  for (; slot != TW_NO_SLOT; slot = tw_joining_links(pool, slot)->next)
    append(&list, slot, TW_NEVER / 2 + list.count);
  for (slot = tw_pool_scan(pool, 0); slot != TW_NO_SLOT; slot = tw_pool_scan(pool, slot + 1))
    if (tw_pool_node(pool, slot)->state == TW_HELD)
      append(&list, slot, slot);
  if (list.count > 1)
    qsort(entries, list.count, sizeof *entries, compare);
  return list.count;
}
