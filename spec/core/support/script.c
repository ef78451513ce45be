#include "script.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { LONGEST_ROUND = 400 };

typedef struct script {
  model *world;
  choices *source;
  unsigned scale;  /* spans go up to 2^scale ms, so that a script has timers that meet */
  bool only_adds;  /* nothing leaves the queue early, so tw_next_due must be exact */
  tw_time meeting; /* a deadline that many timers share, armed at different times */
} script;

typedef void operation(script *state, model_timer *timer);

static tw_time choose_span(script *state) {
  choices *source = state->source;
  uint64_t size = UINT64_C(1) << choose(source, state->scale + 1);
  switch (choose(source, 5)) {
  case 0:
    return choose(source, 3) * TW_MILLISECOND;
  case 1:
    return (size - 1 + choose(source, 3)) * TW_MILLISECOND;
  case 2:
    return choose(source, size * TW_MILLISECOND);
  default:
    return choose(source, size) * TW_MILLISECOND;
  }
}

static tw_time choose_delay(script *state) {
  tw_time now = state->world->now;
  if (choose(state->source, 2))
    return choose_span(state);
  if (state->meeting < now)
    state->meeting = now + choose_span(state);
  return state->meeting - now;
}

static model_group *choose_group(script *state) {
  return &state->world->groups[choose(state->source, MODEL_GROUPS)];
}

static tw_options choose_options(script *state, model_timer *timer) {
  tw_options options = {.tag = (uint16_t)choose(state->source, 65536)};
  if (choose(state->source, 6) == 0) {
    options.period = TW_MILLISECOND + choose_span(state);
    options.times = (uint32_t)choose(state->source, 5);
    options.catchup = choose(state->source, options.times ? 2 : 50) == 1;
  }
  if (choose(state->source, 2))
    options.group = choose_group(state)->real;
  if (choose(state->source, 4) == 0)
    options.data = timer;
  return options;
}

static model_timer *choose_timer(script *state) {
  if (state->world->running && choose(state->source, 2))
    return state->world->running;
  return &state->world->timers[choose(state->source, MODEL_TIMERS)];
}

static void add(script *state, model_timer *timer) {
  tw_time delay = choose_delay(state);
  model_add(state->world, timer, delay, choose_options(state, timer));
}

/* Enough for one bucket to need several chunks. */
static void add_many(script *state, model_timer *timer) {
  tw_time delay = choose_delay(state);
  tw_options options = {.group = choose(state->source, 2) ? choose_group(state)->real : NULL};
  tw_time spread = choose(state->source, 3) * TW_MILLISECOND;
  const model_timer *end = state->world->timers + MODEL_TIMERS;
  for (uint64_t left = choose(state->source, 200); left && timer < end; left--, timer++)
    model_add(state->world, timer, delay + left % 4 * spread, options);
}

static void reset(script *state, model_timer *timer) {
  tw_time delay = choose_delay(state);
  model_reset(state->world, timer, delay, choose_options(state, timer));
}

/* Mostly ahead, and often the very moment of the meeting. */
static tw_date choose_date(script *state) {
  tw_date span = (tw_date)(choose_delay(state) / 1000);
  return model_date(state->world, state->world->now) +
         (choose(state->source, 4) ? span : -span / 16);
}

/* With memory failing, a missing stamp may change the order of ties, and a round may stop half-way
 * through what the model does in one piece. So these operations are for scripts with memory. */
static bool has_memory(const script *state) {
  return state->world->accounts.fail_first == 0 && state->world->accounts.refusals == 0;
}

static void add_at(script *state, model_timer *timer) {
  tw_date date = choose_date(state);
  if (has_memory(state))
    model_add_at(state->world, timer, date, choose_options(state, timer));
}

static void reset_at(script *state, model_timer *timer) {
  model_reset_at(state->world, timer, choose_date(state));
}

static void step_date_rarely(script *state, model_timer *timer) {
  (void)timer;
  tw_date date = choose_date(state);
  if (choose(state->source, 4) == 1 && date > INT64_C(1) << 49 && date < INT64_C(1) << 52)
    model_set_date(state->world, date);
}

