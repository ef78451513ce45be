/* Keeps the Lua values of timers alive, by slot number.
 *
 * Pages. The values sit in pages that match the core's, with one page for each column. So growing
 * never copies more than a small directory (the anchors), and a generational collection looks only
 * at pages that changed. A page is made when a timer first needs it. When the core's page empties,
 * ours are left to a weak table: reused if timers come back first, else collected.
 *
 * Cells. Most timers of a server share a few functions or method names. Such a callback is kept
 * once, in a cell that its address picks, with a count of its timers. It moves in if the cell is
 * free and it was also the last to ask for it, which keeps out closures made for one timer.
 *
 * Groups. A group that has timers has a number, and is kept alive under it. An empty one has none,
 * so the collector frees it like any other value. Free numbers are a list through the same pages.
 */
#include "binding.h"

/* For a loop over a timer's values, whose count is often a constant. */
#if defined(__GNUC__) && (__GNUC__ >= 8 || defined(__clang__))
#define UNROLLED _Pragma("GCC unroll 4")
#else
#define UNROLLED
#endif

enum { FIRST_GROUP_PAGE = 2, SMALL_GROUP_PAGES = 10 };

static TW_HOT int page_key(uint32_t slot, int column) {
  return TWL_FIRST_PAGE + (int)(slot / TW_PAGE_SLOTS) * TWL_COLUMNS + column;
}

static TW_HOT int position_of(uint32_t slot) { return (int)(slot % TW_PAGE_SLOTS) + 1; }

/* How many of the value columns a timer uses. */
static TW_HOT int value_count(unsigned tag) {
  return (int)(tag & TWL_ARGUMENT_COUNT) + (tag & TWL_OWN_CALLBACK ? 1 : 0);
}

static bool uses_column(unsigned tag, int column) {
  return column == TWL_NAME_COLUMN     ? tag & TWL_NAMED
         : column == TWL_KEY_COLUMN    ? tag & TWL_KEYED
         : column == TWL_DETAIL_COLUMN ? tag & TWL_CRON
                                       : column < value_count(tag);
}

void twl_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

void twl_pack(lua_State *L, int count) {
  int first = lua_gettop(L) - count + 1;
  lua_createtable(L, count + 1, 0);
  lua_insert(L, first);
  for (int position = count; position > 0; position--)
    lua_rawseti(L, first, position + 1);
  lua_pushinteger(L, count);
  lua_rawseti(L, first, 1);
}

