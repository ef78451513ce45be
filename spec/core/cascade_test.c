/* Cascades that are spread over many rounds. */
#include "support/fixture.h"
#include "timers/timers.h"

enum { CROWD = 20000, STEPS = 64 };

static tw_id ids[CROWD + 2 * STEPS];

static uint32_t chunks_above(const tw_scheduler *scheduler, unsigned level, tw_tick due) {
  return tw_wheel_bucket(&scheduler->timeline.queue.wheel, level + 1, TW_ORIGIN / MS + due)->chunks;
}

/* A crowd shares a deadline at the start of a turn of `level`. More timers are armed for it in each
 * step of the turn before, while the crowd is being moved down. */
static void cross_turn(unsigned level) {
  ledger accounts = {0};
  tw_config config = test_config(&accounts, 0);
  tw_scheduler *scheduler = tw_new(&config);
  tw_tick turn = tw_span(level + 1);
  tw_tick due = 2 * turn;
  size_t count = 0;
  while (count < CROWD)
    ids[count++] = add_once(scheduler, 0, due * MS);
  for (tw_tick now = turn - 1; now < due - 1; now += turn / STEPS) {
    uint32_t before = config.queue == TW_WHEEL ? chunks_above(scheduler, level, due) : 0;
    expect_round(scheduler, now * MS, NULL, 0);
    if (config.queue == TW_WHEEL) /* no round moves much more than its share */
      assert_true(before - chunks_above(scheduler, level, due) <=
                  3 * CROWD / TW_CHUNK_ENTRIES / STEPS);
    ids[count++] = add_once(scheduler, now * MS, (due - now) * MS);
    assert_int_equal(tw_next_due(scheduler), due * MS);
    assert_sound(scheduler);
  }
  assert_true(config.queue == TW_HEAP || chunks_above(scheduler, level, due) < 20);
  expect_round(scheduler, due * MS, ids, count);
  tw_free(scheduler);
}

static void ties_keep_their_order_through_a_gradual_cascade(void **state) {
  (void)state;
  for (unsigned level = 0; level < TW_LEVELS - 1; level++)
    cross_turn(level);
}

/* Steps that halve the time left move the least that the pace allows, right up to the end. */
SCHEDULER_TEST(a_level_is_emptied_before_the_one_below_looks_past_it) {
  tw_tick due = 2 * tw_span(2);
  for (int count = 0; count < 5 * CROWD; count++)
    add_once(scheduler, 0, (due + 1000) * MS);
  for (tw_tick left = tw_span(2); left > 0; left /= 2) {
    expect_round(scheduler, (due - left) * MS, NULL, 0);
    assert_sound(scheduler);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ties_keep_their_order_through_a_gradual_cascade),
      cmocka_unit_test(a_level_is_emptied_before_the_one_below_looks_past_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
