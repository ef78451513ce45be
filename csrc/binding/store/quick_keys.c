/* Most owners have a few keys, and most keys are the same few strings. So a group with an owner has
 * entries of its own for its first keys that are common values. An entry is a slot and the key's
 * cell. Such a key costs its timer nothing, and finding it touches no memory but the group's.
 *
 * The low bits of the group's byte are the number of entries in use plus 1; or 0 if it has no room
 * for any. */
#include "store.h"

enum { COMMON_KEYS = 1 << TWL_KEY_BITS };

static TW_HOT uint32_t *entries_of(tw_group *group) {
  return (uint32_t *)((char *)group + tw_group_size());
}
static TW_HOT int entries_used(tw_group *group) {
  return *tw_group_byte(group) % TWL_GROUP_HAS_KEY - 1;
}
static TW_HOT unsigned common_in(uint32_t entry) {
  return TWL_FIRST_COMMON_KEY + entry % COMMON_KEYS;
}

void twl_allow_quick_keys(tw_group *group) { *tw_group_byte(group) = 1; }

TW_HOT bool twl_has_quick_room(tw_group *group) {
  return entries_used(group) >= 0 && entries_used(group) < TWL_QUICK_KEYS;
}

TW_HOT void twl_add_quick_key(tw_group *group, uint32_t slot, unsigned cell) {
  entries_of(group)[entries_used(group)] = slot * COMMON_KEYS + (cell - TWL_FIRST_COMMON_KEY);
  ++*tw_group_byte(group);
}

TW_HOT unsigned twl_quick_key_of(const tw_timer *timer, bool removes) {
  uint32_t *entries = entries_of(timer->group);
  for (int index = entries_used(timer->group); index-- > 0;) {
    uint32_t entry = entries[index];
    if (entry / COMMON_KEYS != timer->slot)
      continue;
    if (removes) {
      --*tw_group_byte(timer->group);
      entries[index] = entries[entries_used(timer->group)];
    }
    return common_in(entry);
  }
  return TWL_NOT_COMMON;
}

/* Long strings, and in some hosts short ones, are not unique by address. Keys of one length often
 * share a prefix, as "buff1" and "buff2" do, so the last byte is the first to be compared. */
TW_HOT bool twl_find_quick_key(twl_self self, const char *text, size_t length, uint32_t *slot) {
  const uint32_t *entries = entries_of(self.group);
  size_t last = length - (length > 0);
  for (int index = entries_used(self.group); index-- > 0;) {
    const twl_common *key = &self.scheduler->common[common_in(entries[index])];
    if (key->length == length &&
        (key->address == text || (((const char *)key->address)[last] == text[last] &&
                                  memcmp(key->address, text, length) == 0))) {
      *slot = entries[index] / COMMON_KEYS;
      return true;
    }
  }
  return false;
}
