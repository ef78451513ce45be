/* What a language binding needs from the core beyond tickwheel.h: groups in its own memory, a way
 * to find timers by slot or label, cache hints, and saving. A C or C++ server needs none of it. */
#ifndef TICKWHEEL_HOST_H
#define TICKWHEEL_HOST_H

#include "tickwheel.h"

#ifdef __cplusplus
extern "C" {
#endif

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

TW_API bool tw_is_closed(const tw_scheduler *scheduler);

/* True once there has been a dated timer. Until then nothing depends on the date. */
TW_API bool tw_uses_dates(const tw_scheduler *scheduler);
TW_API bool tw_date_is_tied(const tw_scheduler *scheduler);

/* The part of tw_next_wait that is real time, whatever the caller's clock does: the wait for a date
 * that is not tied, or TW_NEVER. */
TW_API tw_time tw_date_wait(const tw_scheduler *scheduler);

/* As tw_reset_at, but the timer keeps its place among timers with the same date. */
TW_API tw_status tw_correct_date(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date);

/* As tw_reset_at, for the next call of a series: if the round has reached that date, it comes in
 * this same round. The caller sees to it that the series moves forward. */
TW_API tw_status tw_continue_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date);

/* Moves a timer's next call `sooner` nanoseconds of its own time forward, at most to now; or back,
 * if that is negative. TW_INVALID if it would be past the limit for its kind. */
TW_API tw_status tw_shorten(tw_scheduler *scheduler, tw_time now, tw_id id, double sooner);

/* Starts the most lateness in tw_stats again from 0. */
TW_API void tw_forget_lateness(tw_scheduler *scheduler);

/* Replaces a timer of a group by a new one in the same slot, which is quicker than tw_add and
 * tw_cancel. The new one has a new id, and keeps the label. tw_can_renew must be true, the delay
 * not 0, and the options valid, with that group and no data. */
TW_API bool tw_can_renew(const tw_scheduler *scheduler, const tw_timer *timer);
TW_API tw_status tw_renew(tw_scheduler *scheduler, tw_time now, uint32_t slot, tw_time delay,
                          const tw_options *options, tw_id *id);

/* ---- Progress ---- */

/* Makes a one-shot keep its whole length, which each reset then renews: in nanoseconds, or for a
 * dated timer in microseconds. It takes no memory. */
TW_API void tw_keep_duration(tw_scheduler *scheduler, uint32_t slot, uint64_t duration);

typedef struct tw_progress {
  bool has_duration, has_end; /* the second is false while it is paused */
  uint64_t duration;
  tw_date date; /* its last call is at this date ... */
  double wait;  /* ... plus these nanoseconds of the clock */
} tw_progress;

/* For a pending timer. */
TW_API tw_progress tw_get_progress(const tw_scheduler *scheduler, tw_time now, uint32_t slot);

/* ---- Groups in the host's memory ----
 * The core holds no pointer to such a group while neither it nor a group inside it has a timer, so
 * the host may then simply drop it. A parent must outlast its inner groups. After tw_close, pass
 * none of them to the core. */

/* `memory` has tw_group_size() bytes, aligned for uint64_t, and becomes the group. */
TW_API size_t tw_group_size(void);
TW_API tw_status tw_group_init(tw_scheduler *scheduler, tw_group *parent, void *memory);

/* Two numbers that the host may keep in a group. They start as 0. */
TW_API uint8_t *tw_group_byte(tw_group *group);
TW_API uint32_t *tw_group_word(tw_group *group);

/* True if the group itself is paused. */
TW_API bool tw_group_is_paused(const tw_group *group);

/* Of two groups, the younger has the higher number, modulo 2^32. */
TW_API uint32_t tw_group_birth(const tw_group *group);

/* tw_group_elapsed in steps: the group's own time; moving a mark on to such a time, of which `rest`
 * nanoseconds are left over; and the mark that leaves that rest. */
TW_API tw_mark tw_group_time(const tw_group *group, tw_time now);
TW_API tw_time tw_mark_advance(tw_mark *mark, tw_mark time, double *rest);
TW_API tw_mark tw_mark_before(tw_mark time, double rest);

/* ---- Finding timers ---- */

/* Describes a timer. False if it has ended. */
TW_API bool tw_find(const tw_scheduler *scheduler, tw_id id, tw_timer *timer);

/* Describes the timer of `group` that is known to be in `slot`, without its data. */
TW_API void tw_timer_at(const tw_scheduler *scheduler, uint32_t slot, tw_group *group,
                        tw_timer *timer);

/* True if the timer in `slot` has a call to come. */
TW_API bool tw_is_pending(const tw_scheduler *scheduler, uint32_t slot);

/* Describes the first timer at or after `slot`. False if there is none. */
TW_API bool tw_scan(const tw_scheduler *scheduler, uint32_t slot, tw_timer *timer);

/* Describes the group's own timer that was added after `timer`, or the first if its id is 0. */
TW_API bool tw_next_member(const tw_scheduler *scheduler, const tw_group *group, tw_timer *timer);

/* A timer of a group can have a label, a hash of some key of the host's, until it ends. Labels are
 * not 0, and need not be unique. tw_set_label cannot fail after tw_reserve_label for that slot. */
