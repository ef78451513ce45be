/* Making the calls that are due. A run (a trigger or an advance) takes them from the scheduler's
 * rounds, and starts and ends each by the same steps. */
#ifndef TWL_RUN_H
#define TWL_RUN_H

#include "../kinds/kinds.h"

/* ---- profile.c. Each is given the frame of a call ---- */

/* A method's function is known only once it has been looked up. The second pops that. */
TWL_INTERNAL void twl_start_timing(lua_State *L, twl_call *call);
TWL_INTERNAL void twl_keep_timed(lua_State *L);

/* Adds the call to the profile, if it was timed. `job` is the stack index of its job, or 0. */
TWL_INTERNAL void twl_profile_call(lua_State *L, twl_call *call, int job);

/* ---- call.c: the steps of one call. `job` is the stack index of its job, or 0 ---- */

/* Starts the call that the core has just handed out, on a frame that is not open yet. Pushes its
 * function and arguments, and returns how many values that is; or makes it, and returns 0. */
TWL_INTERNAL int twl_start_call(lua_State *L, twl_call *call);

/* Lets the core hand out other calls before this one ends. */
TWL_INTERNAL void twl_suspend_call(twl_call *call);

/* True if the error on top is the running callback's. The call has then failed, and is counted. */
TWL_INTERNAL bool twl_fail_call(lua_State *L, twl_call *call);

/* For a call that has failed, whose error and traceback are on top of its frame. Keeps the failure
 * if its group is saved, and pushes the identity that its report needs. */
TWL_INTERNAL void twl_prepare_report(lua_State *L, twl_call *call, int job);

/* The first never raises. The second is given the call's frame, and also adds it to the profile. */
TWL_INTERNAL void twl_end_call(lua_State *L, int roots, twl_call *call);
TWL_INTERNAL void twl_finish_call(lua_State *L, twl_call *call, int job);

/* Takes the next due call and returns as twl_start_call does; or -1 if there is none. */
typedef int twl_call_starter(lua_State *L, twl_job *job);

/* One turn of a loop in Lua, for the job that is first on the stack. It ends the call before, and
 * returns the next function to call with its arguments; or nothing. After a failure, that function
 * is the error handler. */
TWL_INTERNAL int twl_return_next_call(lua_State *L, twl_call_starter *start_next);

/* ---- run.c ---- */

typedef enum twl_run_state {
  TWL_RUN_NEW,
  TWL_RUN_IN_ROUND, /* which may have more calls to give */
  TWL_RUN_BETWEEN_ROUNDS,
  TWL_RUN_OVER /* it takes no more calls */
} twl_run_state;

/* Only an advance moves the clock, and has several rounds. The third is for a host's alarm. */
typedef enum twl_run_kind { TWL_TRIGGER, TWL_ADVANCE, TWL_ALARM } twl_run_kind;

typedef struct twl_run {
  twl_job job;
  twl_run_kind kind;
  twl_run_state state;
  tw_time left;        /* still to advance */
  uint64_t most_calls; /* or TW_NEVER */
  tw_time real_end;    /* of the budget, or TW_NEVER */
} twl_run;

TWL_INTERNAL twl_run twl_new_run(twl_scheduler *scheduler, twl_run_kind kind);

/* Begins a trigger's round, if that needs no Lua. True if it then has nothing to do. */
TWL_INTERNAL bool twl_begins_idle(twl_run *run);

TWL_INTERNAL twl_call_starter twl_start_next_due;

/* A run executes between these two. It leaves when a call blocks, and at its end. */
TWL_INTERNAL void twl_enter_run(twl_run *run, twl_scope *scope);
TWL_INTERNAL void twl_leave_run(twl_run *run, const twl_scope *scope);

/* Undoes what the run holds: its call, a frozen clock, the remaining timers. Never raises. */
TWL_INTERNAL void twl_end_run(lua_State *L, int roots, twl_run *run);

/* The function that the state keeps as TWL_CALL_LOOP. */
TWL_INTERNAL int twl_call_loop(lua_State *L);

/* Makes all the calls on this coroutine, where none may block. Raises what the handler raises. */
TWL_INTERNAL void twl_run_here(lua_State *L, twl_self self, twl_run *run);

/* ---- hosted.c: runs whose calls may block ---- */

/* Pushes a job for a copy of the run. */
TWL_INTERNAL void twl_push_hosted_run(lua_State *L, twl_self self, const twl_run *run);

/* The function that the state keeps as TWL_MAKE_WORKER. */
TWL_INTERNAL int twl_make_worker(lua_State *L);

#endif
