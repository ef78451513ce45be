/* Asking for memory before it is needed. Nothing here changes what the wheel does.
 *
 * A second cursor goes through the due timers ahead of the calls, across chunks and buckets, one
 * step for each call. It asks for a timer's node and columns; and some steps later, when those have
 * arrived, for what they point to. A whole chunk at once is more than a processor takes on.
 *
 * The functions that only prefetch must stay TW_HOT. Unless they are inlined, gcc finds that they
 * have no effect and deletes them: firing a million timers then takes twice as long, though no
 * count of instructions shows it. */
#include "queue.h"

enum { FETCH_AHEAD = 16, CACHE_LINE = 64 };

/* With fewer pages than this, which is about 60,000 timers, timers tend to stay in the cache. */
enum { PAGES_THAT_MISS = 36 };

/* About how far a group, and what a host keeps behind it, reach past its address. */
enum { GROUP_END = 95 };

static TW_HOT void prefetch_chunk(const tw_chunk *chunk) {
  for (size_t line = 0; chunk && line < sizeof(tw_chunk); line += CACHE_LINE)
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

/* The timer's group and its neighbours there. A host that embeds groups in objects of its own has
 * their headers in the lines before. The timer may have ended since the cursor passed it. */
static TW_HOT void prefetch_group(const tw_pool *pool, uint32_t slot) {
  if (!tw_pool_page(pool, slot)->columns[TW_MEMBER_COLUMN])
    return;
  const tw_node *node = tw_pool_node(pool, slot);
  if (node->state != TW_QUEUED || !(node->flags & TW_GROUPED))
    return;
  const tw_member *member = tw_pool_member(pool, slot);
  for (uintptr_t line = 0; line < 4; line++) /* NOLINTNEXTLINE: only ever a guess */
    TW_PREFETCH((const void *)((uintptr_t)member->group + GROUP_END - line * CACHE_LINE));
  if (member->links.previous != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.previous));
  if (member->links.next != TW_NO_SLOT)
    TW_PREFETCH(tw_pool_member(pool, member->links.next));
}

/* The chunk whose timers follow these, if it is near. */
static const tw_chunk *chunk_after(const tw_wheel *wheel, const tw_chunk *chunk) {
  const tw_chunk *next = chunk->next;
  for (unsigned step = 1; !next && step <= 4; step++)
    next = wheel->levels[0]->buckets[(chunk->bucket->index + step) % TW_LEVEL_BUCKETS].head;
  return next;
}

static TW_HOT void step_ahead(tw_wheel *wheel) {
  tw_prefetcher *ahead = &wheel->prefetcher;
  if (ahead->offset >= ahead->chunk->end) {
    ahead->chunk = chunk_after(wheel, ahead->chunk);
    if (!ahead->chunk)
      return;
    ahead->offset = ahead->chunk->first;
    prefetch_chunk(chunk_after(wheel, ahead->chunk));
  }
  uint32_t slot = ahead->chunk->entries[ahead->offset++];
  if (slot == TW_NO_SLOT)
    return;
  uint32_t *passed = &ahead->passed[ahead->steps++ % TW_PREFETCH_DELAY];
  prefetch_timer(wheel->pool, slot);
  prefetch_group(wheel->pool, *passed);
  *passed = slot;
}

/* Restarts the cursor from the front if its chunk was freed; extra steps then regain its lead. */
static TW_COLD void run_ahead(tw_wheel *wheel, const tw_chunk *front) {
  tw_prefetcher *ahead = &wheel->prefetcher;
  if (!ahead->chunk) {
    ahead->chunk = front;
    ahead->offset = front->first;
    ahead->lead = 0;
  }
  step_ahead(wheel);
  for (int extra = 0; extra < 3 && ahead->chunk && ahead->lead < FETCH_AHEAD;
       extra++, ahead->lead++)
    step_ahead(wheel);
}

TW_HOT void tw_prefetch_due(tw_wheel *wheel, const tw_chunk *front) {
  if (wheel->pool->page_count > PAGES_THAT_MISS)
    run_ahead(wheel, front);
}

TW_HOT void tw_prefetch_moving(const tw_pool *pool, const tw_chunk *chunk, unsigned offset) {
  bool is_first = offset == chunk->first;
  if (is_first)
    prefetch_chunk(chunk->next);
  unsigned last = offset + FETCH_AHEAD;
  for (offset = is_first ? offset : last; offset <= last && offset < chunk->end; offset++)
    if (chunk->entries[offset] != TW_NO_SLOT)
      TW_PREFETCH(tw_pool_node(pool, chunk->entries[offset]));
}
