/* Lua states share nothing, and none is tied to a thread. `make threads` adds ThreadSanitizer. */
#include <pthread.h>

#include "../core/support/fixture.h"
#include "host.h"

enum { THREADS = 8 };

typedef struct job {
  ledger accounts;
  lua_State *L;
  const char *source, *error;
} job;

static void *work(void *argument) {
  job *own = argument;
  if (!own->L)
    own->L = host_open(&own->accounts);
  own->error = host_run(own->L, own->source);
  return NULL;
}

static void close_job(job *own) {
  lua_close(own->L);
  assert_int_equal(own->accounts.bytes, 0);
}

static void eight_states_run_at_once(void **state) {
  (void)state;
  job jobs[THREADS];
  pthread_t threads[THREADS];
  for (int index = 0; index < THREADS; index++) {
    jobs[index] =
        (job){.source = "local timer, play = require 'timer', require 'spec.support.play'"
                        "for _, queue in ipairs { 'wheel', 'heap' } do"
                        "  play(queue, require 'spec.support.random'(1), 100) end "
                        "local rule = require('timer.calendar').rule '0 5 * * *' "
                        "local expected = rule:previous(1798200000) "
                        "for day = 1, 2000 do assert(rule:previous(day * 864000) "
                        "  and rule:previous(1798200000) == expected) end "
                        "timer.add(1, os.time, { times = 5 }) timer.at(0, os.time) timer.run()"
                        "assert(timer.stats().fired == 6)"};
    assert_int_equal(pthread_create(&threads[index], NULL, work, &jobs[index]), 0);
  }
  for (int index = 0; index < THREADS; index++) {
    pthread_join(threads[index], NULL);
    assert_string_equal(jobs[index].error, "");
    close_job(&jobs[index]);
  }
}

static void one_state_is_handed_between_threads(void **state) {
  (void)state;
  job only = {.source = "local timer = require 'timer' timer.speed(0) turn = (turn or 0) + 1 "
                        "timer.spawn(function() while timer.sleep(10) do end end)"
                        "assert(timer.advance(10) == turn)"};
  for (int turn = 0; turn < THREADS; turn++) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, &only), 0);
    pthread_join(thread, NULL);
    assert_string_equal(only.error, "");
  }
  close_job(&only);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(eight_states_run_at_once),
      cmocka_unit_test(one_state_is_handed_between_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
