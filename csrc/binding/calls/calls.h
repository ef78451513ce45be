/* Calls into the game's code: which one is in progress, where it may block, what becomes of its
 * errors, and the hook that wakes the host. */
#ifndef TWL_CALLS_H
#define TWL_CALLS_H

#include "../store/store.h"

typedef enum twl_call_state {
  TWL_NO_CALL,
  TWL_IN_CALLBACK, /* an error now is the callback's */
  TWL_RETURNED,    /* the callback is over, and the call has yet to be ended */
  TWL_FAILED,      /* the same, and its error has yet to be reported */
  TWL_IN_HANDLER,
} twl_call_state;

/* What is unusual about a call. */
enum {
  TWL_SUSPENDED = 1 << 0,  /* the core may hand out other calls meanwhile */
  TWL_REMEMBERED = 1 << 1, /* its timer is gone, and its identity is in TWL_KEPT_LIST */
  TWL_DESCRIBED = 1 << 2,  /* its identity is in its job's fields */
  TWL_HAS_DUE_DATE = 1 << 3,
  TWL_PROFILED = 1 << 4,
  TWL_MISSED_SOME = 1 << 6, /* it is a cron's one call for several occurrences */
  TWL_ESCAPES = 1 << 5,     /* the handler has raised the shared TWL_ESCAPING */
};

/* The calls of one job, of which one at a time is in progress. */
typedef struct twl_call {
  tw_call due;
  twl_scheduler *scheduler;
  lua_State *thread; /* where the callback runs */
  twl_call_state state;
  unsigned marks;
  uint32_t changes; /* the scheduler's, when the call began */
  bool may_block;
  uint8_t remembered;       /* with that mark: how many values are kept */
  uint8_t described;        /* the same */
  const twl_common *common; /* the scheduler's, when its frame got the page of those */
  uint64_t count;           /* of the calls that were started */
  bool has_moved_cron; /* a cron has gone on to the last occurrence that it missed, with no call */
  tw_time round;       /* the clock's millisecond when the call was handed out */
  tw_date due_date;
  tw_date first_missed; /* with TWL_MISSED_SOME */
  tw_date last_date;    /* the latest that its calls can reach; 0 for that of the round */
  tw_time started;      /* real time */
  tw_time timed_from;   /* the same plus the time spent blocked; TW_NEVER if that is not known */
} twl_call;

/* A job is work that a coroutine of the host's may wait in, such as a run or a step of a task.
 * It is a userdata, which that coroutine closes or drops if it is killed. Its steps find it first
 * on the stack. */
typedef struct twl_job_steps {
  /* Takes the host's answer to a block, as core.go_on does. */
  lua_CFunction go_on;
  /* Ends the call in progress, and undoes what the job holds. */
  lua_CFunction abandon;
} twl_job_steps;

typedef struct twl_job {
  twl_call call;
  const twl_job_steps *steps; /* NULL once it has ended */
  struct twl_job *outer; /* of a restore: the one whose callback, on the same thread, began it */
} twl_job;

/* The positions of what is kept for a call: its timer's identity, a method, the stored arguments,
 * and the function that the profile times. */
enum { TWL_KEPT_TIMED = TWL_IDENTITY + 1 + TWL_ARGUMENT_COUNT, TWL_KEPT_COUNT };

enum {
  TWL_THREAD_FIELD = 2, /* the thread of its call; for a task's step, the task */
  TWL_ERROR_FIELD,
  TWL_TRACEBACK_FIELD,
  TWL_OUTER_FIELD,
  TWL_KEPT_FIELD,
  TWL_GROUP_FIELD = TWL_KEPT_FIELD + TWL_IDENTITY - 1,
  TWL_JOB_FIELDS = TWL_KEPT_FIELD + TWL_KEPT_COUNT - 1
};

/* ---- current.c: which of the module's calls the asking code is inside ---- */

