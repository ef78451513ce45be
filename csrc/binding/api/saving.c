/* The C half of `g:save`: a snapshot of a group's method timers and its parts, from which
 * timer/saving/save.lua writes the format. Making tables can run finalizers that change the group,
 * so the snapshot is taken in one piece, into memory that is ready. */
#include <stdlib.h>

#include "api.h"

enum { MAX_SAVED_TIMERS = 1000000, HEX_DIGITS = 16 };

/* Each timer has this many entries in the snapshot's table of Lua values: its method, name, key and
 * cron entry, and its arguments. */
enum { HELD_EXTRAS = 4, HELD_VALUES = HELD_EXTRAS + TWL_ARGUMENT_COUNT };

/* The stack of core.snapshot. */
enum { SAVED_PARTS = 1, SAVED_GROUPS, SAVER_ROOTS, SAVED_TIMERS, HELD_TABLE, PART_STATES };

/* The userdata begins with these, group by group in the order of adding; the images and their
 * places follow. */
typedef struct saved_timer {
  tw_info info;
  const tw_image *image;
  size_t order;
  tw_progress progress;
  int group;   /* its position among the parts */
  tw_date due; /* from when a restore would call it, or TW_NO_DATE */
} saved_timer;

typedef struct snapshot {
  twl_self self; /* of the top group */
  int group_count;
  tw_time now;
  tw_date date;
  size_t count, unsaved, pending;
  saved_timer *timers;
  tw_image *images;
  tw_entry *places;
} snapshot;

static void *part_at(lua_State *L, int position) {
  lua_rawgeti(L, SAVED_PARTS, position);
  void *object = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return object;
}

static size_t count_members(lua_State *L, const snapshot *taken) {
  tw_scheduler *core = twl_core(taken->self.scheduler);
  size_t count = 0;
  for (int position = 1; position <= taken->group_count && !tw_is_closed(core); position++) {
    const tw_group *group = twl_core_group(part_at(L, position));
    for (tw_timer timer = {0}; tw_next_member(core, group, &timer);)
      count += (timer.tag & TWL_METHOD) != 0;
  }
  return count;
}

/* Fills the stack up to PART_STATES. False if there are too many timers. */
static bool push_snapshot_room(lua_State *L, snapshot *taken) {
  for (size_t room; (room = count_members(L, taken)) <= MAX_SAVED_TIMERS;
       lua_settop(L, SAVER_ROOTS)) {
    taken->timers =
        lua_newuserdata(L, room * (sizeof(saved_timer) + sizeof(tw_image) + sizeof(tw_entry)));
    taken->images = (tw_image *)(taken->timers + room);
    taken->places = (tw_entry *)(taken->images + room);
    lua_createtable(L, (int)room * HELD_VALUES, 0);
    lua_createtable(L, (int)lua_rawlen(L, SAVED_PARTS) * TWL_COOLDOWN_STATE, 0);
    if (count_members(L, taken) <= room)
      return true;
  }
  return false;
}

static void hold_values(lua_State *L, const tw_timer *timer, int base) {
  twl_push_callback(L, SAVER_ROOTS, timer);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_NAMED);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_KEYED);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_CRON);
  for (int argument = 0; argument < (timer->tag & TWL_ARGUMENT_COUNT); argument++)
    twl_push_argument(L, SAVER_ROOTS, timer, argument);
  for (int value = lua_gettop(L) - PART_STATES; value > 0; value--)
    lua_rawseti(L, HELD_TABLE, base + value);
}

static void take_timers(lua_State *L, snapshot *taken, int position) {
  tw_scheduler *core = twl_core(taken->self.scheduler);
  const tw_group *group = twl_core_group(part_at(L, position));
  for (tw_info info = {0}; !tw_is_closed(core) && tw_next_member(core, group, &info.timer);) {
    tw_inspect(core, 0, info.timer.id, &info);
    taken->pending += info.pending;
    if (!info.pending || !(info.timer.tag & TWL_METHOD)) {
      taken->unsaved += info.pending || info.timer.tag & TWL_TASK_TIMER;
      continue;
    }
    size_t index = taken->count++;
    taken->timers[index] =
        (saved_timer){.info = info, .image = &taken->images[index], .group = position};
    taken->timers[index].progress = tw_get_progress(core, taken->now, info.timer.slot);
    taken->images[index].id = info.timer.id;
    hold_values(L, &info.timer, (int)index * HELD_VALUES);
  }
}

