/* The C half of `g:save`: a snapshot of a group's method timers, from which timer/saving/save.lua
 * writes the format. Making tables can run finalizers that change the group, so the snapshot is
 * taken in one piece, into memory that is ready. */
#include <stdlib.h>

#include "api.h"

enum { MAX_SAVED_TIMERS = 1000000, HEX_DIGITS = 16 };

/* Each timer has this many entries in the snapshot's table of Lua values: its method, name, key and
 * cron entry, and its arguments. */
enum { HELD_EXTRAS = 4, HELD_VALUES = HELD_EXTRAS + TWL_ARGUMENT_COUNT };

/* The userdata begins with these, in the order of adding; the images and their places follow. */
typedef struct saved_timer {
  tw_info info;
  const tw_image *image;
  size_t order;
} saved_timer;

typedef struct snapshot {
  tw_absence absence;
  size_t unsaved;
  saved_timer *timers;
  tw_image *images;
  tw_entry *places;
} snapshot;

/* The next of the group's timers that can be saved. Counts those that cannot be. */
static bool next_to_save(twl_self self, tw_info *info, size_t *unsaved) {
  tw_scheduler *core = twl_core(self.scheduler);
  while (!tw_is_closed(core) && tw_next_member(core, self.group, &info->timer)) {
    tw_inspect(core, 0, info->timer.id, info);
    if (info->pending && info->timer.tag & TWL_METHOD)
      return true;
    *unsaved += info->pending || info->timer.tag & TWL_TASK_TIMER;
  }
  return false;
}

static size_t count_members(twl_self self) {
  size_t count = 0;
  tw_timer timer = {0};
  while (!twl_is_closed(self.scheduler) &&
         tw_next_member(twl_core(self.scheduler), self.group, &timer))
    count += (timer.tag & TWL_METHOD) != 0;
  return count;
}

/* Pushes the userdata and the table. False if there are too many timers. */
static bool push_snapshot_room(lua_State *L, twl_self self, snapshot *taken) {
  for (size_t room; (room = count_members(self)) <= MAX_SAVED_TIMERS; lua_pop(L, 2)) {
    taken->timers =
        lua_newuserdata(L, room * (sizeof(saved_timer) + sizeof(tw_image) + sizeof(tw_entry)));
    taken->images = (tw_image *)(taken->timers + room);
    taken->places = (tw_entry *)(taken->images + room);
    lua_createtable(L, (int)room * HELD_VALUES, 0);
    if (count_members(self) <= room)
      return true;
  }
  return false;
}

/* Copies a timer's values into the table on top of the stack. */
static void hold_values(lua_State *L, twl_self self, const tw_timer *timer, int base) {
  int held = lua_gettop(L);
  twl_push_callback(L, self.roots, timer);
  twl_push_extra(L, self.roots, timer, TWL_NAMED);
  twl_push_extra(L, self.roots, timer, TWL_KEYED);
  twl_push_extra(L, self.roots, timer, TWL_CRON);
  for (int argument = 0; argument < (timer->tag & TWL_ARGUMENT_COUNT); argument++)
    twl_push_argument(L, self.roots, timer, argument);
  for (int value = lua_gettop(L) - held; value > 0; value--)
    lua_rawseti(L, held, base + value);
}

/* Runs no Lua code, and allocates nothing. */
static void take_snapshot(lua_State *L, twl_self self, snapshot *taken) {
  tw_time now = twl_read_clock(self.scheduler);
  tw_date date = twl_read_date(self.scheduler, now);
  size_t count = 0;
  for (tw_info info = {0}; next_to_save(self, &info, &taken->unsaved); count++) {
    taken->timers[count] = (saved_timer){.info = info, .image = &taken->images[count]};
    taken->images[count].id = info.timer.id;
    hold_values(L, self, &info.timer, (int)count * HELD_VALUES);
  }
  tw_capture(twl_core(self.scheduler), now, taken->images, taken->places, count);
  qsort(taken->places, count, sizeof *taken->places, tw_entry_order);
  for (size_t place = 0; place < count; place++) {
    size_t index = (size_t)taken->places[place].id;
    taken->timers[index].order = place + 1;
    if (taken->timers[index].info.dated && taken->images[index].date == TW_NO_DATE)
      taken->images[index].date = date; /* a cron that is waiting to plan again is due */
  }
  taken->absence = (tw_absence){.phase = now % TW_MILLISECOND,
                                .date = date,
                                .speed = tw_group_speed(self.group),
                                .paused = tw_group_is_paused(self.group),
                                .images = taken->images,
                                .count = count};
}

/* Pushes an amount as whole units, rounded down, and the millionths that remain. */
static void push_parts(lua_State *L, int64_t amount, double fraction) {
  int64_t rest = (amount % 1000000 + 1000000) % 1000000;
  twl_push_signed(L, (amount - rest) / 1000000);
  twl_push_number(L, (double)rest + fraction);
}

/* snapshot(group): its timers and their values, for core.saved_timer; then their count, how many
 * are unsaved, at, at_us, phase_ns, speed, paused and due. Nothing if there are too many. */
int twl_core_snapshot(lua_State *L) {
  twl_group *group = lua_touserdata(L, 1);
  twl_self self = twl_with_roots(L, (twl_self){group->scheduler, twl_core_group(group), 0, 2});
  snapshot taken = {0};
  if (!push_snapshot_room(L, self, &taken))
    return 0;
  take_snapshot(L, self, &taken);
  twl_push_integer(L, taken.absence.count);
  twl_push_integer(L, taken.unsaved);
  push_parts(L, taken.absence.date, 0);
  twl_push_integer(L, taken.absence.phase);
  lua_pushnumber(L, taken.absence.speed);
  lua_pushboolean(L, taken.absence.paused);
  tw_date due = tw_absence_first_call(&taken.absence);
  if (due != TW_NO_DATE) /* rounded up to a millisecond, so that 14 digits do not make it earlier */
    twl_push_date(L, (due + 999) / 1000 * 1000);
  return lua_gettop(L) - self.roots;
}

/* saved_timer(timers, values, n): its order, method, name, key and cron entry; whether it is dated;
 * its date or time left, and its period, each in two parts; times, catchup, paused and soon; and
 * then its arguments. */
int twl_core_saved_timer(lua_State *L) {
  int index = (int)lua_tointeger(L, 3) - 1;
  const saved_timer *timer = (const saved_timer *)lua_touserdata(L, 1) + index;
  const tw_info *info = &timer->info;
  bool repeats = info->period && !info->dated;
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
  for (int argument = 1; argument <= (info->timer.tag & TWL_ARGUMENT_COUNT); argument++)
    lua_rawgeti(L, 2, index * HELD_VALUES + HELD_EXTRAS + argument);
  if (info->timer.tag & TWL_PACKED)
    twl_unpack(L);
  return lua_gettop(L) - 3;
}

int twl_save_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, 1);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_SAVE, 1, 2);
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
