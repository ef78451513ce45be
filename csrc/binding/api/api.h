/* The public calls. Each class has one file with its table of calls: scheduler.c, group.c,
 * cooldown.c and task.c. The other files have the calls that those tables share, by subject. One
 * function serves the module, schedulers and groups alike, wherever it is listed. */
#ifndef TWL_API_H
#define TWL_API_H

#include "../run/run.h"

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
TWL_INTERNAL int twl_skip(lua_State *L);
TWL_INTERNAL int twl_walltime(lua_State *L);
TWL_INTERNAL int twl_next_due(lua_State *L);
TWL_INTERNAL int twl_on_earlier(lua_State *L);
TWL_INTERNAL int twl_tick_diff(lua_State *L);

/* ---- running.c: running timers, and the calls in progress ---- */

TWL_INTERNAL int twl_trigger(lua_State *L);
TWL_INTERNAL int twl_advance(lua_State *L);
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

TWL_INTERNAL int twl_count(lua_State *L);
TWL_INTERNAL int twl_list(lua_State *L);
TWL_INTERNAL int twl_stats(lua_State *L);
TWL_INTERNAL int twl_profile(lua_State *L);

/* ---- nesting.c. The groups are given by their stack indexes ---- */

/* A group's link keeps its parent alive. It is that parent; or, once the group has parts, a table
 * with these entries. Its groups are listed both ways: by key, and the key by group. */
enum { TWL_PARENT = 1, TWL_GROUP_PARTS, TWL_COOLDOWN_PARTS };

/* Pushes one of those entries, and returns its type. It is false or nil if there is none. */
TWL_INTERNAL int twl_push_linked(lua_State *L, const twl_state *state, int object, int entry);

/* Pops a group's new parent, and takes its key in the old one away. The link is not nil. */
TWL_INTERNAL void twl_set_parent(lua_State *L, const twl_state *state, int object);

/* Notes that a group has at least `height` levels of groups inside it. */
TWL_INTERNAL void twl_raise_heights(lua_State *L, const twl_state *state, int object, int height);

/* False if a group would nest too deeply inside `parent`. Otherwise notes that it is to move. */
TWL_INTERNAL bool twl_make_room_inside(lua_State *L, const twl_state *state, int object,
                                       int parent);

/* Pushes a group, from the arguments (owner, methods). */
TWL_INTERNAL twl_group *twl_push_new_group(lua_State *L, twl_self self);

TWL_INTERNAL int twl_refuse_depth(lua_State *L);
TWL_INTERNAL void twl_check_group_open(lua_State *L, twl_self self);

/* ---- cooldown.c: what parts.c shares with that class ---- */

/* The arguments (ms [, charges]), of which `period` is the first. */
TWL_INTERNAL tw_cooldown twl_check_rate(lua_State *L, int period, uint64_t usual_charges);
TWL_INTERNAL void twl_change_cooldown(lua_State *L, twl_cooldown *object, int period);
TWL_INTERNAL twl_cooldown *twl_push_cooldown(lua_State *L, twl_self self, tw_cooldown rate,
                                             bool has_key);

/* ---- parts.c: the groups and cooldowns that have a key ---- */

TWL_INTERNAL int twl_set_group(lua_State *L);
TWL_INTERNAL int twl_set_cooldown(lua_State *L);

/* ---- saving.c ---- */

TWL_INTERNAL int twl_save_group(lua_State *L);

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
