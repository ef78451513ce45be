/* The class of schedulers: making them, their memory, and closing them. */
#include "api.h"

/* ---- Memory ----
 * The core allocates through Lua's allocator, but behind the collector's back. To that, a scheduler
 * looks small, and dropped ones would pile up. So what they hold is counted, and before the next
 * one is made, as much garbage is made, which paces every version's collector in its own way. The
 * pieces are small because LuaJIT takes one step for each allocation, whatever its size. */

enum { BALLAST_PIECE = 1024 };

static void *allocate_for_core(void *context, void *block, size_t old_size, size_t new_size) {
  twl_scheduler *scheduler = context;
  void *result = scheduler->allocate(scheduler->allocator_state, block, old_size, new_size);
  if (result && new_size > old_size && !scheduler->is_default) {
    size_t bytes = tw_get_stats(twl_core(scheduler)).bytes + (new_size - old_size);
    scheduler->state->unpaced += bytes > scheduler->peak_bytes ? bytes - scheduler->peak_bytes : 0;
    scheduler->peak_bytes = bytes > scheduler->peak_bytes ? bytes : scheduler->peak_bytes;
  }
  return result;
}

static void pace_collector(lua_State *L, twl_state *state) {
  while (state->unpaced >= BALLAST_PIECE) {
    state->unpaced -= BALLAST_PIECE;
    lua_newuserdata(L, BALLAST_PIECE);
    lua_pop(L, 1);
  }
}

/* ---- Making ---- */

typedef struct settings {
  tw_config config;
  double speed;
  unsigned fps;
  int clock; /* the stack index of the game's function, or 0 */
} settings;

static const settings default_settings = {.config.queue = TW_HEAP_THEN_WHEEL, .speed = 1};

static tw_queue_kind check_queue(lua_State *L, twl_value value) {
  if (!twl_is_text(L, value.index, "wheel") && !twl_is_text(L, value.index, "heap"))
    twl_refuse(L, value, "'wheel' or 'heap' expected");
  return twl_is_text(L, value.index, "heap") ? TW_HEAP : TW_WHEEL;
}

/* `now` is rounded up to a frame, since now() rounds that frame down to a millisecond. */
static settings read_settings(lua_State *L) {
  enum { SPEED, NOW, FPS, CLOCK, QUEUE, COUNT };
  static const char *const names[] = {"speed", "now", "fps", "clock", "queue", NULL};
  twl_value given[COUNT] = {{0}};
  settings chosen = default_settings;
  twl_read_options(L, 1, names, given);
  chosen.speed = given[SPEED].index ? twl_check_clock_speed(L, given[SPEED]) : !given[FPS].index;
  chosen.fps = given[FPS].index ? (unsigned)twl_check_range(L, given[FPS], 1, 1000) : 0;
  chosen.config.now = given[NOW].index ? twl_check_span(L, NULL, given[NOW]) : 0;
  chosen.config.queue = given[QUEUE].index ? check_queue(L, given[QUEUE]) : chosen.config.queue;
  chosen.clock = given[CLOCK].index;
  if (chosen.clock && !twl_is_callable(L, chosen.clock))
    twl_refuse_type(L, given[CLOCK], "function");
  twl_expect(L, !chosen.fps || !(given[SPEED].index || chosen.clock), 1,
             "a scheduler of frames has no speed, and no other clock");
  if (chosen.fps && given[NOW].index)
    chosen.config.now =
        twl_ceiling_ms(twl_frames_of(chosen.fps, lua_tonumber(L, given[NOW].index))) *
        TW_MILLISECOND;
  return chosen;
}

static void push_roots(lua_State *L) {
  lua_createtable(L, TWL_FIRST_PAGE - 1, 0);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -2, 1); /* see TWL_RESERVED_ROOTS */
  for (int key = TWL_CLASS_MARK; key < TWL_FIRST_PAGE; key++)
    twl_set_false(L, lua_gettop(L), key);
}

