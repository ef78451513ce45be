/* One timer: 32 bytes, so that two fill a cache line. What only some timers need is kept in the
 * pool's side columns. */
#ifndef TW_NODE_H
#define TW_NODE_H

#include "tickwheel.h"

#define TW_NO_SLOT UINT32_MAX

/* A whole number of milliseconds on the scheduler's clock. */
typedef uint64_t tw_tick;

typedef struct tw_links {
  uint32_t previous, next;
} tw_links;

typedef enum tw_state {
  TW_FREE,
  TW_IDLE,    /* has no call to come: its last one is running, or it is kept */
  TW_QUEUED,  /* counting down */
  TW_JOINING, /* armed with no time left: joins the queue when the next round begins */
  TW_HELD,    /* paused, by itself or by a group; `deadline` is its time left */
  TW_WAITING, /* in the calendar's heap */
  TW_STATES
} tw_state;

enum {
  TW_AT_ONCE = 1 << 0, /* due in the millisecond of its deadline, not at the end of it */
  TW_HAS_DATA = 1 << 1,
  TW_GROUPED = 1 << 2,
  TW_COUNTED = 1 << 3, /* ends after the calls in its times column */
  TW_CATCHUP = 1 << 4,
  TW_PAUSED = 1 << 5,
  TW_KEPT = 1 << 6,
  TW_DATED = 1 << 7,
};

typedef struct tw_node {
  tw_time deadline;
  tw_time period;
  union {
    uint32_t next_free;     /* TW_FREE: an offset in the page */
    struct tw_chunk *chunk; /* in the wheel, with `offset` */
    uint32_t position;      /* in a heap */
    tw_links joining;
  } place;
  unsigned state : 3;
  unsigned generation : 29;
  uint8_t offset;
  uint8_t flags;
  uint16_t tag;
} tw_node;

static inline tw_tick tw_tick_after(tw_time time) {
  return (time + TW_MILLISECOND - 1) / TW_MILLISECOND;
}

static inline tw_tick tw_node_due(const tw_node *node) {
  return node->flags & TW_AT_ONCE ? node->deadline / TW_MILLISECOND : tw_tick_after(node->deadline);
}

static inline bool tw_node_pending(const tw_node *node) { return node->state > TW_IDLE; }

#endif
