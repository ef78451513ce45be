/* The hierarchical timing wheel: timers in the order of their due ticks, at a constant cost each.
 * A tick is a millisecond. The wheel's cursor is the tick that it has reached, and a bucket is a
 * first-in, first-out list of the timers that are due in one span of ticks.
 *
 *   level   a bucket spans   a turn (256 buckets) spans
 *     0       1 ms             256 ms
 *     1       256 ms           66 s
 *     2       66 s             4.7 hours
 *     3       4.7 hours        50 days
 *     4       50 days          35 years
 *     5       35 years         all time
 *
 * Each level is a ring of two turns: the cursor's, and the next. Its `horizon` is the first tick
 * that it does not take. A timer is added to the lowest level that takes its due tick, in the
 * bucket that the tick's bits name. A bitmap of occupied buckets lets the cursor skip empty time.
 *
 * The bucket that starts at a level's horizon, one level up, holds that level's next turn. It is
 * moved down (cascaded) while the cursor crosses the turn before, a share at each step, so that no
 * frame pays for all of it. The horizon moves only when that bucket is empty. Until then new timers
 * for the turn queue behind the old ones in it, which keeps ties in the order of starting: of two
 * timers with one due tick, the older is on a lower level, or ahead in the same bucket.
 *
 * A half-moved bucket is thus an ordinary state, and also where a cascade rests if memory is short.
 * A level's buckets are allocated when a timer first needs that level or a higher one.
 *
 * A timer is a `node`, and its number is its `slot`. A bucket lists slots in blocks, the `chunks`.
 * An empty chunk is a `spare`. queue.h has these structs, and tw_span(level) is a bucket's span. */
#include "queue.h"

/* `bits` is not 0. */
static unsigned lowest_bit(uint64_t bits) {
#ifdef __GNUC__
  return (unsigned)__builtin_ctzll(bits);
#else
  unsigned position = 0;
  while (!(bits >> position & 1))
    position++;
  return position;
#endif
}

/* Where the cursor's turn of `level` began. */
static tw_tick turn_start(const tw_wheel *wheel, unsigned level) {
  return wheel->cursor & ~(tw_span(level + 1) - 1);
}

void tw_wheel_init(tw_wheel *wheel, const tw_pool *pool, tw_tick cursor) {
  *wheel = (tw_wheel){.pool = pool, .cursor = cursor};
  for (unsigned level = 0; level < TW_LEVELS; level++)
    wheel->horizon[level] = turn_start(wheel, level) + 2 * tw_span(level + 1);
}

void tw_wheel_close(tw_wheel *wheel) {
  for (unsigned level = 0; level < wheel->level_count; level++) {
    tw_bucket *buckets = wheel->levels[level]->buckets;
    for (unsigned index = 0; index < TW_LEVEL_BUCKETS; index++)
      while (buckets[index].head)
        tw_drop_chunk(wheel, buckets[index].head);
    tw_deallocate(wheel->pool->memory, wheel->levels[level], sizeof(tw_level));
  }
  tw_trim_chunks(wheel, 0);
  tw_wheel_init(wheel, wheel->pool, wheel->cursor);
}

/* ---- Adding a timer ---- */

static bool add_level(tw_wheel *wheel) {
  tw_level *level = tw_allocate(wheel->pool->memory, sizeof(tw_level));
  if (!level)
    return false;
  for (unsigned word = 0; word < TW_BITMAP_WORDS; word++)
    level->occupied[word] = 0;
  for (unsigned index = 0; index < TW_LEVEL_BUCKETS; index++)
    level->buckets[index] = (tw_bucket){
        .earliest = TW_NEVER, .level = (uint16_t)wheel->level_count, .index = (uint16_t)index};
  wheel->levels[wheel->level_count++] = level;
  return true;
}

/* Gets the levels before the chunk, so a wheel with a spare chunk has at least one level. */
static TW_COLD bool grow_wheel(tw_wheel *wheel, tw_tick due) {
  while (wheel->level_count == 0 || due >= wheel->horizon[wheel->level_count - 1])
    if (!add_level(wheel))
      return false;
  return tw_reserve_chunks(wheel, 1);
}

TW_HOT bool tw_wheel_reserve(tw_wheel *wheel, tw_tick due) {
  return (wheel->spares && due < wheel->horizon[wheel->level_count - 1]) || grow_wheel(wheel, due);
}

TW_HOT void tw_wheel_insert(tw_wheel *wheel, tw_node *node, uint32_t slot, tw_tick due) {
  unsigned level = 0;
  while (due >= wheel->horizon[level])
    level++;
  tw_bucket_append(wheel, tw_wheel_bucket(wheel, level, due), node, slot, due);
}

/* ---- Finding the earliest timer ---- */

/* The first chunk of the timers that are due at the cursor, or NULL. */
static TW_HOT tw_chunk *due_chunk(const tw_wheel *wheel) {
  return wheel->levels[0] ? tw_wheel_bucket(wheel, 0, wheel->cursor)->head : NULL;
}

