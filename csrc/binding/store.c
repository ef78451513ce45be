#include "store.h"

/* A bit for each column that a timer with this tag uses. */
static unsigned columns_of(uint16_t tag) {
  return ((1U << (tag & TWL_ARGUMENT_COUNT)) - 1) << TWL_ARGUMENT |
         (tag & TWL_OWN_CALLBACK ? 1U << TWL_CALLBACK : 0) | (tag & TWL_NAMED ? 1U << TWL_NAME : 0);
}

uint16_t twl_store_pack(lua_State *L, int first) {
  int count = lua_gettop(L) - first + 1;
  if (count <= TWL_INLINE_ARGUMENTS)
    return (uint16_t)(count > 0 ? count : 0);
  if (count > TWL_MAX_ARGUMENTS)
    luaL_argerror(L, first + TWL_MAX_ARGUMENTS, "too many arguments: the limit is 4096");
  lua_createtable(L, count + 1, 0);
  lua_insert(L, first);
  for (int position = count; position > 0; position--)
    lua_rawseti(L, first, position + 1);
  lua_pushinteger(L, count);
  lua_rawseti(L, first, 1);
  return TWL_PACKED | 1;
}

static bool holds(lua_State *L, int table, int key, int type) {
  bool held = lua_rawgeti(L, table, key) == type;
  lua_pop(L, 1);
  return held;
}

static void push_spare_pages(lua_State *L, int anchors) {
  if (!holds(L, anchors, TWL_SPARE_PAGES, LUA_TTABLE)) {
    twl_push_weak_table(L, "v");
    lua_rawseti(L, anchors, TWL_SPARE_PAGES);
  }
  lua_rawgeti(L, anchors, TWL_SPARE_PAGES);
}

/* Pushes an empty page, which is the spare one if there is any. */
static void push_empty_page(lua_State *L, int anchors, uint32_t page, int key) {
  if (page < TW_SMALL_PAGES) {
    twl_new_page(L, (int)tw_page_capacity(page));
    return;
  }
  push_spare_pages(L, anchors);
  if (lua_rawgeti(L, -1, key) != TWL_PAGE_TYPE) {
    lua_pop(L, 1);
    twl_new_page(L, TW_PAGE_SLOTS);
    if (!holds(L, anchors, key, TWL_PAGE_TYPE)) {
      lua_pushvalue(L, -1);
      lua_rawseti(L, -3, key);
    }
  }
  lua_remove(L, -2);
}

static void hint_page(lua_State *L, const tw_pool *pool, uint32_t slot) {
  size_t bytes = (size_t)tw_page_capacity(slot / TW_PAGE_SLOTS) * TW_HINT_STRIDE;
  uintptr_t address = twl_page_address(L, bytes);
  tw_page *page = address && !pool->closed ? tw_pool_page(pool, slot) : NULL;
  if (page && page->hint_count < TW_MAX_HINTS)
    page->hints[page->hint_count++] = address;
}

/* Leaves the page on the stack, so that it outlasts a finalizer that empties it meanwhile. */
static void make_page(lua_State *L, twl_self self, uint32_t slot, int column) {
  int anchors = self.anchors;
  int key = twl_page_key(slot, column);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_empty_page(L, anchors, slot / TW_PAGE_SLOTS, key);
  if (holds(L, anchors, key, TWL_PAGE_TYPE))
    return; /* a finalizer made it first */
  /* Gaps would push the directory out of the table's array part. */
  for (int other = (int)lua_rawlen(L, anchors) + 1; other < key; other++)
    twl_set_false(L, anchors, other);
  lua_pushvalue(L, -1);
  lua_rawseti(L, anchors, key);
  hint_page(L, &self.scheduler->core.pool, slot);
}

bool twl_store_has_pages(lua_State *L, twl_self self, uint32_t slot, uint16_t tag) {
  for (unsigned columns = columns_of(tag); columns; columns &= columns - 1) {
    int column = (int)tw_lowest_bit(columns);
    if (!holds(L, self.anchors, twl_page_key(slot, column), TWL_PAGE_TYPE)) {
      make_page(L, self, slot, column);
      return false;
    }
  }
  return true;
}

static void prepare_pages(lua_State *L, twl_self self, uint16_t tag) {
  uint32_t slot = 0;
  do {
    tw_status status = tw_pool_reserve(&self.scheduler->core.pool, &slot);
    if (status != TW_OK)
      twl_raise(L, status);
  } while (!twl_store_has_pages(L, self, slot, tag));
}

