/* The queue layer: timers in the order in which they come due. It knows nothing of groups, dates or
 * calls. Each section below is one file, which uses only pool.h and the sections above its own. */
#ifndef TW_QUEUE_H
#define TW_QUEUE_H

#include "pool.h"

/* ---- heap.c: a min-heap with four children to a parent ---- */

enum { TW_HEAP_ARITY = 4 };

typedef struct tw_heap_entry {
  uint64_t key, serial; /* the serial orders ties */
  uint32_t slot;
} tw_heap_entry;

typedef struct tw_heap {
  const tw_pool *pool;
  tw_heap_entry *entries;
  uint32_t count, room;
} tw_heap;

TW_INTERNAL void tw_heap_close(tw_heap *heap);

/* Makes room for `more` entries. Removing entries afterwards leaves room for at least one. */
TW_INTERNAL bool tw_heap_reserve(tw_heap *heap, uint32_t more);
TW_INTERNAL void tw_heap_insert(tw_heap *heap, tw_heap_entry entry);
TW_INTERNAL void tw_heap_remove(tw_heap *heap, const tw_node *node);

static inline uint64_t tw_heap_earliest(const tw_heap *heap) {
  return heap->count ? heap->entries[0].key : TW_NEVER;
}

static inline bool tw_heap_before(const tw_heap_entry *one, const tw_heap_entry *other) {
  return one->key != other->key ? one->key < other->key : one->serial < other->serial;
}

/* ---- The wheel's parts ---- */

enum {
  TW_LEVELS = 6,
  TW_TURN_BITS = 8,
  TW_LEVEL_BUCKETS = 2 << TW_TURN_BITS,
  TW_BITMAP_WORDS = TW_LEVEL_BUCKETS / 64
};

/* With its header and malloc's, a chunk takes 256 bytes. */
enum { TW_CHUNK_ENTRIES = 54, TW_MOST_SPARE_CHUNKS = 512 };

/* A part of a bucket: slot numbers in the order of their arrival. */
typedef struct tw_chunk {
  struct tw_chunk *previous, *next;
  struct tw_bucket *bucket;
  uint32_t serial;    /* one more than that of the chunk before it */
  uint8_t first, end; /* all entries outside this range are blank */
  uint8_t live;       /* never 0 */
  uint32_t entries[TW_CHUNK_ENTRIES];
} tw_chunk;

typedef struct tw_bucket {
  tw_chunk *head, *tail;
  tw_tick earliest; /* none of its timers is due before this; a removal does not raise it */
  uint32_t chunks;
  uint16_t level, index;
} tw_bucket;

typedef struct tw_level {
  uint64_t occupied[TW_BITMAP_WORDS];
  tw_bucket buckets[TW_LEVEL_BUCKETS];
} tw_level;

enum { TW_PREFETCH_MEMORY = 8 };

/* A cursor that runs ahead of the calls: see prefetch.c. */
typedef struct tw_prefetcher {
  const tw_chunk *chunk; /* or NULL */
  tw_tick tick;          /* of that chunk */
  unsigned offset, steps;
  uint32_t passed[TW_PREFETCH_MEMORY]; /* the last slots that it has asked for */
} tw_prefetcher;

typedef struct tw_wheel {
  const tw_pool *pool;
  tw_tick cursor;       /* no timer is due before it */
  tw_tick next_cascade; /* until the cursor is here, there is nothing to move down */
  tw_tick horizon[TW_LEVELS];
  tw_level *levels[TW_LEVELS];
  unsigned level_count;
  uint8_t leaving_offset;
  bool is_awaited;   /* it is not in use yet: see tw_queue_grow */
  tw_chunk *leaving; /* has an entry whose timer is gone: see tw_bucket_remove */
  tw_chunk *spares;  /* ready for use */
  uint32_t spare_count;
  tw_prefetcher prefetcher;
} tw_wheel;

/* ---- buckets.c ---- */

/* Keeps at least `count` spare chunks, or at most `most`. */
TW_INTERNAL bool tw_reserve_chunks(tw_wheel *wheel, uint32_t count);
TW_INTERNAL void tw_trim_chunks(tw_wheel *wheel, uint32_t most);

/* Takes a chunk out of its bucket, whatever it holds. */
TW_INTERNAL void tw_drop_chunk(tw_wheel *wheel, tw_chunk *chunk);

/* The wheel must have a spare chunk. */
TW_INTERNAL void tw_bucket_append(tw_wheel *wheel, tw_bucket *bucket, tw_node *node, uint32_t slot,
                                  tw_tick due);

/* A removal is completed later, so whatever reads the buckets calls the second function first. */
TW_INTERNAL void tw_bucket_remove(tw_wheel *wheel, const tw_node *node);
TW_INTERNAL void tw_complete_removal(tw_wheel *wheel);

