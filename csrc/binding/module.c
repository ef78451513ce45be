/* `require "timer.core"`: builds the module and the metatables, once for each Lua state. */
#include "binding.h"

#ifdef _WIN32
#define TWL_EXPORT __declspec(dllexport)
#else
#define TWL_EXPORT __attribute__((visibility("default")))
#endif

/* The table being built is first on the stack, and the world second. */
enum { SHARED = 1, WORLD };

typedef const luaL_Reg *const call_lists[];

static call_lists common_calls = {twl_error_calls,
                                  twl_time_calls,
                                  twl_arming_calls,
                                  twl_task_makers,
                                  twl_calendar_calls,
                                  twl_inspect_calls,
                                  twl_profile_calls,
                                  twl_trigger_calls,
                                  twl_group_makers,
                                  twl_cooldown_makers,
                                  NULL};
static call_lists own_scheduler_calls = {twl_scheduler_calls, NULL};
static call_lists group_calls = {
    twl_group_calls,          twl_group_arming_calls,    twl_group_task_calls,
    twl_group_calendar_calls, twl_group_inspect_calls,   twl_group_cooldown_calls,
    twl_group_saving_calls,   twl_group_restoring_calls, NULL};
static call_lists cooldown_calls = {twl_cooldown_calls, NULL};
static call_lists task_calls = {twl_task_calls, NULL};
static call_lists no_calls = {NULL};
static call_lists module_functions = {twl_scheduler_functions, twl_time_functions,
                                      twl_task_functions, NULL};
static call_lists helpers = {twl_error_helpers, twl_task_helpers, twl_calendar_helpers,
                             twl_hosting_helpers, NULL};

/* By the kind bits of a tag. */
static const twl_kind *const kinds[] = {&twl_function_kind, &twl_method_kind, &twl_cron_kind,
                                        &twl_cron_kind, &twl_task_kind};

/* Messages for moments at which making a string could fail, or run a finalizer. */
static const char *const messages[][2] = {
    {"no_memory", "not enough memory"},
    {"no_traceback", "stack traceback: not available"},
    {"foreign_yield", "a task may yield only through timer.sleep, or its host's blocking calls"},
    {"foreign_block", "a callback may yield only through its host's blocking calls"},
    {"stolen_task", "cannot resume a task that was resumed from outside"},
};

/* Fields that change later. They hold false meanwhile, so that setting one never allocates. */
static const char *const variables[] = {"escaping", "to_close", "spare_worker"};

/* Sets calls in the table at `table`, with the `count` values on top of the stack as upvalues. */
static void set_calls(lua_State *L, int table, call_lists lists, int count) {
  int top = lua_gettop(L);
  for (; *lists; lists++) {
    lua_pushvalue(L, table);
    for (int upvalue = top - count + 1; upvalue <= top; upvalue++)
      lua_pushvalue(L, upvalue);
    luaL_setfuncs(L, *lists, count);
    lua_pop(L, 1);
  }
}

/* Registers a metatable under `name`, and its methods in the shared table under the same name.
 * Scripts cannot reach the metatable, and so cannot call a finalizer. */
static void define_class(lua_State *L, const char *name, call_lists methods, call_lists more,
                         const luaL_Reg *events) {
  enum { METHODS = WORLD + 1, NOT_BOUND, METATABLE };
  lua_newtable(L);
  lua_pushnil(L);
  luaL_newmetatable(L, name);
  set_calls(L, METHODS, methods, 2);
  set_calls(L, METHODS, more, 2);
  set_calls(L, METATABLE, (call_lists){events, NULL}, 2);
  lua_pushstring(L, name);
  lua_setfield(L, METATABLE, "__metatable");
  lua_pushvalue(L, METHODS);
  lua_setfield(L, METATABLE, "__index");
  lua_settop(L, METHODS);
  lua_setfield(L, SHARED, name);
}

static const void *global_address(lua_State *L, const char *name) {
  lua_pushglobaltable(L);
  lua_pushstring(L, name);
  lua_rawget(L, -2);
  const void *address = lua_topointer(L, -1);
  lua_pop(L, 2);
  return address;
}

static twl_world *define_world(lua_State *L) {
  twl_world *world = lua_newuserdata(L, sizeof *world);
  *world = (twl_world){.kinds = kinds,
                       .raisers = {global_address(L, "error"), global_address(L, "assert")}};
  lua_pushvalue(L, WORLD);
  lua_setfield(L, SHARED, "world");
  set_calls(L, SHARED, helpers, 1);
  twl_define_catcher(L, world);
  twl_define_loop(L, world);
  twl_push_weak_table(L, "k");
  lua_setfield(L, SHARED, "schedulers");
  twl_push_weak_table(L, "k");
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_SECOND_FIELDS);
  for (size_t index = 0; index < sizeof messages / sizeof *messages; index++) {
    lua_pushstring(L, messages[index][1]);
    lua_setfield(L, SHARED, messages[index][0]);
  }
  for (size_t index = 0; index < sizeof variables / sizeof *variables; index++) {
    lua_pushboolean(L, false);
    lua_setfield(L, SHARED, variables[index]);
  }
  return world;
}

static void define_module(lua_State *L, twl_world *world) {
  enum { MODULE = WORLD + 1, SCHEDULER };
  lua_newtable(L);
  lua_pushvalue(L, WORLD);
  set_calls(L, MODULE, module_functions, 1);
  lua_pop(L, 1);
  twl_push_default(L, world);
  twl_get_table(L, SCHEDULER);
  set_calls(L, MODULE, common_calls, 2);
  lua_pop(L, 1);
  lua_setfield(L, SHARED, "default");
  lua_setfield(L, SHARED, "timer");
}

TWL_EXPORT int luaopen_timer_core(lua_State *L);

/* The registry gets the table last, so a load that failed half-way is simply made again. */
int luaopen_timer_core(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  if (lua_istable(L, -1))
    return 1;
  lua_settop(L, 0);
  lua_newtable(L);
  twl_world *world = define_world(L);
  define_class(L, TWL_SCHEDULER, common_calls, own_scheduler_calls, twl_scheduler_events);
  define_class(L, TWL_GROUP, group_calls, no_calls, twl_group_events);
  define_class(L, TWL_COOLDOWN, cooldown_calls, no_calls, NULL);
  define_class(L, TWL_TASK, task_calls, no_calls, NULL);
  define_class(L, TWL_RUN, no_calls, no_calls, twl_run_events);
  define_module(L, world);
  lua_pushvalue(L, SHARED);
  lua_pushvalue(L, SHARED);
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_SHARED);
  return 1;
}
