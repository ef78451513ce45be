#include "dispatch.h"

#include "../core/round.h"
#include "calendar.h"
#include "errors.h"
#include "profile.h"
#include "store.h"
#include "wakeup.h"

/* The stack of the protected call. */
enum { ANCHORS = 1, DISPATCH, COMMON, ERROR };

/* Moves a frozen clock to the next whole millisecond that needs a round. False at the end. */
static bool step_clock(twl_dispatch *dispatch) {
  twl_clock *clock = &dispatch->scheduler->clock;
  tw_time now = twl_clock_read(clock);
  tw_time first = (now / TW_MILLISECOND + 1) * TW_MILLISECOND;
  tw_time last = (now + dispatch->left) / TW_MILLISECOND * TW_MILLISECOND;
  if (first > last) {
    twl_clock_skip(clock, dispatch->left);
    dispatch->left = 0;
    return !dispatch->begun;
  }
  tw_time due = tw_next_due(twl_core(dispatch->scheduler));
  tw_time step = (due < first ? first : due > last ? last : due) - now;
  twl_clock_skip(clock, step);
  dispatch->left -= step;
  return true;
}

static bool begin_round(lua_State *L, twl_dispatch *dispatch) {
  if (dispatch->advancing ? !step_clock(dispatch) : dispatch->begun)
    return false;
  twl_scheduler *scheduler = dispatch->scheduler;
  tw_time now = twl_read_clock_and_date(scheduler);
  twl_follow_step(L, (twl_self){.scheduler = scheduler, .anchors = ANCHORS});
  tw_status status = tw_begin(twl_core(scheduler), now);
  if (status != TW_OK)
    twl_raise(L, status);
  dispatch->begun = dispatch->in_round = true;
  return true;
}

TW_HOT void end_call(lua_State *L, int anchors, twl_dispatch *dispatch) {
  tw_timer ended;
  dispatch->call.timer.id = 0;
  if (tw_finish_inline(twl_core(dispatch->scheduler), &ended))
    twl_store_release(L, (twl_self){.scheduler = dispatch->scheduler, .anchors = anchors}, &ended);
}

static int push_extras(lua_State *L, const tw_timer *timer) {
  if (timer->tag & TWL_NAMED) {
    twl_store_get(L, ANCHORS, timer->slot, TWL_NAME);
    lua_rawseti(L, ANCHORS, TWL_CALL_NAME);
  }
  return twl_store_push_arguments(L, ANCHORS, timer);
}

TW_HOT void make_call(lua_State *L, twl_dispatch *dispatch) {
  const tw_timer *timer = &dispatch->call.timer;
  dispatch->calls++;
  dispatch->in_callback = true;
  if (timer->tag & TWL_OWN_CALLBACK)
    twl_store_get(L, ANCHORS, timer->slot, TWL_CALLBACK);
  else
    twl_page_get(L, COMMON, (int)twl_cell_in(timer->tag) + 1);
  lua_call(L, timer->tag & TWL_EXTRAS ? push_extras(L, timer) : 0, 0);
  dispatch->in_callback = false;
}

static void stop_timing(lua_State *L, twl_dispatch *dispatch) {
  tw_time started = dispatch->timed_from;
  dispatch->timed_from = 0;
  twl_profile_stop(L, ANCHORS, started);
}

static void make_timed_call(lua_State *L, twl_dispatch *dispatch) {
  dispatch->timed_from = twl_profile_start(L, ANCHORS, &dispatch->call.timer);
  make_call(L, dispatch);
  stop_timing(L, dispatch);
}

static bool budget_is_spent(const twl_dispatch *dispatch) {
  return dispatch->calls > 0 &&
         (dispatch->calls >= dispatch->most_calls ||
          (dispatch->real_end != TW_NEVER && tw_system_monotonic() >= dispatch->real_end));
}

static void finish_round(lua_State *L, twl_dispatch *dispatch) {
  twl_scheduler *scheduler = dispatch->scheduler;
  while (!(dispatch->has_budget && budget_is_spent(dispatch))) {
    tw_status status = tw_next_inline(twl_core(scheduler), &dispatch->call);
    if (status == TW_NONE)
      return;
    if (status != TW_OK)
      twl_raise(L, status);
    if (scheduler->profiling)
      make_timed_call(L, dispatch);
    else
      make_call(L, dispatch);
    end_call(L, ANCHORS, dispatch);
  }
  tw_peek(twl_core(scheduler)); /* so that next_due is 0 only if something is left */
}

static void report_failure(lua_State *L, twl_dispatch *dispatch) {
  dispatch->scheduler->errors++;
  twl_take_traceback(L, ANCHORS);
  if (dispatch->timed_from)
    stop_timing(L, dispatch);
  twl_self self = {.scheduler = dispatch->scheduler, .anchors = ANCHORS};
  twl_report(L, self, &dispatch->call.timer);
  end_call(L, ANCHORS, dispatch);
}

static int proceed(lua_State *L) {
  twl_dispatch *dispatch = lua_touserdata(L, DISPATCH);
  if (dispatch->call.timer.id)
    report_failure(L, dispatch);
  for (; dispatch->in_round || begin_round(L, dispatch); dispatch->in_round = false)
    finish_round(L, dispatch);
  return 0;
}

/* A task reports its error from inside a callback. If the handler raises there, that error is not
 * the callback's, though it comes out of it. */
static bool is_escaping(lua_State *L, int anchors, const twl_dispatch *dispatch) {
  lua_rawgeti(L, anchors, TWL_ESCAPING);
  bool same = dispatch->escaping && lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  return same;
}

/* The catcher and `proceed` are on top of the stack, then nil. Returns true if that nil has been
 * replaced by an error that is no callback's. Nothing here can raise. */
static bool proceed_to_end(lua_State *L, int anchors, twl_dispatch *dispatch) {
  int catcher = lua_gettop(L) - 2;
  for (;;) {
    lua_pushvalue(L, catcher + 1);
    lua_pushvalue(L, anchors);
    lua_pushlightuserdata(L, dispatch);
    lua_rawgeti(L, anchors, TWL_COMMON);
    lua_pushvalue(L, catcher + 2);
    if (lua_pcall(L, ERROR, 0, catcher) == LUA_OK)
      return false;
    lua_replace(L, catcher + 2);
    if (!dispatch->in_callback || is_escaping(L, anchors, dispatch))
      return true;
    dispatch->in_callback = false;
  }
}

void twl_run_dispatch(lua_State *L, twl_self self, twl_dispatch *dispatch) {
  lua_rawgeti(L, self.anchors, TWL_CATCHER);
  lua_pushcfunction(L, proceed);
  lua_pushnil(L);
  dispatch->scheduler = self.scheduler;
  self.scheduler->dispatch = dispatch;
  if (dispatch->advancing)
    twl_clock_freeze(&self.scheduler->clock);
  bool failed = proceed_to_end(L, self.anchors, dispatch);
  twl_clock_thaw(&self.scheduler->clock);
  self.scheduler->dispatch = NULL;
  if (dispatch->escaping)
    twl_set_false(L, self.anchors, TWL_ESCAPING);
  if (failed) {
    end_call(L, self.anchors, dispatch);
    twl_set_false(L, self.anchors, TWL_SUBJECT);
    twl_take_traceback(L, self.anchors);
    lua_pop(L, 1);
  }
  if (dispatch->advancing)
    twl_clock_moved(L, self);
  else
    twl_check_promise(L, self);
  if (failed)
    lua_error(L);
  lua_pop(L, 3);
}
