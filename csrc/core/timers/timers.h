/* The timers layer: a scheduler's state, and what this folder's files share. Each section below is
 * one file, which uses only the sections above its own. A `now` here is the core's time: see
 * TW_ORIGIN. */
#ifndef TW_TIMERS_H
#define TW_TIMERS_H

#include "../queue/queue.h"

/* No clock gets this far, so a deadline that would be later can stand here. */
#define TW_LAST_DEADLINE (TW_ORIGIN + TW_MAX_TIME + TW_MAX_DELAY)

enum { TW_MICROSECOND = 1000 };

/* In the place of a dated timer's time of starting: it need not wait for the next round. */
enum { TW_CONTINUED = 1 };

enum {
  TW_GROUP_PAUSED = 1 << 0,
  TW_GROUP_HELD = 1 << 1,     /* it or a group around it is paused */
  TW_GROUP_SCALED = 1 << 2,   /* it or a group around it has a speed other than 1 */
  TW_GROUP_APART = 1 << 3,    /* it has a timeline of its own: see the end of this file */
  TW_GROUP_LISTED = 1 << 4,   /* it is in its parent's list */
  TW_GROUP_UNSORTED = 1 << 5, /* its own list is not in the order of birth */
  TW_GROUP_OWNED = 1 << 6,    /* made by tw_group_new */
  /* The timers of such a group cannot take the short paths. */
  TW_UNUSUAL_GROUP = TW_GROUP_HELD | TW_GROUP_SCALED | TW_GROUP_APART
};

/* What most calls need comes last, next to anything that a host keeps behind the group. */
struct tw_group {
  double speed;
  tw_exact offset;           /* its own time is its parent's times its speed, plus this */
  tw_group *previous, *next; /* the first child's `previous` is the last */
  tw_group *first_child, *parent;
  tw_chain timers;  /* in the order of adding */
  uint32_t pending; /* its own timers with a call to come */
  uint32_t birth;
  uint32_t word; /* the host's ... */
  uint8_t byte;  /* ... and so is this */
  uint8_t flags;
  uint8_t height; /* at least the levels of groups inside it: see tree.c */
  uint8_t labels; /* of its timers; once that has reached UINT8_MAX, it stays until the group is
                     empty */
};

/* Timers in the order in which they come due, and how far the calls have got. */
typedef struct tw_timeline {
  tw_time round; /* the whole millisecond of the last round */
  tw_tick tick;  /* the same in ticks */
  tw_queue queue;
  tw_heap dates;
  tw_date reached;       /* dates up to this one are due in the round ... */
  uint64_t round_serial; /* ... if they were started before this serial */
  tw_date overdue; /* dates up to this one had passed when they were started, or the date set */
  /* Timers started with no time left wait here for the next round, so that a round always ends. */
  tw_chain joining;
  tw_tick joining_hint; /* the earliest of those that may be due before the first */
  tw_date date;         /* as last set ... */
  tw_time since;        /* ... at this time */
  tw_time late_from;    /* a dated timer does not count as late from before this time */
  uint16_t date_rate;   /* see tw_date_rate */
  bool has_frames;
  bool tied;
  bool has_serials; /* see timeline.c */
} tw_timeline;

/* A hash table that grows and shrinks by one bucket at a time. */
typedef struct tw_labels {
  uint32_t *buckets;
  uint32_t used, room, count;
  uint32_t mask; /* the least power of two that is `used` or more, less 1 */
} tw_labels;

struct tw_scheduler {
  tw_pool pool;
  uint32_t running; /* the slot of the call in progress, or TW_NO_SLOT */
  uint32_t births;  /* of groups */
  tw_node *running_node;
  size_t pending;
  uint64_t fired, missed, max_late_ms;
  tw_timeline timeline;
  uint64_t serial; /* for the next starting of a dated timer; 0 until there is one */
  tw_memory memory;
  tw_labels labels;
  struct tw_members *replaying; /* the groups that are apart, or NULL */
  struct tw_owned_group *owned_groups;
};

