/* Seeded random operations against the sorted-list model, with the invariant checker on. */
#include "support/fixture.h"
#include "support/script.h"

static model world;

static void random_scripts_match_the_model(void **state) {
  (void)state;
  uint64_t calls = 0;
  for (uint64_t seed = 1; seed <= 150; seed++) {
    choices source = {.seed = seed};
    script_open(&world, &source, test_config(NULL, 0));
    script_run(&world, &source, 400);
    script_drain(&world);
    calls += world.calls;
    model_close(&world);
  }
  assert_true(calls > 100000); /* the scripts did reach their timers */
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_scripts_match_the_model)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
