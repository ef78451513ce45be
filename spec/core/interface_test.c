/* What the public header promises besides order and time. */
#include "support/fixture.h"

SCHEDULER_TEST(arguments_out_of_range_are_refused) {
  tw_id id = add_once(scheduler, 0, 5 * MS);
  tw_id unused;
  tw_options quick = {.period = MS - 1};
  tw_options slow = {.period = TW_MAX_DELAY + 1};
  assert_int_equal(tw_add(scheduler, 0, TW_MAX_DELAY + 1, NULL, &unused), TW_INVALID);
  assert_int_equal(tw_add(scheduler, 0, 0, &quick, &unused), TW_INVALID);
  assert_int_equal(tw_add(scheduler, 0, 0, &(tw_options){.times = 2}, &unused), TW_INVALID);
  assert_int_equal(tw_reset(scheduler, 0, id, 0, &(tw_options){.catchup = true}), TW_INVALID);
  assert_int_equal(tw_add(scheduler, 0, 0, &slow, &unused), TW_INVALID);
  assert_int_equal(tw_reset(scheduler, 0, id, TW_MAX_DELAY + 1, NULL), TW_INVALID);
  assert_int_equal(tw_reset(scheduler, 0, id, 0, &quick), TW_INVALID);
  expect_round(scheduler, 5 * MS, &id, 1);
}

static void a_bad_configuration_gives_no_scheduler(void **state) {
  (void)state;
  ledger accounts = {0};
  tw_config config = test_config(&accounts, TW_MAX_TIME + 1);
  assert_null(tw_new(&config));
  assert_null(tw_new(&(tw_config){0}));
  config.now = 0;
  ledger_fail(&accounts, 1, false);
  assert_null(tw_new(&config));
  tw_free(NULL);
  assert_int_equal(accounts.bytes, 0);
}

static void the_defaults_need_no_configuration(void **state) {
  (void)state;
  tw_scheduler *scheduler = tw_new(NULL);
  tw_id id = add_once(scheduler, 0, MS);
  expect_round(scheduler, MS, &id, 1);
  tw_free(scheduler);
  assert_int_equal(tw_version(), TW_VERSION_NUMBER);
}

SCHEDULER_TEST(a_bounded_list_has_the_soonest_and_keeps_to_its_room) {
  tw_group *group;
  tw_group_new(scheduler, NULL, &group);
  tw_id ids[50];
  for (tw_time index = 0; index < 50; index++)
    ids[index * 7 % 50] = add_timer(scheduler, 0, (1 + index * 7 % 50) * MS,
                                    (tw_options){.group = index % 2 ? group : NULL});
  tw_entry entries[4] = {[3].id = 1};
  assert_int_equal(tw_list_soonest(scheduler, 0, NULL, entries, 0), 0);
  assert_int_equal(tw_list_soonest(scheduler, 0, NULL, entries, 3), 3);
  assert_true(entries[0].id == ids[0] && entries[2].id == ids[2] && entries[3].id == 1);
  assert_int_equal(tw_list_soonest(scheduler, 0, group, entries, 2), 2);
  assert_true(entries[0].id == ids[1] && entries[1].id == ids[3]);
}

SCHEDULER_TEST(any_bits_are_safe_as_an_id) {
  tw_id id = add_once(scheduler, 0, MS);
  assert_false(tw_cancel(scheduler, 0, NULL));
  for (unsigned bit = 0; bit < 64; bit++)
    assert_false(tw_cancel(scheduler, id ^ UINT64_C(1) << bit, NULL));
  assert_true(tw_cancel(scheduler, id, NULL));
}

