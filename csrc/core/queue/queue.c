/* The queue: the timers that are counting down, by due tick and then by arrival.
 *
 * It has a wheel and a heap. The wheel takes every timer that is not due before its cursor. The
 * heap takes the few that are, and so always comes first. In a queue made with TW_HEAP the cursor
 * is at the end of time, and the heap takes all. */
#include "queue.h"

/* The pool's first two pages hold 48 timers. For so few, a heap is as quick as the wheel, whose
 * levels take 16 KiB each. */
enum { MOST_PAGES_FOR_A_HEAP = 2 };

void tw_queue_init(tw_queue *queue, tw_queue_kind kind, const tw_pool *pool, tw_tick now) {
  *queue = (tw_queue){.heap.pool = pool};
  tw_wheel_init(&queue->wheel, pool, kind == TW_WHEEL ? now : TW_NEVER);
  queue->wheel.is_awaited = kind == TW_HEAP_THEN_WHEEL;
}

void tw_queue_close(tw_queue *queue) {
  tw_wheel_close(&queue->wheel);
  tw_heap_close(&queue->heap);
}

static TW_COLD void move_to_wheel(tw_queue *queue, tw_tick now) {
  tw_heap *heap = &queue->heap;
  tw_tick latest = now;
  for (uint32_t position = 0; position < heap->count; position++)
    latest = heap->entries[position].key > latest ? heap->entries[position].key : latest;
  tw_wheel_init(&queue->wheel, heap->pool,
                tw_heap_earliest(heap) < now ? tw_heap_earliest(heap) : now);
  if (!tw_queue_reserve_many(queue, heap->count, latest)) {
    tw_wheel_close(&queue->wheel);
    tw_wheel_init(&queue->wheel, heap->pool, TW_NEVER);
    queue->wheel.is_awaited = true;
    return;
  }
  while (heap->count > 0) {
    tw_heap_entry first = heap->entries[0];
    tw_node *node = tw_pool_node(heap->pool, first.slot);
    tw_heap_remove(heap, node);
    tw_wheel_insert(&queue->wheel, node, first.slot, first.key);
  }
  tw_queue_relax(queue);
}

TW_HOT void tw_queue_grow(tw_queue *queue, tw_tick now) {
  if (queue->wheel.is_awaited && queue->heap.pool->page_count > MOST_PAGES_FOR_A_HEAP)
    move_to_wheel(queue, now);
}

TW_HOT bool tw_queue_reserve(tw_queue *queue, tw_tick due) {
  return due < queue->wheel.cursor ? tw_heap_reserve(&queue->heap, 1)
                                   : tw_wheel_reserve(&queue->wheel, due);
}

/* At worst each timer opens a bucket, until all are open. */
bool tw_queue_reserve_many(tw_queue *queue, uint32_t count, tw_tick latest) {
  tw_wheel *wheel = &queue->wheel;
  if (latest < wheel->cursor)
    return tw_heap_reserve(&queue->heap, count);
  if (!tw_wheel_reserve(wheel, latest))
    return false;
  uint32_t buckets = wheel->level_count * TW_LEVEL_BUCKETS;
  return tw_reserve_chunks(wheel, (count < buckets ? count : buckets) + count / TW_CHUNK_ENTRIES);
}

void tw_queue_relax(tw_queue *queue) { tw_trim_chunks(&queue->wheel, TW_MOST_SPARE_CHUNKS); }

TW_HOT void tw_queue_insert(tw_queue *queue, tw_node *node, uint32_t slot, tw_tick due) {
  if (due >= queue->wheel.cursor) {
    tw_wheel_insert(&queue->wheel, node, slot, due);
    return;
  }
  node->location = TW_IN_HEAP;
  tw_heap_insert(&queue->heap, (tw_heap_entry){due, queue->arrivals++, slot});
}

TW_HOT void tw_queue_remove(tw_queue *queue, const tw_node *node) {
  if (node->location == TW_IN_HEAP)
    tw_heap_remove(&queue->heap, node);
  else
    tw_bucket_remove(&queue->wheel, node);
}

TW_HOT tw_status tw_queue_front(tw_queue *queue, tw_tick limit, uint32_t *slot) {
  if (queue->heap.count == 0)
    return tw_wheel_front(&queue->wheel, limit, slot);
  *slot = queue->heap.entries[0].slot;
  return queue->heap.entries[0].key <= limit ? TW_OK : TW_NONE;
}

TW_HOT void tw_queue_pop(tw_queue *queue, const tw_node *node) {
  if (node->location == TW_IN_HEAP)
    tw_heap_remove(&queue->heap, node);
  else
    tw_bucket_pop(&queue->wheel, node);
}

tw_tick tw_queue_earliest(tw_queue *queue, tw_tick exact_until) {
  return queue->heap.count ? tw_heap_earliest(&queue->heap)
                           : tw_wheel_earliest(&queue->wheel, exact_until);
}

uint64_t tw_queue_rank(const tw_queue *queue, const tw_node *node) {
  if (node->location == TW_IN_HEAP)
    return queue->heap.entries[node->position].serial;
  const tw_chunk *chunk = node->chunk;
  uint64_t position = (uint32_t)(chunk->serial - chunk->bucket->head->serial);
  return (uint64_t)chunk->bucket->level << 40 | position << 8 | node->location;
}
