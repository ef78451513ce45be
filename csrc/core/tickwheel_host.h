/* What a language binding needs from the core beyond tickwheel.h: groups in its own memory, a way
 * to find timers by slot or label, and cache hints. It is not installed: it changes with the
 * core. */
#ifndef TICKWHEEL_HOST_H
#define TICKWHEEL_HOST_H

#include "tickwheel.h"

/* TW_INTERNAL declares a function that source files share and no shared object exports. TW_HOT
 * defines one that is to be inlined wherever the compiler sees it, and TW_COLD one that is not. */
#if defined(__GNUC__) && !defined(_WIN32)
#define TW_INTERNAL __attribute__((visibility("hidden")))
#else
#define TW_INTERNAL
#endif
#if defined(__clang__) && !defined(__NO_INLINE__)
#define TW_HOT __attribute__((always_inline)) /* with `inline`, clang warns of calls to statics */
#define TW_COLD __attribute__((noinline))
#elif defined(__GNUC__) && !defined(__NO_INLINE__)
#define TW_HOT inline __attribute__((always_inline))
#define TW_COLD __attribute__((noinline))
#else
#define TW_HOT
#define TW_COLD
#endif

/* For the end of a loop that nearly always has one turn: the compiler then prepares no second. */
#ifdef __GNUC__
#define TW_USUALLY(condition) __builtin_expect(condition, 1)
#else
#define TW_USUALLY(condition) (condition)
#endif

/* Comes before a hot loop that has a few turns, and a constant number of them. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define TW_UNROLLED _Pragma("GCC unroll 4")
#else
#define TW_UNROLLED
#endif

/* 2^64 over the golden ratio. The high bits of a product with this make a good hash. */
#define TW_SCRAMBLER UINT64_C(0x9E3779B97F4A7C15)

TW_INTERNAL bool tw_is_closed(const tw_scheduler *scheduler);

/* For a new scheduler: makes the core's millisecond stand for a frame of 1/fps second, so that its
 * nanosecond is a millionth of a frame. Dates then move at that rate. A timer with no delay waits
 * for the next frame, and not only for the next round. */
TW_INTERNAL void tw_count_frames(tw_scheduler *scheduler, unsigned fps);

/* How many of the core's nanoseconds make a microsecond of wall time. */
TW_INTERNAL unsigned tw_date_rate(const tw_scheduler *scheduler);

/* True once there has been a dated timer. Until then nothing depends on the date. */
TW_INTERNAL bool tw_uses_dates(const tw_scheduler *scheduler);
TW_INTERNAL bool tw_date_is_tied(const tw_scheduler *scheduler);

/* The part of tw_next_wait that is real time, whatever the caller's clock does: the wait for a date
 * that is not tied, or TW_NEVER. */
TW_INTERNAL tw_time tw_date_wait(const tw_scheduler *scheduler);

/* As tw_reset_at, but the timer does not count as started again. */
TW_INTERNAL tw_status tw_correct_date(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date);

/* As tw_reset_at, for the next call of a series: if the round has reached that date, it comes in
 * this same round. The caller sees to it that the series moves forward. */
TW_INTERNAL tw_status tw_continue_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date);

/* The latest date that is due in the present round. */
TW_INTERNAL tw_date tw_round_date(const tw_scheduler *scheduler);

/* For a call that tw_next gave and the caller has not made: takes it out of tw_stats. */
TW_INTERNAL void tw_uncount_call(tw_scheduler *scheduler);

/* Moves a timer's next call `sooner` nanoseconds of its own time forward, at most to now; or back,
 * if that is negative. TW_INVALID if it would be past the limit for its kind. */
TW_INTERNAL tw_status tw_shorten(tw_scheduler *scheduler, tw_time now, tw_id id, double sooner);

/* Holds a pending countdown until it is reset. That is no pause, so it can be paused as well. */
TW_INTERNAL void tw_park(tw_scheduler *scheduler, tw_time now, tw_id id);

/* For how long the longest-waiting due timer has waited, in whole milliseconds; or 0. One that
 * waits for its own suspended call, or in a replay, does not count. */
TW_INTERNAL tw_time tw_overdue(tw_scheduler *scheduler, tw_time now);

/* Starts the most lateness in tw_stats again from 0. */
TW_INTERNAL void tw_forget_lateness(tw_scheduler *scheduler);

/* Makes a repeating timer forget its `times`. */
TW_INTERNAL void tw_remove_limit(tw_scheduler *scheduler, uint32_t slot);

/* Replaces a timer of a group by a new one in the same slot, which is quicker than tw_add and
 * tw_cancel. The new one has a new id, keeps the label, and as a one-shot keeps its duration.
 * tw_can_renew must be true, the delay not 0, and the options valid, with that group and no data.
 */
TW_INTERNAL bool tw_can_renew(const tw_scheduler *scheduler, uint32_t slot, const tw_group *group);
TW_INTERNAL tw_status tw_renew(tw_scheduler *scheduler, tw_time now, uint32_t slot, tw_time delay,
                               const tw_options *options, tw_id *id);

/* ---- Progress ---- */

/* Makes a one-shot keep its whole length, which each reset then renews: in nanoseconds, or for a
 * dated timer in microseconds. It takes no memory. */
TW_INTERNAL void tw_keep_duration(tw_scheduler *scheduler, uint32_t slot, uint64_t duration);

typedef struct tw_progress {
  bool has_duration, has_end; /* the second is false while it is paused */
  uint64_t duration;
  tw_time left; /* a countdown's own time to its next call */
  tw_date date; /* its last call is at this date ... */
  double wait;  /* ... plus these nanoseconds of the clock */
} tw_progress;

