/* The kind "cron": one dated timer, which moves itself to its rule's next occurrence before each
 * call. timer/cron.lua says which occurrence that is. It keeps an entry for each timer, and a
 * history of dates for the scheduler. After a step back of the date every cron is asked to plan
 * again, in the order of slots; a trigger with a budget of time leaves the rest to the next. */
#include "kinds.h"

/* A cron timer has this period, which matters only if planning fails for memory: it is then tried
 * again, not lost. */
#define CRON_RETRY (1000 * TW_MILLISECOND)

enum { SLOTS_BETWEEN_LOOKS_AT_THE_CLOCK = 16 };

/* The date for seconds that timer/cron.lua has given, or TW_NO_DATE for none. */
static tw_date date_of_seconds(lua_State *L, int index) {
  return lua_toboolean(L, index) ? twl_check_date(L, index) : TW_NO_DATE;
}

static void push_history(lua_State *L, twl_self self) {
  while (lua_rawgeti(L, self.roots, TWL_CRON_HISTORY) != LUA_TTABLE) {
    twl_push_date(L, twl_today(self.scheduler));
    twl_call_lua(L, TWL_LUA_CRON_HISTORY, 1, 1);
    if (lua_rawgeti(L, self.roots, TWL_CRON_HISTORY) != LUA_TTABLE) /* else a finalizer was first */
      lua_copy(L, -2, lua_gettop(L));
    lua_rawseti(L, self.roots, TWL_CRON_HISTORY);
    lua_pop(L, 2);
    self.scheduler->crons |= TWL_HAS_CRONS;
  }
}

/* cron_history(group): that of its scheduler. */
int twl_core_cron_history(lua_State *L) {
  push_history(L, twl_self_of_group(L, 1));
  return 1;
}

/* ---- Steps of the date ---- */

static void replan_cron(lua_State *L, twl_self self, const tw_timer *timer, tw_date now,
                        bool afresh) {
  tw_scheduler *core = twl_core(self.scheduler);
  twl_push_extra(L, self.roots, timer, TWL_CRON);
  push_history(L, self);
  twl_push_date(L, now);
  twl_call_lua(L, TWL_LUA_CRON_REPLAN, 3, 1);
  tw_date date = date_of_seconds(L, -1);
  lua_pop(L, 1);
  tw_info info;
  if (date == TW_NO_DATE || !tw_inspect(core, 0, timer->id, &info) ||
      (date >= info.date && !afresh))
    return;
  tw_status status = tw_correct_date(core, twl_read_clock(self.scheduler), timer->id, date);
  if (status != TW_OK)
    twl_raise(L, status);
}

static void replan_crons(lua_State *L, twl_self self, tw_time end, bool afresh) {
  twl_scheduler *scheduler = self.scheduler;
  tw_date now = twl_today(scheduler);
  tw_timer timer;
  for (unsigned count = 1; tw_scan(twl_core(scheduler), scheduler->replan_slot, &timer); count++) {
    if (timer.tag & TWL_CRON)
      replan_cron(L, self, &timer, now, afresh);
    scheduler->replan_slot = timer.slot + 1;
    if (count % SLOTS_BETWEEN_LOOKS_AT_THE_CLOCK == 0 && end != TW_NEVER &&
        tw_system_monotonic() >= end)
      return;
  }
  scheduler->crons &= (uint8_t)~TWL_REPLANNING;
}

/* Tells the history of a step, if there was one. */
static void record_step(lua_State *L, twl_self self, bool afresh) {
  twl_scheduler *scheduler = self.scheduler;
  tw_date to = scheduler->stepped_to;
  if (!(scheduler->crons & TWL_DATE_STEPPED))
    return;
  push_history(L, self);
  twl_push_date(L, scheduler->stepped_from);
  twl_push_date(L, to);
  lua_pushboolean(L, afresh);
  twl_call_lua(L, TWL_LUA_CRON_STEP, 4, 1);
  if (scheduler->stepped_to == to)
    scheduler->crons &= (uint8_t)~TWL_DATE_STEPPED;
  scheduler->stepped_from = to;
  if (lua_toboolean(L, -1)) {
    scheduler->crons |= TWL_REPLANNING;
    scheduler->replan_slot = 0;
  }
  lua_pop(L, 1);
}

void twl_follow_step(lua_State *L, twl_self self, tw_time end, bool afresh) {
  record_step(L, self, afresh);
  if (self.scheduler->crons & TWL_REPLANNING)
    replan_crons(L, self, end, afresh);
}

/* ---- Calling ---- */

