/* A scheduler as Lua sees it, and how a call finds the one that it is for.
 *
 * Rules for the whole binding:
 * - Any Lua error jumps over C code, so a call does all that can fail before it changes the core.
 * - Making a Lua object, or calling anything, can run a finalizer that calls the module again, or
 *   that closes this very scheduler. Across those, hold ids and ask the core afresh. */
#ifndef TWL_SCHEDULER_H
#define TWL_SCHEDULER_H

#include "../core/scheduler.h"
#include "clock.h"
#include "common.h"
#include "compat.h"

#define TWL_SCHEDULER "timer.scheduler"
#define TWL_GROUP "timer.group"
#define TWL_COOLDOWN "timer.cooldown"

/* Every Lua value of a scheduler hangs from one table, its "anchors", which the userdata keeps
 * alive. The registry is not used, so a dropped scheduler is collected with its callbacks. An
 * unused entry holds false, so setting one never allocates. */
enum {
  TWL_SELF = 1,    /* the userdata */
  TWL_HANDLER,     /* what `on_error` was given */
  TWL_HOOK,        /* what `on_earlier` was given */
  TWL_CATCHER,     /* the message handler for callbacks */
  TWL_SPARE_PAGES, /* see store.h */
  TWL_CALL_NAME,   /* the name of the last named timer to run, for an error report */
  TWL_PROFILE,     /* see profile.c */
  TWL_SUBJECT,     /* what the call being profiled goes by */
  TWL_ESCAPING,    /* an error that the handler raised during this dispatch */
  TWL_COMMON,      /* a page with the function of each cell */
  TWL_FIRST_PAGE
};

static inline void twl_set_false(lua_State *L, int table, int key) {
  lua_pushboolean(L, false);
  lua_rawseti(L, table, key);
}

typedef struct twl_scheduler {
  twl_clock clock;
  struct twl_dispatch *dispatch; /* the trigger in progress, or NULL */
  tw_date stepped_back;          /* by this much, since cron timers last planned */
  tw_time promised_due;          /* see wakeup.h */
  uint64_t promised_date;
  uint64_t errors;
  bool has_hook;
  bool profiling;
  bool stopping;     /* `stop` was called */
  tw_scheduler core; /* valid even after the finalizer */
  bool has_cells;    /* a heap scheduler does without, to stay small */
  twl_cell cells[];
} twl_scheduler;

static inline tw_scheduler *twl_core(twl_scheduler *scheduler) { return &scheduler->core; }

/* True once its finalizer has run. */
static inline bool twl_is_closed(const twl_scheduler *scheduler) {
  return scheduler->core.pool.closed;
}

/* The target of a call. */
typedef struct twl_self {
  twl_scheduler *scheduler;
  int anchors; /* a stack index */
  int first;   /* the stack index of the first argument proper */
} twl_self;

/* One C function serves as `timer.f` and as `s:f`; its two upvalues tell which. For the module they
 * are the default scheduler and its anchors. For a method they are nil and the metatable. */
enum { TWL_BOUND = lua_upvalueindex(1), TWL_CONTEXT = lua_upvalueindex(2) };

/* Checks a method's first argument against the metatable, and returns the userdata. */
TW_API void *twl_check_object(lua_State *L, const char *kind);

/* The same for a scheduler. Its anchors, which keep it alive as well, take its place on the stack.
 */
TW_API twl_scheduler *twl_check_scheduler(lua_State *L);

/* Pushes a new userdata that keeps the scheduler of these anchors alive. */
TW_API void *twl_new_member(lua_State *L, int anchors, size_t size);

/* Raises if the first argument is the module: a colon was typed for a dot. */
TW_API void twl_refuse_colon(lua_State *L);

/* For calls whose first argument cannot be a table: they report a colon when they refuse it. */
TW_HOT twl_self twl_quick_self(lua_State *L) {
  twl_scheduler *bound = lua_touserdata(L, TWL_BOUND);
  if (bound)
    return (twl_self){.scheduler = bound, .anchors = TWL_CONTEXT, .first = 1};
  return (twl_self){.scheduler = twl_check_scheduler(L), .anchors = 1, .first = 2};
}

TW_API twl_self twl_check_self(lua_State *L);

/* Pushes a field of the `timer.core` table. */
TW_API void twl_push_shared(lua_State *L, const char *field);

TW_API void twl_push_weak_table(lua_State *L, const char *mode);

/* Raises the error for a status other than TW_OK. */
TW_API int twl_raise(lua_State *L, tw_status status);

/* Pushes a scheduler with the default settings, which the shared table does not list. */
TW_API void twl_push_default(lua_State *L);

/* `timer.new`, and the finalizer. */
TW_API int twl_new_scheduler(lua_State *L);
TW_API int twl_close_scheduler(lua_State *L);

/* The calls that the module and schedulers share, by source file. */
TW_API extern const luaL_Reg twl_timer_calls[], twl_cancel_calls[], twl_time_calls[],
    twl_trigger_calls[], twl_error_calls[], twl_inspect_calls[], twl_profile_calls[],
    twl_group_makers[], twl_cooldown_makers[], twl_calendar_calls[], twl_wakeup_calls[];

/* The methods and metamethods of other objects. */
TW_API extern const luaL_Reg twl_group_calls[], twl_group_events[], twl_group_calendar_calls[],
    twl_cooldown_calls[];

/* The fields of `timer.core` that the parts in Lua call. */
TW_API extern const luaL_Reg twl_helpers[], twl_cron_helpers[];

TW_API int twl_tick_diff(lua_State *L);

#endif
