/* tickwheel's core: timers for C and C++, with no clock, I/O, threads or globals of its own.
 *
 * The caller supplies the time and an allocator, and pulls the timers that are due:
 *
 *   tw_add(scheduler, now, 100 * TW_MILLISECOND, &options, &id);
 *   ...
 *   tw_call call;
 *   tw_begin(scheduler, now);
 *   while (tw_next(scheduler, &call) == TW_OK)
 *     handle(call.timer.data);
 *
 * The loop's body may call any function here but tw_begin, tw_next and tw_free. A function that
 * fails changes nothing. A scheduler is for one thread at a time; schedulers share nothing. */
#ifndef TICKWHEEL_H
#define TICKWHEEL_H

#if !defined(__cplusplus) && !defined(_MSC_VER) &&                                                 \
    (!defined(__STDC_VERSION__) || __STDC_VERSION__ < 201112L)
#error                                                                                             \
    "tickwheel needs C11 or later: add -std=c11 to the compiler's flags (for LuaRocks, to CFLAGS)"
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TW_VERSION_MAJOR 0
#define TW_VERSION_MINOR 4
#define TW_VERSION_PATCH 0
#define TW_VERSION "0.4.0"
#define TW_VERSION_NUMBER (TW_VERSION_MAJOR * 10000 + TW_VERSION_MINOR * 100 + TW_VERSION_PATCH)

/* Compile the core with TW_HIDDEN to keep a shared object that contains it from exporting it. */
#if defined(TW_HIDDEN) && defined(__GNUC__) && !defined(_WIN32)
#define TW_API __attribute__((visibility("hidden")))
#else
#define TW_API
#endif

/* The TW_VERSION_NUMBER of the library that is linked. */
TW_API int tw_version(void);

/* Nanoseconds. Every `now` is a reading of one clock of the caller's, at most TW_MAX_TIME. A
 * reading from before the millisecond of the last tw_begin counts as that millisecond. */
typedef uint64_t tw_time;

#define TW_MILLISECOND UINT64_C(1000000)
#define TW_YEAR (UINT64_C(31557600000) * TW_MILLISECOND)
#define TW_MAX_DELAY (100 * TW_YEAR)
#define TW_MAX_TIME (250 * TW_YEAR)
#define TW_NEVER UINT64_MAX

/* Positive, below 2^53, and never given twice by one scheduler. The first 10^13 are below 10^14. */
typedef uint64_t tw_id;

typedef enum tw_status {
  TW_OK,
  TW_NONE,      /* no such timer, nothing to change, or nothing more is due */
  TW_INVALID,   /* an argument is out of its range */
  TW_NO_MEMORY, /* the allocator refused */
  TW_LIMIT,     /* too many timers, or groups nested too deeply */
  TW_CLOSED     /* after tw_close */
} tw_status;

typedef struct tw_scheduler tw_scheduler;
typedef struct tw_group tw_group;

/* ---- Schedulers ---- */

/* Works as realloc does, and frees when `new_size` is 0. Lua's allocators have this form. */
typedef void *tw_allocator(void *context, void *block, size_t old_size, size_t new_size);

/* The C library's realloc and free. */
TW_API tw_allocator tw_default_allocator;

/* They behave alike. A wheel's operations are O(1); a heap's are O(log n), but it is small. The
 * third is a heap that becomes a wheel once it has some dozens of timers. */
typedef enum tw_queue_kind { TW_WHEEL, TW_HEAP, TW_HEAP_THEN_WHEEL = 16 } tw_queue_kind;

typedef struct tw_config {
  tw_allocator *allocate;
  void *context; /* passed to `allocate` */
  tw_time now;
  uint64_t seed; /* schedulers with different seeds, in practice, share no ids */
  tw_queue_kind queue;
} tw_config;

/* Returns NULL if memory is short or `config` is invalid. A NULL `config` makes a wheel at time 0,
 * on the default allocator. */
TW_API tw_scheduler *tw_new(const tw_config *config);
TW_API void tw_free(tw_scheduler *scheduler);

