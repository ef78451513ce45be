/* The base of the Lua module: its state, its objects, the checks of arguments, and the clock.
 *
 * The module's layers are base, store, calls, kinds, run, saving and api. Each is a folder with one
 * header, and uses only the layers before it. Of the core they see only the tickwheel*.h headers.
 *
 * Rules for every file:
 * - Any Lua error jumps over C code, so a call does all that can fail before it changes the core.
 * - Making a Lua object, or calling anything, can run a finalizer that calls the module again, or
 *   that closes this very scheduler. Across those, hold ids and ask the core afresh. */
#ifndef TWL_BASE_H
#define TWL_BASE_H

#include "../../os/system.h"
#include "shared.h"
#include "versions.h"

/* Declares a function that the module's files share. Built as one unit, they are all static. */
#ifndef TWL_INTERNAL
#define TWL_INTERNAL TW_INTERNAL
#endif

enum { TWL_MAX_NAME = 1000, TWL_MAX_ARGUMENTS = 4096 };

/* What the schedulers of one Lua state share. */
typedef struct twl_state {
  struct twl_scope *scopes; /* the game's code that the module is running: see calls/current.c */
  int guard_depth;          /* calls in progress that may not block: see guards.c */
  bool has_guards;          /* a host has named the functions that block */
  bool has_resume;          /* a host has a coroutine.resume of its own */
  bool closes_tasks;        /* a call further up is closing the ended tasks */
  bool interrupted;         /* the error just caught is the interpreter's Ctrl-C */
  size_t unpaced;           /* bytes of cores that the collector has not been told of */
  int references[TWL_SHARED_COUNT];
} twl_state;

typedef enum twl_clock_state { TWL_RUNNING, TWL_STOPPED, TWL_FROZEN } twl_clock_state;

/* `advance` freezes the clock while it moves it. The real time that passes is added afterwards. */
typedef struct twl_clock {
  tw_time base;   /* its reading ... */
  tw_time origin; /* ... at this real time */
  double speed;
  twl_clock_state state;
} twl_clock;

/* What the clock shows at that real time, at most TW_MAX_TIME. */
static inline tw_time twl_clock_reading_at(const twl_clock *clock, tw_time real) {
  tw_time elapsed = real - clock->origin;
  if (clock->speed != 1) {
    double scaled = (double)elapsed * clock->speed;
    elapsed = scaled < (double)TW_MAX_TIME ? (tw_time)scaled : TW_MAX_TIME;
  }
  return clock->base + elapsed < TW_MAX_TIME ? clock->base + elapsed : TW_MAX_TIME;
}

/* What a scheduler has if it counts frames, or asks the game for the time: see game_time.c. */
typedef struct twl_game_time {
  unsigned fps;  /* or 0 */
  tw_time carry; /* the part of a frame that `skip` and `advance` have left over */
  bool has_clock, has_date, is_asking;
  tw_time reading; /* all that the game's clock has gone forward ... */
  double last_ms;  /* ... when it showed this */
  tw_time anchor;  /* the same two, when it was set or last went back */
  double anchor_ms;
  tw_date date;
} twl_game_time;

/* What cron timers have yet to do about a step of the date: see kinds/crons.c. */
enum { TWL_HAS_CRONS = 1, TWL_DATE_STEPPED = 2, TWL_REPLANNING = 4 };

typedef enum twl_hook_state { TWL_NO_HOOK, TWL_HOOK_SPENT, TWL_HOOK_ARMED } twl_hook_state;

/* A scheduler's userdata. The core's scheduler follows it, and stays valid after closing. */
typedef struct twl_scheduler {
  twl_clock clock;
  twl_game_time *game_time; /* or NULL */
  twl_state *state;
  struct twl_common *common;   /* values that are kept once; NULL while it is small */
  struct twl_call *call;       /* of the trigger or advance that is executing, or NULL */
  struct twl_job *reserved_by; /* a blocked run that has more calls to make, or NULL */
  lua_Alloc allocate;
  void *allocator_state;
  tw_time alarm_due; /* what `next_due` last told a host that has a hook; else 0 */
  uint64_t alarm_date;
  tw_time date_read_at; /* real time */
  tw_date stepped_from, stepped_to;
  uint64_t errors;
  size_t peak_bytes;   /* of the core */
  uint32_t restores;   /* in progress */
  uint32_t changes;    /* goes up when stored values are released or moved */
  uint32_t free_group; /* a freed group number plus 1, or 0 */
  uint32_t new_group;  /* the first group number that was never used */
  uint32_t replan_slot;
  uint8_t crons;      /* TWL_HAS_CRONS and so on */
  uint8_t hook;       /* a twl_hook_state */
  bool hook_is_hosts; /* it is timer/host.lua's own, which never blocks */
  bool has_host, is_default, profiling, stopping;
} twl_scheduler;

