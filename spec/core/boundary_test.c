/* Every level boundary, and 1 ms either side, from many cursor positions. */
#include "support/fixture.h"

enum { MAX_BITS = 41 };

/* Each timer must run at its own millisecond, and not in the one before. */
static void check_deadlines(uint64_t start, const uint64_t *ticks, size_t count, bool settled) {
  ledger accounts = {0};
  tw_config config = test_config(&accounts, settled ? 0 : start * MS);
  tw_scheduler *scheduler = tw_new(&config);
  if (settled)
    expect_round(scheduler, start * MS, NULL, 0);
  tw_id ids[3];
  for (size_t index = count; index-- > 0;)
    ids[index] = add_once(scheduler, start * MS, (ticks[index] - start) * MS);
  assert_sound(scheduler);
  for (size_t index = 0; index < count; index++) {
    assert_int_equal(tw_next_due(scheduler), ticks[index] * MS);
    if (ticks[index] > start)
      expect_round(scheduler, ticks[index] * MS - 1, NULL, 0);
    expect_round(scheduler, ticks[index] * MS, &ids[index], 1);
  }
  assert_int_equal(tw_next_due(scheduler), TW_NEVER);
  tw_free(scheduler);
}

static void check_around(uint64_t start, uint64_t tick) {
  uint64_t ticks[] = {tick - 1, tick, tick + 1};
  check_deadlines(start, ticks, COUNT(ticks), (start + tick) % 3 == 0);
}

/* Boundaries both as distances from the cursor, and as places on the clock. */
static void check_from(uint64_t start) {
  for (unsigned bits = 0; bits <= MAX_BITS; bits++) {
    uint64_t span = UINT64_C(1) << bits;
    check_around(start, start + span);
    check_around(start, (start / span + 1) * span);
    if (bits % 8 == 0)
      check_around(start, (start / span + 2) * span);
  }
}

static void from_cursors_near_each_boundary(void **state) {
  (void)state;
  static const unsigned boundaries[] = {1, 8, 9, 16, 17, 24, 25, 31, 32, 33, 40, 41, 42};
  for (size_t index = 0; index < COUNT(boundaries); index++)
    for (uint64_t offset = 0; offset < 4; offset++)
      check_from((UINT64_C(1) << boundaries[index]) - 2 + offset);
}

static void from_every_cursor_of_the_lowest_ring(void **state) {
  (void)state;
  for (uint64_t start = 0; start < 512; start++) {
    check_around(start, start + 256);
    check_around(start, start + 512);
  }
}

/* Each timer is the first that is so far away, and finds the spare chunk of the one before. */
SCHEDULER_TEST(a_wheel_grows_for_a_timer_exactly_at_its_horizon) {
  for (unsigned bits = 0; bits <= MAX_BITS; bits++) {
    tw_id id = add_once(scheduler, 0, MS << bits);
    assert_sound(scheduler);
    assert_int_equal(tw_next_due(scheduler), MS << bits);
    assert_true(tw_cancel(scheduler, id, NULL));
  }
}

SCHEDULER_TEST(the_longest_delay_runs_on_time) {
  tw_time start = TW_MAX_TIME - TW_MAX_DELAY;
  tw_id id = add_once(scheduler, start, TW_MAX_DELAY);
  expect_round(scheduler, TW_MAX_TIME - 1, NULL, 0);
  expect_round(scheduler, TW_MAX_TIME, &id, 1);
}

/* Each timer is armed later than the one before, so on a level no higher. */
SCHEDULER_TEST(ties_keep_their_order_across_levels) {
  tw_time deadline = ((UINT64_C(1) << MAX_BITS) + 12345) * MS;
  tw_id ids[MAX_BITS + 1];
  for (unsigned index = 0; index <= MAX_BITS; index++) {
    tw_time delay = MS << (MAX_BITS - index);
    expect_round(scheduler, deadline - delay, NULL, 0);
    ids[index] = add_once(scheduler, deadline - delay, delay);
  }
  expect_round(scheduler, deadline, ids, COUNT(ids));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(from_cursors_near_each_boundary),
      cmocka_unit_test(from_every_cursor_of_the_lowest_ring),
      cmocka_unit_test(a_wheel_grows_for_a_timer_exactly_at_its_horizon),
      cmocka_unit_test(the_longest_delay_runs_on_time),
      cmocka_unit_test(ties_keep_their_order_across_levels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
