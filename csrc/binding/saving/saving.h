/* Saving and restoring: the steps that must be made in one piece, or that are hot. timer/saving/
 * has the rest: the stored format with its checks, and the walk over a group's keyed groups. */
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
 * and a save could keep that. `kind` is one of those in timer/saving/losses.lua; or NULL for a
 * removal. */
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

/* Makes a cooldown go by the time of its group's replay. */
TWL_INTERNAL void twl_adopt_cooldown(twl_cooldown *object);

/* ---- record.c: the fields of the record on top of the stack, with the names and units of
 * docs/format.md. Setting them may run out of memory, but runs no finalizer ---- */

/* A date is stored as seconds and microseconds, and a span as milliseconds and nanoseconds. These
 * give the names of the two fields. */
#define TWL_DATE(name) name, name "_us"
#define TWL_SPAN(name) name, name "_ns"

/* A span that is stored in whole nanoseconds has NULL in the place of its `fraction` of one. */
TWL_INTERNAL void twl_set_date_field(lua_State *L, const char *name, const char *fine,
                                     tw_date date);
TWL_INTERNAL void twl_set_span(lua_State *L, const twl_scheduler *scheduler, const char *name,
                               const char *fine, int64_t span, const double *fraction);

/* Each gives 0, or false, for a field that is absent. */
TWL_INTERNAL double twl_get_number(lua_State *L, const char *name);
TWL_INTERNAL bool twl_get_flag(lua_State *L, const char *name);
TWL_INTERNAL tw_date twl_get_date(lua_State *L, const char *name, const char *fine);
TWL_INTERNAL int64_t twl_get_span(lua_State *L, const twl_scheduler *scheduler, const char *name,
                                  const char *fine, double *fraction);

/* Sets a timer's `options`, its `key` and its `cron` entry, where it has them. */
TWL_INTERNAL void twl_set_extras(lua_State *L, int roots, const tw_timer *timer);

/* Pushes the lists with these names, which are fields of the table at `index`. */
TWL_INTERNAL void twl_push_lists(lua_State *L, int index, const char *const names[]);

/* The first pushes the record at a position of a list, from 0. The second pushes that record's
 * `object`, which must be of this class and scheduler. The third is both, but leaves only the
 * record on the stack. */
TWL_INTERNAL void twl_push_record(lua_State *L, int list, size_t position);
TWL_INTERNAL void *twl_push_object(lua_State *L, twl_shared class, const twl_scheduler *scheduler);
TWL_INTERNAL void *twl_push_listed(lua_State *L, int list, size_t position, twl_shared class,
                                   const twl_scheduler *scheduler);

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
  tw_time away;        /* or TW_NEVER */
  uint64_t most_calls; /* or TW_NEVER */
  tw_timing *timings;  /* in the order of firing */
  size_t count;        /* of the saved timers, with those that `migrate` has dropped */
  uint64_t failed;     /* callbacks */
  tw_date first_date;  /* of the replay */
  unsigned votes;      /* for the method in TWL_SUSPECT_FIELD */
} twl_restore;

/* The fields that it has after a job's. Its members are its groups and cooldowns. */
enum {
  TWL_TOP_FIELD = TWL_JOB_FIELDS + 1,
  TWL_TIMINGS_FIELD,
  TWL_MEMBERS_FIELD,
  TWL_SUSPECT_FIELD
};

TWL_INTERNAL int twl_restore_group(lua_State *L); /* the public call */

/* The restore that is first on the stack, which has not ended; or else raises. */
TWL_INTERNAL twl_restore *twl_check_restore(lua_State *L);

#endif
