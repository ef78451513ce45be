/* What a saved group may hold. timer/saving/losses.lua decides that, and words each refusal. This
 * file spares it the question about a method whose arguments are plainly fine. */
#include "saving.h"

void twl_check_keeping(lua_State *L, twl_self self, const char *kind) {
  twl_check_change(L, self.scheduler, self.group);
  if (kind && self.group && twl_saving_of(self.group) != TWL_UNSAVED) {
    lua_pushvalue(L, 1);
    lua_pushstring(L, kind);
    twl_ask_lua(L, TWL_LUA_ADMIT, 2, 0, 0);
  }
}

static TW_HOT bool are_plainly_fine(lua_State *L, int first, int last) {
  for (int index = first; index <= last; index++) {
    int type = lua_type(L, index);
    if (type == LUA_TNUMBER   ? !twl_is_finite(L, index)
        : type == LUA_TSTRING ? lua_rawlen(L, index) > TWL_MAX_NAME
                              : type > LUA_TBOOLEAN)
      return false;
  }
  return true;
}

static TW_COLD void admit_timer(lua_State *L, int callback, int first, int last) {
  lua_pushvalue(L, 1);
  lua_pushvalue(L, callback);
  twl_pack(L, first, last < first ? 0 : last - first + 1);
  lua_pushinteger(L, first);
  twl_ask_lua(L, TWL_LUA_ADMIT_TIMER, 4, 1, callback);
  for (int index = first; index <= last; lua_replace(L, index++))
    lua_rawgeti(L, -1, index - first + 2);
  lua_pop(L, 1);
}

TW_HOT void twl_check_addition(lua_State *L, twl_self self, const twl_request *request, int first,
                               int last) {
  twl_check_change(L, self.scheduler, self.group);
  twl_saving saving = self.group ? twl_saving_of(self.group) : TWL_UNSAVED;
  if (saving != TWL_UNSAVED && !(saving == TWL_SAVED && request->options.tag & TWL_METHOD &&
                                 are_plainly_fine(L, first, last)))
    admit_timer(L, request->values.callback, first, last);
}

/* is_plain(table): true unless it has a metatable with more than strings. JSON libraries mark their
 * tables by one with only strings, which gives no behaviour. Lua cannot see a protected one. */
int twl_core_is_plain(lua_State *L) {
  bool has_only_strings = true;
  if (lua_getmetatable(L, 1))
    for (lua_pushnil(L); has_only_strings && lua_next(L, -2); lua_pop(L, 1))
      has_only_strings = lua_type(L, -1) == LUA_TSTRING;
  lua_pushboolean(L, has_only_strings);
  return 1;
}

/* set_arguments(group, id, packed): gives a timer of that scheduler copies in the place of its
 * arguments. The caller's own timer keeps its tables, which its callback may yet change. Never
 * allocates. */
int twl_core_set_arguments(lua_State *L) {
  enum { PACKED = 3 };
  twl_self self = twl_self_of_group(L, 1);
  const twl_call *call = twl_current_call(L, self.scheduler);
  tw_timer timer;
  if (!tw_find(twl_core(self.scheduler), twl_check_id(L, 2), &timer) || !(timer.tag & TWL_METHOD) ||
      (call && call->due.timer.id == timer.id))
    return 0;
  for (int position = 0; position < (timer.tag & TWL_ARGUMENT_COUNT); position++) {
    if (timer.tag & TWL_PACKED)
      lua_pushvalue(L, PACKED);
    else
      lua_rawgeti(L, PACKED, position + 2);
    twl_store_later(L, self, &timer, (timer.tag & TWL_OWN_CALLBACK) + (unsigned)position);
  }
  return 0;
}
