/* What is known of a call's timer. A callback often cancels or replaces its own timer, and may fail
 * after that. So a timer that ends during its call leaves its identity in a list of the
 * scheduler's, and a call that may block leaves it in its job. A method in a saved group leaves its
 * arguments too, since a failure keeps them. None of this allocates. */
#include "calls.h"

void twl_prepare_keeping(lua_State *L, int roots) {
  if (lua_rawgeti(L, roots, TWL_KEPT_LIST) != LUA_TTABLE) {
    lua_createtable(L, TWL_KEPT_COUNT, 0);
    lua_rawseti(L, roots, TWL_KEPT_LIST);
  }
  lua_pop(L, 1);
}

/* The list was made with room for every position, which a nil does not take away. */
void twl_keep(lua_State *L, int roots, int job, int position) {
  if (job) {
    twl_set_field(L, job, TWL_KEPT_FIELD + position);
    return;
  }
  lua_rawgeti(L, roots, TWL_KEPT_LIST);
  lua_insert(L, -2);
  lua_rawseti(L, -2, position + 1);
  lua_pop(L, 1);
}

void twl_push_kept(lua_State *L, int roots, int job, int position) {
  if (job) {
    twl_get_field(L, job, TWL_KEPT_FIELD + position);
    return;
  }
  lua_rawgeti(L, roots, TWL_KEPT_LIST);
  lua_rawgeti(L, -1, position + 1);
  lua_remove(L, -2);
}

/* As twl_push_call, for a timer whose values are still stored. */
static int push_stored(lua_State *L, int roots, const tw_timer *timer) {
  twl_push_identity(L, roots, timer);
  if (!(timer->tag & TWL_METHOD) || !(timer->tag & (TWL_ARGUMENT_COUNT | TWL_OPTIONS)) ||
      twl_saving_of(timer->group) == TWL_UNSAVED)
    return TWL_IDENTITY;
  twl_push_callback(L, roots, timer);
  return TWL_IDENTITY + 1 + twl_push_arguments(L, roots, timer);
}

/* A timer that sets itself again comes here at every call, so this fetches the list only once. */
static TW_COLD void remember(lua_State *L, int roots, twl_call *call, tw_timer ended) {
  lua_rawgeti(L, roots, TWL_KEPT_LIST);
  call->remembered = (uint8_t)push_stored(L, roots, &ended);
  call->marks |= TWL_REMEMBERED;
  for (int count = call->remembered; count > 0; count--)
    lua_rawseti(L, -1 - count, count);
  lua_pop(L, 1);
}

TW_HOT void twl_remember_running(lua_State *L, twl_self self, const tw_timer *ended) {
  twl_call *call = self.scheduler->call;
  if (call && call->due.timer.id == ended->id && call->state != TWL_NO_CALL)
    remember(L, self.roots, call, *ended);
}

void twl_forget_running(lua_State *L, int roots, const twl_call *call) {
  lua_rawgeti(L, roots, TWL_KEPT_LIST);
  for (int count = call->remembered; count > 0; count--) {
    lua_pushnil(L);
    lua_rawseti(L, -2, count);
  }
  lua_pop(L, 1);
}

void twl_describe_job(lua_State *L, int roots, int job) {
  twl_call *call = &((twl_job *)lua_touserdata(L, job))->call;
  call->described = (uint8_t)twl_push_call(L, roots, call, job);
  call->marks |= TWL_DESCRIBED;
  for (int position = call->described; position-- > 0;)
    twl_keep(L, roots, job, position);
}

int twl_push_call(lua_State *L, int roots, const twl_call *call, int job) {
  tw_timer timer;
  if (tw_find(twl_core(call->scheduler), call->due.timer.id, &timer))
    return push_stored(L, roots, &timer);
  job = call->marks & TWL_DESCRIBED ? job : 0;
  int count = job ? call->described : call->marks & TWL_REMEMBERED ? call->remembered : 0;
  for (int position = 0; position < count; position++)
    twl_push_kept(L, roots, job, position);
  for (; count < TWL_IDENTITY; count++)
    lua_pushnil(L);
  return count;
}

void twl_name_to_text(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING)
    return;
  lua_Debug source;
  lua_pushvalue(L, index);
  if (!twl_find_function(L)) {
    lua_pop(L, 1);
    lua_pushliteral(L, "?");
  } else if (lua_getinfo(L, ">S", &source) && source.linedefined < 0) {
    lua_pushstring(L, source.short_src);
  } else {
    lua_pushfstring(L, "%s:%d", source.short_src, source.linedefined);
  }
  lua_replace(L, index);
}
