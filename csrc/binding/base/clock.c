/* A scheduler's two kinds of time. Its clock is the system's monotonic one or the game's, at a
 * speed, plus what was skipped. Its wall time is the system's date or the game's, or a date that
 * was set and moves with the clock. */
#include "base.h"

/* A system date that is this far ahead of the monotonic clock's count has been stepped. */
enum { LEAST_FORWARD_STEP = 1000000 };

tw_time twl_source_time(const twl_scheduler *scheduler) {
  const twl_game_time *game = scheduler->game_time;
  return game && game->has_clock ? game->reading : tw_system_monotonic();
}

static bool has_game_date(const twl_scheduler *scheduler) {
  return scheduler->game_time && scheduler->game_time->has_date;
}

bool twl_has_system_date(twl_scheduler *scheduler) {
  return !tw_date_is_tied(twl_core(scheduler)) && !has_game_date(scheduler);
}

/* has_system_date(scheduler) */
int twl_core_has_system_date(lua_State *L) {
  lua_pushboolean(L, twl_has_system_date(lua_touserdata(L, 1)));
  return 1;
}

static TW_COLD tw_time read_running(const twl_scheduler *scheduler) {
  return twl_clock_reading_at(&scheduler->clock, twl_source_time(scheduler));
}

TW_HOT tw_time twl_read_clock(const twl_scheduler *scheduler) {
  return scheduler->clock.state == TWL_RUNNING ? read_running(scheduler) : scheduler->clock.base;
}

static twl_clock *rebase(twl_scheduler *scheduler) {
  twl_clock *clock = &scheduler->clock;
  tw_time real = twl_source_time(scheduler);
  if (clock->state == TWL_RUNNING)
    clock->base = twl_clock_reading_at(clock, real);
  clock->origin = real;
  return clock;
}

void twl_clock_set_speed(twl_scheduler *scheduler, double speed) {
  twl_clock *clock = rebase(scheduler);
  clock->speed = speed;
  if (clock->state != TWL_FROZEN)
    twl_clock_thaw(clock);
  if (speed == 0)
    clock->base -= clock->base % TW_MILLISECOND;
}

void twl_clock_skip(twl_clock *clock, tw_time span) {
  clock->base = clock->base + span < TW_MAX_TIME ? clock->base + span : TW_MAX_TIME;
}

void twl_clock_freeze(twl_scheduler *scheduler) { rebase(scheduler)->state = TWL_FROZEN; }

void twl_clock_thaw(twl_clock *clock) {
  clock->state = clock->speed > 0 ? TWL_RUNNING : TWL_STOPPED;
}

tw_time twl_real_span(const twl_clock *clock, tw_time span) {
  if (span == 0 || clock->speed == 0 || clock->speed == 1)
    return span;
  double real = (double)span / clock->speed;
  return real < 1 ? 1 : real < (double)TW_MAX_DELAY ? (tw_time)real : TW_MAX_DELAY;
}

/* ---- Wall time ---- */

/* Steps that cron timers have not followed yet count as one, from the first to the last. */
static void note_step(twl_scheduler *scheduler, tw_date from, tw_date to) {
  if (!(scheduler->crons & TWL_HAS_CRONS))
    return;
  if (!(scheduler->crons & TWL_DATE_STEPPED))
    scheduler->stepped_from = from;
  scheduler->stepped_to = to;
  scheduler->crons |= TWL_DATE_STEPPED;
}

void twl_set_date(twl_scheduler *scheduler, tw_date date, bool tied) {
  tw_time now = twl_read_clock(scheduler);
  note_step(scheduler, tw_get_date(twl_core(scheduler), now), date);
  tw_set_date(twl_core(scheduler), now, date, tied);
}

tw_date twl_read_date(twl_scheduler *scheduler, tw_time now) {
  tw_scheduler *core = twl_core(scheduler);
  tw_date before = tw_get_date(core, now);
  if (tw_date_is_tied(core))
    return before;
  tw_date date = has_game_date(scheduler) ? scheduler->game_time->date : tw_system_date();
  tw_time real = twl_source_time(scheduler);
  tw_date expected = before + (tw_date)((real - scheduler->date_read_at) / 1000);
  if (date < before || date > expected + LEAST_FORWARD_STEP)
    note_step(scheduler, expected, date);
  scheduler->date_read_at = real;
  tw_set_date(core, now, date, false);
  return date;
}

tw_date twl_today(twl_scheduler *scheduler) {
  return twl_read_date(scheduler, twl_read_clock(scheduler));
}

tw_date twl_read_shown_date(twl_scheduler *scheduler, tw_time now) {
  tw_date date = twl_read_date(scheduler, now);
  tw_date shown = twl_has_system_date(scheduler) ? tw_system_shown_date(date) : date;
  if (shown < date)
    tw_set_date(twl_core(scheduler), now, shown, false);
  return shown;
}

tw_time twl_with_date(twl_scheduler *scheduler, tw_time now) {
  if (tw_uses_dates(twl_core(scheduler)))
    twl_read_shown_date(scheduler, now);
  return now;
}

void twl_push_date(lua_State *L, tw_date date) { twl_push_number(L, twl_seconds_of(date)); }

void twl_push_ms(lua_State *L, tw_time span) { twl_push_number(L, twl_ms_of(NULL, span)); }

/* real_ms(): the system's monotonic clock. */
int twl_core_real_ms(lua_State *L) {
  twl_push_ms(L, tw_system_monotonic());
  return 1;
}

/* system_date(): in seconds. */
int twl_core_system_date(lua_State *L) {
  twl_push_date(L, tw_system_date());
  return 1;
}

/* today(group): the wall time of its scheduler, without asking the game for it again. */
int twl_core_today(lua_State *L) {
  twl_push_date(L, twl_today(((twl_group *)lua_touserdata(L, 1))->scheduler));
  return 1;
}
