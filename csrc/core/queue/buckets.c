/* A bucket of the wheel: a first-in, first-out list of timers, kept in chunks.
 *
 * A chunk names many timers in a few cache lines, so they can be fetched together, where a linked
 * list would wait for each. Removing a timer blanks its entry, and a chunk of blanks becomes a
 * spare. Appending takes a spare when it needs one, so it cannot fail. */
#include "queue.h"

static void keep_spare(tw_wheel *wheel, tw_chunk *chunk) {
  chunk->next = wheel->spares;
  wheel->spares = chunk;
  wheel->spare_count++;
}

static tw_chunk *take_spare(tw_wheel *wheel) {
  tw_chunk *chunk = wheel->spares;
  wheel->spares = chunk->next;
  wheel->spare_count--;
  return chunk;
}

bool tw_reserve_chunks(tw_wheel *wheel, uint32_t count) {
  while (wheel->spare_count < count) {
    tw_chunk *chunk = tw_allocate(wheel->pool->memory, sizeof(tw_chunk));
    if (!chunk)
      return false;
    keep_spare(wheel, chunk);
  }
  return true;
}

void tw_trim_chunks(tw_wheel *wheel, uint32_t most) {
  while (wheel->spare_count > most)
    tw_deallocate(wheel->pool->memory, take_spare(wheel), sizeof(tw_chunk));
}

/* Appends a spare chunk, of which there is one. */
static TW_HOT tw_chunk *extend_bucket(tw_wheel *wheel, tw_bucket *bucket) {
  wheel->levels[bucket->level]->occupied[bucket->index / 64] |= UINT64_C(1) << bucket->index % 64;
  tw_chunk *chunk = take_spare(wheel);
  chunk->previous = bucket->tail;
  chunk->next = NULL;
  chunk->bucket = bucket;
  chunk->serial = bucket->tail ? bucket->tail->serial + 1 : 0;
  chunk->first = chunk->end = chunk->live = 0;
  *(bucket->tail ? &bucket->tail->next : &bucket->head) = chunk;
  bucket->tail = chunk;
  bucket->chunks++;
  return chunk;
}

TW_HOT void tw_drop_chunk(tw_wheel *wheel, tw_chunk *chunk) {
  tw_bucket *bucket = chunk->bucket;
  *(chunk->previous ? &chunk->previous->next : &bucket->head) = chunk->next;
  *(chunk->next ? &chunk->next->previous : &bucket->tail) = chunk->previous;
  bucket->chunks--;
  if (wheel->prefetcher.chunk == chunk)
    wheel->prefetcher.chunk = NULL;
  if (wheel->spare_count < TW_MOST_SPARE_CHUNKS)
    keep_spare(wheel, chunk);
  else
    tw_deallocate(wheel->pool->memory, chunk, sizeof(tw_chunk));
  if (bucket->head)
    return;
  bucket->earliest = TW_NEVER;
  wheel->levels[bucket->level]->occupied[bucket->index / 64] ^= UINT64_C(1) << bucket->index % 64;
}

TW_HOT void tw_bucket_append(tw_wheel *wheel, tw_bucket *bucket, tw_node *node, uint32_t slot,
                             tw_tick due) {
  tw_chunk *chunk = bucket->tail;
  if (!chunk || chunk->end == TW_CHUNK_ENTRIES)
    chunk = extend_bucket(wheel, bucket);
  bucket->earliest = due < bucket->earliest ? due : bucket->earliest;
  uint8_t offset = chunk->end++;
  chunk->live++;
  chunk->entries[offset] = slot;
  node->chunk = chunk;
  node->location = offset;
}

static TW_HOT void blank_entry(tw_wheel *wheel, tw_chunk *chunk, unsigned offset) {
  chunk->entries[offset] = TW_NO_SLOT;
  if (--chunk->live == 0)
    tw_drop_chunk(wheel, chunk);
}

TW_HOT void tw_complete_removal(tw_wheel *wheel) {
  if (!wheel->leaving)
    return;
  blank_entry(wheel, wheel->leaving, wheel->leaving_offset);
  wheel->leaving = NULL;
}

/* A timer's chunk is seldom in the cache. Rather than wait for it, this asks for it, and leaves the
 * entry to be blanked by the next call. */
TW_HOT void tw_bucket_remove(tw_wheel *wheel, const tw_node *node) {
  tw_chunk *chunk = node->chunk;
  TW_PREFETCH(&chunk->live);
  TW_PREFETCH(&chunk->entries[node->location]);
  tw_complete_removal(wheel);
  wheel->leaving = chunk;
  wheel->leaving_offset = node->location;
}

/* The bucket's `earliest` is a lower bound, so this stops at a timer that is due then. */
static TW_COLD tw_tick search_earliest(const tw_wheel *wheel, const tw_bucket *bucket) {
  tw_tick found = TW_NEVER;
  for (const tw_chunk *chunk = bucket->head; chunk && found > bucket->earliest;
       chunk = chunk->next) {
    for (unsigned offset = chunk->first; offset < chunk->end; offset++) {
      uint32_t slot = chunk->entries[offset];
      tw_tick due = slot == TW_NO_SLOT ? TW_NEVER : tw_node_due(tw_pool_node(wheel->pool, slot));
      found = due < found ? due : found;
    }
  }
  return found;
}

TW_HOT tw_tick tw_bucket_earliest(const tw_wheel *wheel, tw_bucket *bucket, tw_tick exact_until) {
  if (bucket->earliest <= exact_until)
    bucket->earliest = search_earliest(wheel, bucket);
  return bucket->earliest;
}

TW_HOT uint32_t tw_chunk_front(tw_chunk *chunk) {
  unsigned first = chunk->first;
  while (chunk->entries[first] == TW_NO_SLOT)
    first++;
  uint32_t slot = chunk->entries[first];
  chunk->first = (uint8_t)first;
  return slot;
}

TW_HOT void tw_bucket_pop(tw_wheel *wheel, const tw_node *node) {
  node->chunk->first++;
  blank_entry(wheel, node->chunk, node->location);
}
