/* The Lua module's state, and what its source files share. Each section below is one file, which
 * uses only the sections above its own. Of the core it sees only the two public headers.
 *
 * Rules for every file:
 * - Any Lua error jumps over C code, so a call does all that can fail before it changes the core.
 * - Making a Lua object, or calling anything, can run a finalizer that calls the module again, or
 *   that closes this very scheduler. Across those, hold ids and ask the core afresh. */
#ifndef TWL_BINDING_H
#define TWL_BINDING_H

#include "../os/system.h"
#include "compat.h"

/* Keys of the registry. TWL_SHARED is the table that `require "timer.core"` returns. */
#define TWL_SHARED "tickwheel"
#define TWL_SCHEDULER "timer.scheduler"
#define TWL_GROUP "timer.group"
#define TWL_COOLDOWN "timer.cooldown"
#define TWL_TASK "timer.task"
#define TWL_RUN "timer.run"

enum { TWL_MAX_NAME = 1000, TWL_MAX_ARGUMENTS = 4096 };

/* What the schedulers of one Lua state share. */
typedef struct twl_world {
  const struct twl_kind *const *kinds;
  struct twl_task *task; /* the running one, or NULL */
  int catcher, loop;     /* functions in the registry, which every trigger needs */
  int task_depth;
  int guard_depth;        /* calls in progress that may not block: see threads.c */
  bool has_guards;        /* a host has named the functions that block */
  bool closes_tasks;      /* a call further up is closing the ended tasks */
  bool interrupted;       /* the error just caught is the interpreter's Ctrl-C */
  size_t unpaced;         /* bytes of cores that the collector has not been told of */
  const void *raisers[2]; /* the functions `error` and `assert` */
} twl_world;

typedef struct twl_clock {
  tw_time base;   /* its reading ... */
  tw_time origin; /* ... at this real time */
  double speed;
  bool frozen;  /* `advance` has taken it over; real time is made up afterwards */
  bool running; /* has a speed and is not frozen */
} twl_clock;

/* The one place of a callback that many timers share: see store.c. */
typedef struct twl_cell {
  const void *callback; /* the one it holds; or, with no users, the last that asked */
  uint32_t users;
  uint16_t kind; /* TWL_FUNCTION or TWL_METHOD */
} twl_cell;

/* A scheduler's userdata. The core's scheduler follows it, and stays valid after closing. */
typedef struct twl_scheduler {
  twl_clock clock;
  twl_world *world;
  twl_cell *cells;     /* NULL in a heap scheduler, which stays small */
  struct twl_run *run; /* the trigger that is making a call, or NULL */
  lua_Alloc allocate;
  void *allocator_state;
  tw_time promised_due; /* what `next_due` last told a host that has a hook */
  uint64_t promised_date;
  tw_time date_read_at; /* real time */
  tw_date stepped_from, stepped_to;
  uint64_t errors;
  size_t peak_bytes; /* of the core */
  uint32_t free_group,
      new_group;        /* the next group numbers: a freed one plus 1, and an unused one */
  uint32_t replan_slot; /* how far the crons have planned again after a step of the date */
  bool has_hook, has_promised;
  bool has_crons, has_stepped, is_replanning;
  bool has_host;
  bool is_reserved; /* a blocked run has more calls to make, and no other may start meanwhile */
  bool is_default, profiling, stopping;
} twl_scheduler;

static inline tw_scheduler *twl_core(twl_scheduler *scheduler) {
  return (tw_scheduler *)(scheduler + 1);
}

static inline bool twl_is_closed(twl_scheduler *scheduler) {
  return tw_is_closed(twl_core(scheduler));
}

/* Every Lua value of a scheduler hangs from one table, its "anchors", which the userdata keeps
 * alive. The registry is not used, so a dropped scheduler is collected with its callbacks. An
 * unused entry holds false, so setting one never allocates. */
