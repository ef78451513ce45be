/* What a host of the core's does without the Lua module: replays, its own groups, and bad calls. */
#include "support/fixture.h"
#include "tickwheel_saving.h"

static tw_group *new_group(tw_scheduler *scheduler, tw_group *parent) {
  tw_group *group = NULL;
  assert_int_equal(tw_group_new(scheduler, parent, &group), TW_OK);
  return group;
}

static tw_timing idle_timer(tw_scheduler *scheduler, tw_group *group, int64_t left) {
  tw_id id = add_timer(scheduler, 0, 0, (tw_options){.group = group, .kept = true});
  return (tw_timing){.id = id, .date = TW_NO_DATE, .left = left};
}

SCHEDULER_TEST(one_group_replays_its_absence) {
  tw_group *group = new_group(scheduler, NULL);
  tw_timing timings[] = {idle_timer(scheduler, group, 100 * MS),
                         idle_timer(scheduler, group, 1000 * MS),
                         idle_timer(scheduler, group, 50 * MS)};
  tw_group_state state = {group, 2, false};
  tw_absence absence = {.away = 200 * MS,
                        .groups = &state,
                        .group_count = 1,
                        .timings = timings,
                        .count = COUNT(timings)};
  tw_cancel(scheduler, timings[2].id, NULL);
  assert_int_equal(tw_replay_begin(scheduler, 0, &absence), TW_OK);
  assert_int_equal(tw_replay_begin(scheduler, 0, &absence), TW_INVALID);
  tw_call call;
  assert_int_equal(tw_replay_next(scheduler, group, &call), TW_OK);
  assert_int_equal(call.timer.id, timings[0].id);
  assert_int_equal(tw_group_set_speed(scheduler, 0, group, 4), TW_OK);
  assert_true(tw_group_speed(group) == 4 && tw_finish(scheduler, NULL));
  assert_int_equal(tw_replay_next(scheduler, group, &call), TW_NONE);
  tw_replay_end(scheduler, 0, group);
  assert_int_equal(tw_next_due(scheduler), 75 * MS);
}

SCHEDULER_TEST(a_group_is_in_one_replay_at_a_time) {
  tw_group *top = new_group(scheduler, NULL);
  tw_group *inner = new_group(scheduler, top);
  tw_group_state both[] = {{top, 1, false}, {inner, 1, false}};
  assert_int_equal(
      tw_replay_begin(scheduler, 0, &(tw_absence){.groups = both + 1, .group_count = 1}), TW_OK);
  assert_int_equal(tw_replay_begin(scheduler, 0, &(tw_absence){.groups = both, .group_count = 2}),
                   TW_INVALID);
  assert_true(!tw_replay_top(scheduler, top) && tw_replay_top(scheduler, inner) == inner);
}

SCHEDULER_TEST(owned_groups_count_for_depth_until_they_are_freed) {
  tw_group *chain[TW_MAX_DEPTH] = {new_group(scheduler, NULL)};
  tw_group *other = new_group(scheduler, NULL);
  for (int depth = 1; depth < TW_MAX_DEPTH; depth++)
    chain[depth] = new_group(scheduler, chain[depth - 1]);
  tw_group *last = chain[TW_MAX_DEPTH - 1];
  tw_group *newest = new_group(scheduler, NULL);
  assert_int_equal(tw_group_new(scheduler, last, &newest), TW_LIMIT);
  assert_int_equal(tw_group_move(scheduler, 0, chain[0], other), TW_LIMIT);
  tw_id id = add_timer(scheduler, 0, MS, (tw_options){.group = last});
  assert_int_equal(tw_group_move(scheduler, 0, chain[0], other), TW_LIMIT);
  assert_true(tw_cancel(scheduler, id, NULL) && tw_group_free(scheduler, last));
  assert_int_equal(tw_group_move(scheduler, 0, chain[0], other), TW_OK);
}

SCHEDULER_TEST(a_cooldown_follows_a_group) {
  tw_group *group = new_group(scheduler, NULL);
  tw_cooldown cooldown = {.period = 100 * MS, .charges = 1};
  tw_mark mark = {0};
  tw_group_set_speed(scheduler, 0, group, 2);
  assert_int_equal(tw_cooldown_try(&cooldown, tw_group_elapsed(group, 0, &mark)), 0);
  assert_int_equal(tw_cooldown_try(&cooldown, tw_group_elapsed(group, 30 * MS, &mark)), 40 * MS);
}

static void a_cooldown_regains_its_spent_charges_one_by_one(void **state) {
  (void)state;
  tw_cooldown cooldown = {.period = 100 * MS, .charges = 3};
  assert_int_equal(tw_cooldown_spend(&cooldown, 0, 2), 0);
  assert_int_equal(tw_cooldown_try(&cooldown, 30 * MS), 0);
  assert_int_equal(tw_cooldown_debt(&cooldown, 30 * MS), 270 * MS);
  assert_int_equal(tw_cooldown_try(&cooldown, 30 * MS), 70 * MS);
  assert_int_equal(tw_cooldown_spend(&cooldown, 100 * MS, 2), 100 * MS);
  assert_int_equal(tw_cooldown_charges(&cooldown, 100 * MS), 1);
  assert_int_equal(tw_cooldown_charges(&cooldown, 300 * MS), 3);
}

