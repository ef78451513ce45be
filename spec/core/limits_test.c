/* The ends of the id space. Reaching them honestly takes minutes and gigabytes, so these tests
 * move the pool's counters there. */
#include "support/fixture.h"
#include "timers/timers.h"

static void age(tw_scheduler *scheduler, uint32_t slot) {
  tw_node *node = tw_pool_node(&scheduler->pool, slot);
  node->generation = (node->generation & TW_ALIASED) | (TW_GENERATIONS - 2);
}

#define FOURTEEN_DIGITS UINT64_C(100000000000000)

SCHEDULER_TEST(a_slot_goes_on_with_new_ids_when_its_generations_are_spent) {
  tw_id ids[300];
  size_t bytes = 0;
  for (size_t index = 0; index < COUNT(ids); index++) {
    ids[index] = add_once(scheduler, 0, MS);
    assert_true(ids[index] > 0 && ids[index] < FOURTEEN_DIGITS);
    assert_int_equal(tw_pool_slot(&scheduler->pool, ids[index]), 0);
    for (size_t earlier = 0; earlier < index; earlier++)
      assert_false(tw_cancel(scheduler, ids[earlier], NULL));
    assert_true(tw_cancel(scheduler, ids[index], NULL));
    if (index % 3 == 0)
      age(scheduler, 0);
    bytes = index == 9 ? tw_get_stats(scheduler).bytes : bytes;
  }
  assert_int_equal(tw_get_stats(scheduler).bytes, bytes);
}

SCHEDULER_TEST(aliases_stay_when_their_page_comes_back) {
  enum { TIMERS = 5 * TW_PAGE_SLOTS, WAVES = 6 };
  static tw_id ids[WAVES][TIMERS];
  for (int wave = 0; wave < WAVES; wave++) {
    for (int index = 0; index < TIMERS; index++)
      ids[wave][index] = add_once(scheduler, 0, MS);
    for (int index = 0; index < wave * TIMERS; index++)
      assert_false(tw_cancel(scheduler, ids[index / TIMERS][index % TIMERS], NULL));
    for (int index = 0; index < TIMERS; index++) {
      uint32_t slot = tw_pool_slot(&scheduler->pool, ids[wave][index]);
      assert_true(tw_find(scheduler, ids[wave][index], &(tw_timer){0}));
      if (wave % 3 == 0)
        age(scheduler, slot);
    }
    tw_clear(scheduler, NULL, NULL);
    assert_null(scheduler->pool.pages[TW_SMALL_PAGES].nodes);
  }
  assert_true(scheduler->pool.aliases->count >= TIMERS - 2 * TW_PAGE_SLOTS);
}

SCHEDULER_TEST(a_slot_with_no_alias_left_stays_retired_when_its_page_comes_back) {
  enum { TIMERS = 5 * TW_PAGE_SLOTS, RETIRED = TW_SMALL_PAGES * TW_PAGE_SLOTS };
  for (int wave = 0; wave < 6; wave++) {
    for (int index = 0; index < TIMERS; index++) {
      tw_id id = add_once(scheduler, 0, MS);
      assert_true(tw_find(scheduler, id, &(tw_timer){0}));
      assert_true(wave < 4 || tw_pool_slot(&scheduler->pool, id) != RETIRED);
    }
    if (wave == 0 || wave == 2)
      age(scheduler, RETIRED);
    if (wave == 2)
      scheduler->pool.aliases->next = UINT64_C(1) << 33;
    tw_clear(scheduler, NULL, NULL);
    assert_null(scheduler->pool.pages[TW_SMALL_PAGES].nodes);
  }
}

/* One slot keeps its alias while another goes round the table. Without memory, a slot is retired.
 */
SCHEDULER_TEST(an_alias_that_is_in_use_is_skipped) {
  for (uint64_t nth = 1; nth <= 2; nth++) {
    tw_id id = add_once(scheduler, 0, MS);
    uint32_t slot = tw_pool_slot(&scheduler->pool, id);
    tw_pool_node(&scheduler->pool, slot)->generation = TW_GENERATIONS - 1;
    ledger_fail(accounts, nth, true);
    assert_int_equal(tw_clear(scheduler, NULL, NULL), 1);
    ledger_recover(accounts);
    assert_int_equal(slot, nth - 1);
  }
  tw_id kept = 0;
  for (int turn = 0; turn < 40; turn++) {
    tw_cancel(scheduler, add_once(scheduler, 0, MS), NULL);
    age(scheduler, kept ? 3 : 2);
    tw_cancel(scheduler, add_once(scheduler, 0, MS), NULL);
    tw_cancel(scheduler, add_once(scheduler, 0, MS), NULL);
    kept = kept ? kept : add_once(scheduler, 0, MS);
  }
  expect_round(scheduler, MS, &kept, 1);
}

/* After 10^13 timers, with as many aliases skipped as can be. And then at the very end. */
SCHEDULER_TEST(ids_have_14_digits_for_long_and_are_retired_at_the_end) {
  const uint64_t aliases[] = {(1 << TW_SLOT_BITS) + FOURTEEN_DIGITS / 10 / TW_GENERATIONS / 3 * 4,
                              UINT64_C(1) << 33};
  tw_cancel(scheduler, add_once(scheduler, 0, MS), NULL);
  for (size_t step = 0; step <= COUNT(aliases); step++) {
    if (step > 0)
      scheduler->pool.aliases->next = aliases[step - 1];
    age(scheduler, 0);
    for (int use = 0; use < 2; use++)
      tw_cancel(scheduler, add_once(scheduler, 0, MS), NULL);
    tw_id id = add_once(scheduler, 0, MS);
    assert_true(id < FOURTEEN_DIGITS);
    assert_int_equal(tw_pool_slot(&scheduler->pool, id), step == COUNT(aliases));
    tw_cancel(scheduler, id, NULL);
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
      cmocka_unit_test(a_slot_goes_on_with_new_ids_when_its_generations_are_spent),
      cmocka_unit_test(ids_have_14_digits_for_long_and_are_retired_at_the_end),
      cmocka_unit_test(a_slot_with_no_alias_left_stays_retired_when_its_page_comes_back),
      cmocka_unit_test(an_alias_that_is_in_use_is_skipped),
      cmocka_unit_test(aliases_stay_when_their_page_comes_back),
      cmocka_unit_test(one_timer_too_many_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
