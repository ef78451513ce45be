/* All that the C module and its Lua files share, apart from the public calls. */
#ifndef TWL_SHARED_H
#define TWL_SHARED_H

/* The Lua functions that C calls, by module and name. A module is loaded when it is first
 * needed. */
#define TWL_LUA_FUNCTIONS(X)                                                                       \
  X(TWL_LUA_DEFAULT_HANDLER, "timer.report", "failure")                                            \
  X(TWL_LUA_APPLY, "timer.blocking", "apply")                                                      \
  X(TWL_LUA_FINISH_RUN, "timer.blocking", "finish_run")                                            \
  X(TWL_LUA_RELAY, "timer.blocking", "relay")                                                      \
  X(TWL_LUA_REPORT_LATER, "timer.blocking", "report_later")                                        \
  X(TWL_LUA_RUN_TASK, "timer.blocking", "run_task")                                                \
  X(TWL_LUA_WORK, "timer.blocking", "work")                                                        \
  X(TWL_LUA_BUSY_COUNT, "timer.busy", "count")                                                     \
  X(TWL_LUA_BUSY_LEAVE, "timer.busy", "leave")                                                     \
  X(TWL_LUA_BUSY_ROWS, "timer.busy", "rows")                                                       \
  X(TWL_LUA_CRON_ADD, "timer.cron", "add")                                                         \
  X(TWL_LUA_CRON_CALLED, "timer.cron", "called")                                                   \
  X(TWL_LUA_CRON_HISTORY, "timer.cron", "new_history")                                             \
  X(TWL_LUA_CRON_ENDED, "timer.cron", "ended")                                                     \
  X(TWL_LUA_CRON_REPLAN, "timer.cron", "replan")                                                   \
  X(TWL_LUA_CRON_STEP, "timer.cron", "step")                                                       \
  X(TWL_LUA_WALL_TIME, "timer.calendar.dates", "wall_time")                                        \
  X(TWL_LUA_CHECK_NUMBER, "timer.calendar.dates", "check_number")                                  \
  X(TWL_LUA_CRON_ARGUMENT, "timer.calendar.options", "check_argument")                             \
  X(TWL_LUA_UNKNOWN, "timer.arguments", "unknown")                                                 \
  X(TWL_LUA_QUOTE, "timer.text", "quote")                                                          \
  X(TWL_LUA_KEEP_OPTIONS, "timer.options", "keep")                                                 \
  X(TWL_LUA_LIST_PARTS, "timer.parts", "list")                                                     \
  X(TWL_LUA_RESERVE_KEY, "timer.parts", "reserve_key")                                             \
  X(TWL_LUA_PUT_COOLDOWN, "timer.parts", "put_cooldown")                                           \
  X(TWL_LUA_PUT_TRANSIENT, "timer.parts", "put_transient")                                         \
  X(TWL_LUA_PREPARE_MOVE, "timer.moving", "prepare")                                               \
  X(TWL_LUA_FINISH_MOVE, "timer.moving", "finish")                                                 \
  X(TWL_LUA_NOTE_REMOVAL, "timer.moving", "note_removal")                                          \
  X(TWL_LUA_NOTE_DEPTH, "timer.depth", "note")                                                     \
  X(TWL_LUA_REPLACE_METHODS, "timer.owners", "replace_methods")                                    \
  X(TWL_LUA_NOTE_FOLLOWER, "timer.unkeyed", "note_follower")                                       \
  X(TWL_LUA_NOTE_COOLDOWN, "timer.unkeyed", "note_cooldown")                                       \
  X(TWL_LUA_ADMIT, "timer.saving.losses", "admit")                                                 \
  X(TWL_LUA_NAME_FIELDS, "timer.text", "name_fields")                                              \
  X(TWL_LUA_KEEP_FAILURE, "timer.saving.failures", "keep")                                         \
  X(TWL_LUA_FAILURES, "timer.saving.failures", "list")                                             \
  X(TWL_LUA_INFO_ROW, "timer.rows", "info")                                                        \
  X(TWL_LUA_PROFILE_CALL, "timer.rows", "count_call")                                              \
  X(TWL_LUA_PROFILE_ROWS, "timer.rows", "profile")                                                 \
  X(TWL_LUA_SUMMARY_ROWS, "timer.rows", "summary")                                                 \
  X(TWL_LUA_SAVE, "timer.saving.save", "save")                                                     \
  X(TWL_LUA_RESTORE, "timer.saving.restore", "restore")

/* The C functions that Lua calls, as fields of `require "timer.core"`. Each is defined as
 * twl_core_NAME, under a comment that gives its arguments and results. The letters say what its
 * first arguments must be: a Scheduler, Group, Cooldown, Task or Job; a table, string or number.
 * That table also has:
 *
 *   timer, default   the module, and its scheduler
 *   classes          the table of calls of each class, by its name
 *   schedulers       the other schedulers, as weak keys
 *   catcher          the message handler that keeps an error's traceback */
