/* Saving and restoring. timer/saving/ has the other half: the text and the arguments of the stored
 * format, and the walk over a group's keyed groups. The calls on timers, groups and cooldowns need
 * only the first three sections below. */
#ifndef TWL_SAVING_H
#define TWL_SAVING_H

#include "../../core/tickwheel_saving.h"
#include "../run/run.h"

/* ---- copying.c: the arguments at these stack indexes ---- */

/* True if a save can keep them, and none is a table. */
TWL_INTERNAL bool twl_needs_no_copy(lua_State *L, int first, int last);

/* Replaces the tables by copies, and returns 0. If a save cannot keep an argument, it returns its
 * position instead, and pushes what is wrong where. With `prunes`, it leaves that value out. */
TWL_INTERNAL int twl_copy_arguments(lua_State *L, int first, int last, bool prunes);

/* ---- keeping.c: what a saved group may hold ---- */

/* For a call that puts something in a group, which may be NULL: raises unless it may be changed,
 * and a save could keep that. `kind` is one of those in timer/saving/losses.lua. */
TWL_INTERNAL void twl_check_keeping(lua_State *L, twl_self self, const char *kind);

/* The same for a new timer, whose callback is taken and whose arguments are at these stack indexes.
 * In a saved group, the tables among them are replaced by copies. */
TWL_INTERNAL void twl_check_addition(lua_State *L, twl_self self, const twl_request *request,
                                     int first, int last);

/* ---- restoring.c: a group that is being restored ---- */

/* Raises if the group, which may be NULL, is being restored and `L` is not inside that restore. The
 * second is for the group of a timer. */
TWL_INTERNAL void twl_check_change(lua_State *L, twl_scheduler *scheduler, const tw_group *group);
TWL_INTERNAL void twl_check_timer_change(lua_State *L, twl_scheduler *scheduler, tw_id id);

/* The wall time from which a change to the group, which may be NULL, counts. */
TWL_INTERNAL tw_date twl_group_date(twl_scheduler *scheduler, const tw_group *group);

/* A cooldown's userdata. Its `full_at` counts from the mark, so it is always asked about time 0. */
typedef struct twl_cooldown {
  twl_scheduler *scheduler;
  tw_group *group; /* kept alive by TWL_LINK_FIELD, or NULL */
  tw_mark mark;
  tw_cooldown charges;
  tw_time
      made_period; /* what it was made with, which tells a restore whether the code has changed */
  uint32_t made_charges;
  bool is_restoring; /* the mark is in the time of its group's replay */
} twl_cooldown;

/* Brings a cooldown up to now. `fraction` is the part of a nanosecond that has also passed. */
TWL_INTERNAL tw_cooldown *twl_update_cooldown(twl_cooldown *object, tw_time now, double *fraction);

/* Takes the keyed group or cooldown on top of the stack into its group's restore, if any. */
TWL_INTERNAL void twl_join_restore(lua_State *L, twl_self self);

/* ---- The public calls, in save.c and restore.c ---- */

TWL_INTERNAL int twl_save_group(lua_State *L);
TWL_INTERNAL int twl_restore_group(lua_State *L);
TWL_INTERNAL int twl_list_failures(lua_State *L);

/* ---- record.c: the numbers and flags of the stored format ---- */

enum { TWL_OF_SAVE = 1, TWL_OF_TIMER = 2, TWL_OF_COOLDOWN = 4 };

enum { TWL_MOST_SAVED_TIMERS = 1000000 };

#define TWL_ABSENT (-1e18)
#define TWL_MOST_MS 3155760000000.0
#define TWL_LAST_SECOND 253402300799.0

/* Each field: its name, its kind, its limits, the value that stands for its absence, and the
 * records that have it. docs/format.md says what they mean. */
