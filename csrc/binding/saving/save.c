/* The C half of `g:save`: a snapshot of some groups and cooldowns, from which
 * timer/saving/save.lua writes the stored format. Making tables can run finalizers that change the
 * groups. So the snapshot is first taken in one piece, into memory that is ready. */
#include "saving.h"

/* The stack of core.snapshot. HELD has the Lua values of each timer: these, and its arguments. */
enum { SAVED_GROUPS = 1, SAVED_COOLDOWNS, TOP_GROUP, SAVER_ROOTS, SCRATCH, HELD, COPIES, SNAPSHOT };
static const char *const held_names[] = {"method", "name", "key", "cron"};
enum { HELD_NAMES = 4, HELD_VALUES = HELD_NAMES + TWL_ARGUMENT_COUNT };

typedef struct taken_timer {
  tw_info info;
  tw_progress progress;
  size_t group; /* its position in the list, from 0 */
} taken_timer;

typedef struct snapshot {
  twl_scheduler *scheduler;
  tw_time now;
  size_t group_count, cooldown_count, count;
  size_t unsaved, pending; /* the timers that are left out; all that have a call to come */
  tw_id first_unsaved;
  twl_record *cooldowns;
  taken_timer *timers;
  tw_timing *timings;
  tw_entry *entries;
  tw_group_state *groups;
} snapshot;

/* The object at a position of one of the lists, from 0. Each object starts with its scheduler. */
static void *listed_object(lua_State *L, const snapshot *taken, int list, size_t index) {
  lua_rawgeti(L, list, (int)index + 1);
  twl_group *object =
      twl_test_object(L, -1, list == SAVED_GROUPS ? TWL_GROUP_CLASS : TWL_COOLDOWN_CLASS);
  twl_expect(L, object && (!taken || object->scheduler == taken->scheduler), list, "a wrong list");
  lua_pop(L, 1);
  return object;
}

static size_t count_method_timers(lua_State *L, const snapshot *taken) {
  tw_scheduler *core = twl_core(taken->scheduler);
  size_t count = 0;
  for (size_t index = 0; index < taken->group_count && !tw_is_closed(core); index++) {
    const tw_group *group = twl_core_group(listed_object(L, taken, SAVED_GROUPS, index));
    for (tw_timer timer = {0}; tw_next_member(core, group, &timer);)
      count += (timer.tag & TWL_METHOD) != 0;
  }
  return count;
}

/* Fills the stack up to HELD. False if there are too many timers. */
static bool push_snapshot_room(lua_State *L, snapshot *taken) {
  for (size_t room; (room = count_method_timers(L, taken)) <= TWL_MOST_SAVED_TIMERS;
       lua_settop(L, SAVER_ROOTS)) {
    taken->cooldowns =
        lua_newuserdata(L, taken->cooldown_count * sizeof(twl_record) +
                               taken->group_count * sizeof(tw_group_state) +
                               room * (sizeof(taken_timer) + sizeof(tw_timing) + sizeof(tw_entry)));
    taken->timers = (taken_timer *)(taken->cooldowns + taken->cooldown_count);
    taken->timings = (tw_timing *)(taken->timers + room);
    taken->entries = (tw_entry *)(taken->timings + room);
    taken->groups = (tw_group_state *)(taken->entries + room);
    lua_createtable(L, (int)room * HELD_VALUES, 0);
    if (count_method_timers(L, taken) <= room)
      return true;
  }
  return false;
}

/* ---- Taking it, which runs no Lua code and allocates nothing ---- */

static void hold_values(lua_State *L, const tw_timer *timer, int base) {
  twl_push_callback(L, SAVER_ROOTS, timer);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_NAMED);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_KEYED);
  twl_push_extra(L, SAVER_ROOTS, timer, TWL_CRON);
  twl_push_arguments(L, SAVER_ROOTS, timer);
  for (int value = lua_gettop(L) - HELD; value > 0; value--)
    lua_rawseti(L, HELD, base + value);
}

static void take_group(lua_State *L, snapshot *taken, size_t index) {
  tw_scheduler *core = twl_core(taken->scheduler);
  tw_group *group = twl_core_group(listed_object(L, taken, SAVED_GROUPS, index));
  taken->groups[index] = (tw_group_state){group, tw_group_speed(group), tw_group_is_paused(group)};
  for (tw_info info = {0}; !tw_is_closed(core) && tw_next_member(core, group, &info.timer);) {
    tw_inspect(core, 0, info.timer.id, &info);
    taken->pending += info.pending;
    if (info.pending && info.timer.tag & TWL_METHOD) {
      taken->timers[taken->count] =
          (taken_timer){info, tw_get_progress(core, taken->now, info.timer.slot), index};
      taken->timings[taken->count].id = info.timer.id;
      hold_values(L, &info.timer, (int)taken->count++ * HELD_VALUES);
    } else if ((info.pending || info.timer.tag & TWL_TASK_TIMER) && taken->unsaved++ == 0) {
      taken->first_unsaved = info.timer.id;
    }
  }
}

