/* Most timers of a server share a few functions or method names. Such a callback is kept once, in a
 * place that its address picks, with a count of its timers. It moves in if the place is free and it
 * was also the last to ask for it, which keeps out closures that were made for one timer. */
#include "store.h"

TW_HOT unsigned twl_place_callback(twl_scheduler *scheduler, const void *address) {
  if (!scheduler->common || !address)
    return TWL_OWN_CALLBACK;
  unsigned place = (uint32_t)(uintptr_t)address * UINT32_C(0x9E3779B1) >> (32 - TWL_COMMON_BITS);
  twl_common *common = &scheduler->common[place];
  if (common->address == address)
    return place << TWL_COMMON_SHIFT;
  if (common->users == 0)
    common->address = address;
  return TWL_OWN_CALLBACK;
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
