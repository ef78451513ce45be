/* Making and ending schedulers. */
#include "scheduler.h"

size_t tw_size(void) { return sizeof(tw_scheduler); }

static bool valid(const tw_config *config) {
  return config->allocate && config->now <= TW_MAX_TIME &&
         (config->queue == TW_WHEEL || config->queue == TW_HEAP);
}

static void make_empty(tw_scheduler *scheduler) {
  scheduler->joining = TW_EMPTY_CHAIN;
  scheduler->running = TW_NO_SLOT;
  scheduler->pending = 0;
}

tw_scheduler *tw_init(void *memory, const tw_config *config) {
  if (!memory || !valid(config))
    return NULL;
  tw_scheduler *scheduler = memory;
  tw_tick tick = config->now / TW_MILLISECOND;
  *scheduler = (tw_scheduler){.memory = {.allocate = config->allocate, .context = config->context},
                              .round = tick * TW_MILLISECOND};
  tw_pool_init(&scheduler->pool, &scheduler->memory, config->seed);
  tw_queue_init(&scheduler->queue, config->queue, &scheduler->pool, tick);
  scheduler->calendar.waiting.pool = &scheduler->pool;
  make_empty(scheduler);
  return scheduler;
}

void tw_close(tw_scheduler *scheduler) {
  tw_queue_close(&scheduler->queue);
  tw_heap_close(&scheduler->calendar.waiting);
  tw_groups_close(scheduler);
  tw_pool_close(&scheduler->pool);
  make_empty(scheduler);
}

tw_scheduler *tw_new(const tw_config *config) {
  if (!valid(config))
    return NULL;
  return tw_init(config->allocate(config->context, NULL, 0, sizeof(tw_scheduler)), config);
}

void tw_free(tw_scheduler *scheduler) {
  if (!scheduler)
    return;
  tw_close(scheduler);
  scheduler->memory.allocate(scheduler->memory.context, scheduler, sizeof(tw_scheduler), 0);
}
