/* The model shares no method with the core. Each timer has its own time left, which is reduced as
 * time passes. Speeds are quarters, so in units of 4^-GROUPS ns every amount is a whole number. */
#include "speeds.h"

#include <stdio.h>
#include <stdlib.h>

#include "ledger.h"

enum { GROUPS = 4, TIMERS = 40, UNITS = 256, MS = 1000000 };

#define REQUIRE(condition) ((condition) ? (void)0 : differ(#condition, __LINE__))

static void differ(const char *what, int line) {
  (void)fprintf(stderr, "%s:%d: the scheduler and its model differ: %s\n", __FILE__, line, what);
  abort();
}

typedef struct room {
  tw_group *real;
  struct room *parent;
  int64_t quarters;
  bool paused;
} room;

typedef struct clockwork {
  tw_id id; /* 0 if it has ended */
  room *group;
  int64_t left, period; /* in units */
  int64_t deadline;     /* as of the last change of speed; while held, from now */
  int64_t speed;        /* in units a nanosecond; 0 while it is held */
  bool catchup, at_once;
} clockwork;

typedef struct game {
  tw_scheduler *real;
  ledger accounts;
  choices *source;
  int64_t now;
  room groups[GROUPS];
  clockwork timers[TIMERS];
  uint64_t calls;
} game;

static int64_t speed_of(const room *group) {
  int64_t speed = UNITS;
  for (; group; group = group->parent)
    speed = group->paused ? 0 : speed * group->quarters / 4;
  return speed;
}

static int64_t floor_of(int64_t value, int64_t divisor) {
  return (value < 0 ? value - divisor + 1 : value) / divisor;
}

static void plan(const game *world, clockwork *timer) {
  timer->deadline = world->now + floor_of(timer->left, timer->speed);
  timer->deadline += timer->left > 0 && timer->deadline == world->now;
}

static void start(const game *world, clockwork *timer, int64_t left) {
  timer->left = left;
  timer->speed = speed_of(timer->group);
  timer->at_once = left == 0;
  if (timer->speed)
    plan(world, timer);
}

/* A pause takes what is overdue as 0, unless catchup owes several calls. A change of speed leaves
 * it due. */
static void follow_groups(game *world) {
  for (clockwork *timer = world->timers; timer < world->timers + TIMERS; timer++) {
    int64_t speed = timer->id ? speed_of(timer->group) : timer->speed;
    if (speed == timer->speed)
      continue;
    bool is_due = timer->at_once || timer->deadline <= world->now;
    if ((!speed || !timer->speed) && timer->catchup && -timer->left >= timer->period) {
      timer->deadline += speed ? world->now : -world->now;
      timer->at_once = false;
      is_due = true;
    } else if (!speed || !timer->speed)
      start(world, timer, timer->left > 0 ? timer->left : 0);
    timer->speed = speed;
    if (speed && !is_due)
      plan(world, timer);
  }
}

static bool went_through(game *world, tw_status status) {
  REQUIRE(status <= TW_NONE || (status == TW_NO_MEMORY && world->accounts.refusals > 0));
  if (status == TW_NO_MEMORY)
    ledger_fail(&world->accounts, 1 + choose(world->source, 4), false);
  return status <= TW_NONE;
}

static int64_t choose_ns(game *world) {
  int64_t ms = (int64_t)choose(world->source, UINT64_C(1) << choose(world->source, 12));
  return ms * MS + (choose(world->source, 4) ? 0 : (int64_t)choose(world->source, MS));
}

static void add_or_reset(game *world, clockwork *timer, room *group) {
  int64_t delay = choose_ns(world);
  tw_options options = {.group = group->real};
  if (choose(world->source, 3) == 0) {
    options.period = (tw_time)(MS + choose_ns(world));
    options.catchup = options.period > (tw_time)50 * MS && choose(world->source, 2);
  }
  bool is_new = !timer->id;
  if (!went_through(
          world,
          is_new ? tw_add(world->real, (tw_time)world->now, (tw_time)delay, &options, &timer->id)
                 : tw_reset(world->real, (tw_time)world->now, timer->id, (tw_time)delay, NULL)))
    return;
  if (is_new)
    *timer = (clockwork){.id = timer->id,
                         .group = group,
                         .period = (int64_t)options.period * UNITS,
                         .catchup = options.catchup};
  start(world, timer, delay * UNITS);
}

