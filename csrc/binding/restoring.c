/* `g:restore(saved)`, in three steps. Reading checks and copies all the data, and changes nothing.
 * Adding makes the timers, idle, and is undone if it fails. The core then arms them all at once in
 * a replay, and a run makes its calls. */
#include "binding.h"

enum { SPARE_CALLS = 100000 };
#define MOST_MS ((int64_t)(TW_MAX_DELAY / TW_MILLISECOND))
#define LAST_SECOND (TW_MAX_DATE / 1000000)

/* The stack. */
enum {
  RESTORE_SAVED = 3,
  RESTORE_OPTIONS,
  RESTORE_RECORDS,
  RESTORE_BUFFER,
  RESTORE_HELD,
  RESTORE_KEYS
};

typedef struct saved_timer {
  tw_options options;
  tw_image *image;
} saved_timer;

typedef struct reader {
  lua_State *L;
  twl_self self;
  int table;    /* the stack index of the table being read */
  int position; /* of its record, or 0 for the header */
  int values_used;
  tw_absence absence;
  saved_timer *timers; /* in the order of adding */
  tw_image *images;    /* in the order of calls */
} reader;

/* ---- Fields ---- */

static void refuse_field(const reader *from, const char *field, const char *reason) {
  lua_State *L = from->L;
  const char *place = from->position ? lua_pushfstring(L, "timers[%d].", from->position) : "";
  twl_refuse(L, twl_nth(from->self, 0),
             lua_pushfstring(L, "damaged data: %s%s %s", place, field, reason));
}

/* Pushes a field and returns its type. JSON's null, as lua-cjson gives it, counts as nil. */
static int push_field(const reader *from, const char *field) {
  lua_getfield(from->L, from->table, field);
  int type = lua_type(from->L, -1);
  return type == LUA_TLIGHTUSERDATA && !lua_touserdata(from->L, -1) ? LUA_TNIL : type;
}

/* True if the field is there. */
static bool read_whole(const reader *from, const char *field, int64_t least, int64_t most,
                       int64_t *value) {
  int type = push_field(from, field);
  if (type != LUA_TNIL && (type != LUA_TNUMBER || !twl_to_integer(from->L, -1, value) ||
                           *value < least || *value > most))
    refuse_field(from, field, "is not a whole number within its limits");
  lua_pop(from->L, 1);
  return type != LUA_TNIL;
}

static int64_t require_whole(const reader *from, const char *field, int64_t least, int64_t most) {
  int64_t value = 0;
  if (!read_whole(from, field, least, most, &value))
    refuse_field(from, field, "is missing");
  return value;
}

static bool read_flag(const reader *from, const char *field) {
  int type = push_field(from, field);
  if (type != LUA_TNIL && type != LUA_TBOOLEAN)
    refuse_field(from, field, "is not a boolean");
  bool value = type == LUA_TBOOLEAN && lua_toboolean(from->L, -1);
  lua_pop(from->L, 1);
  return value;
}

/* Pushes the field and returns true if it is there. */
static bool push_text(const reader *from, const char *field) {
  int type = push_field(from, field);
  if (type != LUA_TNIL && (type != LUA_TSTRING || lua_rawlen(from->L, -1) > TWL_MAX_NAME))
    refuse_field(from, field, "is not a string within the limit of 1000 bytes");
  if (type == LUA_TNIL)
    lua_pop(from->L, 1);
  return type != LUA_TNIL;
}

/* Whole units, and the millionths in `field`. */
static int64_t add_rest(const reader *from, int64_t whole, const char *field) {
  int64_t rest = 0;
  read_whole(from, field, 0, 999999, &rest);
  return whole * 1000000 + rest;
}

/* ---- One timer ---- */

