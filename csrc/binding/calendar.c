/* Timers by wall time: `at`, and the kind "cron".
 *
 * A cron timer is one dated timer, which moves itself to its rule's next occurrence before each
 * call. timer/cron.lua says which occurrence that is. It keeps an entry for each timer, stored as
 * the timer's detail, and a book for the scheduler. After a step back of the date every cron is
 * asked to plan again, in the order of slots; a trigger with a budget of time leaves the rest to
 * the next. */
#include "binding.h"

/* A cron timer has this period, which matters only if planning fails for memory: it is then tried
 * again, not lost. */
#define CRON_RETRY (1000 * TW_MILLISECOND)

enum { SLOTS_BETWEEN_LOOKS_AT_THE_CLOCK = 16 };

static tw_date today(twl_scheduler *scheduler) {
  return twl_read_date(scheduler, twl_now(scheduler));
}

/* The date for a whole number of seconds that timer/cron.lua has given. */
static tw_date date_of_seconds(lua_State *L, int index) {
  return (tw_date)lua_tonumber(L, index) * 1000000;
}

void twl_push_cron_call(lua_State *L, twl_self self, const char *name) {
  twl_push_shared(L, name);
  if (lua_rawgeti(L, self.anchors, TWL_CRON_BOOK) == LUA_TTABLE)
    return;
  lua_pop(L, 1);
  twl_push_shared(L, "cron_book");
  twl_push_date(L, today(self.scheduler));
  lua_call(L, 1, 1);
  if (lua_rawgeti(L, self.anchors, TWL_CRON_BOOK) == LUA_TTABLE) { /* a finalizer made one first */
    lua_remove(L, -2);
    return;
  }
  lua_copy(L, lua_gettop(L) - 1, lua_gettop(L));
  lua_rawseti(L, self.anchors, TWL_CRON_BOOK);
  self.scheduler->has_crons = true;
}

/* ---- Steps of the date ---- */

static void replan_cron(lua_State *L, twl_self self, const tw_timer *timer, tw_date now,
                        bool afresh) {
  tw_scheduler *core = twl_core(self.scheduler);
  twl_push_column(L, self.anchors, timer->slot, TWL_DETAIL_COLUMN);
  twl_push_cron_call(L, self, "cron_replan");
  lua_pushvalue(L, -3);
  twl_push_date(L, now);
  lua_call(L, 3, 1);
  tw_date date = lua_toboolean(L, -1) ? date_of_seconds(L, -1) : TW_NO_DATE;
  lua_pop(L, 2);
  tw_info info;
  if (date == TW_NO_DATE || !tw_inspect(core, 0, timer->id, &info) ||
      (date >= info.date && !afresh))
    return;
  tw_status status = tw_correct_date(core, twl_now(self.scheduler), timer->id, date);
  if (status != TW_OK)
    twl_raise(L, status);
}

static void replan_crons(lua_State *L, twl_self self, tw_time end, bool afresh) {
  twl_scheduler *scheduler = self.scheduler;
  tw_date now = today(scheduler);
  tw_timer timer;
  for (unsigned count = 1; tw_scan(twl_core(scheduler), scheduler->replan_slot, &timer); count++) {
    if (timer.tag & TWL_CRON)
      replan_cron(L, self, &timer, now, afresh);
    scheduler->replan_slot = timer.slot + 1;
    if (count % SLOTS_BETWEEN_LOOKS_AT_THE_CLOCK == 0 && end != TW_NEVER &&
        tw_system_monotonic() >= end)
      return;
  }
  scheduler->is_replanning = false;
}

/* Tells the book of a step. With `afresh` it forgets which occurrences have run. */
static void record_step(lua_State *L, twl_self self, bool afresh) {
  twl_scheduler *scheduler = self.scheduler;
  tw_date to = scheduler->stepped_to;
  twl_push_cron_call(L, self, "cron_step");
  twl_push_date(L, scheduler->stepped_from);
  twl_push_date(L, to);
  lua_pushboolean(L, afresh);
  lua_call(L, 4, 1);
  scheduler->has_stepped = scheduler->stepped_to != to;
  scheduler->stepped_from = to;
  if (lua_toboolean(L, -1)) {
    scheduler->is_replanning = true;
    scheduler->replan_slot = 0;
  }
  lua_pop(L, 1);
}