/* The same in tw_size() bytes of the caller's, aligned for uint64_t. tw_init allocates nothing.
 * tw_close frees all that the scheduler holds, groups included. The scheduler then answers every
 * call as an empty one would, and adding gives TW_CLOSED. */
TW_API size_t tw_size(void);
TW_API tw_scheduler *tw_init(void *memory, const tw_config *config);
TW_API void tw_close(tw_scheduler *scheduler);

/* ---- Timers ---- */

/* All zeros make a one-shot timer. */
typedef struct tw_options {
  tw_time period; /* 0, or TW_MILLISECOND to TW_MAX_DELAY */
  void *data;     /* the caller's; costs memory only where it is not NULL */
  uint16_t tag;   /* the caller's */
  bool catchup;   /* needs a period: after a stall, make every missed call instead of one */
  uint32_t times; /* needs a period: the calls to make, or 0 for no end */
  bool kept; /* starts with no call to come, and lasts until it is cancelled: tw_reset starts it */
  tw_group *group; /* one of this scheduler's, or NULL */
} tw_options;

/* A timer that is due or has ended. */
typedef struct tw_timer {
  tw_id id; /* 0: there is no such timer, and the other fields are unset */
  void *data;
  uint32_t slot; /* see "Slots" */
  uint16_t tag;
  bool emptied_page;  /* it has ended, and was the last in its page of slots */
  bool emptied_group; /* it has ended, and was the last of its group's own timers */
  tw_group *group;
} tw_timer;

/* Is told of each timer that a call ends. It must not call the scheduler. */
typedef void tw_visitor(void *context, const tw_timer *ended);

/* Adds a timer, due at the first whole millisecond at or after now + delay. With no delay it is
 * due from the next tw_begin. `options` may be NULL. */
TW_API tw_status tw_add(tw_scheduler *scheduler, tw_time now, tw_time delay,
                        const tw_options *options, tw_id *id);

/* Moves the next call to now + delay; during a timer's last call, gives it one more. `change` may
 * be NULL. Its period, times and catchup replace the timer's unless zero, and its tag's bits are
 * added. */
TW_API tw_status tw_reset(tw_scheduler *scheduler, tw_time now, tw_id id, tw_time delay,
                          const tw_options *change);

/* Pauses a timer, which keeps its time left, or resumes it. With `catchup` it also keeps its
 * overdue calls. TW_NONE if that changes nothing. */
TW_API tw_status tw_set_paused(tw_scheduler *scheduler, tw_time now, tw_id id, bool paused);

/* Ends a timer, and describes it in `ended` unless that is NULL. True if that prevented a call,
 * which it does not during the timer's last one. Never fails. */
TW_API bool tw_cancel(tw_scheduler *scheduler, tw_id id, tw_timer *ended);

/* Cancels every timer; returns how many had a call to come. `visit` may be NULL. */
TW_API size_t tw_clear(tw_scheduler *scheduler, tw_visitor *visit, void *context);

/* ---- Groups ----
 * Each call covers the inner groups too, and takes time in proportion to their size at most. */

enum { TW_MAX_DEPTH = 100 };

/* `parent` may be NULL. The group lasts until tw_group_free, or until its scheduler ends. */
TW_API tw_status tw_group_new(tw_scheduler *scheduler, tw_group *parent, tw_group **made);

/* False, and frees nothing, while the group has a timer or an inner group. */
TW_API bool tw_group_free(tw_scheduler *scheduler, tw_group *group);

TW_API size_t tw_group_count(const tw_group *top);
TW_API size_t tw_group_clear(tw_scheduler *scheduler, tw_group *top, tw_visitor *visit,
                             void *context);

/* A timer counts down only while neither it nor a group around it is paused. */
TW_API tw_status tw_group_set_paused(tw_scheduler *scheduler, tw_time now, tw_group *group,
                                     bool paused);

#define TW_MIN_SPEED 0.001
#define TW_MAX_SPEED 1000.0

/* A group's own time runs at its speed times that of each group around it; the product stays within
 * 1e-12 to 1e12. The delays, periods and time left of its timers are in that time, except for dated
 * timers. A change keeps each timer's time left and its grid, and the order of equal deadlines. */
TW_API tw_status tw_group_set_speed(tw_scheduler *scheduler, tw_time now, tw_group *group,
                                    double speed);