static void read_countdown(const reader *from, tw_options *options, tw_image *image) {
  int64_t whole = require_whole(from, "left", -MOST_MS, MOST_MS);
  int type = push_field(from, "left_ns");
  double rest = type == LUA_TNUMBER ? lua_tonumber(from->L, -1) : type == LUA_TNIL ? 0 : -1;
  if (!(rest >= 0 && rest <= 1e6))
    refuse_field(from, "left_ns", "is not a number from 0 to 1000000");
  lua_pop(from->L, 1);
  image->left = whole * 1000000 + (int64_t)rest;
  image->fraction = rest - (double)(int64_t)rest;
  int64_t times = 0;
  if (read_whole(from, "period", 1, MOST_MS, &whole))
    options->period = (tw_time)add_rest(from, whole, "period_ns");
  read_whole(from, "times", 1, UINT32_MAX, &times);
  options->times = (uint32_t)times;
  options->catchup = read_flag(from, "catchup");
  if (options->period > TW_MAX_DELAY || (!options->period && (times || options->catchup)))
    refuse_field(from, "period", "is missing, or past its limit");
}

static void hold(const reader *from, int value) {
  lua_rawseti(from->L, RESTORE_HELD, (from->position - 1) * TWL_HELD_VALUES + value);
}

/* The rule's text is on top of the stack. */
static void read_cron(const reader *from, twl_request *request) {
  lua_State *L = from->L;
  int64_t offset = 0;
  int64_t done = 0;
  twl_push_cron_call(L, from->self, "cron_restore");
  lua_pushvalue(L, -3);
  if (!push_text(from, "zone")) {
    if (read_whole(from, "utc_offset", -86400, 86400, &offset))
      twl_push_signed(L, offset);
    else
      lua_pushnil(L);
  }
  read_whole(from, "done", 0, LAST_SECOND, &done);
  twl_push_signed(L, done);
  twl_push_date(L, twl_read_date(from->self.scheduler, twl_now(from->self.scheduler)));
  lua_call(L, 5, 2);
  if (!lua_toboolean(L, -2))
    twl_refuse(
        L, twl_nth(from->self, 0),
        lua_pushfstring(L, "the rule of timers[%d]: %s", from->position, lua_tostring(L, -1)));
  lua_pop(L, 1);
  twl_take_cron_entry(L, request);
  hold(from, TWL_HELD_DETAIL);
}

static bool read_key(const reader *from) {
  lua_State *L = from->L;
  int64_t integer = 0;
  if (!push_text(from, "key")) {
    if (push_field(from, "integer_key") == LUA_TNIL)
      return false;
    if (!twl_read_saved_integer(L, -1, &integer))
      refuse_field(from, "integer_key", "is not an integer");
    twl_push_signed(L, integer);
  }
  lua_pushvalue(L, -1);
  if (lua_rawget(L, RESTORE_KEYS) != LUA_TNIL)
    refuse_field(from, "key", "is another timer's too");
  lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_pushboolean(L, true);
  lua_rawset(L, RESTORE_KEYS);
  hold(from, TWL_HELD_KEY);
  return true;
}

static void read_call(reader *from, twl_request *request) {
  lua_State *L = from->L;
  if (!push_text(from, "method"))
    refuse_field(from, "method", "is missing");
  twl_value method = twl_nth(from->self, 0);
  method.index = lua_gettop(L);
  request->options.tag |= (uint16_t)twl_check_callback(L, from->self, method);
  hold(from, TWL_HELD_METHOD);
  int type = push_field(from, "arguments");
  int list = lua_gettop(L);
  const char *bad = type == LUA_TTABLE ? twl_read_arguments(L, list, &from->values_used)
                    : type == LUA_TNIL ? NULL
                                       : "is not a list";
  if (bad)
    refuse_field(from, "arguments", bad);
  twl_take_arguments(L, request, twl_argument(list + 1));
  while (lua_gettop(L) > list)
    hold(from, TWL_HELD_ARGUMENTS + lua_gettop(L) - list - 1);
}

static void read_timer(reader *from, saved_timer *timer) {
  twl_request request = {.options.kept = true};
  timer->image = &from->images[require_whole(from, "order", 1, (int64_t)from->absence.count) - 1];
  if (timer->image->id)
    refuse_field(from, "order", "is another timer's too");
  *timer->image = (tw_image){.id = 1,
                             .date = TW_NO_DATE,
                             .paused = read_flag(from, "paused"),
                             .soon = read_flag(from, "soon")};
  int64_t seconds = 0;
  if (read_whole(from, "date", 0, LAST_SECOND, &seconds))
    timer->image->date = add_rest(from, seconds, "date_us");
  else
    read_countdown(from, &request.options, timer->image);
  if (timer->image->date != TW_NO_DATE && push_text(from, "rule"))
    read_cron(from, &request);
  if (push_text(from, "name")) {
    hold(from, TWL_HELD_NAME);
    request.options.tag |= TWL_NAMED;
  }
  if (read_key(from))
    request.options.tag |= TWL_KEYED;
  read_call(from, &request);
  timer->options = request.options;
}

