#include <ev.h>
#include <stdlib.h>

#include "peer.h"

static struct ev_loop *loop;
static ev_timer *timers;
static size_t calls;

static void count_call(struct ev_loop *owner, ev_timer *timer, int events) {
  (void)owner, (void)timer, (void)events;
  calls++;
}

void peer_open(size_t count) {
  loop = ev_loop_new(0);
  timers = calloc(count, sizeof *timers);
}

void peer_add(const uint32_t *delays, size_t count) {
  for (size_t index = 0; index < count; index++) {
    ev_timer *timer = &timers[index];
    ev_timer_init(timer, count_call, delays[index] / 1000.0, 0);
    ev_timer_start(loop, timer);
  }
}

size_t peer_expire(void) {
  ev_run(loop, EVRUN_NOWAIT);
  return calls;
}
