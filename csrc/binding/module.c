/* `require "timer.core"`: builds the module and the metatables, once for each Lua state. */
#include "scheduler.h"

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

/* The table being built is first on the stack. */
enum { SHARED = 1 };

static const luaL_Reg *const scheduler_calls[] = {
    twl_timer_calls,     twl_cancel_calls,   twl_time_calls,    twl_trigger_calls,
    twl_error_calls,     twl_inspect_calls,  twl_profile_calls, twl_group_makers,
    twl_cooldown_makers, twl_calendar_calls, twl_wakeup_calls,  NULL};
static const luaL_Reg *const group_calls[] = {twl_group_calls, twl_group_calendar_calls, NULL};
static const luaL_Reg *const cooldown_calls[] = {twl_cooldown_calls, NULL};
static const luaL_Reg no_events[] = {{NULL, NULL}};
static const luaL_Reg scheduler_events[] = {{"__gc", twl_close_scheduler}, {NULL, NULL}};
static const luaL_Reg module_calls[] = {
    {"new", twl_new_scheduler}, {"tick_diff", twl_tick_diff}, {NULL, NULL}};

/* Sets `calls` in the table at `table`, with the two values on top of the stack as upvalues. */
static void set_calls(lua_State *L, int table, const luaL_Reg *calls) {
  int upvalues = lua_gettop(L) - 1;
  lua_pushvalue(L, table);
  lua_pushvalue(L, upvalues);
  lua_pushvalue(L, upvalues + 1);
  luaL_setfuncs(L, calls, 2);
  lua_pop(L, 1);
}

/* Registers a metatable under `name`, and its methods in the shared table under the same name.
 * Scripts cannot reach the metatable, and so cannot call a finalizer. */
static void define_class(lua_State *L, const char *name, const luaL_Reg *const methods[],
                         const luaL_Reg *events) {
  enum { METHODS = SHARED + 1, NOT_BOUND, METATABLE };
  lua_newtable(L);
  lua_pushnil(L);
  luaL_newmetatable(L, name);
  for (; *methods; methods++)
    set_calls(L, METHODS, *methods);
  set_calls(L, METATABLE, events);
  lua_pushstring(L, name);
  lua_setfield(L, METATABLE, "__metatable");
  lua_pushvalue(L, METHODS);
  lua_setfield(L, METATABLE, "__index");
  lua_settop(L, METHODS);
  lua_setfield(L, SHARED, name);
}

static void define_module(lua_State *L) {
  enum { MODULE = SHARED + 1, SCHEDULER };
  lua_newtable(L);
  luaL_setfuncs(L, module_calls, 0);
  twl_push_weak_table(L, "k");
  lua_setfield(L, SHARED, "schedulers");
  twl_push_default(L);
  twl_get_table(L, SCHEDULER);
  for (const luaL_Reg *const *calls = scheduler_calls; *calls; calls++)
    set_calls(L, MODULE, *calls);
  lua_pop(L, 1);
  lua_setfield(L, SHARED, "default");
  lua_setfield(L, SHARED, "timer");
}

EXPORT int luaopen_timer_core(lua_State *L);

/* The registry gets the table last, so a load that failed half-way is simply made again. */
int luaopen_timer_core(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  if (lua_istable(L, -1))
    return 1;
  lua_settop(L, 0);
  lua_newtable(L);
  luaL_setfuncs(L, twl_helpers, 0);
  luaL_setfuncs(L, twl_cron_helpers, 0);
  define_class(L, TWL_SCHEDULER, scheduler_calls, scheduler_events);
  define_class(L, TWL_GROUP, group_calls, twl_group_events);
  define_class(L, TWL_COOLDOWN, cooldown_calls, no_events);
  define_module(L);
  lua_pushvalue(L, SHARED);
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  return 1;
}
