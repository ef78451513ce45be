#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdlib.h>

#include "peer.h"

static struct event_base *base;
static struct event *timers;
static size_t calls;

static void count_call(evutil_socket_t descriptor, short events, void *data) {
  (void)descriptor, (void)events, (void)data;
  calls++;
}

void peer_open(size_t count) {
  base = event_base_new();
  timers = calloc(count, sizeof *timers);
}

/* libevent caches the time only inside its loop, so here it reads the clock for each. */
void peer_add(const uint32_t *delays, size_t count) {
  for (size_t index = 0; index < count; index++) {
    long delay = delays[index];
    evtimer_assign(&timers[index], base, count_call, NULL);
    evtimer_add(&timers[index], (&(struct timeval){delay / 1000, delay % 1000 * 1000}));
  }
}

size_t peer_expire(void) {
  event_base_loop(base, EVLOOP_NONBLOCK);
  return calls;
}