enum {
  TWL_SELF = 1,    /* the userdata */
  TWL_HANDLER,     /* what `on_error` was given */
  TWL_HOOK,        /* what `on_earlier` was given */
  TWL_CELL_PAGE,   /* the callbacks that are in cells */
  TWL_SPARE_PAGES, /* a weak table of the store's empty pages */
  TWL_PROFILE,     /* the rows of the profile */
  TWL_SUBJECT,     /* the name or function of the running timer, if it was noted */
  TWL_CRON_BOOK,   /* what timer/cron.lua knows of this scheduler's dates */
  TWL_FIRST_PAGE
};

static inline void twl_set_false(lua_State *L, int table, int key) {
  lua_pushboolean(L, false);
  lua_rawseti(L, table, key);
}

/* A group's userdata. The core's group follows it. */
typedef union twl_group {
  twl_scheduler *scheduler;
  uint64_t alignment;
} twl_group;

static inline tw_group *twl_core_group(twl_group *object) { return (tw_group *)(object + 1); }

/* The fields of a group. Field 1 of every object is its scheduler's anchors. */
enum { TWL_ANCHORS_FIELD = 1, TWL_PARENT_FIELD, TWL_OWNER_FIELD, TWL_METHODS_FIELD };

/* What a call is for. A group's userdata is first on the stack. */
typedef struct twl_self {
  twl_scheduler *scheduler;
  tw_group *group; /* or NULL */
  int anchors;     /* a stack index */
  int first;       /* the stack index of the first argument proper */
} twl_self;

/* The bits of a timer's tag, which say what kind it is and what the store keeps for it. */
enum {
  TWL_ARGUMENT_COUNT = 3,    /* a mask */
  TWL_OWN_CALLBACK = 1 << 2, /* else the callback is in the cell that the top bits name */
  TWL_PACKED = 1 << 3,       /* its one argument holds them all, as { count, ... } */
  TWL_NAMED = 1 << 4,
  TWL_KEYED = 1 << 5,
  TWL_SHAPE = (1 << 6) - 1, /* a mask of all the above */
  TWL_KIND_SHIFT = 6,
  TWL_KIND = 7 << TWL_KIND_SHIFT, /* a mask */
  TWL_FUNCTION = 0,
  TWL_METHOD = 1 << TWL_KIND_SHIFT,  /* the callback is the name of a method */
  TWL_CRON = 2 << TWL_KIND_SHIFT,    /* with or without TWL_METHOD */
  TWL_SLEEPER = 4 << TWL_KIND_SHIFT, /* a task's timer */
  TWL_CELL_SHIFT = 9,
};

/* A due call that is being put together. The pages with its values are on the stack. */
typedef struct twl_frame {
  twl_scheduler *scheduler;
  const tw_call *call;
  int anchors, cell_page, pages; /* stack indexes; `pages` is the one below the first */
  bool may_block;
  unsigned tag;   /* the timer's */
  unsigned plain; /* a bit for each page whose value keeps nothing alive, and need not be cleared */
} twl_frame;

/* What differs between the kinds of timer. The last three may be NULL. */
typedef struct twl_kind {
  /* Pushes the function to call and its arguments, and returns how many values that is; or makes
   * the call itself, and returns 0. An error is the callback's. */
  int (*call)(lua_State *L, twl_frame *frame);
  /* Adds to a row of `info`, which is on top of the stack, from the timer's detail below it. */
  void (*describe)(lua_State *L);
  /* The timer has been cancelled, and its values are still stored. Must not run Lua code. */
  void (*ended)(lua_State *L, twl_self self, const tw_timer *timer);
  /* Every timer of that cancel or clear is gone, and Lua code may run. */
  void (*after_ending)(lua_State *L, twl_world *world);
} twl_kind;

static inline const twl_kind *twl_kind_of(const twl_scheduler *scheduler, unsigned tag) {
  return scheduler->world->kinds[(tag & TWL_KIND) >> TWL_KIND_SHIFT];
}

typedef enum twl_run_mode { TWL_TRIGGER, TWL_ADVANCE, TWL_RESTORE } twl_run_mode;

