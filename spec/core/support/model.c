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
  world->inexact |= take_out(&world->joining, timer) && world->joining.length > 0;
  take_out(&world->dates, timer);
  timer->parked = false;
}

tw_date model_date(const model *world, tw_time now) {
  int64_t elapsed = (int64_t)(now - world->since);
  return world->date + (elapsed >= 0 ? elapsed : elapsed - 999) / 1000;
}

/* When the clock brings a date, in nanoseconds; negative for one from before the clock began. */
static int64_t time_of(const model *world, tw_date date) {
  return (int64_t)world->since + (date - world->date) * 1000;
}

static int64_t tick_of(const model *world, tw_date date) {
  int64_t time = time_of(world, date) + (date > world->overdue ? 999999 : 0);
  return (time >= 0 ? time : time - 999999) / 1000000;
}

static void insert_by_date(model_list *list, model_timer *timer) {
  size_t position = list->length++;
  for (model_timer *before; position > 0; list->timers[position--] = before) {
    before = list->timers[position - 1];
    if (before->date < timer->date || (before->date == timer->date && before->birth < timer->birth))
      break;
  }
  list->timers[position] = timer;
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
  timer->owed = 0;
  timer->held = should_be_held(timer);
  timer->armed = world->armings++;
  timer->armed_at = world->now;
  timer->deadline = timer->held ? delay : world->now + delay;
  timer->at_once = delay == 0;
  if (timer->held)
    return;
  if (timer->date != TW_NO_DATE) {
    insert_by_date(&world->dates, timer);
    if (timer->date > world->overdue && timer->date <= model_date(world, world->now))
      world->overdue = timer->date;
  } else if (timer->at_once) {
    world->joining.timers[world->joining.length++] = timer;
  } else {
    insert_sorted(&world->queue, timer);
  }
}

