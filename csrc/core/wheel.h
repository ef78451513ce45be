/* The hierarchical timing wheel.
 *
 *   level   a bucket spans   a turn (256 buckets) spans
 *     0       1 ms             256 ms
 *     1       256 ms           66 s
 *     2       66 s             4.7 hours
 *     3       4.7 hours        50 days
 *     4       50 days          35 years
 *     5       35 years         all time
 *
 * Each level is a ring of two turns: the cursor's, and the next. A timer is added to the lowest
 * level whose `horizon` lies beyond its due tick, in the bucket that the tick's bits name. A bitmap
 * of occupied buckets lets the cursor jump over empty time.
 *
 * The bucket that starts at a level's horizon, one level up, holds that level's next turn. It is
 * moved down (cascaded) while the cursor crosses the turn before, a share at each step, so that no
 * frame pays for all of it. The horizon moves only when that bucket is empty. Until then new timers
 * for the turn queue behind the old ones in it, which keeps ties in the order of arming: of two
 * timers with one due tick, the older is on a lower level, or ahead in the same bucket.
 *
 * A half-moved bucket is thus an ordinary state, and also where a cascade rests if memory is short.
 * A level's buckets are allocated when a timer first needs that level or a higher one. */
#ifndef TW_WHEEL_H
#define TW_WHEEL_H

#include "bucket.h"

enum { TW_LEVELS = 6, TW_TURN_BITS = 8, TW_RING = 2 << TW_TURN_BITS, TW_RING_WORDS = TW_RING / 64 };

typedef struct tw_level {
  uint64_t occupied[TW_RING_WORDS];
  tw_bucket buckets[TW_RING];
} tw_level;

typedef struct tw_wheel {
  const tw_pool *pool;
  tw_tick cursor;       /* no timer is due before it */
  tw_tick next_cascade; /* until the cursor is here, there is nothing to move down */
  tw_tick horizon[TW_LEVELS];
  tw_level *levels[TW_LEVELS];
  unsigned level_count;
  unsigned leaving_offset;
  tw_chunk *leaving; /* has an entry whose timer is gone: see tw_wheel_remove */
  tw_spares spares;
} tw_wheel;

TW_API void tw_wheel_init(tw_wheel *wheel, const tw_pool *pool, tw_tick now);
TW_API void tw_wheel_close(tw_wheel *wheel);
TW_API bool tw_wheel_grow(tw_wheel *wheel, tw_tick due);
TW_API tw_chunk *tw_wheel_extend(tw_wheel *wheel, tw_bucket *bucket);
TW_API void tw_wheel_drop(tw_wheel *wheel, tw_chunk *chunk);

/* Moves the cursor to the first tick that has a timer, but not past `limit`. */
TW_API tw_status tw_wheel_seek(tw_wheel *wheel, tw_tick limit);

/* No timer is due before this tick, which is exact unless timers were removed; or TW_NEVER. */
TW_API tw_tick tw_wheel_earliest(tw_wheel *wheel);

/* The ticks in one bucket of `level`. */
static inline tw_tick tw_span(unsigned level) { return (tw_tick)1 << (level * TW_TURN_BITS); }

static inline unsigned tw_ring_index(unsigned level, tw_tick tick) {
  return (unsigned)(tick >> (level * TW_TURN_BITS)) % TW_RING;
}

static inline tw_bucket *tw_wheel_bucket(const tw_wheel *wheel, unsigned level, tw_tick tick) {
  return &wheel->levels[level]->buckets[tw_ring_index(level, tick)];
}

TW_HOT bool tw_wheel_reserve(tw_wheel *wheel, tw_tick due) {
  return (wheel->spares.first && due < wheel->horizon[wheel->level_count - 1]) ||
         tw_wheel_grow(wheel, due);
}

TW_HOT void tw_wheel_append(tw_wheel *wheel, unsigned level, tw_node *node, uint32_t slot,
                            tw_tick due) {
  tw_bucket *bucket = tw_wheel_bucket(wheel, level, due);
  tw_chunk *chunk = bucket->tail;
  if (!chunk || chunk->end == TW_CHUNK_ENTRIES)
    chunk = tw_wheel_extend(wheel, bucket);
  bucket->earliest = due < bucket->earliest ? due : bucket->earliest;
  tw_chunk_append(chunk, node, slot);
}

/* `due` is not before the cursor, and was reserved. */
TW_HOT void tw_wheel_insert(tw_wheel *wheel, tw_node *node, uint32_t slot, tw_tick due) {
  unsigned level = 0;
  while (due >= wheel->horizon[level])
    level++;
  tw_wheel_append(wheel, level, node, slot, due);
}

TW_HOT void tw_wheel_blank(tw_wheel *wheel, tw_chunk *chunk, unsigned offset) {
  chunk->entries[offset] = TW_NO_SLOT;
  if (--chunk->live == 0)
    tw_wheel_drop(wheel, chunk);
}

/* Completes the last removal. Whatever reads the buckets does this first. */
TW_HOT void tw_wheel_settle(tw_wheel *wheel) {
  if (wheel->leaving)
    tw_wheel_blank(wheel, wheel->leaving, wheel->leaving_offset);
  wheel->leaving = NULL;
}

/* The node's chunk is seldom in the cache. Rather than wait for it, this asks for it, and leaves
 * the entry to be blanked by the next call. */
TW_HOT void tw_wheel_remove(tw_wheel *wheel, const tw_node *node) {
  tw_chunk *chunk = node->place.chunk;
  TW_PREFETCH(&chunk->live);
  TW_PREFETCH(&chunk->entries[node->offset]);
  tw_wheel_settle(wheel);
  wheel->leaving = chunk;
  wheel->leaving_offset = node->offset;
}

/* An entry as it will be once settled, for readers that may change nothing. */
static inline uint32_t tw_wheel_entry(const tw_wheel *wheel, const tw_chunk *chunk,
                                      unsigned offset) {
  return chunk == wheel->leaving && offset == wheel->leaving_offset ? TW_NO_SLOT
                                                                    : chunk->entries[offset];
}

/* The first chunk of the timers that are due at the cursor, or NULL. */
TW_HOT tw_chunk *tw_wheel_due(const tw_wheel *wheel) {
  return wheel->levels[0] ? tw_wheel_bucket(wheel, 0, wheel->cursor)->head : NULL;
}

/* Finds the first timer that is due by `limit`, and leaves it in the wheel. */
TW_HOT tw_status tw_wheel_front(tw_wheel *wheel, tw_tick limit, uint32_t *slot) {
  tw_wheel_settle(wheel);
  tw_chunk *chunk = tw_wheel_due(wheel);
  if (!chunk) {
    tw_status status = tw_wheel_seek(wheel, limit);
    if (status != TW_OK)
      return status;
    chunk = tw_wheel_due(wheel);
  }
  *slot = tw_chunk_front(chunk);
  tw_chunk_prefetch(chunk, chunk->first, wheel->pool, true);
  return TW_OK;
}

#endif