static inline tw_scheduler *twl_core(twl_scheduler *scheduler) {
  return (tw_scheduler *)(scheduler + 1);
}

static inline bool twl_is_closed(twl_scheduler *scheduler) {
  return tw_is_closed(twl_core(scheduler));
}

/* Every Lua value of a scheduler hangs from one table, its roots, which the userdata keeps alive.
 * The registry is not used, so a dropped scheduler is collected with its callbacks. An unused entry
 * holds false, so setting one never allocates. The roots are also the metatable of its groups. */
enum {
  TWL_CLASS_MARK = TWL_RESERVED_ROOTS + 1, /* in any object's metatable: see objects.c */
  TWL_SELF,                                /* the userdata */
  TWL_COMMON_PAGE,                         /* the callbacks that are kept once */
  TWL_FIRST_PAGE,
  /* These are nil until they are set, which keeps a small scheduler small. */
  TWL_SPARE_PAGES = -1,    /* a weak table of the store's empty pages */
  TWL_HANDLER = -2,        /* what `on_error` was given */
  TWL_HOOK = -3,           /* what `on_earlier` was given */
  TWL_CRON_HISTORY = -4,   /* what timer/cron.lua knows of this scheduler's dates */
  TWL_PROFILE = -5,        /* the rows of the profile */
  TWL_COMMON_ENTRIES = -6, /* the memory of the scheduler's `common` ... */
  TWL_GAME_TIME = -7,      /* ... and of its `game_time` */
  TWL_CLOCK_FUNCTION = -8, /* what `clock` was given ... */
  TWL_DATE_FUNCTION = -9,  /* ... and `walltime` */
  TWL_SPARE_RUN = -10,     /* the job of a hosted run that never blocked */
  TWL_KEPT_LIST = -11      /* see calls/identity.c */
};

/* A group's userdata. The core's group follows it, and then any quick keys: see store/store.h. */
typedef union twl_group {
  twl_scheduler *scheduler;
  uint64_t alignment;
} twl_group;

static inline tw_group *twl_core_group(twl_group *object) { return (tw_group *)(object + 1); }

/* The bits of a group's byte. */
enum {
  TWL_QUICK_KEY_COUNT = 7,        /* a mask */
  TWL_GROUP_HAS_METHODS = 1 << 4, /* it was made with them, and so has room for quick keys */
  TWL_GROUP_IS_WIDE = 1 << 5,     /* it has every field: see groups.c */
  TWL_GROUP_HAS_KEY = 1 << 6,
  TWL_GROUP_WAS_SAVED = 1 << 7
};

static inline bool twl_was_made_with_methods(tw_group *group) {
  return *tw_group_byte(group) & TWL_GROUP_HAS_METHODS;
}

static inline bool twl_is_wide(tw_group *group) {
  return *tw_group_byte(group) & TWL_GROUP_IS_WIDE;
}

/* A group's word has its number in the store, and these marks above that. */
#define TWL_GROUP_NUMBER ((UINT32_C(1) << 27) - 1)
#define TWL_GROUP_IS_TRANSIENT (UINT32_C(1) << 27)
#define TWL_GROUP_OWN_OWNER (UINT32_C(1) << 28) /* these two are for timer/owners.lua */
#define TWL_GROUP_OWN_METHODS (UINT32_C(1) << 29)
#define TWL_GROUP_WAS_RESTORED (UINT32_C(1) << 30)
#define TWL_GROUP_RESTORE_FAILED (UINT32_C(1) << 31) /* or is still in progress */

static inline bool twl_is_marked(tw_group *group, uint32_t mark) {
  return *tw_group_word(group) & mark;
}

static inline void twl_mark(tw_group *group, uint32_t mark, bool is_set) {
  *tw_group_word(group) = is_set ? *tw_group_word(group) | mark : *tw_group_word(group) & ~mark;
}

