/* The ends of the id space. Reaching them honestly takes minutes and gigabytes, so these tests
 * move the pool's counters there. */
#include "support/fixture.h"
#include "timers/timers.h"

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

/* All pages but the last are made to look full. Every slot of that one must then work, with an id
 * in range; the next timer is refused though memory is there; and a cancel makes room again. */
SCHEDULER_TEST(one_timer_too_many_is_refused) {
  tw_pool *pool = &scheduler->pool;
  pool->pages = tw_allocate(pool->memory, TW_MAX_PAGES * sizeof(tw_page));
  pool->page_room = TW_MAX_PAGES;
  for (; pool->page_count < TW_MAX_PAGES - 1; pool->page_count++)
    pool->pages[pool->page_count] = (tw_page){.first_free = TW_NO_SLOT};
  size_t capacity = TW_PAGE_SLOTS;
  for (uint32_t page = 0; page < pool->page_count; page++)
    capacity += tw_page_capacity(page);
  assert_int_equal(capacity / 1000000, 67);

  tw_id ids[TW_PAGE_SLOTS];
  for (size_t index = 0; index < COUNT(ids); index++)
    ids[index] = add_once(scheduler, 0, MS);
  assert_int_equal(tw_pool_slot(pool, ids[COUNT(ids) - 1]), (1 << TW_SLOT_BITS) - 1);
  tw_id id = 0;
  assert_int_equal(tw_add(scheduler, 0, MS, NULL, &id), TW_LIMIT);
  assert_int_equal(tw_add_at(scheduler, 0, 0, NULL, &id), TW_LIMIT);
  assert_true(id == 0 && tw_cancel(scheduler, ids[COUNT(ids) - 1], NULL));
  ids[COUNT(ids) - 1] = add_once(scheduler, 0, MS);
  expect_round(scheduler, MS, ids, COUNT(ids));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_slot_is_retired_when_its_generations_are_spent),
      cmocka_unit_test(a_retired_slot_stays_so_when_its_page_comes_back),
      cmocka_unit_test(one_timer_too_many_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