static void move(game *world, room *group) {
  uint64_t choice = choose(world->source, GROUPS + 2);
  room *parent = choice < GROUPS ? &world->groups[choice] : NULL;
  bool is_cycle = false;
  for (const room *outer = parent; outer; outer = outer->parent)
    is_cycle |= outer == group;
  tw_status status =
      tw_group_move(world->real, (tw_time)world->now, group->real, parent ? parent->real : NULL);
  REQUIRE(is_cycle == (status == TW_INVALID));
  if (!is_cycle && went_through(world, status))
    group->parent = parent;
}

static int64_t due_ms(const clockwork *timer) {
  return (timer->deadline + (timer->at_once ? 0 : MS - 1)) / MS;
}

static void make_call(game *world, const tw_call *call, int64_t *last_ms) {
  clockwork *timer = world->timers;
  while (timer < world->timers + TIMERS - 1 && timer->id != call->timer.id)
    timer++;
  REQUIRE(timer->id == call->timer.id && timer->speed && due_ms(timer) <= world->now / MS);
  REQUIRE(due_ms(timer) >= *last_ms || timer->catchup);
  *last_ms = timer->catchup ? 0 : due_ms(timer);
  world->calls++;
  if (!timer->period) {
    timer->id = 0;
    return;
  }
  int64_t missed = timer->catchup || timer->left > 0 ? 0 : -timer->left / timer->period;
  REQUIRE(call->missed == (uint64_t)missed);
  timer->left += (missed + 1) * timer->period;
  timer->at_once = false;
  plan(world, timer);
}

static void pass_time(game *world, int64_t span) {
  world->now += span;
  for (clockwork *timer = world->timers; timer < world->timers + TIMERS; timer++)
    timer->left -= timer->id ? span * timer->speed : 0;
}

static void run_round(game *world) {
  pass_time(world, (MS - world->now % MS) % MS);
  tw_status status = tw_begin(world->real, (tw_time)world->now);
  tw_call call;
  for (int64_t last_ms = 0; status == TW_OK && (status = tw_next(world->real, &call)) == TW_OK;)
    make_call(world, &call, &last_ms);
  if (!went_through(world, status))
    return;
  for (const clockwork *timer = world->timers; timer < world->timers + TIMERS; timer++)
    REQUIRE(!timer->id || !timer->speed || due_ms(timer) > world->now / MS);
}

static void step(game *world) {
  static const int64_t quarters[] = {1, 2, 3, 4, 4, 5, 7, 12};
  clockwork *timer = &world->timers[choose(world->source, TIMERS)];
  room *group = &world->groups[choose(world->source, GROUPS)];
  uint64_t roll = choose(world->source, 12);
  int64_t speed = quarters[choose(world->source, 8)];
  if (roll < 3)
    add_or_reset(world, timer, group);
  else if (roll < 5 && went_through(world, tw_group_set_speed(world->real, (tw_time)world->now,
                                                              group->real, (double)speed / 4)))
    group->quarters = speed;
  else if (roll == 5 && went_through(world, tw_group_set_paused(world->real, (tw_time)world->now,
                                                                group->real, speed < 3)))
    group->paused = speed < 3;
  else if (roll == 6)
    move(world, group);
  else if (roll == 7 || roll == 8)
    pass_time(world, choose_ns(world) / 4);
  else if (roll == 9 || roll == 10)
    run_round(world);
  else if (roll == 11 && tw_cancel(world->real, timer->id, NULL))
    timer->id = 0;
  follow_groups(world);
}

static void compare(const game *world) {
  const char *broken = tw_check(world->real);
  if (broken)
    differ(broken, __LINE__);
  for (const clockwork *timer = world->timers; timer < world->timers + TIMERS; timer++) {
    tw_info info;
    if (!timer->id)
      continue;
    REQUIRE(tw_inspect(world->real, (tw_time)world->now, timer->id, &info));
    REQUIRE(info.remaining_ms ==
            (uint64_t)(timer->left > 0 ? (timer->left / UNITS + MS - 1) / MS : 0));
  }
}

uint64_t speeds_play(choices *source, tw_queue_kind queue, unsigned steps, uint64_t fail_at) {
  game world = {.source = source};
  world.real =
      tw_new(&(tw_config){.allocate = ledger_allocate, .context = &world.accounts, .queue = queue});
  for (room *group = world.groups; group < world.groups + GROUPS; group++) {
    *group = (room){.quarters = 4};
    REQUIRE(tw_group_new(world.real, NULL, &group->real) == TW_OK);
  }
  if (fail_at)
    ledger_fail(&world.accounts, fail_at, false);
  for (; steps > 0 && !choices_spent(source); steps--) {
    step(&world);
    compare(&world);
  }
  tw_free(world.real);
  REQUIRE(world.accounts.bytes == 0);
  return world.calls;
}