/* The core's time for a caller's reading, which is kept from going back behind the last round. */
static inline tw_time tw_clamp(const tw_scheduler *scheduler, tw_time reading) {
  tw_time now = (reading < TW_MAX_TIME ? reading : TW_MAX_TIME) + TW_ORIGIN;
  return now < scheduler->timeline.round ? scheduler->timeline.round : now;
}

static inline tw_group *tw_group_of(const tw_pool *pool, const tw_node *node, uint32_t slot) {
  return node->flags & TW_GROUPED ? tw_pool_member(pool, slot)->group : NULL;
}

/* The date that a timer waits for, or TW_NO_DATE if it counts down. */
static inline tw_date tw_date_of(const tw_pool *pool, const tw_node *node, uint32_t slot) {
  return node->flags & TW_DATED ? tw_pool_dated(pool, slot)->date : TW_NO_DATE;
}

/* ---- exact.c: arithmetic for speeds, which a double alone would make drift ---- */

TW_INTERNAL tw_exact tw_exact_of(uint64_t whole);
TW_INTERNAL tw_exact tw_exact_of_signed(int64_t whole);
TW_INTERNAL tw_exact tw_exact_add(tw_exact one, tw_exact other);
TW_INTERNAL tw_exact tw_exact_subtract(tw_exact one, tw_exact other);
TW_INTERNAL tw_exact tw_exact_multiply(tw_exact value, double factor);
TW_INTERNAL tw_exact tw_exact_divide(tw_exact value, double divisor);

/* Rounded down, and kept within 0 to `most`, which is at most TW_LAST_DEADLINE. */
TW_INTERNAL uint64_t tw_exact_floor(tw_exact value, uint64_t most);

/* ---- labels.c ---- */