/* One trigger, advance or restore. */
typedef struct twl_run {
  /* What to do; all zeros are one trigger. */
  twl_run_mode mode;
  tw_time left;    /* still to advance */
  tw_group *group; /* being restored */
  bool has_budget;
  uint64_t most_calls;
  tw_time real_end; /* of the budget, or TW_NEVER */

  /* How far it has come. */
  twl_scheduler *scheduler;
  struct twl_run *outer; /* the run whose callback called restore */
  struct twl_task *outer_task;
  uint64_t calls;
  tw_time round;
  bool begun;     /* some round has begun */
  bool in_round;  /* the last one has more to give */
  bool is_over;   /* it takes no more calls */
  bool caught_up; /* a restore has made every call */

  /* The call in progress. Its id is 0 between calls. */
  tw_call call;
  bool in_callback;  /* an error now, or the one just caught, is the callback's */
  bool escaping;     /* the handler has raised, with the shared table's `escaping` */
  bool is_cancelled; /* its timer is gone */
  bool is_suspended; /* the core has been told so */
  bool has_subject;  /* TWL_SUBJECT is this call's */
  bool has_due, is_timed;
  bool has_extras; /* any of the five above */
  tw_date due;
  tw_time timed_from; /* real time, less what was spent blocked */
} twl_run;

/* ---- arguments.c: checks, each of which returns a value in range or raises ---- */

/* A value to check, and what to call it in an error. */
typedef struct twl_value {
  int index;
  int argument;
  const char *option;   /* NULL for the argument itself */
  const char *function; /* NULL; or the Lua function that is having its argument checked */
} twl_value;

static inline twl_value twl_argument(int index) {
  return (twl_value){.index = index, .argument = index};
}

/* The call's argument at `position`, counted from 0 after `self`. */
static inline twl_value twl_nth(twl_self self, int position) {
  return (twl_value){.index = self.first + position,
                     .argument = (self.first > 1 ? 2 : 1) + position};
}

/* Pushes a field of the shared table; pops a value into one that exists. */
TW_INTERNAL void twl_push_shared(lua_State *L, const char *field);
TW_INTERNAL void twl_set_shared(lua_State *L, const char *field);

TW_INTERNAL int twl_refuse(lua_State *L, twl_value value, const char *reason);
TW_INTERNAL int twl_refuse_type(lua_State *L, twl_value value, const char *expected);

/* Raises if the first argument is the module: a colon was typed for a dot. */
TW_INTERNAL void twl_refuse_colon(lua_State *L);

/* Pushes the start of a string, short enough for a message. */
TW_INTERNAL const char *twl_push_quote(lua_State *L, int index);

/* Raises the error for TW_NO_MEMORY, TW_LIMIT or TW_CLOSED. */
TW_INTERNAL int twl_raise(lua_State *L, tw_status status);

/* True for a call's first TW_NO_MEMORY, after collecting garbage as Lua would. */
TW_INTERNAL bool twl_should_retry(lua_State *L, tw_status status, bool *collected);

/* Returns a status as a boolean, TW_NONE being false, or raises it. */
TW_INTERNAL int twl_return_status(lua_State *L, tw_status status);

/* One C function serves as `timer.f` and as `s:f`; its two upvalues tell which. For the module they
 * are the default scheduler and its anchors. For any method they are nil and the metatable. */
enum { TWL_BOUND = lua_upvalueindex(1), TWL_CONTEXT = lua_upvalueindex(2) };

TW_INTERNAL void *twl_check_object(lua_State *L, const char *class_name);

/* A scheduler's anchors take its place on the stack. The quick check is for calls whose first
 * argument cannot be a table: they report a colon when they refuse it. */
TW_INTERNAL twl_self twl_check_self(lua_State *L);
TW_INTERNAL twl_self twl_quick_self(lua_State *L);

/* A group's anchors go second on the stack; or in the quick check, above its `top` arguments. */
TW_INTERNAL twl_self twl_check_group(lua_State *L);
TW_INTERNAL twl_self twl_quick_group(lua_State *L, int top);

/* Finite; a numeric string counts. */
TW_INTERNAL double twl_check_number(lua_State *L, twl_value value);
TW_INTERNAL int64_t twl_check_integer(lua_State *L, twl_value value);
TW_INTERNAL int64_t twl_check_range(lua_State *L, twl_value value, int64_t least, int64_t most);

