/* Asking for memory before it is needed. Nothing here changes what the wheel does.
 *
 * A second cursor goes through the due timers ahead of the calls, across chunks and buckets, one
 * timer for each call. What a call touches is a chain of pointers, so it is fetched in stages, each
 * when the one before has arrived:
 *
 *   16 calls ahead   the timer's node, its columns and the host's values
 *   12 calls ahead   its group, and its neighbours there
 *    8 calls ahead   what the host keeps for that group, such as its owner
 *
 * The functions that only prefetch must stay TW_HOT. Unless they are inlined, gcc finds that they
 * have no effect and deletes them: firing a million timers then takes twice as long, though no
 * count of instructions shows it. */
#include "queue.h"

enum { FETCH_AHEAD = 16, STAGE = TW_PREFETCH_MEMORY / 2, MOST_HINTED_COLUMNS = 4 };

/* With fewer pages than this, which is about 6,000 timers, timers tend to stay in the cache. */
enum { PAGES_THAT_MISS = 9 };

/* The cursor looks past this many empty buckets at most. */
enum { LONGEST_GAP = 4 };

/* About how far the host's object around a group reaches, before and after the group's address. */
enum { BEFORE_GROUP = 96, FROM_GROUP = 160 };

TW_HOT bool tw_pool_is_large(const tw_pool *pool) { return pool->page_count > PAGES_THAT_MISS; }

static TW_HOT void prefetch_chunk(const tw_chunk *chunk) {
  tw_prefetch_span((uintptr_t)chunk, sizeof *chunk);
}

TW_HOT void tw_prefetch_timer(const tw_pool *pool, uint32_t slot) {
  const tw_page *page = tw_pool_page(pool, slot);
  TW_PREFETCH(tw_pool_node(pool, slot));
  if (page->columns[TW_MEMBER_COLUMN])
    TW_PREFETCH(tw_pool_member(pool, slot));
  if (page->columns[TW_LABEL_COLUMN])
    TW_PREFETCH(tw_pool_label(pool, slot));
  uintptr_t entry = slot % TW_PAGE_SLOTS;
  for (unsigned column = 0; column < page->hint.columns && column < MOST_HINTED_COLUMNS; column++)
    TW_PREFETCH(page->hint.address + (entry + column * page->capacity) * page->hint.entry_size);
}

/* The timer that the cursor passed `steps` ago, if it is in a group and has not ended since. */
static TW_HOT const tw_member *passed_member(const tw_pool *pool, const tw_prefetcher *ahead,
                                             unsigned steps) {
  uint32_t slot = ahead->passed[(ahead->steps - steps) % TW_PREFETCH_MEMORY];
  if (slot == TW_NO_SLOT || !tw_pool_page(pool, slot)->columns[TW_MEMBER_COLUMN])
    return NULL;
  const tw_node *node = tw_pool_node(pool, slot);
  return node->state == TW_QUEUED && node->flags & TW_GROUPED ? tw_pool_member(pool, slot) : NULL;
}

static TW_HOT void prefetch_group(const tw_pool *pool, const tw_member *member) {
  tw_prefetch_span((uintptr_t)member->group - BEFORE_GROUP, BEFORE_GROUP + FROM_GROUP);
  if (member->links.previous != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.previous));
  if (member->links.next != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.next));
}

static TW_HOT const tw_chunk *head_at(const tw_wheel *wheel, tw_tick tick) {
  return tw_wheel_bucket(wheel, 0, tick)->head;
}

/* Moves the cursor to the next chunk that is due by `limit`. False if none is near. */
static TW_HOT bool enter_next_chunk(tw_wheel *wheel, tw_tick limit) {
  tw_prefetcher *ahead = &wheel->prefetcher;
  const tw_chunk *chunk = ahead->chunk->next;
  tw_tick tick = ahead->tick;
  for (limit = tw_minimum(limit, tick + LONGEST_GAP); !chunk && tick < limit;)
    chunk = head_at(wheel, ++tick);
  if (!chunk)
    return false;
  ahead->chunk = chunk;
  ahead->tick = tick;
  ahead->offset = chunk->first;
  const tw_chunk *following = chunk->next ? chunk->next : head_at(wheel, tick + 1);
  if (following)
    prefetch_chunk(following);
  return true;
}

/* Moves the cursor to the next timer, or returns TW_NO_SLOT. It passes blanks at once, as the calls
 * do: otherwise its lead would wear away. */
static TW_HOT uint32_t next_ahead(tw_wheel *wheel, tw_tick limit) {
  tw_prefetcher *ahead = &wheel->prefetcher;
  uint32_t slot = TW_NO_SLOT;
  while (slot == TW_NO_SLOT &&
         (ahead->offset < ahead->chunk->end || enter_next_chunk(wheel, limit)))
    slot = ahead->chunk->entries[ahead->offset++];
  return slot;
}

/* Takes each stage one timer further. False if the cursor has found no more. */
static TW_COLD bool step_ahead(tw_wheel *wheel, tw_tick limit) {
  const tw_pool *pool = wheel->pool;
  tw_prefetcher *ahead = &wheel->prefetcher;
  uint32_t slot = next_ahead(wheel, limit);
  if (slot != TW_NO_SLOT)
    tw_prefetch_timer(pool, slot);
  const tw_member *member = passed_member(pool, ahead, STAGE);
  if (member)
    prefetch_group(pool, member);
  member = passed_member(pool, ahead, 2 * STAGE);
  if (member && pool->hint_group)
    pool->hint_group(member->group);
  ahead->passed[ahead->steps++ % TW_PREFETCH_MEMORY] = slot;
  return slot != TW_NO_SLOT;
}

/* The cursor's chunk goes when the calls have caught up, as they do at the end of each round. */
static TW_COLD void take_lead(tw_wheel *wheel, const tw_chunk *front, tw_tick limit) {
  wheel->prefetcher.chunk = front;
  wheel->prefetcher.tick = wheel->cursor;
  wheel->prefetcher.offset = front->first;
  for (int lead = 0; lead < FETCH_AHEAD && step_ahead(wheel, limit);)
    lead++;
}

TW_HOT void tw_prefetch_due(tw_wheel *wheel, const tw_chunk *front, tw_tick limit) {
  if (!tw_pool_is_large(wheel->pool))
    return;
  if (wheel->prefetcher.chunk)
    step_ahead(wheel, limit);
  else
    take_lead(wheel, front, limit);
}

TW_HOT void tw_prefetch_moving(const tw_pool *pool, const tw_chunk *chunk) {
  if (!tw_pool_is_large(pool))
    return;
  if (chunk->next)
    prefetch_chunk(chunk->next);
  for (unsigned offset = chunk->first; offset < chunk->end; offset++)
    if (chunk->entries[offset] != TW_NO_SLOT)
      TW_PREFETCH(tw_pool_node(pool, chunk->entries[offset]));
}
