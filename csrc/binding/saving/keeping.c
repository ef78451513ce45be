/* What a saved group may hold. timer/saving/losses.lua decides that, and words each refusal. This
 * file asks it about everything but the usual timer: a method, with arguments that need no copy. */
#include <float.h>

#include "saving.h"

/* The most arguments of this length, even in hexadecimal, are within the limit of bytes. */
enum { SHORT_STRING = 8192 };

/* Takes the packed arguments, or nil, from the top of the stack, and leaves their copy there. A
 * refusal blames the call's argument at `callback`, or the one that it names from `first` on. */
static void ask_admission(lua_State *L, twl_self self, const char *kind, int callback, int first) {
  lua_pushvalue(L, 1);
  lua_pushstring(L, kind);
  lua_pushvalue(L, -3);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_ADMIT, 3, 3);
  const char *reason = lua_tostring(L, -2);
  int position = (int)lua_tointeger(L, -1);
  if (reason && (position || callback))
    luaL_argerror(L, position ? first + position - 1 : callback, reason);
  if (reason)
    luaL_error(L, "%s", reason);
  lua_pop(L, 2);
  lua_remove(L, -2);
}

void twl_check_keeping(lua_State *L, twl_self self, const char *kind) {
  twl_check_change(L, self.scheduler, self.group);
  if (!self.group || twl_saving_of(self.group) == TWL_UNSAVED)
    return;
  lua_pushnil(L);
  ask_admission(L, self, kind, 0, 0);
  lua_pop(L, 1);
}

static TW_HOT bool is_simple(lua_State *L, int index) {
#if LUA_VERSION_NUM >= 503
  if (lua_isinteger(L, index))
    return true;
#endif
  int type = lua_type(L, index);
  if (type == LUA_TSTRING)
    return lua_rawlen(L, index) <= SHORT_STRING;
  double number = type == LUA_TNUMBER ? lua_tonumber(L, index) : 0;
  return type == LUA_TNUMBER ? number <= DBL_MAX && number >= -DBL_MAX : type <= LUA_TBOOLEAN;
}

/* Too many arguments are left for twl_take_arguments to refuse. */
static TW_COLD void admit_timer(lua_State *L, twl_scheduler *scheduler, int callback, int first,
                                int last) {
  int top = lua_gettop(L);
  int count = last < first ? 0 : last - first + 1;
  if (count > TWL_MAX_ARGUMENTS)
    return;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  twl_pack(L, first, count);
  bool is_method = lua_type(L, callback) == LUA_TSTRING;
  ask_admission(L, (twl_self){.scheduler = scheduler}, is_method ? "method" : "function",
                is_method ? 0 : callback, first);
  for (int position = 0; position < count; position++) {
    lua_rawgeti(L, top + 1, position + 2);
    lua_replace(L, first + position);
  }
  lua_settop(L, top);
}

TW_HOT void twl_check_addition(lua_State *L, twl_self self, const twl_request *request, int first,
                               int last) {
  if (!self.group)
    return;
  twl_check_change(L, self.scheduler, self.group);
  twl_saving saving = twl_saving_of(self.group);
  if (saving == TWL_UNSAVED)
    return;
  int simple = first;
  while (simple <= last && is_simple(L, simple))
    simple++;
  if (simple <= last || saving == TWL_LEFT_OUT || !(request->options.tag & TWL_METHOD))
    admit_timer(L, self.scheduler, request->values.callback, first, last);
}

/* set_arguments(group, id, packed): gives a timer of that scheduler copies in the place of its
 * arguments. Never allocates. */
int twl_core_set_arguments(lua_State *L) {
  enum { PACKED = 3 };
  twl_self self = twl_self_of(L, 1, ((twl_group *)lua_touserdata(L, 1))->scheduler);
  tw_timer timer;
  if (!tw_find(twl_core(self.scheduler), twl_check_id(L, 2), &timer) || !(timer.tag & TWL_METHOD))
    return 0;
  for (int position = 0; position < (timer.tag & TWL_ARGUMENT_COUNT); position++) {
    if (timer.tag & TWL_PACKED)
      lua_pushvalue(L, PACKED);
    else
      lua_rawgeti(L, PACKED, position + 2);
    twl_store_argument(L, self, &timer, position);
  }
  return 0;
}
