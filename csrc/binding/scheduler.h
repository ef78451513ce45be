/* A scheduler as Lua sees it, and how a call finds the one that it is for.
 *
 * Rules for the whole binding:
 * - Any Lua error jumps over C code, so a call does all that can fail before it changes the core.
 * - Making a Lua object, or calling anything, can run a finalizer that calls the module again, or
 *   that closes this very scheduler. Across those, hold ids and ask the core afresh. */
#ifndef TWL_SCHEDULER_H
#define TWL_SCHEDULER_H

#include "clock.h"
#include "compat.h"

#define TWL_SCHEDULER "timer.scheduler"

/* The registry's key for the table that `require "timer.core"` returns. */
#define TWL_SHARED "tickwheel"

/* Every Lua value of a scheduler hangs from one table, its "anchors", which the userdata keeps
 * alive. The registry is not used, so a dropped scheduler is collected with its callbacks. An
 * unused entry holds false, so setting one never allocates. */
enum {
  TWL_SELF = 1,    /* the userdata */
  TWL_HANDLER,     /* what `on_error` was given */
  TWL_CATCHER,     /* the message handler for callbacks */
  TWL_SPARE_PAGES, /* see store.h */
  TWL_FIRST_PAGE
};

typedef struct twl_scheduler {
  twl_clock clock;
  struct twl_dispatch *dispatch; /* the trigger in progress, or NULL */
  bool stopping;                 /* `stop` was called */
  uint64_t core[];               /* tw_size() bytes, valid even after the finalizer */
} twl_scheduler;

static inline tw_scheduler *twl_core(twl_scheduler *scheduler) {
  return (tw_scheduler *)scheduler->core;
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

/* Checks a method's first argument against the metatable, and returns the userdata. Its table
 * takes its place on the stack, which keeps a scheduler alive just as well. */
TW_API void *twl_check_object(lua_State *L, const char *kind);

/* Raises if the first argument is the module: a colon was typed for a dot. */
TW_API void twl_refuse_colon(lua_State *L);

/* For calls whose first argument cannot be a table: they report a colon when they refuse it. */
TW_HOT twl_self twl_quick_self(lua_State *L) {
  twl_scheduler *bound = lua_touserdata(L, TWL_BOUND);
  if (bound)
    return (twl_self){.scheduler = bound, .anchors = TWL_CONTEXT, .first = 1};
  return (twl_self){.scheduler = twl_check_object(L, "scheduler"), .anchors = 1, .first = 2};
}

TW_API twl_self twl_check_self(lua_State *L);

/* Pushes a field of the `timer.core` table. */
TW_API void twl_push_shared(lua_State *L, const char *field);

/* Raises the error for a status other than TW_OK. */
TW_API int twl_raise(lua_State *L, tw_status status);

/* `timer.new`, and the finalizer. */
TW_API int twl_new_scheduler(lua_State *L);
TW_API int twl_close_scheduler(lua_State *L);

/* The calls that the module and schedulers share, by source file. */
TW_API extern const luaL_Reg twl_timer_calls[], twl_time_calls[], twl_trigger_calls[],
    twl_error_calls[];

TW_API int twl_tick_diff(lua_State *L);

#endif
