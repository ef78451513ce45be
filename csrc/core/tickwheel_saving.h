/* Saving a group's timers, and restoring them. Like tickwheel_host.h, this is for a binding.
 *
 * A restore "replays" the absence: the restored groups get a timeline of their own, which starts at
 * the save and is stepped up to the present. Until the replay ends, that is their only time. Every
 * call on them counts from the replay's moment, and the groups around them have no effect. */
#ifndef TICKWHEEL_SAVING_H
#define TICKWHEEL_SAVING_H

#include "tickwheel_host.h"

/* When a save is made. */
typedef struct tw_moment {
  tw_date date;
  tw_time phase; /* how far the clock was past a whole millisecond */
} tw_moment;

/* What a save needs of a pending timer, beyond tw_info. */
typedef struct tw_timing {
  tw_id id;
  tw_date date;    /* that it waits for; with TW_NO_DATE it counts down */
  int64_t left;    /* nanoseconds of its group's own time; negative if it is overdue ... */
  double fraction; /* ... plus this part of one */
  tw_time late;    /* how long ago it fell due, on the clock; 0 if that follows from `left` */
  uint64_t order;  /* among the saved timers, from 0: the order in which they would fire */
  uint64_t added;  /* the same, for the order in which the dated ones were added */
  tw_date due;     /* from when a restore would fire it, or TW_NO_DATE */
  bool soon;       /* it was started with no time left */
  bool paused;     /* by itself */
} tw_timing;

/* The group's present, which in a replay is the replay's moment. */
TW_INTERNAL tw_moment tw_group_moment(const tw_scheduler *scheduler, tw_time now,
                                      const tw_group *group);

/* Fills in each timing, whose id is that of a pending timer inside `top`. `scratch` has room for
 * `count` entries. */
TW_INTERNAL void tw_save_timings(const tw_scheduler *scheduler, tw_time now, const tw_group *top,
                                 tw_timing *timings, tw_entry *scratch, size_t count);

/* A save to restore. The first group is the top one, and each other comes after its parent. */
typedef struct tw_absence {
  tw_time phase; /* of the save's moment */
  tw_time away;  /* for how long the timers have counted down since; at most TW_MAX_DELAY */
  tw_group_state *groups; /* is scratch memory afterwards */
  size_t group_count;
  /* By `order`. Each id is a timer of those groups, added as `kept`; or 0 for a gap. */
  const tw_timing *timings;
  size_t count;
} tw_absence;

/* Starts the timers in the past, and gives the groups their speeds and pauses. TW_INVALID if one of
 * the groups is in a replay already. The groups must last until the replay ends. In the calls
 * below, any of them stands for the replay. */
TW_INTERNAL tw_status tw_replay_begin(tw_scheduler *scheduler, tw_time now,
                                      const tw_absence *absence);

/* Adds a group to its parent's replay. Timers that it has already stay in the present, until each
 * is adopted too. Such a timer keeps its time left, or its date. */
TW_INTERNAL tw_status tw_replay_adopt(tw_scheduler *scheduler, tw_group *group);
TW_INTERNAL tw_status tw_replay_adopt_timer(tw_scheduler *scheduler, tw_time now, tw_id id);

/* The top group of the replay that this one is in, or NULL. The first is quicker, but stays true
 * after tw_close. */
TW_INTERNAL bool tw_group_is_replaying(const tw_group *group);
TW_INTERNAL tw_group *tw_replay_top(const tw_scheduler *scheduler, const tw_group *group);

/* Gives the next call that fell due in the absence, as tw_next does, and moves the replay to that
 * moment. With a NULL `call` it only says whether there is one. No call may be in progress. */
TW_INTERNAL tw_status tw_replay_next(tw_scheduler *scheduler, tw_group *group, tw_call *call);

/* What tw_time_apart would be if the replay ended at `now`. */
TW_INTERNAL tw_mark tw_replay_final_time(const tw_scheduler *scheduler, tw_time now,
                                         const tw_group *group);

/* Brings the timers to the present, as if the replay had taken no time. Calls that were not taken
 * are overdue, in order. Never fails. */
TW_INTERNAL void tw_replay_end(tw_scheduler *scheduler, tw_time now, tw_group *group);

#endif
