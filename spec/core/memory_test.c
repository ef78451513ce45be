/* The core alone, with each allocation failing in turn: once, and from there on. */
#include "support/fixture.h"
#include "support/script.h"

static model world;

/* False once the script ends before its `nth` allocation. */
static bool survives_failure(uint64_t seed, uint64_t nth, bool persistent) {
  choices source = {.seed = seed};
  script_open(&world, &source, test_config(NULL, 0));
  ledger_fail(&world.accounts, nth, persistent);
  script_run(&world, &source, 60);
  ledger_recover(&world.accounts);
  script_drain(&world);
  bool reached = world.accounts.refusals > 0;
  model_close(&world);
  return reached;
}

static void random_scripts_match_the_model(void **state) {
  (void)state;
  uint64_t failures = 0;
  for (uint64_t seed = 1; seed <= 16; seed++)
    for (uint64_t nth = 1; survives_failure(seed, nth, false); nth++)
      failures += survives_failure(seed, nth, true);
  assert_true(failures > 100);
}

enum { CROWD = 600 };

/* Gives the next call, after recovering from a lack of memory if that is met. */
static tw_id next_despite_failure(tw_scheduler *scheduler, ledger *accounts) {
  tw_call call;
  tw_status status = tw_next(scheduler, &call);
  if (status == TW_NO_MEMORY) {
    assert_sound(scheduler);
    ledger_recover(accounts);
    status = tw_next(scheduler, &call);
  }
  return status == TW_OK ? call.timer.id : 0;
}

/* One bucket of level 3 fans out into 200, each of which needs a chunk. A timer that is armed while
 * the cascade is stuck must still queue behind its ties. */
static bool cascade_survives(uint64_t nth, bool persistent) {
  ledger accounts = {0};
  tw_config config = test_config(&accounts, 0);
  tw_scheduler *scheduler = tw_new(&config);
  tw_time start = (UINT64_C(5) << 24) * MS;
  tw_id ids[CROWD];
  for (unsigned index = 0; index < CROWD; index++)
    ids[index % 200 * 3 + index / 200] = add_once(scheduler, 0, start + index % 200 * MS);
  ledger_fail(&accounts, nth, persistent);
  assert_int_equal(tw_begin(scheduler, start - MS), TW_OK);
  assert_int_not_equal(tw_peek(scheduler), TW_OK);
  ledger_recover(&accounts);
  tw_id last = add_once(scheduler, start - MS, 200 * MS);
  ledger_fail(&accounts, nth, persistent);
  assert_int_equal(tw_begin(scheduler, start + 200 * MS), TW_OK);
  for (unsigned index = 0; index < CROWD; index++)
    assert_int_equal(next_despite_failure(scheduler, &accounts), ids[index]);
  assert_int_equal(next_despite_failure(scheduler, &accounts), last);
  tw_free(scheduler);
  assert_int_equal(accounts.bytes, 0);
  return accounts.refusals > 0;
}

static void a_cascade_rests_and_goes_on(void **state) {
  (void)state;
  uint64_t nth = 1;
  while (cascade_survives(nth, false) && cascade_survives(nth, true))
    nth++;
  assert_true(nth > 150 || test_config(NULL, 0).queue == TW_HEAP);
}

SCHEDULER_TEST(cancel_needs_no_memory) {
  static tw_id ids[10000];
  for (size_t index = 0; index < COUNT(ids); index++)
    ids[index] = add_once(scheduler, 0, (index + 1) * MS);
  for (size_t index = 0; index < COUNT(ids); index += 2) { /* uneven generations need saving */
    tw_cancel(scheduler, ids[index], NULL);
    ids[index] = add_once(scheduler, 0, MS);
  }
  ledger_fail(accounts, 1, true);
  for (size_t index = 0; index < COUNT(ids); index++)
    assert_true(tw_cancel(scheduler, ids[index], NULL));
  assert_true(accounts->refusals > 0); /* pages would have been given back */
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_scripts_match_the_model),
      cmocka_unit_test(a_cascade_rests_and_goes_on),
      cmocka_unit_test(cancel_needs_no_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
