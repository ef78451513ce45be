/* Most timers of a server share a few functions, method names and keys. Such a value is kept once,
 * in one of a few cells that its hash picks, with a count of its timers. It moves in if the cell
 * is free and it has asked for it lately, which keeps out closures that were made for one timer. */
#include <string.h>

#include "store.h"

/* ---- Fingerprints ---- */

/* The last 1 to 8 bytes of a text, or the NUL of an empty one. The reads may overlap. */
static TW_HOT uint64_t last_bits(const unsigned char *text, size_t length) {
  uint32_t halves[2];
  if (length < sizeof *halves)
    return (uint32_t)text[0] << 8 | (uint32_t)text[length / 2] << 16 |
           (uint32_t)text[length - (length > 0)] << 24;
  memcpy(&halves[0], text, sizeof *halves);
  memcpy(&halves[1], text + length - sizeof *halves, sizeof *halves);
  return (uint64_t)halves[0] << 32 | halves[1];
}

TW_HOT twl_fingerprint twl_fingerprint_text(const char *text, size_t length) {
  const unsigned char *rest = (const unsigned char *)text;
  uint64_t hash = length;
  for (uint64_t bits; length > sizeof bits; length -= sizeof bits, rest += sizeof bits) {
    memcpy(&bits, rest, sizeof bits);
    hash = (hash + bits) * TW_SCRAMBLER;
    hash ^= hash >> 32;
  }
  hash = (hash + last_bits(rest, length)) * TW_SCRAMBLER;
  return (twl_fingerprint){text, (uint32_t)(hash >> 32) & ~UINT32_C(1)};
}

TW_HOT twl_fingerprint twl_fingerprint_function(const void *address) {
  return (twl_fingerprint){address, (uint32_t)(uintptr_t)address * UINT32_C(0x9E3779B1)};
}

/* ---- Cells ---- */

TW_COLD void twl_start_sharing(lua_State *L, twl_self self) {
  lua_createtable(L, TWL_COMMON_COUNT, 0);
  void *entries = lua_newuserdata(L, TWL_COMMON_COUNT * sizeof(twl_common));
  if (self.scheduler->common) /* a finalizer was first */
    return;
  lua_rawseti(L, self.roots, TWL_COMMON_ENTRIES);
  lua_rawseti(L, self.roots, TWL_COMMON_PAGE);
  self.scheduler->common = memset(entries, 0, TWL_COMMON_COUNT * sizeof(twl_common));
}

TW_HOT bool twl_common_is(lua_State *L, twl_self self, unsigned cell, const void *address) {
  if (self.roots != TWL_BOUND_ROOTS)
    lua_rawgeti(L, self.roots, TWL_COMMON_PAGE);
  lua_rawgeti(L, self.roots == TWL_BOUND_ROOTS ? TWL_BOUND_COMMON : -1, (int)cell + 1);
  return lua_topointer(L, -1) == address || self.scheduler->common[cell].users == 0;
}

static TW_HOT bool holds(const twl_common *cell, twl_fingerprint value) {
  return cell->address == value.address && cell->hash == value.hash;
}

TW_HOT unsigned twl_find_common(twl_scheduler *scheduler, twl_fingerprint value, unsigned first,
                                unsigned bits, unsigned choices) {
  twl_common *cells = scheduler->common;
  if (!cells || !value.address)
    return TWL_NOT_COMMON;
  unsigned cell = first + (value.hash >> (32 - bits));
  TW_UNROLLED
  for (unsigned choice = 0; choice < choices; choice++)
    if (holds(&cells[cell ^ choice], value))
      return cell ^ choice;
  /* The free cells remember who has asked, the latest first. */
  TW_UNROLLED
  for (unsigned choice = 0; choice < choices; choice++) {
    twl_common *free_cell = &cells[cell ^ choice];
    if (free_cell->users > 0)
      continue;
    twl_fingerprint earlier = {free_cell->address, free_cell->hash};
    free_cell->address = value.address;
    free_cell->hash = value.hash;
    value = earlier;
  }
  return TWL_NOT_COMMON;
}

/* Copies the value at `index`, or false if that is 0. */
static TW_COLD void set_common(lua_State *L, int roots, unsigned cell, int index) {
  lua_rawgeti(L, roots, TWL_COMMON_PAGE);
  if (index)
    lua_pushvalue(L, index);
  else
    lua_pushboolean(L, false);
  lua_rawseti(L, -2, (int)cell + 1);
  lua_pop(L, 1);
}

TW_HOT void twl_use_common(lua_State *L, twl_self self, unsigned cell, int index) {
  if (self.scheduler->common[cell].users++ == 0)
    set_common(L, self.roots, cell, index);
}

TW_HOT void twl_leave_common(lua_State *L, twl_self self, unsigned cell) {
  if (--self.scheduler->common[cell].users == 0)
    set_common(L, self.roots, cell, 0);
}
