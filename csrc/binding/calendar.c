#include "calendar.h"

#include "arguments.h"
#include "store.h"
#include "timers.h"
#include "wakeup.h"

/* A cron timer has this period, but its callback moves it to the next occurrence first thing. So
 * the period matters only if that fails for memory: it is then tried again, not lost. */
#define CRON_RETRY (1000 * TW_MILLISECOND)

static tw_status set_date(twl_scheduler *scheduler, tw_date date, bool tied) {
  tw_time now = twl_clock_read(&scheduler->clock);
  tw_date before = tw_get_date(&scheduler->core, now);
  tw_status status = tw_set_date(&scheduler->core, now, date, tied);
  if (status == TW_OK && date < before && scheduler->core.calendar.used)
    scheduler->stepped_back += before - date;
  return status;
}

void twl_read_date(twl_scheduler *scheduler) {
  if (!scheduler->core.calendar.tied)
    set_date(scheduler, tw_system_date(), false);
}

static void push_seconds(lua_State *L, tw_date date) { twl_push_number(L, (double)date / 1e6); }

void twl_follow_step(lua_State *L, twl_self self) {
  tw_date step = self.scheduler->stepped_back;
  if (step == 0)
    return;
  twl_push_shared(L, "follow_step");
  lua_rawgeti(L, self.anchors, TWL_SELF);
  push_seconds(L, step);
  lua_call(L, 2, 0);
  tw_date unhandled = self.scheduler->stepped_back - step;
  self.scheduler->stepped_back = unhandled > 0 ? unhandled : 0;
}

/* To the nearest microsecond, which is about all that a double holds of today's date. */
static tw_date check_date(lua_State *L, int index) {
  double seconds = twl_check_number(L, twl_argument(index));
  if (seconds >= (double)(TW_MAX_DATE + 1) / 1e6)
    luaL_argerror(L, index, "past the year 9999; wall time is in seconds, not milliseconds");
  if (seconds <= 0)
    return 0;
  tw_date whole = (tw_date)seconds;
  return whole * 1000000 + ((tw_date)((seconds - (double)whole) * 2e6) + 1) / 2;
}

static int walltime(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_scheduler *scheduler = self.scheduler;
  twl_read_date(scheduler);
  if (!lua_isnoneornil(L, self.first)) {
    bool tied = lua_toboolean(L, self.first);
    tw_date date = tied ? check_date(L, self.first) : tw_system_date();
    luaL_argcheck(L, lua_tonumber(L, self.first) >= 0, self.first, "time is negative");
    tw_status status = set_date(scheduler, date, tied);
    if (status != TW_OK)
      return twl_raise(L, status);
    twl_follow_step(L, self);
    twl_clock_moved(L, self);
  }
  push_seconds(L, tw_get_date(&scheduler->core, twl_clock_read(&scheduler->clock)));
  return 1;
}

/* The arguments are (t, fn, ...). */
static int add_dated(lua_State *L, twl_self self, const twl_group *handle, tw_options options) {
  twl_request request = {
      .date = check_date(L, self.first), .callback = self.first + 1, .options = options};
  twl_check_callable(L, request.callback);
  request.options.tag |= twl_store_pack(L, request.callback + 1);
  lua_pushnil(L); /* in the place of a name */
  lua_insert(L, request.callback + 1);
  twl_read_date(self.scheduler);
  return twl_insert(L, self, handle, &request);
}

static int at(lua_State *L) { return add_dated(L, twl_quick_self(L), NULL, (tw_options){0}); }

static int group_at(lua_State *L) {
  const twl_group *handle = twl_check_object(L, "group");
  return add_dated(L, twl_group_self(handle), handle, (tw_options){0});
}

/* add_cron(owner, t, fire, entry, fn) */
static int add_cron(lua_State *L) {
  const twl_group *handle;
  twl_self self = twl_check_owner(L, &handle);
  return add_dated(L, self, handle,
                   (tw_options){.tag = TWL_CRON, .period = CRON_RETRY, .catchup = true});
}

/* move_cron(scheduler, id, t) */
static int move_cron(lua_State *L) {
  twl_scheduler *scheduler = luaL_checkudata(L, 1, TWL_SCHEDULER);
  tw_id id = twl_check_id(L, 2);
  tw_date date = check_date(L, 3);
  return twl_return_status(
      L, tw_reset_at(&scheduler->core, twl_clock_read(&scheduler->clock), id, date));
}

const luaL_Reg twl_calendar_calls[] = {{"walltime", walltime}, {"at", at}, {NULL, NULL}};
const luaL_Reg twl_group_calendar_calls[] = {{"at", group_at}, {NULL, NULL}};
const luaL_Reg twl_cron_helpers[] = {
    {"add_cron", add_cron}, {"move_cron", move_cron}, {NULL, NULL}};
