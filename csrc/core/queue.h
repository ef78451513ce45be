/* The timers that are counting down, by due tick and then by arrival: in a wheel or in a heap.
 * The choice is a branch, not a function pointer, so that the wheel's code stays inline. */
#ifndef TW_QUEUE_H
#define TW_QUEUE_H

#include "heap.h"
#include "wheel.h"

typedef struct tw_queue {
  bool is_heap;
  union {
    tw_wheel wheel;
    tw_heap heap;
  };
} tw_queue;

static inline void tw_queue_init(tw_queue *queue, tw_queue_kind kind, const tw_pool *pool,
                                 tw_tick now) {
  queue->is_heap = kind == TW_HEAP;
  if (queue->is_heap)
    queue->heap = (tw_heap){.pool = pool};
  else
    tw_wheel_init(&queue->wheel, pool, now);
}

static inline void tw_queue_close(tw_queue *queue) {
  if (queue->is_heap)
    tw_heap_close(&queue->heap);
  else
    tw_wheel_close(&queue->wheel);
}

/* After this, one insert at or before `due` cannot fail, whatever is removed between. */
TW_HOT bool tw_queue_reserve(tw_queue *queue, tw_tick due) {
  return queue->is_heap ? tw_heap_reserve(&queue->heap, 1) : tw_wheel_reserve(&queue->wheel, due);
}

/* `due` is not before any limit that tw_queue_front has passed. */
TW_HOT void tw_queue_insert(tw_queue *queue, tw_node *node, uint32_t slot, tw_tick due) {
  if (queue->is_heap)
    tw_heap_insert(&queue->heap, (tw_heap_entry){due, queue->heap.turns++, slot});
  else
    tw_wheel_insert(&queue->wheel, node, slot, due);
}

TW_HOT void tw_queue_remove(tw_queue *queue, const tw_node *node) {
  if (queue->is_heap)
    tw_heap_remove(&queue->heap, node);
  else
    tw_wheel_remove(&queue->wheel, node);
}

/* Finds the first timer that is due by `limit`, and leaves it in the queue. */
TW_HOT tw_status tw_queue_front(tw_queue *queue, tw_tick limit, uint32_t *slot) {
  if (!queue->is_heap)
    return tw_wheel_front(&queue->wheel, limit, slot);
  if (tw_heap_earliest(&queue->heap) > limit)
    return TW_NONE;
  *slot = queue->heap.entries[0].slot;
  return TW_OK;
}

/* Removes the timer that tw_queue_front has just found. */
TW_HOT void tw_queue_pop(tw_queue *queue, const tw_node *node) {
  if (queue->is_heap)
    tw_heap_remove(&queue->heap, node);
  else
    tw_wheel_blank(&queue->wheel, node->place.chunk, node->offset);
}

/* No timer is due before this tick; TW_NEVER if there is none. */
static inline tw_tick tw_queue_earliest(tw_queue *queue) {
  return queue->is_heap ? tw_heap_earliest(&queue->heap) : tw_wheel_earliest(&queue->wheel);
}

#endif
