/* Keeps callbacks and their arguments alive, by the timer's slot number.
 *
 * The values sit in pages that match the core's, with one page for each column. So growing never
 * copies more than a small directory (the anchors), and a generational collection looks only at
 * pages that changed. A column's page is made when a timer first needs it. When the core's page
 * empties, ours are left to a weak table: reused if timers come back first, else collected.
 *
 * The timer's tag says which columns it uses. */
#ifndef TWL_STORE_H
#define TWL_STORE_H

#include "scheduler.h"

enum { TWL_CALLBACK, TWL_ARGUMENT, TWL_INLINE_ARGUMENTS = 3, TWL_NAME = 4, TWL_COLUMNS };

enum {
  TWL_ARGUMENT_COUNT = 3, /* a mask: how many argument columns are used */
  TWL_PACKED = 1 << 2,    /* the first holds all the arguments, as { count, ... } */
  TWL_NAMED = 1 << 3,
  TWL_EXTRAS = TWL_ARGUMENT_COUNT | TWL_PACKED | TWL_NAMED,
  TWL_OWN_CALLBACK = 1 << 4, /* else the callback is in the cell that the high byte names */
  /* For these two the callback is ours, and is given its own state and the user's function. */
  TWL_TASK = 1 << 5,
  TWL_CRON = 1 << 6,
  TWL_CELL_SHIFT = 8,
};

enum { TWL_MAX_ARGUMENTS = 4096 };

static inline int twl_page_key(uint32_t slot, int column) {
  return TWL_FIRST_PAGE + (int)(slot / TW_PAGE_SLOTS) * TWL_COLUMNS + column;
}

static inline int twl_position(uint32_t slot) { return (int)(slot % TW_PAGE_SLOTS) + 1; }

/* Replaces the arguments from `first` to the top by what will be stored; returns their tag. */
TW_API uint16_t twl_store_pack(lua_State *L, int first);

/* Decides where the callback at `index` will go, and makes the pages that the next timer needs.
 * Returns the completed tag. It may run finalizers; until something else does, that timer's
 * twl_store_put cannot fail. */
TW_API uint16_t twl_store_prepare(lua_State *L, twl_self self, uint16_t tag, int index);

/* True if a slot has the pages for this tag. If not, makes one of them, which may run finalizers.
 */
TW_API bool twl_store_has_pages(lua_State *L, twl_self self, uint32_t slot, uint16_t tag);

/* Stores a new timer's callback, from `index`, and then its extras. */
TW_API void twl_store_put(lua_State *L, twl_self self, uint32_t slot, uint16_t tag, int index);

/* Stores what the tag calls for: the name, from `index`, and the arguments after it. */
TW_API void twl_store_set_extras(lua_State *L, int anchors, uint32_t slot, uint16_t tag, int index);

TW_API void twl_store_push_callback(lua_State *L, int anchors, const tw_timer *timer);
TW_API void twl_store_get(lua_State *L, int anchors, uint32_t slot, int column);

/* Pushes a timer's arguments, and returns how many. */
TW_API int twl_store_push_arguments(lua_State *L, int anchors, const tw_timer *timer);

/* twl_store_release, for all but its quickest case. */
TW_API void twl_store_clear(lua_State *L, twl_self self, uint32_t slot, uint16_t tag,
                            bool emptied_page);

static inline unsigned twl_cell_in(uint16_t tag) { return (unsigned)tag >> TWL_CELL_SHIFT; }

/* Lets go of an ended timer's values. Never allocates. */
TW_HOT void twl_store_release(lua_State *L, twl_self self, const tw_timer *ended) {
  bool only_a_cell = (uint8_t)ended->tag == 0 && !ended->emptied_page;
  if (only_a_cell && self.scheduler->cells[twl_cell_in(ended->tag)].users > 1)
    self.scheduler->cells[twl_cell_in(ended->tag)].users--;
  else
    twl_store_clear(L, self, ended->slot, ended->tag, ended->emptied_page);
}

#endif
