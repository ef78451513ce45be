#include "errors.h"

#include "arguments.h"
#include "dispatch.h"
#include "store.h"

/* Level 1 is the catcher, so level 2 is what raised. */
static int make_traceback(lua_State *L) {
  luaL_traceback(L, L, NULL, 2);
  return 1;
}

/* The call is protected so that running out of memory here does not replace the error. */
static int catch_error(lua_State *L) {
  lua_pushcfunction(L, make_traceback);
  if (lua_pcall(L, 0, 1, 0) == LUA_OK)
    lua_replace(L, lua_upvalueindex(1));
  lua_settop(L, 1);
  return 1;
}

void twl_push_catcher(lua_State *L) {
  lua_pushnil(L);
  lua_pushcclosure(L, catch_error, 1);
}

void twl_take_traceback(lua_State *L, int anchors) {
  lua_rawgeti(L, anchors, TWL_CATCHER);
  lua_getupvalue(L, -1, 1);
  lua_pushnil(L);
  lua_setupvalue(L, -3, 1);
  lua_remove(L, -2);
}

/* True if it is the default one. */
static bool push_handler(lua_State *L, int anchors) {
  twl_push_shared(L, "default_handler");
  lua_rawgeti(L, anchors, TWL_HANDLER);
  bool is_default = !lua_toboolean(L, -1) || lua_rawequal(L, -1, -2);
  lua_remove(L, is_default ? -1 : -2);
  return is_default;
}

/* The default handler alone gets a fourth argument: the timer's name. */
void twl_report(lua_State *L, twl_self self, const tw_timer *timer) {
  if (lua_isnil(L, -1)) { /* Lua calls no message handler for a memory error */
    lua_pop(L, 1);
    lua_pushliteral(L, "stack traceback: not available");
  }
  bool with_name = push_handler(L, self.anchors) && timer->tag & TWL_NAMED;
  lua_insert(L, -3);
  twl_push_integer(L, timer->id);
  if (with_name)
    lua_rawgeti(L, self.anchors, TWL_CALL_NAME);
  if (lua_pcall(L, 3 + with_name, 0, 0) == LUA_OK)
    return;
  if (self.scheduler->dispatch) {
    self.scheduler->dispatch->escaping = true;
    lua_pushvalue(L, -1);
    lua_rawseti(L, self.anchors, TWL_ESCAPING);
  }
  lua_error(L);
}

static int on_error(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_optional_callable(L, self.first);
  push_handler(L, self.anchors);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.anchors, TWL_HANDLER);
  return 1;
}

const luaL_Reg twl_error_calls[] = {{"on_error", on_error}, {NULL, NULL}};
