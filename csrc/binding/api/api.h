/* The public calls. One function serves the module, schedulers and groups alike, wherever it is
 * listed for them. The files of this folder have the calls by subject. */
#ifndef TWL_API_H
#define TWL_API_H

#include "../saving/saving.h"

/* Each call: its name, its function, and who has it. That is a Scheduler, Group, Cooldown, Task or
 * Job; the Module, for its default scheduler; or the module, as a Function that needs none. A name
 * that begins with "__" is a metamethod. */
#define TWL_CALLS(X)                                                                               \
  X("add", twl_add_to_scheduler, "MS")                                                             \
  X("add", twl_add_to_group, "G")                                                                  \
  X("set", twl_set_in_group, "G")                                                                  \
  X("at", twl_at, "MSG")                                                                           \
  X("set_at", twl_set_at, "G")                                                                     \
  X("cron", twl_cron, "MSG")                                                                       \
  X("set_cron", twl_set_cron, "G")                                                                 \
  X("cancel", twl_cancel_by_id, "MS")                                                              \
  X("cancel", twl_cancel_by_key, "G")                                                              \
  X("reset", twl_reset, "MS")                                                                      \
  X("reset_at", twl_reset_at, "MS")                                                                \
  X("shorten", twl_shorten, "G")                                                                   \
  X("pause", twl_pause_timer, "MS")                                                                \
  X("resume", twl_resume_timer, "MS")                                                              \
  X("clear", twl_clear_timers, "MSG")                                                              \
  X("trigger", twl_trigger, "MS")                                                                  \
  X("advance", twl_advance, "MS")                                                                  \
  X("step", twl_step, "MS")                                                                        \
  X("run", twl_run_until_idle, "MS")                                                               \
  X("stop", twl_stop, "MS")                                                                        \
  X("on_error", twl_on_error, "MS")                                                                \
  X("current", twl_current, "MS")                                                                  \
  X("due", twl_due, "MS")                                                                          \
  X("when", twl_when, "MSG")                                                                       \
  X("busy", twl_busy, "MSG")                                                                       \
  X("blocked", twl_blocked, "MS")                                                                  \
  X("now", twl_clock_now, "MS")                                                                    \
  X("speed", twl_clock_speed, "MS")                                                                \
  X("clock", twl_set_clock, "MS")                                                                  \
  X("skip", twl_skip, "MS")                                                                        \
  X("walltime", twl_walltime, "MS")                                                                \
  X("next_due", twl_next_due, "MS")                                                                \
  X("on_earlier", twl_on_earlier, "MS")                                                            \
  X("tick_diff", twl_tick_diff, "F")                                                               \
  X("find", twl_find_by_key, "G")                                                                  \
  X("remaining", twl_remaining, "MSG")                                                             \
  X("info", twl_info, "MSG")                                                                       \
  X("owner", twl_owner, "MS")                                                                      \
  X("list", twl_list, "MSG")                                                                       \
  X("count", twl_count, "MSG")                                                                     \
  X("stats", twl_stats, "MS")                                                                      \
  X("summary", twl_summary, "MS")                                                                  \
  X("profile", twl_profile, "MS")                                                                  \
  X("group", twl_new_group, "MSG")                                                                 \
  X("set_group", twl_set_group, "G")                                                               \
  X("transient", twl_transient, "G")                                                               \
  X("parts", twl_list_parts, "G")                                                                  \
  X("move", twl_move_group, "G")                                                                   \
  X("pause", twl_pause_group, "G")                                                                 \
  X("resume", twl_resume_group, "G")                                                               \
  X("speed", twl_group_speed, "G")                                                                 \
  X("save", twl_save_group, "G")                                                                   \
  X("restore", twl_restore_group, "G")                                                             \
  X("failures", twl_list_failures, "G")                                                            \
  X("__close", twl_close_group, "G")                                                               \
  X("cooldown", twl_new_cooldown, "MSG")                                                           \
  X("set_cooldown", twl_set_cooldown, "G")                                                         \
  X("try", twl_cooldown_try, "C")                                                                  \
  X("remaining", twl_cooldown_remaining, "C")                                                      \
  X("charges", twl_cooldown_charges, "C")                                                          \
  X("next_charge", twl_cooldown_next_charge, "C")                                                  \
  X("reset", twl_cooldown_reset, "C")                                                              \
  X("debt", twl_cooldown_debt, "C")                                                                \
  X("set", twl_cooldown_set, "C")                                                                  \
  X("spawn", twl_spawn, "MS")                                                                      \
  X("spawn", twl_spawn_in_group, "G")                                                              \
  X("sleep", twl_sleep, "F")                                                                       \
  X("task", twl_running_task, "F")                                                                 \
  X("wake", twl_wake_task, "T")                                                                    \
  X("cancel", twl_cancel_task, "T")                                                                \
  X("new", twl_new_scheduler, "F")                                                                 \
  X("default", twl_default_scheduler, "F")                                                         \
  X("close", twl_close_scheduler, "S")                                                             \
  X("__close", twl_close_scheduler, "S")                                                           \
  X("__gc", twl_finalize_scheduler, "S")                                                           \
  X("__close", twl_close_job, "J")                                                                 \
  X("__gc", twl_close_job, "J")

/* NOLINTNEXTLINE(readability-redundant-declaration): some are listed twice */
#define TWL_DECLARE_CALL(name, function, holders) TWL_INTERNAL int function(lua_State *L);
TWL_CALLS(TWL_DECLARE_CALL)

/* ---- time.c ---- */

/* Makes the scheduler count the ms of the function at `index`, or the system's if that is false. */
TWL_INTERNAL void twl_use_clock(lua_State *L, twl_self self, int index);

/* How far a span moves the clock: with frames, by whole ones, and the rest is carried over. */
TWL_INTERNAL tw_time twl_take_whole_frames(twl_scheduler *scheduler, tw_time span);

/* ---- inspect.c ---- */

/* The timer with the key that is the first argument, if it has a call to come; else 0. Pushes the
 * roots. */
TWL_INTERNAL tw_id twl_check_keyed(lua_State *L, twl_self *self);

/* ---- nesting.c ---- */

/* Pushes a group, from the arguments (owner, methods). With `is_lasting`, it is made with room
 * for other methods, or for another owner. */
TWL_INTERNAL tw_group *twl_push_new_group(lua_State *L, twl_self self, bool is_lasting);
TWL_INTERNAL void twl_check_group_open(lua_State *L, twl_self self);

/* ---- cooldown.c. Each takes the arguments (ms [, charges]), of which the first is at `period`
 * ---- */

TWL_INTERNAL void twl_push_cooldown(lua_State *L, twl_self self, int period);
TWL_INTERNAL void twl_change_cooldown(lua_State *L, twl_cooldown *object, int period);

/* ---- scheduler.c ---- */

/* Pushes the state's default scheduler, which is made now. */
TWL_INTERNAL void twl_push_default(lua_State *L, twl_state *state);

#endif
