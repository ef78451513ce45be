/* Real time spent in callbacks. The profile is a table in the anchors. It maps each name to its
 * tally, a userdata, and lists the names in order, so that it can be read without `next` while
 * finalizers add to it. */
#include <stdlib.h>

#include "binding.h"

typedef struct tally {
  uint64_t calls;
  tw_time total, longest;
  int position; /* of its name in the list */
} tally;

/* The tally for the name on top of the stack, or NULL. */
static tally *find_tally(lua_State *L, int profile) {
  lua_pushvalue(L, -1);
  lua_rawget(L, profile);
  tally *found = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return found;
}

static tally *make_tally(lua_State *L, int profile) {
  lua_pushvalue(L, -1);
  tally *made = lua_newuserdata(L, sizeof *made);
  *made = (tally){0};
  lua_rawset(L, profile);
  return made;
}

void twl_profile_add(lua_State *L, int anchors, tw_time elapsed) {
  lua_rawgeti(L, anchors, TWL_PROFILE);
  int profile = lua_gettop(L);
  lua_rawgeti(L, anchors, TWL_SUBJECT);
  twl_subject_to_text(L);
  tally *row = find_tally(L, profile);
  row = row ? row : make_tally(L, profile);
  if (row->position == 0) {
    int position = (int)lua_rawlen(L, profile) + 1;
    lua_rawseti(L, profile, position);
    row->position = position;
  }
  row->calls++;
  row->total += elapsed;
  row->longest = elapsed > row->longest ? elapsed : row->longest;
  lua_settop(L, profile - 1);
}

static int costlier_first(const void *one, const void *other) {
  tw_time left = ((const tally *)one)->total;
  tw_time right = ((const tally *)other)->total;
  return (left < right) - (left > right);
}

static void push_tally(lua_State *L, int profile, const tally *row) {
  lua_createtable(L, 0, 4);
  lua_rawgeti(L, profile, row->position);
  lua_setfield(L, -2, "name");
  twl_set_integer(L, "calls", row->calls);
  twl_set_ms(L, "total_ms", row->total);
  twl_set_ms(L, "max_ms", row->longest);
}

static void push_tallies(lua_State *L, int anchors) {
  lua_rawgeti(L, anchors, TWL_PROFILE);
  int profile = lua_gettop(L);
  int count = lua_istable(L, profile) ? (int)lua_rawlen(L, profile) : 0;
  tally *sorted = lua_newuserdata(L, (size_t)count * sizeof *sorted);
  for (int index = 0; index < count; index++) {
    lua_rawgeti(L, profile, index + 1);
    sorted[index] = *find_tally(L, profile);
    lua_pop(L, 1);
  }
  qsort(sorted, (size_t)count, sizeof *sorted, costlier_first);
  lua_createtable(L, count, 0);
  for (int index = 0; index < count; index++) {
    push_tally(L, profile, &sorted[index]);
    lua_rawseti(L, -2, index + 1);
  }
}

static int profile_call(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool on = lua_isnoneornil(L, self.first) ? self.scheduler->profiling
                                           : twl_check_boolean(L, twl_argument(self.first));
  push_tallies(L, self.anchors);
  if (on && !self.scheduler->profiling) {
    lua_newtable(L);
    lua_rawseti(L, self.anchors, TWL_PROFILE);
  }
  self.scheduler->profiling = on;
  return 1;
}

const luaL_Reg twl_profile_calls[] = {{"profile", profile_call}, {NULL, NULL}};
