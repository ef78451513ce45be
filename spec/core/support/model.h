/* What a scheduler must do, in the plainest way: a list of timers, kept sorted by due time.
 * Each function does one thing to both the model and a real scheduler, and aborts if they differ.
 * If the real one runs out of memory, the model does nothing. */
#ifndef MODEL_H
#define MODEL_H

#include "ledger.h"
#include "tickwheel.h"

enum { MODEL_TIMERS = 700, MODEL_GROUPS = 6 };

/* The groups are two trees, numbered in the order of a walk: 0 (1 (2), 3) and 4 (5). */
typedef struct model_group {
  tw_group *real;
  struct model_group *parent;
  bool paused;
} model_group;

typedef struct model_timer {
  tw_id id; /* stays after the timer has ended, as a stale id to try */
  bool alive, pending, at_once, paused, held;
  bool busy, parked; /* its call is unfinished; and it has come due again */
  bool dated;
  tw_date date;   /* that it waits for, or TW_NO_DATE */
  uint64_t armed; /* a serial number */
  tw_time armed_at;
  tw_time deadline; /* while held, the time left */
  tw_time owed;     /* while held: how overdue a catchup timer with several calls to make was */
  uint64_t birth;
  model_group *group;
  tw_options options;
} model_timer;

typedef struct model_list {
  model_timer *timers[MODEL_TIMERS];
  size_t length;
} model_list;

typedef struct model {
  tw_scheduler *real;
  ledger accounts;
  tw_time now, round;
  model_timer timers[MODEL_TIMERS];
  model_group groups[MODEL_GROUPS];
  model_list queue, joining, dates;
  tw_date date, overdue, reached; /* the date is tied, and was `date` at `since` */
  tw_time since;
  uint64_t armings, round_armings;
  model_timer *running;
  bool inexact; /* a timer has left the queue early, so tw_next_due may be too soon */
  uint64_t births, calls, missed;
  tw_time max_late;
} model;

void model_open(model *world, tw_config config);
void model_close(model *world);

void model_add(model *world, model_timer *timer, tw_time delay, tw_options options);
void model_reset(model *world, model_timer *timer, tw_time delay, tw_options change);
void model_add_at(model *world, model_timer *timer, tw_date date, tw_options options);
void model_reset_at(model *world, model_timer *timer, tw_date date);
void model_set_date(model *world, tw_date date);
tw_date model_date(const model *world, tw_time now);
void model_cancel(model *world, model_timer *timer);
void model_set_paused(model *world, model_timer *timer, bool paused);
void model_set_group_paused(model *world, model_group *group, bool paused);

/* `group` is NULL for all timers. */
void model_clear(model *world, const model_group *group);

/* Each returns false if the round cannot go on. */
bool model_begin(model *world);
bool model_next(model *world);
void model_finish(model *world);
void model_suspend(model *world);
void model_complete(model *world, model_timer *timer);

/* Compares all that can be asked about one timer, and about the scheduler. */
void model_compare(const model *world, const model_timer *timer);

#endif
