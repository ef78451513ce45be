/* cmocka, and a scheduler on an accounting allocator for each test. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "ledger.h"
#include "tickwheel.h"

#define MS TW_MILLISECOND
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Defines a test that is given `scheduler`, at time 0, and the `accounts` of its allocator.
 * Afterwards the invariants must hold, and freeing it must give back every byte. */
#define SCHEDULER_TEST(name)                                                                       \
  static void name##_body(tw_scheduler *scheduler, ledger *accounts);                              \
  static void name(void **state) {                                                                 \
    (void)state;                                                                                   \
    with_scheduler(name##_body);                                                                   \
  }                                                                                                \
  static void name##_body(tw_scheduler *scheduler, ledger *accounts __attribute__((unused)))

/* `make test` runs every test once for each TIMER_QUEUE. */
static inline tw_config test_config(ledger *accounts, tw_time now) {
  const char *queue = getenv("TIMER_QUEUE");
  return (tw_config){.allocate = ledger_allocate,
                     .context = accounts,
                     .now = now,
                     .queue = queue && strcmp(queue, "heap") == 0 ? TW_HEAP : TW_WHEEL};
}

static inline void assert_sound(const tw_scheduler *scheduler) {
  const char *broken = tw_check(scheduler);
  assert_string_equal(broken ? broken : "", "");
}

static inline void with_scheduler(void (*body)(tw_scheduler *, ledger *)) {
  ledger accounts = {0};
  tw_config config = test_config(&accounts, 0);
  tw_scheduler *scheduler = tw_new(&config);
  body(scheduler, &accounts);
  assert_sound(scheduler);
  tw_free(scheduler);
  assert_int_equal(accounts.bytes, 0);
}

static inline tw_id add_timer(tw_scheduler *scheduler, tw_time now, tw_time delay,
                              tw_options options) {
  tw_id id = 0;
  assert_int_equal(tw_add(scheduler, now, delay, &options, &id), TW_OK);
  return id;
}

static inline tw_id add_once(tw_scheduler *scheduler, tw_time now, tw_time delay) {
  return add_timer(scheduler, now, delay, (tw_options){0});
}

/* Runs a round, which must call exactly `ids`, in order. */
static inline void expect_round(tw_scheduler *scheduler, tw_time now, const tw_id *ids,
                                size_t count) {
  tw_call call;
  assert_int_equal(tw_begin(scheduler, now), TW_OK);
  for (size_t index = 0; index < count; index++) {
    assert_int_equal(tw_next(scheduler, &call), TW_OK);
    assert_int_equal(call.timer.id, ids[index]);
  }
  assert_int_equal(tw_next(scheduler, &call), TW_NONE);
}

#endif