#define TWL_RECORD_FIELDS(X)                                                                       \
  X(at, WHOLE, 0, TWL_LAST_SECOND, TWL_ABSENT, TWL_OF_SAVE)                                        \
  X(at_us, WHOLE, 0, 999999, 0, TWL_OF_SAVE)                                                       \
  X(phase_ns, WHOLE, 0, 999999, TWL_ABSENT, TWL_OF_SAVE)                                           \
  X(ahead, WHOLE, 0, TWL_LAST_SECOND, 0, TWL_OF_SAVE)                                              \
  X(ahead_us, WHOLE, 0, 999999, 0, TWL_OF_SAVE)                                                    \
  X(order, WHOLE, 1, 1000000, TWL_ABSENT, TWL_OF_TIMER)                                            \
  X(added, WHOLE, 1, 1000000, TWL_ABSENT, TWL_OF_TIMER)                                            \
  X(date, WHOLE, 0, TWL_LAST_SECOND, TWL_ABSENT, TWL_OF_TIMER)                                     \
  X(date_us, WHOLE, 0, 999999, 0, TWL_OF_TIMER)                                                    \
  X(left, WHOLE, -TWL_MOST_MS, TWL_MOST_MS, TWL_ABSENT, TWL_OF_TIMER | TWL_OF_COOLDOWN)            \
  X(left_ns, FRACTION, 0, 1000000, 0, TWL_OF_TIMER | TWL_OF_COOLDOWN)                              \
  X(late, WHOLE, 0, TWL_MOST_MS, 0, TWL_OF_TIMER)                                                  \
  X(late_ns, WHOLE, 0, 999999, 0, TWL_OF_TIMER)                                                    \
  X(period, WHOLE, 1, TWL_MOST_MS, 0, TWL_OF_TIMER | TWL_OF_COOLDOWN)                              \
  X(period_ns, WHOLE, 0, 999999, 0, TWL_OF_TIMER | TWL_OF_COOLDOWN)                                \
  X(times, WHOLE, 1, UINT32_MAX, 0, TWL_OF_TIMER)                                                  \
  X(charges, WHOLE, 1, UINT32_MAX, 0, TWL_OF_COOLDOWN)                                             \
  X(made_period, WHOLE, 1, TWL_MOST_MS, 0, TWL_OF_COOLDOWN)                                        \
  X(made_period_ns, WHOLE, 0, 999999, 0, TWL_OF_COOLDOWN)                                          \
  X(made_charges, WHOLE, 1, UINT32_MAX, 0, TWL_OF_COOLDOWN)                                        \
  X(duration, WHOLE, 0, TWL_MOST_MS, TWL_ABSENT, TWL_OF_TIMER)                                     \
  X(duration_ns, WHOLE, 0, 999999, 0, TWL_OF_TIMER)                                                \
  X(duration_us, WHOLE, 0, 999999, 0, TWL_OF_TIMER)                                                \
  X(catchup, FLAG, 0, 1, 0, TWL_OF_TIMER)                                                          \
  X(paused, FLAG, 0, 1, 0, TWL_OF_TIMER)                                                           \
  X(soon, FLAG, 0, 1, 0, TWL_OF_TIMER)

/* A saved timer, a saved cooldown, or the head of a save. In Lua it is a table with the same names.
 * There a timer also has `method`, `name`, `key`, its `cron` entry, and its `arguments` as
 * { count, ... }. */
typedef struct twl_record {
#define TWL_RECORD_MEMBER(name, ...) double name;
  TWL_RECORD_FIELDS(TWL_RECORD_MEMBER)
} twl_record;

TWL_INTERNAL twl_record twl_empty_record(void);

/* Pushes a new table with the fields that are not absent, and with room for `more`. */
TWL_INTERNAL void twl_push_record(lua_State *L, const twl_record *record, int more);

/* Reads the fields of that kind of record from the table on top of the stack. Returns NULL, or what
 * is wrong. */
TWL_INTERNAL const char *twl_read_record(lua_State *L, unsigned kind, twl_record *record);

/* A date is stored as seconds and microseconds, and a span as milliseconds and nanoseconds. A span
 * that is stored in whole nanoseconds has TWL_ABSENT, or NULL, in the place of its fraction. */
TWL_INTERNAL void twl_split_date(tw_date date, double *whole, double *millionths);
TWL_INTERNAL tw_date twl_join_date(double whole, double millionths);
TWL_INTERNAL void twl_split_span(const twl_scheduler *scheduler, int64_t span, double fraction,
                                 double *whole, double *millionths);
TWL_INTERNAL int64_t twl_join_span(const twl_scheduler *scheduler, double whole, double millionths,
                                   double *fraction);

/* ---- A restore, which fill.c begins and restore.c runs ---- */

typedef enum twl_restore_state {
  TWL_FILLING,
  TWL_REPLAYING,
  TWL_CAUGHT_UP,
  TWL_RAN_AWAY
} twl_restore_state;

typedef struct twl_restore {
  twl_job job;
  twl_restore_state state;
  bool succeeds; /* it is ending, and will return */
  tw_group *group;
  tw_time away;              /* or TW_NEVER */
  uint64_t most_calls;       /* or TW_NEVER */
  tw_timing *timings;        /* in the order of firing */
  size_t count;              /* of the saved timers, with those that `migrate` has dropped */
  uint64_t failed;           /* callbacks */
  tw_date first_date;        /* of the replay */
  unsigned votes;            /* for the method in TWL_SUSPECT_FIELD */
  struct twl_restore *outer; /* the restore whose callback, on the same thread, began this one */
} twl_restore;

/* The fields that it has after a job's. Its members are its groups and cooldowns. */
enum {
  TWL_OUTER_FIELD = TWL_JOB_FIELDS + 1,
  TWL_TOP_FIELD,
  TWL_TIMINGS_FIELD,
  TWL_MEMBERS_FIELD,
  TWL_SUSPECT_FIELD
};

/* The restore that is first on the stack, which has not ended; or else raises. */
TWL_INTERNAL twl_restore *twl_check_restore(lua_State *L);

/* Makes `L` the thread of that restore's callbacks; and undoes that, which cannot fail. */
TWL_INTERNAL void twl_enter_restore(lua_State *L, twl_restore *restore);
TWL_INTERNAL void twl_leave_restore(lua_State *L, twl_restore *restore);

#endif
