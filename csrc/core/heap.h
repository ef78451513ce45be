/* A min-heap of timers, with four children to a parent. It holds next to nothing while it is small,
 * where a wheel holds 16 KiB a level. Each entry carries its turn, which orders ties. */
#ifndef TW_HEAP_H
#define TW_HEAP_H

#include "pool.h"

enum { TW_HEAP_ARITY = 4 };

typedef struct tw_heap_entry {
  uint64_t key, turn;
  uint32_t slot;
} tw_heap_entry;

typedef struct tw_heap {
  const tw_pool *pool;
  tw_heap_entry *entries;
  uint32_t count, room;
  uint64_t turns;
} tw_heap;

TW_API void tw_heap_close(tw_heap *heap);

/* Makes room for `more` entries. Removing entries afterwards leaves room for at least one. */
TW_API bool tw_heap_reserve(tw_heap *heap, uint32_t more);
TW_API void tw_heap_insert(tw_heap *heap, tw_heap_entry entry);
TW_API void tw_heap_remove(tw_heap *heap, const tw_node *node);

static inline uint64_t tw_heap_earliest(const tw_heap *heap) {
  return heap->count ? heap->entries[0].key : TW_NEVER;
}

static inline bool tw_heap_before(const tw_heap_entry *one, const tw_heap_entry *other) {
  return one->key != other->key ? one->key < other->key : one->turn < other->turn;
}

#endif
