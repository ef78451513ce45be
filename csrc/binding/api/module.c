/* `require "timer.core"`: builds the module and its classes, once for each Lua state. */
#include "api.h"

#ifdef _WIN32
#define TWL_EXPORT __declspec(dllexport)
#else
#define TWL_EXPORT __attribute__((visibility("default")))
#endif

/* The stack, while the table of shared.h is built. */
enum { CORE_TABLE = 1, STATE, CLASSES, CALLS, BOUND_VALUE, ROOTS_VALUE };
enum { METATABLE = BOUND_VALUE + 1 };

/* Sets the calls in CALLS, with the values above it as their upvalues. A class's metamethods go
 * into its metatable. The module has none, and cannot be closed. */
static void set_calls(lua_State *L, const luaL_Reg *calls, bool is_class) {
  for (; calls->name; calls++) {
    bool is_event = calls->name[0] == '_';
    if (!is_class && (is_event || strcmp(calls->name, "close") == 0))
      continue;
    int upvalues = is_class ? 1 : 3;
    for (int upvalue = 0; upvalue < upvalues; upvalue++)
      lua_pushvalue(L, BOUND_VALUE + upvalue);
    lua_pushcclosure(L, calls->func, upvalues);
    lua_setfield(L, is_event ? METATABLE : CALLS, calls->name);
  }
}

/* Scripts cannot reach the metatable, and so cannot call a finalizer. */
static void define_class(lua_State *L, const twl_state *state, twl_shared class, const char *name,
                         const luaL_Reg *calls) {
  lua_newtable(L);
  lua_pushboolean(L, class == TWL_GROUP_CLASS);
  luaL_newmetatable(L, name);
  twl_mark_class(L, class);
  set_calls(L, calls, true);
  lua_pushstring(L, name);
  lua_setfield(L, METATABLE, "__metatable");
  lua_pushvalue(L, CALLS);
  lua_setfield(L, METATABLE, "__index");
  twl_set_shared(L, state, class);
  lua_settop(L, CALLS);
  lua_setfield(L, CLASSES, name);
}

/* Sets functions that have the state as their upvalue, in the table at `table`. */
static void set_functions(lua_State *L, int table, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    lua_pushvalue(L, STATE);
    lua_pushcclosure(L, functions->func, 1);
    lua_setfield(L, table, functions->name);
  }
}

typedef struct core_function {
  const char *name, *arguments;
  lua_CFunction call;
} core_function;

#define TWL_CORE_ENTRY(name, arguments) {#name, arguments, twl_core_##name},
static const core_function core_functions[] = {TWL_CORE_FUNCTIONS(TWL_CORE_ENTRY)};

/* Any script can reach the functions of shared.h, so their arguments are checked as it says. */
static int call_core_function(lua_State *L) {
  static const char classes[] = "SGCTJ";
  const core_function *function = &core_functions[lua_tointeger(L, lua_upvalueindex(2))];
  for (int index = 1; function->arguments[index - 1]; index++) {
    char letter = function->arguments[index - 1];
    if (letter >= 'a')
      luaL_checktype(L, index,
                     letter == 't'   ? LUA_TTABLE
                     : letter == 's' ? LUA_TSTRING
                                     : LUA_TNUMBER);
    else if (!twl_test_object(
                 L, index, (twl_shared)(TWL_SCHEDULER_CLASS + (strchr(classes, letter) - classes))))
      luaL_argerror(L, index, "not the module's object of that kind");
  }
  return function->call(L);
}

static void define_core_functions(lua_State *L) {
  for (size_t index = 0; index < sizeof core_functions / sizeof *core_functions; index++) {
    lua_pushvalue(L, STATE);
    lua_pushinteger(L, (lua_Integer)index);
    lua_pushcclosure(L, call_core_function, 2);
    lua_setfield(L, CORE_TABLE, core_functions[index].name);
  }
}

static void share_function(lua_State *L, const twl_state *state, twl_shared which,
                           lua_CFunction function) {
  lua_pushcfunction(L, function);
  twl_set_shared(L, state, which);
}

static twl_state *define_state(lua_State *L) {
  twl_state *state = lua_newuserdata(L, sizeof *state);
  *state = (twl_state){0};
  lua_pushvalue(L, STATE);
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_STATE_KEY);
  twl_define_shared(L, state);
  twl_define_catcher(L, state);
  twl_push_main_thread(L);
  twl_set_shared(L, state, TWL_FIRST_THREAD);
  share_function(L, state, TWL_CALL_LOOP, twl_call_loop);
  share_function(L, state, TWL_MAKE_WORKER, twl_make_worker);
  share_function(L, state, TWL_WOKEN_RESULTS, twl_woken_results);
  define_core_functions(L);
  twl_push_shared(L, state, TWL_CATCHER);
  lua_setfield(L, CORE_TABLE, "catcher");
  twl_push_shared(L, state, TWL_SCHEDULERS);
  lua_setfield(L, CORE_TABLE, "schedulers");
  return state;
}

static void define_module(lua_State *L, twl_state *state) {
  static const luaL_Reg functions[] = {
      {"new", twl_new_scheduler}, {"default", twl_default_scheduler}, {"sleep", twl_sleep},
      {"task", twl_running_task}, {"tick_diff", twl_tick_diff},       {NULL, NULL}};
  lua_newtable(L);
  set_functions(L, CALLS, functions);
  twl_push_default(L, state);
  twl_start_sharing(L, twl_self_of(L, BOUND_VALUE, lua_touserdata(L, BOUND_VALUE)));
  lua_rawgeti(L, ROOTS_VALUE, TWL_COMMON_PAGE);
  set_calls(L, twl_scheduler_calls(), false);
  lua_settop(L, BOUND_VALUE);
  lua_setfield(L, CORE_TABLE, "default");
  lua_pushvalue(L, CALLS);
  lua_setfield(L, CLASSES, "timer");
  lua_setfield(L, CORE_TABLE, "timer");
}

TWL_EXPORT int luaopen_timer_core(lua_State *L);

/* The registry gets the table last, so a load that failed half-way is simply made again. */
int luaopen_timer_core(lua_State *L) {
  static const luaL_Reg job_calls[] = {
      {"__close", twl_close_job}, {"__gc", twl_close_job}, {NULL, NULL}};
  luaL_checkversion(L);
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  if (lua_istable(L, -1))
    return 1;
  lua_settop(L, 0);
  lua_newtable(L);
  twl_state *state = define_state(L);
  lua_newtable(L);
  define_class(L, state, TWL_SCHEDULER_CLASS, "timer.scheduler", twl_scheduler_calls());
  define_class(L, state, TWL_GROUP_CLASS, "timer.group", twl_group_calls());
  define_class(L, state, TWL_COOLDOWN_CLASS, "timer.cooldown", twl_cooldown_calls());
  define_class(L, state, TWL_TASK_CLASS, "timer.task", twl_task_calls());
  define_class(L, state, TWL_JOB_CLASS, "timer.job", job_calls);
  define_module(L, state);
  lua_setfield(L, CORE_TABLE, "classes");
  lua_pushvalue(L, CORE_TABLE);
  lua_pushvalue(L, CORE_TABLE);
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  return 1;
}
