/* The ends of the id space. Reaching them honestly takes minutes and gigabytes, so these tests
 * move the pool's counters there. */
#include "state.h"
#include "support/fixture.h"

static void age(tw_scheduler *scheduler, uint32_t slot) {
  tw_pool_node(&scheduler->pool, slot)->generation = TW_GENERATIONS - 2;
}

SCHEDULER_TEST(a_slot_is_retired_when_its_generations_are_spent) {
  tw_id ids[6] = {add_once(scheduler, 0, MS)};
  tw_cancel(scheduler, ids[0], NULL);
  age(scheduler, 0);
  for (size_t index = 1; index < COUNT(ids); index++) {
    ids[index] = add_once(scheduler, 0, MS);
    assert_true(ids[index] > 0 && ids[index] < UINT64_C(1) << 53);
    assert_int_equal(tw_pool_slot(&scheduler->pool, ids[index]), index > 2);
    for (size_t earlier = 0; earlier < index; earlier++)
      assert_false(tw_cancel(scheduler, ids[earlier], NULL));
    assert_true(tw_cancel(scheduler, ids[index], NULL));
  }
}

SCHEDULER_TEST(a_retired_slot_stays_so_when_its_page_comes_back) {
  enum { TIMERS = 5 * TW_PAGE_SLOTS, RETIRED = TW_SMALL_PAGES * TW_PAGE_SLOTS };
  for (int wave = 0; wave < 4; wave++) {
    for (int index = 0; index < TIMERS; index++) {
      tw_id id = add_once(scheduler, 0, MS);
      assert_true(wave < 3 || tw_pool_slot(&scheduler->pool, id) != RETIRED);
    }
    if (wave == 0)
      age(scheduler, RETIRED);
    tw_clear(scheduler, NULL, NULL);
    assert_null(scheduler->pool.pages[TW_SMALL_PAGES].nodes);
  }
}

SCHEDULER_TEST(one_timer_too_many_is_refused) {
  for (int index = 0; index < TW_FIRST_PAGE_SLOTS; index++)
    add_once(scheduler, 0, MS);
  tw_id id;
  scheduler->pool.page_count = TW_MAX_PAGES;
  ledger_fail(accounts, 1, true);
  assert_int_equal(tw_add(scheduler, 0, MS, NULL, &id), TW_LIMIT);
  scheduler->pool.page_count = 1;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_slot_is_retired_when_its_generations_are_spent),
      cmocka_unit_test(a_retired_slot_stays_so_when_its_page_comes_back),
      cmocka_unit_test(one_timer_too_many_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