SCHEDULER_TEST(readings_out_of_range_are_clamped) {
  expect_round(scheduler, 1000 * MS, NULL, 0);
  tw_id id = add_once(scheduler, 0, 5 * MS);
  expect_round(scheduler, 0, NULL, 0);
  assert_int_equal(tw_next_due(scheduler), 1005 * MS);
  expect_round(scheduler, TW_NEVER, &id, 1);
  add_once(scheduler, TW_NEVER, TW_MAX_DELAY);
  assert_int_equal(tw_next_due(scheduler), TW_MAX_TIME + TW_MAX_DELAY);
}

SCHEDULER_TEST(a_closed_scheduler_is_empty_and_stays_so) {
  tw_id id = add_once(scheduler, 0, 70000 * MS);
  tw_close(scheduler);
  assert_int_equal(accounts->bytes, tw_size());
  assert_false(tw_cancel(scheduler, id, NULL));
  assert_int_equal(tw_add(scheduler, 0, MS, NULL, &id), TW_CLOSED);
  expect_round(scheduler, 80000 * MS, NULL, 0);
}

SCHEDULER_TEST(timers_do_not_each_allocate) {
  for (tw_time index = 0; index < 100000; index++)
    add_once(scheduler, 0, (1 + index % 60000) * MS);
  assert_true(accounts->requests < 100000 / 30);
  assert_int_equal(tw_clear(scheduler, NULL, NULL), 100000);
}

SCHEDULER_TEST(empty_pages_go_back_and_their_ids_stay_dead) {
  static tw_id ids[200000];
  for (int wave = 0; wave < 3; wave++) {
    for (size_t index = 0; index < COUNT(ids); index++) {
      tw_id fresh = add_once(scheduler, 0, (1 + index % 300) * MS);
      assert_false(tw_cancel(scheduler, ids[index], NULL));
      ids[index] = fresh;
    }
    size_t peak = accounts->bytes;
    for (size_t index = 0; index < COUNT(ids); index++)
      assert_true(tw_cancel(scheduler, ids[index * 7919 % COUNT(ids)], NULL));
    assert_true(accounts->bytes < peak / 6);
    assert_false(tw_cancel(scheduler, ids[COUNT(ids) / 2], NULL));
    assert_sound(scheduler);
  }
}

SCHEDULER_TEST(a_heartbeat_leaves_no_trail) {
  tw_id id = add_once(scheduler, 0, 60000 * MS);
  size_t before = accounts->bytes;
  for (int beat = 0; beat < 100000; beat++)
    assert_int_equal(tw_reset(scheduler, 0, id, 60000 * MS, NULL), TW_OK);
  assert_true(accounts->bytes <= before + 1024);
}

SCHEDULER_TEST(a_group_is_freed_only_when_empty) {
  tw_group *outer;
  tw_group *inner;
  assert_int_equal(tw_group_new(scheduler, NULL, &outer), TW_OK);
  assert_int_equal(tw_group_new(scheduler, outer, &inner), TW_OK);
  tw_id id = add_timer(scheduler, 0, MS, (tw_options){.group = inner});
  assert_false(tw_group_free(scheduler, inner));
  expect_round(scheduler, MS, &id, 1);
  assert_false(tw_group_free(scheduler, outer));
  assert_true(tw_group_free(scheduler, inner));
  assert_true(tw_group_free(scheduler, outer));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(arguments_out_of_range_are_refused),
      cmocka_unit_test(a_bad_configuration_gives_no_scheduler),
      cmocka_unit_test(the_defaults_need_no_configuration),
      cmocka_unit_test(a_bounded_list_has_the_soonest_and_keeps_to_its_room),
      cmocka_unit_test(any_bits_are_safe_as_an_id),
      cmocka_unit_test(readings_out_of_range_are_clamped),
      cmocka_unit_test(a_closed_scheduler_is_empty_and_stays_so),
      cmocka_unit_test(timers_do_not_each_allocate),
      cmocka_unit_test(empty_pages_go_back_and_their_ids_stay_dead),
      cmocka_unit_test(a_heartbeat_leaves_no_trail),
      cmocka_unit_test(a_group_is_freed_only_when_empty),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
