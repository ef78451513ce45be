/* Timers on the calendar, from C. */
#include "support/fixture.h"

#define SECOND INT64_C(1000000)

static tw_id add_at(tw_scheduler *scheduler, tw_date date) {
  tw_id id = 0;
  assert_int_equal(tw_add_at(scheduler, 0, date, NULL, &id), TW_OK);
  return id;
}

SCHEDULER_TEST(an_outside_date_decides_and_lateness_gives_the_order) {
  tw_id ids[3];
  ids[2] = add_at(scheduler, 109 * SECOND);
  ids[1] = add_once(scheduler, 0, 5000 * MS);
  ids[0] = add_at(scheduler, 101 * SECOND);
  assert_int_equal(tw_next_date(scheduler), 101 * SECOND);
  assert_int_equal(tw_set_date(scheduler, 0, 101 * SECOND - 1, false), TW_OK);
  expect_round(scheduler, 0, NULL, 0);
  assert_sound(scheduler);
  assert_int_equal(tw_set_date(scheduler, 10000 * MS, 110 * SECOND, false), TW_OK);
  expect_round(scheduler, 10000 * MS, ids, 3);
  assert_int_equal(tw_next_date(scheduler), TW_NO_DATE);
}

SCHEDULER_TEST(a_timer_is_due_at_its_very_microsecond) {
  tw_id id = add_at(scheduler, SECOND);
  tw_set_date(scheduler, 0, SECOND, false);
  expect_round(scheduler, 0, &id, 1);
}

SCHEDULER_TEST(the_two_kinds_of_timer_are_not_mixed) {
  tw_id dated = add_at(scheduler, SECOND);
  tw_id plain = add_once(scheduler, 0, MS);
  tw_id id;
  assert_int_equal(tw_reset(scheduler, 0, dated, MS, NULL), TW_INVALID);
  assert_int_equal(tw_reset_at(scheduler, 0, plain, SECOND), TW_INVALID);
  assert_int_equal(tw_reset_at(scheduler, 0, dated, -1), TW_INVALID);
  assert_int_equal(tw_reset_at(scheduler, 0, 0, SECOND), TW_NONE);
  assert_int_equal(tw_add_at(scheduler, 0, TW_MAX_DATE + 1, NULL, &id), TW_INVALID);
  assert_int_equal(tw_add_at(scheduler, 0, 0, &(tw_options){.kept = true}, &id), TW_INVALID);
  assert_int_equal(tw_add_at(scheduler, 0, 0, &(tw_options){.period = 1}, &id), TW_INVALID);
  assert_int_equal(tw_set_date(scheduler, 0, -1, true), TW_INVALID);
}

/* After its first call it goes by the clock, and nothing about dates moves it. */
SCHEDULER_TEST(a_periodic_timer_reaches_its_date_once) {
  tw_id id;
  tw_set_date(scheduler, 0, 0, true);
  tw_add_at(scheduler, 0, 10000, &(tw_options){.period = 1000 * MS}, &id);
  expect_round(scheduler, 10 * MS, &id, 1);
  tw_set_paused(scheduler, 100 * MS, id, true);
  tw_set_paused(scheduler, 100 * MS, id, false);
  tw_set_date(scheduler, 100 * MS, 100000, true);
  expect_round(scheduler, 1009 * MS, NULL, 0);
  expect_round(scheduler, 1010 * MS, &id, 1);
}

SCHEDULER_TEST(the_wait_covers_dates_and_looks_again_each_second) {
  assert_int_equal(tw_next_wait(scheduler, 0), TW_NEVER);
  add_at(scheduler, 10 * SECOND);
  assert_int_equal(tw_next_wait(scheduler, 0), 1000 * MS);
  tw_set_date(scheduler, 0, 10 * SECOND - 7000, false);
  assert_int_equal(tw_next_wait(scheduler, 0), 7 * MS);
  add_once(scheduler, 0, 5 * MS);
  assert_int_equal(tw_next_wait(scheduler, MS), 4 * MS);
}

/* Repeats a call that ran out of memory, with memory. */
#define PERSEVERE(call)                                                                            \
  while ((status = (call)) == TW_NO_MEMORY) {                                                      \
    assert_sound(scheduler);                                                                       \
    ledger_recover(&accounts);                                                                     \
  }

static bool dates_survive(uint64_t nth, bool tied) {
  ledger accounts = {0};
  tw_config config = test_config(&accounts, 0);
  tw_scheduler *scheduler = tw_new(&config);
  tw_status status;
  tw_id ids[40];
  tw_options options = {0};
  ledger_fail(&accounts, nth, true);
  PERSEVERE(tw_group_new(scheduler, NULL, &options.group))
  PERSEVERE(tw_set_date(scheduler, 0, 0, tied))
  for (tw_date index = 0; index < 40; index++) {
    PERSEVERE(tw_add_at(scheduler, 0, 9 * SECOND, &options, &ids[index]))
    PERSEVERE(tw_reset_at(scheduler, 0, ids[index], (100 + index) * SECOND))
  }
  PERSEVERE(tw_group_set_paused(scheduler, 0, options.group, true))
  PERSEVERE(tw_set_date(scheduler, 0, 50 * SECOND, tied))
  PERSEVERE(tw_group_set_paused(scheduler, 0, options.group, false))
  PERSEVERE(tw_set_date(scheduler, 0, 60 * SECOND, !tied))
  PERSEVERE(tw_set_date(scheduler, 100000 * MS, 160 * SECOND, false))
  PERSEVERE(tw_begin(scheduler, 100000 * MS))
  ledger_recover(&accounts);
  expect_round(scheduler, 100000 * MS, ids, COUNT(ids));
  tw_free(scheduler);
  assert_int_equal(accounts.bytes, 0);
  return accounts.refusals > 0;
}

static void each_allocation_may_fail(void **state) {
  (void)state;
  for (int tied = 0; tied < 2; tied++) {
    uint64_t nth = 1;
    while (dates_survive(nth, tied))
      nth++;
    assert_true(nth > 10);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_outside_date_decides_and_lateness_gives_the_order),
      cmocka_unit_test(a_timer_is_due_at_its_very_microsecond),
      cmocka_unit_test(the_two_kinds_of_timer_are_not_mixed),
      cmocka_unit_test(a_periodic_timer_reaches_its_date_once),
      cmocka_unit_test(the_wait_covers_dates_and_looks_again_each_second),
      cmocka_unit_test(each_allocation_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
