/* The pool: every timer's node, in pages that never move, and the ids that name them.
 *
 * An id is a range and a generation within it, mixed with the scheduler's salt. Freeing a slot
 * raises its generation. A slot's first range is its own number. When that is used up, it takes an
 * "alias": a range above all slots that was never given before. So ids grow only with the count of
 * timers, and the first 10^13 have at most 14 digits. An empty page goes back to the allocator;
 * only its generations and aliases are kept. */
#ifndef TW_POOL_H
#define TW_POOL_H

#include "../tickwheel_host.h"

#define TW_NO_SLOT UINT32_MAX

/* Inside the core, times count from 139 years before the caller's 0, so that a timer can be overdue
 * in a scheduler that has only just started. A tick is a whole millisecond of that. */
#define TW_ORIGIN (TW_MILLISECOND << 42)
typedef uint64_t tw_tick;

/* The caller's allocator, with a count of the bytes held from it. */
typedef struct tw_memory {
  tw_allocator *allocate;
  void *context;
  size_t bytes;
} tw_memory;

typedef struct tw_links {
  uint32_t previous, next;
} tw_links;

/* A list of timers linked by slot number. It needs no memory, so nothing about it can fail. */
typedef struct tw_chain {
  uint32_t first, last;
} tw_chain;

#define TW_EMPTY_CHAIN ((tw_chain){TW_NO_SLOT, TW_NO_SLOT})

