/* The calls that add, change and cancel timers. */
#include "api.h"

/* More than the whole calendar. */
#define MOST_SHORTENING_MS 1e15

#define ARGUMENT_HINT "; the callback's arguments go after 'cyclic': add(ms, fn, false, ...)"

/* ---- Options: the `cyclic` argument of add, and the `change` argument of reset ---- */

typedef struct given_options {
  tw_options core;
  bool is_endless; /* `times` is math.huge */
  int kept;        /* the stack index of all that the core never reads, or 0 */
} given_options;

/* A timer keeps the options that the core never reads as one value: see timer/options.lua. `old` is
 * the stack index of the one that it has so far; or 0, for a new timer. */
static given_options read_option_table(lua_State *L, const twl_scheduler *scheduler, int table,
                                       int old) {
  enum { EVERY, TIMES, CATCHUP, NAME, COUNT };
  static const char *const names[] = {"every", "times", "catchup", "name", NULL};
  const char *hint = old ? "" : ARGUMENT_HINT;
  twl_value given[COUNT] = {{0}};
  int count = twl_find_options(L, table, names, given, hint);
  if (count == 0)
    luaL_argerror(L, table, lua_pushfstring(L, "the table of options is empty%s", hint));
  given_options read = {.kept = given[NAME].index,
                        .is_endless = given[TIMES].index && twl_is_endless(L, given[TIMES].index)};
  if (count == TWL_OTHER_OPTIONS || (old && lua_istable(L, old))) {
    lua_pushvalue(L, table);
    lua_pushstring(L, hint);
    twl_ask_lua(L, TWL_LUA_KEEP_OPTIONS, old ? 2 + twl_push_copies(L, old, old) : 2, 1, table);
    read.kept = lua_isnil(L, -1) ? 0 : lua_gettop(L);
  } else if (read.kept) {
    twl_check_name(L, given[NAME]);
  }
  read.core.tag = read.kept ? TWL_OPTIONS : 0;
  if (given[TIMES].index && !read.is_endless)
    read.core.times = (uint32_t)twl_check_range(L, given[TIMES], 1, UINT32_MAX);
  read.core.period = given[EVERY].index ? twl_check_period(L, scheduler, given[EVERY]) : 0;
  read.core.catchup = given[CATCHUP].index && twl_check_boolean(L, given[CATCHUP]);
  return read;
}

/* True if the options repeat but name no period, so that the delay must serve as one. */
static bool lacks_period(const given_options *read) {
  return read->core.period == 0 && (read->core.times || read->is_endless || read->core.catchup);
}

/* For a `cyclic` that is not nil or false; the delay is two arguments before it. */
static TW_COLD given_options read_cyclic(lua_State *L, const twl_scheduler *scheduler, int cyclic,
                                         tw_time delay) {
  int type = lua_type(L, cyclic);
  if (type != LUA_TTABLE && type != LUA_TBOOLEAN)
    luaL_argerror(L, cyclic,
                  lua_pushfstring(L, "boolean or table of options expected, got %s" ARGUMENT_HINT,
                                  lua_typename(L, type)));
  given_options read =
      type == LUA_TTABLE ? read_option_table(L, scheduler, cyclic, 0) : (given_options){0};
  if (type == LUA_TBOOLEAN || lacks_period(&read))
    read.core.period =
        delay >= TW_MILLISECOND ? delay : twl_check_period(L, scheduler, twl_argument(cyclic - 2));
  return read;
}

/* ---- Adding ---- */

/* The arguments are (ms, fn, cyclic, ...), after the key if there is one. The call has `given`
 * of them, and other values may lie above. */
static TW_HOT int add_countdown(lua_State *L, twl_self self, int given, bool keyed) {
  int callback = self.first + keyed + 1;
  twl_request request = {.date = TW_NO_DATE};
  if (given < callback) /* it will be refused, and the error must not name what lies above */
    lua_settop(L, given);
  if (keyed) {
    twl_take_key(L, &request, self.first);
    twl_prefetch_keyed(self, request.key.fingerprint.hash);
  }
  request.delay = twl_check_delay(L, self.scheduler, callback - 1);
  twl_take_callback(L, self, &request, callback);
  twl_check_addition(L, self, &request, callback + 2, given);
  twl_take_arguments(L, &request, callback + 2, given);
  if (given > callback && lua_toboolean(L, callback + 1)) {
    given_options read = read_cyclic(L, self.scheduler, callback + 1, request.delay);
    read.core.tag |= request.options.tag;
    request.options = read.core;
    request.values.options = read.kept;
  }
  return twl_return_inserted(L, twl_with_roots(L, self), &request);
}

/* The first branch is the same code, which the compiler shortens for `timer.add(ms, fn)`. */
int twl_add_to_scheduler(lua_State *L) {
  twl_self self = twl_quick_self(L);
  int given = lua_gettop(L);
  if (self.roots == TWL_BOUND_ROOTS && given == 2)
    return add_countdown(
        L, (twl_self){.scheduler = self.scheduler, .roots = TWL_BOUND_ROOTS, .first = 1}, 2, false);
  return add_countdown(L, self, given, false);
}

