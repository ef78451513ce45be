/* Schedulers that go by the game's own time: by frames, or by functions that give its clock and
 * date.
 *
 * With frames, the core's millisecond stands for one frame. Rounds, ties and restores then go by
 * frames with no code of their own. Spans are scaled on their way in and out, and nowhere else. */
#include <float.h>

#include "base.h"

/* ---- Frames ---- */

/* A count of frames is exact however it was worked out, so float error near a whole one is dropped.
 * `ms` is 0 to TW_MAX_TIME. */
tw_time twl_frames_of(unsigned fps, double ms) {
  double frames = ms * fps / 1000;
  uint64_t nearest = (uint64_t)(frames + 0.5);
  double error = frames - (double)nearest;
  if (error <= frames * 4 * DBL_EPSILON && -error <= frames * 4 * DBL_EPSILON)
    return nearest * TW_MILLISECOND;
  uint64_t whole = (uint64_t)ms;
  tw_time span = whole * fps * 1000 + (tw_time)((ms - (double)whole) * fps * 1000 + 0.5);
  return span + (error > 1e-9 && span == nearest * TW_MILLISECOND);
}

double twl_ms_of(const twl_scheduler *scheduler, tw_time span) {
  tw_time one_ms = twl_fps(scheduler) ? UINT64_C(1000) * twl_fps(scheduler) : TW_MILLISECOND;
  tw_time whole = span / one_ms;
  return (double)whole + (double)(span % one_ms) / (double)one_ms;
}

void twl_push_time_left(lua_State *L, const twl_scheduler *scheduler, tw_time span) {
  if (twl_fps(scheduler))
    twl_push_number(L, twl_ms_of(scheduler, span));
  else
    twl_push_integer(L, twl_ceiling_ms(span));
}

/* ---- The game's functions ---- */

/* Some calls have only the scheduler's address, so TWL_GAME_CLOCKS gives its roots by that. */
twl_game_time *twl_need_game_time(lua_State *L, twl_self self) {
  twl_push_shared(L, self.scheduler->state, TWL_GAME_CLOCKS);
  lua_pushlightuserdata(L, self.scheduler);
  lua_pushvalue(L, self.roots);
  lua_rawset(L, -3);
  twl_game_time *made = memset(lua_newuserdata(L, sizeof *made), 0, sizeof *made);
  if (!self.scheduler->game_time) {
    twl_set_false(L, self.roots, TWL_CLOCK_FUNCTION);
    twl_set_false(L, self.roots, TWL_DATE_FUNCTION);
    lua_pushvalue(L, -1);
    lua_rawseti(L, self.roots, TWL_GAME_TIME);
    self.scheduler->game_time = made;
  }
  lua_pop(L, 2);
  return self.scheduler->game_time;
}

static bool fail_to_ask(lua_State *L, bool is_date, const char *problem) {
  luaL_where(L, 1);
  lua_pushfstring(L, "the game's %s function %s", is_date ? "walltime" : "clock", problem);
  lua_concat(L, 2);
  return false;
}

/* Calls the function on top of the stack, and pops it. Or else pushes an error. */
static bool ask(lua_State *L, twl_scheduler *scheduler, bool is_date, double *answer) {
  scheduler->game_time->is_asking = true;
  int status = twl_guarded_call(L, scheduler->state, 0, 1, 0);
  scheduler->game_time->is_asking = false;
  if (status != LUA_OK && (status != LUA_ERRRUN || !lua_isstring(L, -1)))
    return false;
  if (status != LUA_OK)
    return fail_to_ask(L, is_date, lua_pushfstring(L, "failed: %s", lua_tostring(L, -1)));
  *answer = lua_tonumber(L, -1);
  if (lua_type(L, -1) != LUA_TNUMBER || !(*answer >= -DBL_MAX && *answer <= DBL_MAX))
    return fail_to_ask(L, is_date, "must return a finite number");
  if (is_date && (*answer < 0 || *answer >= (double)(TW_MAX_DATE + 1) / 1e6))
    return fail_to_ask(L, true, "must return seconds from 1970 to 9999, not milliseconds");
  lua_pop(L, 1);
  return true;
}

double twl_ask_function(lua_State *L, twl_scheduler *scheduler, int index, bool is_date) {
  double answer = 0;
  lua_pushvalue(L, index);
  if (!ask(L, scheduler, is_date, &answer))
    lua_error(L);
  return answer;
}

/* Counting from an anchor keeps rounding from adding up. A clock that goes back sets a new one.
 * False, with no change, if the scheduler's clock would reach its limit and stand still. */
static bool follow_clock(twl_scheduler *scheduler, double ms) {
  twl_game_time *game = scheduler->game_time;
  if (ms < game->last_ms) {
    game->anchor = game->reading;
    game->anchor_ms = ms;
  } else if (ms > game->last_ms) {
    double passed = ms - game->anchor_ms;
    if (passed >= (double)(TW_MAX_TIME - game->anchor) / 1e6)
      return false;
    tw_time reading = game->anchor + twl_frames_of(1000, passed);
    if (twl_clock_reading_at(&scheduler->clock, reading) == TW_MAX_TIME)
      return false;
    game->reading = reading;
  }
  game->last_ms = ms;
  return true;
}

TW_COLD bool twl_try_game_time(lua_State *L, twl_scheduler *scheduler) {
  twl_game_time *game = scheduler->game_time;
  if (game->is_asking)
    luaL_error(L, "a clock or walltime function may not call its own scheduler");
  if (!game->has_clock && !game->has_date)
    return true;
  int top = lua_gettop(L);
  double ms = game->last_ms;
  double seconds = 0;
  twl_push_shared(L, scheduler->state, TWL_GAME_CLOCKS);
  lua_pushlightuserdata(L, scheduler);
  if (lua_rawget(L, -2) == LUA_TTABLE) { /* it is not while the scheduler is being collected */
    if ((game->has_clock && lua_rawgeti(L, top + 2, TWL_CLOCK_FUNCTION) &&
         !ask(L, scheduler, false, &ms)) ||
        (game->has_date && lua_rawgeti(L, top + 2, TWL_DATE_FUNCTION) &&
         !ask(L, scheduler, true, &seconds)))
      return false;
    if (!follow_clock(scheduler, ms))
      return fail_to_ask(
          L, false,
          "has passed the limit of 250 years; each jump forward counts, even after a jump back");
    game->date = twl_date_of(seconds);
  }
  lua_settop(L, top);
  return true;
}

/* fps_of(group): the frames in a second of its scheduler, or 0 if that counts none. */
int twl_core_fps_of(lua_State *L) {
  twl_push_integer(L, twl_fps(((twl_group *)lua_touserdata(L, 1))->scheduler));
  return 1;
}
