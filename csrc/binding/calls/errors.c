/* The way from an error in the game's code to the scheduler's handler. */
#include <stdio.h>
#include <string.h>

#include "calls.h"

/* Takes a thread as a light userdata. On its own thread it leaves out itself and the catcher. */
static int make_traceback(lua_State *L) {
  lua_State *thread = lua_touserdata(L, 1);
  twl_push_traceback(L, thread, thread == L ? 2 : 0);
  return 1;
}

static bool ends_in_interrupt(lua_State *L) {
  static const char ending[] = "interrupted!";
  size_t length = 0;
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : "";
  return length >= sizeof ending - 1 && strcmp(text + length - (sizeof ending - 1), ending) == 0;
}

/* The interpreter's Ctrl-C is a hook that raises "interrupted!" in whatever function is running.
 * Taken for a callback's error, it would be logged and the server would go on. A game raises that
 * text only through a C function that was given it, or that resumes a coroutine. The error is on
 * top of `L`, and was raised at `level` of `thread`. */
static bool is_interrupt(lua_State *L, lua_State *thread, int level) {
  lua_Debug raiser;
  if (!ends_in_interrupt(L) || !lua_getstack(thread, level, &raiser) || !lua_checkstack(thread, 2))
    return false;
  bool is_games = !strchr(lua_tostring(L, -1), ':');
  lua_getinfo(thread, "f", &raiser);
  bool is_c = lua_iscfunction(thread, -1);
  is_games |= is_c && twl_thread_in_upvalues(thread);
  lua_pop(thread, 1);
  for (int slot = 1; slot <= 2 && lua_getlocal(thread, &raiser, slot); slot++, lua_pop(thread, 1))
    is_games |= ends_in_interrupt(thread);
  return !(is_c && is_games);
}

/* The call is protected so that running out of memory here does not replace the error. */
void twl_trace_thread(lua_State *L, twl_state *state, lua_State *thread) {
  bool interrupted = is_interrupt(L, thread, thread == L ? 1 : 0);
  lua_pushcfunction(L, make_traceback);
  lua_pushlightuserdata(L, thread);
  if (lua_pcall(L, 1, 1, 0) != LUA_OK) {
    interrupted |= is_interrupt(L, L, 0);
    lua_pop(L, 1);
    lua_pushnil(L);
  }
  state->interrupted = interrupted;
}

static int catch_error(lua_State *L) {
  twl_trace_thread(L, twl_own_state(L), L);
  lua_replace(L, lua_upvalueindex(2));
  return 1;
}

void twl_define_catcher(lua_State *L, twl_state *state) {
  lua_pushlightuserdata(L, state);
  lua_pushnil(L);
  lua_pushcclosure(L, catch_error, 2);
  twl_set_shared(L, state, TWL_CATCHER);
}

void twl_take_traceback(lua_State *L, const twl_state *state) {
  twl_push_shared(L, state, TWL_CATCHER);
  lua_getupvalue(L, -1, 2);
  lua_pushnil(L);
  lua_setupvalue(L, -3, 2);
  lua_remove(L, -2);
}

/* ---- Reports ---- */

bool twl_push_handler(lua_State *L, twl_self self) {
  twl_push_lua(L, self.scheduler->state, TWL_LUA_DEFAULT_HANDLER);
  lua_rawgeti(L, self.roots, TWL_HANDLER);
  bool is_default = !lua_toboolean(L, -1) || lua_rawequal(L, -1, -2);
  lua_remove(L, is_default ? -1 : -2);
  return is_default;
}

/* The owner and the key are passed only if there is one. The default handler always gets them, and
 * then the timer's name and the scheduler. */
int twl_push_report(lua_State *L, twl_self self, tw_id id) {
  twl_state *state = self.scheduler->state;
  int error = lua_gettop(L) - TWL_IDENTITY - 1;
  int name = error + 2;
  if (state->interrupted) {
    state->interrupted = false;
    lua_settop(L, error);
    lua_error(L);
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool is_default = twl_push_handler(L, self);
  int handler = lua_gettop(L);
  lua_pushvalue(L, error);
  if (lua_isnil(L, error + 1)) /* Lua calls no message handler for a memory error */
    twl_push_shared(L, state, TWL_NO_TRACEBACK);
  else
    lua_pushvalue(L, error + 1);
  twl_push_integer(L, id);
  bool has_owner = lua_isuserdata(L, name + 2) && twl_push_owner(L, name + 2) > LUA_TNIL;
  lua_settop(L, handler + 4);
  lua_pushvalue(L, name + 1);
  if (!has_owner && lua_isnil(L, -1) && !is_default)
    lua_pop(L, 2);
  if (is_default) {
    lua_pushvalue(L, name);
    lua_rawgeti(L, self.roots, TWL_SELF);
  }
  return lua_gettop(L) - handler + 1;
}

/* Raises the handler's error, which is on top, so that no run takes it for its callback's. */
static int escape(lua_State *L, twl_scheduler *scheduler) {
  twl_call *call = twl_current_call(L, scheduler);
  if (call) {
    call->marks |= TWL_ESCAPES;
    lua_pushvalue(L, -1);
    twl_set_shared(L, scheduler->state, TWL_ESCAPING);
  }
  return lua_error(L);
}

/* escape(scheduler, err) raises an error of the handler's. */
int twl_core_escape(lua_State *L) {
  lua_settop(L, 2);
  return escape(L, lua_touserdata(L, 1));
}

void twl_report(lua_State *L, twl_self self, tw_id id) {
  twl_state *state = self.scheduler->state;
  int count = twl_push_report(L, self, id);
  twl_push_lua(L, state, TWL_LUA_DEFAULT_HANDLER);
  bool may_want_to_block = state->has_guards && !lua_rawequal(L, -1, -1 - count);
  lua_pop(L, 1);
  if (may_want_to_block) {
    twl_push_lua(L, state, TWL_LUA_REPORT_LATER);
    lua_insert(L, -++count);
  }
  if (twl_guarded_call(L, state, count - 1, 0, 0) != LUA_OK)
    escape(L, self.scheduler);
}

void twl_report_nameless(lua_State *L, twl_self self, tw_id id) {
  lua_settop(L, lua_gettop(L) + TWL_IDENTITY);
  self.scheduler->errors++;
  twl_report(L, self, id);
}

/* report(scheduler, err) gives the handler an error of an adapter's, with the id 0. */
int twl_core_report(lua_State *L) {
  lua_settop(L, 2);
  twl_self self = twl_self_of(L, 1, lua_touserdata(L, 1));
  lua_pushvalue(L, 2);
  lua_pushliteral(L, "stack traceback: in the host's adapter");
  twl_report_nameless(L, self, 0);
  return 0;
}

/* write_error(text) writes to stderr, even in a state without the io library. */
int twl_core_write_error(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  (void)fwrite(text, 1, length, stderr);
  return 0;
}