TW_API double tw_group_speed(const tw_group *group);

/* Puts `group` inside `parent`, or at the top if that is NULL. Its timers keep their time left.
 * TW_INVALID if `parent` is `group` or inside it; TW_LIMIT if they would nest too deeply. */
TW_API tw_status tw_group_move(tw_scheduler *scheduler, tw_time now, tw_group *group,
                               tw_group *parent);

TW_API tw_group *tw_group_parent(const tw_group *group);

/* A reading of a group's own time. */
typedef struct tw_mark {
  double high, low; /* private */
} tw_mark;

/* The group's own time since `mark`, at most TW_MAX_TIME; the mark moves on by as much. Use it once
 * on a zeroed mark to start it. With this a cooldown can follow a group's pauses and speed.
 * A NULL `group` stands for the caller's clock. */
TW_API tw_time tw_group_elapsed(const tw_group *group, tw_time now, tw_mark *mark);

/* ---- The calendar ---- */

/* Microseconds since the Unix epoch, up to the end of the year 9999. */
typedef int64_t tw_date;

#define TW_MAX_DATE INT64_C(253402300799999999)
#define TW_NO_DATE INT64_C(-1)

/* A `tied` date moves on with the clock. Any other stands until it is set again: pass the system's
 * date before each round. It is 0 at first. Setting it costs the same with any number of timers. */
TW_API tw_status tw_set_date(tw_scheduler *scheduler, tw_time now, tw_date date, bool tied);
TW_API tw_date tw_get_date(const tw_scheduler *scheduler, tw_time now);

/* Adds a timer that is due when the date reaches `date`; a pause does not move that. Overdue
 * ones run by date, and those with one date in the order of adding. Later calls, if it has a
 * period, go by the clock. tw_reset refuses such a timer, and tw_reset_at any other. */
TW_API tw_status tw_add_at(tw_scheduler *scheduler, tw_time now, tw_date date,
                           const tw_options *options, tw_id *id);
TW_API tw_status tw_reset_at(tw_scheduler *scheduler, tw_time now, tw_id id, tw_date date);

/* The earliest date of the timers that tw_next_due does not cover, or TW_NO_DATE. */
TW_API tw_date tw_next_date(const tw_scheduler *scheduler);

/* ---- Running what is due ---- */

typedef struct tw_call {
  tw_timer timer;
  uint64_t missed;  /* periods dropped before this call */
  uint64_t late_ms; /* from its due millisecond to the round's */
  tw_date date;     /* that made it due, or TW_NO_DATE */
} tw_call;

/* Starts a round over the timers that are due at `now`. A round may be left at any point, and
 * after TW_NO_MEMORY from either function: the rest stays due, in order. */
TW_API tw_status tw_begin(tw_scheduler *scheduler, tw_time now);

/* Gives the round's next call, by due millisecond and then in the order of starting, or TW_NONE.
 * A cyclic timer is already started again. */
TW_API tw_status tw_next(tw_scheduler *scheduler, tw_call *call);

/* What tw_next would return, without taking the call. It also completes a round that was left with
 * nothing more to give. */
TW_API tw_status tw_peek(tw_scheduler *scheduler);

/* Ends the call that tw_next gave. True if its timer ends with it; `ended`, unless NULL, then
 * describes it. tw_next does this itself for a caller that has nothing to release. */
TW_API bool tw_finish(tw_scheduler *scheduler, tw_timer *ended);

/* Leaves the call that tw_next gave unfinished, so that other calls can be taken meanwhile. Any
 * number may be unfinished. Until tw_complete, that timer makes no other call; what falls due for
 * it meanwhile is treated as after a stall. tw_complete works as tw_finish does, and never
 * fails. */
TW_API void tw_suspend(tw_scheduler *scheduler);
TW_API bool tw_complete(tw_scheduler *scheduler, tw_id id, tw_timer *ended);

/* How long the caller may sleep before the next round, or TW_NEVER. It covers dated timers. While
 * one waits for a date that is not tied it is at most a second, so that a step is noticed. */
TW_API tw_time tw_next_wait(tw_scheduler *scheduler, tw_time now);

