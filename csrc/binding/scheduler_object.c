/* Schedulers as Lua objects: making them, their memory, and closing them. */
#include "binding.h"

/* ---- Memory ----
 * The core allocates through Lua's allocator, but behind the collector's back. To that, a scheduler
 * looks small, and dropped ones would pile up. So what they hold is counted, and before the next
 * one is made, as much garbage is made, which paces every version's collector in its own way. */

enum { BALLAST_PIECE = 1 << 16 };

static void *allocate_for_core(void *context, void *block, size_t old_size, size_t new_size) {
  twl_scheduler *scheduler = context;
  void *result = scheduler->allocate(scheduler->allocator_state, block, old_size, new_size);
  if (result && new_size > old_size && !scheduler->is_default) {
    size_t bytes = tw_get_stats(twl_core(scheduler)).bytes + (new_size - old_size);
    scheduler->world->unpaced += bytes > scheduler->peak_bytes ? bytes - scheduler->peak_bytes : 0;
    scheduler->peak_bytes = bytes > scheduler->peak_bytes ? bytes : scheduler->peak_bytes;
  }
  return result;
}

static void pace_collector(lua_State *L, twl_world *world) {
  while (world->unpaced >= BALLAST_PIECE) {
    world->unpaced -= BALLAST_PIECE;
    lua_newuserdata(L, BALLAST_PIECE);
    lua_pop(L, 1);
  }
}

/* ---- Making ---- */

typedef struct settings {
  tw_config config;
  double speed;
} settings;

enum { SPEED_SETTING, NOW_SETTING, QUEUE_SETTING };

static tw_queue_kind check_queue(lua_State *L, twl_value value) {
  if (twl_is_text(L, value.index, "heap"))
    return TW_HEAP;
  if (!twl_is_text(L, value.index, "wheel"))
    twl_refuse(L, value, "'wheel' or 'heap' expected");
  return TW_WHEEL;
}

static void read_setting(lua_State *L, twl_value value, int which, void *target) {
  settings *chosen = target;
  if (which == SPEED_SETTING)
    chosen->speed = twl_check_clock_speed(L, value);
  else if (which == NOW_SETTING)
    chosen->config.now = twl_check_span(L, value, TW_MAX_TIME);
  else
    chosen->config.queue = check_queue(L, value);
}

static void push_anchors(lua_State *L, int scheduler, int cells) {
  lua_createtable(L, TWL_FIRST_PAGE - 1, 0);
  for (int key = 1; key < TWL_FIRST_PAGE; key++)
    twl_set_false(L, lua_gettop(L), key);
  lua_pushvalue(L, scheduler);
  lua_rawseti(L, -2, TWL_SELF);
  if (cells > 0) {
    twl_new_page(L, cells);
    lua_rawseti(L, -2, TWL_CELL_PAGE);
  }
}

static twl_scheduler *push_scheduler(lua_State *L, twl_world *world, settings chosen) {
  int cells = chosen.config.queue == TW_WHEEL ? TWL_CELLS : 0;
  twl_scheduler *scheduler =
      lua_newuserdata(L, sizeof *scheduler + tw_size() + (size_t)cells * sizeof(twl_cell));
  int index = lua_gettop(L);
  *scheduler = (twl_scheduler){.world = world};
  scheduler->cells = cells ? (twl_cell *)((char *)twl_core(scheduler) + tw_size()) : NULL;
  for (int cell = 0; cell < cells; cell++)
    scheduler->cells[cell] = (twl_cell){0};
  twl_clock_set_speed(&scheduler->clock, chosen.speed);
  twl_clock_skip(&scheduler->clock, chosen.config.now);
  scheduler->allocate = lua_getallocf(L, &scheduler->allocator_state);
  chosen.config.allocate = allocate_for_core;
  chosen.config.context = scheduler;
  chosen.config.seed = ((uint64_t)(uintptr_t)scheduler << 20) ^ scheduler->clock.origin;
  tw_init(twl_core(scheduler), &chosen.config);
  push_anchors(L, index, cells);
  twl_set_table(L, index);
  luaL_setmetatable(L, TWL_SCHEDULER);
  return scheduler;
}

void twl_push_default(lua_State *L, twl_world *world) {
  push_scheduler(L, world, (settings){.speed = 1})->is_default = true;
}

static twl_scheduler *default_scheduler(lua_State *L) {
  int top = lua_gettop(L);
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  if (lua_istable(L, -1)) /* it is not after a load that failed */
    lua_getfield(L, -1, "default");
  twl_scheduler *scheduler = lua_touserdata(L, -1);
  lua_settop(L, top);
  return scheduler;
}

/* Lua does not finalize what is made while a state closes. So a weak table lists all schedulers,
 * the default one's finalizer closes those that are left, and after that no more can be made. */
static int new_scheduler(lua_State *L) {
  static const char *const names[] = {"speed", "now", "queue", NULL};
  settings chosen = {.speed = 1};
  twl_refuse_colon(L);
  if (!lua_isnoneornil(L, 1))
    twl_read_options(L, twl_argument(1), names, "", read_setting, &chosen);
  if (twl_is_closed(default_scheduler(L)))
    return twl_raise(L, TW_CLOSED);
  pace_collector(L, twl_own_world(L));
  twl_push_shared(L, "schedulers");
  push_scheduler(L, twl_own_world(L), chosen);
  lua_pushvalue(L, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, -4);
  return 1;
}

/* ---- Closing ---- */

static int finalize_scheduler(lua_State *L) {
  twl_scheduler *scheduler = twl_check_object(L, "scheduler");
  tw_close(twl_core(scheduler));
  if (scheduler != default_scheduler(L))
    return 0;
  twl_push_shared(L, "schedulers");
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    tw_close(twl_core(lua_touserdata(L, -2)));
  return 0;
}

/* Memory that is freed here needs no collection to find it. */
static int close_scheduler(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_world *world = self.scheduler->world;
  if (self.scheduler->is_default)
    return luaL_error(L, "the default scheduler cannot be closed");
  world->unpaced -=
      world->unpaced < self.scheduler->peak_bytes ? world->unpaced : self.scheduler->peak_bytes;
  self.scheduler->peak_bytes = 0;
  twl_clear(L, self, true);
  return 0;
}

const luaL_Reg twl_scheduler_functions[] = {{"new", new_scheduler}, {NULL, NULL}};
const luaL_Reg twl_scheduler_calls[] = {{"close", close_scheduler}, {NULL, NULL}};
const luaL_Reg twl_scheduler_events[] = {
    {"__gc", finalize_scheduler}, {"__close", close_scheduler}, {NULL, NULL}};
