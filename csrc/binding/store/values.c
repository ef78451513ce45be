/* Keeps the Lua values of timers alive, by slot number.
 *
 * Pages. The values sit in tables that match the core's pages. So growing never copies more than a
 * page and a small directory (the roots), and a generational collection looks only at pages that
 * changed. A page has as many columns as its timer with the most values needs, and the roots list
 * it under each number of columns up to that. When the core's page empties, ours is left to a weak
 * table: reused if timers come back first, else collected.
 *
 * Groups. A group that has timers has a number, and is kept alive under it. An empty one has none,
 * so the collector frees it like any other value. Free numbers are a list through the same pages,
 * which the roots list under "no columns". */
#include "store.h"

enum { MOST_COLUMNS = 7, FIRST_GROUP_PAGE = 2, SMALL_GROUP_PAGES = 10 };

static TW_HOT int page_key(uint32_t slot, int columns) {
  return TWL_FIRST_PAGE + (int)(slot / TW_PAGE_SLOTS) * (MOST_COLUMNS + 1) + columns;
}

static TW_HOT int column_length(uint32_t slot) {
  return (int)tw_page_capacity(slot / TW_PAGE_SLOTS);
}

/* In the first column. */
static TW_HOT int position_of(uint32_t slot) { return (int)(slot % TW_PAGE_SLOTS) + 1; }

static TW_HOT int position_in(uint32_t slot, int column) {
  return position_of(slot) + column * column_length(slot);
}

static TW_HOT int value_count(unsigned tag) {
  static const uint8_t bits_set[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  return (int)(tag & TWL_ARGUMENT_COUNT) + bits_set[(tag & TWL_VALUES) / TWL_OWN_CALLBACK];
}

void twl_fill_pack(lua_State *L, int pack, int first, int count) {
  lua_pushinteger(L, count);
  lua_rawseti(L, pack, 1);
  for (int position = 0; position < count; position++) {
    lua_pushvalue(L, first + position);
    lua_rawseti(L, pack, position + 2);
  }
}

void twl_pack(lua_State *L, int first, int count) {
  lua_createtable(L, count + 1, 0);
  twl_fill_pack(L, lua_gettop(L), first, count);
}

TW_COLD int twl_unpack(lua_State *L) {
  int pack = lua_gettop(L);
  lua_rawgeti(L, pack, 1);
  int count = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  luaL_checkstack(L, count + LUA_MINSTACK, "a timer's arguments");
  for (int position = 1; position <= count; position++)
    lua_rawgeti(L, pack, position + 1);
  lua_remove(L, pack);
  return count;
}

/* ---- Making room ---- */

static bool holds_table(lua_State *L, int table, int key) {
  bool held = lua_rawgeti(L, table, key) == LUA_TTABLE;
  lua_pop(L, 1);
  return held;
}

static uint32_t group_page_capacity(uint32_t number) {
  uint32_t page = number / TW_PAGE_SLOTS;
  return page < SMALL_GROUP_PAGES ? (uint32_t)FIRST_GROUP_PAGE << page : (uint32_t)TW_PAGE_SLOTS;
}

/* A group's number plus 1, or 0 if it has none. */
static TW_HOT uint32_t group_word(tw_group *group) {
  return *tw_group_word(group) & TWL_GROUP_NUMBER;
}

/* The number that the next group to get a timer will have. */
static TW_HOT uint32_t next_group_number(const twl_scheduler *scheduler) {
  return scheduler->free_group ? scheduler->free_group - 1 : scheduler->new_group;
}

/* Fills the roots up to `key`, so that setting an entry cannot fail. Gaps would also push the
 * directory out of the table's array part. */
static void extend_roots(lua_State *L, int roots, int key) {
  int top = lua_gettop(L);
  int last = key;
  for (; lua_rawgeti(L, roots, last) == LUA_TNIL; last--)
    lua_settop(L, top);
  lua_settop(L, top);
  while (last < key)
    twl_set_false(L, roots, ++last);
}

/* Pushes an empty page, which is the spare one if there is any. */
static void push_empty_page(lua_State *L, int roots, uint32_t slot, int columns) {
  int key = page_key(slot, columns);
  if (slot / TW_PAGE_SLOTS < TW_SMALL_PAGES) {
    lua_createtable(L, columns * column_length(slot), 0);
    return;
  }
  if (!holds_table(L, roots, TWL_SPARE_PAGES)) {
    twl_push_weak_table(L, "v");
    lua_rawseti(L, roots, TWL_SPARE_PAGES);
  }
  lua_rawgeti(L, roots, TWL_SPARE_PAGES);
  if (lua_rawgeti(L, -1, key) != LUA_TTABLE) {
    lua_createtable(L, columns * column_length(slot), 0);
    if (!holds_table(L, roots, key)) {
      lua_pushvalue(L, -1);
      lua_rawseti(L, -4, key);
    }
  }
}

/* Moves the values of the page that is in use, if any, to the one on top of the stack. */
static void take_over_values(lua_State *L, int roots, uint32_t slot) {
  int page = lua_gettop(L);
  int columns = 0;
  while (holds_table(L, roots, page_key(slot, columns + 1)))
    columns++;
  lua_rawgeti(L, roots, page_key(slot, 1));
  for (int position = columns * column_length(slot); position > 0; position--) {
    lua_rawgeti(L, page + 1, position);
    lua_rawseti(L, page, position);
    lua_pushnil(L);
    lua_rawseti(L, page + 1, position);
  }
  lua_pop(L, 1);
}

static void widen_page(lua_State *L, twl_self self, uint32_t slot, int columns) {
  push_empty_page(L, self.roots, slot, columns);
  if (holds_table(L, self.roots, page_key(slot, columns)))
    return; /* a finalizer made it first */
  take_over_values(L, self.roots, slot);
  tw_hint_page(twl_core(self.scheduler), slot,
               (tw_page_hint){twl_array_address(L, -1, 1), TWL_VALUE_SIZE, (uint32_t)columns});
  for (int count = 1; count <= columns; count++) {
    lua_pushvalue(L, -1);
    lua_rawseti(L, self.roots, page_key(slot, count));
  }
  self.scheduler->changes++;
}

TW_COLD void twl_make_room(lua_State *L, twl_self self, uint32_t slot, unsigned tag) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  int top = lua_gettop(L);
  int columns = value_count(tag);
  uint32_t number = next_group_number(self.scheduler);
  if (columns > 0 && !holds_table(L, self.roots, page_key(slot, columns))) {
    /* A callback's first timer holds it itself. The small pages, which stay, have room for that. */
    columns = slot / TW_PAGE_SLOTS < TW_SMALL_PAGES ? value_count(tag | TWL_OWN_CALLBACK) : columns;
    extend_roots(L, self.roots, page_key(slot, columns));
    widen_page(L, self, slot, columns);
  } else {
    extend_roots(L, self.roots, page_key(number, 0));
    lua_createtable(L, (int)group_page_capacity(number), 0);
    if (!holds_table(L, self.roots, page_key(number, 0)))
      lua_rawseti(L, self.roots, page_key(number, 0));
  }
  if (!self.scheduler->common && slot >= TW_PAGE_SLOTS)
    twl_start_sharing(L, self);
  lua_settop(L, top);
}