static twl_scheduler *push_scheduler(lua_State *L, twl_state *state, settings chosen) {
  push_roots(L);
  int roots = lua_gettop(L);
  twl_scheduler *scheduler = twl_new_object(L, sizeof *scheduler + tw_size(), roots, 1);
  *scheduler = (twl_scheduler){.state = state, .clock.state = TWL_STOPPED};
  twl_clock_set_speed(scheduler, chosen.speed);
  twl_clock_skip(&scheduler->clock, chosen.config.now);
  scheduler->allocate = lua_getallocf(L, &scheduler->allocator_state);
  chosen.config.allocate = allocate_for_core;
  chosen.config.context = scheduler;
  chosen.config.seed = ((uint64_t)(uintptr_t)scheduler << 20) ^ scheduler->clock.origin;
  tw_init(twl_core(scheduler), &chosen.config);
  tw_hint_groups(twl_core(scheduler), twl_prefetch_owner);
  twl_set_class(L, state, TWL_SCHEDULER_CLASS);
  lua_pushvalue(L, -1);
  lua_rawseti(L, roots, TWL_SELF);
  lua_remove(L, roots);
  return scheduler;
}

void twl_push_default(lua_State *L, twl_state *state) {
  push_scheduler(L, state, default_settings)->is_default = true;
}

static twl_scheduler *default_scheduler(lua_State *L) {
  int top = lua_gettop(L);
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  if (lua_istable(L, -1)) /* it is not after a load that failed */
    lua_getfield(L, -1, "default");
  twl_scheduler *scheduler = lua_touserdata(L, -1);
  lua_settop(L, top);
  return scheduler;
}

int twl_default_scheduler(lua_State *L) {
  twl_refuse_colon(L);
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  lua_getfield(L, -1, "default");
  return 1;
}

/* Lua does not finalize what is made while a state closes. So a weak table lists all schedulers,
 * the default one's finalizer closes those that are left, and after that no more can be made.
 * Its values are their roots, for the tools that twl_keep_reachable is for. */
int twl_new_scheduler(lua_State *L) {
  twl_refuse_colon(L);
  settings chosen = lua_isnoneornil(L, 1) ? default_settings : read_settings(L);
  if (twl_is_closed(default_scheduler(L)))
    return twl_raise(L, TW_CLOSED);
  pace_collector(L, twl_own_state(L));
  twl_push_shared(L, twl_own_state(L), TWL_SCHEDULERS);
  twl_scheduler *scheduler = push_scheduler(L, twl_own_state(L), chosen);
  int object = lua_gettop(L);
  lua_pushvalue(L, object);
  twl_get_field(L, object, TWL_ROOTS_FIELD);
  lua_rawset(L, object - 1);
  if (chosen.fps) {
    twl_need_game_time(L, twl_self_of(L, object, scheduler))->fps = chosen.fps;
    tw_count_frames(twl_core(scheduler), chosen.fps);
  } else if (chosen.clock) {
    twl_use_clock(L, twl_self_of(L, object, scheduler), chosen.clock);
    scheduler->clock.base = chosen.config.now;
  }
  lua_settop(L, object);
  return 1;
}

/* ---- Closing ---- */

int twl_finalize_scheduler(lua_State *L) {
  twl_scheduler *scheduler = twl_check_object(L, TWL_SCHEDULER_CLASS);
  tw_close(twl_core(scheduler));
  if (scheduler != default_scheduler(L))
    return 0;
  twl_push_shared(L, scheduler->state, TWL_SCHEDULERS);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    tw_close(twl_core(lua_touserdata(L, -2)));
  return 0;
}

/* Memory that is freed here needs no collection to find it. */
int twl_close_scheduler(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_state *state = self.scheduler->state;
  if (self.scheduler->is_default)
    return luaL_error(L, "the default scheduler cannot be closed");
  state->unpaced -=
      state->unpaced < self.scheduler->peak_bytes ? state->unpaced : self.scheduler->peak_bytes;
  self.scheduler->peak_bytes = 0;
  twl_clear(L, twl_with_roots(L, self), true);
  return 0;
}
