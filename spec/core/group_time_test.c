/* A group's own time, and labels. */
#include "support/fixture.h"
#include "support/speeds.h"
#include "tickwheel_host.h"

static void random_scripts_match_exact_arithmetic(void **state) {
  (void)state;
  uint64_t calls = 0;
  for (uint64_t seed = 1; seed <= 120; seed++)
    calls += speeds_play(&(choices){.seed = seed}, test_config(NULL, 0).queue, 400,
                         seed % 2 ? 0 : seed % 23);
  assert_true(calls > 10000);
}

/* Each pair of changes lets exactly 1000.001 us of own time pass, at the two ends of the range. */
SCHEDULER_TEST(a_million_changes_move_a_deadline_by_under_a_millisecond) {
  tw_group *group;
  tw_group_new(scheduler, NULL, &group);
  tw_id id = add_timer(scheduler, 0, 500001 * MS, (tw_options){.group = group});
  tw_time now = 0;
  for (int change = 0; change < 1000000; change++, now += 1000)
    assert_int_equal(tw_group_set_speed(scheduler, now, group, change % 2 ? 0.001 : 1000), TW_OK);
  expect_round(scheduler, now + 499 * MS, NULL, 0); /* half a millisecond is left, at 0.001 */
  expect_round(scheduler, now + 501 * MS, &id, 1);
}

SCHEDULER_TEST(a_century_is_exact_at_a_speed_that_divides_badly) {
  tw_group *group;
  tw_group_new(scheduler, NULL, &group);
  tw_group_set_speed(scheduler, 0, group, 3);
  tw_id id = add_timer(scheduler, 0, TW_MAX_DELAY - 3 * MS, (tw_options){.group = group});
  expect_round(scheduler, TW_MAX_DELAY / 3 - 2 * MS, NULL, 0);
  expect_round(scheduler, TW_MAX_DELAY / 3 - MS, &id, 1);
}

static size_t count_labelled(const tw_scheduler *scheduler, uint32_t label) {
  size_t count = 0;
  for (tw_timer timer = {0}; tw_next_labelled(scheduler, label, &timer);)
    count++;
  return count;
}

SCHEDULER_TEST(labels_are_found_as_their_table_grows_and_shrinks) {
  enum { LABELS = 1500 };
  static tw_id ids[2 * LABELS];
  tw_group *group;
  tw_group_new(scheduler, NULL, &group);
  for (uint32_t index = 0; index < COUNT(ids); index++) {
    uint32_t slot;
    assert_true(tw_next_slot(scheduler, &slot) == TW_OK && tw_reserve_label(scheduler, slot));
    ids[index] = add_timer(scheduler, 0, MS, (tw_options){.group = group});
    tw_set_label(scheduler, slot, 1 + index % LABELS * 7919);
  }
  for (uint32_t index = 0; index < COUNT(ids); index++) {
    assert_int_equal(count_labelled(scheduler, 1 + index % LABELS * 7919), index < LABELS ? 2 : 1);
    tw_cancel(scheduler, ids[index], NULL);
    if (index % 100 == 0)
      assert_sound(scheduler);
  }
  assert_int_equal(count_labelled(scheduler, 1), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_scripts_match_exact_arithmetic),
      cmocka_unit_test(a_million_changes_move_a_deadline_by_under_a_millisecond),
      cmocka_unit_test(a_century_is_exact_at_a_speed_that_divides_badly),
      cmocka_unit_test(labels_are_found_as_their_table_grows_and_shrinks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