/* ---- Storing ---- */

static TW_HOT bool push_page(lua_State *L, int roots, uint32_t slot, int columns) {
  return lua_rawgeti(L, roots, page_key(slot, columns)) == LUA_TTABLE;
}

TW_HOT bool twl_push_room(lua_State *L, twl_self self, uint32_t slot, unsigned tag) {
  return (!self.group || group_word(self.group) ||
          push_page(L, self.roots, next_group_number(self.scheduler), 0)) &&
         (!(tag & TWL_VALUES) || push_page(L, self.roots, slot, value_count(tag)));
}

/* Copies the value at `index` into the page on top of the stack. */
static TW_HOT void store_value(lua_State *L, int position, int index) {
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, position);
}

/* `page` is the group's, as an index from the top of the stack. */
static TW_COLD void keep_group(lua_State *L, twl_scheduler *scheduler, tw_group *group, int page) {
  uint32_t number = next_group_number(scheduler);
  twl_hint_place(L, group, page, position_of(number));
  if (scheduler->free_group) {
    lua_rawgeti(L, page--, position_of(number));
    scheduler->free_group = (uint32_t)lua_tointeger(L, -1);
  } else if ((number + 1) % TW_PAGE_SLOTS == group_page_capacity(number)) {
    scheduler->new_group = (number / TW_PAGE_SLOTS + 1) * TW_PAGE_SLOTS;
  } else {
    scheduler->new_group++;
  }
  lua_pushvalue(L, 1);
  lua_rawseti(L, page - 1, position_of(number));
  *tw_group_word(group) += number + 1;
}

/* A loop over the arguments is measurably slower. */
static TW_HOT void store_values(lua_State *L, uint32_t slot, unsigned tag,
                                const twl_values *values) {
  int length = column_length(slot);
  int position = position_of(slot) - length;
  if (tag & TWL_OWN_CALLBACK)
    store_value(L, position += length, values->callback);
  unsigned arguments = tag & TWL_ARGUMENT_COUNT;
  if (arguments > 0)
    store_value(L, position += length, values->arguments);
  if (arguments > 1)
    store_value(L, position += length, values->arguments + 1);
  if (arguments > 2)
    store_value(L, position += length, values->arguments + 2);
  if (tag & TWL_KEYED)
    store_value(L, position += length, values->key);
  if (tag & TWL_CRON)
    store_value(L, position += length, values->entry);
  if (tag & TWL_OPTIONS)
    store_value(L, position + length, values->options);
}