TW_API bool tw_reserve_label(tw_scheduler *scheduler, uint32_t slot);
TW_API void tw_set_label(tw_scheduler *scheduler, uint32_t slot, uint32_t label);

/* False if none of the group's own timers has a label. */
TW_API bool tw_group_has_labels(const tw_group *group);

/* Describes the timer with this label that follows `timer`, or the first if its id is 0. */
TW_API bool tw_next_labelled(const tw_scheduler *scheduler, uint32_t label, tw_timer *timer);

/* ---- Cache hints ---- */

enum { TW_HINT_STRIDE = 16 };

/* Names an array of the host's with TW_HINT_STRIDE bytes for each slot of the page of `slot`. The
 * entries of timers that are about to be due are prefetched, and never read. 0 forgets all. */
TW_API void tw_hint_page(tw_scheduler *scheduler, uint32_t slot, uintptr_t address);

/* Starts loading a timer that the next call will be about. */
TW_API void tw_hint_timer(const tw_scheduler *scheduler, tw_id id);

/* ---- Saving a group's timers, and replaying an absence ---- */

/* What tw_info does not say of a pending timer, and a replay needs. */
typedef struct tw_image {
  tw_id id;
  tw_date date;    /* that it waits for; with TW_NO_DATE it counts down */
  int64_t left;    /* nanoseconds of its group's own time; negative if it is overdue ... */
  double fraction; /* ... plus this part of one */
  bool soon;       /* it was armed with no time left, and waits for the next round */
  bool paused;     /* by itself */
} tw_image;

/* Completes each image, whose id is that of a pending timer. Sorting `places` with tw_entry_order
 * then gives the order in which they would run: a place's `id` is the index of its image. */
TW_API void tw_capture(const tw_scheduler *scheduler, tw_time now, tw_image *images,
                       tw_entry *places, size_t count);
TW_API int tw_entry_order(const void *one, const void *other);

/* The state of a group as it was saved. */
typedef struct tw_absence {
  tw_time away;  /* for how long its timers have counted down since; at most TW_MAX_DELAY */
  tw_time phase; /* how far past a whole millisecond the clock was */
  tw_date date;  /* the date then */
  double speed;
  bool paused;
  const tw_image *images; /* in their order; each id is a timer of the group, added as `kept` */
  size_t count;
} tw_absence;

/* The date from which a replay of the whole time since the save makes a call, or TW_NO_DATE. */
TW_API tw_date tw_absence_first_call(const tw_absence *absence);

/* Arms the timers on a timeline of their own, in the past, and gives the group its speed and pause.
 * Until tw_replay_end, rounds do not see them, and groups around this one have no effect on them.
 * TW_INVALID if the group is in a replay already. */
TW_API tw_status tw_replay_begin(tw_scheduler *scheduler, tw_time now, tw_group *group,
                                 const tw_absence *absence);

/* A group, and the speed and pause that it has by itself. */
typedef struct tw_part {
  tw_group *group;
  double speed;
  bool paused;
} tw_part;

/* The same for a group and some of its inner groups, which then share one timeline. The first part
 * is the top one, and each other comes after its parent; they count as made in that order. Their
 * speeds and pauses replace the absence's, and `parts` is scratch memory afterwards. The groups
 * must last until the replay ends. In the calls below, any of them stands for the replay. */
TW_API tw_status tw_replay_begin_parts(tw_scheduler *scheduler, tw_time now,
                                       const tw_absence *absence, tw_part *parts, size_t count);

/* Adds a group to its parent's replay. TW_NONE if that is in none. */
TW_API tw_status tw_replay_adopt(tw_scheduler *scheduler, tw_group *group);

/* The top group of the replay that this one is in, or NULL. */
TW_API tw_group *tw_replay_top(const tw_scheduler *scheduler, const tw_group *group);

/* Gives the next call that fell due in the absence, as tw_next does, and moves the group's timers
 * to that moment. With a NULL `call` it only says whether there is one. No call may be in progress.
 */
TW_API tw_status tw_replay_next(tw_scheduler *scheduler, tw_group *group, tw_call *call);

/* While a replay is active, as it is at first, what is done to its groups and their timers counts
 * from the replay's moment. Otherwise it counts from the present, and a change of a group's speed
 * or pause reaches the replay's timers only at its end. */
TW_API void tw_replay_set_active(tw_scheduler *scheduler, tw_group *group, bool active);
TW_API bool tw_replay_is_active(const tw_scheduler *scheduler, const tw_group *group);

/* A group's speed and pause: at the replay's moment if it is in an active one. */
TW_API tw_part tw_group_state(const tw_scheduler *scheduler, tw_group *group);

/* The own time, since the save, of a group in a replay. With TW_NEVER as `now`, that is at the
 * replay's moment; otherwise it is in the present, if no further call changes it. */
TW_API tw_mark tw_replay_time(const tw_scheduler *scheduler, tw_time now, const tw_group *group);

/* The date of the replay's millisecond. */
TW_API tw_date tw_replay_date(const tw_scheduler *scheduler, const tw_group *group);

/* Brings the timers to the present. Calls not taken are overdue, in order. Never fails. */
TW_API void tw_replay_end(tw_scheduler *scheduler, tw_group *group);

#ifdef __cplusplus
}
#endif
#endif