SCHEDULER_TEST(what_is_out_of_range_or_closed_is_refused) {
  tw_group *group = new_group(scheduler, NULL);
  tw_id id;
  assert_int_equal(tw_group_set_speed(scheduler, 0, group, 0), TW_INVALID);
  assert_int_equal(tw_group_set_speed(scheduler, 0, group, 1e9), TW_INVALID);
  assert_int_equal(tw_add_at(scheduler, 0, -5, NULL, &id), TW_INVALID);
  assert_int_equal(tw_add_at(scheduler, 0, 5, &(tw_options){.kept = true}, &id), TW_INVALID);
  assert_int_equal(tw_add_at(scheduler, 0, 5, NULL, &id), TW_OK);
  assert_int_equal(tw_reset_at(scheduler, 0, id, TW_MAX_DATE + 1), TW_INVALID);
  assert_int_equal(tw_set_date(scheduler, 0, TW_MAX_DATE + 1, true), TW_INVALID);
  assert_int_equal(tw_shorten(scheduler, 0, id, -1e30), TW_INVALID);
  assert_int_equal(
      tw_shorten(scheduler, 0, add_timer(scheduler, 0, 0, (tw_options){.kept = true}), 1), TW_NONE);
  assert_int_equal(tw_continue_at(scheduler, 0, 0, 5), TW_NONE);
  tw_config config = test_config(accounts, 0);
  config.queue = (tw_queue_kind)7;
  assert_null(tw_new(&config));

  void *memory = calloc(1, tw_group_size());
  assert_int_equal(tw_group_init(scheduler, NULL, memory), TW_OK);
  assert_false(tw_group_free(scheduler, memory));
  tw_close(scheduler);
  tw_hint_page(scheduler, 0, (tw_page_hint){0});
  assert_int_equal(tw_group_new(scheduler, NULL, &group), TW_CLOSED);
  assert_int_equal(tw_group_set_speed(scheduler, 0, memory, 2), TW_CLOSED);
  assert_int_equal(tw_group_move(scheduler, 0, memory, NULL), TW_CLOSED);
  assert_int_equal(tw_replay_begin(scheduler, 0, &(tw_absence){0}), TW_CLOSED);
  free(memory);
}

/* The group is paused, with timers that need a new level of the wheel and remainders. */
SCHEDULER_TEST(a_replay_that_has_no_memory_changes_nothing) {
  tw_group *group = new_group(scheduler, NULL);
  tw_group *inner = new_group(scheduler, group);
  tw_group_set_paused(scheduler, 0, group, true);
  tw_id held = 0;
  for (int index = 0; index < 20; index++)
    held = add_timer(scheduler, 0, 1000000 * MS, (tw_options){.group = inner});
  tw_timing timing = idle_timer(scheduler, group, 0);
  timing.date = 5000000;
  tw_status status = TW_NO_MEMORY;
  for (uint64_t nth = 1; status == TW_NO_MEMORY; nth++) {
    tw_info info;
    assert_true(tw_inspect(scheduler, 0, held, &info) && info.paused && tw_group_speed(inner) == 1);
    tw_group_state states[] = {{group, 1, false}, {inner, 0.001, false}};
    tw_absence absence = {
        .groups = states, .group_count = COUNT(states), .timings = &timing, .count = 1};
    ledger_fail(accounts, 1 + nth / 8, true);
    status = tw_replay_begin(scheduler, 0, &absence);
    ledger_recover(accounts);
    assert_sound(scheduler);
  }
  assert_int_equal(status, TW_OK);
  ledger_fail(accounts, 1, true);
  tw_replay_end(scheduler, 0, group);
  ledger_recover(accounts);
  tw_set_date(scheduler, 0, timing.date, true);
  expect_round(scheduler, MS, &timing.id, 1);
}

/* A wheel that has only its lowest level cannot take a far deadline without memory. */
static void a_far_move_that_has_no_memory_changes_nothing(void **state) {
  (void)state;
  ledger accounts = {0};
  tw_scheduler *scheduler = tw_new(&(tw_config){.allocate = ledger_allocate, .context = &accounts});
  tw_options options = {.group = new_group(scheduler, NULL)};
  tw_id id = add_timer(scheduler, 0, MS, options);
  tw_id paused = add_timer(scheduler, 0, MS, options);
  tw_timer timer;
  tw_set_paused(scheduler, 0, paused, true);
  assert_int_equal(tw_reset(scheduler, 0, paused, TW_YEAR, NULL), TW_OK);
  assert_true(tw_find(scheduler, id, &timer) && tw_can_renew(scheduler, timer.slot, timer.group));
  ledger_fail(&accounts, 1, true);
  assert_int_equal(tw_shorten(scheduler, 0, id, -1e15), TW_NO_MEMORY);
  assert_int_equal(tw_renew(scheduler, 0, timer.slot, TW_YEAR, &options, &id), TW_NO_MEMORY);
  assert_int_equal(tw_set_paused(scheduler, 0, paused, false), TW_NO_MEMORY);
  assert_false(tw_reserve_label(scheduler, timer.slot));
  ledger_recover(&accounts);
  expect_round(scheduler, 2 * TW_YEAR, &id, 1);
  options.data = &accounts;
  assert_true(tw_find(scheduler, add_timer(scheduler, 2 * TW_YEAR, MS, options), &timer));
  assert_false(tw_can_renew(scheduler, timer.slot, timer.group));
  assert_false(tw_group_free(scheduler, options.group));
  assert_null(tw_init(NULL, NULL));
  tw_free(scheduler);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_group_replays_its_absence),
      cmocka_unit_test(a_group_is_in_one_replay_at_a_time),
      cmocka_unit_test(owned_groups_count_for_depth_until_they_are_freed),
      cmocka_unit_test(a_replay_that_has_no_memory_changes_nothing),
      cmocka_unit_test(a_far_move_that_has_no_memory_changes_nothing),
      cmocka_unit_test(a_cooldown_follows_a_group),
      cmocka_unit_test(a_cooldown_regains_its_spent_charges_one_by_one),
      cmocka_unit_test(what_is_out_of_range_or_closed_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