/* The cell is chosen last, because finalizers can give it to another function. */
uint16_t twl_store_prepare(lua_State *L, twl_self self, uint16_t tag, int index) {
  const void *function = self.scheduler->has_cells ? lua_topointer(L, index) : NULL;
  unsigned cell = twl_cell_of(function);
  if (function && twl_cell_admits(&self.scheduler->cells[cell], function) &&
      lua_isfunction(L, index)) {
    prepare_pages(L, self, tag);
    if (twl_cell_admits(&self.scheduler->cells[cell], function))
      return (uint16_t)(tag | cell << TWL_CELL_SHIFT);
  }
  prepare_pages(L, self, tag | TWL_OWN_CALLBACK);
  return tag | TWL_OWN_CALLBACK;
}

/* Copies the value at `index`, or nil if that is 0, into the page under `key`. */
static void set_value(lua_State *L, int anchors, int key, int position, int index) {
  lua_rawgeti(L, anchors, key);
  if (index)
    lua_pushvalue(L, index);
  else
    lua_pushnil(L);
  twl_page_set(L, -2, position);
  lua_pop(L, 1);
}

static void set_column(lua_State *L, int anchors, uint32_t slot, int column, int index) {
  set_value(L, anchors, twl_page_key(slot, column), twl_position(slot), index);
}

void twl_store_set_extras(lua_State *L, int anchors, uint32_t slot, uint16_t tag, int index) {
  if (tag & TWL_NAMED)
    set_column(L, anchors, slot, TWL_NAME, index);
  for (int argument = 0; argument < (tag & TWL_ARGUMENT_COUNT); argument++)
    set_column(L, anchors, slot, TWL_ARGUMENT + argument, index + 1 + argument);
}

void twl_store_put(lua_State *L, twl_self self, uint32_t slot, uint16_t tag, int index) {
  if (tag & TWL_OWN_CALLBACK)
    set_column(L, self.anchors, slot, TWL_CALLBACK, index);
  else if (self.scheduler->cells[twl_cell_in(tag)].users++ == 0)
    set_value(L, self.anchors, TWL_COMMON, (int)twl_cell_in(tag) + 1, index);
  twl_store_set_extras(L, self.anchors, slot, tag, index + 1);
}

static void get_value(lua_State *L, int anchors, int key, int position) {
  lua_rawgeti(L, anchors, key);
  twl_page_get(L, -1, position);
  lua_replace(L, -2);
}

void twl_store_push_callback(lua_State *L, int anchors, const tw_timer *timer) {
  if (timer->tag & TWL_OWN_CALLBACK)
    twl_store_get(L, anchors, timer->slot, TWL_CALLBACK);
  else
    get_value(L, anchors, TWL_COMMON, (int)twl_cell_in(timer->tag) + 1);
}

void twl_store_get(lua_State *L, int anchors, uint32_t slot, int column) {
  get_value(L, anchors, twl_page_key(slot, column), twl_position(slot));
}

static int unpack(lua_State *L) {
  int pack = lua_gettop(L);
  lua_rawgeti(L, pack, 1);
  int count = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  luaL_checkstack(L, count, "a timer's arguments");
  for (int position = 1; position <= count; position++)
    lua_rawgeti(L, pack, position + 1);
  lua_remove(L, pack);
  return count;
}

int twl_store_push_arguments(lua_State *L, int anchors, const tw_timer *timer) {
  int count = timer->tag & TWL_ARGUMENT_COUNT;
  for (int argument = 0; argument < count; argument++)
    twl_store_get(L, anchors, timer->slot, TWL_ARGUMENT + argument);
  return timer->tag & TWL_PACKED ? unpack(L) : count;
}

static void drop_pages(lua_State *L, twl_self self, uint32_t slot) {
  tw_pool_page(&self.scheduler->core.pool, slot)->hint_count = 0;
  for (int column = 0; column < TWL_COLUMNS; column++)
    if (holds(L, self.anchors, twl_page_key(slot, column), TWL_PAGE_TYPE))
      twl_set_false(L, self.anchors, twl_page_key(slot, column));
}

void twl_store_clear(lua_State *L, twl_self self, uint32_t slot, uint16_t tag, bool emptied_page) {
  if (!(tag & TWL_OWN_CALLBACK) && --self.scheduler->cells[twl_cell_in(tag)].users == 0)
    set_value(L, self.anchors, TWL_COMMON, (int)twl_cell_in(tag) + 1, 0);
  for (unsigned columns = columns_of(tag); columns; columns &= columns - 1)
    set_column(L, self.anchors, slot, (int)tw_lowest_bit(columns), 0);
  if (emptied_page && slot / TW_PAGE_SLOTS >= TW_SMALL_PAGES)
    drop_pages(L, self, slot);
}
