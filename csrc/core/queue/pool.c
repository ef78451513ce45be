#include "pool.h"

#include <string.h>

void *tw_resize(tw_memory *memory, void *block, size_t old_size, size_t new_size) {
  void *resized = memory->allocate(memory->context, block, old_size, new_size);
  if (resized)
    memory->bytes += new_size - old_size;
  return resized;
}

void *tw_allocate(tw_memory *memory, size_t size) { return tw_resize(memory, NULL, 0, size); }

void tw_deallocate(tw_memory *memory, void *block, size_t size) {
  if (!block)
    return;
  memory->allocate(memory->context, block, size, 0);
  memory->bytes -= size;
}

static const size_t column_width[TW_COLUMNS] = {
    [TW_DATA_COLUMN] = sizeof(void *),      [TW_MEMBER_COLUMN] = sizeof(tw_member),
    [TW_TIMES_COLUMN] = sizeof(uint32_t),   [TW_DATE_COLUMN] = sizeof(tw_dated),
    [TW_SERIAL_COLUMN] = sizeof(uint64_t),  [TW_REMAINDER_COLUMN] = sizeof(tw_exact),
    [TW_ARRIVAL_COLUMN] = sizeof(uint64_t), [TW_ALIAS_COLUMN] = sizeof(uint64_t),
    [TW_LABEL_COLUMN] = sizeof(tw_label),
};

/* Spreads every bit of the seed over 43. */
static uint64_t make_salt(uint64_t seed) {
  for (int round = 0; round < 3; round++)
    seed = (seed ^ seed >> 29) * TW_SCRAMBLER + 1;
  return seed / (UINT64_MAX / TW_LEAST_ID + 1);
}

void tw_pool_init(tw_pool *pool, tw_memory *memory, uint64_t seed) {
  *pool =
      (tw_pool){.memory = memory, .open = TW_NO_SLOT, .spare = TW_NO_SLOT, .salt = make_salt(seed)};
}

static void free_arrays(tw_pool *pool, tw_page *page) {
  for (int column = 0; column < TW_ALIAS_COLUMN; column++) {
    tw_deallocate(pool->memory, page->columns[column], page->capacity * column_width[column]);
    page->columns[column] = NULL;
  }
  tw_deallocate(pool->memory, page->nodes, page->capacity * sizeof(tw_node));
  page->nodes = NULL;
  page->capacity = 0;
}

static void free_generations(tw_pool *pool, uint32_t number) {
  tw_page *page = &pool->pages[number];
  tw_deallocate(pool->memory, page->generations, (size_t)tw_page_capacity(number) * page->width);
  page->generations = NULL;
  page->width = 0;
}

static size_t alias_table_bytes(uint32_t size) {
  return sizeof(tw_aliases) + size * sizeof(uint32_t);
}

void tw_pool_close(tw_pool *pool) {
  for (uint32_t number = 0; number < pool->page_count; number++) {
    free_arrays(pool, &pool->pages[number]);
    free_generations(pool, number);
    tw_deallocate(pool->memory, pool->pages[number].columns[TW_ALIAS_COLUMN],
                  tw_page_capacity(number) * sizeof(uint64_t));
  }
  tw_deallocate(pool->memory, pool->aliases,
                alias_table_bytes(pool->aliases ? pool->aliases->size : 0));
  tw_deallocate(pool->memory, pool->pages, pool->page_room * sizeof(tw_page));
  tw_pool_init(pool, pool->memory, 0);
  pool->closed = true;
}

/* Opens one more page, without its nodes. */
static tw_status append_page(tw_pool *pool) {
  if (pool->page_count == TW_MAX_PAGES)
    return TW_LIMIT;
  if (pool->page_count == pool->page_room) {
    uint32_t room = pool->page_room ? pool->page_room * 2 : 1;
    tw_page *pages = tw_resize(pool->memory, pool->pages, pool->page_room * sizeof(tw_page),
                               room * sizeof(tw_page));
    if (!pages)
      return TW_NO_MEMORY;
    pool->pages = pages;
    pool->page_room = room;
  }
  pool->pages[pool->page_count] = (tw_page){.next_open = TW_NO_SLOT};
  pool->open = pool->page_count++;
  return TW_OK;
}

static uint32_t saved_generation(const tw_page *page, uint32_t offset) {
  uint32_t excess = 0;
  for (uint32_t byte = 0; byte < page->width; byte++)
    excess |= (uint32_t)page->generations[offset * page->width + byte] << 8 * byte;
  return page->least_generation + excess;
}