/* A stretch of the game's code that a C function of the module's is running. */
typedef struct twl_scope {
  struct twl_scope *older;
  lua_State *thread;
  lua_State *resumer;    /* the thread of that C function, which may be the same */
  twl_call *call;        /* or NULL */
  struct twl_task *task; /* or NULL */
  bool is_run;           /* of a trigger or an advance */
} twl_scope;

TWL_INTERNAL void twl_enter_scope(twl_state *state, twl_scope *scope);
TWL_INTERNAL void twl_leave_scope(twl_state *state, const twl_scope *scope);

/* The innermost scope that `L` is inside, among `newest` and those before it; or NULL. */
TWL_INTERNAL twl_scope *twl_scope_around(twl_scope *newest, lua_State *L);

/* The first thread among the upvalues of the function on top of the stack, or NULL. */
TWL_INTERNAL lua_State *twl_thread_in_upvalues(lua_State *L);

/* The thread that this one is resuming, or NULL. */
TWL_INTERNAL lua_State *twl_thread_resumed_by(lua_State *thread);

/* How many resumes lead from `outer` to `inner`; -1 if `outer` is not resuming it. */
TWL_INTERNAL int twl_resumes_between(lua_State *outer, const lua_State *inner);

/* The call of the innermost trigger or advance of this scheduler that `L` is inside, or NULL. */
TWL_INTERNAL twl_call *twl_run_around(lua_State *L, twl_scheduler *scheduler);

/* The wall time at which the call was due. */
TWL_INTERNAL tw_date twl_due_date(twl_call *call);

/* ---- restores.c: the restores that are in progress ---- */

/* As twl_run_around, or the call of the restore that `L` is inside. */
TWL_INTERNAL twl_call *twl_current_call(lua_State *L, twl_scheduler *scheduler);

/* Pops a restore's job, to list it under an address; pushes the one that is listed, or nil. */
TWL_INTERNAL void twl_list_job(lua_State *L, const twl_state *state, void *address);
TWL_INTERNAL twl_job *twl_push_listed_job(lua_State *L, const twl_state *state, void *address);

/* For the restore that is first on the stack: makes `L` the thread of its callbacks; and undoes
 * that, which cannot fail. */
TWL_INTERNAL void twl_enter_restore(lua_State *L, twl_job *restore);
TWL_INTERNAL void twl_leave_restore(lua_State *L, twl_job *restore);

/* ---- identity.c: what is known of a call's timer, which may end before the call does. `job` is
 * the stack index of the call's job, or 0 ---- */

/* The first comes before a run, and may run finalizers. The others pop and push one kept value. */
TWL_INTERNAL void twl_prepare_keeping(lua_State *L, int roots);
TWL_INTERNAL void twl_keep(lua_State *L, int roots, int job, int position);
TWL_INTERNAL void twl_push_kept(lua_State *L, int roots, int job, int position);

/* For a timer that has ended: if its call is executing, keeps what is needed until that is over. */
TWL_INTERNAL void twl_remember_running(lua_State *L, twl_self self, const tw_timer *ended);
TWL_INTERNAL void twl_forget_running(lua_State *L, int roots, const twl_call *call);

/* Keeps the same in a job, for its call that may block. */
TWL_INTERNAL void twl_describe_job(lua_State *L, int roots, int job);

/* Pushes the identity. For a method in a saved group that has arguments or options, it then pushes
 * that method and its stored arguments. Returns how many values that is. */
TWL_INTERNAL int twl_push_call(lua_State *L, int roots, const twl_call *call, int job);

/* Turns the name or callback at `index` into text: a callback becomes its "file:line". */
TWL_INTERNAL void twl_name_to_text(lua_State *L, int index);

/* ---- threads.c: running the game's code where it may or may not block ---- */

/* True if a host has the scheduler, and this C function may end with twl_delegate. */
TWL_INTERNAL bool twl_may_block(lua_State *L, const twl_scheduler *scheduler);

/* Returns what the Lua function below the `count` values on top returns when it is given them. */
TWL_INTERNAL int twl_delegate(lua_State *L, int count);