void twl_follow_step(lua_State *L, twl_self self, tw_time end) {
  if (self.scheduler->has_stepped)
    record_step(L, self, false);
  if (self.scheduler->is_replanning)
    replan_crons(L, self, end, false);
}

static int walltime(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_scheduler *scheduler = self.scheduler;
  tw_date date = today(scheduler);
  bool tied = lua_toboolean(L, self.first);
  if (tied || (lua_isboolean(L, self.first) && tw_date_is_tied(twl_core(scheduler)))) {
    date = tied ? twl_check_date(L, twl_nth(self, 0)) : tw_system_date();
    luaL_argcheck(L, lua_tonumber(L, self.first) >= 0, self.first, "time is negative");
    twl_set_date(scheduler, date, tied);
    scheduler->date_read_at = tw_system_monotonic();
    if (scheduler->has_stepped)
      record_step(L, self, !tied);
    if (scheduler->is_replanning)
      replan_crons(L, self, TW_NEVER, !tied);
    twl_clock_moved(L, self);
  }
  twl_push_date(L, date);
  return 1;
}

/* ---- The kind ---- */

static int call_cron(lua_State *L, twl_frame *frame) {
  const tw_call *call = frame->call;
  twl_self self = {.scheduler = frame->scheduler, .anchors = frame->anchors};
  tw_date now = today(self.scheduler);
  twl_push_column(L, self.anchors, call->timer.slot, TWL_DETAIL_COLUMN);
  twl_push_cron_call(L, self, "cron_called");
  lua_pushvalue(L, -3);
  twl_push_date(L, now);
  twl_push_date(L, call->date == TW_NO_DATE ? now : call->date);
  lua_call(L, 4, 1);
  bool has_next = lua_toboolean(L, -1);
  tw_scheduler *core = twl_core(self.scheduler);
  tw_status status = tw_reset_at(core, twl_now(self.scheduler), call->timer.id,
                                 has_next ? date_of_seconds(L, -1) : TW_MAX_DATE);
  if (status == TW_NONE) /* a finalizer has cancelled it, and its values are gone */
    return 0;
  if (status != TW_OK)
    twl_raise(L, status);
  lua_pop(L, 2);
  int count =
      (call->timer.tag & TWL_METHOD ? &twl_method_kind : &twl_function_kind)->call(L, frame);
  if (!has_next) /* the calendar has ended */
    twl_cancel(L, self, call->timer.id);
  return count;
}

static void describe_cron(lua_State *L) {
  lua_getfield(L, -2, "rule");
  lua_getfield(L, -1, "text");
  lua_setfield(L, -3, "rule");
  lua_pop(L, 1);
}

const twl_kind twl_cron_kind = {.call = call_cron, .describe = describe_cron};

/* ---- Adding ---- */

/* The arguments are (t or rule, fn, ...), after the key if there is one. */
static void take_callback(lua_State *L, twl_self self, bool keyed, twl_request *request) {
  request->values.callback = self.first + keyed + 1;
  request->options.tag |= (uint16_t)twl_check_callback(L, self, twl_nth(self, keyed + 1));
  twl_take_arguments(L, request, twl_nth(self, keyed + 2));
}

static int add_at(lua_State *L, twl_self self, bool keyed) {
  twl_request request = {0};
  if (keyed)
    twl_take_key(L, self, &request);
  request.date = twl_check_date(L, twl_nth(self, keyed));
  take_callback(L, self, keyed, &request);
  today(self.scheduler);
  return twl_return_inserted(L, self, &request);
}

void twl_take_cron_entry(lua_State *L, twl_request *request) {
  request->values.detail = lua_gettop(L);
  request->options.tag |= TWL_CRON;
  request->options.period = CRON_RETRY;
  request->options.catchup = true;
}

