#include "pool.h"

static const size_t column_width[TW_COLUMNS] = {
    [TW_DATA_COLUMN] = sizeof(void *),
    [TW_MEMBER_COLUMN] = sizeof(tw_member),
    [TW_TIMES_COLUMN] = sizeof(uint32_t),
    [TW_DATE_COLUMN] = sizeof(tw_dated),
};

/* Spreads every bit of the seed over 52. Bit 52 is set, which makes every id positive. */
static uint64_t make_salt(uint64_t seed) {
  for (int round = 0; round < 3; round++)
    seed = (seed ^ seed >> 29) * UINT64_C(0x9E3779B97F4A7C15) + 1;
  return seed >> 12 | UINT64_C(1) << 52;
}

void tw_pool_init(tw_pool *pool, tw_memory *memory, uint64_t seed) {
  *pool =
      (tw_pool){.memory = memory, .open = TW_NO_SLOT, .spare = TW_NO_SLOT, .salt = make_salt(seed)};
}

static void free_arrays(tw_pool *pool, tw_page *page) {
  for (int column = 0; column < TW_COLUMNS; column++) {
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

void tw_pool_close(tw_pool *pool) {
  for (uint32_t number = 0; number < pool->page_count; number++) {
    free_arrays(pool, &pool->pages[number]);
    free_generations(pool, number);
  }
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
    nodes[offset] = (tw_node){.state = TW_FREE,
                              .generation = generation % (2 * TW_GENERATIONS),
                              .place.next_free = first_free};
    if (generation < TW_GENERATIONS)
      first_free = offset;
  }
  page->nodes = nodes;
  page->capacity = capacity;
  page->first_free = first_free;
  free_generations(pool, number);
  return TW_OK;
}

/* Makes sure that there is an open page, and that the top one has its nodes. */
tw_status tw_pool_grow(tw_pool *pool) {
  if (pool->closed)
    return TW_CLOSED;
  tw_status status = pool->open == TW_NO_SLOT ? append_page(pool) : TW_OK;
  return status == TW_OK ? fill_page(pool, pool->open) : status;
}

static bool save_generations(tw_pool *pool, tw_page *page) {
  uint32_t least = TW_GENERATIONS;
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
void tw_pool_emptied(tw_pool *pool, uint32_t number) {
  if (number < TW_SMALL_PAGES || number == pool->spare)
    return;
  tw_page *spare = pool->spare == TW_NO_SLOT ? NULL : &pool->pages[pool->spare];
  if (spare && spare->live == 0 && save_generations(pool, spare))
    free_arrays(pool, spare);
  pool->spare = number;
}

bool tw_pool_reserve_column(tw_pool *pool, uint32_t slot, tw_column column) {
  tw_page *page = tw_pool_page(pool, slot);
  if (!page->columns[column])
    page->columns[column] = tw_allocate(pool->memory, page->capacity * column_width[column]);
  return page->columns[column] != NULL;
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