TW_HOT void twl_store(lua_State *L, twl_self self, uint32_t slot, unsigned tag,
                      const twl_values *values) {
  if (tag & TWL_VALUES)
    store_values(L, slot, tag, values);
  if (!(tag & TWL_OWN_CALLBACK))
    twl_use_common(L, self, tag >> TWL_COMMON_SHIFT, values->callback);
  if (self.group && !group_word(self.group))
    keep_group(L, self.scheduler, self.group, tag & TWL_VALUES ? -2 : -1);
}

void twl_store_later(lua_State *L, twl_self self, const tw_timer *timer, unsigned before) {
  push_page(L, self.roots, timer->slot, 1);
  store_value(L, position_in(timer->slot, value_count(before)), -2);
  lua_pop(L, 2);
  self.scheduler->changes++;
}

/* ---- Fetching ---- */

static void push_value(lua_State *L, int roots, uint32_t slot, int column) {
  push_page(L, roots, slot, 1);
  lua_rawgeti(L, -1, position_in(slot, column));
  lua_replace(L, -2);
}

static void push_common(lua_State *L, int roots, unsigned cell) {
  lua_rawgeti(L, roots, TWL_COMMON_PAGE);
  lua_rawgeti(L, -1, (int)cell + 1);
  lua_replace(L, -2);
}

void twl_push_callback(lua_State *L, int roots, const tw_timer *timer) {
  if (timer->tag & TWL_OWN_CALLBACK)
    push_value(L, roots, timer->slot, 0);
  else
    push_common(L, roots, timer->tag >> TWL_COMMON_SHIFT);
}

void twl_push_argument(lua_State *L, int roots, const tw_timer *timer, int position) {
  push_value(L, roots, timer->slot, position + value_count(timer->tag & TWL_OWN_CALLBACK));
}

int twl_push_arguments(lua_State *L, int roots, const tw_timer *timer) {
  int count = timer->tag & TWL_ARGUMENT_COUNT;
  for (int position = 0; position < count; position++)
    twl_push_argument(L, roots, timer, position);
  return count;
}

/* The position of a timer's key among its group's quick ones, or TWL_NO_QUICK_KEY. */
static TW_HOT int quick_key_of(const tw_timer *timer) {
  return timer->group ? twl_quick_key_by_slot(timer->group, timer->slot) : TWL_NO_QUICK_KEY;
}

/* Returns false, and pushes nothing, if the timer has no quick key. */
static bool push_quick_key(lua_State *L, int roots, const tw_timer *timer) {
  int position = quick_key_of(timer);
  if (position == TWL_NO_QUICK_KEY)
    return false;
  uint32_t hash = twl_quick_part_of(timer->group)->hashes[position];
  if (twl_is_small_integer(hash))
    twl_push_integer(L, hash / 2);
  else
    push_common(L, roots, twl_quick_cell(timer->group, position));
  return true;
}

void twl_push_extra(lua_State *L, int roots, const tw_timer *timer, unsigned which) {
  if (timer->tag & which)
    push_value(L, roots, timer->slot, value_count(timer->tag & (which - 1)));
  else if (which != TWL_KEYED || !push_quick_key(L, roots, timer))
    lua_pushnil(L);
}

TW_HOT void twl_push_group(lua_State *L, int roots, tw_group *group) {
  uint32_t number = group_word(group) - 1;
  push_page(L, roots, number, 0);
  lua_rawgeti(L, -1, position_of(number));
}

void twl_push_name(lua_State *L, int roots, const tw_timer *timer) {
  twl_push_extra(L, roots, timer, TWL_OPTIONS);
  if (lua_istable(L, -1)) {
    lua_getfield(L, -1, "name");
    lua_remove(L, -2);
  }
  if (lua_isnil(L, -1)) {
    lua_pop(L, 1);
    twl_push_callback(L, roots, timer);
  }
}

void twl_push_identity(lua_State *L, int roots, const tw_timer *timer) {
  twl_push_name(L, roots, timer);
  twl_push_extra(L, roots, timer, TWL_KEYED);
  if (timer->group) {
    twl_push_group(L, roots, timer->group);
    lua_replace(L, -2);
  } else {
    lua_pushnil(L);
  }
}