/* For a pending timer. */
TW_INTERNAL tw_progress tw_get_progress(const tw_scheduler *scheduler, tw_time now, uint32_t slot);

/* ---- Groups in the host's memory ----
 * The core holds no pointer to such a group while neither it nor a group inside it has a timer, so
 * the host may then simply drop it. A parent must outlast its inner groups. After tw_close, pass
 * none of them to the core. */

/* `memory` has tw_group_size() bytes, aligned for uint64_t, and becomes the group. */
TW_INTERNAL size_t tw_group_size(void);
TW_INTERNAL tw_status tw_group_init(tw_scheduler *scheduler, tw_group *parent, void *memory);

/* Two numbers that the host may keep in a group. They start as 0. */
TW_INTERNAL uint8_t *tw_group_byte(tw_group *group);
TW_INTERNAL uint32_t *tw_group_word(tw_group *group);

/* A group, and the speed and pause that it has by itself. */
typedef struct tw_group_state {
  tw_group *group;
  double speed;
  bool paused;
} tw_group_state;

/* True if the group itself is paused. */
TW_INTERNAL bool tw_group_is_paused(const tw_group *group);

/* At least the levels of groups inside it. The core cannot see an empty group go, so it never
 * lowers this for a group in the host's memory. The host may, if it knows better. */
TW_INTERNAL uint8_t *tw_group_height(tw_group *group);

/* Of two groups, the younger has the higher number, modulo 2^32. tw_group_renew makes a group
 * count as the youngest. */
TW_INTERNAL uint32_t tw_group_birth(const tw_group *group);
TW_INTERNAL void tw_group_renew(tw_scheduler *scheduler, tw_group *group);

/* tw_group_elapsed in steps: the group's own time at a reading; moving a mark on to such a time, of
 * which `fraction` nanoseconds are left over; and the mark that leaves that fraction. */
TW_INTERNAL tw_mark tw_group_time(const tw_group *group, tw_time now);
TW_INTERNAL tw_time tw_mark_advance(tw_mark *mark, tw_mark time, double *fraction);
TW_INTERNAL tw_mark tw_mark_before(tw_mark time, double fraction);

/* A replaying group's own time since the save; 0 for any other. See tickwheel_saving.h. */
TW_INTERNAL tw_mark tw_time_apart(const tw_scheduler *scheduler, const tw_group *group);

/* ---- Finding timers ---- */

/* Describes a timer. False if it has ended. */
TW_INTERNAL bool tw_find(const tw_scheduler *scheduler, tw_id id, tw_timer *timer);

/* These are for a slot that is known to have a timer. It is pending if it has a call to come. */
TW_INTERNAL tw_id tw_id_at(const tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL uint16_t tw_tag_at(const tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL bool tw_is_pending(const tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL bool tw_cancel_at(tw_scheduler *scheduler, uint32_t slot, tw_timer *ended);

/* Describes the first timer at or after `slot`. False if there is none. */
TW_INTERNAL bool tw_scan(const tw_scheduler *scheduler, uint32_t slot, tw_timer *timer);

/* Describes the group's own timer that was added after `timer`, or the first if its id is 0. */
TW_INTERNAL bool tw_next_member(const tw_scheduler *scheduler, const tw_group *group,
                                tw_timer *timer);

/* A timer of a group can have a label, a hash of some key of the host's, until it ends. Labels are
 * not 0, and need not be unique. tw_set_label cannot fail after tw_reserve_label for that slot. */
TW_INTERNAL bool tw_reserve_label(tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL void tw_set_label(tw_scheduler *scheduler, uint32_t slot, uint32_t label);

/* False if none of the group's own timers has a label. */
TW_INTERNAL bool tw_group_has_labels(const tw_group *group);

/* Describes the timer with this label that follows `timer`, or the first if its id is 0. */
TW_INTERNAL bool tw_next_labelled(const tw_scheduler *scheduler, uint32_t label, tw_timer *timer);

/* ---- Cache hints. Their addresses are never read, so a wrong one costs only speed ---- */

/* The address may be a pointer or a number. A function that only prefetches must be TW_HOT, or be
 * called through a pointer: see queue/prefetch.c. */
#ifdef __GNUC__
#define TW_PREFETCH(address) __builtin_prefetch((const void *)(address)) /* NOLINT: a guess */
#else
#define TW_PREFETCH(address) ((void)(address))
#endif

/* Asks for each cache line of a span. `size` is a constant, of at most 256 bytes. */
#ifdef __GNUC__
__attribute__((always_inline))
#endif
static inline void
tw_prefetch_span(uintptr_t address, size_t size) {
  enum { CACHE_LINE = 64 };
  TW_UNROLLED
  for (size_t offset = 0; offset < size; offset += CACHE_LINE)
    TW_PREFETCH(address + offset);
  TW_PREFETCH(address + size - 1);
}

/* An array of the host's for one page: its columns in turn, each with an entry for every slot. */
typedef struct tw_page_hint {
  uintptr_t address;
  uint32_t entry_size, columns;
} tw_page_hint;

TW_INTERNAL void tw_hint_page(tw_scheduler *scheduler, uint32_t slot, tw_page_hint hint);

/* Prefetches what the host keeps for a group, one of whose timers will soon be called. */
typedef void tw_group_hint(tw_group *group);
TW_INTERNAL void tw_hint_groups(tw_scheduler *scheduler, tw_group_hint *hint);

/* Each starts loading a timer that the next call will be about. The second loads its columns too,
 * which pays only if tw_is_large. */
TW_INTERNAL void tw_hint_timer(const tw_scheduler *scheduler, tw_id id);
TW_INTERNAL void tw_hint_slot(const tw_scheduler *scheduler, uint32_t slot);
TW_INTERNAL bool tw_is_large(const tw_scheduler *scheduler);

#endif