/* ---- All of them ---- */

/* Pushes the list of records. */
static void read_header(reader *from) {
  lua_State *L = from->L;
  tw_absence *absence = &from->absence;
  int format = (int)require_whole(from, "format", 1, INT32_MAX);
  if (format > TWL_FORMAT)
    twl_refuse(L, twl_nth(from->self, 0),
               lua_pushfstring(L, "format %d is later than this release's, which is %d", format,
                               TWL_FORMAT));
  absence->count = (size_t)require_whole(from, "count", 0, TWL_MAX_SAVED_TIMERS);
  absence->date = add_rest(from, require_whole(from, "at", 0, LAST_SECOND), "at_us");
  absence->phase = (tw_time)add_rest(from, 0, "phase_ns");
  absence->paused = read_flag(from, "paused");
  push_field(from, "speed");
  if (!twl_read_saved_float(L, -1, &absence->speed) || absence->speed < TW_MIN_SPEED ||
      absence->speed > TW_MAX_SPEED)
    refuse_field(from, "speed", "is not from 0.001 to 1000");
  lua_pop(L, 1);
  if (push_field(from, "timers") != LUA_TTABLE || lua_rawlen(L, -1) != absence->count)
    refuse_field(from, "timers", "is not a list as long as 'count' says");
}

static void read_saved(reader *from) {
  lua_State *L = from->L;
  read_header(from);
  size_t count = from->absence.count;
  from->absence.images = from->images =
      lua_newuserdata(L, count * (sizeof(tw_image) + sizeof(saved_timer)));
  from->timers = (saved_timer *)(from->images + count);
  for (size_t index = 0; index < count; index++)
    from->images[index].id = 0;
  lua_createtable(L, (int)count * TWL_HELD_VALUES, 0);
  lua_newtable(L);
  from->table = RESTORE_KEYS + 1;
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  for (from->position = 1; from->position <= (int)count; from->position++) {
    if (lua_rawgeti(L, RESTORE_RECORDS, from->position) != LUA_TTABLE)
      refuse_field(from, "method", "is missing");
    read_timer(from, &from->timers[from->position - 1]);
    lua_settop(L, RESTORE_KEYS);
  }
  for (size_t index = 0; index < count; index++)
    from->images[index].id = 0;
}

/* So that a second restore cannot double the timers of the first. */
static void check_group_is_free(lua_State *L, twl_self self) {
  tw_scheduler *core = twl_core(self.scheduler);
  if (tw_is_closed(core))
    twl_raise(L, TW_CLOSED);
  for (tw_info info = {0}; tw_next_member(core, self.group, &info.timer);) {
    if (!tw_inspect(core, 0, info.timer.id, &info) || !info.pending)
      continue;
    if (info.timer.tag & TWL_METHOD)
      luaL_error(L, "the group already has a method timer; restore into a new or cleared group");
    if (!(info.timer.tag & TWL_KEYED))
      continue;
    twl_push_column(L, self.anchors, info.timer.slot, TWL_KEY_COLUMN);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, RESTORE_KEYS) != LUA_TNIL)
      luaL_error(L, "the group already has a timer with the key '%s'", twl_push_quote(L, -2));
    lua_pop(L, 2);
  }
}

/* Takes the group, the anchors, the held values and the reader. */
static int add_idle_timers(lua_State *L) {
  enum { HELD = 3, READER };
  const reader *from = lua_touserdata(L, READER);
  for (size_t index = 0; index < from->absence.count; index++) {
    twl_request request = {.date = TW_NO_DATE,
                           .options = from->timers[index].options,
                           .values = {.callback = READER + TWL_HELD_METHOD,
                                      .arguments = READER + TWL_HELD_ARGUMENTS,
                                      .name = READER + TWL_HELD_NAME,
                                      .key = READER + TWL_HELD_KEY,
                                      .detail = READER + TWL_HELD_DETAIL}};
    for (int value = 1; value <= TWL_HELD_VALUES; value++)
      lua_rawgeti(L, HELD, (int)index * TWL_HELD_VALUES + value);
    if (request.options.tag & TWL_KEYED)
      request.label = twl_check_key(L, from->self.group, request.values.key);
    from->timers[index].image->id = twl_insert(L, from->self, &request);
    lua_settop(L, READER);
  }
  return 0;
}