/* The earliest time at which a round has a call to give, or TW_NEVER. After a timer was cancelled,
 * reset or paused it can be too early; a round at that time then finds nothing, and corrects it. */
TW_API tw_time tw_next_due(tw_scheduler *scheduler);

/* ---- Looking inside ---- */

typedef struct tw_info {
  tw_timer timer;
  bool pending; /* false during its last call */
  bool dated;
  uint64_t remaining_ms; /* to the exact deadline, rounded up; 0 if overdue */
  tw_time period;
  uint32_t times; /* calls left; 0 for a cyclic timer with no end */
  bool paused;    /* by itself or by a group */
  bool catchup;
  tw_date date; /* that it waits for, or TW_NO_DATE */
} tw_info;

typedef struct tw_entry {
  tw_id id;
  uint64_t order[4]; /* private */
} tw_entry;

typedef struct tw_stats {
  size_t pending; /* timers with a call to come */
  size_t bytes;   /* held from the allocator, without the scheduler itself */
  uint64_t fired;
  uint64_t missed;  /* periods dropped after stalls */
  tw_time max_late; /* the most that a round was behind a timer's due millisecond */
} tw_stats;

/* False if the id is unknown or its timer has ended. */
TW_API bool tw_inspect(const tw_scheduler *scheduler, tw_time now, tw_id id, tw_info *info);
TW_API tw_stats tw_get_stats(const tw_scheduler *scheduler);

/* Lists the pending timers, soonest first, and returns how many. `entries` has room for all. */
TW_API size_t tw_list(const tw_scheduler *scheduler, tw_time now, tw_entry *entries);

/* Lists the `room` soonest pending timers of a group and its inner groups, or of all if `top` is
 * NULL. Returns how many it wrote. */
TW_API size_t tw_list_soonest(const tw_scheduler *scheduler, tw_time now, const tw_group *top,
                              tw_entry *entries, size_t room);

/* For tests: walks every structure, and returns the first broken invariant or NULL. */
TW_API const char *tw_check(const tw_scheduler *scheduler);

/* ---- Cooldowns ----
 * A limit on a rate, which needs no scheduler. It regains one charge each period. */

typedef struct tw_cooldown {
  tw_time period;   /* not 0 */
  uint64_t charges; /* when full: at least 1, and at most TW_MAX_DELAY / period */
  tw_time full_at;  /* 0 makes it full */
} tw_cooldown;

/* Spends a charge and returns 0, or returns the time to wait for one. */
TW_API tw_time tw_cooldown_try(tw_cooldown *cooldown, tw_time now);
TW_API tw_time tw_cooldown_wait(const tw_cooldown *cooldown, tw_time now);
TW_API uint64_t tw_cooldown_charges(const tw_cooldown *cooldown, tw_time now);

/* The same for `count` charges, all or none. `count` is 1 to the cooldown's charges. */
TW_API tw_time tw_cooldown_spend(tw_cooldown *cooldown, tw_time now, uint64_t count);

/* Changes the period and the charges when full. The whole charges held stay, as far as they fit,
 * and so does the fraction of the one in progress. */
TW_API void tw_cooldown_change(tw_cooldown *cooldown, tw_time now, tw_time period,
                               uint64_t charges);

/* The time until it is full. */
TW_API tw_time tw_cooldown_debt(const tw_cooldown *cooldown, tw_time now);

/* ---- Slots ----
 * A timer keeps one slot number for its life, so a host can store more about it in pages of its
 * own: slot / TW_PAGE_SLOTS is the page, and the remainder is below that page's capacity. */

enum { TW_PAGE_SLOTS = 2048, TW_FIRST_PAGE_SLOTS = 16, TW_SMALL_PAGES = 7 };

static inline uint32_t tw_page_capacity(uint32_t page) {
  return page < TW_SMALL_PAGES ? (uint32_t)TW_FIRST_PAGE_SLOTS << page : (uint32_t)TW_PAGE_SLOTS;
}

/* The slot that tw_add would use now. */
TW_API tw_status tw_next_slot(tw_scheduler *scheduler, uint32_t *slot);

#ifdef __cplusplus
}
#endif
#endif
