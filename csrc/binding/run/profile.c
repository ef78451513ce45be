/* The profile: how long each call takes, and which function it runs. A callback may end its timer
 * or replace its own method, so the function is kept from the start of the call. timer/rows.lua
 * adds the calls up. */
#include "run.h"

/* A frame begins with its job, if it has one. */
void twl_keep_timed(lua_State *L) {
  twl_keep(L, TWL_FRAME_ROOTS, !lua_islightuserdata(L, 1), TWL_KEPT_TIMED);
}

void twl_start_timing(lua_State *L, twl_call *call) {
  if (call->due.timer.tag & TWL_METHOD)
    lua_pushnil(L);
  else
    twl_push_callback(L, TWL_FRAME_ROOTS, &call->due.timer);
  twl_keep_timed(L);
  call->marks |= TWL_PROFILED;
  call->timed_from = tw_system_monotonic();
}

TW_COLD void twl_profile_call(lua_State *L, twl_call *call, int job) {
  if (!(call->marks & TWL_PROFILED))
    return;
  tw_time spent = call->timed_from == TW_NEVER ? 0 : tw_system_monotonic() - call->timed_from;
  call->marks &= ~(unsigned)TWL_PROFILED;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_rawgeti(L, TWL_FRAME_ROOTS, TWL_PROFILE);
  lua_pop(L, twl_push_call(L, TWL_FRAME_ROOTS, call, job) - 1);
  twl_push_kept(L, TWL_FRAME_ROOTS, job, TWL_KEPT_TIMED);
  lua_pushnil(L);
  twl_keep_timed(L);
  twl_name_to_text(L, lua_gettop(L) - 1);
  twl_name_to_text(L, lua_gettop(L));
  twl_push_ms(L, spent);
  twl_call_lua(L, TWL_LUA_PROFILE_CALL, 4, 0);
}