/* Field 1 of every object but a group is its scheduler's roots. */
enum { TWL_ROOTS_FIELD = 1, TWL_METHODS_FIELD = 1, TWL_LINK_FIELD, TWL_OWNER_FIELD };

/* What a call is for. A group's userdata is first on the stack. */
typedef struct twl_self {
  twl_scheduler *scheduler;
  tw_group *group; /* or NULL */
  int roots;       /* a stack index, once they have been pushed */
  int first;       /* the stack index of the first argument proper */
} twl_self;

/* ---- shared.c: the values of shared.h ---- */

/* The registry's keys for the twl_state, and the table that `require "timer.core"` returns. */
#define TWL_STATE_KEY "tickwheel.state"
#define TWL_CORE_TABLE "tickwheel"

#define TWL_CORE_FUNCTION(name, arguments) TWL_INTERNAL int twl_core_##name(lua_State *L);
TWL_CORE_FUNCTIONS(TWL_CORE_FUNCTION)

/* Those functions, and the module's own, have the state as their upvalue. */
static inline twl_state *twl_own_state(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

static inline int twl_push_shared(lua_State *L, const twl_state *state, twl_shared which) {
  return lua_rawgeti(L, LUA_REGISTRYINDEX, state->references[which]);
}

static inline void twl_set_shared(lua_State *L, const twl_state *state, twl_shared which) {
  lua_rawseti(L, LUA_REGISTRYINDEX, state->references[which]);
}

TWL_INTERNAL twl_state *twl_state_of(lua_State *L);
TWL_INTERNAL void twl_define_shared(lua_State *L, twl_state *state);
TWL_INTERNAL void twl_clear_shared(lua_State *L, const twl_state *state, twl_shared which);

/* Pushes one of TWL_LUA_FUNCTIONS; or calls it with the `arguments` on top of the stack. */
TWL_INTERNAL void twl_push_lua(lua_State *L, const twl_state *state, twl_shared which);
TWL_INTERNAL void twl_call_lua(lua_State *L, twl_shared which, int arguments, int results);

/* The same for a function that may refuse, by returning nil and a reason. That is raised at the
 * caller's line, and blames the argument at the stack index `blamed`, unless that is 0. A third
 * result takes the place of `blamed`. Returns `results`, which is at most 2. */
TWL_INTERNAL int twl_ask_lua(lua_State *L, twl_shared which, int arguments, int results,
                             int blamed);

/* Pushes the values at these stack indexes again, and returns how many. */
TWL_INTERNAL int twl_push_copies(lua_State *L, int first, int last);

/* Pushes a value as timer/text.lua quotes it for a message. */
TWL_INTERNAL const char *twl_push_quote(lua_State *L, int index);

TWL_INTERNAL void twl_push_weak_table(lua_State *L, const char *mode);

/* Lets a tool that walks the heap through tables, such as skynet's sharetable.update, find the
 * value at `index`. It does not keep the value alive. */
TWL_INTERNAL void twl_keep_reachable(lua_State *L, const twl_state *state, int index);

/* ---- objects.c ---- */

/* One C function can serve as `timer.f`, `s:f` and `g:f`; its upvalues tell which. For the
 * module they are the default scheduler, its roots, and its page of common values. A method has
 * one, which is true if its class is that of groups. */
enum {
  TWL_BOUND = lua_upvalueindex(1),
  TWL_BOUND_ROOTS = lua_upvalueindex(2),
  TWL_BOUND_COMMON = lua_upvalueindex(3)
};

/* Marks the table on top of the stack as a metatable of that class. */
TWL_INTERNAL void twl_mark_class(lua_State *L, twl_shared class);
TWL_INTERNAL void *twl_check_object(lua_State *L, twl_shared class);

/* The quick checks are for calls whose first argument cannot be a table: they report a colon when
 * they refuse it. The one for a group leaves values above the call's `given` arguments, with its
 * roots. */
TWL_INTERNAL twl_self twl_check_self(lua_State *L);
TWL_INTERNAL twl_self twl_quick_self(lua_State *L);
TWL_INTERNAL twl_self twl_quick_group(lua_State *L, int given);

/* Those three also ask the game for the time. This one does not, and is for a scheduler. */
TWL_INTERNAL twl_self twl_find_self(lua_State *L);

/* Each pushes the roots, unless they are an upvalue, so it comes after the checks of arguments. The
 * second is for any object but a group. */
TWL_INTERNAL twl_self twl_with_roots(lua_State *L, twl_self self);
TWL_INTERNAL twl_self twl_self_of(lua_State *L, int object, twl_scheduler *scheduler);
TWL_INTERNAL twl_self twl_self_of_group(lua_State *L, int object);

/* The userdata at `index` if it is of that class, or NULL. */
TWL_INTERNAL void *twl_test_object(lua_State *L, int index, twl_shared class);

/* Gives the object on top of the stack its class. The second is for a group. */
TWL_INTERNAL void twl_set_class(lua_State *L, const twl_state *state, twl_shared class);
TWL_INTERNAL void twl_set_group_class(lua_State *L, twl_self self);

/* ---- groups.c. `object` is the stack index of a group ---- */

/* Pushes a group's userdata of `size` bytes, inside `self` if that is a group. Its owner and its
 * methods, or nil for each, are at the stack index `owner` and after it. Returns the bits for its
 * byte. */
TWL_INTERNAL uint8_t twl_push_group_object(lua_State *L, twl_self self, size_t size, int owner,
                                           bool has_methods, bool is_lasting);

/* Pushes the group's methods, perhaps above another value. False if it has none. */
TWL_INTERNAL bool twl_push_methods(lua_State *L, int object, tw_group *group);

/* Pushes the owner, once one value lies above those. `was_wide` is from before they were pushed. */
TWL_INTERNAL void twl_push_owner_of_method(lua_State *L, int object, tw_group *group,
                                           bool was_wide);

/* Pushes one of a group's fields, or nil, and returns its type. */
TWL_INTERNAL int twl_push_group_field(lua_State *L, int object, int field);
TWL_INTERNAL int twl_push_owner(lua_State *L, int object);

/* A group's link keeps its parent alive. It is that parent, or nil; or, once the group has more to
 * keep, a table: see timer/groups.lua. This pushes one field of it. */
TWL_INTERNAL int twl_push_linked(lua_State *L, int object, const char *field);

/* `parent` is the stack index of a group, or of nil or false. Setting it cannot fail after the
 * reservation, which may run finalizers. */
TWL_INTERNAL void twl_reserve_link(lua_State *L, int object);
TWL_INTERNAL void twl_set_parent(lua_State *L, int object, int parent);

/* Pushes and returns what a holder has under a key. `kind` is "groups" or "cooldowns". */
TWL_INTERNAL void *twl_push_part(lua_State *L, int holder, const char *kind, int key);

/* These change a holder's table of groups in one step, which no debug hook can interrupt. The first
 * does nothing for a group with no key. The second cannot fail after timer/parts.lua's reserve_key.
 */
TWL_INTERNAL void twl_drop_group_key(lua_State *L, int holder, int object);
TWL_INTERNAL void twl_give_group_key(lua_State *L, int holder, int key, int object);

/* A group is saved once it, or a group in which it has a key, was saved or restored. It is left out
 * if a save of a group around it would miss it for lack of a key. A transient group is apart from
 * all around it. */
typedef enum twl_saving { TWL_UNSAVED, TWL_SAVED, TWL_LEFT_OUT } twl_saving;

TWL_INTERNAL twl_saving twl_saving_of(tw_group *group);

/* ---- Small helpers ---- */

static inline void twl_set_false(lua_State *L, int table, int key) {
  lua_pushboolean(L, false);
  lua_rawseti(L, table, key);
}

/* Each sets a field of the table on top of the stack. */
static inline void twl_set_boolean(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

static inline void twl_set_flag(lua_State *L, const char *name, bool is_set) {
  if (is_set) /* else it stays absent */
    twl_set_boolean(L, name, true);
}

static inline void twl_set_number(lua_State *L, const char *name, double value) {
  twl_push_number(L, value);
  lua_setfield(L, -2, name);
}

static inline bool twl_is_false(lua_State *L, int index) {
  return lua_isboolean(L, index) && !lua_toboolean(L, index);
}

static inline int twl_return_nil(lua_State *L) {
  lua_pushnil(L);
  return 1;
}

static inline uint64_t twl_ceiling_ms(tw_time span) {
  return (span + TW_MILLISECOND - 1) / TW_MILLISECOND;
}

/* To the nearest microsecond, which is about all that a double holds of today's date. */
static inline tw_date twl_date_of(double seconds) {
  tw_date whole = seconds > 0 ? (tw_date)seconds : 0;
  return seconds > 0 ? whole * 1000000 + ((tw_date)((seconds - (double)whole) * 2e6) + 1) / 2 : 0;
}

static inline double twl_seconds_of(tw_date date) { return date > 0 ? (double)date / 1e6 : 0; }

/* ---- game_time.c ---- */

static inline unsigned twl_fps(const twl_scheduler *scheduler) {
  return scheduler && scheduler->game_time ? scheduler->game_time->fps : 0;
}

/* The one pair that scales: milliseconds to millionths of a frame, and the core's time to ms. */
TWL_INTERNAL tw_time twl_frames_of(unsigned fps, double ms);
TWL_INTERNAL double twl_ms_of(const twl_scheduler *scheduler, tw_time span);

/* Pushes a time left: rounded up to a millisecond, or exactly if the scheduler counts frames. */
TWL_INTERNAL void twl_push_time_left(lua_State *L, const twl_scheduler *scheduler, tw_time span);

/* Gives a scheduler its `game_time`, unless it has one. May run finalizers. */
TWL_INTERNAL twl_game_time *twl_need_game_time(lua_State *L, twl_self self);

/* Calls the game's clock or date function at `index`, and returns the number. The first raises if
 * that fails; the second pushes the error, and returns false. */
TWL_INTERNAL double twl_ask_function(lua_State *L, twl_scheduler *scheduler, int index,
                                     bool is_date);
TWL_INTERNAL bool twl_try_game_time(lua_State *L, twl_scheduler *scheduler);

/* Every public call begins with this. No Lua may run in most places that read the clock, so they
 * all go by this one reading. */
static inline void twl_ask_game_time(lua_State *L, twl_scheduler *scheduler) {
  if (scheduler->game_time && !twl_try_game_time(L, scheduler))
    lua_error(L);
}

/* ---- guards.c ---- */

typedef struct twl_hook {
  lua_Hook call;
  int mask, count;
} twl_hook;

/* Raising one returns the debug hook that it displaces. */
TWL_INTERNAL twl_hook twl_raise_guard(twl_state *state, lua_State *thread);
TWL_INTERNAL void twl_lower_guard(twl_state *state, lua_State *thread, twl_hook displaced);

/* As lua_pcall, for code that may not block: a host's blocking call raises. */
TWL_INTERNAL int twl_guarded_call(lua_State *L, twl_state *state, int arguments, int results,
                                  int handler);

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

TWL_INTERNAL int twl_refuse(lua_State *L, twl_value value, const char *reason);
TWL_INTERNAL int twl_refuse_type(lua_State *L, twl_value value, const char *expected);

/* Refuses the argument at `index`, unless the condition holds. */
static inline void twl_expect(lua_State *L, bool condition, int index, const char *reason) {
  if (!condition)
    luaL_argerror(L, index, reason);
}

/* Raises if the first argument is the module: a colon was typed for a dot. */
TWL_INTERNAL void twl_refuse_colon(lua_State *L);

/* Raises the error for TW_NO_MEMORY, TW_LIMIT or TW_CLOSED. */
TWL_INTERNAL int twl_raise(lua_State *L, tw_status status);

/* Returns a status as a boolean, TW_NONE being false, or raises it. */
TWL_INTERNAL int twl_return_status(lua_State *L, tw_status status);

static inline bool twl_collects_for(lua_State *L, tw_status status, bool *collected) {
  if (status != TW_NO_MEMORY || *collected)
    return false;
  lua_gc(L, LUA_GCCOLLECT, 0);
  return *collected = true;
}

/* Sets `status` to the result of a call of the core. Lua collects garbage when its allocator
 * refuses, and the core cannot; so this collects, and makes the attempt once more. */
#define TWL_ATTEMPT(L, status, attempt)                                                            \
  for (bool collected = false; twl_collects_for(L, (status) = (attempt), &collected);)             \
  (void)0

/* Finite; a numeric string counts. */
TWL_INTERNAL double twl_check_number(lua_State *L, twl_value value);
TWL_INTERNAL double twl_check_ms(lua_State *L, twl_value value);
TWL_INTERNAL bool twl_is_endless(lua_State *L, int index); /* true for math.huge */
TWL_INTERNAL int64_t twl_check_integer(lua_State *L, twl_value value);
TWL_INTERNAL int64_t twl_check_range(lua_State *L, twl_value value, int64_t least, int64_t most);

/* Milliseconds as the core's time for that scheduler, or with NULL as real nanoseconds. Delays and
 * periods round down, and spans that move a clock round up, so that float error never makes a timer
 * miss its millisecond. The second check is quicker. */
TWL_INTERNAL tw_time twl_check_any_delay(lua_State *L, const twl_scheduler *scheduler,
                                         twl_value value);
TWL_INTERNAL tw_time twl_check_delay(lua_State *L, const twl_scheduler *scheduler, int index);
TWL_INTERNAL tw_time twl_check_period(lua_State *L, const twl_scheduler *scheduler,
                                      twl_value value);
TWL_INTERNAL tw_time twl_check_span(lua_State *L, const twl_scheduler *scheduler, twl_value value);
TWL_INTERNAL double twl_check_clock_speed(lua_State *L, twl_value value);

/* Nil and false give 0, which names no timer. */
TWL_INTERNAL tw_id twl_check_id(lua_State *L, int index);

/* A wall time. As a date, one before 1970 is 0. */
TWL_INTERNAL double twl_check_seconds(lua_State *L, twl_value value);
TWL_INTERNAL tw_date twl_check_date(lua_State *L, int index);

TWL_INTERNAL bool twl_check_boolean(lua_State *L, twl_value value);
TWL_INTERNAL void twl_check_name(lua_State *L, twl_value value);
TWL_INTERNAL bool twl_is_callable(lua_State *L, int index);
TWL_INTERNAL void twl_check_callable(lua_State *L, int index);

/* For a last argument that is callable or nil. Leaves it on top, with false for nil. */
TWL_INTERNAL bool twl_optional_callable(lua_State *L, int index);

/* Follows `__call` from the value on top, and replaces it. False if no function is there. */
TWL_INTERNAL bool twl_find_function(lua_State *L);
TWL_INTERNAL bool twl_is_text(lua_State *L, int index, const char *text);

/* Each pushes the options that are in `names` and not false. It notes them at the same positions in
 * `given`, which starts as zeros. The first refuses any other option. The second returns
 * TWL_OTHER_OPTIONS if there is one, or else how many there are; its `hint` follows the reason if
 * the table is no table of options. */
enum { TWL_OTHER_OPTIONS = -1 };
TWL_INTERNAL void twl_read_options(lua_State *L, int table, const char *const names[],
                                   twl_value given[]);
TWL_INTERNAL int twl_find_options(lua_State *L, int table, const char *const names[],
                                  twl_value given[], const char *hint);

/* ---- clock.c ---- */

/* Never past TW_MAX_TIME: a clock that gets there stays there. */
TWL_INTERNAL tw_time twl_read_clock(const twl_scheduler *scheduler);
TWL_INTERNAL void twl_clock_set_speed(twl_scheduler *scheduler, double speed);
TWL_INTERNAL void twl_clock_skip(twl_clock *clock, tw_time span);
TWL_INTERNAL void twl_clock_freeze(twl_scheduler *scheduler);
TWL_INTERNAL void twl_clock_thaw(twl_clock *clock);

/* What the clock counts: the system's monotonic time, or the game's. */
TWL_INTERNAL tw_time twl_source_time(const twl_scheduler *scheduler);
TWL_INTERNAL bool twl_has_system_date(twl_scheduler *scheduler);

/* The real time that the clock takes for `span`; the span itself if the clock is stopped. */
TWL_INTERNAL tw_time twl_real_span(const twl_clock *clock, tw_time span);

/* The wall time. If it is the system's, the core is given it, and a step is noted. */
TWL_INTERNAL tw_date twl_read_date(twl_scheduler *scheduler, tw_time now);
TWL_INTERNAL tw_date twl_today(twl_scheduler *scheduler);
TWL_INTERNAL void twl_set_date(twl_scheduler *scheduler, tw_date date, bool tied);

/* The same for deciding what is due: the system's date is held back until `os.time()` shows its
 * second, so that a callback never reads the second before its date. */
TWL_INTERNAL tw_date twl_read_shown_date(twl_scheduler *scheduler, tw_time now);

/* Returns `now`, and reads that date if there are timers that care. */
TWL_INTERNAL tw_time twl_with_date(twl_scheduler *scheduler, tw_time now);
TWL_INTERNAL void twl_push_date(lua_State *L, tw_date date);
TWL_INTERNAL void twl_push_ms(lua_State *L, tw_time span); /* of real time */

#endif