int twl_unpack(lua_State *L) {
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

/* ---- Cells ---- */

static TW_HOT unsigned cell_for(const void *callback) {
  return (uint32_t)(uintptr_t)callback * UINT32_C(0x9E3779B1) >> (32 - TWL_CELL_BITS);
}

TW_HOT int twl_find_cell(const twl_scheduler *scheduler, const void *callback) {
  unsigned index = cell_for(callback);
  if (!scheduler->cells || scheduler->cells[index].callback != callback ||
      scheduler->cells[index].users == 0)
    return -1;
  return (int)(index << TWL_CELL_SHIFT | scheduler->cells[index].kind);
}

TW_HOT unsigned twl_choose_cell(twl_scheduler *scheduler, const void *callback, unsigned kind) {
  if (!scheduler->cells || !callback)
    return TWL_OWN_CALLBACK;
  twl_cell *cell = &scheduler->cells[cell_for(callback)];
  if (cell->callback == callback && cell->kind == kind)
    return cell_for(callback) << TWL_CELL_SHIFT;
  if (cell->users == 0)
    *cell = (twl_cell){.callback = callback, .kind = (uint16_t)kind};
  return TWL_OWN_CALLBACK;
}

/* ---- Making pages ---- */

static bool holds_type(lua_State *L, int table, int key, int type) {
  bool held = lua_rawgeti(L, table, key) == type;
  lua_pop(L, 1);
  return held;
}

static uint32_t group_page_capacity(uint32_t number) {
  uint32_t page = number / TW_PAGE_SLOTS;
  return page < SMALL_GROUP_PAGES ? (uint32_t)FIRST_GROUP_PAGE << page : (uint32_t)TW_PAGE_SLOTS;
}

/* Pushes an empty page for timers, which is the spare one if there is any. */
static void push_empty_page(lua_State *L, int anchors, uint32_t page, int key) {
  if (page < TW_SMALL_PAGES) {
    twl_new_page(L, (int)tw_page_capacity(page));
    return;
  }
  if (!holds_type(L, anchors, TWL_SPARE_PAGES, LUA_TTABLE)) {
    twl_push_weak_table(L, "v");
    lua_rawseti(L, anchors, TWL_SPARE_PAGES);
  }
  lua_rawgeti(L, anchors, TWL_SPARE_PAGES);
  if (lua_rawgeti(L, -1, key) != TWL_PAGE_TYPE) {
    lua_pop(L, 1);
    twl_new_page(L, TW_PAGE_SLOTS);
    if (!holds_type(L, anchors, key, TWL_PAGE_TYPE)) {
      lua_pushvalue(L, -1);
      lua_rawseti(L, -3, key);
    }
  }
  lua_remove(L, -2);
}

/* True if the page was there. A new one is left on the stack, so that it outlasts a finalizer that
 * empties it meanwhile. */
static bool has_page(lua_State *L, twl_self self, uint32_t slot, int column) {
  int key = page_key(slot, column);
  if (holds_type(L, self.anchors, key, TWL_PAGE_TYPE))
    return true;
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  if (column == TWL_GROUP_COLUMN)
    twl_new_page(L, (int)group_page_capacity(slot));
  else
    push_empty_page(L, self.anchors, slot / TW_PAGE_SLOTS, key);
  if (holds_type(L, self.anchors, key, TWL_PAGE_TYPE))
    return false; /* a finalizer made it first */
  /* Gaps would push the directory out of the table's array part. */
  for (int other = (int)lua_rawlen(L, self.anchors) + 1; other < key; other++)
    twl_set_false(L, self.anchors, other);
  lua_pushvalue(L, -1);
  lua_rawseti(L, self.anchors, key);
  uintptr_t address =
      twl_page_address(L, (size_t)tw_page_capacity(slot / TW_PAGE_SLOTS) * TW_HINT_STRIDE);
  if (address && column != TWL_GROUP_COLUMN)
    tw_hint_page(twl_core(self.scheduler), slot, address);
  return false;
}

/* The number that the next group to get a timer will have. */
static TW_HOT uint32_t next_group_number(const twl_scheduler *scheduler) {
  return scheduler->free_group ? scheduler->free_group - 1 : scheduler->new_group;
}

void twl_make_pages(lua_State *L, twl_self self, uint32_t slot, unsigned tag) {
  for (int column = 0; column < TWL_GROUP_COLUMN; column++)
    if (uses_column(tag, column) && !has_page(L, self, slot, column))
      return;
  if (self.group && !*tw_group_word(self.group))
    has_page(L, self, next_group_number(self.scheduler), TWL_GROUP_COLUMN);
}

bool twl_has_name_page(lua_State *L, twl_self self, uint32_t slot) {
  return has_page(L, self, slot, TWL_NAME_COLUMN);
}

/* ---- Storing ---- */

static TW_HOT bool push_page(lua_State *L, int anchors, uint32_t slot, int column) {
  return lua_rawgeti(L, anchors, page_key(slot, column)) == TWL_PAGE_TYPE;
}

TW_HOT bool twl_push_pages(lua_State *L, twl_self self, uint32_t slot, unsigned tag) {
  UNROLLED
  for (int column = 0; column < value_count(tag); column++)
    if (!push_page(L, self.anchors, slot, column))
      return false;
  return (!(tag & TWL_NAMED) || push_page(L, self.anchors, slot, TWL_NAME_COLUMN)) &&
         (!(tag & TWL_KEYED) || push_page(L, self.anchors, slot, TWL_KEY_COLUMN)) &&
         (!(tag & TWL_CRON) || push_page(L, self.anchors, slot, TWL_DETAIL_COLUMN)) &&
         (!self.group || *tw_group_word(self.group) ||
          push_page(L, self.anchors, next_group_number(self.scheduler), TWL_GROUP_COLUMN));
}

static TW_HOT void copy_to_page(lua_State *L, int page, int position, int index) {
  lua_pushvalue(L, index);
  twl_page_set(L, page, position);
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

/* A group's word is its number plus 1. The page for it is on top of the stack. */
static TW_COLD void keep_group(lua_State *L, twl_scheduler *scheduler, tw_group *group) {
  uint32_t number = next_group_number(scheduler);
  int page = lua_gettop(L);
  if (scheduler->free_group) {
    twl_page_get(L, page, position_of(number));
    scheduler->free_group = (uint32_t)lua_tointeger(L, -1);
  } else if ((number + 1) % TW_PAGE_SLOTS == group_page_capacity(number)) {
    scheduler->new_group = (number / TW_PAGE_SLOTS + 1) * TW_PAGE_SLOTS;
  } else {
    scheduler->new_group++;
  }
  copy_to_page(L, page, position_of(number), 1);
  *tw_group_word(group) = number + 1;
}

TW_HOT void twl_store(lua_State *L, twl_self self, int top, uint32_t slot, unsigned tag,
                      twl_values values) {
  int position = position_of(slot);
  if (tag & TWL_OWN_CALLBACK)
    copy_to_page(L, ++top, position, values.callback);
  else if (self.scheduler->cells[tag >> TWL_CELL_SHIFT].users++ == 0)
    set_value(L, self.anchors, TWL_CELL_PAGE, (int)(tag >> TWL_CELL_SHIFT) + 1, values.callback);
  UNROLLED
  for (int argument = 0; argument < (int)(tag & TWL_ARGUMENT_COUNT); argument++)
    copy_to_page(L, ++top, position, values.arguments + argument);
  if (tag & TWL_NAMED)
    copy_to_page(L, ++top, position, values.name);
  if (tag & TWL_KEYED)
    copy_to_page(L, ++top, position, values.key);
  if (tag & TWL_CRON)
    copy_to_page(L, ++top, position, values.detail);
  if (self.group && !*tw_group_word(self.group))
    keep_group(L, self.scheduler, self.group);
}

void twl_store_name(lua_State *L, int anchors, uint32_t slot, int index) {
  set_value(L, anchors, page_key(slot, TWL_NAME_COLUMN), position_of(slot), index);
}

/* ---- Fetching ---- */

static void get_value(lua_State *L, int anchors, int key, int position) {
  lua_rawgeti(L, anchors, key);
  twl_page_get(L, -1, position);
  lua_replace(L, -2);
}

void twl_push_column(lua_State *L, int anchors, uint32_t slot, int column) {
  get_value(L, anchors, page_key(slot, column), position_of(slot));
}

void twl_push_callback(lua_State *L, int anchors, const tw_timer *timer) {
  if (timer->tag & TWL_OWN_CALLBACK)
    twl_push_column(L, anchors, timer->slot, 0);
  else
    get_value(L, anchors, TWL_CELL_PAGE, (timer->tag >> TWL_CELL_SHIFT) + 1);
}

void twl_push_argument(lua_State *L, int anchors, const tw_timer *timer, int position) {
  twl_push_column(L, anchors, timer->slot, position + (timer->tag & TWL_OWN_CALLBACK ? 1 : 0));
}

TW_HOT void twl_push_group(lua_State *L, int anchors, tw_group *group) {
  uint32_t number = *tw_group_word(group) - 1;
  push_page(L, anchors, number, TWL_GROUP_COLUMN);
  twl_page_get(L, -1, position_of(number));
}

void twl_push_subject(lua_State *L, int anchors, const tw_timer *timer) {
  if (timer->tag & TWL_NAMED)
    twl_push_column(L, anchors, timer->slot, TWL_NAME_COLUMN);
  else
    twl_push_callback(L, anchors, timer);
}

TW_COLD void twl_note_subject(lua_State *L, int anchors, twl_run *run) {
  if (run->has_subject || twl_is_closed(run->scheduler))
    return;
  twl_push_subject(L, anchors, &run->call.timer);
  lua_rawseti(L, anchors, TWL_SUBJECT);
  run->has_subject = run->has_extras = true;
}

TW_HOT void twl_open_frame(lua_State *L, const twl_frame *frame) {
  int key = page_key(frame->call->timer.slot, 0);
  UNROLLED
  for (int column = 0; column < value_count(frame->tag); column++)
    lua_rawgeti(L, frame->anchors, key + column);
}

TW_HOT int twl_frame_pages(const twl_frame *frame) { return value_count(frame->tag); }

TW_HOT void twl_frame_callback(lua_State *L, const twl_frame *frame) {
  if (frame->tag & TWL_OWN_CALLBACK)
    twl_page_get(L, frame->pages + 1, position_of(frame->call->timer.slot));
  else
    twl_page_get(L, frame->cell_page, (frame->call->timer.tag >> TWL_CELL_SHIFT) + 1);
}

TW_HOT int twl_frame_arguments(lua_State *L, twl_frame *frame) {
  int position = position_of(frame->call->timer.slot);
  UNROLLED
  for (int column = frame->tag & TWL_OWN_CALLBACK ? 1 : 0; column < value_count(frame->tag);
       column++)
    if (twl_page_get(L, frame->pages + 1 + column, position) <= LUA_TNUMBER)
      frame->plain |= 1U << column;
  return frame->tag & TWL_PACKED ? twl_unpack(L) : (int)(frame->tag & TWL_ARGUMENT_COUNT);
}

/* ---- Letting go ---- */

static TW_COLD void drop_pages(lua_State *L, twl_scheduler *scheduler, int anchors, uint32_t slot) {
  if (slot / TW_PAGE_SLOTS < TW_SMALL_PAGES)
    return;
  tw_hint_page(twl_core(scheduler), slot, 0);
  for (int column = 0; column < TWL_GROUP_COLUMN; column++)
    if (holds_type(L, anchors, page_key(slot, column), TWL_PAGE_TYPE))
      twl_set_false(L, anchors, page_key(slot, column));
}

static TW_COLD void drop_group(lua_State *L, twl_scheduler *scheduler, int anchors,
                               tw_group *group) {
  uint32_t word = *tw_group_word(group);
  *tw_group_word(group) = 0;
  push_page(L, anchors, word - 1, TWL_GROUP_COLUMN);
  lua_pushinteger(L, (lua_Integer)scheduler->free_group);
  twl_page_set(L, -2, position_of(word - 1));
  lua_pop(L, 1);
  scheduler->free_group = word;
}

/* Leaves the page on the stack, and so returns 1. */
static TW_HOT int clear_column(lua_State *L, int anchors, uint32_t slot, int column) {
  push_page(L, anchors, slot, column);
  lua_pushnil(L);
  twl_page_set(L, -2, position_of(slot));
  return 1;
}

/* With a frame, whoever opened it clears the stack. */
TW_HOT void twl_release(lua_State *L, twl_self self, const tw_timer *ended,
                        const twl_frame *frame) {
  unsigned tag = frame ? frame->tag : ended->tag;
  unsigned cell = ended->tag >> TWL_CELL_SHIFT;
  if (!(tag & TWL_OWN_CALLBACK) && --self.scheduler->cells[cell].users == 0)
    set_value(L, self.anchors, TWL_CELL_PAGE, (int)cell + 1, 0);
  int pushed = 0;
  UNROLLED
  for (int column = 0; column < value_count(tag); column++) {
    if (!frame) {
      pushed += clear_column(L, self.anchors, ended->slot, column);
    } else if (!(frame->plain >> column & 1)) {
      lua_pushnil(L);
      twl_page_set(L, frame->pages + 1 + column, position_of(ended->slot));
    }
  }
  if (tag & (TWL_NAMED | TWL_KEYED | TWL_CRON)) {
    pushed += tag & TWL_NAMED ? clear_column(L, self.anchors, ended->slot, TWL_NAME_COLUMN) : 0;
    pushed += tag & TWL_KEYED ? clear_column(L, self.anchors, ended->slot, TWL_KEY_COLUMN) : 0;
    pushed += tag & TWL_CRON ? clear_column(L, self.anchors, ended->slot, TWL_DETAIL_COLUMN) : 0;
  }
  if (pushed > 0 && !frame)
    lua_pop(L, pushed);
  if (ended->emptied_group)
    drop_group(L, self.scheduler, self.anchors, ended->group);
  if (ended->emptied_page)
    drop_pages(L, self.scheduler, self.anchors, ended->slot);
}

void twl_drop_store(lua_State *L, int anchors) {
  for (int key = (int)lua_rawlen(L, anchors); key >= TWL_FIRST_PAGE; key--)
    twl_set_false(L, anchors, key);
  twl_set_false(L, anchors, TWL_CRON_BOOK);
}