/* If the key names a cron with the same rule, the new one goes on from where that is. */
static void carry_over(lua_State *L, twl_self self, twl_request *request) {
  tw_timer old;
  tw_info info;
  if (!twl_find_key(L, self, request->values.key, request->label, &old) || !(old.tag & TWL_CRON))
    return;
  tw_inspect(twl_core(self.scheduler), 0, old.id, &info);
  twl_push_column(L, self.anchors, old.slot, TWL_DETAIL_COLUMN);
  twl_push_shared(L, "cron_is_same");
  lua_pushvalue(L, -2);
  lua_pushvalue(L, request->values.detail);
  lua_call(L, 2, 1);
  if (lua_toboolean(L, -1) && info.date != TW_NO_DATE) {
    request->values.detail = lua_gettop(L) - 1;
    request->date = info.date;
  }
}

static int add_cron(lua_State *L, twl_self self, bool keyed) {
  twl_request request = {0};
  if (keyed)
    twl_take_key(L, self, &request);
  if (lua_gettop(L) <= self.first + keyed)
    lua_settop(L, self.first + keyed + 1);
  take_callback(L, self, keyed, &request);
  tw_date now = today(self.scheduler);
  if (self.scheduler->has_stepped)
    record_step(L, self, false);
  twl_push_cron_call(L, self, "cron_add");
  lua_pushvalue(L, self.first + keyed);
  twl_push_date(L, now);
  lua_call(L, 3, 2);
  if (!lua_toboolean(L, -2))
    twl_refuse(L, twl_nth(self, keyed), lua_tostring(L, -1));
  request.date = date_of_seconds(L, -2);
  twl_take_cron_entry(L, &request);
  if (keyed)
    carry_over(L, self, &request);
  return twl_return_inserted(L, self, &request);
}

static int scheduler_at(lua_State *L) { return add_at(L, twl_quick_self(L), false); }
static int scheduler_cron(lua_State *L) { return add_cron(L, twl_check_self(L), false); }
static int group_at(lua_State *L) { return add_at(L, twl_check_group(L), false); }
static int group_cron(lua_State *L) { return add_cron(L, twl_check_group(L), false); }
static int group_set_at(lua_State *L) { return add_at(L, twl_check_group(L), true); }
static int group_set_cron(lua_State *L) { return add_cron(L, twl_check_group(L), true); }

static int reset_at(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_scheduler *core = twl_core(self.scheduler);
  tw_id id = twl_check_id(L, self.first);
  tw_date date = twl_check_date(L, twl_nth(self, 1));
  tw_info info;
  if (tw_inspect(core, 0, id, &info) && (!info.dated || info.timer.tag & TWL_CRON))
    twl_refuse(L, twl_nth(self, 0),
               info.dated ? "not an 'at' timer: a cron goes by its rule"
                          : "not an 'at' timer; use reset(id, ms)");
  tw_status status;
  bool collected = false;
  do
    status = tw_reset_at(core, twl_now_with_date(self.scheduler), id, date);
  while (twl_should_retry(L, status, &collected));
  twl_check_promise(L, self);
  return twl_return_status(L, status);
}

/* ---- For the rules, which are in Lua ---- */

/* check_seconds(value, name): the wall time, or an error at the line that called `name`. */
static int check_seconds(lua_State *L) {
  lua_pushnumber(L, twl_check_seconds(L, (twl_value){1, 1, NULL, luaL_checkstring(L, 2)}));
  return 1;
}

/* local_offset(seconds): how far the process's zone is ahead of UTC then; nothing if it cannot say.
 */
static int local_offset(lua_State *L) {
  int32_t offset;
  if (!tw_system_local_offset(twl_check_integer(L, twl_argument(1)), &offset))
    return 0;
  lua_pushinteger(L, offset);
  return 1;
}

const luaL_Reg twl_calendar_calls[] = {{"walltime", walltime},
                                       {"at", scheduler_at},
                                       {"cron", scheduler_cron},
                                       {"reset_at", reset_at},
                                       {NULL, NULL}};
const luaL_Reg twl_group_calendar_calls[] = {{"at", group_at},
                                             {"cron", group_cron},
                                             {"set_at", group_set_at},
                                             {"set_cron", group_set_cron},
                                             {NULL, NULL}};
const luaL_Reg twl_calendar_helpers[] = {
    {"check_seconds", check_seconds}, {"local_offset", local_offset}, {NULL, NULL}};
