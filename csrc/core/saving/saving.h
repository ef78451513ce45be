/* What the files of this folder share. tickwheel_saving.h says what a replay is. */
#ifndef TW_SAVING_H
#define TW_SAVING_H

#include "../tickwheel_saving.h"
#include "../timers/timers.h"

typedef struct tw_replay {
  tw_timeline timeline;
  struct tw_replay_member *members; /* the first is the top group */
  tw_time now;                      /* where its timers stand */
  tw_time present;                  /* where it ends, which is ... */
  tw_time began;                    /* ... this time on the scheduler's timeline */
  /* The group that was around the top one at `began`, and its own time then. It may be gone. */
  const tw_group *outer;
  uint32_t outer_birth;
  tw_exact outer_time;
  bool has_begun_round;
} tw_replay;

/* A group in a replay. */
typedef struct tw_replay_member {
  tw_group *group;
  tw_replay *replay;
  struct tw_replay_member *next;      /* in the replay */
  struct tw_replay_member *collision; /* in the scheduler's table */
  tw_exact offset;                    /* as a group's, for its own time in the replay */
} tw_replay_member;

/* Every member of a scheduler's replays, by the address of its group. */
typedef struct tw_members {
  size_t count, size;
  tw_replay_member *buckets[];
} tw_members;

/* A countdown's time left. A deadline is rounded down, so one that has come may still have a part
 * of a nanosecond left. Started again with that, it would wait for the next millisecond. */
static inline tw_exact tw_left_to_keep(const tw_scheduler *scheduler, const tw_timer_clock *clock,
                                       uint32_t slot) {
  const tw_node *node = tw_pool_node(&scheduler->pool, slot);
  tw_exact left = tw_time_left(scheduler, clock, slot);
  bool has_come = node->state == TW_QUEUED && node->deadline <= clock->now;
  return has_come && left.high > 0 ? (tw_exact){0, 0} : left;
}

/* ---- members.c ---- */

/* NULL if the group, which may be NULL, is in no replay. */
TW_INTERNAL tw_replay_member *tw_member_of(const tw_scheduler *scheduler, const tw_group *group);

/* Adds a group to a replay. Its own time there is 0 at the replay's moment. */
TW_INTERNAL tw_status tw_add_member(tw_scheduler *scheduler, tw_replay *replay, tw_group *group);

/* Frees the members. Their groups are left alone, since they may be gone. */
TW_INTERNAL void tw_free_members(tw_scheduler *scheduler, tw_replay *replay);

/* The member's own time that has passed while the replay was running, up to `now`. */
TW_INTERNAL tw_exact tw_time_since_began(const tw_scheduler *scheduler, tw_time now,
                                         const tw_group *group);

#endif