/* Milliseconds as nanoseconds. Delays and periods round down, and spans that move a clock round up,
 * so that float error never makes a timer miss its millisecond. The second check is quicker, and is
 * for an argument whose number is its index. */
TW_INTERNAL tw_time twl_check_any_delay(lua_State *L, twl_value value);
TW_INTERNAL tw_time twl_check_delay(lua_State *L, int index);
TW_INTERNAL tw_time twl_check_period(lua_State *L, twl_value value);
TW_INTERNAL tw_time twl_check_span(lua_State *L, twl_value value, tw_time most);

/* Nil and false give 0, which names no timer. */
TW_INTERNAL tw_id twl_check_id(lua_State *L, int index);

/* A wall time. As a date, one before 1970 is 0. */
TW_INTERNAL double twl_check_seconds(lua_State *L, twl_value value);
TW_INTERNAL tw_date twl_check_date(lua_State *L, twl_value value);

TW_INTERNAL bool twl_check_boolean(lua_State *L, twl_value value);
TW_INTERNAL void twl_check_name(lua_State *L, twl_value value);
TW_INTERNAL void twl_check_callable(lua_State *L, twl_value value);

/* For a last argument that is callable or nil. Leaves it on top, with false for nil. */
TW_INTERNAL bool twl_optional_callable(lua_State *L, int index);

/* Follows `__call` from the value on top, and replaces it. False if no function is there. */
TW_INTERNAL bool twl_find_function(lua_State *L);
TW_INTERNAL bool twl_is_text(lua_State *L, int index, const char *text);

/* Is given each option that is not false; `which` is its position in the list of names. */
typedef void twl_option_reader(lua_State *L, twl_value value, int which, void *target);

/* Returns how many options the table has. `hint` follows the reason if it has no place here. */
TW_INTERNAL int twl_read_options(lua_State *L, twl_value table, const char *const names[],
                                 const char *hint, twl_option_reader *read, void *target);

/* ---- clock.c ---- */

/* Never past TW_MAX_TIME: a clock that gets there stays there. */
TW_INTERNAL tw_time twl_now(const twl_scheduler *scheduler);
TW_INTERNAL void twl_clock_set_speed(twl_clock *clock, double speed);
TW_INTERNAL void twl_clock_skip(twl_clock *clock, tw_time span);
TW_INTERNAL void twl_clock_freeze(twl_clock *clock);
TW_INTERNAL void twl_clock_thaw(twl_clock *clock);

/* The real time that the clock takes for `span`; the span itself if the clock is stopped. */
TW_INTERNAL tw_time twl_real_span(const twl_clock *clock, tw_time span);

static inline uint64_t twl_ceiling_ms(tw_time span) {
  return (span + TW_MILLISECOND - 1) / TW_MILLISECOND;
}

/* The wall time. If it is the system's, the core is given it, and a step is noted. */
TW_INTERNAL tw_date twl_read_date(twl_scheduler *scheduler, tw_time now);
TW_INTERNAL void twl_set_date(twl_scheduler *scheduler, tw_date date, bool tied);

/* The clock, with the date brought up to it if there are timers that care. */
TW_INTERNAL tw_time twl_now_with_date(twl_scheduler *scheduler);
TW_INTERNAL void twl_push_date(lua_State *L, tw_date date);

/* ---- store.c: the Lua values of timers ---- */

/* A timer's callback, unless it is in a cell, and then its arguments fill the value columns. */
typedef enum twl_column {
  TWL_INLINE_ARGUMENTS = 3,
  TWL_NAME_COLUMN = 1 + TWL_INLINE_ARGUMENTS,
  TWL_KEY_COLUMN,
  TWL_DETAIL_COLUMN, /* a cron's entry */
  TWL_GROUP_COLUMN,  /* by the group's number, not by slot */
  TWL_COLUMNS
} twl_column;

enum { TWL_CELL_BITS = 7, TWL_CELLS = 1 << TWL_CELL_BITS };

/* The stack indexes of what a new timer is to keep. Its tag says which are used. */
typedef struct twl_values {
  int callback, arguments, name, key, detail;
} twl_values;