static void complete_many(script *state, model_timer *timer) {
  const model_timer *end = state->world->timers + MODEL_TIMERS;
  for (uint64_t left = choose(state->source, 200); left && timer < end; left--, timer++)
    model_complete(state->world, timer);
}

static void cancel(script *state, model_timer *timer) { model_cancel(state->world, timer); }

/* Leaves chunks that are mostly blank. */
static void cancel_many(script *state, model_timer *timer) {
  uint64_t spared = 2 + choose(state->source, 30);
  const model_timer *end = state->world->timers + MODEL_TIMERS;
  for (uint64_t left = choose(state->source, 200); left && timer < end; left--, timer++)
    if (left % spared)
      model_cancel(state->world, timer);
}

static void clear_rarely(script *state, model_timer *timer) {
  (void)timer;
  if (choose(state->source, 8) == 1)
    model_clear(state->world, choose(state->source, 4) ? choose_group(state) : NULL);
}

static void pause_or_resume(script *state, model_timer *timer) {
  model_set_paused(state->world, timer, choose(state->source, 2));
}

static void pause_or_resume_group(script *state, model_timer *timer) {
  (void)timer;
  model_group *group = choose_group(state);
  model_set_group_paused(state->world, group, choose(state->source, 4) == 1);
}

/* Often by a part of the way to the meeting, which crosses each level's last turn in steps. */
static void pass_time(script *state, model_timer *timer) {
  (void)timer;
  model *world = state->world;
  tw_time span = choose_span(state) >> choose(state->source, 4);
  if (state->meeting > world->now && choose(state->source, 4))
    span = (state->meeting - world->now) / (2 + choose(state->source, 6));
  if (world->now + span <= TW_MAX_TIME)
    world->now += span;
}

static void act(script *state) {
  enum { HARMLESS = 5 };
  static operation *const operations[] = {
      add,
      add,
      add_many,
      pass_time,
      pass_time,
      add,
      reset,
      reset,
      cancel,
      cancel,
      cancel_many,
      clear_rarely,
      pause_or_resume,
      pause_or_resume_group,
      add_at,
      add_at,
      reset_at,
      step_date_rarely,
      complete_many,
  };
  model_timer *timer = choose_timer(state);
  operations[choose(state->source, state->only_adds ? HARMLESS : COUNT(operations))](state, timer);
  model_compare(state->world, timer);
}

/* Callbacks act, some are left unfinished, and some rounds stop short as under a budget. */
static void run_round(script *state) {
  model *world = state->world;
  uint64_t budget = choose(state->source, 4) == 1 ? choose(state->source, 8) : LONGEST_ROUND;
  if (!model_begin(world))
    return;
  for (; budget > 0 && model_next(world); budget--) {
    while (choose(state->source, 16) == 1)
      act(state);
    if (has_memory(state) && !state->only_adds && choose(state->source, 16) == 1)
      model_suspend(world);
    model_finish(world);
  }
  model_compare(world, choose_timer(state));
}

void script_open(model *world, choices *source, tw_config config) {
  unsigned bits = (unsigned)choose(source, 43);
  config.now = (TW_MILLISECOND << bits) - choose(source, TW_MILLISECOND << (bits < 9 ? bits : 9));
  config.seed = choose(source, 256);
  model_open(world, config);
}

void script_run(model *world, choices *source, unsigned steps) {
  script state = {.world = world, .source = source};
  state.scale = 4 + (unsigned)choose(source, 38);
  state.only_adds = choose(source, 5) == 1;
  for (; steps > 0 && !choices_spent(source); steps--) {
    if (choose(source, 4) == 0)
      run_round(&state);
    else
      act(&state);
  }
}

void script_drain(model *world) {
  for (int index = 0; index < MODEL_GROUPS; index++)
    model_set_group_paused(world, &world->groups[index], false);
  for (int index = 0; index < MODEL_TIMERS; index++)
    model_complete(world, &world->timers[index]);
  for (int round = 0; round < 8; round++) {
    world->now += (TW_MAX_TIME - world->now) >> (42 - 6 * round);
    bool begun = model_begin(world);
    for (int calls = 0; begun && calls < MODEL_TIMERS && model_next(world); calls++)
      model_finish(world);
    model_compare(world, world->timers);
  }
}
