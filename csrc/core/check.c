/* The invariant checker. Only tests call it, and the Lua module is built without it. */
#include "saving/saving.h"

typedef struct audit {
  const tw_scheduler *scheduler;
  const tw_pool *pool;
  const char *broken;         /* the first invariant that failed */
  size_t unplaced[TW_STATES]; /* by state: nodes in the pool, less those found in place */
} audit;

#define EXPECT(condition) expect(check, condition, #condition)

static void expect(audit *check, bool holds, const char *invariant) {
  if (!holds && !check->broken)
    check->broken = invariant;
}

/* Accounts for a node that was found in the structure for `state`. */
static const tw_node *placed(audit *check, uint32_t slot, tw_state state) {
  const tw_node *node = tw_pool_node(check->pool, slot);
  EXPECT(node->state == state);
  check->unplaced[state]--;
  return node;
}

static void check_page(audit *check, const tw_page *page) {
  uint32_t live = 0;
  uint32_t usable = 0;
  for (uint32_t offset = 0; offset < page->capacity; offset++) {
    const tw_node *node = &page->nodes[offset];
    EXPECT(node->state == TW_FREE || !(node->generation & TW_GENERATIONS));
    check->unplaced[node->state]++;
    live += node->state != TW_FREE;
    usable += node->state == TW_FREE && !(node->generation & TW_GENERATIONS);
  }
  EXPECT(live == page->live);
  uint32_t offset = page->nodes ? page->first_free : TW_NO_SLOT;
  for (; offset != TW_NO_SLOT && usable > 0; offset = page->nodes[offset].next_free, usable--)
    EXPECT(page->nodes[offset].state == TW_FREE);
  EXPECT(offset == TW_NO_SLOT && usable == 0);
}

static void check_pool(audit *check) {
  const tw_pool *pool = check->pool;
  uint32_t open = 0;
  for (uint32_t number = 0; number < pool->page_count; number++) {
    check_page(check, &pool->pages[number]);
    open += pool->pages[number].first_free != TW_NO_SLOT;
  }
  uint32_t number = pool->open;
  for (; number != TW_NO_SLOT && open > 0; number = pool->pages[number].next_open, open--)
    EXPECT(pool->pages[number].first_free != TW_NO_SLOT);
  EXPECT(number == TW_NO_SLOT && open == 0);
}

static void check_chunk(audit *check, const tw_wheel *wheel, const tw_chunk *chunk) {
  const tw_bucket *bucket = chunk->bucket;
  unsigned level = bucket->level;
  unsigned live = chunk == wheel->leaving;
  for (unsigned offset = chunk->first; offset < chunk->end; offset++) {
    if (chunk->entries[offset] == TW_NO_SLOT ||
        (chunk == wheel->leaving && offset == wheel->leaving_offset))
      continue;
    const tw_node *node = placed(check, chunk->entries[offset], TW_QUEUED);
    tw_tick due = tw_node_due(node);
    EXPECT(node->chunk == chunk && node->location == offset);
    EXPECT(bucket == tw_wheel_bucket(wheel, level, due) && bucket->earliest <= due);
    EXPECT(due >= wheel->cursor && (level == 0 || due >= wheel->horizon[level - 1]));
    EXPECT(due < wheel->horizon[level] + tw_span(level + 1));
    EXPECT(due / tw_span(level) - wheel->cursor / tw_span(level) < TW_LEVEL_BUCKETS);
    live++;
  }
  EXPECT(live > 0 && live == chunk->live);
}

static void check_bucket(audit *check, const tw_wheel *wheel, const tw_bucket *bucket) {
  const tw_chunk *previous = NULL;
  uint32_t chunks = 0;
  for (const tw_chunk *chunk = bucket->head; chunk && !check->broken; chunk = chunk->next) {
    EXPECT(chunk->bucket == bucket && chunk->previous == previous);
    EXPECT(!previous || (uint32_t)(chunk->serial - previous->serial) - 1 < INT32_MAX);
    check_chunk(check, wheel, chunk);
    previous = chunk;
    chunks++;
  }
  uint64_t word = wheel->levels[bucket->level]->occupied[bucket->index / 64];
  EXPECT(bucket->tail == previous && bucket->chunks == chunks);
  EXPECT((word >> bucket->index % 64 & 1) == (chunks > 0));
}

static void check_wheel(audit *check, const tw_wheel *wheel) {
  if (wheel->cursor == TW_NEVER)
    return;
  EXPECT(wheel->cursor * TW_MILLISECOND <= check->scheduler->timeline.round);
  for (unsigned level = 1; level < TW_LEVELS; level++)
    EXPECT(wheel->horizon[level - 1] <= wheel->horizon[level]);
  for (unsigned level = 0; level < wheel->level_count; level++)
    for (unsigned index = 0; index < TW_LEVEL_BUCKETS; index++)
      check_bucket(check, wheel, &wheel->levels[level]->buckets[index]);
}

/* Returns the chain's length. */
static size_t check_chain(audit *check, const tw_chain *chain, tw_links_of *links) {
  uint32_t previous = TW_NO_SLOT;
  size_t length = 0;
  for (uint32_t slot = chain->first; slot != TW_NO_SLOT && !check->broken; length++) {
    EXPECT(tw_pool_node(check->pool, slot)->state != TW_FREE);
    EXPECT(links(check->pool, slot)->previous == previous);
    previous = slot;
    slot = links(check->pool, slot)->next;
  }
  EXPECT(chain->last == previous);
  return length;
}

