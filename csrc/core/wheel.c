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
#include "queue.h"

enum { MOST_SPARE_CHUNKS = 512, FETCH_AHEAD = 16 };

/* With fewer pages than this, which is about 60,000 timers, timers tend to stay in the cache. */
enum { PAGES_THAT_MISS = 36 };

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

static tw_tick minimum(tw_tick one, tw_tick other) { return one < other ? one : other; }

/* Where the cursor's turn of `level` began. */
static tw_tick turn_start(const tw_wheel *wheel, unsigned level) {
  return wheel->cursor & ~(tw_span(level + 1) - 1);
}

/* ---- Chunks ---- */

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

static bool add_spare(tw_wheel *wheel) {
  tw_chunk *chunk = tw_allocate(wheel->pool->memory, sizeof(tw_chunk));
  if (chunk)
    keep_spare(wheel, chunk);
  return chunk != NULL;
}

static void trim_spares(tw_wheel *wheel, uint32_t most) {
  while (wheel->spare_count > most)
    tw_deallocate(wheel->pool->memory, take_spare(wheel), sizeof(tw_chunk));
}

/* Appends a spare chunk, of which there is one. */
static TW_COLD tw_chunk *extend_bucket(tw_wheel *wheel, tw_bucket *bucket) {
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

static TW_COLD void drop_chunk(tw_wheel *wheel, tw_chunk *chunk) {
  tw_bucket *bucket = chunk->bucket;
  *(chunk->previous ? &chunk->previous->next : &bucket->head) = chunk->next;
  *(chunk->next ? &chunk->next->previous : &bucket->tail) = chunk->previous;
  bucket->chunks--;
  if (wheel->scout.chunk == chunk)
    wheel->scout.chunk = NULL;
  if (wheel->spare_count < MOST_SPARE_CHUNKS)
    keep_spare(wheel, chunk);
  else
    tw_deallocate(wheel->pool->memory, chunk, sizeof(tw_chunk));
  if (bucket->head)
    return;
  bucket->earliest = TW_NEVER;
  wheel->levels[bucket->level]->occupied[bucket->index / 64] ^= UINT64_C(1) << bucket->index % 64;
}

static TW_HOT void append_entry(tw_wheel *wheel, unsigned level, tw_node *node, uint32_t slot,
                                tw_tick due) {
  tw_bucket *bucket = tw_wheel_bucket(wheel, level, due);
  tw_chunk *chunk = bucket->tail;
  if (!chunk || chunk->end == TW_CHUNK_ENTRIES)
    chunk = extend_bucket(wheel, bucket);
  bucket->earliest = due < bucket->earliest ? due : bucket->earliest;
  uint8_t offset = chunk->end++;
  chunk->live++;
  chunk->entries[offset] = slot;
  node->place.chunk = chunk;
  node->offset = offset;
}

static TW_HOT void blank_entry(tw_wheel *wheel, tw_chunk *chunk, unsigned offset) {
  chunk->entries[offset] = TW_NO_SLOT;
  if (--chunk->live == 0)
    drop_chunk(wheel, chunk);
}

/* Whatever reads the buckets does this first: see tw_queue_remove. */
static TW_HOT void complete_removal(tw_wheel *wheel) {
  if (!wheel->leaving)
    return;
  blank_entry(wheel, wheel->leaving, wheel->leaving_offset);
  wheel->leaving = NULL;
}

/* ---- Prefetching ----
 * A scout goes through the due timers ahead of the calls, across chunks and buckets, one step for
 * each call. It asks for a timer's node and columns; and some steps later, when those have arrived,
 * for what they point to. Asking for a whole chunk at once is more than a processor takes on. */

static void prefetch_chunk(const tw_chunk *chunk) {
  for (size_t line = 0; chunk && line < sizeof(tw_chunk); line += 64)
    TW_PREFETCH((const char *)chunk + line);
}

static TW_HOT void prefetch_timer(const tw_pool *pool, uint32_t slot) {
  const tw_page *page = tw_pool_page(pool, slot);
  uintptr_t offset = slot % TW_PAGE_SLOTS;
  TW_PREFETCH(tw_pool_node(pool, slot));
  if (page->columns[TW_MEMBER_COLUMN])
    TW_PREFETCH(tw_pool_member(pool, slot));
  if (page->columns[TW_LABEL_COLUMN])
    TW_PREFETCH(tw_pool_label(pool, slot));
  for (unsigned hint = 0; hint < TW_MAX_HINTS && page->hints[hint];
       hint++) /* NOLINTNEXTLINE: only ever a guess */
    TW_PREFETCH((const void *)(page->hints[hint] + offset * TW_HINT_STRIDE));
}

/* The group, what its host keeps just before it, and the timer's neighbours in it. The timer may
 * have ended since the scout passed it. */
static TW_HOT void prefetch_group(const tw_pool *pool, uint32_t slot) {
  if (!tw_pool_page(pool, slot)->columns[TW_MEMBER_COLUMN])
    return;
  const tw_node *node = tw_pool_node(pool, slot);
  if (node->state != TW_QUEUED || !(node->flags & TW_GROUPED))
    return;
  const tw_member *member = tw_pool_member(pool, slot);
  TW_PREFETCH(member->group);
  TW_PREFETCH((const void *)((uintptr_t)member->group - 56));  /* NOLINT: only ever a guess */
  TW_PREFETCH((const void *)((uintptr_t)member->group - 112)); /* NOLINT: the same */
  if (member->links.previous != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.previous));
  if (member->links.next != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.next));
}

