/* Running the game's code under a host that has coroutines of its own.
 *
 * Where a call may block, the C function hands over to timer/blocking.lua, which can yield. But
 * some of the game's code has to run where nothing can yield: a task's `__close`, a hook, an
 * `__index`. A host such as skynet registers the coroutine before it yields, so a yield that fails
 * leaves a stray wake-up for someone else. Such code therefore runs under a guard: a call hook that
 * raises on entering one of the host's blocking functions, before that has done anything. */
#include "binding.h"

typedef struct guard {
  lua_Hook hook; /* the one that it displaces */
  int mask, count;
} guard;

/* A coroutine made under a guard inherits the hook, and drops it here once the guard is over. */
static void refuse_blocking(lua_State *L, lua_Debug *event) {
  twl_push_shared(L, "world");
  const twl_world *world = lua_touserdata(L, -1);
  twl_push_shared(L, "guarded");
  lua_getinfo(L, "f", event);
  if (world->guard_depth == 0)
    lua_sethook(L, NULL, 0, 0);
  else if (lua_rawget(L, -2) == LUA_TSTRING)
    luaL_error(L, "'%s' would block where no coroutine can wait; call it from a callback or a task",
               lua_tostring(L, -1));
  lua_pop(L, 3);
}

static TW_COLD guard raise_guard(twl_world *world, lua_State *thread) {
  guard displaced = {lua_gethook(thread), lua_gethookmask(thread), lua_gethookcount(thread)};
  world->guard_depth++;
  lua_sethook(thread, refuse_blocking, LUA_MASKCALL, 0);
  return displaced;
}

static TW_COLD void lower_guard(twl_world *world, lua_State *thread, guard displaced) {
  world->guard_depth--;
  if (lua_gethook(thread) == refuse_blocking)
    lua_sethook(thread, displaced.hook, displaced.mask, displaced.count);
}

int twl_guarded_call(lua_State *L, twl_world *world, int arguments, int results, int handler) {
  if (!world->has_guards)
    return lua_pcall(L, arguments, results, handler);
  guard displaced = raise_guard(world, L);
  int status = lua_pcall(L, arguments, results, handler);
  lower_guard(world, L, displaced);
  return status;
}

TW_HOT int twl_guarded_resume(lua_State *L, twl_world *world, lua_State *thread, int arguments,
                              int *results) {
  if (!world->has_guards)
    return twl_resume_thread(thread, L, arguments, results);
  guard displaced = raise_guard(world, thread);
  int status = twl_resume_thread(thread, L, arguments, results);
  lower_guard(world, thread, displaced);
  return status;
}

void twl_copy_error(lua_State *thread, lua_State *L) {
  lua_xmove(thread, L, 1);
  lua_pushvalue(L, -1);
  lua_xmove(L, thread, 1);
}

int twl_return_blocked(lua_State *L, lua_State *thread, int count) {
  luaL_checkstack(L, count + 1, "the values of a yield");
  lua_pushboolean(L, true);
  lua_xmove(thread, L, count);
  return count + 1;
}

bool twl_close_thread(lua_State *L, twl_world *world, lua_State *thread) {
  if (lua_status(thread) == LUA_OK)
    return false;
  bool guarded = world->has_guards;
  guard displaced = guarded ? raise_guard(world, thread) : (guard){0};
  struct twl_task *running = world->task;
  world->task = NULL;
  bool failed = twl_reset_thread(thread, L);
  world->task = running;
  if (guarded)
    lower_guard(world, thread, displaced);
  if (failed && lua_gettop(thread) > 0)
    lua_xmove(thread, L, 1);
  else if (failed)
    lua_pushnil(L);
  return failed;
}

#if LUA_VERSION_NUM >= 503

static bool can_delegate(lua_State *L) { return lua_isyieldable(L); }

static int return_results(lua_State *L, int status, lua_KContext below) {
  (void)status;
  return lua_gettop(L) - (int)below;
}

int twl_delegate(lua_State *L, const char *function, int count) {
  int below = lua_gettop(L) - count;
  twl_push_shared(L, function);
  lua_insert(L, below + 1);
  lua_callk(L, count, LUA_MULTRET, below, return_results);
  return return_results(L, LUA_OK, below);
}

#else

/* Here a C function cannot go on after a yield. So while there is a host, the calls that can block
 * are wrapped by the shared table's `relay`, and return the call for it to make. */
static bool can_delegate(lua_State *L) {
  lua_Debug caller;
  bool is_main = lua_pushthread(L);
  lua_pop(L, 1);
  if (is_main || !lua_getstack(L, 1, &caller))
    return false;
  lua_getinfo(L, "f", &caller);
  twl_push_shared(L, "relay");
  bool is_relayed = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_relayed;
}

int twl_delegate(lua_State *L, const char *function, int count) {
  twl_push_shared(L, function);
  lua_insert(L, -count - 1);
  return count + 1;
}

#endif

/* A host that needs guards takes every scheduler of its state, which spares them the guard's cost.
 */
bool twl_may_block(lua_State *L, const twl_scheduler *scheduler) {
  const twl_world *world = scheduler->world;
  return (scheduler->has_host || world->has_guards) && world->guard_depth == 0 && can_delegate(L);
}