TW_INTERNAL void tw_labels_remove(tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL void tw_labels_close(tw_scheduler *scheduler);

/* The first slot with this label after `slot`, or from the start if that is TW_NO_SLOT. */
TW_INTERNAL uint32_t tw_labels_next(const tw_scheduler *scheduler, uint32_t label, uint32_t slot);

/* ---- tree.c: how groups nest ---- */

/* Brings HELD and SCALED up to date, from those around it. */
TW_INTERNAL void tw_tree_inherit(tw_group *group);

/* For a group with a parent that has gained its first timer, or lost its last. */
TW_INTERNAL void tw_tree_list(tw_group *group);
TW_INTERNAL void tw_tree_unlist(tw_group *group);

/* How many levels `group` is below `top`, which may be NULL; -1 if it is not inside. */
TW_INTERNAL int tw_tree_depth(const tw_group *group, const tw_group *top);
TW_INTERNAL void tw_tree_set_parent(tw_group *group, tw_group *parent);

/* The next group in a walk of `top` and the inner groups that have timers, or NULL. Outer ones come
 * before inner ones; and with tw_tree_next_in_order, older before newer. */
TW_INTERNAL tw_group *tw_tree_next(const tw_group *group, const tw_group *top);
TW_INTERNAL tw_group *tw_tree_next_in_order(tw_group *group, const tw_group *top);

/* The product of the speeds of a group and those around it. `group` may be NULL. */
TW_INTERNAL double tw_tree_speed(const tw_group *group);

/* A group's own time, given that of the group around it. */
TW_INTERNAL tw_exact tw_own_time_from(tw_exact outer, double speed, tw_exact offset);

/* Keeps a product of speeds within its limits. */
TW_INTERNAL double tw_limit_speed(double speed);

/* ---- timeline.c: starting and stopping ---- */

/* The clock that one timer goes by. */
typedef struct tw_timer_clock {
  tw_timeline *timeline;
  tw_time now; /* on that timeline */
  double speed;
  bool held;
  bool apart; /* the timeline is not the scheduler's */
} tw_timer_clock;

TW_INTERNAL void tw_timeline_init(tw_timeline *timeline, tw_queue_kind kind, const tw_pool *pool,
                                  tw_time now);
TW_INTERNAL void tw_timeline_close(tw_timeline *timeline);

/* The clock of a timer, and the clock that a new timer with these flags would have. */
TW_INTERNAL tw_timer_clock tw_clock_of(const tw_scheduler *scheduler, tw_time now, uint32_t slot);
TW_INTERNAL tw_timer_clock tw_clock_for_new(const tw_scheduler *scheduler, tw_time now,
                                            const tw_group *group, unsigned flags);

TW_INTERNAL tw_date tw_date_at(const tw_timeline *timeline, tw_time now);

/* The latest date that is due at `now`. A frame that ends inside a microsecond reaches it. */
TW_INTERNAL tw_date tw_date_reached(const tw_timeline *timeline, tw_time now);

/* When the clock brings, or brought, a date: from 0 to TW_LAST_DEADLINE. */
TW_INTERNAL tw_time tw_time_of(const tw_timeline *timeline, tw_date date);

/* The tick in which a date counts as due, among countdowns. */
TW_INTERNAL tw_tick tw_tick_of_date(const tw_timeline *timeline, tw_date date);

/* A pending countdown's own time to its deadline, negative if it is overdue; and the reverse. */
TW_INTERNAL tw_exact tw_time_left(const tw_scheduler *scheduler, const tw_timer_clock *clock,
                                  uint32_t slot);
TW_INTERNAL tw_time tw_deadline_for(const tw_timer_clock *clock, tw_exact left);

/* How long ago a countdown fell due, on the clock; or 0. */
TW_INTERNAL tw_time tw_lateness(const tw_timer_clock *clock, const tw_node *node);

/* The time left of a cyclic timer once it has skipped the periods that `left` is overdue by. */
TW_INTERNAL tw_exact tw_skip_periods(tw_exact left, tw_time period, uint64_t *skipped);

/* Sets a scaled timer's deadline, and the remainder that makes its time left `left`. */
TW_INTERNAL void tw_set_deadline(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                 uint32_t slot, tw_time deadline, tw_exact left);

/* The serial of a queued timer: it comes before a tied dated one unless it has the higher
 * number. */
TW_INTERNAL uint64_t tw_serial_of(const tw_scheduler *scheduler, const tw_timeline *timeline,
                                  uint32_t slot);

/* Each of these takes a node that is in no queue. tw_enqueue goes by its deadline, for which room
 * was reserved. tw_join leaves it to the next round to do that, and needs no memory. */
TW_INTERNAL void tw_enqueue(tw_scheduler *scheduler, tw_timeline *timeline, tw_node *node,
                            uint32_t slot);
TW_INTERNAL void tw_join(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t slot);
TW_INTERNAL void tw_await_date(tw_scheduler *scheduler, tw_timeline *timeline, uint32_t slot);

/* Starts or holds a node that is in no queue, with `left` to go or else for its date. Neither can
 * fail after the reservation that goes with it. */
TW_INTERNAL bool tw_reserve_start(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                  uint32_t slot, tw_exact left);
TW_INTERNAL void tw_start(tw_scheduler *scheduler, const tw_timer_clock *clock, uint32_t slot,
                          tw_exact left);
TW_INTERNAL bool tw_reserve_dated(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                  uint32_t slot);
TW_INTERNAL void tw_start_dated(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                uint32_t slot);

/* As tw_start, for a countdown that fell due `late` ago and stays overdue. It cannot fail: with no
 * room in the queue, the next round queues it. */
TW_INTERNAL void tw_start_overdue(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                  uint32_t slot, tw_exact left, tw_time late);

/* Takes a node out of the queue that it is in, if any. The caller sets its next state. */
TW_INTERNAL void tw_dequeue(tw_scheduler *scheduler, const tw_node *node, uint32_t slot);

/* ---- life.c: a timer's life ---- */

TW_INTERNAL void tw_describe(const tw_scheduler *scheduler, const tw_node *node, uint32_t slot,
                             tw_timer *timer);

/* Counts a timer that has gained (1) or lost (-1) its call to come. */
TW_INTERNAL void tw_count(tw_scheduler *scheduler, const tw_node *node, uint32_t slot, int change);

/* Frees a node that is in no queue. */
TW_INTERNAL void tw_release(tw_scheduler *scheduler, tw_node *node, uint32_t slot, tw_timer *ended);

/* tw_cancel by slot, for the calls that clear. */
TW_INTERNAL bool tw_cancel_slot(tw_scheduler *scheduler, uint32_t slot, tw_visitor *visit,
                                void *context);

/* `period` is the one that the timer has so far. */
TW_INTERNAL bool tw_options_are_valid(const tw_scheduler *scheduler, const tw_options *options,
                                      tw_time period);

/* For the options that tw_reset may change: gets their columns, after which applying cannot fail.
 */
TW_INTERNAL bool tw_reserve_options(tw_pool *pool, uint32_t slot, const tw_options *options);
TW_INTERNAL void tw_apply_options(tw_pool *pool, tw_node *node, uint32_t slot,
                                  const tw_options *options);

/* ---- changes.c ---- */

/* Holds a timer or lets it run, as `clock` says. Only the second needs the reservation. */
TW_INTERNAL void tw_follow_pause(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                 uint32_t slot);
TW_INTERNAL bool tw_reserve_resume(tw_scheduler *scheduler, const tw_timer_clock *clock,
                                   uint32_t slot);

/* ---- round.c: handing out calls. These are tw_begin, tw_next and so on for any timeline ---- */

TW_INTERNAL tw_status tw_round_begin(tw_scheduler *scheduler, tw_timeline *timeline, tw_time now);
TW_INTERNAL tw_status tw_round_front(tw_scheduler *scheduler, tw_timeline *timeline,
                                     uint32_t *slot);
TW_INTERNAL tw_status tw_round_next(tw_scheduler *scheduler, tw_timeline *timeline, tw_call *call);
TW_INTERNAL tw_tick tw_round_earliest(const tw_scheduler *scheduler, tw_timeline *timeline);

/* ---- listing.c ---- */

/* A pending timer's entry in a list. tw_entry_order sorts entries into the order of firing. */
TW_INTERNAL tw_entry tw_entry_of(const tw_scheduler *scheduler, tw_time now, uint32_t slot);
TW_INTERNAL int tw_entry_order(const void *one, const void *other);

/* ---- groups.c ---- */

/* Frees the groups that tw_group_new made, whatever they hold. */
TW_INTERNAL void tw_groups_close(tw_scheduler *scheduler);

/* Counts an owned group among its parent's children (1), or no longer (-1). */
TW_INTERNAL void tw_count_child(const tw_group *group, int change);
TW_INTERNAL bool tw_group_fits_inside(const tw_scheduler *scheduler, tw_group *group,
                                      const tw_group *parent);

/* ---- group_time.c ---- */

/* Gives some groups new speeds and pauses, and the first of them, which is around the others, a
 * parent. It does all that, or with too little memory nothing. `states` is scratch afterwards. */
TW_INTERNAL bool tw_change_groups(tw_scheduler *scheduler, tw_time now, tw_group_state *states,
                                  size_t count, tw_group *parent);

/* ---- All that this layer asks of ../saving/. A group that is being restored is "apart" ---- */

/* The clock of the timers that are apart in such a group. */
TW_INTERNAL tw_timer_clock tw_clock_apart(const tw_scheduler *scheduler, const tw_group *group);

/* Makes a group's time go on from what tw_time_apart gave before a change. */
TW_INTERNAL void tw_continue_apart(tw_scheduler *scheduler, const tw_group *group, tw_exact before);

TW_INTERNAL void tw_replays_close(tw_scheduler *scheduler);

#endif
