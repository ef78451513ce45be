#define _GNU_SOURCE /* NOLINT: uv.h needs it */
#include <stdlib.h>
#include <uv.h>

#include "peer.h"

static uv_loop_t loop;
static uv_timer_t *timers;
static size_t calls;

static void count_call(uv_timer_t *timer) {
  (void)timer;
  calls++;
}

void peer_open(size_t count) {
  uv_loop_init(&loop);
  timers = calloc(count, sizeof *timers);
}

void peer_add(const uint32_t *delays, size_t count) {
  for (size_t index = 0; index < count; index++) {
    uv_timer_init(&loop, &timers[index]);
    uv_timer_start(&timers[index], count_call, delays[index], 0);
  }
}

size_t peer_expire(void) {
  uv_run(&loop, UV_RUN_NOWAIT);
  return calls;
}
