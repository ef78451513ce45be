/* The nodes, in pages that never move, and the ids that name them.
 *
 * An id is a slot and that slot's generation, mixed with the scheduler's salt. Freeing a slot
 * raises its generation, and a slot whose generations are spent is never used again. An empty
 * page goes back to the allocator; only its generations are kept. */
#ifndef TW_POOL_H
#define TW_POOL_H

#include "compiler.h"
#include "memory.h"
#include "node.h"

enum {
  TW_SLOT_BITS = 26,
  TW_GENERATIONS = 1 << 26,
  TW_MAX_HINTS = 5,
  TW_HINT_STRIDE = 16,
  TW_MAX_PAGES = (1 << TW_SLOT_BITS) / TW_PAGE_SLOTS,
};

/* Arrays beside a page's nodes, each allocated when a timer of that page first needs it. */
typedef enum tw_column {
  TW_DATA_COLUMN,
  TW_MEMBER_COLUMN,
  TW_TIMES_COLUMN,
  TW_DATE_COLUMN,
  TW_COLUMNS
} tw_column;

typedef struct tw_dated {
  tw_date date;
  uint64_t turn; /* of arming, among dated timers */
} tw_dated;

typedef struct tw_member {
  tw_group *group;
  tw_links links;
} tw_member;

typedef struct tw_page {
  tw_node *nodes;
  uint32_t capacity; /* 0 while the page is given back */
  uint32_t live;
  uint32_t first_free; /* an offset, or TW_NO_SLOT */
  uint32_t next_open;  /* the page below this one in the stack of open pages */
  /* While the page is given back: each slot's generation, as `width` bytes of excess over the
   * least. */
  uint32_t least_generation, width;
  uint8_t *generations;
  void *columns[TW_COLUMNS];
  /* Addresses of a host's arrays by offset, to prefetch with the nodes of due timers. Never read.
   */
  uint32_t hint_count;
  uintptr_t hints[TW_MAX_HINTS];
} tw_page;

typedef struct tw_pool {
  tw_memory *memory;
  tw_page *pages;
  uint32_t page_count, page_room;
  uint32_t open;  /* the top of a stack of the pages that have a slot to give, or TW_NO_SLOT */
  uint32_t spare; /* the page last emptied, kept so that one add and cancel cannot thrash it */
  uint64_t salt;
  bool closed;
} tw_pool;

TW_API void tw_pool_init(tw_pool *pool, tw_memory *memory, uint64_t seed);
TW_API void tw_pool_close(tw_pool *pool);
TW_API tw_status tw_pool_grow(tw_pool *pool);
TW_API void tw_pool_emptied(tw_pool *pool, uint32_t number);
TW_API bool tw_pool_reserve_column(tw_pool *pool, uint32_t slot, tw_column column);

/* The first slot in use at or after `slot`, or TW_NO_SLOT. */
TW_API uint32_t tw_pool_scan(const tw_pool *pool, uint32_t slot);

static inline tw_page *tw_pool_page(const tw_pool *pool, uint32_t slot) {
  return &pool->pages[slot / TW_PAGE_SLOTS];
}

static inline tw_node *tw_pool_node(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_page(pool, slot)->nodes[slot % TW_PAGE_SLOTS];
}

static inline void **tw_pool_data(const tw_pool *pool, uint32_t slot) {
  return (void **)tw_pool_page(pool, slot)->columns[TW_DATA_COLUMN] + slot % TW_PAGE_SLOTS;
}

static inline tw_member *tw_pool_member(const tw_pool *pool, uint32_t slot) {
  return (tw_member *)tw_pool_page(pool, slot)->columns[TW_MEMBER_COLUMN] + slot % TW_PAGE_SLOTS;
}

static inline uint32_t *tw_pool_times(const tw_pool *pool, uint32_t slot) {
  return (uint32_t *)tw_pool_page(pool, slot)->columns[TW_TIMES_COLUMN] + slot % TW_PAGE_SLOTS;
}

static inline tw_dated *tw_pool_dated(const tw_pool *pool, uint32_t slot) {
  return (tw_dated *)tw_pool_page(pool, slot)->columns[TW_DATE_COLUMN] + slot % TW_PAGE_SLOTS;
}

static inline tw_id tw_pool_id(const tw_pool *pool, const tw_node *node, uint32_t slot) {
  return ((uint64_t)node->generation << TW_SLOT_BITS | slot) ^ pool->salt;
}

static inline uint32_t tw_pool_slot(const tw_pool *pool, tw_id id) {
  return (uint32_t)(id ^ pool->salt) & ((1U << TW_SLOT_BITS) - 1);
}

static inline bool tw_pool_has(const tw_pool *pool, uint32_t slot) {
  return slot / TW_PAGE_SLOTS < pool->page_count &&
         slot % TW_PAGE_SLOTS < tw_pool_page(pool, slot)->capacity;
}

static inline void tw_pool_prefetch(const tw_pool *pool, tw_id id) {
  if (tw_pool_has(pool, tw_pool_slot(pool, id)))
    TW_PREFETCH(tw_pool_node(pool, tw_pool_slot(pool, id)));
}

/* The live node that `id` names, or NULL. Any 64 bits are safe to pass. */
TW_HOT tw_node *tw_pool_find(const tw_pool *pool, tw_id id, uint32_t *slot) {
  uint64_t plain = id ^ pool->salt;
  *slot = tw_pool_slot(pool, id);
  if (!tw_pool_has(pool, *slot))
    return NULL;
  tw_node *node = tw_pool_node(pool, *slot);
  return node->generation == plain >> TW_SLOT_BITS && node->state != TW_FREE ? node : NULL;
}

/* Finds the slot that tw_pool_take will give. */
TW_HOT tw_status tw_pool_reserve(tw_pool *pool, uint32_t *slot) {
  if (pool->open == TW_NO_SLOT || !pool->pages[pool->open].nodes) {
    tw_status status = tw_pool_grow(pool);
    if (status != TW_OK)
      return status;
  }
  *slot = pool->open * TW_PAGE_SLOTS + pool->pages[pool->open].first_free;
  return TW_OK;
}

TW_HOT tw_node *tw_pool_take(tw_pool *pool) {
  tw_page *page = &pool->pages[pool->open];
  tw_node *node = &page->nodes[page->first_free];
  page->first_free = node->place.next_free;
  page->live++;
  if (page->first_free == TW_NO_SLOT)
    pool->open = page->next_open;
  return node;
}

/* Frees a node. True if that emptied its page. */
TW_HOT bool tw_pool_give(tw_pool *pool, tw_node *node, uint32_t slot) {
  tw_page *page = tw_pool_page(pool, slot);
  node->state = TW_FREE;
  node->generation++; /* NOLINT(bugprone-narrowing-conversions): it stops well inside its field */
  if (node->generation < TW_GENERATIONS) {
    if (page->first_free == TW_NO_SLOT) {
      page->next_open = pool->open;
      pool->open = slot / TW_PAGE_SLOTS;
    }
    node->place.next_free = page->first_free;
    page->first_free = slot % TW_PAGE_SLOTS;
  }
  if (--page->live > 0)
    return false;
  tw_pool_emptied(pool, slot / TW_PAGE_SLOTS);
  return true;
}

#endif
