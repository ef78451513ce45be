/* The summary: how many timers have each name. Making a function's name as text is slow, and leaves
 * garbage. So timers are first tallied by where their name comes from, which is an address and a
 * number, and only the first timer of each tally makes the text. */
#include "api.h"

enum { MOST_TALLIES = 4096, BATCH = 16, LONGEST_SHARED_STRING = 40 };

typedef struct name_origin {
  const void *address; /* of a string, of a function's file name, or of the common callbacks */
  int number;          /* the function's line, or the common callback's cell */
} name_origin;

typedef struct name_tally {
  name_origin origin;
  uint32_t count; /* 0 if it is unused */
} name_tally;

typedef struct summary {
  name_tally *tallies; /* a hash table, which is at most half full */
  unsigned size, used;
  int roots;
  int names;  /* the stack index of the list that has each tally's name ... */
  int counts; /* ... and of the table that has each name's count */
} summary;

/* The origin's tally, or the unused one that would become it. */
static name_tally *find_tally(const summary *self, name_origin origin) {
  uint64_t hash = ((uintptr_t)origin.address + (unsigned)origin.number) * TW_SCRAMBLER;
  for (unsigned position = (unsigned)(hash >> 40);; position++) {
    name_tally *tally = &self->tallies[position & (self->size - 1)];
    if (tally->count == 0 ||
        (tally->origin.address == origin.address && tally->origin.number == origin.number))
      return tally;
  }
}

/* Pops a name. */
static void add_to_count(lua_State *L, const summary *self, uint32_t count) {
  lua_pushvalue(L, -1);
  lua_rawget(L, self->counts);
  twl_push_integer(L, (uint64_t)lua_tointeger(L, -1) + count);
  lua_replace(L, -2);
  lua_rawset(L, self->counts);
}

/* Pops the name or the callback of a timer for which `tally` is unused. */
static void count_first(lua_State *L, summary *self, name_tally *tally, name_origin origin) {
  twl_name_to_text(L, lua_gettop(L));
  if (!origin.address || self->used == self->size / 2) {
    add_to_count(L, self, 1);
    return;
  }
  lua_rawseti(L, self->names, (int)(tally - self->tallies) + 1);
  *tally = (name_tally){origin, 1};
  self->used++;
}

/* For the name or callback on top of the stack. Lua may have many copies of a long string, so that
 * has no address here. */
static name_origin origin_of(lua_State *L) {
  int type = lua_type(L, -1);
  if (type == LUA_TSTRING) {
    size_t length;
    const char *name = lua_tolstring(L, -1, &length);
    return (name_origin){length <= LONGEST_SHARED_STRING ? name : NULL, -2};
  }
  if (type != LUA_TFUNCTION && !twl_find_function(L))
    return (name_origin){NULL, 0};
  lua_Debug source;
  lua_pushvalue(L, -1);
  lua_getinfo(L, ">S", &source);
  return (name_origin){source.source, source.linedefined};
}

/* Counts and pops the names and callbacks above the summary's own values. */
static void count_batch(lua_State *L, summary *self) {
  for (int left = lua_gettop(L) - self->counts; left > 0; left--) {
    name_origin origin = origin_of(L);
    name_tally *tally = find_tally(self, origin);
    if (tally->count == 0) {
      count_first(L, self, tally, origin);
    } else {
      tally->count++;
      lua_pop(L, 1);
    }
  }
}

static void count_common(lua_State *L, summary *self, const tw_timer *timer) {
  name_origin origin = {self, timer->tag >> TWL_COMMON_SHIFT};
  name_tally *tally = find_tally(self, origin);
  if (tally->count > 0) {
    tally->count++;
    return;
  }
  twl_push_callback(L, self->roots, timer);
  count_first(L, self, tally, origin);
}

/* The part that tells its function may be in the next cache line. */
static void prefetch_closure(const void *address) {
  TW_PREFETCH(address);
  TW_PREFETCH((const void *)((uintptr_t)address + 32)); /* NOLINT(performance-no-int-to-ptr) */
}

/* Closures lie all over memory, so several are asked for before the first is read. A finalizer may
 * add and cancel timers meanwhile, which a walk by slots does not mind. */
static void count_timers_by_name(lua_State *L, summary *self, const tw_scheduler *core) {
  tw_timer timer;
  unsigned pushed = 0;
  for (uint32_t slot = 0; tw_scan(core, slot, &timer); slot = timer.slot + 1) {
    if (!tw_is_pending(core, timer.slot))
      continue;
    if (!(timer.tag & (TWL_OPTIONS | TWL_OWN_CALLBACK))) {
      count_common(L, self, &timer);
      continue;
    }
    twl_push_name(L, self->roots, &timer);
    prefetch_closure(lua_topointer(L, -1));
    if (++pushed % BATCH == 0)
      count_batch(L, self);
  }
  count_batch(L, self);
}

int twl_summary(lua_State *L) {
  twl_self found = twl_with_roots(L, twl_check_self(L));
  const tw_scheduler *core = twl_core(found.scheduler);
  summary self = {.size = 2, .roots = found.roots};
  while (self.size < MOST_TALLIES && self.size < 2 * tw_get_stats(core).pending)
    self.size *= 2;
  luaL_checkstack(L, BATCH + LUA_MINSTACK, NULL);
  size_t bytes = self.size * sizeof *self.tallies;
  self.tallies = memset(lua_newuserdata(L, bytes), 0, bytes);
  lua_newtable(L);
  lua_newtable(L);
  self.counts = lua_gettop(L);
  self.names = self.counts - 1;
  count_timers_by_name(L, &self, core);
  for (unsigned position = 0; position < self.size; position++) {
    if (self.tallies[position].count > 0) {
      lua_rawgeti(L, self.names, (int)position + 1);
      add_to_count(L, &self, self.tallies[position].count);
    }
  }
  twl_call_lua(L, TWL_LUA_SUMMARY_ROWS, 1, 1);
  return 1;
}
