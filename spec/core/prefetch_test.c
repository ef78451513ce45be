/* The cursor that runs ahead of the calls, as a host's hint for groups sees it. */
#include "support/choices.h"
#include "support/fixture.h"
#include "tickwheel_host.h"

enum { GROUPS = 12000, FRAME = 16, FRAMES = 20 };

/* A group in the test's memory, with one timer. */
typedef struct owner {
  uint64_t group[16];
  tw_id id;           /* or 0, once its timer has ended */
  uint64_t hinted_at; /* the number of calls until then, plus 1 */
} owner;

static owner owners[GROUPS];
static uint64_t calls;

static void note_hint(tw_group *group) {
  owner *hinted = (owner *)group;
  assert_true(hinted->id != 0); /* a host may have freed it */
  hinted->hinted_at = calls + 1;
}

static tw_scheduler *populate(size_t count, choices *source) {
  tw_scheduler *scheduler = tw_new(NULL);
  tw_hint_groups(scheduler, note_hint);
  assert_true(tw_group_size() <= sizeof owners->group);
  memset(owners, 0, sizeof owners);
  for (owner *each = owners; each < owners + count; each++) {
    tw_group_init(scheduler, NULL, each->group);
    each->id = add_timer(scheduler, 0, (1 + choose(source, (uint64_t)FRAME * FRAMES)) * MS,
                         (tw_options){.group = (tw_group *)each->group});
  }
  return scheduler;
}

static void cancel_owner(tw_scheduler *scheduler, owner *cancelled) {
  tw_cancel(scheduler, cancelled->id, NULL);
  cancelled->id = 0;
}

/* Each call cancels `cancels` random timers. Returns the percentage of the calls that were hinted
 * in good time: neither too late to help, nor so early that the cache forgets. */
static uint64_t play(tw_scheduler *scheduler, choices *source, int cancels) {
  uint64_t in_time = 0;
  calls = 0;
  for (tw_time frame = 1; frame <= FRAMES; frame++) {
    assert_int_equal(tw_begin(scheduler, frame * FRAME * MS), TW_OK);
    for (tw_call call; tw_next(scheduler, &call) == TW_OK;) {
      owner *called = (owner *)call.timer.group;
      uint64_t lead = ++calls - called->hinted_at;
      in_time += called->hinted_at && lead >= 4 && lead <= 16;
      called->id = 0;
      for (int cancel = 0; cancel < cancels; cancel++)
        cancel_owner(scheduler, &owners[choose(source, GROUPS)]);
    }
  }
  assert_sound(scheduler);
  tw_free(scheduler);
  return 100 * in_time / calls;
}

static void it_keeps_its_lead_among_cancelled_timers(void **state) {
  (void)state;
  choices source = {.seed = 1};
  tw_scheduler *scheduler = populate(GROUPS, &source);
  for (size_t index = 0; index < GROUPS; index++)
    if (choose(&source, 2))
      cancel_owner(scheduler, &owners[index]);
  assert_true(play(scheduler, &source, 0) >= 95);
}

static void it_never_hints_a_group_whose_timer_has_ended(void **state) {
  (void)state;
  choices source = {.seed = 2};
  assert_true(play(populate(GROUPS, &source), &source, 8) >= 90);
}

static void it_rests_in_a_small_scheduler(void **state) {
  (void)state;
  choices source = {.seed = 3};
  assert_int_equal(play(populate(1000, &source), &source, 0), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_keeps_its_lead_among_cancelled_timers),
      cmocka_unit_test(it_never_hints_a_group_whose_timer_has_ended),
      cmocka_unit_test(it_rests_in_a_small_scheduler),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