#define TWL_CORE_FUNCTIONS(X)                                                                      \
  X(set_require, "")                                                                               \
  X(write_error, "s")                                                                              \
  X(real_ms, "")                                                                                   \
  X(system_date, "")                                                                               \
  X(today, "G")                                                                                    \
  X(fps_of, "G")                                                                                   \
  X(scheduler_of, "")                                                                              \
  X(parent_of, "G")                                                                                \
  X(fill_gap, "t")                                                                                 \
  X(link_of, "G")                                                                                  \
  X(describe_group, "G")                                                                           \
  X(set_owner, "G")                                                                                \
  X(renew_group, "G")                                                                              \
  X(call_guarded, "")                                                                              \
  X(set_first_thread, "")                                                                          \
  X(check_seconds, "")                                                                             \
  X(local_offset, "")                                                                              \
  X(read_zone_file, "sn")                                                                          \
  X(after_sleep, "")                                                                               \
  X(step_task, "T")                                                                                \
  X(set_host, "S")                                                                                 \
  X(alarm_wait, "S")                                                                               \
  X(has_system_date, "S")                                                                          \
  X(ring_run, "S")                                                                                 \
  X(trigger_as_read, "S")                                                                          \
  X(report, "S")                                                                                   \
  X(place, "")                                                                                     \
  X(is_unknown_to_nginx, "")                                                                       \
  X(is_yieldable, "")                                                                              \
  X(share_request, "")                                                                             \
  X(go_on, "J")                                                                                    \
  X(next_call, "J")                                                                                \
  X(yield, "")                                                                                     \
  X(escape, "S")                                                                                   \
  X(container_of, "J")                                                                             \
  X(describe_job, "J")                                                                             \
  X(describe_elsewhere, "Sn")                                                                      \
  X(cron_history, "G")                                                                             \
  X(has_method, "Gs")                                                                              \
  X(to_whole, "")                                                                                  \
  X(is_integer, "n")                                                                               \
  X(copy_arguments, "t")                                                                           \
  X(to_hex, "")                                                                                    \
  X(from_hex, "s")                                                                                 \
  X(decode_text, "s")                                                                              \
  X(snapshot, "Gt")                                                                                \
  X(mark_saved, "G")                                                                               \
  X(saving_of, "G")                                                                                \
  X(set_arguments, "Gnt")                                                                          \
  X(has_failed, "G")                                                                               \
  X(join_restore, "G")                                                                             \
  X(begin_restore, "Jt")                                                                           \
  X(own_restores, "S")                                                                             \
  X(next_restored, "J")                                                                            \
  X(restored_failed, "J")                                                                          \
  X(end_restore, "J")

/* Messages for moments at which making a string could fail, or run a finalizer. */
#define TWL_MESSAGES(X)                                                                            \
  X(TWL_NO_MEMORY, "not enough memory")                                                            \
  X(TWL_NO_TRACEBACK, "stack traceback: not available")                                            \
  X(TWL_FOREIGN_YIELD, "a task may yield only through timer.sleep, or its host's blocking calls")  \
  X(TWL_FOREIGN_BLOCK, "a callback may yield only through its host's blocking calls")              \
  X(TWL_STOLEN_TASK, "cannot resume a task that was resumed from outside")

/* The values that a Lua state keeps for the module. One that is not set is false, so setting it
 * never allocates. */
typedef enum twl_shared {
#define TWL_ENUMERATOR(name, ...) name,
  TWL_LUA_FUNCTIONS(TWL_ENUMERATOR) TWL_MESSAGES(TWL_ENUMERATOR)
#undef TWL_ENUMERATOR
      TWL_SCHEDULER_CLASS, /* the metatables */
  TWL_GROUP_CLASS,
  TWL_COOLDOWN_CLASS,
  TWL_TASK_CLASS,
  TWL_JOB_CLASS,
  TWL_REQUIRE,        /* loads the Lua files */
  TWL_CATCHER,        /* see calls/errors.c */
  TWL_ESCAPING,       /* the error of a handler, while it leaves a run */
  TWL_GUARDED,        /* the names of the host's blocking functions, by function */
  TWL_HOST_RESUME,    /* the host's own coroutine.resume */
  TWL_FIRST_THREAD,   /* one that no other resumes: see calls/restores.c */
  TWL_CALL_LOOP,      /* see run/run.c */
  TWL_MAKE_WORKER,    /* see run/hosted.c */
  TWL_SPARE_WORKER,   /* the same */
  TWL_WOKEN_RESULTS,  /* see kinds/tasks.c */
  TWL_TASKS_TO_CLOSE, /* see kinds/closing.c */
  TWL_SCHEDULERS,     /* weak tables, from here on: see api/scheduler.c */
  TWL_REACHABLE,      /* see twl_keep_reachable */
  TWL_LATE_FIELDS,    /* see base/groups.c */
  TWL_GAME_CLOCKS,    /* see base/game_time.c */
  TWL_RESTORES,       /* see calls/restores.c */
  TWL_SHARED_COUNT
} twl_shared;

#endif