/* A group that is being restored is whole, as of the replay's moment. */
static bool has_failed(tw_group *group) {
  return twl_is_marked(group, TWL_GROUP_RESTORE_FAILED) && !tw_group_is_replaying(group);
}

static bool is_part_of_failed(tw_group *group) {
  while (!has_failed(group) && *tw_group_byte(group) & TWL_GROUP_HAS_KEY)
    group = tw_group_parent(group);
  return has_failed(group);
}

/* The debt is less than its whole nanoseconds by `passed`, which is at most half of one. */
static twl_record cooldown_record(twl_cooldown *object, tw_time now) {
  double passed;
  tw_cooldown charges = *twl_update_cooldown(object, now, &passed);
  bool counts = charges.full_at > 0 && passed >= -0.5 && (passed < -1e-6 || passed > 1e-6);
  passed = counts ? passed : 0;
  twl_record record = twl_empty_record();
  record.charges = (double)charges.charges;
  twl_split_span(object->scheduler, (int64_t)charges.period, TWL_ABSENT, &record.period,
                 &record.period_ns);
  if (object->made_period != charges.period || object->made_charges != charges.charges) {
    record.made_charges = object->made_charges;
    twl_split_span(object->scheduler, (int64_t)object->made_period, TWL_ABSENT, &record.made_period,
                   &record.made_period_ns);
  }
  twl_split_span(object->scheduler, (int64_t)charges.full_at - (passed > 0), (passed > 0) - passed,
                 &record.left, &record.left_ns);
  return record;
}

/* ---- Making its tables ---- */

static twl_record timer_record(const snapshot *taken, size_t index, tw_date today) {
  const twl_scheduler *scheduler = taken->scheduler;
  const tw_info *info = &taken->timers[index].info;
  const tw_progress *progress = &taken->timers[index].progress;
  const tw_timing *timing = &taken->timings[index];
  twl_record record = twl_empty_record();
  record.order = (double)timing->order + 1;
  record.paused = timing->paused;
  record.soon = timing->soon;
  if (info->dated) { /* a cron that has no date is waiting to plan again, and is due */
    twl_split_date(timing->date == TW_NO_DATE ? today : timing->date, &record.date,
                   &record.date_us);
    record.added = taken->group_count > 1 ? (double)timing->added + 1 : TWL_ABSENT;
    if (progress->has_duration)
      twl_split_date((tw_date)progress->duration, &record.duration, &record.duration_us);
    return record;
  }
  twl_split_span(scheduler, timing->left, timing->fraction, &record.left, &record.left_ns);
  twl_split_span(scheduler, (int64_t)timing->late, TWL_ABSENT, &record.late, &record.late_ns);
  twl_split_span(scheduler, (int64_t)info->period, TWL_ABSENT, &record.period, &record.period_ns);
  record.times = info->period ? info->times : 0;
  record.catchup = info->catchup;
  if (progress->has_duration)
    twl_split_span(scheduler, (int64_t)progress->duration, TWL_ABSENT, &record.duration,
                   &record.duration_ns);
  return record;
}

/* Takes them from the top of the stack, for the record at `table`. A copy is also listed under the
 * timer's id. If a save cannot keep them, the record gets the `problem` instead. */
static void set_record_arguments(lua_State *L, int table, int count, tw_id id) {
  int last = lua_gettop(L);
  bool has_copy = !twl_needs_no_copy(L, last - count + 1, last);
  if (has_copy && twl_copy_arguments(L, last - count + 1, last, false)) {
    lua_setfield(L, table, "problem");
    return;
  }
  twl_pack(L, last - count + 1, count);
  if (has_copy) {
    twl_push_integer(L, id);
    lua_pushvalue(L, -2);
    lua_rawset(L, COPIES);
  }
  lua_setfield(L, table, "arguments");
}

static void push_timer_record(lua_State *L, const snapshot *taken, size_t index, tw_date today) {
  twl_record record = timer_record(taken, index, today);
  unsigned tag = taken->timers[index].info.timer.tag;
  int arguments = (int)(tag & TWL_ARGUMENT_COUNT);
  int held = (int)index * HELD_VALUES + 1;
  twl_push_record(L, &record, 2 + (arguments > 0) + (taken->timers[index].group > 0));
  int table = lua_gettop(L);
  if (taken->timers[index].group > 0)
    twl_set_number(L, "group", (double)taken->timers[index].group);
  for (int name = 0; name < HELD_NAMES; name++)
    if (lua_rawgeti(L, HELD, held++) != LUA_TNIL)
      lua_setfield(L, table, held_names[name]);
  for (int argument = 0; argument < arguments; argument++)
    lua_rawgeti(L, HELD, held++);
  if (arguments > 0)
    set_record_arguments(L, table, tag & TWL_PACKED ? twl_unpack(L) : arguments,
                         taken->timings[index].id);
  lua_settop(L, table);
}

/* Pushes a new list, which is also a field of the snapshot. */
static void push_snapshot_list(lua_State *L, const char *name, size_t length) {
  lua_settop(L, SNAPSHOT);
  lua_createtable(L, (int)length, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, SNAPSHOT, name);
}