/* The groups around the top one will have no effect on the absence. */
static tw_date first_call(const snapshot *taken, const saved_timer *timer) {
  tw_absence absence = {.phase = taken->now % TW_MILLISECOND,
                        .date = taken->date,
                        .speed = 1,
                        .images = timer->image,
                        .count = 1};
  for (tw_group *group = timer->info.timer.group;
       group && group != tw_group_parent(taken->self.group); group = tw_group_parent(group)) {
    tw_part part = tw_group_state(twl_core(taken->self.scheduler), group);
    absence.speed *= part.speed;
    absence.paused |= part.paused;
  }
  return tw_absence_first_call(&absence);
}

static void order_timers(snapshot *taken) {
  tw_capture(twl_core(taken->self.scheduler), taken->now, taken->images, taken->places,
             taken->count);
  qsort(taken->places, taken->count, sizeof *taken->places, tw_entry_order);
  for (size_t place = 0; place < taken->count; place++) {
    size_t index = (size_t)taken->places[place].id;
    if (taken->timers[index].info.dated && taken->images[index].date == TW_NO_DATE)
      taken->images[index].date = taken->date; /* a cron that is waiting to plan again is due */
    taken->timers[index].order = place + 1;
    taken->timers[index].due = first_call(taken, &taken->timers[index]);
  }
}

/* Pushes an amount as whole units, rounded down, and the millionths that remain. */
static void push_parts(lua_State *L, int64_t amount, double fraction) {
  int64_t rest = (amount % 1000000 + 1000000) % 1000000;
  twl_push_signed(L, (amount - rest) / 1000000);
  twl_push_number(L, (double)rest + fraction);
}

/* The debt is less than its whole nanoseconds by `rest`, which is at most half of one. */
static void push_cooldown_state(lua_State *L, twl_cooldown *object, tw_time now) {
  double rest;
  tw_cooldown cooldown = twl_cooldown_at(object, now, &rest);
  rest = cooldown.full_at > 0 && rest >= -0.5 && (rest < -1e-6 || rest > 1e-6) ? rest : 0;
  push_parts(L, (int64_t)cooldown.period, 0);
  twl_push_integer(L, cooldown.charges);
  push_parts(L, (int64_t)cooldown.full_at - (rest > 0), (rest > 0) - rest);
}

/* Runs no Lua code, and allocates nothing. */
static void take_snapshot(lua_State *L, snapshot *taken) {
  twl_scheduler *scheduler = taken->self.scheduler;
  taken->now = twl_now(L, scheduler);
  taken->date = twl_read_date(scheduler, taken->now);
  for (int position = 1, used = 0; position <= (int)lua_rawlen(L, SAVED_PARTS); position++) {
    if (position <= taken->group_count) {
      take_timers(L, taken, position);
      tw_part part = tw_group_state(twl_core(scheduler), twl_core_group(part_at(L, position)));
      lua_pushnumber(L, part.speed);
      lua_pushboolean(L, part.paused);
    } else {
      push_cooldown_state(L, part_at(L, position), taken->now);
    }
    int count = lua_gettop(L) - PART_STATES;
    for (int entry = count; entry > 0; entry--)
      lua_rawseti(L, PART_STATES, used + entry);
    used += count;
  }
  order_timers(taken);
}

/* snapshot(parts, group_count), where `parts` has the groups, top one first, and then the
 * cooldowns. Returns the timers and their values, for core.saved_timer; the states of the parts;
 * then count, unsaved, unsaved_inner, at, at_us and phase_ns. Nothing if there are too many timers.
 */
int twl_core_snapshot(lua_State *L) {
  twl_group *top = part_at(L, 1);
  snapshot taken = {.self = {.scheduler = top->scheduler, .group = twl_core_group(top)},
                    .group_count = (int)lua_tonumber(L, SAVED_GROUPS)};
  lua_rawgeti(L, SAVED_PARTS, 1);
  twl_get_field(L, SAVER_ROOTS, TWL_ROOTS_FIELD);
  lua_replace(L, SAVER_ROOTS);
  if (!push_snapshot_room(L, &taken))
    return 0;
  take_snapshot(L, &taken);
  size_t all = twl_is_closed(top->scheduler) ? 0 : tw_group_count(taken.self.group);
  twl_push_integer(L, taken.count);
  twl_push_integer(L, taken.unsaved);
  twl_push_integer(L, all > taken.pending ? all - taken.pending : 0);
  push_parts(L, taken.date, 0);
  twl_push_integer(L, taken.now % TW_MILLISECOND);
  return lua_gettop(L) - SAVER_ROOTS;
}