static TW_HOT int add_or_set(lua_State *L, bool keyed) {
  int given = lua_gettop(L);
  return add_countdown(L, twl_quick_group(L, given), given, keyed);
}

int twl_add_to_group(lua_State *L) { return add_or_set(L, false); }
int twl_set_in_group(lua_State *L) { return add_or_set(L, true); }

/* A date for a timer. timer/calendar/dates.lua knows which numbers outside the years 1973 to 5138
 * are mistakes. */
static tw_date check_timer_date(lua_State *L, twl_scheduler *scheduler, int index) {
  double number = lua_isnumber(L, index) ? lua_tonumber(L, index) : NAN;
  tw_date date = twl_check_date(L, index);
  if (number <= 1e8 || number >= 1e11) {
    lua_pushvalue(L, index);
    twl_push_date(L, twl_today(scheduler));
    twl_ask_lua(L, TWL_LUA_CHECK_NUMBER, 2, 0, index);
  }
  return date;
}

/* The arguments are (t or rule, fn, ...), after the key if there is one. */
static TW_COLD int add_dated_timer(lua_State *L, bool keyed, bool is_cron) {
  twl_self self = twl_check_self(L);
  int given = lua_gettop(L);
  int when = self.first + keyed;
  twl_request request = {0};
  if (keyed)
    twl_take_key(L, &request, self.first);
  if (!is_cron)
    request.date = check_timer_date(L, self.scheduler, when);
  twl_take_callback(L, self, &request, when + 1);
  if (is_cron && given >= when + 2 && lua_istable(L, when + 2))
    twl_ask_lua(L, TWL_LUA_CRON_ARGUMENT, twl_push_copies(L, when + 2, when + 2), 0, when + 2);
  twl_check_addition(L, self, &request, when + 2, given);
  twl_take_arguments(L, &request, when + 2, given);
  self = twl_with_roots(L, self);
  tw_date today = twl_group_date(self.scheduler, self.group);
  if (is_cron && !twl_take_rule(L, self, &request, when, today))
    return twl_return_nil(L);
  request.delay = request.date > today ? (tw_time)(request.date - today) : 0;
  tw_id id = twl_insert(L, self, &request);
  twl_check_alarm(L, self);
  twl_push_integer(L, id);
  return 1;
}

int twl_at(lua_State *L) { return add_dated_timer(L, false, false); }
int twl_set_at(lua_State *L) { return add_dated_timer(L, true, false); }
int twl_cron(lua_State *L) { return add_dated_timer(L, false, true); }
int twl_set_cron(lua_State *L) { return add_dated_timer(L, true, true); }

/* ---- Changing ---- */

/* Describes the timer once the store has room for its options, if it is to get any. */
static bool find_with_room(lua_State *L, twl_self self, tw_id id, unsigned tag, tw_info *info) {
  for (int top = lua_gettop(L); tw_inspect(twl_core(self.scheduler), 0, id, info);) {
    bool has_room = twl_push_room(L, self, info->timer.slot, info->timer.tag | tag);
    lua_settop(L, top);
    if (has_room)
      return true;
    twl_make_room(L, self, info->timer.slot, info->timer.tag | tag);
  }
  return false;
}

static tw_status try_change(lua_State *L, twl_self self, tw_id id, tw_time delay,
                            given_options change) {
  tw_scheduler *core = twl_core(self.scheduler);
  tw_info info;
  if (!find_with_room(L, self, id, change.core.tag, &info))
    return TW_NONE;
  twl_expect(L, !info.dated, self.first,
             "a calendar timer cannot be reset; reset_at moves an 'at' timer");
  if (info.period == 0 && lacks_period(&change))
    change.core.period = twl_check_period(L, self.scheduler, twl_argument(self.first + 1));
  tw_status status = tw_reset(core, twl_read_clock(self.scheduler), id, delay, &change.core);
  if (status == TW_OK && change.is_endless)
    tw_remove_limit(core, info.timer.slot);
  if (status == TW_OK && change.kept) {
    lua_pushvalue(L, change.kept);
    twl_store_later(L, self, &info.timer, info.timer.tag & (TWL_OPTIONS - 1));
  }
  return status;
}

static TW_COLD int reset_and_change(lua_State *L, tw_id id, tw_time delay) {
  twl_self self = twl_find_self(L);
  twl_value given = twl_argument(self.first + 2);
  given_options change = {0};
  tw_timer timer = {0};
  lua_settop(L, given.index);
  self = twl_with_roots(L, self);
  tw_find(twl_core(self.scheduler), id, &timer);
  twl_push_extra(L, self.roots, &timer, TWL_OPTIONS);
  if (lua_istable(L, given.index))
    change = read_option_table(L, self.scheduler, given.index, lua_gettop(L));
  else if (lua_isnumber(L, given.index))
    change.core.period = twl_check_period(L, self.scheduler, given);
  else if (lua_toboolean(L, given.index))
    twl_refuse_type(L, given, "period or table of options");
  tw_status status;
  TWL_ATTEMPT(L, status, try_change(L, self, id, delay, change));
  return twl_return_change(L, self, status);
}

