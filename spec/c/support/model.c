#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static void require(bool holds, const char *what, int line) {
  if (holds)
    return;
  (void)fprintf(stderr, "%s:%d: the scheduler and its model differ: %s\n", __FILE__, line, what);
  abort();
}

static tw_time due_time(const model_timer *timer) {
  tw_time fraction = timer->deadline % TW_MILLISECOND;
  return timer->deadline - fraction + (fraction && !timer->at_once ? TW_MILLISECOND : 0);
}

static void insert_sorted(model_list *list, model_timer *timer) {
  size_t position = list->length++;
  for (; position > 0 && due_time(list->timers[position - 1]) > due_time(timer); position--)
    list->timers[position] = list->timers[position - 1];
  list->timers[position] = timer;
}

static bool take_out(model_list *list, const model_timer *timer) {
  size_t kept = 0;
  for (size_t position = 0; position < list->length; position++)
    if (list->timers[position] != timer)
      list->timers[kept++] = list->timers[position];
  bool found = kept < list->length;
  list->length = kept;
  return found;
}

static void disarm(model *world, model_timer *timer) {
  world->inexact |= take_out(&world->queue, timer);
  take_out(&world->joining, timer);
}

static bool is_inside(const model_timer *timer, const model_group *outer) {
  const model_group *group = timer->group;
  while (group && group != outer)
    group = group->parent;
  return group == outer;
}

static bool should_be_held(const model_timer *timer) {
  bool held = timer->paused;
  for (const model_group *group = timer->group; group; group = group->parent)
    held |= group->paused;
  return held;
}

static void arm(model *world, model_timer *timer, tw_time delay) {
  timer->pending = true;
  timer->held = should_be_held(timer);
  timer->deadline = timer->held ? delay : world->now + delay;
  timer->at_once = delay == 0;
  if (!timer->held)
    insert_sorted(timer->at_once ? &world->joining : &world->queue, timer);
}

static tw_time time_left(const model *world, const model_timer *timer) {
  tw_time now = timer->held ? 0 : world->now;
  return timer->pending && timer->deadline > now ? timer->deadline - now : 0;
}

/* True if the call went through; it may fail only for memory that was refused. */
static bool succeeded(const model *world, tw_status status) {
  REQUIRE(status == TW_OK || (status == TW_NO_MEMORY && world->accounts.refusals > 0));
  return status == TW_OK;
}

static void require_same(const model_timer *timer, const tw_timer *real) {
  REQUIRE(real->id == timer->id);
  REQUIRE(real->data == timer->options.data && real->tag == timer->options.tag);
}

void model_open(model *world, tw_config config) {
  memset(world, 0, sizeof *world);
  world->now = config.now;
  config.allocate = ledger_allocate;
  config.context = &world->accounts;
  world->real = tw_new(&config);
  REQUIRE(world->real != NULL);
  static const int parents[MODEL_GROUPS] = {-1, 0, 1, 0, -1, 4};
  for (int index = 0; index < MODEL_GROUPS; index++) {
    model_group *group = &world->groups[index];
    group->parent = parents[index] < 0 ? NULL : &world->groups[parents[index]];
    tw_group *outer = group->parent ? group->parent->real : NULL;
    REQUIRE(tw_group_new(world->real, outer, &group->real) == TW_OK);
  }
}

void model_close(model *world) {
  tw_free(world->real);
  REQUIRE(world->accounts.bytes == 0);
}

void model_add(model *world, model_timer *timer, tw_time delay, tw_options options) {
  tw_id id;
  if (timer->alive || !succeeded(world, tw_add(world->real, world->now, delay, &options, &id)))
    return;
  REQUIRE(id > 0 && id < UINT64_C(1) << 53 && id != timer->id);
  *timer = (model_timer){.id = id, .alive = true, .options = options, .birth = world->births++};
  for (int index = 0; index < MODEL_GROUPS; index++)
    if (world->groups[index].real == options.group)
      timer->group = &world->groups[index];
  arm(world, timer, delay);
}