/* saved_timer(timers, values, n): its group's position; when it is due, or false; its order,
 * method, name, key and cron entry; whether it is dated; its date or time left, and its period,
 * each in two parts; times, catchup, paused and soon; its duration in two parts, which is negative
 * if it has none; and then its arguments. */
int twl_core_saved_timer(lua_State *L) {
  int index = (int)lua_tointeger(L, 3) - 1;
  const saved_timer *timer = (const saved_timer *)lua_touserdata(L, 1) + index;
  const tw_info *info = &timer->info;
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  bool repeats = info->period && !info->dated;
  lua_pushinteger(L, timer->group);
  if (timer->due == TW_NO_DATE)
    lua_pushboolean(L, false);
  else /* rounded up to a millisecond, so that 14 digits do not make it earlier */
    twl_push_date(L, (timer->due + 999) / 1000 * 1000);
  twl_push_integer(L, timer->order);
  for (int value = 1; value <= HELD_EXTRAS; value++)
    lua_rawgeti(L, 2, index * HELD_VALUES + value);
  lua_pushboolean(L, info->dated);
  push_parts(L, info->dated ? timer->image->date : timer->image->left, timer->image->fraction);
  push_parts(L, repeats ? (int64_t)info->period : 0, 0);
  twl_push_integer(L, repeats ? info->times : 0);
  lua_pushboolean(L, repeats && info->catchup);
  lua_pushboolean(L, timer->image->paused);
  lua_pushboolean(L, timer->image->soon);
  push_parts(L, timer->progress.has_duration ? (int64_t)timer->progress.duration : -1, 0);
  for (int argument = 1; argument <= (info->timer.tag & TWL_ARGUMENT_COUNT); argument++)
    lua_rawgeti(L, 2, index * HELD_VALUES + HELD_EXTRAS + argument);
  if (info->timer.tag & TWL_PACKED)
    twl_unpack(L);
  return lua_gettop(L) - 3;
}

/* Leaves the list of methods where twl_save_group has made room for it. */
static void read_save_option(lua_State *L, twl_value value, int which, void *target) {
  (void)which;
  if (!lua_istable(L, value.index))
    twl_refuse_type(L, value, "list of method names");
  lua_copy(L, value.index, *(int *)target);
}

int twl_save_group(lua_State *L) {
  static const char *const names[] = {"wake", NULL};
  twl_self self = twl_check_self(L);
  int wake = 3;
  lua_settop(L, 2);
  lua_pushnil(L);
  if (lua_toboolean(L, 2))
    twl_read_options(L, 2, names, "", read_save_option, &wake);
  lua_remove(L, 2);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_SAVE, 2, 2);
  if (lua_isnil(L, 1))
    return luaL_error(L, "%s", lua_tostring(L, 2));
  lua_pop(L, 1);
  return 1;
}

/* ---- The bits of a number, which Lua before 5.3 cannot get at ---- */

/* is_integer(number): true if it is no float. */
int twl_core_is_integer(lua_State *L) {
  int64_t integer;
  lua_pushboolean(L, twl_is_integer(L, 1, &integer));
  return 1;
}

/* to_whole(value): a number with no fraction that fits 64 bits, as an integer; else nil. */
int twl_core_to_whole(lua_State *L) {
  int64_t integer;
  if (lua_type(L, 1) == LUA_TNUMBER && twl_to_integer(L, 1, &integer))
    twl_push_signed(L, integer);
  else
    lua_pushnil(L);
  return 1;
}

/* to_hex(number, as_integer): its 64 bits as hexadecimal digits. */
int twl_core_to_hex(lua_State *L) {
  double number = lua_tonumber(L, 1);
  int64_t integer;
  uint64_t bits;
  char text[HEX_DIGITS];
  if (lua_toboolean(L, 2) && twl_to_integer(L, 1, &integer))
    bits = (uint64_t)integer;
  else
    memcpy(&bits, &number, sizeof bits);
  for (int digit = HEX_DIGITS; digit-- > 0; bits >>= 4)
    text[digit] = "0123456789abcdef"[bits & 15];
  lua_pushlstring(L, text, HEX_DIGITS);
  return 1;
}

/* from_hex(digits, as_integer): the reverse. */
int twl_core_from_hex(lua_State *L) {
  uint64_t bits = strtoull(lua_tostring(L, 1), NULL, 16);
  int64_t integer;
  double number;
  memcpy(&integer, &bits, sizeof bits);
  memcpy(&number, &bits, sizeof bits);
  if (lua_toboolean(L, 2))
    twl_push_signed(L, integer);
  else
    lua_pushnumber(L, number);
  return 1;
}
