#include "wheel.h"

static tw_tick minimum(tw_tick one, tw_tick other) { return one < other ? one : other; }

/* Where the cursor's turn of `level` began. */
static tw_tick turn_start(const tw_wheel *wheel, unsigned level) {
  return wheel->cursor & ~(tw_span(level + 1) - 1);
}

void tw_wheel_init(tw_wheel *wheel, const tw_pool *pool, tw_tick now) {
  *wheel = (tw_wheel){.pool = pool, .cursor = now, .spares = {.memory = pool->memory}};
  for (unsigned level = 0; level < TW_LEVELS; level++)
    wheel->horizon[level] = turn_start(wheel, level) + 2 * tw_span(level + 1);
}

void tw_wheel_close(tw_wheel *wheel) {
  for (unsigned level = 0; level < wheel->level_count; level++) {
    tw_bucket *buckets = wheel->levels[level]->buckets;
    for (unsigned index = 0; index < TW_RING; index++)
      while (buckets[index].head)
        tw_bucket_drop(buckets[index].head, &wheel->spares);
    tw_deallocate(wheel->pool->memory, wheel->levels[level], sizeof(tw_level));
  }
  tw_spares_close(&wheel->spares);
  tw_wheel_init(wheel, wheel->pool, wheel->cursor);
}

static bool add_level(tw_wheel *wheel) {
  tw_level *level = tw_allocate(wheel->pool->memory, sizeof(tw_level));
  if (!level)
    return false;
  for (unsigned word = 0; word < TW_RING_WORDS; word++)
    level->occupied[word] = 0;
  for (unsigned index = 0; index < TW_RING; index++)
    level->buckets[index] = (tw_bucket){
        .earliest = TW_NEVER, .level = (uint16_t)wheel->level_count, .index = (uint16_t)index};
  wheel->levels[wheel->level_count++] = level;
  return true;
}

/* The spare chunk comes last, so having one implies having a level. */
bool tw_wheel_grow(tw_wheel *wheel, tw_tick due) {
  while (wheel->level_count == 0 || due >= wheel->horizon[wheel->level_count - 1])
    if (!add_level(wheel))
      return false;
  return tw_spares_reserve(&wheel->spares);
}

tw_chunk *tw_wheel_extend(tw_wheel *wheel, tw_bucket *bucket) {
  wheel->levels[bucket->level]->occupied[bucket->index / 64] |= UINT64_C(1) << bucket->index % 64;
  return tw_bucket_extend(bucket, &wheel->spares);
}

void tw_wheel_drop(tw_wheel *wheel, tw_chunk *chunk) {
  tw_bucket *bucket = chunk->bucket;
  tw_bucket_drop(chunk, &wheel->spares);
  if (bucket->head)
    return;
  bucket->earliest = TW_NEVER;
  wheel->levels[bucket->level]->occupied[bucket->index / 64] ^= UINT64_C(1) << bucket->index % 64;
}

/* The earliest tick of the first occupied bucket, going round the ring from the cursor. The buckets
 * behind the cursor in its own turn are empty, so the search can start at a whole word. */
static tw_tick earliest_in_level(const tw_wheel *wheel, unsigned level) {
  const tw_level *ring = wheel->levels[level];
  unsigned start = tw_ring_index(level, wheel->cursor) / 64;
  for (unsigned step = 0; step < TW_RING_WORDS; step++) {
    unsigned word = (start + step) % TW_RING_WORDS;
    if (ring->occupied[word])
      return ring->buckets[word * 64 + tw_lowest_bit(ring->occupied[word])].earliest;
  }
  return TW_NEVER;
}

tw_tick tw_wheel_earliest(tw_wheel *wheel) {
  tw_wheel_settle(wheel);
  tw_tick earliest = TW_NEVER;
  for (unsigned level = 0; level < wheel->level_count; level++) {
    earliest = minimum(earliest, earliest_in_level(wheel, level));
    if (earliest < wheel->horizon[level])
      break;
  }
  return earliest;
}

/* Moves a chunk's timers down to `level`. False if memory ran out on the way. */
static bool move_down(tw_wheel *wheel, tw_chunk *chunk, unsigned level) {

  for (unsigned offset = chunk->first; offset < chunk->end; offset++) {
    uint32_t slot = chunk->entries[offset];
    if (slot == TW_NO_SLOT)
      continue;
    if (!tw_spares_reserve(&wheel->spares))
      return false;
    tw_chunk_prefetch(chunk, offset, wheel->pool, false);
    tw_node *node = tw_pool_node(wheel->pool, slot);
    tw_wheel_append(wheel, level, node, slot, tw_node_due(node));
    chunk->entries[offset] = TW_NO_SLOT;
    chunk->live--;
  }
  tw_wheel_drop(wheel, chunk);
  return true;
}

/* How many of the `chunks` at the horizon to move after a step of `elapsed` ticks. They must all
 * be down one bucket before the horizon, when the level below starts to look beyond it. */
static uint32_t share(const tw_wheel *wheel, unsigned level, uint32_t chunks, tw_tick elapsed) {
  tw_tick reached = wheel->cursor + tw_span(level);
  if (reached >= wheel->horizon[level])
    return chunks;
  tw_tick step = minimum(elapsed, wheel->cursor - turn_start(wheel, level) + 1);
  tw_tick steps_left = (wheel->horizon[level] - reached) / step + 1;
  return (uint32_t)(chunks / steps_left) + 1;
}

/* Fills `level` from the one above: the cursor's turn wholly, and a share of the next. */
static bool refill(tw_wheel *wheel, unsigned level, tw_tick elapsed) {
  tw_tick start = turn_start(wheel, level);
  tw_tick turn = tw_span(level + 1);
  tw_tick *horizon = &wheel->horizon[level];
  if (*horizon < start)
    *horizon = start; /* the cursor has jumped, so the turns between were empty */
  for (; *horizon <= start + turn; *horizon += turn) {
    if (level + 1 >= wheel->level_count)
      continue;
    tw_bucket *bucket = tw_wheel_bucket(wheel, level + 1, *horizon);
    for (uint32_t left = share(wheel, level, bucket->chunks, elapsed); left && bucket->head; left--)
      if (!move_down(wheel, bucket->head, level))
        return false;
    if (bucket->head)
      break;
  }
  return true;
}

/* `elapsed` is at least 1. Stops early if memory is short. */
static void cascade(tw_wheel *wheel, tw_tick elapsed) {
  tw_tick next = TW_NEVER;
  for (unsigned level = TW_LEVELS - 1; level-- > 0;) {
    if (!refill(wheel, level, elapsed))
      return;
    next = minimum(next, wheel->horizon[level] - tw_span(level + 1));
  }
  wheel->next_cascade = next;
}

tw_status tw_wheel_seek(tw_wheel *wheel, tw_tick limit) {
  if (wheel->cursor >= wheel->horizon[0])
    cascade(wheel, 1); /* the last one ran out of memory */
  while (!tw_wheel_due(wheel)) {
    if (wheel->cursor >= wheel->horizon[0])
      return TW_NO_MEMORY;
    if (wheel->cursor == limit)
      return TW_NONE;
    tw_tick elapsed = minimum(tw_wheel_earliest(wheel), limit) - wheel->cursor;
    wheel->cursor += elapsed;
    if (wheel->cursor >= wheel->next_cascade)
      cascade(wheel, elapsed);
  }

  return TW_OK;
}
