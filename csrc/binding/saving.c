/* `g:save()`: a group's method timers as plain data, in the format that docs/saving.md specifies.
 *
 * Building tables can run finalizers that change the group. So a snapshot is taken first, into
 * memory that is ready, and the result is built from that. */
#include <stdlib.h>

#include "binding.h"

typedef struct snapshot {
  tw_absence absence;
  size_t unsaved;
  tw_image *images;
  tw_entry *places;
  tw_info *infos;
  int held; /* the stack index of a table with TWL_HELD_VALUES for each timer */
  int values_used;
} snapshot;

/* The next of the group's timers that can be saved. Counts those that cannot be. */
static bool next_to_save(twl_self self, tw_info *info, size_t *unsaved) {
  tw_scheduler *core = twl_core(self.scheduler);
  while (!tw_is_closed(core) && tw_next_member(core, self.group, &info->timer)) {
    tw_inspect(core, 0, info->timer.id, info);
    if (info->pending && info->timer.tag & TWL_METHOD)
      return true;
    *unsaved += info->pending || info->timer.tag & TWL_SLEEPER;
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

static void make_room(lua_State *L, twl_self self, snapshot *taken) {
  for (size_t room = count_members(self);; room = count_members(self)) {
    if (room > TWL_MAX_SAVED_TIMERS)
      luaL_error(L, "the group has timers past the limit of %d in one save", TWL_MAX_SAVED_TIMERS);
    taken->images =
        lua_newuserdata(L, room * (sizeof(tw_image) + sizeof(tw_entry) + sizeof(tw_info)));
    taken->places = (tw_entry *)(taken->images + room);
    taken->infos = (tw_info *)(taken->places + room);
    lua_createtable(L, (int)room * TWL_HELD_VALUES, 0);
    taken->held = lua_gettop(L);
    if (count_members(self) <= room)
      return;
    lua_pop(L, 2);
  }
}

static void hold_values(lua_State *L, twl_self self, const tw_timer *timer, int held, int base) {
  static const unsigned bits[] = {
      [TWL_HELD_NAME] = TWL_NAMED, [TWL_HELD_KEY] = TWL_KEYED, [TWL_HELD_DETAIL] = TWL_CRON};
  twl_push_callback(L, self.anchors, timer);
  lua_rawseti(L, held, base + TWL_HELD_METHOD);
  for (int value = TWL_HELD_NAME; value <= TWL_HELD_DETAIL; value++) {
    if (!(timer->tag & bits[value]))
      continue;
    twl_push_column(L, self.anchors, timer->slot, TWL_NAME_COLUMN + value - TWL_HELD_NAME);
    lua_rawseti(L, held, base + value);
  }
  for (int argument = 0; argument < (timer->tag & TWL_ARGUMENT_COUNT); argument++) {
    twl_push_argument(L, self.anchors, timer, argument);
    lua_rawseti(L, held, base + TWL_HELD_ARGUMENTS + argument);
  }
}

/* Runs no Lua code, and allocates nothing. */
static void take_snapshot(lua_State *L, twl_self self, snapshot *taken) {
  tw_time now = twl_now(self.scheduler);
  size_t count = 0;
  for (tw_info info = {0}; next_to_save(self, &info, &taken->unsaved); count++) {
    taken->infos[count] = info;
    taken->images[count].id = info.timer.id;
    hold_values(L, self, &info.timer, taken->held, (int)count * TWL_HELD_VALUES);
  }
  tw_capture(twl_core(self.scheduler), now, taken->images, taken->places, count);
  taken->absence = (tw_absence){.phase = now % TW_MILLISECOND,
                                .date = twl_read_date(self.scheduler, now),
                                .speed = tw_group_speed(self.group),
                                .paused = tw_group_is_paused(self.group),
                                .images = taken->images,
                                .count = count};
}

/* ---- Building the result. Each function sets fields of the table on top of the stack ---- */

static void set_flag(lua_State *L, const char *field, bool value) {
  if (!value)
    return;
  lua_pushboolean(L, true);
  lua_setfield(L, -2, field);
}

/* An amount as whole units, rounded down, and a field for the rest if there is any. */
static void set_split(lua_State *L, const char *field, const char *rest_field, int64_t amount,
                      double fraction) {
  int64_t rest = (amount % 1000000 + 1000000) % 1000000;
  twl_push_signed(L, (amount - rest) / 1000000);
  lua_setfield(L, -2, field);
  if (rest == 0 && fraction == 0)
    return;
  twl_push_number(L, (double)rest + fraction);
  lua_setfield(L, -2, rest_field);
}

static void set_timing(lua_State *L, const tw_info *info, const tw_image *image, tw_date today) {
  if (info->dated) /* a cron that is waiting to plan again has no date, and is due */
    set_split(L, "date", "date_us", image->date == TW_NO_DATE ? today : image->date, 0);
  else
    set_split(L, "left", "left_ns", image->left, image->fraction);
  if (info->period && !info->dated) {
    set_split(L, "period", "period_ns", (int64_t)info->period, 0);
    set_flag(L, "catchup", info->catchup);
    if (info->times)
      twl_set_integer(L, "times", info->times);
  }
  set_flag(L, "paused", image->paused);
  set_flag(L, "soon", image->soon);
}

static void set_key(lua_State *L, int held, int base) {
  int64_t integer;
  if (lua_rawgeti(L, held, base + TWL_HELD_KEY) != LUA_TNUMBER ||
      !twl_to_integer(L, -1, &integer)) {
    lua_setfield(L, -2, "key");
    return;
  }
  lua_pop(L, 1);
  twl_push_saved_integer(L, integer);
  lua_setfield(L, -2, "integer_key");
}

static void set_arguments(lua_State *L, snapshot *taken, unsigned tag, int base) {
  int count = (int)(tag & TWL_ARGUMENT_COUNT);
  for (int argument = 0; argument < count; argument++)
    lua_rawgeti(L, taken->held, base + TWL_HELD_ARGUMENTS + argument);
  int position;
  const char *bad = twl_write_arguments(L, tag & TWL_PACKED ? twl_unpack(L) : count,
                                        &taken->values_used, &position);
  if (bad) {
    lua_rawgeti(L, taken->held, base + TWL_HELD_METHOD);
    luaL_error(L, "cannot save argument #%d of method '%s': it is or holds %s", position,
               twl_push_quote(L, -1), bad);
  }
  lua_setfield(L, -2, "arguments");
}

static void push_record(lua_State *L, twl_self self, snapshot *taken, size_t index, size_t order) {
  unsigned tag = taken->infos[index].timer.tag;
  int base = (int)index * TWL_HELD_VALUES;
  lua_createtable(L, 0, 8);
  lua_rawgeti(L, taken->held, base + TWL_HELD_METHOD);
  lua_setfield(L, -2, "method");
  twl_set_integer(L, "order", order);
  set_timing(L, &taken->infos[index], &taken->images[index], taken->absence.date);
  if (tag & TWL_NAMED) {
    lua_rawgeti(L, taken->held, base + TWL_HELD_NAME);
    lua_setfield(L, -2, "name");
  }
  if (tag & TWL_KEYED)
    set_key(L, taken->held, base);
  if (tag & TWL_ARGUMENT_COUNT)
    set_arguments(L, taken, tag, base);
  if (tag & TWL_CRON) {
    twl_push_cron_call(L, self, "cron_save");
    lua_rawgeti(L, taken->held, base + TWL_HELD_DETAIL);
    lua_pushvalue(L, -4);
    lua_call(L, 3, 0);
  }
}

/* `due` is rounded up to a millisecond, so that 14 digits do not make it earlier. */
static void set_header(lua_State *L, const snapshot *taken) {
  const tw_absence *absence = &taken->absence;
  twl_set_integer(L, "format", TWL_FORMAT);
  twl_set_integer(L, "count", absence->count);
  twl_set_integer(L, "unsaved", taken->unsaved);
  twl_set_integer(L, "phase_ns", absence->phase);
  set_split(L, "at", "at_us", absence->date, 0);
  set_flag(L, "paused", absence->paused);
  twl_push_saved_float(L, absence->speed);
  lua_setfield(L, -2, "speed");
  tw_date due = tw_absence_first_call(absence);
  if (due != TW_NO_DATE) {
    twl_push_date(L, (due + 999) / 1000 * 1000);
    lua_setfield(L, -2, "due");
  }
}

static int save_group(lua_State *L) {
  twl_self self = twl_check_group(L);
  snapshot taken = {0};
  make_room(L, self, &taken);
  take_snapshot(L, self, &taken);
  size_t count = taken.absence.count;
  qsort(taken.places, count, sizeof *taken.places, tw_entry_order);
  lua_createtable(L, 0, 10);
  set_header(L, &taken);
  lua_createtable(L, (int)count, 0);
  for (size_t order = 0; order < count; order++) {
    push_record(L, self, &taken, (size_t)taken.places[order].id, order + 1);
    lua_rawseti(L, -2, (int)taken.places[order].id + 1);
  }
  lua_setfield(L, -2, "timers");
  return 1;
}

const luaL_Reg twl_group_saving_calls[] = {{"save", save_group}, {NULL, NULL}};
