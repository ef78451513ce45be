/* `require "timer.core"`: builds the module and its classes, once for each Lua state. */
#include "api.h"

#ifdef _WIN32
#define TWL_EXPORT __declspec(dllexport)
#else
#define TWL_EXPORT __attribute__((visibility("default")))
#endif

/* The stack, while the table of shared.h is built. */
enum { CORE_TABLE = 1, STATE, CLASSES, CALL_TABLE, BOUND_VALUE, ROOTS_VALUE };
enum { METATABLE = BOUND_VALUE + 1 };

typedef struct c_function {
  const char *name, *letters;
  lua_CFunction function;
} c_function;

static const char class_letters[] = "SGCTJ";

/* Sets that holder's calls in CALL_TABLE, with `count` upvalues from the stack index `first` on. A
 * class's metamethods go into its metatable. */
static void set_calls(lua_State *L, char holder, int first, int count) {
#define TWL_CALL_ROW(name, function, holders) {name, holders, function},
  static const c_function calls[] = {TWL_CALLS(TWL_CALL_ROW)};
  for (const c_function *call = calls; call < calls + sizeof calls / sizeof *calls; call++) {
    if (strchr(call->letters, holder)) {
      lua_pushcclosure(L, call->function, twl_push_copies(L, first, first + count - 1));
      lua_setfield(L, call->name[0] == '_' ? METATABLE : CALL_TABLE, call->name);
    }
  }
}

/* Scripts cannot reach the metatable, and so cannot call a finalizer. */
static void define_class(lua_State *L, const twl_state *state, twl_shared class, const char *name) {
  lua_newtable(L);
  lua_pushboolean(L, class == TWL_GROUP_CLASS);
  luaL_newmetatable(L, name);
  twl_mark_class(L, class);
  set_calls(L, class_letters[class - TWL_SCHEDULER_CLASS], BOUND_VALUE, 1);
  lua_pushstring(L, name);
  lua_setfield(L, METATABLE, "__metatable");
  lua_pushvalue(L, CALL_TABLE);
  lua_setfield(L, METATABLE, "__index");
  twl_set_shared(L, state, class);
  lua_settop(L, CALL_TABLE);
  lua_setfield(L, CLASSES, name);
}

#define TWL_CORE_ENTRY(name, arguments) {#name, arguments, twl_core_##name},
static const c_function core_functions[] = {TWL_CORE_FUNCTIONS(TWL_CORE_ENTRY)};

/* Any script can reach the functions of shared.h, so their arguments are checked as it says. */
static int call_core_function(lua_State *L) {
  const c_function *called = &core_functions[lua_tointeger(L, lua_upvalueindex(2))];
  for (int index = 1; called->letters[index - 1]; index++) {
    char letter = called->letters[index - 1];
    const char *class = strchr(class_letters, letter);
    if (!class)
      luaL_checktype(L, index,
                     letter == 't'   ? LUA_TTABLE
                     : letter == 's' ? LUA_TSTRING
                                     : LUA_TNUMBER);
    else if (!twl_test_object(L, index,
                              (twl_shared)(TWL_SCHEDULER_CLASS + (class - class_letters))))
      luaL_argerror(L, index, "not the module's object of that kind");
  }
  return called->function(L);
}

static void define_core_functions(lua_State *L) {
  for (size_t index = 0; index < sizeof core_functions / sizeof *core_functions; index++) {
    lua_pushvalue(L, STATE);
    lua_pushinteger(L, (lua_Integer)index);
    lua_pushcclosure(
        L, *core_functions[index].letters ? call_core_function : core_functions[index].function, 2);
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
  lua_newtable(L);
  set_calls(L, 'F', STATE, 1);
  twl_push_default(L, state);
  twl_start_sharing(L, twl_self_of(L, BOUND_VALUE, lua_touserdata(L, BOUND_VALUE)));
  lua_rawgeti(L, ROOTS_VALUE, TWL_COMMON_PAGE);
  set_calls(L, 'M', BOUND_VALUE, 3);
  lua_settop(L, BOUND_VALUE);
  lua_setfield(L, CORE_TABLE, "default");
  lua_pushvalue(L, CALL_TABLE);
  lua_setfield(L, CLASSES, "timer");
  lua_setfield(L, CORE_TABLE, "timer");
}

TWL_EXPORT int luaopen_timer_core(lua_State *L);

/* The registry gets the table last, so a load that failed half-way is simply made again. */
int luaopen_timer_core(lua_State *L) {
  luaL_checkversion(L);
  lua_getfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  if (lua_istable(L, -1))
    return 1;
  lua_settop(L, 0);
  lua_newtable(L);
  twl_state *state = define_state(L);
  lua_newtable(L);
  define_class(L, state, TWL_SCHEDULER_CLASS, "timer.scheduler");
  define_class(L, state, TWL_GROUP_CLASS, "timer.group");
  define_class(L, state, TWL_COOLDOWN_CLASS, "timer.cooldown");
  define_class(L, state, TWL_TASK_CLASS, "timer.task");
  define_class(L, state, TWL_JOB_CLASS, "timer.job");
  define_module(L, state);
  lua_setfield(L, CORE_TABLE, "classes");
  lua_pushvalue(L, CORE_TABLE);
  lua_pushvalue(L, CORE_TABLE);
  lua_setfield(L, LUA_REGISTRYINDEX, TWL_CORE_TABLE);
  return 1;
}