TW_INTERNAL void twl_push_weak_table(lua_State *L, const char *mode);

/* Replaces the `count` values on top of the stack by one table; and the reverse. */
TW_INTERNAL void twl_pack(lua_State *L, int count);
TW_INTERNAL int twl_unpack(lua_State *L);

/* The tag for a callback that is in a cell already, or -1. */
TW_INTERNAL int twl_find_cell(const twl_scheduler *scheduler, const void *callback);

/* The tag bits that say where a callback goes: a cell, or TWL_OWN_CALLBACK. */
TW_INTERNAL unsigned twl_choose_cell(twl_scheduler *scheduler, const void *callback, unsigned kind);

/* Pushes the pages for a new timer. If one is missing it returns false; then
 * twl_make_pages makes one more, which may run finalizers. Each leaves values on the stack. */
TW_INTERNAL bool twl_push_pages(lua_State *L, twl_self self, uint32_t slot, unsigned tag);
TW_INTERNAL void twl_make_pages(lua_State *L, twl_self self, uint32_t slot, unsigned tag);

/* Stores the values in those pages, which are above `top`, once the core has the timer. Never
 * allocates. */
TW_INTERNAL void twl_store(lua_State *L, twl_self self, int top, uint32_t slot, unsigned tag,
                           twl_values values);

/* For a name given later: true if its page is there. If not, makes it, which may run finalizers. */
TW_INTERNAL bool twl_has_name_page(lua_State *L, twl_self self, uint32_t slot);
TW_INTERNAL void twl_store_name(lua_State *L, int anchors, uint32_t slot, int index);

/* Each pushes one of a timer's values, and never allocates. */
TW_INTERNAL void twl_push_column(lua_State *L, int anchors, uint32_t slot, int column);
TW_INTERNAL void twl_push_callback(lua_State *L, int anchors, const tw_timer *timer);
TW_INTERNAL void twl_push_argument(lua_State *L, int anchors, const tw_timer *timer, int position);

/* Pushes a page, and then the userdata of a group that has timers. */
TW_INTERNAL void twl_push_group(lua_State *L, int anchors, tw_group *group);

/* Pushes what a timer is listed as: its name, or else its callback. */
TW_INTERNAL void twl_push_subject(lua_State *L, int anchors, const tw_timer *timer);

/* Keeps the running timer's subject in the anchors, where it outlasts the timer. */
TW_INTERNAL void twl_note_subject(lua_State *L, int anchors, twl_run *run);

/* For a due call. Opening the frame pushes the pages that hold its values; the next function counts
 * those. The last two push its callback, and its arguments, whose number is returned. */
TW_INTERNAL void twl_open_frame(lua_State *L, const twl_frame *frame);
TW_INTERNAL int twl_frame_pages(const twl_frame *frame);
TW_INTERNAL void twl_frame_callback(lua_State *L, const twl_frame *frame);
TW_INTERNAL int twl_frame_arguments(lua_State *L, twl_frame *frame);

/* Lets go of an ended timer's values, which is quicker if its `frame` is still open; else that is
 * NULL. Never allocates. */
TW_INTERNAL void twl_release(lua_State *L, twl_self self, const tw_timer *ended,
                             const twl_frame *frame);

/* For a closed scheduler: lets go of every page. */
TW_INTERNAL void twl_drop_store(lua_State *L, int anchors);

/* ---- threads.c: running the game's code where it may or may not block ---- */

/* True if a host has the scheduler, and this C function may end with twl_delegate. */
TW_INTERNAL bool twl_may_block(lua_State *L, const twl_scheduler *scheduler);

/* Returns what a Lua function of the shared table returns, given the `count` values on top. */
TW_INTERNAL int twl_delegate(lua_State *L, const char *function, int count);

/* As lua_pcall and lua_resume, for code that may not block: a host's blocking call raises. */
TW_INTERNAL int twl_guarded_call(lua_State *L, twl_world *world, int arguments, int results,
                                 int handler);
TW_INTERNAL int twl_guarded_resume(lua_State *L, twl_world *world, lua_State *thread, int arguments,
                                   int *results);

