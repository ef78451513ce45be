/* In a large game, the call of a method would wait for memory at each step: the group's place in
 * the store, its fields, and its owner. So a group notes where those are, and the core has them
 * fetched some calls ahead.
 *
 * A hint may be wrong: a move or a hot reloader can replace an owner, which is then freed. So its
 * address is only ever prefetched. It is kept in 32 bits, as a distance of up to 32 GiB from the
 * group. */
#include "store.h"

enum { HINT_UNIT = 16 };

/* NULL for a group that was made with no owner. */
static TW_HOT int32_t *hints_of(tw_group *group) {
  return twl_quick_key_count(group) >= 0 ? (int32_t *)(twl_quick_keys_of(group) + 1) : NULL;
}

static TW_HOT int32_t distance_to(const tw_group *group, uintptr_t address) {
  return (int32_t)(uint32_t)(address / HINT_UNIT - (uintptr_t)group / HINT_UNIT);
}

static TW_HOT uintptr_t address_at(const tw_group *group, int32_t distance) {
  return ((uintptr_t)group / HINT_UNIT + (uintptr_t)distance) * HINT_UNIT;
}

void twl_hint_owner(lua_State *L, int object, int owner) {
  tw_group *group = twl_core_group(lua_touserdata(L, object));
  int32_t *hints = hints_of(group);
  if (!hints)
    return;
  hints[TWL_OWNER_HINT] = distance_to(group, (uintptr_t)lua_topointer(L, owner));
  if (TWL_OPENING) {
    int fields = twl_open_fields(L, object, lua_gettop(L));
    hints[TWL_FIELDS_HINT] = distance_to(group, (uintptr_t)lua_topointer(L, fields));
    lua_pop(L, 1);
  }
}

TW_HOT void twl_hint_place(lua_State *L, tw_group *group, int position) {
  if (hints_of(group))
    hints_of(group)[TWL_PLACE_HINT] = distance_to(group, twl_array_address(L, position));
}

/* A table's header, and the start of its contents, which are often right behind it. */
static TW_HOT void prefetch_table(uintptr_t address) {
  TW_PREFETCH(address + 16);
  TW_PREFETCH(address + 48);
  TW_PREFETCH(address + 95);
}

void twl_prefetch_owner(tw_group *group) {
  const int32_t *hints = hints_of(group);
  if (!hints)
    return;
  TW_PREFETCH(address_at(group, hints[TWL_PLACE_HINT]));
  prefetch_table(address_at(group, hints[TWL_OWNER_HINT]));
  if (TWL_OPENING)
    prefetch_table(address_at(group, hints[TWL_FIELDS_HINT]));
}

TW_HOT void twl_prefetch_keyed(twl_self self, uint32_t hash) {
  if (!tw_is_large(twl_core(self.scheduler)))
    return;
  int position = twl_quick_key_by_hash(self.group, hash);
  if (position != TWL_NO_QUICK_KEY)
    tw_hint_slot(twl_core(self.scheduler), twl_quick_slot(self.group, position));
}
