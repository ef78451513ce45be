#include "wakeup.h"

#include "arguments.h"
#include "calendar.h"
#include "errors.h"

/* How long a loop may sleep before it must look at the system's date again. */
enum { DATE_CHECK_MS = 1000 };

uint64_t twl_next_wait(twl_scheduler *scheduler) {
  tw_scheduler *core = twl_core(scheduler);
  tw_time due = tw_next_due(core);
  uint64_t wait = due == TW_NEVER ? TW_NEVER : twl_clock_wait(&scheduler->clock, due);
  if (tw_next_date(core) == TW_NO_DATE)
    return wait;
  tw_date today = tw_get_date(core, twl_read_clock_and_date(scheduler));
  uint64_t dated = tw_ms_until(tw_next_date(core), today);
  if (dated > DATE_CHECK_MS && !core->calendar.tied)
    dated = DATE_CHECK_MS;
  return dated < wait ? dated : wait;
}

/* As an unsigned number, "no date" is later than any. */
static uint64_t next_date(twl_scheduler *scheduler) {
  return (uint64_t)tw_next_date(twl_core(scheduler));
}

/* Nothing can be due before time 0, so a promise of 0 may stand for none. */
static void promise(twl_scheduler *scheduler) {
  scheduler->promised_due = scheduler->has_hook ? tw_next_due(twl_core(scheduler)) : 0;
  scheduler->promised_date = next_date(scheduler);
}

/* The call that broke the promise has succeeded, so the hook's error is reported, not raised. */
static void call_hook(lua_State *L, twl_self self) {
  int top = lua_gettop(L);
  lua_rawgeti(L, self.anchors, TWL_CATCHER);
  lua_rawgeti(L, self.anchors, TWL_HOOK);
  if (lua_pcall(L, 0, 0, top + 1) != LUA_OK) {
    self.scheduler->errors++;
    twl_take_traceback(L, self.anchors);
    twl_report(L, self, &(tw_timer){0});
  }
  lua_settop(L, top);
}

void twl_check_promise(lua_State *L, twl_self self) {
  twl_scheduler *scheduler = self.scheduler;
  if (scheduler->promised_due == 0 || scheduler->dispatch ||
      (tw_next_due(twl_core(scheduler)) >= scheduler->promised_due &&
       next_date(scheduler) >= scheduler->promised_date))
    return;
  scheduler->promised_due = 0;
  call_hook(L, self);
}

void twl_clock_moved(lua_State *L, twl_self self) {
  if (self.scheduler->promised_due == 0)
    return;
  self.scheduler->promised_due = self.scheduler->promised_date = TW_NEVER;
  twl_check_promise(L, self);
}

/* A callback that asks must not erase what the host has yet to be told. */
static int next_due(lua_State *L) {
  twl_scheduler *scheduler = twl_check_self(L).scheduler;
  uint64_t wait = twl_next_wait(scheduler);
  if (!scheduler->dispatch)
    promise(scheduler);
  if (wait == TW_NEVER)
    lua_pushnil(L);
  else
    twl_push_integer(L, wait);
  return 1;
}

static int on_earlier(lua_State *L) {
  twl_self self = twl_check_self(L);
  bool has_hook = twl_optional_callable(L, self.first);
  lua_rawgeti(L, self.anchors, TWL_HOOK);
  if (!self.scheduler->has_hook)
    lua_pushnil(L);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.anchors, TWL_HOOK);
  self.scheduler->has_hook = has_hook;
  promise(self.scheduler);
  return 1;
}

const luaL_Reg twl_wakeup_calls[] = {
    {"next_due", next_due}, {"on_earlier", on_earlier}, {NULL, NULL}};
