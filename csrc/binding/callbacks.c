/* The two plain kinds of timer. One calls a function. The other has the name of a method, and calls
 * methods[name](owner, ...) with its group's methods and owner, as they are at each call. */
#include "binding.h"

enum { MAX_INDEX_CHAIN = 32 };

TW_HOT int twl_call_function(lua_State *L, twl_frame *frame) {
  twl_frame_callback(L, frame);
  return 1 + twl_frame_arguments(L, frame);
}

static int index_value(lua_State *L) {
  lua_gettable(L, 1);
  return 1;
}

/* True if looking up the name on top of the stack, in the value below it, runs no function. */
static bool is_found_in_tables(lua_State *L) {
  int name = lua_gettop(L);
  bool plain = false;
  lua_pushvalue(L, name - 1);
  for (int depth = 0; !plain && depth < MAX_INDEX_CHAIN && lua_istable(L, -1); depth++) {
    lua_pushvalue(L, name);
    plain = lua_rawget(L, -2) != LUA_TNIL || !luaL_getmetafield(L, -2, "__index");
    lua_replace(L, name + 1);
    lua_settop(L, name + 1);
  }
  lua_settop(L, name);
  return plain;
}

static TW_COLD int look_up_guarded(lua_State *L, twl_world *world) {
  if (is_found_in_tables(L))
    return lua_gettable(L, -2);
  lua_pushcfunction(L, index_value);
  lua_pushvalue(L, -3);
  lua_pushvalue(L, -3);
  if (twl_guarded_call(L, world, 2, 1, 0) != LUA_OK)
    lua_error(L);
  lua_replace(L, -2);
  return lua_type(L, -1);
}

static TW_COLD bool top_is_callable(lua_State *L) {
  lua_pushvalue(L, -1);
  bool callable = twl_find_function(L);
  lua_pop(L, 1);
  return callable;
}

/* Replaces the name on top of the stack by that member of the value below. True if callable. */
static TW_HOT bool look_up(lua_State *L, twl_world *world) {
  int type = world->has_guards ? look_up_guarded(L, world) : lua_gettable(L, -2);
  return type == LUA_TFUNCTION || top_is_callable(L);
}

/* A group's methods are nil unless it has an owner and they can be indexed. */
TW_HOT bool twl_has_method(lua_State *L, twl_world *world, int name) {
  if (twl_get_field(L, 1, TWL_METHODS_FIELD) <= LUA_TNIL)
    return false;
  lua_pushvalue(L, name);
  return look_up(L, world);
}

static TW_COLD void refuse_method(lua_State *L, twl_value value) {
  const char *name = twl_push_quote(L, value.index);
  bool has_owner = twl_get_field(L, 1, TWL_OWNER_FIELD) > LUA_TNIL;
  twl_refuse(L, value,
             lua_pushfstring(L,
                             has_owner ? "the group's owner has no method '%s'"
                                       : "function or callable value expected, got string; to call "
                                         "the method '%s', give the group an owner: group(owner)",
                             name));
}

unsigned twl_check_callback(lua_State *L, twl_self self, twl_value value) {
  if (!self.group || lua_type(L, value.index) != LUA_TSTRING) {
    twl_check_callable(L, value);
    return TWL_FUNCTION;
  }
  int top = lua_gettop(L);
  twl_check_name(L, value);
  if (!twl_has_method(L, self.scheduler->world, value.index))
    refuse_method(L, value);
  lua_settop(L, top);
  return TWL_METHOD;
}

/* An `__index` may cancel this very timer, which then makes no call. */
TW_HOT int twl_call_method(lua_State *L, twl_frame *frame) {
  twl_push_group(L, frame->anchors, frame->call->timer.group);
  int group = frame->pages + twl_frame_pages(frame) + 2;
  twl_get_field(L, group, TWL_METHODS_FIELD);
  twl_frame_callback(L, frame);
  bool found = look_up(L, frame->scheduler->world);
  if (frame->scheduler->run->is_cancelled)
    return 0;
  if (!found) {
    twl_frame_callback(L, frame);
    luaL_error(L, "the group's owner no longer has a method '%s'", twl_push_quote(L, -1));
  }
  twl_get_field(L, group, TWL_OWNER_FIELD);
  return 2 + twl_frame_arguments(L, frame);
}

static int call_function(lua_State *L, twl_frame *frame) { return twl_call_function(L, frame); }

static int call_method(lua_State *L, twl_frame *frame) { return twl_call_method(L, frame); }

const twl_kind twl_function_kind = {.call = call_function};
const twl_kind twl_method_kind = {.call = call_method};
