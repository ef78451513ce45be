#include "bucket.h"

static void keep(tw_spares *spares, tw_chunk *chunk) {
  chunk->next = spares->first;
  spares->first = chunk;
  spares->count++;
}

static tw_chunk *take(tw_spares *spares) {
  tw_chunk *chunk = spares->first;
  spares->first = chunk->next;
  spares->count--;
  return chunk;
}

bool tw_spares_grow(tw_spares *spares) {
  tw_chunk *chunk = tw_allocate(spares->memory, sizeof(tw_chunk));
  if (chunk)
    keep(spares, chunk);
  return chunk != NULL;
}

void tw_spares_close(tw_spares *spares) {
  while (spares->first)
    tw_deallocate(spares->memory, take(spares), sizeof(tw_chunk));
}

tw_chunk *tw_bucket_extend(tw_bucket *bucket, tw_spares *spares) {
  tw_chunk *chunk = take(spares);
  chunk->previous = bucket->tail;
  chunk->next = NULL;
  chunk->bucket = bucket;
  chunk->first = chunk->end = chunk->live = chunk->fetched = 0;
  *(bucket->tail ? &bucket->tail->next : &bucket->head) = chunk;
  bucket->tail = chunk;
  bucket->chunks++;
  return chunk;
}

void tw_bucket_drop(tw_chunk *chunk, tw_spares *spares) {
  tw_bucket *bucket = chunk->bucket;
  *(chunk->previous ? &chunk->previous->next : &bucket->head) = chunk->next;
  *(chunk->next ? &chunk->next->previous : &bucket->tail) = chunk->previous;
  bucket->chunks--;
  if (spares->count < TW_MAX_SPARE_CHUNKS)
    keep(spares, chunk);
  else
    tw_deallocate(spares->memory, chunk, sizeof(tw_chunk));
}
