/* The calls that read and move a scheduler's clock and wall time, and say when it must wake. */
#include "api.h"

static void refuse_with_frames(lua_State *L, twl_self self, const char *what) {
  if (twl_fps(self.scheduler))
    luaL_error(L, "a scheduler of frames has no %s: only step, skip and advance move it", what);
}

int twl_clock_now(lua_State *L) {
  twl_scheduler *scheduler = twl_check_self(L).scheduler;
  twl_push_integer(L, twl_read_clock(scheduler) /
                          (UINT64_C(1000) * tw_date_rate(twl_core(scheduler))));
  return 1;
}

int twl_clock_speed(lua_State *L) {
  twl_self self = twl_check_self(L);
  double previous = self.scheduler->clock.speed;
  if (!lua_isnoneornil(L, self.first)) {
    refuse_with_frames(L, self, "speed");
    twl_clock_set_speed(self.scheduler, twl_check_clock_speed(L, twl_argument(self.first)));
    twl_clock_moved(L, self);
  }
  twl_push_number(L, previous);
  return 1;
}

tw_time twl_take_whole_frames(twl_scheduler *scheduler, tw_time span) {
  if (!twl_fps(scheduler))
    return span;
  span += scheduler->game_time->carry;
  scheduler->game_time->carry = span % TW_MILLISECOND;
  return span - scheduler->game_time->carry;
}

int twl_skip(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_time span = twl_check_span(L, self.scheduler, twl_argument(self.first));
  twl_clock_skip(&self.scheduler->clock, twl_take_whole_frames(self.scheduler, span));
  twl_clock_moved(L, self);
  return 0;
}

/* For a call that replaces one of the game's functions, which works even if the old one fails. */
static twl_self check_self_leniently(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_refuse_colon(L);
  lua_settop(L, self.first);
  if (self.scheduler->game_time)
    twl_try_game_time(L, self.scheduler);
  lua_settop(L, self.first);
  return twl_with_roots(L, self);
}

/* The part of a millisecond is dropped, so that the game's whole ones are the scheduler's too. */
void twl_use_clock(lua_State *L, twl_self self, int index) {
  twl_scheduler *scheduler = self.scheduler;
  twl_game_time *game = twl_need_game_time(L, self);
  double ms = lua_toboolean(L, index) ? twl_ask_function(L, scheduler, index, false) : 0;
  twl_today(scheduler);
  twl_clock_set_speed(scheduler, scheduler->clock.speed);
  lua_pushvalue(L, index);
  lua_rawseti(L, self.roots, TWL_CLOCK_FUNCTION);
  game->has_clock = lua_toboolean(L, index);
  game->reading = game->anchor = 0;
  game->last_ms = game->anchor_ms = ms;
  scheduler->clock.origin = scheduler->date_read_at = twl_source_time(scheduler);
  scheduler->clock.base -= game->has_clock ? scheduler->clock.base % TW_MILLISECOND : 0;
}

int twl_set_clock(lua_State *L) {
  twl_self self = check_self_leniently(L);
  refuse_with_frames(L, self, "other clock");
  if (!twl_is_false(L, self.first))
    twl_check_callable(L, self.first);
  twl_use_clock(L, self, self.first);
  twl_clock_moved(L, self);
  return 0;
}

/* Takes a function, false, or a wall time, and returns the new date. */
static tw_date choose_walltime(lua_State *L, twl_self self, bool *tied) {
  twl_scheduler *scheduler = self.scheduler;
  bool is_function = twl_is_callable(L, self.first);
  *tied = !is_function && lua_toboolean(L, self.first);
  tw_date date = *tied ? twl_check_date(L, self.first) : tw_system_date();
  twl_expect(L, lua_tonumber(L, self.first) >= 0, self.first, "time is negative");
  if (is_function) {
    twl_need_game_time(L, self);
    date = twl_date_of(twl_ask_function(L, scheduler, self.first, true));
  }
  twl_today(scheduler);
  if (scheduler->game_time) {
    lua_pushvalue(L, self.first);
    lua_rawseti(L, self.roots, TWL_DATE_FUNCTION);
    scheduler->game_time->has_date = is_function;
    scheduler->game_time->date = date;
  }
  return date;
}

int twl_walltime(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_scheduler *scheduler = self.scheduler;
  bool is_back = twl_is_false(L, self.first);
  if (lua_isnoneornil(L, self.first) || (is_back && twl_has_system_date(scheduler))) {
    twl_push_date(L, twl_today(twl_check_self(L).scheduler));
    return 1;
  }
  self = check_self_leniently(L);
  bool tied;
  tw_date date = choose_walltime(L, self, &tied);
  twl_set_date(scheduler, date, tied);
  scheduler->date_read_at = twl_source_time(scheduler);
  twl_follow_step(L, self, TW_NEVER, is_back);
  twl_clock_moved(L, self);
  twl_push_date(L, date);
  return 1;
}

/* Notes that the host sets its alarm by the result. But a callback that asks must not erase what
 * the host has yet to be told. */
static tw_time take_wait(twl_scheduler *scheduler) {
  tw_time wait = twl_next_wait(scheduler);
  if (!scheduler->call)
    twl_note_alarm(scheduler);
  return wait;
}

static int return_wait(lua_State *L, tw_time wait) {
  if (wait == TW_NEVER)
    lua_pushnil(L);
  else
    twl_push_integer(L, twl_ceiling_ms(wait));
  return 1;
}

int twl_next_due(lua_State *L) { return return_wait(L, take_wait(twl_check_self(L).scheduler)); }

/* alarm_wait(scheduler): the real ms until an adapter must trigger. It is nil if there is no need,
 * as while a blocked run keeps the timers for itself. On a stopped clock the wait is not real time,
 * and only calendar timers can come due, so the adapter looks once a second. */
int twl_core_alarm_wait(lua_State *L) {
  twl_scheduler *scheduler = lua_touserdata(L, 1);
  twl_ask_game_time(L, scheduler);
  tw_time wait = take_wait(scheduler);
  if (wait != TW_NEVER && wait > 0 && scheduler->clock.speed == 0)
    wait = 1000 * TW_MILLISECOND;
  return return_wait(L, scheduler->reserved_by ? TW_NEVER : wait);
}

/* It does not ask the game's clock, so a host can detach even while that fails. */
int twl_on_earlier(lua_State *L) {
  twl_self self = twl_find_self(L);
  twl_refuse_colon(L);
  bool has_hook = twl_optional_callable(L, self.first);
  self = twl_with_roots(L, self);
  if (self.scheduler->hook == TWL_NO_HOOK)
    lua_pushnil(L);
  else
    lua_rawgeti(L, self.roots, TWL_HOOK);
  lua_pushvalue(L, self.first);
  lua_rawseti(L, self.roots, TWL_HOOK);
  self.scheduler->hook_is_hosts = false;
  self.scheduler->hook = has_hook ? TWL_HOOK_SPENT : TWL_NO_HOOK;
  twl_note_alarm(self.scheduler);
  return 1;
}

int twl_tick_diff(lua_State *L) {
  uint32_t later = (uint32_t)twl_check_integer(L, twl_argument(1));
  uint32_t earlier = (uint32_t)twl_check_integer(L, twl_argument(2));
  int64_t forward = (uint32_t)(later - earlier);
  twl_push_signed(L, forward > INT32_MAX ? forward - (INT64_C(1) << 32) : forward);
  return 1;
}
