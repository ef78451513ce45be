/* The kinds of timer, and how timers are added and ended. A timer calls a function or a method. It
 * may also be a cron, which first moves itself to its next occurrence; or it may be a task's. */
#ifndef TWL_KINDS_H
#define TWL_KINDS_H

#include "../calls/calls.h"

/* ---- callbacks.c: functions and methods ---- */

/* A timer whose arguments have been checked. */
typedef struct twl_request {
  tw_time delay;            /* with a date: the microseconds until then */
  tw_date date;             /* or TW_NO_DATE */
  twl_key key;              /* its index is 0 if there is none */
  twl_fingerprint callback; /* with no address, it is not kept among the common ones */
  twl_values values;
  tw_options options;
} twl_request;

/* Takes a callable value, or in a group a method's name. May run Lua code, and leaves values on the
 * stack. */
TWL_INTERNAL void twl_take_callback(lua_State *L, twl_self self, twl_request *request, int index);

/* Pushes the function and the arguments of a due timer whose frame is open, and returns how many
 * values that is; or 0 if there is no call to make. An error is the callback's. */
TWL_INTERNAL int twl_push_callback_call(lua_State *L, twl_call *call);

/* ---- closing.c: tasks that have ended ---- */

typedef enum twl_task_state {
  TWL_TASK_NEW,
  TWL_TASK_RUNNING, /* or blocked */
  TWL_TASK_ASLEEP,
  TWL_TASK_WOKEN,
  TWL_TASK_ENDED
} twl_task_state;

typedef struct twl_task {
  twl_scheduler *scheduler;
  lua_State *thread; /* kept alive by TWL_TASK_THREAD, until the task is closed */
  tw_id id;
  tw_time delay; /* of its sleep, or TW_NEVER if only `wake` ends that */
  twl_task_state state;
  tw_time started;   /* the real time at which its step began */
  int object, level; /* while it runs, its userdata is at this index and level of its resumer */
} twl_task;

/* A task's fields. */
enum { TWL_TASK_THREAD = 2, TWL_TASK_WOKEN_VALUES, TWL_TASK_GROUP, TWL_NEXT_TO_CLOSE };

/* Closes the variables of the ended task at `object`. True if that pushed an error. */
TWL_INTERNAL bool twl_close_task(lua_State *L, int object);

/* Pushes the identity for a report about a task whose group, or nil, is at that index. */
TWL_INTERNAL void twl_push_task_identity(lua_State *L, int group);

/* A Lua function: takes a task, its group, and an error from closing it. */
TWL_INTERNAL int twl_report_closing(lua_State *L);

/* The first is for a task's timer that has been cancelled, and runs no Lua code. The second closes
 * those tasks, once every timer of the cancel or clear is gone. */
TWL_INTERNAL void twl_task_cancelled(lua_State *L, twl_self self, const tw_timer *timer);
TWL_INTERNAL void twl_close_cancelled_tasks(lua_State *L, twl_state *state);

/* ---- ending.c ---- */

/* True if it prevented a call. May close a task. */
TWL_INTERNAL bool twl_cancel(lua_State *L, twl_self self, tw_id id);
TWL_INTERNAL bool twl_cancel_at(lua_State *L, twl_self self, uint32_t slot);

/* The public call, which has that inlined. */
TWL_INTERNAL int twl_cancel_by_id(lua_State *L);
TWL_INTERNAL int twl_cancel_by_key(lua_State *L);

/* Cancels the timers of a group or scheduler; then, if `closing`, closes that. Returns how many. */
TWL_INTERNAL size_t twl_clear(lua_State *L, twl_self self, bool closing);

/* ---- adding.c ---- */

/* Takes the values from `first` to `last` as the request's arguments. May push a value. */
TWL_INTERNAL void twl_take_arguments(lua_State *L, twl_request *request, int first, int last);
TWL_INTERNAL void twl_take_key(lua_State *L, twl_request *request, int index);

/* Adds the timer, and cancels the one that had its key. Leaves values on the stack. */
TWL_INTERNAL tw_id twl_insert(lua_State *L, twl_self self, const twl_request *request);

/* The same inlined, to end a Lua call that adds a countdown: it also tells the hook, and returns
 * the id. */
TWL_INTERNAL int twl_return_inserted(lua_State *L, twl_self self, const twl_request *request);

/* ---- tasks.c ---- */

/* Makes the call of a task's timer, as twl_push_callback_call does. */
TWL_INTERNAL int twl_call_task(lua_State *L, twl_call *call);

/* The public calls, and the function that the state keeps as TWL_WOKEN_RESULTS. */
TWL_INTERNAL int twl_spawn(lua_State *L);
TWL_INTERNAL int twl_sleep(lua_State *L);
TWL_INTERNAL int twl_running_task(lua_State *L);
TWL_INTERNAL int twl_woken_results(lua_State *L);

/* ---- crons.c ---- */

/* Makes the call of a cron timer, as twl_push_callback_call does. */
TWL_INTERNAL int twl_call_cron(lua_State *L, twl_call *call);

/* Makes a request that of a cron timer, whose entry is at `index`. */
TWL_INTERNAL void twl_take_cron_entry(twl_request *request, int index);

/* Makes it a cron timer with the rule at `index`, counting from `now`. False if that rule has
 * ended; the timer that had its key then goes all the same. Leaves values on the stack. */
TWL_INTERNAL bool twl_take_rule(lua_State *L, twl_self self, twl_request *request, int index,
                                tw_date now);

/* Notes that `shorten` has moved a cron from `date`. Never allocates. */
TWL_INTERNAL void twl_note_cron_moved(lua_State *L, twl_self self, const tw_timer *timer,
                                      tw_date date);

/* Lets cron timers plan again after a step of the date, until real time `end`. With `afresh` they
 * forget which occurrences have run. Calls Lua. */
TWL_INTERNAL void twl_follow_step(lua_State *L, twl_self self, tw_time end, bool afresh);

#endif
