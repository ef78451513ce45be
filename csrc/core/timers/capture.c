/* Saving: what a replay will need to know of timers, and when it would make its first call. */
#include "timers.h"

tw_exact tw_image_left(const tw_image *image) {
  int64_t whole = image->left;
  tw_exact size = tw_exact_of(whole < 0 ? 0 - (uint64_t)whole : (uint64_t)whole);
  return tw_exact_add((tw_exact){image->fraction, 0},
                      whole < 0 ? (tw_exact){-size.high, -size.low} : size);
}

static void capture_time_left(tw_exact left, tw_image *image) {
  tw_exact most = tw_exact_of(TW_MAX_DELAY);
  tw_exact shifted = tw_exact_add(left, most);
  uint64_t whole = tw_exact_floor(shifted, 2 * TW_MAX_DELAY);
  double fraction = tw_exact_subtract(shifted, tw_exact_of(whole)).high;
  image->left = (int64_t)whole - (int64_t)TW_MAX_DELAY;
  image->fraction = fraction > 0 && fraction <= 1 ? fraction : 0;
}

static void capture_timer(const tw_scheduler *scheduler, tw_time now, uint32_t slot,
                          tw_image *image) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_clock clock = tw_clock_of(scheduler, now, slot);
  tw_clock_to_present(&clock, now);
  *image = (tw_image){.id = image->id,
                      .date = tw_date_of(&scheduler->pool, node, slot),
                      .soon = node->state == TW_JOINING && node->flags & TW_AT_ONCE,
                      .paused = node->flags & TW_PAUSED};
  if (image->date == TW_NO_DATE)
    capture_time_left(tw_time_to_next_call(scheduler, &clock, slot), image);
  else if (node->state == TW_WAITING && tw_time_of(clock.line, image->date) <= node->deadline)
    image->soon = tw_pool_dated(&scheduler->pool, slot)->serial >= clock.line->round_serial;
}

void tw_capture(const tw_scheduler *scheduler, tw_time now, tw_image *images, tw_entry *places,
                size_t count) {
  now = tw_clamp(scheduler, now);
  for (size_t index = 0; index < count; index++) {
    uint32_t slot = tw_pool_slot(&scheduler->pool, images[index].id);
    capture_timer(scheduler, now, slot, &images[index]);
    places[index] = tw_place_of(scheduler, now, slot);
    places[index].id = index;
  }
}

/* A countdown's deadline, if the save was at `saved`. */
static tw_time deadline_in(const tw_absence *absence, tw_time saved, const tw_image *image) {
  tw_clock clock = {.now = saved, .speed = absence->speed};
  return tw_deadline_for(&clock, tw_image_left(image));
}

tw_date tw_absence_first_call(const tw_absence *absence) {
  tw_timeline line = {.date = absence->date, .since = TW_ORIGIN + absence->phase};
  tw_date first = TW_NO_DATE;
  for (size_t index = 0; index < absence->count && !absence->paused; index++) {
    const tw_image *image = &absence->images[index];
    tw_date date = image->date;
    if (date == TW_NO_DATE) {
      tw_time due = tw_tick_after(deadline_in(absence, line.since, image)) * TW_MILLISECOND;
      tw_time wait = image->soon || due < line.since ? 0 : due - line.since;
      date = line.date + (tw_date)((wait + TW_MICROSECOND - 1) / TW_MICROSECOND);
    }
    if (!image->paused && (first == TW_NO_DATE || date < first))
      first = date;
  }
  return first;
}