/* As tw_queue_earliest, for one bucket. */
TW_INTERNAL tw_tick tw_bucket_earliest(const tw_wheel *wheel, tw_bucket *bucket,
                                       tw_tick exact_until);

/* Finds a chunk's first timer; and removes the timer that was just found so. */
TW_INTERNAL uint32_t tw_chunk_front(tw_chunk *chunk);
TW_INTERNAL void tw_bucket_pop(tw_wheel *wheel, const tw_node *node);

/* ---- prefetch.c ---- */

/* True if its timers are too many to stay in the cache. */
TW_INTERNAL bool tw_pool_is_large(const tw_pool *pool);
TW_INTERNAL void tw_prefetch_timer(const tw_pool *pool, uint32_t slot);

/* For each call, and for each chunk that a cascade moves. */
TW_INTERNAL void tw_prefetch_due(tw_wheel *wheel, const tw_chunk *front, tw_tick limit);
TW_INTERNAL void tw_prefetch_moving(const tw_pool *pool, const tw_chunk *chunk);

/* ---- wheel.c: the algorithm. These work as the queue's calls do, for ticks from the cursor on */

TW_INTERNAL void tw_wheel_init(tw_wheel *wheel, const tw_pool *pool, tw_tick cursor);
TW_INTERNAL void tw_wheel_close(tw_wheel *wheel);
TW_INTERNAL bool tw_wheel_reserve(tw_wheel *wheel, tw_tick due);
TW_INTERNAL void tw_wheel_insert(tw_wheel *wheel, tw_node *node, uint32_t slot, tw_tick due);
TW_INTERNAL tw_status tw_wheel_front(tw_wheel *wheel, tw_tick limit, uint32_t *slot);
TW_INTERNAL tw_tick tw_wheel_earliest(tw_wheel *wheel, tw_tick exact_until);

/* ---- queue.c: the wheel and the heap together ---- */

typedef struct tw_queue {
  tw_heap heap;
  uint64_t arrivals; /* in the heap */
  tw_wheel wheel;
} tw_queue;

TW_INTERNAL void tw_queue_init(tw_queue *queue, tw_queue_kind kind, const tw_pool *pool,
                               tw_tick now);
TW_INTERNAL void tw_queue_close(tw_queue *queue);

/* Turns a TW_HEAP_THEN_WHEEL into a wheel, if it is time and there is memory. No reservation may be
 * outstanding. No later limit is before `now`. */
TW_INTERNAL void tw_queue_grow(tw_queue *queue, tw_tick now);

/* After this, one insert for `due` cannot fail, whatever is removed between. */
TW_INTERNAL bool tw_queue_reserve(tw_queue *queue, tw_tick due);

/* After this, `count` timers can be inserted for ticks from the cursor to `latest`. Call
 * tw_queue_relax afterwards, whether it succeeded or not. */
TW_INTERNAL bool tw_queue_reserve_many(tw_queue *queue, uint32_t count, tw_tick latest);
TW_INTERNAL void tw_queue_relax(tw_queue *queue);

TW_INTERNAL void tw_queue_insert(tw_queue *queue, tw_node *node, uint32_t slot, tw_tick due);
TW_INTERNAL void tw_queue_remove(tw_queue *queue, const tw_node *node);

/* Finds the first timer that is due by `limit`, and leaves it in the queue. Limits never go
 * back. */
TW_INTERNAL tw_status tw_queue_front(tw_queue *queue, tw_tick limit, uint32_t *slot);

/* Removes the timer that tw_queue_front has just found. */
TW_INTERNAL void tw_queue_pop(tw_queue *queue, const tw_node *node);

/* No timer is due before this tick; or TW_NEVER. It may be that of a timer which was removed, but
 * only if it is past `exact_until`. */
TW_INTERNAL tw_tick tw_queue_earliest(tw_queue *queue, tw_tick exact_until);

/* Of two queued timers with one due tick, the one with the lower rank is first. Below 2^63. */
TW_INTERNAL uint64_t tw_queue_rank(const tw_queue *queue, const tw_node *node);

static inline tw_tick tw_minimum(tw_tick one, tw_tick other) { return one < other ? one : other; }

/* The ticks in one bucket of `level`. */
static inline tw_tick tw_span(unsigned level) { return (tw_tick)1 << (level * TW_TURN_BITS); }

static inline unsigned tw_ring_index(unsigned level, tw_tick tick) {
  return (unsigned)(tick >> (level * TW_TURN_BITS)) % TW_LEVEL_BUCKETS;
}

static inline tw_bucket *tw_wheel_bucket(const tw_wheel *wheel, unsigned level, tw_tick tick) {
  return &wheel->levels[level]->buckets[tw_ring_index(level, tick)];
}

#endif