static tw_status fill_page(tw_pool *pool, uint32_t number) {
  tw_page *page = &pool->pages[number];
  uint32_t capacity = tw_page_capacity(number);
  tw_node *nodes = tw_allocate(pool->memory, capacity * sizeof(tw_node));
  if (!nodes)
    return TW_NO_MEMORY;
  uint32_t first_free = TW_NO_SLOT;
  for (uint32_t offset = capacity; offset-- > 0;) {
    uint32_t generation = saved_generation(page, offset);
    nodes[offset] = (tw_node){
        .state = TW_FREE, .generation = generation % (2 * TW_ALIASED), .next_free = first_free};
    if (!(generation & TW_GENERATIONS))
      first_free = offset;
  }
  page->nodes = nodes;
  page->capacity = capacity;
  page->first_free = first_free;
  free_generations(pool, number);
  return TW_OK;
}

/* Makes sure that there is an open page, and that the top one has its nodes. */
static TW_COLD tw_status grow_pool(tw_pool *pool) {
  if (pool->closed)
    return TW_CLOSED;
  tw_status status = pool->open == TW_NO_SLOT ? append_page(pool) : TW_OK;
  return status == TW_OK ? fill_page(pool, pool->open) : status;
}

static bool save_generations(tw_pool *pool, tw_page *page) {
  uint32_t least = UINT32_MAX;
  uint32_t most = 0;
  for (uint32_t offset = 0; offset < page->capacity; offset++) {
    uint32_t generation = page->nodes[offset].generation;
    least = generation < least ? generation : least;
    most = generation > most ? generation : most;
  }
  uint32_t width = 0;
  for (uint32_t range = most - least; range > 0; range >>= 8)
    width++;
  page->generations = width ? tw_allocate(pool->memory, (size_t)page->capacity * width) : NULL;
  if (width && !page->generations)
    return false;
  page->least_generation = least;
  page->width = width;
  for (uint32_t byte = 0; byte < width; byte++)
    for (uint32_t offset = 0; offset < page->capacity; offset++)
      page->generations[offset * width + byte] =
          (uint8_t)((page->nodes[offset].generation - least) >> 8 * byte);
  return true;
}

/* With no memory for its generations, a page simply stays. */
static TW_COLD void page_emptied(tw_pool *pool, uint32_t number) {
  if (number < TW_SMALL_PAGES || number == pool->spare)
    return;
  tw_page *spare = pool->spare == TW_NO_SLOT ? NULL : &pool->pages[pool->spare];
  if (spare && spare->live == 0 && save_generations(pool, spare))
    free_arrays(pool, spare);
  pool->spare = number;
}

/* ---- Ids ---- */

enum { FIRST_ALIAS = 1 << TW_SLOT_BITS, FEWEST_ALIASES = 16 };

#define LAST_ALIAS (((UINT64_C(1) << 53) - 2 * TW_LEAST_ID) >> TW_GENERATION_BITS)

static bool reserve_alias(tw_pool *pool) {
  tw_aliases *old = pool->aliases;
  if (old && old->count < old->size / 4)
    return true;
  uint32_t size = old ? 2 * old->size : FEWEST_ALIASES;
  tw_aliases *table = tw_allocate(pool->memory, alias_table_bytes(size));
  if (!table)
    return false;
  table->next = old ? old->next : FIRST_ALIAS;
  table->count = old ? old->count : 0;
  table->size = size;
  memset(table->slots, 0xFF, size * sizeof(uint32_t));
  for (uint32_t entry = 0; old && entry < old->size; entry++)
    if (old->slots[entry] != TW_NO_SLOT)
      table->slots[*tw_pool_alias(pool, old->slots[entry]) % size] = old->slots[entry];
  tw_deallocate(pool->memory, old, alias_table_bytes(size / 2));
  pool->aliases = table;
  return true;
}

/* Gives a slot a fresh range. With no memory for that, the slot is retired instead. */
static TW_COLD bool take_alias(tw_pool *pool, tw_node *node, uint32_t slot) {
  if (!tw_pool_reserve_column(pool, slot, TW_ALIAS_COLUMN) || !reserve_alias(pool))
    return false;
  tw_aliases *table = pool->aliases;
  if (node->generation & TW_ALIASED) {
    table->slots[*tw_pool_alias(pool, slot) % table->size] = TW_NO_SLOT;
    table->count--;
  }
  while (table->slots[table->next % table->size] != TW_NO_SLOT)
    table->next++;
  if (table->next > LAST_ALIAS)
    return false;
  table->slots[table->next % table->size] = slot;
  table->count++;
  *tw_pool_alias(pool, slot) = table->next++;
  node->generation = TW_ALIASED;
  return true;
}

