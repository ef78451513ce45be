#include "store.h"

/* A bit for each column that a timer with this tag uses. */
static unsigned columns_of(uint8_t tag) {
  return ((2U << (tag & TWL_ARGUMENT_COUNT)) - 1) | (tag & TWL_NAMED ? 1U << TWL_NAME : 0);
}

uint8_t twl_store_pack(lua_State *L, int first) {
  int count = lua_gettop(L) - first + 1;
  if (count <= TWL_INLINE_ARGUMENTS)
    return (uint8_t)(count > 0 ? count : 0);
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
    lua_newtable(L);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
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

/* Leaves the page on the stack, so that it outlasts a finalizer that empties it meanwhile. */
static void make_page(lua_State *L, int anchors, uint32_t slot, int column) {
  int key = twl_page_key(slot, column);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_empty_page(L, anchors, slot / TW_PAGE_SLOTS, key);
  if (holds(L, anchors, key, TWL_PAGE_TYPE))
    return; /* a finalizer made it first */
  /* Gaps would push the directory out of the table's array part. */
  for (int other = twl_page_key(slot, 0); other < twl_page_key(slot, TWL_COLUMNS); other++)
    if (holds(L, anchors, other, LUA_TNIL))
      twl_set_false(L, anchors, other);
  lua_pushvalue(L, -1);
  lua_rawseti(L, anchors, key);
}

bool twl_store_has_pages(lua_State *L, int anchors, uint32_t slot, uint8_t tag) {
  for (unsigned columns = columns_of(tag); columns; columns &= columns - 1) {
    int column = (int)tw_lowest_bit(columns);
    if (!holds(L, anchors, twl_page_key(slot, column), TWL_PAGE_TYPE)) {
      make_page(L, anchors, slot, column);
      return false;
    }
  }
  return true;
}

uint32_t twl_store_prepare(lua_State *L, twl_self self, uint8_t tag) {
  uint32_t slot = 0;
  do {
    tw_status status = tw_next_slot(twl_core(self.scheduler), &slot);
    if (status != TW_OK)
      twl_raise(L, status);
  } while (!twl_store_has_pages(L, self.anchors, slot, tag));
  return slot;
}

void twl_store_set(lua_State *L, int anchors, uint32_t slot, int column, int index) {
  lua_rawgeti(L, anchors, twl_page_key(slot, column));
  lua_pushvalue(L, index);
  twl_page_set(L, -2, twl_position(slot));
  lua_pop(L, 1);
}

void twl_store_set_extras(lua_State *L, int anchors, uint32_t slot, uint8_t tag, int index) {
  if (tag & TWL_NAMED)
    twl_store_set(L, anchors, slot, TWL_NAME, index);
  for (int argument = 0; argument < (tag & TWL_ARGUMENT_COUNT); argument++)
    twl_store_set(L, anchors, slot, TWL_ARGUMENT + argument, index + 1 + argument);
}

void twl_store_get(lua_State *L, int anchors, uint32_t slot, int column) {
  lua_rawgeti(L, anchors, twl_page_key(slot, column));
  twl_page_get(L, -1, twl_position(slot));
  lua_replace(L, -2);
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

static void drop_pages(lua_State *L, int anchors, uint32_t slot) {
  for (int column = 0; column < TWL_COLUMNS; column++)
    if (holds(L, anchors, twl_page_key(slot, column), TWL_PAGE_TYPE))
      twl_set_false(L, anchors, twl_page_key(slot, column));
}

void twl_store_release(lua_State *L, int anchors, const tw_timer *ended) {
  for (unsigned columns = columns_of(ended->tag); columns; columns &= columns - 1) {
    lua_rawgeti(L, anchors, twl_page_key(ended->slot, (int)tw_lowest_bit(columns)));
    lua_pushnil(L);
    twl_page_set(L, -2, twl_position(ended->slot));
    lua_pop(L, 1);
  }
  if (ended->emptied_page && ended->slot / TW_PAGE_SLOTS >= TW_SMALL_PAGES)
    drop_pages(L, anchors, ended->slot);
}