/* The first occupied bucket, going round the ring from the cursor; or NULL. The buckets behind the
 * cursor in its own turn are empty, so the search can start at a whole word. */
static tw_bucket *first_bucket(const tw_wheel *wheel, unsigned level) {
  tw_level *ring = wheel->levels[level];
  unsigned start = tw_ring_index(level, wheel->cursor) / 64;
  for (unsigned step = 0; step < TW_BITMAP_WORDS; step++) {
    unsigned word = (start + step) % TW_BITMAP_WORDS;
    if (ring->occupied[word])
      return &ring->buckets[word * 64 + lowest_bit(ring->occupied[word])];
  }
  return NULL;
}

tw_tick tw_wheel_earliest(tw_wheel *wheel, tw_tick exact_until) {
  tw_complete_removal(wheel);
  tw_tick earliest = TW_NEVER;
  for (unsigned level = 0; level < wheel->level_count; level++) {
    tw_bucket *bucket = first_bucket(wheel, level);
    if (bucket)
      earliest = tw_minimum(earliest, tw_bucket_earliest(wheel, bucket, exact_until));
    if (earliest < wheel->horizon[level])
      break;
  }
  return earliest;
}

/* ---- Cascading ---- */

/* Moves a chunk's timers down to `level`. False if memory ran out on the way. */
static bool move_down(tw_wheel *wheel, tw_chunk *chunk, unsigned level) {
  tw_prefetch_moving(wheel->pool, chunk);
  for (unsigned offset = chunk->first; offset < chunk->end; offset++) {
    uint32_t slot = chunk->entries[offset];
    if (slot == TW_NO_SLOT)
      continue;
    if (!wheel->spares && !tw_reserve_chunks(wheel, 1))
      return false;
    tw_node *node = tw_pool_node(wheel->pool, slot);
    tw_tick due = tw_node_due(node);
    tw_bucket_append(wheel, tw_wheel_bucket(wheel, level, due), node, slot, due);
    chunk->entries[offset] = TW_NO_SLOT;
    chunk->live--;
  }
  tw_drop_chunk(wheel, chunk);
  return true;
}

/* How many of the `chunks` at the horizon to move after a step of `elapsed` ticks. They must all
 * be down one bucket before the horizon, when the level below starts to look beyond it. So they
 * are spread evenly over the steps until then, if those are as long as this one. */
static uint32_t share(const tw_wheel *wheel, unsigned level, uint32_t chunks, tw_tick elapsed) {
  tw_tick reached = wheel->cursor + tw_span(level);
  if (reached >= wheel->horizon[level])
    return chunks;
  tw_tick step = tw_minimum(elapsed, wheel->cursor - turn_start(wheel, level) + 1);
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
static TW_COLD void cascade(tw_wheel *wheel, tw_tick elapsed) {
  tw_tick next = TW_NEVER;
  for (unsigned level = TW_LEVELS - 1; level-- > 0;) {
    if (!refill(wheel, level, elapsed))
      return;
    next = tw_minimum(next, wheel->horizon[level] - tw_span(level + 1));
  }
  wheel->next_cascade = next;
}

/* ---- Moving the cursor ---- */

/* The first tick that has a timer. Most often it is in the cursor's own word of the bitmap. */
static TW_HOT tw_tick next_tick(tw_wheel *wheel) {
  unsigned index = tw_ring_index(0, wheel->cursor);
  uint64_t ahead = wheel->levels[0] ? wheel->levels[0]->occupied[index / 64] >> index % 64 : 0;
  return ahead ? wheel->cursor + lowest_bit(ahead) : tw_wheel_earliest(wheel, 0);
}

/* Moves the cursor to the first tick that has a timer, but not past `limit`. */
static TW_HOT tw_status seek(tw_wheel *wheel, tw_tick limit) {
  if (wheel->cursor >= wheel->horizon[0])
    cascade(wheel, 1); /* the last one ran out of memory */
  while (!due_chunk(wheel)) {
    if (wheel->cursor >= wheel->horizon[0])
      return TW_NO_MEMORY;
    if (wheel->cursor == limit)
      return TW_NONE;
    tw_tick elapsed = tw_minimum(next_tick(wheel), limit) - wheel->cursor;
    wheel->cursor += elapsed;
    if (wheel->cursor >= wheel->next_cascade)
      cascade(wheel, elapsed);
  }
  return TW_OK;
}

TW_HOT tw_status tw_wheel_front(tw_wheel *wheel, tw_tick limit, uint32_t *slot) {
  tw_complete_removal(wheel);
  tw_chunk *chunk = due_chunk(wheel);
  if (!chunk) {
    tw_status status = wheel->cursor == TW_NEVER ? TW_NONE : seek(wheel, limit);
    if (status != TW_OK)
      return status;
    chunk = due_chunk(wheel);
  }
  *slot = tw_chunk_front(chunk);
  tw_prefetch_due(wheel, chunk, limit);
  return TW_OK;
}