static tw_time time_left(const model *world, const model_timer *timer) {
  if (timer->date != TW_NO_DATE)
    return 0;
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
  world->reached = TW_NO_DATE;
  model_set_date(world, INT64_C(1) << 50);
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

void model_set_date(model *world, tw_date date) {
  REQUIRE(tw_set_date(world->real, world->now, date, true) == TW_OK);
  world->date = world->overdue = date;
  world->since = world->now;
  world->reached = date < world->reached ? date : world->reached;
}

static void add(model *world, model_timer *timer, tw_time delay, tw_date date, tw_options options) {
  tw_id id = 0;
  if (timer->alive ||
      !succeeded(world, date == TW_NO_DATE
                            ? tw_add(world->real, world->now, delay, &options, &id)
                            : tw_add_at(world->real, world->now, date, &options, &id)))
    return;
  REQUIRE(id > 0 && id < UINT64_C(1) << 53 && id != timer->id);
  *timer = (model_timer){.id = id,
                         .alive = true,
                         .dated = date != TW_NO_DATE,
                         .date = date,
                         .options = options,
                         .birth = world->births++};
  for (int index = 0; index < MODEL_GROUPS; index++)
    if (world->groups[index].real == options.group)
      timer->group = &world->groups[index];
  arm(world, timer, delay);
}

void model_add(model *world, model_timer *timer, tw_time delay, tw_options options) {
  add(world, timer, delay, TW_NO_DATE, options);
}

void model_add_at(model *world, model_timer *timer, tw_date date, tw_options options) {
  add(world, timer, 0, date, options);
}

void model_reset_at(model *world, model_timer *timer, tw_date date) {
  tw_status status = tw_reset_at(world->real, world->now, timer->id, date);
  REQUIRE((status == TW_NONE) == !timer->alive);
  REQUIRE((status == TW_INVALID) == (timer->alive && !timer->dated));
  if (!timer->alive || !timer->dated || !succeeded(world, status))
    return;
  disarm(world, timer);
  timer->date = date;
  arm(world, timer, 0);
}

void model_reset(model *world, model_timer *timer, tw_time delay, tw_options change) {
  tw_status status = tw_reset(world->real, world->now, timer->id, delay, &change);
  REQUIRE((status == TW_NONE) == !timer->alive);
  REQUIRE((status == TW_INVALID) == (timer->alive && timer->dated));
  if (!timer->alive || timer->dated || !succeeded(world, status))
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
  tw_time owed = timer->owed;
  if (!timer->held && timer->date == TW_NO_DATE && timer->options.catchup &&
      world->now >= timer->deadline + timer->options.period)
    owed = world->now - timer->deadline;
  arm(world, timer, time_left(world, timer));
  timer->owed = timer->held ? owed : 0;
  if (!timer->held && owed > 0) { /* it goes on as overdue as it was */
    world->joining.length--;
    timer->at_once = false;
    timer->deadline = world->now - owed;
    insert_sorted(&world->queue, timer);
  }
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
  timer->alive = timer->pending = timer->busy = false;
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
  tw_status status = tw_begin(world->real, world->now);
  if (!succeeded(world, status))
    return false;
  for (size_t position = 0; position < world->joining.length; position++) {
    model_timer *timer = world->joining.timers[position];
    if (timer->date == TW_NO_DATE)
      insert_sorted(&world->queue, timer);
    else
      insert_by_date(&world->dates, timer);
  }
  world->joining.length = 0;
  world->round = world->now - world->now % TW_MILLISECOND;
  world->round_armings = world->armings;
  world->reached = model_date(world, world->round);
  world->reached = world->overdue > world->reached ? world->overdue : world->reached;
  return true;
}

/* A dated timer counts from its date; but not from before it was armed, or the date was set. */
static void reach_date(const model *world, model_timer *timer) {
  int64_t time = time_of(world, timer->date);
  timer->deadline = timer->armed_at > world->since ? timer->armed_at : world->since;
  timer->deadline = time > (int64_t)timer->deadline ? (tw_time)time : timer->deadline;
  timer->at_once = false;
}

/* Returns the periods missed. */
static uint64_t start_call(model *world, model_timer *timer) {
  tw_time period = timer->options.period;
  if (take_out(&world->dates, timer))
    reach_date(world, timer);
  take_out(&world->queue, timer);
  world->running = timer;
  world->calls++;
  uint64_t missed = 0;
  if (period && !timer->options.catchup && timer->deadline < world->round)
    missed = (world->round - timer->deadline) / period;
  world->missed += missed;
  if (world->round > due_time(timer) + world->max_late)
    world->max_late = world->round - due_time(timer);
  timer->pending = period != 0 && timer->options.times != 1;
  if (!timer->pending)
    return missed;
  timer->options.times -= timer->options.times > 0;
  timer->deadline += (missed + 1) * period;
  timer->at_once = false;
  timer->date = TW_NO_DATE;
  timer->armed = world->armings++;
  insert_sorted(&world->queue, timer);
  return missed;
}

/* The dated timer that is first in this round, or NULL. Those armed during it wait for the next. */
static model_timer *first_dated(model *world) {
  while (world->dates.length && world->dates.timers[0]->date <= world->reached) {
    model_timer *first = world->dates.timers[0];
    if (first->armed < world->round_armings)
      return first;
    take_out(&world->dates, first);
    world->joining.timers[world->joining.length++] = first;
  }
  return NULL;
}

/* The timer whose call is next in this round, or NULL. */
static model_timer *first_due(model *world) {
  for (;;) {
    model_timer *dated = first_dated(world);
    model_timer *first = world->queue.length ? world->queue.timers[0] : NULL;
    first = first && due_time(first) <= world->round ? first : NULL;
    int64_t lead = first && dated
                       ? (int64_t)(due_time(first) / TW_MILLISECOND) - tick_of(world, dated->date)
                       : 1;
    if (dated && (lead > 0 || (lead == 0 && dated->armed < first->armed)))
      first = dated;
    if (!first || !first->busy)
      return first;
    disarm(world, first);
    first->parked = true;
  }
}

bool model_next(model *world) {
  tw_call call;
  tw_status status = tw_next(world->real, &call);
  if (status != TW_NONE && !succeeded(world, status))
    return false;
  model_timer *first = first_due(world);
  REQUIRE((status == TW_NONE) == (first == NULL));
  if (!first) {
    REQUIRE(world->joining.length > 0 || world->dates.length > 0 ||
            tw_next_due(world->real) > world->round);
    return false;
  }
  require_same(first, &call.timer);
  REQUIRE(call.date == first->date);
  REQUIRE(call.missed == start_call(world, first));
  return true;
}

static void end_call(model *world, model_timer *timer, bool has_ended, const tw_timer *ended) {
  REQUIRE(has_ended == (timer && !timer->pending));
  if (has_ended) {
    require_same(timer, ended);
    end_timer(world, timer);
  }
}

void model_finish(model *world) {
  tw_timer ended;
  end_call(world, world->running, tw_finish(world->real, &ended), &ended);
  world->running = NULL;
}

void model_suspend(model *world) {
  tw_suspend(world->real);
  if (world->running)
    world->running->busy = true;
  world->running = NULL;
}

void model_complete(model *world, model_timer *timer) {
  tw_timer ended;
  bool was_busy = timer->busy;
  timer->busy = false;
  if (timer->parked) {
    world->joining.timers[world->joining.length++] = timer;
    timer->armed = timer->date == TW_NO_DATE ? world->armings++ : timer->armed;
  }
  timer->parked = false;
  end_call(world, was_busy ? timer : NULL, tw_complete(world->real, timer->id, &ended), &ended);
}

static tw_time earlier(tw_time one, tw_time other) { return one < other ? one : other; }

static void compare_next_due(const model *world) {
  tw_time due = world->queue.length ? due_time(world->queue.timers[0]) : TW_NEVER;
  for (size_t position = 0; position < world->joining.length; position++)
    due = earlier(due, due_time(world->joining.timers[position]));
  if (world->dates.length && time_of(world, world->dates.timers[0]->date) <= (int64_t)TW_MAX_TIME) {
    int64_t tick = tick_of(world, world->dates.timers[0]->date);
    due = earlier(due, tick > 0 ? (tw_time)tick * TW_MILLISECOND : 0);
  }
  tw_time real = tw_next_due(world->real);
  bool may_be_soon = due != TW_NEVER && (world->inexact || world->accounts.refusals > 0);
  REQUIRE(may_be_soon ? real <= due : real == due);
  REQUIRE(tw_next_wait(world->real, world->now) ==
          (real == TW_NEVER ? real : real - earlier(real, world->now)));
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
  tw_entry few[5];
  REQUIRE(tw_list_soonest(world->real, world->now, NULL, few, 5) == (length < 5 ? length : 5));
  for (size_t index = 0; index < 5 && index < length; index++)
    REQUIRE(few[index].id == entries[index].id);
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
  tw_date ahead = timer->pending ? timer->date - model_date(world, world->now) : 0;
  tw_time left =
      timer->date != TW_NO_DATE && ahead > 0 ? (tw_time)ahead * 1000 : time_left(world, timer);
  REQUIRE(info.remaining_ms == (left + TW_MILLISECOND - 1) / TW_MILLISECOND);
  REQUIRE(info.date == timer->date && info.dated == timer->dated);
  REQUIRE(info.period == timer->options.period && info.paused == should_be_held(timer));
  REQUIRE(info.times == (info.period ? timer->options.times : 1));
}
