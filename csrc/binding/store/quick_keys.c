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

TW_HOT int twl_quick_key_by_hash(tw_group *group, uint32_t hash) {
  for (int position = 0; position < twl_quick_key_count(group); position++)
    if (twl_quick_part_of(group)->hashes[position] == hash)
      return position;
  return TWL_NO_QUICK_KEY;
}

TW_HOT int twl_quick_key_by_slot(tw_group *group, uint32_t slot) {
  for (int position = twl_quick_key_count(group); position-- > 0;)
    if (twl_quick_slot(group, position) == slot)
      return position;
  return TWL_NO_QUICK_KEY;
}

TW_HOT uint32_t twl_quick_slot(tw_group *group, int position) {
  return twl_quick_part_of(group)->places[position] / KEY_CELLS;
}

TW_HOT unsigned twl_quick_cell(tw_group *group, int position) {
  return TWL_FIRST_COMMON_KEY + twl_quick_part_of(group)->places[position] % KEY_CELLS;
}
