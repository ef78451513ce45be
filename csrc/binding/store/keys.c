/* Keys: strings or integers that name timers within a group.
 *
 * Most owners have few keys. So a group with an owner has entries for its first ones, its quick
 * keys, and finding those touches only the group and the timer. An entry is a slot and a mark. If
 * the key is a common string, the mark is its cell, and the key costs its timer nothing. Any other
 * key is stored with its timer, and the mark is a few bits of its hash. Once the entries are full,
 * a hash of the key and the group becomes the timer's label, by which the core finds it. */
#include <string.h>

#include "store.h"

static TW_HOT uint64_t mix_into(uint64_t hash, uint64_t bits) {
  hash = (hash ^ bits) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ hash >> 29;
}

/* By content, since long strings, and in some hosts short ones, are not unique by address. */
static TW_HOT uint64_t hash_text(const char *text, size_t length) {
  uint64_t hash = length;
  for (uint64_t bits; length >= sizeof bits; length -= sizeof bits, text += sizeof bits) {
    memcpy(&bits, text, sizeof bits);
    hash = mix_into(hash, bits);
  }
  const unsigned char *rest = (const unsigned char *)text;
  if (length < sizeof(uint32_t)) /* its closing NUL is there to be read */
    return mix_into(hash, rest[0] | (uint32_t)rest[length / 2] << 8 |
                              (uint32_t)rest[length - (length > 0)] << 16);
  uint32_t halves[2]; /* which may overlap */
  memcpy(&halves[0], rest, sizeof *halves);
  memcpy(&halves[1], rest + length - sizeof *halves, sizeof *halves);
  return mix_into(hash, (uint64_t)halves[0] << 32 | halves[1]);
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
  int64_t integer;
  if (type == LUA_TNUMBER && twl_is_integer(L, index, &integer))
    return (twl_key){index, NULL, (uint64_t)integer};
  if (type != LUA_TSTRING)
    return (twl_key){index, NULL, check_unusual_key(L, index)};
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (length > TWL_MAX_NAME)
    twl_check_name(L, (twl_value){.index = index, .argument = index});
  return (twl_key){index, text, length};
}

TW_HOT void twl_refuse_id_as_key(lua_State *L, twl_self self, twl_key key) {
  tw_timer timer;
  if (!key.text && tw_find(twl_core(self.scheduler), key.number, &timer))
    luaL_argerror(
        L, key.index,
        "this is a timer's id, not a key; an id goes to the scheduler, as in timer.cancel(id)");
}

static TW_HOT uint64_t hash_of(twl_key key) {
  return key.text ? hash_text(key.text, (size_t)key.number) : mix_into(0, key.number);
}

static TW_HOT uint32_t mark_of(twl_key key) {
  return (uint32_t)(hash_of(key) >> (64 - TWL_KEY_BITS));
}

static TW_HOT uint32_t label_of(twl_key key, const tw_group *group) {
  return (uint32_t)(mix_into(hash_of(key), (uintptr_t)group) >> 20) | UINT32_C(1) << 31;
}

/* ---- Adding ---- */

void twl_allow_quick_keys(tw_group *group) { *tw_group_byte(group) = 1; }

TW_HOT bool twl_has_quick_room(tw_group *group) {
  return twl_quick_key_count(group) >= 0 && twl_quick_key_count(group) < TWL_QUICK_KEYS;
}

TW_HOT void twl_add_key(lua_State *L, twl_self self, twl_key key, uint32_t slot, unsigned cell) {
  if (!twl_has_quick_room(self.group)) {
    tw_set_label(twl_core(self.scheduler), slot, label_of(key, self.group));
    return;
  }
  if (cell != TWL_NOT_COMMON) {
    self.scheduler->common[cell].length = (uint32_t)key.number;
    twl_use_common(L, self, cell, key.index);
  } else {
    *tw_group_byte(self.group) |= TWL_GROUP_STORES_KEYS;
  }
  twl_quick_keys(self.group)[twl_quick_key_count(self.group)] =
      slot * TWL_KEY_MARKS + (cell == TWL_NOT_COMMON ? mark_of(key) : cell - TWL_FIRST_COMMON_KEY);
  ++*tw_group_byte(self.group);
}

/* ---- Finding ---- */

/* Long strings, and in some hosts short ones, are not unique by address. Keys of one length often
 * share a prefix, as "buff1" and "buff2" do, so the last byte is the first to be compared. */
static TW_HOT bool holds_text(const twl_common *cell, twl_key key) {
  size_t last = (size_t)key.number - (key.number > 0);
  return cell->length == key.number && cell->users > 0 &&
         (cell->address == key.text || (((const char *)cell->address)[last] == key.text[last] &&
                                        memcmp(cell->address, key.text, (size_t)key.number) == 0));
}

static TW_HOT bool find_common_key(twl_self self, twl_key key, tw_timer *timer) {
  const uint32_t *entries = twl_quick_keys(self.group);
  for (int index = twl_quick_key_count(self.group); index-- > 0;) {
    if (!holds_text(&self.scheduler->common[TWL_FIRST_COMMON_KEY + entries[index] % TWL_KEY_MARKS],
                    key))
      continue;
    tw_timer_at(twl_core(self.scheduler), entries[index] / TWL_KEY_MARKS, self.group, timer);
    if (!(timer->tag & TWL_KEYED))
      return true;
  }
  return false;
}

static bool has_stored_key(lua_State *L, twl_self self, twl_key key, uint32_t slot) {
  tw_timer timer;
  tw_timer_at(twl_core(self.scheduler), slot, self.group, &timer);
  if (!(timer.tag & TWL_KEYED))
    return false;
  twl_push_extra(L, self.roots, &timer, TWL_KEYED);
  bool has_key = lua_rawequal(L, -1, key.index);
  lua_pop(L, 1);
  return has_key;
}

static TW_COLD bool find_stored_key(lua_State *L, twl_self self, twl_key key, uint32_t *slot) {
  const uint32_t *entries = twl_quick_keys(self.group);
  uint32_t mark = mark_of(key);
  for (int index = twl_quick_key_count(self.group); index-- > 0;)
    if (entries[index] % TWL_KEY_MARKS == mark &&
        has_stored_key(L, self, key, *slot = entries[index] / TWL_KEY_MARKS))
      return true;
  if (!tw_group_has_labels(self.group))
    return false;
  uint32_t label = label_of(key, self.group);
  for (tw_timer timer = {0}; tw_next_labelled(twl_core(self.scheduler), label, &timer);)
    if (timer.group == self.group && has_stored_key(L, self, key, *slot = timer.slot))
      return true;
  return false;
}

TW_HOT bool twl_find_key(lua_State *L, twl_self self, twl_key key, tw_timer *timer) {
  uint32_t slot;
  if (twl_is_closed(self.scheduler))
    return false;
  if (key.text && self.scheduler->common && find_common_key(self, key, timer))
    return true;
  bool may_be_stored =
      *tw_group_byte(self.group) & TWL_GROUP_STORES_KEYS || tw_group_has_labels(self.group);
  if (!may_be_stored || !find_stored_key(L, self, key, &slot))
    return false;
  tw_timer_at(twl_core(self.scheduler), slot, self.group, timer);
  return true;
}
