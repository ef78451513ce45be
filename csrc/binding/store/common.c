/* Most timers of a server share a few functions, method names and keys. Such a value is kept once,
 * in one of two cells that its address picks, with a count of its timers. It moves in if the cell
 * is free and it has asked for it lately, which keeps out closures that were made for one timer. */
#include "store.h"

TW_COLD void twl_start_sharing(lua_State *L, twl_self self) {
  lua_createtable(L, TWL_COMMON_COUNT, 0);
  void *entries = lua_newuserdata(L, TWL_COMMON_COUNT * sizeof(twl_common));
  if (self.scheduler->common) /* a finalizer was first */
    return;
  lua_rawseti(L, self.roots, TWL_COMMON_ENTRIES);
  lua_rawseti(L, self.roots, TWL_COMMON_PAGE);
  self.scheduler->common = memset(entries, 0, TWL_COMMON_COUNT * sizeof(twl_common));
}

TW_HOT bool twl_common_is(lua_State *L, twl_self self, unsigned cell, const void *address) {
  if (self.roots != TWL_CONTEXT)
    lua_rawgeti(L, self.roots, TWL_COMMON_PAGE);
  lua_rawgeti(L, self.roots == TWL_CONTEXT ? TWL_BOUND_COMMON : -1, (int)cell + 1);
  return lua_topointer(L, -1) == address || self.scheduler->common[cell].users == 0;
}

TW_HOT unsigned twl_find_common(twl_scheduler *scheduler, const void *address, unsigned first,
                                unsigned bits) {
  if (!scheduler->common || !address)
    return TWL_NOT_COMMON;
  unsigned cell = first + ((uint32_t)(uintptr_t)address * UINT32_C(0x9E3779B1) >> (32 - bits));
  twl_common *one = &scheduler->common[cell];
  twl_common *other = &scheduler->common[cell ^ 1];
  if (one->address == address)
    return cell;
  if (other->address == address)
    return cell ^ 1;
  if (other->users == 0)
    other->address = one->users == 0 ? one->address : address;
  if (one->users == 0)
    one->address = address;
  return TWL_NOT_COMMON;
}

/* Copies the value at `index`, or false if that is 0. */
static TW_COLD void set_common(lua_State *L, int roots, unsigned cell, int index) {
  lua_rawgeti(L, roots, TWL_COMMON_PAGE);
  if (index)
    lua_pushvalue(L, index);
  else
    lua_pushboolean(L, false);
  lua_rawseti(L, -2, (int)cell + 1);
  lua_pop(L, 1);
}

TW_HOT void twl_use_common(lua_State *L, twl_self self, unsigned cell, int index) {
  if (self.scheduler->common[cell].users++ == 0)
    set_common(L, self.roots, cell, index);
}

TW_HOT void twl_leave_common(lua_State *L, twl_self self, unsigned cell) {
  if (--self.scheduler->common[cell].users == 0)
    set_common(L, self.roots, cell, 0);
}

TW_HOT unsigned twl_common_key_of(const tw_timer *timer, bool removes) {
  uint32_t *entries = twl_quick_keys(timer->group);
  for (int index = twl_quick_key_count(timer->group); index-- > 0;) {
    uint32_t entry = entries[index];
    if (entry / TWL_KEY_MARKS != timer->slot)
      continue;
    if (removes) {
      --*tw_group_byte(timer->group);
      entries[index] = entries[twl_quick_key_count(timer->group)];
    }
    return timer->tag & TWL_KEYED ? TWL_NOT_COMMON : TWL_FIRST_COMMON_KEY + entry % TWL_KEY_MARKS;
  }
  return TWL_NOT_COMMON;
}