void model_reset(model *world, model_timer *timer, tw_time delay, tw_options change) {
  tw_status status = tw_reset(world->real, world->now, timer->id, delay, &change);
  REQUIRE((status == TW_NONE) == !timer->alive);
  if (!timer->alive || !succeeded(world, status))
    return;
  if (change.period)
    timer->options.period = change.period;
  if (change.times)
    timer->options.times = change.times;
  timer->options.catchup |= change.catchup;
  timer->options.tag |= change.tag;
  disarm(world, timer);
  arm(world, timer, delay);
}

static void follow_pauses(model *world, model_timer *timer) {
  if (!timer->pending || timer->held == should_be_held(timer))
    return;
  disarm(world, timer);
  arm(world, timer, time_left(world, timer));
}

void model_set_paused(model *world, model_timer *timer, bool paused) {
  tw_status status = tw_set_paused(world->real, world->now, timer->id, paused);
  REQUIRE((status == TW_NONE) == (!timer->pending || timer->paused == paused));
  if (status == TW_NONE || !succeeded(world, status))
    return;
  timer->paused = paused;
  follow_pauses(world, timer);
}

static int by_group_and_birth(const void *one, const void *other) {
  const model_timer *left = *(model_timer *const *)one;
  const model_timer *right = *(model_timer *const *)other;
  if (left->group != right->group)
    return left->group < right->group ? -1 : 1;
  return left->birth < right->birth ? -1 : 1;
}

void model_set_group_paused(model *world, model_group *group, bool paused) {
  tw_status status = tw_group_set_paused(world->real, world->now, group->real, paused);
  REQUIRE((status == TW_NONE) == (group->paused == paused));
  if (status == TW_NONE || !succeeded(world, status))
    return;
  group->paused = paused;
  model_list members = {0};
  for (size_t index = 0; index < MODEL_TIMERS; index++)
    if (world->timers[index].pending && is_inside(&world->timers[index], group))
      members.timers[members.length++] = &world->timers[index];
  qsort(members.timers, members.length, sizeof(model_timer *), by_group_and_birth);
  for (size_t index = 0; index < members.length; index++)
    follow_pauses(world, members.timers[index]);
}

static void end_timer(model *world, model_timer *timer) {
  disarm(world, timer);
  timer->alive = timer->pending = false;
  if (world->running == timer)
    world->running = NULL;
}

void model_cancel(model *world, model_timer *timer) {
  tw_timer ended;
  REQUIRE(tw_cancel(world->real, timer->id, &ended) == timer->pending);
  if (timer->alive)
    require_same(timer, &ended);
  else
    REQUIRE(ended.id == 0);
  end_timer(world, timer);
}

static size_t count_pending(const model *world, const model_group *group) {
  size_t count = 0;
  for (size_t index = 0; index < MODEL_TIMERS; index++)
    count += world->timers[index].pending && is_inside(&world->timers[index], group);
  return count;
}

static void end_visited(void *context, const tw_timer *ended) {
  model *world = context;
  model_timer *timer = world->timers;
  while (timer < world->timers + MODEL_TIMERS - 1 && timer->id != ended->id)
    timer++;
  REQUIRE(timer->alive);
  require_same(timer, ended);
  end_timer(world, timer);
}

void model_clear(model *world, const model_group *group) {
  size_t pending = count_pending(world, group);
  size_t others = count_pending(world, NULL) - pending;
  REQUIRE(pending == (group ? tw_group_clear(world->real, group->real, end_visited, world)
                            : tw_clear(world->real, end_visited, world)));
  REQUIRE(count_pending(world, group) == 0 && count_pending(world, NULL) == others);
  REQUIRE(!world->running || !is_inside(world->running, group));
  world->inexact &= group != NULL;
}

bool model_begin(model *world) {
  if (!succeeded(world, tw_begin(world->real, world->now)))
    return false;
  for (size_t position = 0; position < world->joining.length; position++)
    insert_sorted(&world->queue, world->joining.timers[position]);
  world->joining.length = 0;
  world->round = world->now - world->now % TW_MILLISECOND;
  return true;
}