/* A cron that has missed several occurrences first moves to the last, and makes no call yet. */
TW_COLD int twl_call_cron(lua_State *L, twl_call *call) {
  enum { NEXT = TWL_FRAME_COMMON + 1, FIRES, FIRST_MISSED };
  twl_self self = {.scheduler = call->scheduler, .roots = TWL_FRAME_ROOTS};
  tw_scheduler *core = twl_core(self.scheduler);
  const tw_timer *timer = &call->due.timer;
  tw_date now = call->last_date ? call->last_date : tw_round_date(core);
  twl_push_extra(L, self.roots, timer, TWL_CRON);
  push_history(L, self);
  twl_push_date(L, now);
  twl_push_date(L, call->due.date == TW_NO_DATE ? now : call->due.date);
  twl_call_lua(L, TWL_LUA_CRON_CALLED, 4, 3);
  tw_date next = date_of_seconds(L, NEXT);
  bool fires = lua_toboolean(L, FIRES);
  call->first_missed = date_of_seconds(L, FIRST_MISSED);
  call->marks |= call->first_missed == TW_NO_DATE ? 0U : TWL_MISSED_SOME;
  if (next == TW_NO_DATE && tw_find(core, timer->id, &call->due.timer)) {
    twl_push_identity(L, self.roots, timer);
    twl_push_extra(L, self.roots, timer, TWL_CRON);
    twl_call_lua(L, TWL_LUA_CRON_ENDED, TWL_IDENTITY + 1, 0);
  }
  lua_settop(L, TWL_FRAME_COMMON);
  tw_status status = tw_continue_at(core, twl_read_clock(self.scheduler), timer->id,
                                    next == TW_NO_DATE ? TW_MAX_DATE : next);
  if (status > TW_NONE)
    twl_raise(L, status);
  if (status == TW_NONE || !fires) { /* with TW_NONE, a finalizer has cancelled it */
    tw_uncount_call(core);
    call->count--;
    call->has_moved_cron = true;
    call->marks = (call->marks & ~(unsigned)TWL_PROFILED) | TWL_MISSED_SOME;
    return 0;
  }
  twl_open_frame(L, timer);
  int count = twl_push_callback_call(L, call);
  if (next == TW_NO_DATE) /* that was its last occurrence */
    twl_cancel(L, self, timer->id);
  return count;
}

/* The entry has both fields already. */
void twl_note_cron_moved(lua_State *L, twl_self self, const tw_timer *timer, tw_date date) {
  twl_push_extra(L, self.roots, timer, TWL_CRON);
  bool was_moved = lua_getfield(L, -1, "is_moved") == LUA_TBOOLEAN && lua_toboolean(L, -1);
  lua_pop(L, 1);
  if (!was_moved) {
    tw_date second = date / 1000000;
    twl_set_number(L, "moved", (double)second);
    twl_set_boolean(L, "is_moved", true);
  }
}

/* ---- Adding ---- */

void twl_take_cron_entry(twl_request *request, int index) {
  request->values.entry = index;
  request->options.tag |= TWL_CRON;
  request->options.period = CRON_RETRY;
  request->options.catchup = true;
}

/* The slot of the timer that has the request's key, if any. */
static bool find_replaced(lua_State *L, twl_self self, const twl_request *request, uint32_t *slot) {
  return request->key.index && twl_find_key(L, self, request->key, slot);
}

/* timer/cron.lua also gets the group and the key, and the entry and the date of the key's cron. */
bool twl_take_rule(lua_State *L, twl_self self, twl_request *request, int index, tw_date now) {
  tw_scheduler *core = twl_core(self.scheduler);
  uint32_t slot;
  tw_info info;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  record_step(L, self, false);
  int top = lua_gettop(L);
  push_history(L, self);
  lua_pushvalue(L, index);
  twl_push_date(L, now);
  if (request->key.index)
    twl_push_copies(L, 1, request->key.index);
  if (find_replaced(L, self, request, &slot) && tw_inspect(core, 0, tw_id_at(core, slot), &info) &&
      info.date != TW_NO_DATE) {
    twl_push_extra(L, self.roots, &info.timer, TWL_CRON);
    twl_push_date(L, info.date);
  }
  twl_ask_lua(L, TWL_LUA_CRON_ADD, lua_gettop(L) - top, 2, index);
  request->date = date_of_seconds(L, -2);
  twl_take_cron_entry(request, lua_gettop(L));
  if (request->date == TW_NO_DATE && find_replaced(L, self, request, &slot))
    twl_cancel_at(L, self, slot);
  return request->date != TW_NO_DATE;
}

/* ---- For the rules, which are in Lua ---- */

/* check_seconds(value, name): the wall time, or an error at the line that called `name`. */
int twl_core_check_seconds(lua_State *L) {
  lua_pushnumber(L, twl_check_seconds(L, (twl_value){1, 1, NULL, luaL_checkstring(L, 2)}));
  return 1;
}