typedef enum tw_state {
  TW_FREE,
  TW_IDLE,     /* has no call to come: its last one is running, or it is kept */
  TW_QUEUED,   /* counting down */
  TW_JOINING,  /* enters the queue, or the heap of dates, when the next round begins */
  TW_HELD,     /* parked; or paused, by itself or by a group */
  TW_WAITING,  /* in the heap of dates */
  TW_DEFERRED, /* came due while its previous call was unfinished */
  TW_SKIPPING, /* is in no queue, and drops each period that passes */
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

#define TW_DURATION (UINT64_C(1) << 63)

/* The salt has fewer bits than this, and no id is below it. */
#define TW_LEAST_ID (UINT64_C(1) << 43)

/* The `location` of a node that is not in the wheel. */
enum { TW_IN_HEAP = 0xFF };

/* One timer: 32 bytes, so that two fill a cache line. What few timers need is in the columns. */
typedef struct tw_node {
  union {
    tw_time deadline;
    int64_t time_left;  /* TW_HELD; if it is negative, how late its overdue calls were */
    tw_time started_at; /* TW_WAITING */
  };
  tw_time period; /* or TW_DURATION and the host's number: see tw_keep_duration */
  union {
    uint32_t next_free;     /* TW_FREE: an offset in the page */
    struct tw_chunk *chunk; /* in the wheel, at the entry `location` */
    uint32_t position;      /* in a heap */
    tw_links joining;
  };
  unsigned state : 3;
  unsigned busy : 1;         /* has a suspended call */
  unsigned scaled : 1;       /* has an entry in the remainder column */
  unsigned apart : 1;        /* is on its group's timeline, and not on the scheduler's */
  unsigned parked : 1;       /* is held until it is reset: see tw_park */
  unsigned started_late : 1; /* its date had passed when it was started */
  unsigned generation : 24;
  uint8_t location;
  uint8_t flags;
  uint16_t tag;
} tw_node;

enum {
  TW_SLOT_BITS = 26,
  TW_GENERATION_BITS = 20,
  TW_GENERATIONS = 1 << TW_GENERATION_BITS, /* as a bit of `generation`: the slot is retired */
  TW_ALIASED = TW_GENERATIONS << 1,         /* another such bit */
  TW_MAX_PAGES = (1 << TW_SLOT_BITS) / TW_PAGE_SLOTS,
};

/* Arrays beside a page's nodes, each allocated when a timer of that page first needs it. */
typedef enum tw_column {
  TW_DATA_COLUMN,
  TW_MEMBER_COLUMN,
  TW_TIMES_COLUMN,
  TW_DATE_COLUMN,
  TW_SERIAL_COLUMN,    /* see timeline.c */
  TW_REMAINDER_COLUMN, /* see timeline.c */
  TW_ARRIVAL_COLUMN,   /* orders the timers of a joining chain */
  TW_LABEL_COLUMN,
  TW_ALIAS_COLUMN, /* the last, and the only one that a page keeps when it is given back */
  TW_COLUMNS
} tw_column;

typedef struct tw_dated {
  tw_date date;    /* TW_NO_DATE once a periodic timer has reached it */
  uint64_t serial; /* of its latest start */
  uint64_t added;  /* the serial of its first: it orders timers with the same date */
} tw_dated;

typedef struct tw_label {
  uint32_t hash; /* 0 for none */
  uint32_t next; /* the next slot in its bucket */
} tw_label;

/* A number with about 32 digits, as the sum of two doubles. */
typedef tw_mark tw_exact;

typedef struct tw_member {
  tw_group *group;
  tw_links links;
} tw_member;

typedef struct tw_page {
  tw_node *nodes;
  uint32_t capacity; /* 0 while the page is given back */
  uint32_t live;
  uint32_t first_free; /* an offset, or TW_NO_SLOT */
  uint32_t next_open;  /* the page below this one in the stack of open pages */
  /* While the page is given back: each slot's generation, as `width` bytes of excess over the
   * least. */
  uint32_t least_generation, width;
  uint8_t *generations;
  void *columns[TW_COLUMNS];
  tw_page_hint hint;
} tw_page;

/* Finds the slot of an alias by the alias's low bits. An alias whose entry is taken is skipped, so
 * there are no collisions; a quarter of the entries are in use at most. */
typedef struct tw_aliases {
  uint64_t next;
  uint32_t count, size;
  uint32_t slots[];
} tw_aliases;

typedef struct tw_pool {
  tw_memory *memory;
  tw_page *pages;
  uint32_t page_count, page_room;
  uint32_t open;  /* the top of a stack of the pages that have a slot to give, or TW_NO_SLOT */
  uint32_t spare; /* the page last emptied, kept so that one add and cancel cannot thrash it */
  uint64_t salt;
  tw_aliases *aliases;       /* or NULL */
  tw_group_hint *hint_group; /* or NULL */
  bool closed;
} tw_pool;

/* `new_size` is not 0. On failure returns NULL and leaves `block` as it was. */
TW_INTERNAL void *tw_resize(tw_memory *memory, void *block, size_t old_size, size_t new_size);
TW_INTERNAL void *tw_allocate(tw_memory *memory, size_t size);
TW_INTERNAL void tw_deallocate(tw_memory *memory, void *block, size_t size);

TW_INTERNAL void tw_pool_init(tw_pool *pool, tw_memory *memory, uint64_t seed);
TW_INTERNAL void tw_pool_close(tw_pool *pool);

/* Finds the slot that tw_pool_take will give. */
TW_INTERNAL tw_status tw_pool_reserve(tw_pool *pool, uint32_t *slot);
TW_INTERNAL tw_node *tw_pool_take(tw_pool *pool);

/* Frees a node. True if that emptied its page. */
TW_INTERNAL bool tw_pool_give(tw_pool *pool, tw_node *node, uint32_t slot);

/* A new column is all zeros. */
TW_INTERNAL bool tw_pool_reserve_column(tw_pool *pool, uint32_t slot, tw_column column);

/* The live node that `id` names, or NULL. Any 64 bits are safe to pass. */
TW_INTERNAL tw_node *tw_pool_find(const tw_pool *pool, tw_id id, uint32_t *slot);

/* The slot that an id would name, or TW_NO_SLOT. */
TW_INTERNAL uint32_t tw_pool_slot(const tw_pool *pool, tw_id id);

/* The first slot in use at or after `slot`, or TW_NO_SLOT. */
TW_INTERNAL uint32_t tw_pool_scan(const tw_pool *pool, uint32_t slot);

/* Says where a kind of chain keeps its links. */
typedef tw_links *tw_links_of(const tw_pool *pool, uint32_t slot);

TW_INTERNAL void tw_chain_append(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                                 uint32_t slot);
TW_INTERNAL void tw_chain_remove(tw_chain *chain, const tw_pool *pool, tw_links_of *links,
                                 uint32_t slot);

static inline tw_page *tw_pool_page(const tw_pool *pool, uint32_t slot) {
  return &pool->pages[slot / TW_PAGE_SLOTS];
}

static inline tw_node *tw_pool_node(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_page(pool, slot)->nodes[slot % TW_PAGE_SLOTS];
}

/* A slot's entry in a column that its page has. */
#define TW_ENTRY(type, pool, slot, column)                                                         \
  ((type *)tw_pool_page(pool, slot)->columns[column] + (slot) % TW_PAGE_SLOTS)

static inline void **tw_pool_data(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(void *, pool, slot, TW_DATA_COLUMN);
}

static inline tw_member *tw_pool_member(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(tw_member, pool, slot, TW_MEMBER_COLUMN);
}

static inline uint32_t *tw_pool_times(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(uint32_t, pool, slot, TW_TIMES_COLUMN);
}

static inline tw_dated *tw_pool_dated(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(tw_dated, pool, slot, TW_DATE_COLUMN);
}

static inline tw_exact *tw_pool_remainder(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(tw_exact, pool, slot, TW_REMAINDER_COLUMN);
}

static inline tw_label *tw_pool_label(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(tw_label, pool, slot, TW_LABEL_COLUMN);
}

static inline tw_links *tw_member_links(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_member(pool, slot)->links;
}

static inline tw_links *tw_joining_links(const tw_pool *pool, uint32_t slot) {
  return &tw_pool_node(pool, slot)->joining;
}

static inline uint64_t *tw_pool_alias(const tw_pool *pool, uint32_t slot) {
  return TW_ENTRY(uint64_t, pool, slot, TW_ALIAS_COLUMN);
}

/* Hot code asks for this before it sets the node's state. The two share a word, and a processor
 * cannot read a word until a write to a part of it is complete. */
static inline tw_id tw_pool_id(const tw_pool *pool, const tw_node *node, uint32_t slot) {
  uint64_t range = node->generation & TW_ALIASED ? *tw_pool_alias(pool, slot) : slot;
  return ((range << TW_GENERATION_BITS | node->generation % TW_GENERATIONS) ^ pool->salt) +
         TW_LEAST_ID;
}

static inline bool tw_pool_has(const tw_pool *pool, uint32_t slot) {
  return slot / TW_PAGE_SLOTS < pool->page_count &&
         slot % TW_PAGE_SLOTS < tw_pool_page(pool, slot)->capacity;
}

static inline tw_tick tw_tick_after(tw_time time) {
  return (time + TW_MILLISECOND - 1) / TW_MILLISECOND;
}

static inline tw_tick tw_node_due(const tw_node *node) {
  return node->flags & TW_AT_ONCE ? node->deadline / TW_MILLISECOND : tw_tick_after(node->deadline);
}

static inline bool tw_node_repeats(const tw_node *node) { return (int64_t)node->period > 0; }
static inline tw_time tw_node_period(const tw_node *node) {
  return tw_node_repeats(node) ? node->period : 0;
}
static inline bool tw_node_pending(const tw_node *node) { return node->state > TW_IDLE; }

#endif