/* The chunk whose timers follow these, if it is near. */
static const tw_chunk *chunk_after(const tw_wheel *wheel, const tw_chunk *chunk) {
  const tw_chunk *next = chunk->next;
  for (unsigned step = 1; !next && step <= 4; step++)
    next = wheel->levels[0]->buckets[(chunk->bucket->index + step) % TW_RING].head;
  return next;
}

static TW_HOT void step_scout(tw_wheel *wheel) {
  tw_scout *scout = &wheel->scout;
  if (scout->offset >= scout->chunk->end) {
    scout->chunk = chunk_after(wheel, scout->chunk);
    if (!scout->chunk)
      return;
    scout->offset = scout->chunk->first;
    prefetch_chunk(chunk_after(wheel, scout->chunk));
  }
  uint32_t slot = scout->chunk->entries[scout->offset++];
  if (slot == TW_NO_SLOT)
    return;
  uint32_t *passed = &scout->passed[scout->steps++ % TW_SCOUT_MEMORY];
  prefetch_timer(wheel->pool, slot);
  prefetch_group(wheel->pool, *passed);
  *passed = slot;
}

/* A scout that has lost its chunk starts again from the front, and gets ahead. */
static TW_COLD void send_scout(tw_wheel *wheel, const tw_chunk *front) {
  tw_scout *scout = &wheel->scout;
  if (!scout->chunk) {
    scout->chunk = front;
    scout->offset = front->first;
    scout->lead = 0;
  }
  step_scout(wheel);
  for (int extra = 0; extra < 3 && scout->chunk && scout->lead < FETCH_AHEAD;
       extra++, scout->lead++)
    step_scout(wheel);
}

/* ---- Levels and the cursor ---- */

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
static TW_COLD bool grow_wheel(tw_wheel *wheel, tw_tick due) {
  while (wheel->level_count == 0 || due >= wheel->horizon[wheel->level_count - 1])
    if (!add_level(wheel))
      return false;
  return wheel->spares || add_spare(wheel);
}

/* The first chunk of the timers that are due at the cursor, or NULL. */
static TW_HOT tw_chunk *due_chunk(const tw_wheel *wheel) {
  return wheel->levels[0] ? tw_wheel_bucket(wheel, 0, wheel->cursor)->head : NULL;
}

/* The earliest tick of the first occupied bucket, going round the ring from the cursor. The buckets
 * behind the cursor in its own turn are empty, so the search can start at a whole word. */