/* Pushes the error that a thread has failed with, and leaves it there for closing. */
TW_INTERNAL void twl_copy_error(lua_State *thread, lua_State *L);

/* Returns true, and the `count` values that a thread has yielded for the host. */
TW_INTERNAL int twl_return_blocked(lua_State *L, lua_State *thread, int count);

/* Closes the variables of a thread that is not running. True if it pushed an error. */
TW_INTERNAL bool twl_close_thread(lua_State *L, twl_world *world, lua_State *thread);

/* ---- errors.c: from an error in the game's code to the scheduler's handler ---- */

/* The state's message handler. It leaves the error as it is, and keeps the traceback. */
TW_INTERNAL void twl_define_catcher(lua_State *L, twl_world *world);
TW_INTERNAL void twl_push_catcher(lua_State *L, const twl_world *world);
TW_INTERNAL void twl_take_traceback(lua_State *L, const twl_world *world);

/* Pushes the traceback of a thread whose error is on top of `L`, or nil. Never raises. */
TW_INTERNAL void twl_trace_thread(lua_State *L, twl_world *world, lua_State *thread);

/* Replaces an error and its traceback by the handler and its arguments; returns how many values
 * that is. It is the error of the call of `run`; with no run, it is also counted. Raises a Ctrl-C
 * instead. */
TW_INTERNAL int twl_push_report(lua_State *L, twl_self self, tw_id id, const twl_run *run);

/* Makes such a call, and raises what the handler raises. Under a host it is left to a coroutine. */
TW_INTERNAL void twl_report(lua_State *L, twl_self self, tw_id id, const twl_run *run);

/* Raises the handler's error, which is on top, so that no run takes it for its callback's. */
TW_INTERNAL int twl_escape(lua_State *L, twl_scheduler *scheduler);

/* ---- wakeup.c: how long a host may sleep, and telling it when that no longer holds ---- */

/* Real time that a loop may sleep; TW_NEVER if no timer is counting down. */
TW_INTERNAL tw_time twl_next_wait(twl_scheduler *scheduler);

/* Calls the `on_earlier` hook if a timer is now due before what `next_due` last said. During a run
 * it does nothing: the run checks when it ends. */
TW_INTERNAL void twl_check_promise(lua_State *L, twl_self self);

/* The same but cheaper, when all that changed is one timer, due no sooner than `deadline`. */
TW_INTERNAL void twl_armed(lua_State *L, twl_self self, tw_time deadline);

/* The same after a change of the clock, which makes any wait that was given wrong. */
TW_INTERNAL void twl_clock_moved(lua_State *L, twl_self self);

TW_INTERNAL double twl_check_clock_speed(lua_State *L, twl_value value);

/* ---- callbacks.c: the kinds "function" and "method" ---- */

TW_INTERNAL extern const twl_kind twl_function_kind, twl_method_kind;
TW_INTERNAL int twl_call_method(lua_State *L, twl_frame *frame);
TW_INTERNAL int twl_call_function(lua_State *L, twl_frame *frame);

/* Checks a callable value, or in a group a method's name. Returns its kind. May run Lua code. */
TW_INTERNAL unsigned twl_check_callback(lua_State *L, twl_self self, twl_value value);

/* True if the group that is first on the stack has the method whose name is at index `name`. Leaves
 * two values on the stack. */
TW_INTERNAL bool twl_has_method(lua_State *L, twl_world *world, int name);

/* ---- keys.c ---- */

/* Checks a key, which is the first argument of a method, and returns its label in this group. */
TW_INTERNAL uint32_t twl_check_key(lua_State *L, const tw_group *group, int index);

/* Finds the timer that has the key at `index`, even during its last call. */
TW_INTERNAL bool twl_find_key(lua_State *L, twl_self self, int index, uint32_t label,
                              tw_timer *timer);

/* ---- arming.c: adding, changing and cancelling timers ---- */

/* A timer whose arguments have been checked. */
typedef struct twl_request {
  tw_time delay;
  tw_date date; /* or TW_NO_DATE */
  uint32_t label;
  twl_values values;
  tw_options options;
} twl_request;