TW_HOT void twl_open_frame(lua_State *L, const tw_timer *timer) {
  if (timer->tag & TWL_VALUES)
    push_page(L, TWL_FRAME_ROOTS, timer->slot, 1);
}

TW_HOT void twl_frame_callback(lua_State *L, const tw_timer *timer) {
  if (timer->tag & TWL_OWN_CALLBACK)
    lua_rawgeti(L, TWL_FRAME_PAGE, position_of(timer->slot));
  else
    lua_rawgeti(L, TWL_FRAME_COMMON, (timer->tag >> TWL_COMMON_SHIFT) + 1);
}

TW_HOT int twl_frame_arguments(lua_State *L, const tw_timer *timer) {
  int count = timer->tag & TWL_ARGUMENT_COUNT;
  int first = timer->tag & TWL_OWN_CALLBACK ? 1 : 0;
  for (int column = first; column < first + count; column++)
    lua_rawgeti(L, TWL_FRAME_PAGE, position_in(timer->slot, column));
  return timer->tag & TWL_PACKED ? twl_unpack(L) : count;
}

/* ---- Letting go ---- */

static TW_COLD void drop_page(lua_State *L, twl_scheduler *scheduler, int roots, uint32_t slot) {
  if (slot / TW_PAGE_SLOTS < TW_SMALL_PAGES)
    return;
  tw_hint_page(twl_core(scheduler), slot, (tw_page_hint){0});
  for (int count = 1; count <= MOST_COLUMNS && holds_table(L, roots, page_key(slot, count));
       count++)
    twl_set_false(L, roots, page_key(slot, count));
}

static TW_COLD void drop_group(lua_State *L, twl_scheduler *scheduler, int roots, tw_group *group) {
  uint32_t word = group_word(group);
  *tw_group_word(group) -= word;
  push_page(L, roots, word - 1, 0);
  lua_pushinteger(L, (lua_Integer)scheduler->free_group);
  lua_rawseti(L, -2, position_of(word - 1));
  lua_pop(L, 1);
  scheduler->free_group = word;
}

/* Clears the values that a timer with that tag has, from the column `first` on. */
static TW_HOT void clear_values(lua_State *L, int roots, uint32_t slot, unsigned tag, int first) {
  push_page(L, roots, slot, 1);
  for (int column = first; column < value_count(tag); column++) {
    lua_pushnil(L);
    lua_rawseti(L, -2, position_in(slot, column));
  }
  lua_pop(L, 1);
}

static TW_HOT void release_quick_key(lua_State *L, twl_self self, const tw_timer *ended) {
  int position = quick_key_of(ended);
  if (position == TWL_NO_QUICK_KEY)
    return;
  if (!(ended->tag & TWL_KEYED) &&
      !twl_is_small_integer(twl_quick_part_of(ended->group)->hashes[position]))
    twl_leave_common(L, self, twl_quick_cell(ended->group, position));
  twl_remove_quick_key(ended->group, position);
}

TW_HOT void twl_release(lua_State *L, twl_self self, const tw_timer *ended) {
  self.scheduler->changes++;
  if (ended->tag & TWL_VALUES)
    clear_values(L, self.roots, ended->slot, ended->tag, 0);
  if (!(ended->tag & TWL_OWN_CALLBACK))
    twl_leave_common(L, self, ended->tag >> TWL_COMMON_SHIFT);
  release_quick_key(L, self, ended);
  if (ended->emptied_group)
    drop_group(L, self.scheduler, self.roots, ended->group);
  if (ended->emptied_page)
    drop_page(L, self.scheduler, self.roots, ended->slot);
}

TW_HOT void twl_store_renewed(lua_State *L, twl_self self, uint32_t slot, unsigned old_tag,
                              unsigned tag, const twl_values *values) {
  if (tag & TWL_VALUES)
    store_values(L, slot, tag, values);
  if (tag == old_tag)
    return;
  if (value_count(old_tag) > value_count(tag))
    clear_values(L, self.roots, slot, old_tag, value_count(tag));
  if (!(tag & TWL_OWN_CALLBACK))
    twl_use_common(L, self, tag >> TWL_COMMON_SHIFT, values->callback);
  if (!(old_tag & TWL_OWN_CALLBACK))
    twl_leave_common(L, self, old_tag >> TWL_COMMON_SHIFT);
}

void twl_drop_store(lua_State *L, int roots) {
  int key = TWL_FIRST_PAGE;
  for (; lua_rawgeti(L, roots, key) != LUA_TNIL; lua_pop(L, 1))
    twl_set_false(L, roots, key++);
  if (lua_rawgeti(L, roots, TWL_CRON_HISTORY) != LUA_TNIL)
    twl_set_false(L, roots, TWL_CRON_HISTORY);
  lua_pop(L, 2);
}
