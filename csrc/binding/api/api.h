/* The public calls. Each class has one file with its table of calls: scheduler.c, group.c,
 * cooldown.c and task.c. The other files have the calls that those tables share, by subject. One
 * function serves the module, schedulers and groups alike, wherever it is listed. */
#ifndef TWL_API_H
#define TWL_API_H

#include "../saving/saving.h"

/* ---- timers.c: adding, changing and cancelling ---- */

TWL_INTERNAL int twl_add_to_scheduler(lua_State *L);
TWL_INTERNAL int twl_add_to_group(lua_State *L);
TWL_INTERNAL int twl_set_in_group(lua_State *L);
TWL_INTERNAL int twl_at(lua_State *L);
TWL_INTERNAL int twl_set_at(lua_State *L);
TWL_INTERNAL int twl_cron(lua_State *L);
TWL_INTERNAL int twl_set_cron(lua_State *L);
TWL_INTERNAL int twl_reset(lua_State *L);
TWL_INTERNAL int twl_reset_at(lua_State *L);
TWL_INTERNAL int twl_shorten(lua_State *L);
TWL_INTERNAL int twl_pause_timer(lua_State *L);
TWL_INTERNAL int twl_resume_timer(lua_State *L);
TWL_INTERNAL int twl_clear_timers(lua_State *L);

/* ---- time.c: the clock, wall time, and when to wake ---- */

TWL_INTERNAL int twl_clock_now(lua_State *L);
TWL_INTERNAL int twl_clock_speed(lua_State *L);
TWL_INTERNAL int twl_set_clock(lua_State *L);
TWL_INTERNAL int twl_skip(lua_State *L);
TWL_INTERNAL int twl_walltime(lua_State *L);
TWL_INTERNAL int twl_next_due(lua_State *L);
TWL_INTERNAL int twl_on_earlier(lua_State *L);
TWL_INTERNAL int twl_tick_diff(lua_State *L);

/* Makes the scheduler count the ms of the function at `index`, or the system's if that is false. */
TWL_INTERNAL void twl_use_clock(lua_State *L, twl_self self, int index);

/* How far a span moves the clock: with frames, by whole ones, and the rest is carried over. */
TWL_INTERNAL tw_time twl_take_whole_frames(twl_scheduler *scheduler, tw_time span);

/* ---- running.c: running timers, and the calls in progress ---- */

TWL_INTERNAL int twl_trigger(lua_State *L);
TWL_INTERNAL int twl_advance(lua_State *L);
TWL_INTERNAL int twl_step(lua_State *L);
TWL_INTERNAL int twl_run_until_idle(lua_State *L);
TWL_INTERNAL int twl_stop(lua_State *L);
TWL_INTERNAL int twl_on_error(lua_State *L);
TWL_INTERNAL int twl_current(lua_State *L);
TWL_INTERNAL int twl_due(lua_State *L);
TWL_INTERNAL int twl_when(lua_State *L);
TWL_INTERNAL int twl_busy(lua_State *L);
TWL_INTERNAL int twl_blocked(lua_State *L);

/* ---- inspect.c: questions about timers ---- */

/* The timer with the key that is the first argument, if it has a call to come; else 0. Pushes the
 * roots. */
TWL_INTERNAL tw_id twl_check_keyed(lua_State *L, twl_self *self);

/* Each takes an id, or for a group a key. */
TWL_INTERNAL int twl_remaining(lua_State *L);
TWL_INTERNAL int twl_info(lua_State *L);

TWL_INTERNAL int twl_owner(lua_State *L);
TWL_INTERNAL int twl_count(lua_State *L);
TWL_INTERNAL int twl_list(lua_State *L);

/* ---- totals.c ---- */

TWL_INTERNAL int twl_stats(lua_State *L);
TWL_INTERNAL int twl_profile(lua_State *L);

/* ---- summary.c ---- */

TWL_INTERNAL int twl_summary(lua_State *L);

/* ---- nesting.c. The groups are given by their stack indexes ---- */

/* Pushes a group, from the arguments (owner, methods). With `is_lasting`, it is made with room
 * for other methods, or for another owner. */
TWL_INTERNAL twl_group *twl_push_new_group(lua_State *L, twl_self self, bool is_lasting);

/* Puts the group that is first on the stack inside the one at `parent`, or at the top if that is
 * nil. Its link must be reserved. Returns TW_LIMIT if they would nest too deeply. */
TWL_INTERNAL tw_status twl_move_inside(lua_State *L, twl_self self, int parent);

TWL_INTERNAL int twl_refuse_depth(lua_State *L);
TWL_INTERNAL void twl_check_group_open(lua_State *L, twl_self self);

/* ---- cooldown.c: what keyed.c shares with that class ---- */

/* Each takes the arguments (ms [, charges]), of which the first is at `period`. */
TWL_INTERNAL void twl_push_cooldown(lua_State *L, twl_self self, int period);
TWL_INTERNAL void twl_change_cooldown(lua_State *L, twl_cooldown *object, int period);

/* Tells timer/unkeyed.lua of a group's new cooldown, whose key is at that index unless it is 0. */
TWL_INTERNAL void twl_note_cooldown(lua_State *L, twl_self self, int key);

/* ---- keyed.c: the inner groups and the cooldowns that a group keeps ---- */

TWL_INTERNAL int twl_set_group(lua_State *L);
TWL_INTERNAL int twl_set_cooldown(lua_State *L);
TWL_INTERNAL int twl_transient(lua_State *L);
TWL_INTERNAL int twl_move_group(lua_State *L);

/* ---- The classes ---- */

/* Gives its table of calls, whose names begin with "__" if they are metamethods. */
typedef const luaL_Reg *twl_class_calls(void);

TWL_INTERNAL twl_class_calls twl_cooldown_calls, twl_task_calls, twl_group_calls,
    twl_scheduler_calls;

TWL_INTERNAL int twl_new_cooldown(lua_State *L);
TWL_INTERNAL int twl_new_group(lua_State *L);
TWL_INTERNAL int twl_new_scheduler(lua_State *L);
TWL_INTERNAL int twl_default_scheduler(lua_State *L);

/* Pushes the state's default scheduler, which is made now. */
TWL_INTERNAL void twl_push_default(lua_State *L, twl_state *state);

#endif
