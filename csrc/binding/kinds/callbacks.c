/* The two plain kinds of timer. One calls a function. The other has the name of a method, and calls
 * methods[name](owner, ...) with its group's methods and owner, as they are at each call. */
#include "kinds.h"

enum { MAX_INDEX_CHAIN = 32 };

static int index_value(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

/* Replaces the name on top of the stack by that member of the value below it, if tables alone lead
 * there, and returns its type. Otherwise returns LUA_TNONE. */
static int look_up_in_tables(lua_State *L) {
  int name = lua_gettop(L);
  int holder = name - 1;
  for (int depth = 0; depth < MAX_INDEX_CHAIN && lua_istable(L, holder); depth++) {
    lua_pushvalue(L, name);
    int type = lua_rawget(L, holder);
    if (type != LUA_TNIL || !luaL_getmetafield(L, holder, "__index")) {
      lua_copy(L, -1, name);
      lua_settop(L, name);
      return type;
    }
    holder = name + 1;
    lua_copy(L, -1, holder);
    lua_settop(L, holder);
  }
  lua_settop(L, name);
  return LUA_TNONE;
}

/* An `__index` function might block, which it cannot do here. */
static TW_COLD int look_up_guarded(lua_State *L, twl_state *state) {
  int type = look_up_in_tables(L);
  if (type != LUA_TNONE)
    return type;
  lua_pushcfunction(L, index_value);
  lua_pushvalue(L, -3);
  lua_pushvalue(L, -3);
  if (twl_guarded_call(L, state, 2, 1, 0) != LUA_OK)
    lua_error(L);
  lua_replace(L, -2);
  return lua_type(L, -1);
}

/* Replaces the name on top of the stack by that member of the value below. True if callable. */
static TW_HOT bool look_up(lua_State *L, twl_state *state) {
  int type = state->has_guards ? look_up_guarded(L, state) : lua_gettable(L, -2);
  return type == LUA_TFUNCTION || twl_is_callable(L, -1);
}

/* A group's methods are nil unless it has an owner and they can be indexed. */
static TW_HOT bool has_method(lua_State *L, twl_state *state, tw_group *group, int name) {
  if (!twl_push_methods(L, 1, group))
    return false;
  lua_pushvalue(L, name);
  return look_up(L, state);
}

/* has_method(group, name) */
int twl_core_has_method(lua_State *L) {
  lua_pushboolean(L, has_method(L, twl_own_state(L), twl_core_group(lua_touserdata(L, 1)), 2));
  return 1;
}

static TW_COLD void refuse_method(lua_State *L, int index) {
  twl_check_name(L, twl_argument(index));
  const char *name = twl_push_quote(L, index);
  luaL_argerror(L, index,
                lua_pushfstring(L,
                                twl_push_owner(L, 1) > LUA_TNIL
                                    ? "the group's owner has no method %s"
                                    : "function or callable value expected, got string; to call "
                                      "the method %s, give the group an owner: group(owner)",
                                name));
}

TW_HOT void twl_take_callback(lua_State *L, twl_self self, twl_request *request, int index) {
  int type = lua_type(L, index);
  request->values.callback = index;
  if (type == LUA_TFUNCTION) {
    request->callback = twl_fingerprint_function(lua_topointer(L, index));
  } else if (type == LUA_TSTRING && self.group) {
    size_t length;
    const char *name = lua_tolstring(L, index, &length);
    if (length > TWL_MAX_NAME)
      refuse_method(L, index);
    request->callback = twl_fingerprint_text(name, length);
    request->options.tag |= TWL_METHOD;
    if (!has_method(L, self.scheduler->state, self.group, index))
      refuse_method(L, index);
  } else {
    twl_check_callable(L, index);
  }
}

/* An `__index` may cancel this very timer, which then makes no call, or move its values. */
static TW_COLD bool reopen_frame(lua_State *L, twl_call *call) {
  tw_timer timer;
  if (!tw_find(twl_core(call->scheduler), call->due.timer.id, &timer))
    return false;
  if (call->due.timer.tag & TWL_VALUES) {
    twl_open_frame(L, &timer);
    lua_replace(L, TWL_FRAME_PAGE);
  }
  return true;
}

static TW_HOT bool push_method_and_owner(lua_State *L, twl_call *call) {
  const tw_timer *timer = &call->due.timer;
  twl_push_group(L, TWL_FRAME_ROOTS, timer->group);
  int object = TWL_FRAME_PAGE + (timer->tag & TWL_VALUES ? 2 : 1);
  bool was_wide = twl_is_wide(timer->group);
  twl_push_methods(L, object, timer->group);
  twl_frame_callback(L, timer);
  bool found = look_up(L, call->scheduler->state);
  if (call->changes != call->scheduler->changes && !reopen_frame(L, call))
    return false;
  if (!found) {
    twl_frame_callback(L, timer);
    luaL_error(L, "the group's owner no longer has a method %s", twl_push_quote(L, -1));
  }
  twl_push_owner_of_method(L, object, timer->group, was_wide);
  if (tw_is_large(twl_core(call->scheduler)))
    twl_hint_owner(L, object, timer->group);
  return true;
}

TW_HOT int twl_push_callback_call(lua_State *L, twl_call *call) {
  const tw_timer *timer = &call->due.timer;
  bool is_method = timer->tag & TWL_METHOD;
  if (!is_method)
    twl_frame_callback(L, timer);
  else if (!push_method_and_owner(L, call))
    return 0;
  return 1 + is_method + twl_frame_arguments(L, timer);
}