static tw_tick earliest_in_level(const tw_wheel *wheel, unsigned level) {
  const tw_level *ring = wheel->levels[level];
  unsigned start = tw_ring_index(level, wheel->cursor) / 64;
  for (unsigned step = 0; step < TW_RING_WORDS; step++) {
    unsigned word = (start + step) % TW_RING_WORDS;
    if (ring->occupied[word])
      return ring->buckets[word * 64 + lowest_bit(ring->occupied[word])].earliest;
  }
  return TW_NEVER;
}

static tw_tick earliest_in_wheel(tw_wheel *wheel) {
  complete_removal(wheel);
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
  const tw_pool *pool = wheel->pool;
  prefetch_chunk(chunk->next);
  for (unsigned offset = chunk->first;
       offset < chunk->end && offset < chunk->first + (unsigned)FETCH_AHEAD; offset++)
    if (chunk->entries[offset] != TW_NO_SLOT)
      TW_PREFETCH(tw_pool_node(pool, chunk->entries[offset]));
  for (unsigned offset = chunk->first, end = chunk->end; offset < end; offset++) {
    uint32_t slot = chunk->entries[offset];
    if (offset + FETCH_AHEAD < end && chunk->entries[offset + FETCH_AHEAD] != TW_NO_SLOT)
      TW_PREFETCH(tw_pool_node(pool, chunk->entries[offset + FETCH_AHEAD]));
    if (slot == TW_NO_SLOT)
      continue;
    if (!wheel->spares && !add_spare(wheel))
      return false;
    tw_node *node = tw_pool_node(pool, slot);
    append_entry(wheel, level, node, slot, tw_node_due(node));
    chunk->entries[offset] = TW_NO_SLOT;
    chunk->live--;
  }
  drop_chunk(wheel, chunk);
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

/* Moves the cursor to the first tick that has a timer, but not past `limit`. */
static TW_COLD tw_status seek(tw_wheel *wheel, tw_tick limit) {
  if (wheel->cursor >= wheel->horizon[0])
    cascade(wheel, 1); /* the last one ran out of memory */
  while (!due_chunk(wheel)) {
    if (wheel->cursor >= wheel->horizon[0])
      return TW_NO_MEMORY;
    if (wheel->cursor == limit)
      return TW_NONE;
    bool is_dense = wheel->levels[0] && tw_wheel_bucket(wheel, 0, wheel->cursor + 1)->head;
    tw_tick elapsed = is_dense ? 1 : minimum(earliest_in_wheel(wheel), limit) - wheel->cursor;
    wheel->cursor += elapsed;
    if (wheel->cursor >= wheel->next_cascade)
      cascade(wheel, elapsed);
  }
  return TW_OK;
}

/* ---- The queue ---- */

static void start_wheel(tw_wheel *wheel, const tw_pool *pool, tw_tick cursor) {
  *wheel = (tw_wheel){.pool = pool, .cursor = cursor};
  for (unsigned level = 0; level < TW_LEVELS; level++)
    wheel->horizon[level] = turn_start(wheel, level) + 2 * tw_span(level + 1);
}

void tw_queue_init(tw_queue *queue, tw_queue_kind kind, const tw_pool *pool, tw_tick now) {
  *queue = (tw_queue){.heap.pool = pool};
  start_wheel(&queue->wheel, pool, kind == TW_HEAP ? TW_NEVER : now);
}

void tw_queue_close(tw_queue *queue) {
  tw_wheel *wheel = &queue->wheel;
  for (unsigned level = 0; level < wheel->level_count; level++) {
    tw_bucket *buckets = wheel->levels[level]->buckets;
    for (unsigned index = 0; index < TW_RING; index++)
      while (buckets[index].head)
        drop_chunk(wheel, buckets[index].head);
    tw_deallocate(wheel->pool->memory, wheel->levels[level], sizeof(tw_level));
  }
  trim_spares(wheel, 0);
  start_wheel(wheel, wheel->pool, wheel->cursor);
  tw_heap_close(&queue->heap);
}

TW_HOT bool tw_queue_reserve(tw_queue *queue, tw_tick due) {
  tw_wheel *wheel = &queue->wheel;
  if (due < wheel->cursor)
    return tw_heap_reserve(&queue->heap, 1);
  return (wheel->spares && due < wheel->horizon[wheel->level_count - 1]) || grow_wheel(wheel, due);
}

/* At worst each timer opens a bucket, until all are open. */
bool tw_queue_reserve_moves(tw_queue *queue, uint32_t count, tw_tick latest) {
  tw_wheel *wheel = &queue->wheel;
  if (latest < wheel->cursor)
    return true; /* each leaves the heap's room for itself */
  if (!grow_wheel(wheel, latest))
    return false;
  uint32_t buckets = wheel->level_count * TW_RING;
  uint32_t chunks = (count < buckets ? count : buckets) + count / TW_CHUNK_ENTRIES;
  while (wheel->spare_count < chunks)
    if (!add_spare(wheel))
      return false;
  return true;
}

void tw_queue_relax(tw_queue *queue) { trim_spares(&queue->wheel, MOST_SPARE_CHUNKS); }

TW_HOT void tw_queue_insert(tw_queue *queue, tw_node *node, uint32_t slot, tw_tick due) {
  tw_wheel *wheel = &queue->wheel;
  if (due < wheel->cursor) {
    node->offset = node->offset == TW_IN_REPLAY ? TW_IN_REPLAY : TW_IN_HEAP;
    tw_heap_insert(&queue->heap, (tw_heap_entry){due, queue->arrivals++, slot});
    return;
  }
  unsigned level = 0;
  while (due >= wheel->horizon[level])
    level++;
  append_entry(wheel, level, node, slot, due);
}

/* A node's chunk is seldom in the cache. Rather than wait for it, this asks for it, and leaves the
 * entry to be blanked by the next call. */
TW_HOT void tw_queue_remove(tw_queue *queue, const tw_node *node) {
  if (node->offset >= TW_IN_HEAP) {
    tw_heap_remove(&queue->heap, node);
    return;
  }
  tw_chunk *chunk = node->place.chunk;
  TW_PREFETCH(&chunk->live);
  TW_PREFETCH(&chunk->entries[node->offset]);
  complete_removal(&queue->wheel);
  queue->wheel.leaving = chunk;
  queue->wheel.leaving_offset = node->offset;
}

TW_HOT tw_status tw_queue_front(tw_queue *queue, tw_tick limit, uint32_t *slot) {
  tw_wheel *wheel = &queue->wheel;
  if (queue->heap.count > 0) {
    *slot = queue->heap.entries[0].slot;
    return queue->heap.entries[0].key <= limit ? TW_OK : TW_NONE;
  }
  complete_removal(wheel);
  tw_chunk *chunk = due_chunk(wheel);
  if (!chunk) {
    tw_status status = wheel->cursor == TW_NEVER ? TW_NONE : seek(wheel, limit);
    if (status != TW_OK)
      return status;
    chunk = due_chunk(wheel);
  }
  unsigned first = chunk->first;
  while (chunk->entries[first] == TW_NO_SLOT)
    first++;
  *slot = chunk->entries[first];
  chunk->first = (uint8_t)first;
  if (wheel->pool->page_count > PAGES_THAT_MISS)
    send_scout(wheel, chunk);
  return TW_OK;
}

TW_HOT void tw_queue_pop(tw_queue *queue, const tw_node *node) {
  if (node->offset >= TW_IN_HEAP) {
    tw_heap_remove(&queue->heap, node);
    return;
  }
  node->place.chunk->first++;
  blank_entry(&queue->wheel, node->place.chunk, node->offset);
}

tw_tick tw_queue_earliest(tw_queue *queue) {
  return queue->heap.count ? tw_heap_earliest(&queue->heap) : earliest_in_wheel(&queue->wheel);
}

uint64_t tw_queue_rank(const tw_queue *queue, const tw_node *node) {
  if (node->offset >= TW_IN_HEAP)
    return queue->heap.entries[node->place.position].serial;
  const tw_chunk *chunk = node->place.chunk;
  uint64_t position = (uint32_t)(chunk->serial - chunk->bucket->head->serial);
  return (uint64_t)chunk->bucket->level << 40 | position << 8 | node->offset;
}
