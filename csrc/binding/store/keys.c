/* Keys: strings or integers that name timers within a group. A key is stored with its timer, and a
 * hash of it and the group is the timer's label, by which the core finds it. */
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
  uint64_t rest = 0;
  while (length > 0)
    rest = rest << 8 | (unsigned char)text[--length];
  return mix_into(hash, rest);
}

/* A float with a whole value, as JSON gives, becomes the integer. */
static TW_COLD uint64_t check_integer_key(lua_State *L, int index) {
  twl_value value = {.index = index, .argument = 2};
  if (lua_type(L, value.index) != LUA_TNUMBER)
    twl_refuse_type(L, value, "string or integer key");
  int64_t integer = twl_check_integer(L, value);
  twl_push_signed(L, integer);
  lua_replace(L, value.index);
  return mix_into(0, (uint64_t)integer);
}

TW_HOT uint32_t twl_check_key(lua_State *L, const tw_group *group, int index) {
  uint64_t hash;
  if (lua_type(L, index) == LUA_TSTRING) {
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (length > TWL_MAX_NAME)
      twl_check_name(L, (twl_value){.index = index, .argument = 2});
    hash = hash_text(text, length);
  } else {
    hash = check_integer_key(L, index);
  }
  return (uint32_t)(mix_into(hash, (uintptr_t)group) >> 20) | UINT32_C(1) << 31;
}

static TW_COLD bool has_key(lua_State *L, int roots, tw_timer timer, int index) {
  twl_push_extra(L, roots, &timer, TWL_KEYED);
  bool same = lua_rawequal(L, -1, index);
  lua_pop(L, 1);
  return same;
}

TW_HOT bool twl_find_key(lua_State *L, twl_self self, int index, uint32_t label, tw_timer *timer) {
  timer->id = 0;
  while (tw_next_labelled(twl_core(self.scheduler), label, timer))
    if (timer->group == self.group && has_key(L, self.roots, *timer, index))
      return true;
  return false;
}
