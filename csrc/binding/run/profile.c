/* The profile: how long each call takes, and which function it runs. A callback may end its timer
 * or replace its own method, so the function is kept from the start of the call: in the call's job,
 * or if there is none, in the roots. timer/rows.lua adds the calls up. */
#include "run.h"

/* It loads and reserves now what a call would otherwise have to. */
void twl_start_profile(lua_State *L, twl_self self) {
  twl_push_lua(L, self.scheduler->state, TWL_LUA_PROFILE_CALL);
  lua_rawgeti(L, self.roots, TWL_TIMED_FUNCTION);
  if (lua_isnil(L, -1))
    twl_set_false(L, self.roots, TWL_TIMED_FUNCTION);
  lua_newtable(L);
  lua_rawseti(L, self.roots, TWL_PROFILE);
  lua_pop(L, 2);
}

/* Pops the function. A frame begins with its job, if it has one. */
static void keep_function(lua_State *L) {
  if (lua_islightuserdata(L, 1))
    lua_rawseti(L, TWL_FRAME_ROOTS, TWL_TIMED_FUNCTION);
  else
    twl_set_field(L, 1, TWL_TIMED_FIELD);
}

static void take_function(lua_State *L) {
  if (lua_islightuserdata(L, 1))
    lua_rawgeti(L, TWL_FRAME_ROOTS, TWL_TIMED_FUNCTION);
  else
    twl_get_field(L, 1, TWL_TIMED_FIELD);
  lua_pushboolean(L, false);
  keep_function(L);
}

void twl_start_timing(lua_State *L, twl_call *call) {
  if (call->due.timer.tag & TWL_METHOD)
    lua_pushboolean(L, false);
  else
    twl_push_callback(L, TWL_FRAME_ROOTS, &call->due.timer);
  keep_function(L);
  call->marks |= TWL_PROFILED;
  call->timed_from = tw_system_monotonic();
}

void twl_note_timed_method(lua_State *L, int index) {
  lua_pushvalue(L, index);
  keep_function(L);
}

TW_COLD void twl_profile_call(lua_State *L, twl_call *call, int job) {
  if (!(call->marks & TWL_PROFILED))
    return;
  tw_time spent = call->timed_from == TW_NEVER ? 0 : tw_system_monotonic() - call->timed_from;
  call->marks &= ~(unsigned)TWL_PROFILED;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_rawgeti(L, TWL_FRAME_ROOTS, TWL_PROFILE);
  twl_push_call_identity(L, TWL_FRAME_ROOTS, call, job);
  lua_pop(L, TWL_IDENTITY - 1);
  take_function(L);
  twl_name_to_text(L, lua_gettop(L) - 1);
  twl_name_to_text(L, lua_gettop(L));
  twl_push_ms(L, spent);
  twl_call_lua(L, TWL_LUA_PROFILE_CALL, 4, 0);
}
