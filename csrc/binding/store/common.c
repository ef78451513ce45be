/* Most timers of a server share a few functions, method names and keys. Such a value is kept once,
 * in one of two places that its address picks, with a count of its timers. It moves in if the place
 * is free and it has asked for it lately, which keeps out closures that were made for one timer. */
#include "store.h"

TW_HOT unsigned twl_find_place(twl_scheduler *scheduler, const void *address, unsigned first,
                               unsigned bits) {
  if (!scheduler->common || !address)
    return TWL_NO_PLACE;
  unsigned place = first + ((uint32_t)(uintptr_t)address * UINT32_C(0x9E3779B1) >> (32 - bits));
  twl_common *one = &scheduler->common[place];
  twl_common *other = &scheduler->common[place ^ 1];
  if (one->address == address)
    return place;
  if (other->address == address)
    return place ^ 1;
  if (other->users == 0)
    other->address = one->users == 0 ? one->address : address;
  if (one->users == 0)
    one->address = address;
  return TWL_NO_PLACE;
}

/* Copies the value at `index`, or nil if that is 0. */
static TW_COLD void set_common(lua_State *L, int roots, unsigned place, int index) {
  lua_rawgeti(L, roots, TWL_COMMON_PAGE);
  if (index)
    lua_pushvalue(L, index);
  else
    lua_pushnil(L);
  lua_rawseti(L, -2, (int)place + 1);
  lua_pop(L, 1);
}

TW_HOT void twl_use_common(lua_State *L, twl_self self, unsigned place, int index) {
  if (self.scheduler->common[place].users++ == 0)
    set_common(L, self.roots, place, index);
}

TW_HOT void twl_leave_common(lua_State *L, twl_self self, unsigned place) {
  if (--self.scheduler->common[place].users == 0)
    set_common(L, self.roots, place, 0);
}