static void set_snapshot_lists(lua_State *L, const snapshot *taken, tw_date today) {
  push_snapshot_list(L, "timers", taken->count);
  for (size_t index = 0; index < taken->count; lua_rawseti(L, -2, (int)++index))
    push_timer_record(L, taken, index, today);
  push_snapshot_list(L, "dues", taken->count);
  for (size_t index = 0; index < taken->count; lua_rawseti(L, -2, (int)++index))
    twl_push_signed(
        L, taken->timings[index].due == TW_NO_DATE ? -1 : (taken->timings[index].due + 999) / 1000);
  push_snapshot_list(L, "ids", taken->count);
  for (size_t index = 0; index < taken->count; lua_rawseti(L, -2, (int)++index))
    twl_push_integer(L, taken->timings[index].id);
  push_snapshot_list(L, "cooldowns", taken->cooldown_count);
  for (size_t index = 0; index < taken->cooldown_count; lua_rawseti(L, -2, (int)++index))
    twl_push_record(L, &taken->cooldowns[index], 2);
  push_snapshot_list(L, "groups", taken->group_count);
  for (size_t index = 0; index < taken->group_count; lua_rawseti(L, -2, (int)++index)) {
    lua_createtable(L, 0, 4);
    twl_set_number(L, "speed", taken->groups[index].speed);
    twl_set_boolean(L, "paused", taken->groups[index].paused);
  }
  lua_settop(L, SNAPSHOT);
}

/* snapshot(groups, cooldowns), of which the first group is the top one. Returns a timer.Snapshot:
 * see timer/saving/save.lua. Nothing if there are too many timers. */
int twl_core_snapshot(lua_State *L) {
  twl_group *object = listed_object(L, NULL, SAVED_GROUPS, 0);
  tw_group *top = twl_core_group(object);
  tw_scheduler *core = twl_core(object->scheduler);
  snapshot taken = {.scheduler = object->scheduler,
                    .group_count = (size_t)lua_rawlen(L, SAVED_GROUPS),
                    .cooldown_count = (size_t)lua_rawlen(L, SAVED_COOLDOWNS)};
  lua_settop(L, SAVED_COOLDOWNS);
  lua_rawgeti(L, SAVED_GROUPS, 1);
  lua_getmetatable(L, TOP_GROUP); /* the roots */
  if (!push_snapshot_room(L, &taken))
    return 0;
  taken.now = twl_read_clock(taken.scheduler);
  twl_read_date(taken.scheduler, taken.now);
  tw_moment moment = tw_group_moment(core, taken.now, top);
  bool is_mixed = false;
  size_t failed = is_part_of_failed(top);
  for (size_t index = 0; index < taken.group_count; index++) {
    take_group(L, &taken, index);
    const tw_group *restoring = tw_replay_top(core, taken.groups[index].group);
    is_mixed |= restoring && restoring != tw_replay_top(core, top);
    failed = !failed && has_failed(taken.groups[index].group) ? index + 1 : failed;
  }
  for (size_t index = 0; index < taken.cooldown_count; index++)
    taken.cooldowns[index] =
        cooldown_record(listed_object(L, &taken, SAVED_COOLDOWNS, index), taken.now);
  tw_save_timings(core, taken.now, top, taken.timings, taken.entries, taken.count);
  size_t all = tw_is_closed(core) ? 0 : tw_group_count(top);
  twl_record head = twl_empty_record();
  twl_split_date(moment.date, &head.at, &head.at_us);
  head.phase_ns = (double)moment.phase;
  lua_newtable(L);
  twl_push_record(L, &head, 12);
  lua_pushvalue(L, COPIES);
  lua_setfield(L, SNAPSHOT, "copies");
  twl_set_number(L, "unsaved", (double)taken.unsaved);
  twl_set_number(L, "first_unsaved", (double)taken.first_unsaved);
  twl_set_number(L, "elsewhere", (double)all - (double)taken.pending);
  twl_set_number(L, "failed", (double)failed);
  twl_set_boolean(L, "is_restoring", tw_replay_top(core, top) != NULL);
  twl_set_boolean(L, "holds_restore", is_mixed);
  set_snapshot_lists(L, &taken, moment.date);
  return 1;
}

int twl_save_group(lua_State *L) {
  twl_self self = twl_check_self(L);
  twl_check_change(L, self.scheduler, self.group);
  lua_settop(L, 2);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_SAVE, 2, 2);
  if (lua_isnil(L, 1))
    return luaL_error(L, "%s", lua_tostring(L, 2));
  lua_pop(L, 1);
  return 1;
}

int twl_list_failures(lua_State *L) {
  twl_self self = twl_check_self(L);
  lua_settop(L, 2);
  if (!lua_isnil(L, 2) && twl_check_boolean(L, twl_argument(2)))
    twl_check_change(L, self.scheduler, self.group);
  twl_call_lua(L, self.scheduler->state, TWL_LUA_FAILURES, 2, 1);
  return 1;
}