/* Takes the values from `first` to the top of the stack as the request's arguments. */
TW_INTERNAL void twl_take_arguments(lua_State *L, twl_request *request, twl_value first);

/* Takes the call's first argument as the request's key. */
TW_INTERNAL void twl_take_key(lua_State *L, twl_self self, twl_request *request);

/* Adds the timer, and cancels the one that had its key. Leaves values on the stack. */
TW_INTERNAL tw_id twl_insert(lua_State *L, twl_self self, twl_request *request);

/* Ends a Lua call with twl_insert: it also tells the hook, and returns the id. */
TW_INTERNAL int twl_return_inserted(lua_State *L, twl_self self, twl_request *request);

/* True if it prevented a call. May close a task. */
TW_INTERNAL bool twl_cancel(lua_State *L, twl_self self, tw_id id);

/* Cancels the timers of a group or scheduler; then, if `closing`, closes that. Returns how many. */
TW_INTERNAL size_t twl_clear(lua_State *L, twl_self self, bool closing);

/* ---- tasks.c, calendar.c: the kinds "task" and "cron" ---- */

TW_INTERNAL extern const twl_kind twl_task_kind, twl_cron_kind;

/* Lets cron timers plan again after a step of the date, until real time `end`. Calls Lua. */
TW_INTERNAL void twl_follow_step(lua_State *L, twl_self self, tw_time end);

/* Pushes a function of timer/cron.lua, and the scheduler's book as its first argument. */
TW_INTERNAL void twl_push_cron_call(lua_State *L, twl_self self, const char *name);

/* Makes a request that of a cron timer, whose entry is on top of the stack. */
TW_INTERNAL void twl_take_cron_entry(lua_State *L, twl_request *request);

/* ---- inspect.c, profile.c ---- */

/* Each sets a field of the table on top of the stack. */
TW_INTERNAL void twl_set_integer(lua_State *L, const char *field, uint64_t value);
TW_INTERNAL void twl_set_ms(lua_State *L, const char *field, tw_time span);

/* Turns the subject on top of the stack into text: a callback becomes its "file:line". */
TW_INTERNAL void twl_subject_to_text(lua_State *L);

/* Counts a call of TWL_SUBJECT. */
TW_INTERNAL void twl_profile_add(lua_State *L, int anchors, tw_time elapsed);

/* ---- dispatch.c: the steps of a run ---- */

/* A run is entered while it makes calls, and left while a call is blocked and at its end. Entering
 * pushes one value, which must be on top for leaving. */
TW_INTERNAL void twl_enter_run(lua_State *L, twl_self self, twl_run *run);
TW_INTERNAL void twl_leave_run(lua_State *L, twl_self self, twl_run *run);

/* Begins a trigger's round, if that needs no Lua. True if it then has nothing to do. */
TW_INTERNAL bool twl_begins_idle(twl_scheduler *scheduler, twl_run *run);

/* Takes the next due call, and says so. */
TW_INTERNAL bool twl_take_call(lua_State *L, int anchors, twl_run *run);

/* Starts that call, as its kind's `call` does. */
TW_INTERNAL int twl_start_call(lua_State *L, twl_run *run, twl_frame *frame);

/* Makes the call one that can be finished after others have been made. */
TW_INTERNAL void twl_suspend_call(lua_State *L, int anchors, twl_run *run);

/* Adds the call to the profile if it was timed, and ends it. Only the first can raise. */
TW_INTERNAL void twl_stop_timing(lua_State *L, int anchors, twl_run *run);
TW_INTERNAL void twl_end_call(lua_State *L, int anchors, twl_run *run);

/* The wall time at which the call was due. */
TW_INTERNAL tw_date twl_due_date(twl_run *run);

/* For a call that has failed: notes its subject, and adds it to the profile. */
TW_INTERNAL void twl_prepare_report(lua_State *L, int anchors, twl_run *run);

/* True if the error on top is the running callback's, to be reported. It is then counted. */
TW_INTERNAL bool twl_is_callback_error(lua_State *L, twl_run *run);

