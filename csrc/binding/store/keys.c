/* Keys: strings or integers that name timers within a group. One that is not a quick key is stored
 * with its timer, and a hash of it and the group is the timer's label, by which the core finds it.
 */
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
static TW_COLD uint64_t check_integer_key(lua_State *L, int index) {
  twl_value value = {.index = index, .argument = index};
  if (lua_type(L, value.index) != LUA_TNUMBER)
    twl_refuse_type(L, value, "string or integer key");
  int64_t integer = twl_check_integer(L, value);
  twl_push_signed(L, integer);
  lua_replace(L, value.index);
  return (uint64_t)integer;
}

TW_HOT twl_key twl_check_key(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING)
    return (twl_key){index, NULL, check_integer_key(L, index)};
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (length > TWL_MAX_NAME)
    twl_check_name(L, (twl_value){.index = index, .argument = index});
  return (twl_key){index, text, length};
}

TW_COLD uint32_t twl_label_of(twl_key key, const tw_group *group) {
  uint64_t hash = key.text ? hash_text(key.text, (size_t)key.number) : mix_into(0, key.number);
  return (uint32_t)(mix_into(hash, (uintptr_t)group) >> 20) | UINT32_C(1) << 31;
}

static TW_COLD bool find_by_label(lua_State *L, twl_self self, twl_key key, uint32_t *slot) {
  uint32_t label = twl_label_of(key, self.group);
  for (tw_timer timer = {0}; tw_next_labelled(twl_core(self.scheduler), label, &timer);) {
    if (timer.group != self.group)
      continue;
    twl_push_extra(L, self.roots, &timer, TWL_KEYED);
    bool has_key = lua_rawequal(L, -1, key.index);
    lua_pop(L, 1);
    *slot = timer.slot;
    if (has_key)
      return true;
  }
  return false;
}

TW_HOT bool twl_find_key(lua_State *L, twl_self self, twl_key key, tw_timer *timer) {
  uint32_t slot;
  if (twl_is_closed(self.scheduler) ||
      !((key.text && twl_find_quick_key(self, key.text, (size_t)key.number, &slot)) ||
        (tw_group_has_labels(self.group) && find_by_label(L, self, key, &slot))))
    return false;
  tw_timer_at(twl_core(self.scheduler), slot, self.group, timer);
  return true;
}
