/* What a saved group may hold. copying.c decides that for arguments. timer/saving/losses.lua
 * decides it for all else, and words each refusal. */
#include "saving.h"

/* Raises if that kind is refused; or if the arguments are, for the reason at `problem` unless that
 * is 0. It blames the call's argument at `blamed`, unless that is 0. */
static void ask_admission(lua_State *L, const char *kind, int problem, int blamed) {
  lua_pushvalue(L, 1);
  lua_pushstring(L, kind);
  twl_ask_lua(L, TWL_LUA_ADMIT, problem ? 2 + twl_push_copies(L, problem, problem) : 2, 0, blamed);
}

void twl_check_keeping(lua_State *L, twl_self self, const char *kind) {
  twl_check_change(L, self.scheduler, self.group);
  if (kind && self.group && twl_saving_of(self.group) != TWL_UNSAVED)
    ask_admission(L, kind, 0, 0);
}

static TW_COLD void admit_timer(lua_State *L, twl_saving saving, int callback, int first,
                                int last) {
  if (lua_type(L, callback) != LUA_TSTRING)
    ask_admission(L, "function", 0, callback);
  int position = twl_copy_arguments(L, first, last, false);
  if (position || saving == TWL_LEFT_OUT)
    ask_admission(L, "method", position ? lua_gettop(L) : 0, position ? first + position - 1 : 0);
}

TW_HOT void twl_check_addition(lua_State *L, twl_self self, const twl_request *request, int first,
                               int last) {
  twl_check_change(L, self.scheduler, self.group);
  twl_saving saving = self.group ? twl_saving_of(self.group) : TWL_UNSAVED;
  if (saving != TWL_UNSAVED && !(saving == TWL_SAVED && request->options.tag & TWL_METHOD &&
                                 twl_needs_no_copy(L, first, last)))
    admit_timer(L, saving, request->values.callback, first, last);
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
