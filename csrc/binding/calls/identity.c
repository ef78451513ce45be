/* What is known of a call's timer. A callback often cancels or replaces its own timer, and may fail
 * after that. So a timer that ends during its call leaves its identity in the roots, and a call
 * that may block leaves it in its job. A method in a saved group leaves its arguments too, since a
 * failure keeps them. None of this allocates. */
#include "calls.h"

/* Pushes a timer's stored arguments, and its method if the identity has a name in the place of
 * that. Returns how many values that is, which is 0 unless it is a method in a saved group. */
static int push_kept_values(lua_State *L, int roots, const tw_timer *timer) {
  if (!(timer->tag & TWL_METHOD) || !(timer->tag & (TWL_ARGUMENT_COUNT | TWL_OPTIONS)) ||
      twl_saving_of(timer->group) == TWL_UNSAVED)
    return 0;
  int count = twl_push_arguments(L, roots, timer);
  if (timer->tag & TWL_OPTIONS)
    twl_push_callback(L, roots, timer);
  return count + (timer->tag & TWL_OPTIONS ? 1 : 0);
}

/* ---- Keeping ---- */

/* Pops a running value. The list was made with room for all of them, which a nil does not take
 * away. */
static void set_running_value(lua_State *L, int roots, int position) {
  lua_rawgeti(L, roots, TWL_RUNNING_VALUES);
  lua_insert(L, -2);
  lua_rawseti(L, -2, position);
  lua_pop(L, 1);
}

/* A nil would leave a gap in the roots, so false stands for it. */
static TW_COLD void remember(lua_State *L, int roots, twl_call *call, tw_timer ended) {
  twl_push_identity(L, roots, &ended);
  for (int value = TWL_IDENTITY; value-- > 0;) {
    if (lua_isnil(L, -1))
      lua_pop(L, 1);
    else
      lua_rawseti(L, roots, TWL_RUNNING_IDENTITY + value);
  }
  call->marks |= TWL_REMEMBERED;
  call->remembered = (uint8_t)push_kept_values(L, roots, &ended);
  for (int position = call->remembered; position > 0; position--)
    set_running_value(L, roots, position);
}

TW_HOT void twl_remember_running(lua_State *L, twl_self self, const tw_timer *ended) {
  twl_call *call = self.scheduler->call;
  if (call && call->due.timer.id == ended->id && call->state != TWL_NO_CALL)
    remember(L, self.roots, call, *ended);
}

void twl_forget_running(lua_State *L, int roots, const twl_call *call) {
  for (int value = 0; value < TWL_IDENTITY; value++)
    twl_set_false(L, roots, TWL_RUNNING_IDENTITY + value);
  for (int position = call->remembered; position > 0; position--) {
    lua_pushnil(L);
    set_running_value(L, roots, position);
  }
}

void twl_describe_job(lua_State *L, int roots, int job) {
  twl_call *call = &((twl_job *)lua_touserdata(L, job))->call;
  int values = twl_push_call_values(L, roots, call, job);
  twl_push_call_identity(L, roots, call, job);
  for (int value = TWL_IDENTITY; value-- > 0;)
    twl_set_field(L, job, TWL_IDENTITY_FIELD + value);
  call->marks |= TWL_DESCRIBED;
  call->described = (uint8_t)values;
  while (values-- > 0)
    twl_set_field(L, job, TWL_VALUES_FIELD + values);
}

/* ---- Asking ---- */

void twl_push_call_identity(lua_State *L, int roots, const twl_call *call, int job) {
  tw_timer timer;
  if (tw_find(twl_core(call->scheduler), call->due.timer.id, &timer)) {
    twl_push_identity(L, roots, &timer);
    return;
  }
  for (int value = 0; value < TWL_IDENTITY; value++) {
    if (job && call->marks & TWL_DESCRIBED) {
      twl_get_field(L, job, TWL_IDENTITY_FIELD + value);
    } else if (lua_rawgeti(L, roots, TWL_RUNNING_IDENTITY + value) == LUA_TBOOLEAN ||
               !(call->marks & TWL_REMEMBERED)) {
      lua_pop(L, 1);
      lua_pushnil(L);
    }
  }
}

int twl_push_call_values(lua_State *L, int roots, const twl_call *call, int job) {
  tw_timer timer;
  if (tw_find(twl_core(call->scheduler), call->due.timer.id, &timer))
    return push_kept_values(L, roots, &timer);
  bool is_in_job = job && call->marks & TWL_DESCRIBED;
  int count = is_in_job ? call->described : call->marks & TWL_REMEMBERED ? call->remembered : 0;
  for (int value = 0; value < count; value++) {
    if (is_in_job) {
      twl_get_field(L, job, TWL_VALUES_FIELD + value);
    } else {
      lua_rawgeti(L, roots, TWL_RUNNING_VALUES);
      lua_rawgeti(L, -1, value + 1);
      lua_remove(L, -2);
    }
  }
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
