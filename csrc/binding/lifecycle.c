/* Making and closing schedulers. */
#include "arguments.h"
#include "errors.h"
#include "scheduler.h"

typedef struct settings {
  tw_config config;
  double speed;
} settings;

enum { SPEED, NOW, QUEUE };

static tw_queue_kind check_queue(lua_State *L, twl_value value) {
  if (twl_is_text(L, value.index, "heap"))
    return TW_HEAP;
  if (!twl_is_text(L, value.index, "wheel"))
    twl_refuse(L, value, "'wheel' or 'heap' expected");
  return TW_WHEEL;
}

static void read_setting(lua_State *L, twl_value value, int which, void *target) {
  settings *chosen = target;
  if (which == SPEED)
    chosen->speed = twl_check_speed(L, value);
  else if (which == NOW)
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
  twl_push_catcher(L);
  lua_rawseti(L, -2, TWL_CATCHER);
  if (cells > 0) {
    twl_new_page(L, cells);
    lua_rawseti(L, -2, TWL_COMMON);
  }
}

static void push_scheduler(lua_State *L, settings chosen) {
  int cells = chosen.config.queue == TW_WHEEL ? TWL_CELLS : 0;
  twl_scheduler *scheduler =
      lua_newuserdata(L, sizeof *scheduler + (size_t)cells * sizeof(twl_cell));
  int index = lua_gettop(L);
  *scheduler = (twl_scheduler){.has_cells = cells > 0};
  for (int cell = 0; cell < cells; cell++)
    scheduler->cells[cell] = (twl_cell){0};
  twl_clock_set_speed(&scheduler->clock, chosen.speed);
  twl_clock_skip(&scheduler->clock, chosen.config.now);
  chosen.config.allocate = lua_getallocf(L, &chosen.config.context);
  chosen.config.seed = ((uint64_t)(uintptr_t)scheduler << 20) ^ scheduler->clock.origin;
  tw_init(&scheduler->core, &chosen.config);
  push_anchors(L, index, cells);
  twl_set_table(L, index);
  luaL_setmetatable(L, TWL_SCHEDULER);
}

void twl_push_default(lua_State *L) { push_scheduler(L, (settings){.speed = 1}); }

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
int twl_new_scheduler(lua_State *L) {
  static const char *const names[] = {"speed", "now", "queue", NULL};
  settings chosen = {.speed = 1};
  twl_refuse_colon(L);
  if (!lua_isnoneornil(L, 1))
    twl_read_options(L, 1, names, "", read_setting, &chosen);
  if (twl_is_closed(default_scheduler(L)))
    return twl_raise(L, TW_CLOSED);
  twl_push_shared(L, "schedulers");
  push_scheduler(L, chosen);
  lua_pushvalue(L, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, -4);
  return 1;
}

int twl_close_scheduler(lua_State *L) {
  twl_scheduler *scheduler = twl_check_object(L, "scheduler");
  tw_close(twl_core(scheduler));
  if (scheduler != default_scheduler(L))
    return 0;
  twl_push_shared(L, "schedulers");
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    tw_close(twl_core(lua_touserdata(L, -2)));
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  lua_pushnil(L);
  lua_setfield(L, -2, "finalize_again"); /* tells timer/compat.lua that the state is closing */
  return 0;
}
