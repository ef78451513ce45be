#include <stdlib.h>

#include "../../../csrc/os/system.h"
#include "peer.h"

static tw_scheduler *scheduler;
static tw_time origin;
static size_t calls;

static void count_call(void) { calls++; }

/* Through a pointer, as the peers call theirs. */
static void (*volatile callback)(void) = count_call;

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
  (void)context, (void)old_size;
  if (new_size > 0)
    return realloc(block, new_size);
  free(block);
  return NULL;
}

void peer_open(size_t count) {
  (void)count;
  scheduler = tw_new(&(tw_config){.allocate = allocate});
  origin = tw_system_monotonic();
}

void peer_add(const uint32_t *delays, size_t count) {
  tw_id id;
  for (size_t index = 0; index < count; index++)
    tw_add(scheduler, 0, delays[index] * TW_MILLISECOND, NULL, &id);
}

size_t peer_expire(void) {
  tw_call call;
  tw_begin(scheduler, tw_system_monotonic() - origin);
  while (tw_next(scheduler, &call) == TW_OK)
    callback();
  return calls;
}