/* Returns the periods missed. */
static uint64_t start_call(model *world, model_timer *timer) {
  tw_time period = timer->options.period;
  take_out(&world->queue, timer);
  world->running = timer;
  world->calls++;
  uint64_t missed = 0;
  if (period && !timer->options.catchup && timer->deadline < world->round)
    missed = (world->round - timer->deadline) / period;
  world->missed += missed;
  if (world->round - due_time(timer) > world->max_late)
    world->max_late = world->round - due_time(timer);
  timer->pending = period != 0 && timer->options.times != 1;
  if (!timer->pending)
    return missed;
  timer->options.times -= timer->options.times > 0;
  timer->deadline += (missed + 1) * period;
  timer->at_once = false;
  insert_sorted(&world->queue, timer);
  return missed;
}

bool model_next(model *world) {
  tw_call call;
  tw_status status = tw_next(world->real, &call);
  model_timer *first = world->queue.length ? world->queue.timers[0] : NULL;
  bool due = first && due_time(first) <= world->round;
  if (status == TW_NONE) {
    REQUIRE(!due);
    REQUIRE(world->joining.length > 0 || tw_next_due(world->real) > world->round);
    return false;
  }
  if (!succeeded(world, status))
    return false;
  REQUIRE(due);
  require_same(first, &call.timer);
  REQUIRE(call.missed == start_call(world, first));
  return true;
}

void model_finish(model *world) {
  model_timer *timer = world->running;
  tw_timer ended;
  bool ends = timer && !timer->pending;
  REQUIRE(tw_finish(world->real, &ended) == ends);
  if (ends) {
    require_same(timer, &ended);
    end_timer(world, timer);
  }
  world->running = NULL;
}

static void compare_next_due(const model *world) {
  tw_time due = world->queue.length ? due_time(world->queue.timers[0]) : TW_NEVER;
  if (world->joining.length && due_time(world->joining.timers[0]) < due)
    due = due_time(world->joining.timers[0]);
  tw_time real = tw_next_due(world->real);
  bool may_be_soon = due != TW_NEVER && (world->inexact || world->accounts.refusals > 0);
  REQUIRE(may_be_soon ? real <= due : real == due);
}

static void compare_list(const model *world) {
  tw_entry entries[MODEL_TIMERS];
  size_t length = tw_list(world->real, world->now, entries);
  REQUIRE(length == count_pending(world, NULL));
  tw_time soonest = 0;
  for (size_t index = 0; index < length; index++) {
    tw_info info;
    REQUIRE(tw_inspect(world->real, world->now, entries[index].id, &info));
    REQUIRE(info.remaining_ms >= soonest);
    soonest = info.remaining_ms;
  }
}

static void compare_totals(const model *world) {
  tw_stats stats = tw_get_stats(world->real);
  REQUIRE(stats.pending == count_pending(world, NULL));
  REQUIRE(stats.bytes + tw_size() == world->accounts.bytes);
  REQUIRE(stats.fired == world->calls && stats.missed == world->missed);
  REQUIRE(stats.max_late == world->max_late);
  const model_group *group = &world->groups[world->births % MODEL_GROUPS];
  REQUIRE(tw_group_count(group->real) == count_pending(world, group));
  if (world->births % 32 == 1)
    compare_list(world);
}

void model_compare(const model *world, const model_timer *timer) {
  const char *broken = tw_check(world->real);
  require(!broken, broken, __LINE__);
  compare_totals(world);
  if (world->births % 3) /* asking settles the wheel, and later calls must also meet it unsettled */
    compare_next_due(world);
  tw_info info;
  REQUIRE(tw_inspect(world->real, world->now, timer->id, &info) == timer->alive);
  if (!timer->alive)
    return;
  require_same(timer, &info.timer);
  REQUIRE(info.pending == timer->pending);
  REQUIRE(info.remaining_ms == (time_left(world, timer) + TW_MILLISECOND - 1) / TW_MILLISECOND);
  REQUIRE(info.period == timer->options.period && info.paused == should_be_held(timer));
  REQUIRE(info.times == (info.period ? timer->options.times : 1));
}