TW_HOT uint32_t tw_pool_slot(const tw_pool *pool, tw_id id) {
  uint64_t range = ((id - TW_LEAST_ID) ^ pool->salt) >> TW_GENERATION_BITS;
  if (range < FIRST_ALIAS)
    return (uint32_t)range;
  return pool->aliases ? pool->aliases->slots[range & (pool->aliases->size - 1)] : TW_NO_SLOT;
}

TW_HOT tw_node *tw_pool_find(const tw_pool *pool, tw_id id, uint32_t *slot) {
  *slot = tw_pool_slot(pool, id);
  if (!tw_pool_has(pool, *slot))
    return NULL;
  tw_node *node = tw_pool_node(pool, *slot);
  return tw_pool_id(pool, node, *slot) == id && node->state != TW_FREE ? node : NULL;
}

/* ---- Taking and giving back ---- */

TW_HOT tw_status tw_pool_reserve(tw_pool *pool, uint32_t *slot) {
  if (pool->open == TW_NO_SLOT || !pool->pages[pool->open].nodes) {
    tw_status status = grow_pool(pool);
    if (status != TW_OK)
      return status;
  }
  *slot = pool->open * TW_PAGE_SLOTS + pool->pages[pool->open].first_free;
  return TW_OK;
}

TW_HOT tw_node *tw_pool_take(tw_pool *pool) {
  tw_page *page = &pool->pages[pool->open];
  tw_node *node = &page->nodes[page->first_free];
  page->first_free = node->next_free;
  if (page->first_free == TW_NO_SLOT)
    pool->open = page->next_open;
  page->live++;
  return node;
}

TW_HOT bool tw_pool_give(tw_pool *pool, tw_node *node, uint32_t slot) {
  tw_page *page = tw_pool_page(pool, slot);
  node->state = TW_FREE;
  node->busy = node->scaled = node->apart = node->parked = false;
  node->generation++; /* NOLINT(bugprone-narrowing-conversions): it stops well inside its field */
  if (!(node->generation & TW_GENERATIONS) || take_alias(pool, node, slot)) {
    if (page->first_free == TW_NO_SLOT) {
      page->next_open = pool->open;
      pool->open = slot / TW_PAGE_SLOTS;
    }
    node->next_free = page->first_free;
    page->first_free = slot % TW_PAGE_SLOTS;
  }
  if (--page->live > 0)
    return false;
  page_emptied(pool, slot / TW_PAGE_SLOTS);
  return true;
}

static TW_COLD bool add_column(tw_pool *pool, tw_page *page, tw_column column) {
  size_t size = page->capacity * column_width[column];
  page->columns[column] = tw_allocate(pool->memory, size);
  if (page->columns[column])
    memset(page->columns[column], 0, size);
  return page->columns[column] != NULL;
}

TW_HOT bool tw_pool_reserve_column(tw_pool *pool, uint32_t slot, tw_column column) {
  tw_page *page = tw_pool_page(pool, slot);
  return page->columns[column] || add_column(pool, page, column);
}

uint32_t tw_pool_scan(const tw_pool *pool, uint32_t slot) {
  while (slot / TW_PAGE_SLOTS < pool->page_count) {
    const tw_page *page = tw_pool_page(pool, slot);
    uint32_t offset = slot % TW_PAGE_SLOTS;
    if (page->live == 0 || offset >= page->capacity)
      slot += TW_PAGE_SLOTS - offset;
    else if (page->nodes[offset].state == TW_FREE)
      slot++;
    else
      return slot;
  }
  return TW_NO_SLOT;
}

TW_HOT void tw_chain_append(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                            uint32_t slot) {
  *links(pool, slot) = (tw_links){.previous = chain->last, .next = TW_NO_SLOT};
  *(chain->last == TW_NO_SLOT ? &chain->first : &links(pool, chain->last)->next) = slot;
  chain->last = slot;
}

TW_HOT void tw_chain_remove(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                            uint32_t slot) {
  tw_links own = *links(pool, slot);
  *(own.previous == TW_NO_SLOT ? &chain->first : &links(pool, own.previous)->next) = own.next;
  *(own.next == TW_NO_SLOT ? &chain->last : &links(pool, own.next)->previous) = own.previous;
}
