#include "clock.h"

static tw_time capped(tw_time time) { return time < TW_MAX_TIME ? time : TW_MAX_TIME; }

static tw_time reading_at(const twl_clock *clock, tw_time real) {
  tw_time elapsed = real - clock->origin;
  if (clock->speed != 1) {
    double scaled = (double)elapsed * clock->speed;
    elapsed = scaled < (double)TW_MAX_TIME ? (tw_time)scaled : TW_MAX_TIME;
  }
  return capped(clock->base + elapsed);
}

tw_time twl_clock_read_running(const twl_clock *clock) {
  return reading_at(clock, tw_system_monotonic());
}

static void rebase(twl_clock *clock) {
  tw_time real = tw_system_monotonic();
  if (clock->running)
    clock->base = reading_at(clock, real);
  clock->origin = real;
}

void twl_clock_set_speed(twl_clock *clock, double speed) {
  rebase(clock);
  clock->speed = speed;
  clock->running = speed > 0 && !clock->frozen;
  if (speed == 0)
    clock->base -= clock->base % TW_MILLISECOND;
}

void twl_clock_skip(twl_clock *clock, tw_time span) { clock->base = capped(clock->base + span); }

void twl_clock_freeze(twl_clock *clock) {
  rebase(clock);
  clock->frozen = true;
  clock->running = false;
}

void twl_clock_thaw(twl_clock *clock) {
  clock->frozen = false;
  clock->running = clock->speed > 0;
}

uint64_t twl_clock_wait(const twl_clock *clock, tw_time time) {
  tw_time now = twl_clock_read(clock);
  if (time <= now)
    return 0;
  tw_time span = time - now;
  if (clock->speed != 0 && clock->speed != 1) {
    double real = (double)span / clock->speed;
    span = real < 1 ? 1 : real < (double)TW_MAX_DELAY ? (tw_time)real : TW_MAX_DELAY;
  }
  return twl_ceiling_ms(span);
}
