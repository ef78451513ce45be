/* Making and ending schedulers. */
#include <stdlib.h>

#include "timers/timers.h"

int tw_version(void) { return TW_VERSION_NUMBER; }
size_t tw_size(void) { return sizeof(tw_scheduler); }

void *tw_default_allocator(void *context, void *block, size_t old_size, size_t new_size) {
  (void)context;
  (void)old_size;
  if (new_size > 0)
    return realloc(block, new_size);
  free(block);
  return NULL;
}

/* NULL if the configuration is invalid. */
static const tw_config *checked_config(const tw_config *config) {
  static const tw_config defaults = {.allocate = tw_default_allocator};
  config = config ? config : &defaults;
  bool valid = config->allocate && config->now <= TW_MAX_TIME &&
               (config->queue == TW_WHEEL || config->queue == TW_HEAP ||
                config->queue == TW_HEAP_THEN_WHEEL);
  return valid ? config : NULL;
}

tw_scheduler *tw_init(void *memory, const tw_config *config) {
  config = checked_config(config);
  if (!memory || !config)
    return NULL;
  tw_scheduler *scheduler = memory;
  *scheduler = (tw_scheduler){.memory = {.allocate = config->allocate, .context = config->context},
                              .running = TW_NO_SLOT};
  tw_pool_init(&scheduler->pool, &scheduler->memory, config->seed);
  tw_timeline_init(&scheduler->timeline, config->queue, &scheduler->pool, TW_ORIGIN + config->now);
  return scheduler;
}

void tw_close(tw_scheduler *scheduler) {
  tw_replays_close(scheduler);
  tw_timeline_close(&scheduler->timeline);
  tw_labels_close(scheduler);
  tw_groups_close(scheduler);
  tw_pool_close(&scheduler->pool);
  scheduler->running = TW_NO_SLOT;
  scheduler->pending = 0;
}

TW_HOT bool tw_is_closed(const tw_scheduler *scheduler) { return scheduler->pool.closed; }

tw_scheduler *tw_new(const tw_config *config) {
  config = checked_config(config);
  return config ? tw_init(config->allocate(config->context, NULL, 0, tw_size()), config) : NULL;
}

void tw_free(tw_scheduler *scheduler) {
  if (!scheduler)
    return;
  tw_close(scheduler);
  scheduler->memory.allocate(scheduler->memory.context, scheduler, sizeof(tw_scheduler), 0);
}

/* ---- Cache hints ---- */

void tw_hint_page(tw_scheduler *scheduler, uint32_t slot, tw_page_hint hint) {
  if (tw_pool_has(&scheduler->pool, slot))
    tw_pool_page(&scheduler->pool, slot)->hint = hint;
}

void tw_hint_groups(tw_scheduler *scheduler, tw_group_hint *hint) {
  scheduler->pool.hint_group = hint;
}

TW_HOT void tw_hint_timer(const tw_scheduler *scheduler, tw_id id) {
  uint32_t slot = tw_pool_slot(&scheduler->pool, id);
  if (tw_pool_has(&scheduler->pool, slot))
    TW_PREFETCH(tw_pool_node(&scheduler->pool, slot));
}

TW_HOT void tw_hint_slot(const tw_scheduler *scheduler, uint32_t slot) {
  tw_prefetch_timer(&scheduler->pool, slot);
}

TW_HOT bool tw_is_large(const tw_scheduler *scheduler) {
  return tw_pool_is_large(&scheduler->pool);
}
