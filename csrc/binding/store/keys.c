/* Keys: strings or integers that name timers within a group.
 *
 *   the key                        its timer is found by   the key itself is
 *   a quick one, a small integer   the group               its hash
 *   a quick one, a common string   the group               among the common values
 *   any other quick one            the group               stored with its timer
 *   not a quick one                a label in the core     stored with its timer
 *
 * A label is a hash of the key and the group. */
#include "store.h"

/* ---- Checking ---- */

static TW_HOT twl_key integer_key(int index, uint64_t integer) {
  uint32_t hash = integer <= INT32_MAX ? (uint32_t)integer * 2 + 1
                                       : twl_fingerprint_text((const char *)&integer, 8).hash;
  return (twl_key){index, {NULL, hash}};
}

/* A float with a whole value, as JSON gives, becomes the integer. */
static TW_COLD uint64_t check_unusual_key(lua_State *L, int index) {
  twl_value value = {.index = index, .argument = index};
  if (lua_type(L, value.index) != LUA_TNUMBER)
    twl_refuse_type(L, value, "string or integer key");
  int64_t integer = twl_check_integer(L, value);
  twl_push_signed(L, integer);
  lua_replace(L, value.index);
  return (uint64_t)integer;
}

TW_HOT twl_key twl_check_key(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type != LUA_TSTRING) {
    int64_t integer;
    bool is_usual = type == LUA_TNUMBER && twl_is_integer(L, index, &integer);
    return integer_key(index, is_usual ? (uint64_t)integer : check_unusual_key(L, index));
  }
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (length > TWL_MAX_NAME)
    twl_check_name(L, twl_argument(index));
  return (twl_key){index, twl_fingerprint_text(text, length)};
}

TW_HOT void twl_refuse_id_as_key(lua_State *L, twl_self self, twl_key key) {
  tw_timer timer;
  if (!key.fingerprint.address && !twl_is_small_integer(key.fingerprint.hash) &&
      tw_find(twl_core(self.scheduler), twl_check_id(L, key.index), &timer))
    luaL_argerror(
        L, key.index,
        "this is a timer's id, not a key; an id goes to the scheduler, as in timer.cancel(id)");
}

/* ---- Adding ---- */

static TW_HOT uint32_t label_of(uint32_t hash, const tw_group *group) {
  uint64_t mixed = ((uint64_t)hash << 32 ^ hash ^ (uintptr_t)group) * TW_SCRAMBLER;
  return (uint32_t)(mixed >> 32) | UINT32_C(1) << 31;
}

TW_HOT bool twl_reserve_key(twl_self self, twl_key key, uint32_t slot, uint16_t *tag,
                            unsigned *cell) {
  if (!twl_has_quick_room(self.group)) {
    *cell = TWL_NOT_COMMON;
    *tag |= TWL_KEYED;
    return tw_reserve_label(twl_core(self.scheduler), slot);
  }
  *cell = twl_find_common(self.scheduler, key.fingerprint, TWL_FIRST_COMMON_KEY, TWL_KEY_BITS,
                          TWL_STRING_CHOICES);
  if (*cell == TWL_NOT_COMMON && !twl_is_small_integer(key.fingerprint.hash))
    *tag |= TWL_KEYED;
  return true;
}

TW_HOT void twl_add_key(lua_State *L, twl_self self, twl_key key, uint32_t slot, unsigned cell) {
  if (twl_has_quick_room(self.group))
    twl_add_quick_key(self.group, key.fingerprint.hash, slot, cell);
  else
    tw_set_label(twl_core(self.scheduler), slot, label_of(key.fingerprint.hash, self.group));
  if (cell != TWL_NOT_COMMON)
    twl_use_common(L, self, cell, key.index);
}

/* ---- Finding ---- */

/* Asks Lua. Long strings, and in some hosts short ones, are not unique by address. */
static bool has_key(lua_State *L, twl_self self, int key, uint32_t slot) {
  tw_timer timer = {
      .slot = slot, .tag = tw_tag_at(twl_core(self.scheduler), slot), .group = self.group};
  twl_push_extra(L, self.roots, &timer, TWL_KEYED);
  bool is_same = lua_rawequal(L, -1, key);
  lua_pop(L, 1);
  return is_same;
}

/* Tries each timer whose key has that hash. Returns its slot, or -1. */
static TW_COLD int32_t search(lua_State *L, twl_scheduler *scheduler, tw_group *group, int roots,
                              int key, uint32_t hash) {
  twl_self self = {.scheduler = scheduler, .group = group, .roots = roots};
  for (int position = twl_quick_key_count(group); position-- > 0;)
    if (twl_quick_part_of(group)->hashes[position] == hash &&
        has_key(L, self, key, twl_quick_slot(group, position)))
      return (int32_t)twl_quick_slot(group, position);
  if (!tw_group_has_labels(group))
    return -1;
  for (tw_timer timer = {0}; tw_next_labelled(twl_core(scheduler), label_of(hash, group), &timer);)
    if (timer.group == group && has_key(L, self, key, timer.slot))
      return (int32_t)timer.slot;
  return -1;
}

/* True if the quick key with this key's hash is known to be the same, without asking Lua. */
static TW_HOT bool is_surely_key(twl_self self, twl_key key, int position, uint32_t slot) {
  return twl_is_small_integer(key.fingerprint.hash) ||
         (!(tw_tag_at(twl_core(self.scheduler), slot) & TWL_KEYED) &&
          self.scheduler->common[twl_quick_cell(self.group, position)].address ==
              key.fingerprint.address);
}

TW_HOT bool twl_find_key(lua_State *L, twl_self self, twl_key key, uint32_t *slot) {
  if (twl_is_closed(self.scheduler))
    return false;
  int position = twl_quick_key_by_hash(self.group, key.fingerprint.hash);
  if (position != TWL_NO_QUICK_KEY) {
    *slot = twl_quick_slot(self.group, position);
    if (is_surely_key(self, key, position, *slot))
      return true;
  } else if (!tw_group_has_labels(self.group)) {
    return false;
  }
  int32_t found =
      search(L, self.scheduler, self.group, self.roots, key.index, key.fingerprint.hash);
  *slot = (uint32_t)found;
  return found >= 0;
}