int twl_reset(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_id id = twl_check_id(L, self.first);
  tw_hint_timer(twl_core(self.scheduler), id);
  twl_check_timer_change(L, self.scheduler, id);
  tw_time delay = twl_check_delay(L, self.scheduler, self.first + 1);
  if (lua_gettop(L) > self.first + 1)
    return reset_and_change(L, id, delay);
  tw_time now = twl_read_clock(self.scheduler);
  tw_status status = tw_reset(twl_core(self.scheduler), now, id, delay, NULL);
  if (status > TW_NONE)
    return reset_and_change(L, id, delay);
  twl_timer_started(L, self, now);
  return twl_return_status(L, status);
}

int twl_reset_at(lua_State *L) {
  twl_self self = twl_quick_self(L);
  tw_scheduler *core = twl_core(self.scheduler);
  tw_id id = twl_check_id(L, self.first);
  tw_date date = check_timer_date(L, self.scheduler, self.first + 1);
  twl_check_timer_change(L, self.scheduler, id);
  tw_info info;
  if (tw_inspect(core, 0, id, &info) && (!info.dated || info.timer.tag & TWL_CRON))
    luaL_argerror(L, self.first,
                  info.dated ? "not an 'at' timer: a cron goes by its rule"
                             : "not an 'at' timer; use reset(id, ms)");
  tw_status status;
  TWL_ATTEMPT(
      L, status,
      tw_reset_at(core, twl_with_date(self.scheduler, twl_read_clock(self.scheduler)), id, date));
  return twl_return_change(L, self, status);
}

/* Runs no Lua code. */
static tw_status try_shorten(lua_State *L, twl_self self, tw_id id, double ms) {
  tw_scheduler *core = twl_core(self.scheduler);
  tw_time now = twl_read_clock(self.scheduler);
  tw_info info;
  if (!tw_inspect(core, 0, id, &info))
    return TW_NONE;
  if (info.dated)
    twl_read_date(self.scheduler, now);
  unsigned fps = twl_fps(self.scheduler);
  double size = ms < 0 ? -ms : ms;
  size = fps && size < (double)TW_MAX_DELAY / 1e6 ? (double)twl_frames_of(fps, size)
                                                  : size * 1000 * tw_date_rate(core);
  if (fps && !info.dated &&
      (double)info.remaining_ms * 1000 / fps - ms > (double)TW_MAX_DELAY / 1e6)
    return TW_INVALID;
  tw_status status = tw_shorten(core, now, id, ms < 0 ? -size : size);
  if (status == TW_OK && info.timer.tag & TWL_CRON && info.date != TW_NO_DATE)
    twl_note_cron_moved(L, self, &info.timer, info.date);
  return status;
}

int twl_shorten(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, self.first + 1);
  double ms = lua_tonumber(L, self.first + 1);
  ms = ms > MOST_SHORTENING_MS ? MOST_SHORTENING_MS : twl_check_ms(L, twl_argument(self.first + 1));
  tw_id id = twl_check_keyed(L, &self);
  twl_check_change(L, self.scheduler, self.group);
  tw_status status;
  TWL_ATTEMPT(L, status,
              try_shorten(L, self, id, ms < -MOST_SHORTENING_MS ? -MOST_SHORTENING_MS : ms));
  twl_expect(L, status != TW_INVALID, self.first + 1,
             "that is past the limit of 100 years for a delay, or the year 9999 for a date");
  return twl_return_change(L, self, status);
}

static int set_timer_paused(lua_State *L, bool paused) {
  twl_self self = twl_check_self(L);
  twl_expect(L, !lua_isnone(L, self.first), self.first,
             "timer id expected; to hold all timers, use a group or speed(0)");
  tw_id id = twl_check_id(L, self.first);
  twl_check_timer_change(L, self.scheduler, id);
  tw_status status;
  TWL_ATTEMPT(L, status,
              tw_set_paused(twl_core(self.scheduler), twl_read_clock(self.scheduler), id, paused));
  return twl_return_change(L, self, status);
}

int twl_pause_timer(lua_State *L) { return set_timer_paused(L, true); }
int twl_resume_timer(lua_State *L) { return set_timer_paused(L, false); }

int twl_clear_timers(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_expect(L, lua_isnone(L, self.first), self.first,
             "no argument expected; cancel(id) ends one timer");
  twl_push_integer(L, twl_clear(L, twl_with_roots(L, self), false));
  return 1;
}