static void check_heap(audit *check, const tw_heap *heap, tw_state state) {
  EXPECT(heap->count <= heap->room);
  for (uint32_t position = 0; position < heap->count; position++) {
    const tw_heap_entry *entry = &heap->entries[position];
    const tw_node *node = placed(check, entry->slot, state);
    EXPECT(node->position == position);
    EXPECT(entry->key == (state == TW_QUEUED
                              ? tw_node_due(node)
                              : (uint64_t)tw_pool_dated(check->pool, entry->slot)->date));
    EXPECT(position == 0 || tw_heap_before(&heap->entries[(position - 1) / TW_HEAP_ARITY], entry));
  }
}

static void check_timeline(audit *check, const tw_timeline *timeline) {
  const tw_heap *heap = &timeline->queue.heap;
  check_wheel(check, &timeline->queue.wheel);
  check_heap(check, heap, TW_QUEUED);
  for (uint32_t position = 0; position < heap->count; position++)
    EXPECT(heap->entries[position].key < timeline->queue.wheel.cursor);
  check_heap(check, &timeline->dates, TW_WAITING);
  check->unplaced[TW_JOINING] -= check_chain(check, &timeline->joining, tw_joining_links);
}

static void check_member(audit *check, const tw_replay_member *member) {
  EXPECT(tw_member_of(check->scheduler, member->group) == member);
  if (member == member->replay->members)
    check_timeline(check, &member->replay->timeline);
}

/* For a group that has timers inside it. */
static void check_nesting(audit *check, const tw_group *group) {
  tw_group inherited = *group;
  tw_tree_inherit(&inherited);
  EXPECT(inherited.flags == group->flags);
  EXPECT(!group->parent == !(group->flags & TW_GROUP_LISTED));
  for (const tw_group *child = group->first_child; child; child = child->next) {
    EXPECT(child->parent == group && (child->first_child || child->timers.first != TW_NO_SLOT));
    EXPECT(child == (child->next ? child->next : group->first_child)->previous);
  }
  const tw_group *sibling = group->parent ? group->parent->first_child : group;
  while (sibling && sibling != group)
    sibling = sibling->next;
  EXPECT(sibling == group);
}

/* Returns how many timers the group has. */
static size_t check_group(audit *check, const tw_group *group) {
  for (const tw_group *outer = group; outer; outer = outer->parent)
    check_nesting(check, outer);
  size_t length = check_chain(check, &group->timers, tw_member_links);
  uint32_t pending = 0;
  uint32_t slot = check->broken ? TW_NO_SLOT : group->timers.first;
  for (; slot != TW_NO_SLOT; slot = tw_member_links(check->pool, slot)->next) {
    EXPECT(tw_pool_member(check->pool, slot)->group == group);
    pending += tw_node_pending(tw_pool_node(check->pool, slot));
  }
  EXPECT(pending == group->pending);
  return length;
}

static void check_timer(audit *check, const tw_node *node, uint32_t slot) {
  EXPECT(tw_node_pending(node) || node->flags & TW_KEPT || node->busy ||
         slot == check->scheduler->running);
  if (!tw_node_pending(node))
    return;
  tw_timer_clock clock = tw_clock_of(check->scheduler, 0, slot);
  EXPECT((node->state == TW_HELD) == clock.held);
  EXPECT(node->state != TW_DEFERRED || node->busy);
  EXPECT(node->state != TW_SKIPPING || node->apart);
  EXPECT(node->scaled || clock.speed == 1 || clock.held);
  EXPECT(!node->scaled || tw_pool_page(check->pool, slot)->columns[TW_REMAINDER_COLUMN]);
}

/* True if the timer has a label, by which it must be found. */
static bool check_label(audit *check, uint32_t slot) {
  if (!tw_pool_page(check->pool, slot)->columns[TW_LABEL_COLUMN] ||
      !tw_pool_label(check->pool, slot)->hash)
    return false;
  uint32_t found = TW_NO_SLOT;
  do
    found = tw_labels_next(check->scheduler, tw_pool_label(check->pool, slot)->hash, found);
  while (found != slot && found != TW_NO_SLOT);
  EXPECT(found == slot);
  return true;
}

static void check_timers(audit *check) {
  size_t members = 0;
  size_t labels = 0;
  for (uint32_t slot = 0; (slot = tw_pool_scan(check->pool, slot)) != TW_NO_SLOT; slot++) {
    const tw_node *node = tw_pool_node(check->pool, slot);
    const tw_group *group = tw_group_of(check->pool, node, slot);
    if (group)
      members += (group->timers.first == slot ? check_group(check, group) : 0) - 1;
    labels += check_label(check, slot);
    check_timer(check, node, slot);
  }
  EXPECT(members == 0 && labels == check->scheduler->labels.count);
}

const char *tw_check(const tw_scheduler *scheduler) {
  audit state = {.scheduler = scheduler, .pool = &scheduler->pool};
  audit *check = &state;
  check_pool(check);
  size_t pending = 0;
  for (int kind = TW_IDLE + 1; kind < TW_STATES; kind++)
    pending += check->unplaced[kind];
  EXPECT(pending == scheduler->pending);
  check_timeline(check, &scheduler->timeline);
  const tw_members *members = scheduler->replaying;
  for (size_t bucket = 0; members && bucket < members->size; bucket++)
    for (const tw_replay_member *member = members->buckets[bucket]; member;
         member = member->collision)
      check_member(check, member);
  EXPECT(check->unplaced[TW_QUEUED] == 0 && check->unplaced[TW_WAITING] == 0);
  EXPECT(check->unplaced[TW_JOINING] == 0);
  check_timers(check);
  return check->broken;
}