static tw_status start_replay(lua_State *L, reader *from, tw_time away) {
  twl_scheduler *scheduler = from->self.scheduler;
  tw_status status;
  bool collected = false;
  do {
    tw_time now = twl_now(scheduler);
    tw_date gap = twl_read_date(scheduler, now) - from->absence.date;
    tw_time since = gap <= 0                             ? 0
                    : (tw_time)gap < TW_MAX_DELAY / 1000 ? (tw_time)gap * 1000
                                                         : TW_MAX_DELAY;
    from->absence.away = away == TW_NEVER ? since : away;
    status = tw_replay_begin(twl_core(scheduler), now, from->self.group, &from->absence);
  } while (twl_should_retry(L, status, &collected));
  return status;
}

/* Adds all the timers and begins their replay, or else raises and leaves none. */
static void add_timers(lua_State *L, reader *from, tw_time away) {
  lua_pushcfunction(L, add_idle_timers);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, from->self.anchors);
  lua_pushvalue(L, RESTORE_HELD);
  lua_pushlightuserdata(L, from);
  bool added = lua_pcall(L, 4, 0, 0) == LUA_OK;
  tw_status status = added ? start_replay(L, from, away) : TW_NONE;
  if (status == TW_OK)
    return;
  for (size_t index = 0; index < from->absence.count; index++)
    twl_cancel(L, from->self, from->images[index].id);
  if (!added)
    lua_error(L);
  if (status == TW_INVALID)
    luaL_error(L, "the group is being restored already");
  twl_raise(L, status);
}

typedef struct restore_options {
  tw_time away;   /* or TW_NEVER */
  uint64_t calls; /* or TW_NEVER */
} restore_options;

static void read_restore_option(lua_State *L, twl_value value, int which, void *target) {
  restore_options *options = target;
  if (which == 0)
    options->away = twl_check_any_delay(L, value);
  else
    options->calls = (uint64_t)twl_check_range(L, value, 0, INT64_MAX);
}

static int restore_group(lua_State *L) {
  static const char *const names[] = {"away", "calls", NULL};
  twl_self self = twl_check_group(L);
  restore_options options = {TW_NEVER, TW_NEVER};
  if (!lua_istable(L, RESTORE_SAVED))
    twl_refuse_type(L, twl_nth(self, 0), "table from save");
  if (lua_toboolean(L, RESTORE_OPTIONS))
    twl_read_options(L, twl_nth(self, 1), names, "", read_restore_option, &options);
  if (twl_get_field(L, 1, TWL_OWNER_FIELD) <= LUA_TNIL)
    luaL_error(L, "the group has no owner to call methods on; make it with group(owner)");
  lua_settop(L, RESTORE_OPTIONS);
  reader from = {.L = L, .self = self, .table = RESTORE_SAVED};
  read_saved(&from);
  twl_run run = {.mode = TWL_RESTORE,
                 .group = self.group,
                 .has_budget = true,
                 .real_end = TW_NEVER,
                 .begun = true,
                 .in_round = true,
                 .most_calls =
                     options.calls == TW_NEVER ? from.absence.count + SPARE_CALLS : options.calls};
  twl_run *hosted = twl_may_block(L, self.scheduler) ? twl_push_hosted_run(L, self, &run) : NULL;
  check_group_is_free(L, self);
  add_timers(L, &from, options.away);
  if (hosted) {
    twl_open_hosted_run(hosted);
    return twl_delegate(L, "finish_run", 1);
  }
  twl_run_here(L, self, &run);
  return twl_push_run_results(L, &run);
}

const luaL_Reg twl_group_restoring_calls[] = {{"restore", restore_group}, {NULL, NULL}};