/* As lua_resume, with `count` values on the thread; `count` is then how many it has yielded. */
TWL_INTERNAL int twl_resume(lua_State *L, twl_state *state, lua_State *thread, int *count,
                            bool may_block);

/* Pushes the error that a thread has failed with, and leaves it there for closing. */
TWL_INTERNAL void twl_copy_error(lua_State *thread, lua_State *L);

/* Returns the job on top of the stack, and the `count` values that a thread has yielded. */
TWL_INTERNAL int twl_return_blocked(lua_State *L, lua_State *thread, int count);

/* Closes the variables of a thread that is not running. True if it pushed an error. */
TWL_INTERNAL bool twl_close_thread(lua_State *L, twl_state *state, lua_State *thread);

/* ---- jobs.c ---- */

/* Pushes a job of `size` bytes, all zero past its twl_job, with `more` fields than others have. */
TWL_INTERNAL void *twl_push_job(lua_State *L, twl_self self, size_t size, int more);

/* Pushes a field of the job that is first on the stack, and clears it. */
TWL_INTERNAL void twl_take_field(lua_State *L, int field);

/* The `__close` and `__gc` of jobs. */
TWL_INTERNAL int twl_close_job(lua_State *L);

/* ---- traceback.c ---- */

/* Pushes a thread's traceback, from the level `first` on. The middle of a long one is left out. */
TWL_INTERNAL void twl_push_traceback(lua_State *L, lua_State *thread, int first);

/* ---- errors.c: from an error in the game's code to the scheduler's handler ---- */

/* TWL_CATCHER is the message handler. It leaves the error as it is, and keeps the traceback. */
TWL_INTERNAL void twl_define_catcher(lua_State *L, twl_state *state);
TWL_INTERNAL void twl_take_traceback(lua_State *L, const twl_state *state);

/* Pushes the traceback of a thread whose error is on top of `L`, or nil. Never raises. */
TWL_INTERNAL void twl_trace_thread(lua_State *L, twl_state *state, lua_State *thread);

/* Pushes the scheduler's handler. True if it is the default one. */
TWL_INTERNAL bool twl_push_handler(lua_State *L, twl_self self);

/* Given an error, its traceback and a timer's identity, pushes the handler and its arguments, and
 * returns how many values that is. Raises a Ctrl-C instead. */
TWL_INTERNAL int twl_push_report(lua_State *L, twl_self self, tw_id id);

/* Makes such a call, and raises what the handler raises. Under a host it is left to a coroutine.
 * The second takes no identity, and counts the error. */
TWL_INTERNAL void twl_report(lua_State *L, twl_self self, tw_id id);
TWL_INTERNAL void twl_report_nameless(lua_State *L, twl_self self, tw_id id);

/* ---- wakeup.c: how long a host may sleep, and telling it when that no longer holds ---- */

/* Real time that a loop may sleep; TW_NEVER if no timer is counting down. */
TWL_INTERNAL tw_time twl_next_wait(twl_scheduler *scheduler);

/* Notes that the host sets its alarm by what is due now. */
TWL_INTERNAL void twl_note_alarm(twl_scheduler *scheduler);

/* Notes that the host has no alarm, so that any timer is due before it. */
TWL_INTERNAL void twl_forget_alarm(twl_scheduler *scheduler);

/* Calls the `on_earlier` hook if a timer is now due before the host's alarm. The roots are pushed
 * if `self` lacks them. */
TWL_INTERNAL void twl_check_alarm(lua_State *L, twl_self self);

/* The same, to end a call that may have changed timers. It returns as twl_return_status does. */
TWL_INTERNAL int twl_return_change(lua_State *L, twl_self self, tw_status status);

/* The same but cheaper, when all that changed is one timer, due no sooner than `deadline`. */
TWL_INTERNAL void twl_timer_started(lua_State *L, twl_self self, tw_time deadline);

/* The same after a change of the clock, which makes any wait that was given wrong. */
TWL_INTERNAL void twl_clock_moved(lua_State *L, twl_self self);

#endif
