/* Most owners have few keys. So a group with an owner holds its first ones itself, as hashes beside
 * their timers' slots, and finding one touches only the group. */
#include "store.h"

enum { KEY_CELLS = 1 << TWL_KEY_BITS };

TW_HOT bool twl_has_quick_room(tw_group *group) {
  return twl_was_made_with_methods(group) && twl_quick_key_count(group) < TWL_QUICK_KEYS;
}

TW_HOT void twl_add_quick_key(tw_group *group, uint32_t hash, uint32_t slot, unsigned cell) {
  twl_quick_part *keys = twl_quick_part_of(group);
  int position = twl_quick_key_count(group);
  keys->hashes[position] = hash;
  keys->places[position] = slot * KEY_CELLS + cell % KEY_CELLS;
  ++*tw_group_byte(group);
}

TW_HOT void twl_remove_quick_key(tw_group *group, int position) {
  twl_quick_part *keys = twl_quick_part_of(group);
  int last = twl_quick_key_count(group) - 1;
  keys->places[position] = keys->places[last];
  keys->hashes[position] = keys->hashes[last];
  --*tw_group_byte(group);
}

/* The first of `count` entries that has `wanted` above its low `bits`. This looks at every entry,
 * used or not. A loop that stopped early would take fewer instructions but more time, because the
 * processor cannot guess where it stops. */
static TW_HOT int find_entry(const uint32_t *entries, int count, unsigned bits, uint32_t wanted) {
  if (count == 0) /* the group may then have no quick part, and so no entries to read */
    return TWL_NO_QUICK_KEY;
  int found = TWL_QUICK_KEYS;
  TW_UNROLLED
  for (int position = TWL_QUICK_KEYS - 1; position >= 0; position--)
    found = entries[position] >> bits == wanted ? position : found;
  return found < count ? found : TWL_NO_QUICK_KEY;
}

TW_HOT int twl_quick_key_by_hash(tw_group *group, uint32_t hash) {
  return find_entry(twl_quick_part_of(group)->hashes, twl_quick_key_count(group), 0, hash);
}

TW_HOT int twl_quick_key_by_slot(tw_group *group, uint32_t slot) {
  return find_entry(twl_quick_part_of(group)->places, twl_quick_key_count(group), TWL_KEY_BITS,
                    slot);
}

TW_HOT uint32_t twl_quick_slot(tw_group *group, int position) {
  return twl_quick_part_of(group)->places[position] / KEY_CELLS;
}

TW_HOT unsigned twl_quick_cell(tw_group *group, int position) {
  return TWL_FIRST_COMMON_KEY + twl_quick_part_of(group)->places[position] % KEY_CELLS;
}