/* Undoes what the run holds: its call, a frozen clock, a replay. Never raises. */
TW_INTERNAL void twl_end_run(lua_State *L, int anchors, twl_run *run);

/* True if the error on top, which has ended a run, is not to be raised. A restore that runs out of
 * memory has added its timers, so it says only that it has not caught up. */
TW_INTERNAL bool twl_ends_quietly(lua_State *L, const twl_run *run);

/* Pushes the results of a run that has ended, and returns how many. */
TW_INTERNAL int twl_push_run_results(lua_State *L, const twl_run *run);

TW_INTERNAL void twl_define_loop(lua_State *L, twl_world *world);

/* Makes all the calls on this coroutine, where none may block. Raises what the handler raises. */
TW_INTERNAL void twl_run_here(lua_State *L, twl_self self, twl_run *run);

/* ---- hosting.c: runs whose calls may block ---- */

/* Pushes a run that has not begun. For a restore, the group is first on the stack. */
TW_INTERNAL twl_run *twl_push_hosted_run(lua_State *L, twl_self self, const twl_run *plan);

/* From now on, a run that is dropped before its end is ended by the collector. */
TW_INTERNAL void twl_open_hosted_run(twl_run *run);

/* ---- format.c: the values of the saved format ---- */

enum { TWL_FORMAT = 1, TWL_MAX_SAVED_TIMERS = 1000000 };

/* Saving and restoring keep the Lua values of each timer at these offsets in one table. */
enum {
  TWL_HELD_METHOD = 1,
  TWL_HELD_NAME, /* these three are in the order of their columns */
  TWL_HELD_KEY,
  TWL_HELD_DETAIL,
  TWL_HELD_ARGUMENTS,
  TWL_HELD_VALUES = TWL_HELD_DETAIL + TWL_INLINE_ARGUMENTS
};

/* A number in a form that JSON keeps exactly. Reading is false for anything else. */
TW_INTERNAL void twl_push_saved_integer(lua_State *L, int64_t value);
TW_INTERNAL void twl_push_saved_float(lua_State *L, double value);
TW_INTERNAL bool twl_read_saved_integer(lua_State *L, int index, int64_t *value);
TW_INTERNAL bool twl_read_saved_float(lua_State *L, int index, double *value);

/* Replaces the `count` values on top of the stack by their flat list; or pushes the values of such
 * a list. Each returns NULL, or what is wrong. `values_used` counts towards the limit of one save.
 */
TW_INTERNAL const char *twl_write_arguments(lua_State *L, int count, int *values_used,
                                            int *bad_position);
TW_INTERNAL const char *twl_read_arguments(lua_State *L, int list, int *values_used);

/* ---- scheduler_object.c ---- */

/* Pushes the state's default scheduler. */
TW_INTERNAL void twl_push_default(lua_State *L, twl_world *world);

/* ---- What module.c registers, by source file ---- */

/* The calls that the module and schedulers share. */
TW_INTERNAL extern const luaL_Reg twl_error_calls[], twl_time_calls[], twl_arming_calls[],
    twl_task_makers[], twl_calendar_calls[], twl_inspect_calls[], twl_profile_calls[],
    twl_trigger_calls[], twl_group_makers[], twl_cooldown_makers[];

/* Methods, and metamethods. */
TW_INTERNAL extern const luaL_Reg twl_scheduler_calls[], twl_scheduler_events[], twl_group_calls[],
    twl_group_events[], twl_group_arming_calls[], twl_group_task_calls[],
    twl_group_calendar_calls[], twl_group_inspect_calls[], twl_group_saving_calls[],
    twl_group_restoring_calls[], twl_group_cooldown_calls[], twl_cooldown_calls[], twl_task_calls[],
    twl_run_events[];

/* The module's own functions, and the shared table's for the parts in Lua. Their upvalue is the
 * world. */
TW_INTERNAL extern const luaL_Reg twl_scheduler_functions[], twl_time_functions[],
    twl_task_functions[], twl_task_helpers[], twl_calendar_helpers[], twl_error_helpers[],
    twl_hosting_helpers[];

static inline twl_world *twl_own_world(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

#endif
