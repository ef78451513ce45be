/* One slot of the wheel: timers in first-in, first-out order, as chunks of slot numbers.
 *
 * A chunk names many nodes in a few cache lines, so they can be fetched together, where a linked
 * list would wait for each. Removing a timer blanks its entry; a chunk of blanks is recycled. */
#ifndef TW_BUCKET_H
#define TW_BUCKET_H

#include "pool.h"

/* With its header and malloc's, a chunk takes 256 bytes. */
enum { TW_CHUNK_ENTRIES = 55, TW_MAX_SPARE_CHUNKS = 512, TW_FETCH_AHEAD = 16 };

typedef struct tw_chunk {
  struct tw_chunk *previous, *next;
  struct tw_bucket *bucket;
  uint8_t first, end; /* all entries outside this range are blank */
  uint8_t live;       /* never 0 */
  uint8_t fetched;    /* the nodes before this entry have been asked into the cache */
  uint32_t entries[TW_CHUNK_ENTRIES];
} tw_chunk;

typedef struct tw_bucket {
  tw_chunk *head, *tail;
  tw_tick earliest; /* of all that it has held since it was last empty */
  uint32_t chunks;
  uint16_t level, index;
} tw_bucket;

/* Chunks that are ready for use. */
typedef struct tw_spares {
  tw_memory *memory;
  tw_chunk *first;
  uint32_t count;
} tw_spares;

TW_API bool tw_spares_grow(tw_spares *spares);
TW_API void tw_spares_close(tw_spares *spares);

/* Appends an empty chunk, which tw_spares_reserve has provided. */
TW_API tw_chunk *tw_bucket_extend(tw_bucket *bucket, tw_spares *spares);

/* Takes a chunk out of its bucket and recycles it. */
TW_API void tw_bucket_drop(tw_chunk *chunk, tw_spares *spares);

static inline bool tw_spares_reserve(tw_spares *spares) {
  return spares->first || tw_spares_grow(spares);
}

TW_HOT void tw_chunk_append(tw_chunk *chunk, tw_node *node, uint32_t slot) {
  uint8_t offset = chunk->end++;
  chunk->live++;
  chunk->entries[offset] = slot;
  node->place.chunk = chunk;
  node->offset = offset;
}

TW_HOT uint32_t tw_chunk_front(tw_chunk *chunk) {
  while (chunk->entries[chunk->first] == TW_NO_SLOT)
    chunk->first++;
  return chunk->entries[chunk->first];
}

static inline void tw_prefetch_hints(const tw_page *page, uintptr_t offset) {
  for (uint32_t hint = 0; hint < page->hint_count; hint++) /* NOLINTNEXTLINE: only ever a guess */
    TW_PREFETCH((const void *)(page->hints[hint] + offset * TW_HINT_STRIDE));
}

/* Keeps the nodes a little beyond `position` loading, and for `due` ones what the host keeps with
 * them. A whole chunk at once would be more than a processor takes on: it drops the rest. */
TW_HOT void tw_chunk_prefetch(tw_chunk *chunk, unsigned position, const tw_pool *pool, bool due) {
  unsigned end = position + TW_FETCH_AHEAD < chunk->end ? position + TW_FETCH_AHEAD : chunk->end;
  if (chunk->fetched == 0 && chunk->next)
    for (size_t line = 0; line < sizeof(tw_chunk); line += 64)
      TW_PREFETCH((const char *)chunk->next + line);
  while (chunk->fetched < end) {
    uint32_t slot = chunk->entries[chunk->fetched++];
    if (slot == TW_NO_SLOT)
      continue;
    TW_PREFETCH(tw_pool_node(pool, slot));
    if (due)
      tw_prefetch_hints(tw_pool_page(pool, slot), slot % TW_PAGE_SLOTS);
  }
}

#endif
