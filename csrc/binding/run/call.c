/* The steps of one call: starting it, suspending it, taking its error, and ending it. */
#include "run.h"

static TW_COLD void refresh_frame(lua_State *L, twl_call *call) {
  call->common = call->scheduler->common;
  lua_rawgeti(L, TWL_FRAME_ROOTS, TWL_COMMON_PAGE);
  lua_replace(L, TWL_FRAME_COMMON);
}

static TW_HOT int push_call(lua_State *L, twl_call *call) {
  unsigned tag = call->due.timer.tag;
  if (tag & TWL_CRON)
    return twl_call_cron(L, call);
  twl_open_frame(L, &call->due.timer);
  return tag & TWL_TASK_TIMER ? twl_call_task(L, call) : twl_push_callback_call(L, call);
}

static TW_COLD int push_timed_call(lua_State *L, twl_call *call) {
  twl_start_timing(L, call);
  int count = push_call(L, call);
  if (call->due.timer.tag & TWL_METHOD && count > 0) {
    lua_pushvalue(L, -count);
    twl_keep_timed(L);
  }
  return count;
}

TW_HOT int twl_start_call(lua_State *L, twl_call *call) {
  if (call->common != call->scheduler->common)
    refresh_frame(L, call);
  call->count++;
  call->state = TWL_IN_CALLBACK;
  call->changes = call->scheduler->changes;
  return call->scheduler->profiling ? push_timed_call(L, call) : push_call(L, call);
}

void twl_suspend_call(twl_call *call) {
  if (call->state == TWL_NO_CALL || call->marks & TWL_SUSPENDED)
    return;
  twl_due_date(call);
  tw_suspend(twl_core(call->scheduler));
  call->marks |= TWL_SUSPENDED;
}

bool twl_fail_call(lua_State *L, twl_call *call) {
  twl_state *state = call->scheduler->state;
  twl_push_shared(L, state, TWL_ESCAPING);
  bool escapes = call->marks & TWL_ESCAPES && lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  bool is_callbacks = call->state == TWL_IN_CALLBACK && !escapes && !state->interrupted;
  state->interrupted = false;
  if (is_callbacks) {
    call->state = TWL_FAILED;
    call->scheduler->errors++;
  }
  return is_callbacks;
}

/* For the `count` values of twl_push_call, which lie above the error and its traceback.
 * timer/saving/failures.lua was loaded when the group was saved. If it has no memory, the failure
 * must still be reported. */
static void keep_failure(lua_State *L, twl_call *call, int count) {
  unsigned tag = call->due.timer.tag;
  int last = lua_gettop(L);
  twl_group *object = lua_touserdata(L, last - count + TWL_IDENTITY);
  bool went_before_first_save = count == TWL_IDENTITY && tag & (TWL_ARGUMENT_COUNT | TWL_OPTIONS);
  if (!(tag & TWL_METHOD) || !object || went_before_first_save ||
      twl_saving_of(twl_core_group(object)) == TWL_UNSAVED || !lua_checkstack(L, 2 * LUA_MINSTACK))
    return;
  twl_push_lua(L, call->scheduler->state, TWL_LUA_KEEP_FAILURE);
  twl_push_date(L, twl_due_date(call));
  lua_pushboolean(L, (tag & TWL_PACKED) != 0);
  twl_guarded_call(L, call->scheduler->state, 2 + twl_push_copies(L, last - count - 1, last), 0, 0);
  lua_settop(L, last);
}

void twl_prepare_report(lua_State *L, twl_call *call, int job) {
  call->state = TWL_RETURNED;
  int count = twl_push_call(L, TWL_FRAME_ROOTS, call, job);
  keep_failure(L, call, count);
  lua_pop(L, count - TWL_IDENTITY);
  twl_profile_call(L, call, job);
  call->state = TWL_IN_HANDLER;
}

static TW_COLD void forget_marks(lua_State *L, int roots, twl_call *call) {
  if (call->marks & TWL_REMEMBERED)
    twl_forget_running(L, roots, call);
  if (call->marks & TWL_ESCAPES)
    twl_clear_shared(L, call->scheduler->state, TWL_ESCAPING);
  call->marks = 0;
}

static TW_HOT void end_and_release(lua_State *L, int roots, twl_call *call) {
  tw_scheduler *core = twl_core(call->scheduler);
  tw_timer ended;
  if (call->state == TWL_NO_CALL)
    return;
  call->state = TWL_NO_CALL;
  if (call->marks & TWL_SUSPENDED ? tw_complete(core, call->due.timer.id, &ended)
                                  : tw_finish(core, &ended))
    twl_release(L, (twl_self){.scheduler = call->scheduler, .roots = roots}, &ended);
  if (call->marks)
    forget_marks(L, roots, call);
}

TW_COLD void twl_end_call(lua_State *L, int roots, twl_call *call) {
  end_and_release(L, roots, call);
}

TW_HOT void twl_finish_call(lua_State *L, twl_call *call, int job) {
  if (call->marks & TWL_PROFILED) {
    call->state = TWL_RETURNED;
    twl_profile_call(L, call, job);
  }
  end_and_release(L, TWL_FRAME_ROOTS, call);
}

int twl_return_next_call(lua_State *L, twl_call_starter *start_next) {
  twl_job *job = lua_touserdata(L, 1);
  twl_call *call = &job->call;
  twl_get_field(L, 1, TWL_ROOTS_FIELD);
  if (call->state == TWL_FAILED) {
    twl_take_field(L, TWL_ERROR_FIELD);
    twl_take_field(L, TWL_TRACEBACK_FIELD);
    twl_prepare_report(L, call, 1);
    return twl_push_report(L, (twl_self){.scheduler = call->scheduler, .roots = TWL_FRAME_ROOTS},
                           call->due.timer.id);
  }
  lua_rawgeti(L, TWL_FRAME_ROOTS, TWL_COMMON_PAGE);
  for (;; lua_settop(L, TWL_FRAME_COMMON)) {
    twl_finish_call(L, call, 1);
    call->started = tw_system_monotonic();
    int count = start_next(L, job);
    if (count != 0)
      return count > 0 ? count : 0;
  }
}
