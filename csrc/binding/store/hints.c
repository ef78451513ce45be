/* In a large game, the call of a method would wait for memory at each step: the group's place in
 * the store, its owner, and the owner's entries. So a group notes where its last call found those,
 * and the core has them fetched some calls ahead of its next.
 *
 * A hint may be wrong: an owner can grow, and a move or a hot reloader can replace it. So its
 * address is only ever prefetched. */
#include "store.h"

enum { PLACE_HINT, OWNER_HINT, ENTRIES_HINT, FIELDS_HINT };

/* Bytes to fetch: of a table itself, of eight entries, and of a table of fields with its array. */
enum { TABLE_SIZE = 56, ENTRIES_SIZE = 192, FIELDS_SIZE = 96 };

TW_HOT void twl_hint_place(lua_State *L, tw_group *group, int page, int position) {
  if (twl_was_made_with_methods(group))
    twl_quick_part_of(group)->hints[PLACE_HINT] = twl_array_address(L, page, position);
}

TW_HOT void twl_hint_owner(lua_State *L, int object, tw_group *group) {
  if (!twl_was_made_with_methods(group))
    return;
  uintptr_t *hints = twl_quick_part_of(group)->hints;
  const void *owner = lua_topointer(L, -1);
  hints[OWNER_HINT] = (uintptr_t)owner;
  hints[ENTRIES_HINT] = lua_istable(L, -1) ? twl_pointer_in(owner, TWL_ENTRIES_AT) : 0;
  if (TWL_HAS_FIELD_TABLES && twl_is_wide(group)) {
    twl_get_field_table(L, object);
    hints[FIELDS_HINT] = (uintptr_t)lua_topointer(L, -1);
    lua_pop(L, 1);
  }
}

static TW_HOT void prefetch_hint(uintptr_t address, size_t size) {
  if (address)
    tw_prefetch_span(address, size);
}

void twl_prefetch_owner(tw_group *group) {
  if (!twl_was_made_with_methods(group))
    return;
  const uintptr_t *hints = twl_quick_part_of(group)->hints;
  TW_PREFETCH(hints[PLACE_HINT]);
  prefetch_hint(hints[OWNER_HINT], TABLE_SIZE);
  prefetch_hint(hints[ENTRIES_HINT], ENTRIES_SIZE);
  if (TWL_HAS_FIELD_TABLES)
    prefetch_hint(hints[FIELDS_HINT], FIELDS_SIZE);
}

TW_HOT void twl_prefetch_keyed(twl_self self, uint32_t hash) {
  if (!tw_is_large(twl_core(self.scheduler)))
    return;
  int position = twl_quick_key_by_hash(self.group, hash);
  if (position != TWL_NO_QUICK_KEY)
    tw_hint_slot(twl_core(self.scheduler), twl_quick_slot(self.group, position));
}
