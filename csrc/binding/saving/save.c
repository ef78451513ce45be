/* The C half of `g:save`: a snapshot of some groups and cooldowns, from which
 * timer/saving/save.lua writes the stored format. Making a table can run a finalizer that changes
 * the groups. So Lua makes the tables first, and this file fills them in one piece. */
#include "saving.h"

/* The stack of core.snapshot. Its lists are the fields of a timer.Snapshot: see
 * timer/saving/snapshot.lua. */
enum {
  TOP_GROUP = 1,
  SNAPSHOT,
  GROUP_LIST,
  COOLDOWN_LIST,
  TIMER_LIST,
  PACK_LIST,
  ID_LIST,
  DUE_LIST
};

typedef struct snapshot {
  twl_self top;
  tw_time now;
  tw_timing *timings;
  size_t count;            /* of the method timers */
  size_t unsaved, pending; /* the timers that are left out; all that have a call to come */
  tw_id first_unsaved;
} snapshot;

static size_t count_method_timers(lua_State *L, twl_scheduler *scheduler) {
  size_t count = 0;
  for (size_t index = 0; index < lua_rawlen(L, GROUP_LIST); index++, lua_pop(L, 1)) {
    tw_group *group =
        twl_core_group(twl_push_listed(L, GROUP_LIST, index, TWL_GROUP_CLASS, scheduler));
    for (tw_timer timer = {0};
         !twl_is_closed(scheduler) && tw_next_member(twl_core(scheduler), group, &timer);)
      count += (timer.tag & TWL_METHOD) != 0;
  }
  return count;
}

/* Fills in the group's record, and lists its timers. */
static void take_group(lua_State *L, snapshot *taken, size_t index) {
  tw_scheduler *core = twl_core(taken->top.scheduler);
  tw_group *group =
      twl_core_group(twl_push_listed(L, GROUP_LIST, index, TWL_GROUP_CLASS, taken->top.scheduler));
  const tw_group *restored = tw_replay_top(core, group);
  twl_set_number(L, "speed", tw_group_speed(group));
  twl_set_boolean(L, "paused", tw_group_is_paused(group));
  twl_set_boolean(L, "is_in_other_restore",
                  restored && restored != tw_replay_top(core, taken->top.group));
  lua_pop(L, 1);
  for (tw_timer timer = {0}; !tw_is_closed(core) && tw_next_member(core, group, &timer);) {
    bool is_pending = tw_is_pending(core, timer.slot);
    taken->pending += is_pending;
    if (is_pending && timer.tag & TWL_METHOD) {
      twl_push_record(L, TIMER_LIST, taken->count);
      if (index > 0)
        twl_set_number(L, "group", (double)index);
      lua_pop(L, 1);
      taken->timings[taken->count++].id = timer.id;
    } else if ((is_pending || timer.tag & TWL_TASK_TIMER) && taken->unsaved++ == 0) {
      taken->first_unsaved = timer.id;
    }
  }
}

/* The debt is less than its whole nanoseconds by `passed`, which is at most half of one. */
static void take_cooldown(lua_State *L, const snapshot *taken, size_t index) {
  const twl_scheduler *scheduler = taken->top.scheduler;
  twl_cooldown *object = twl_push_listed(L, COOLDOWN_LIST, index, TWL_COOLDOWN_CLASS, scheduler);
  double passed;
  tw_cooldown charges = *twl_update_cooldown(object, taken->now, &passed);
  bool counts = charges.full_at > 0 && passed >= -0.5 && (passed < -1e-6 || passed > 1e-6);
  passed = counts ? passed : 0;
  double fraction = (passed > 0) - passed;
  twl_set_span(L, scheduler, TWL_SPAN("left"), (int64_t)charges.full_at - (passed > 0), &fraction);
  twl_set_span(L, scheduler, TWL_SPAN("period"), (int64_t)charges.period, NULL);
  twl_set_span(L, scheduler, TWL_SPAN("made_period"), (int64_t)object->made_period, NULL);
  twl_set_number(L, "charges", (double)charges.charges);
  twl_set_number(L, "made_charges", object->made_charges);
  lua_pop(L, 1);
}

/* ---- A timer's record, which is on top of the stack ---- */

static void set_countdown(lua_State *L, const twl_scheduler *scheduler, const tw_info *info,
                          const tw_timing *timing) {
  twl_set_span(L, scheduler, TWL_SPAN("left"), timing->left, &timing->fraction);
  if (timing->late)
    twl_set_span(L, scheduler, TWL_SPAN("late"), (int64_t)timing->late, NULL);
  if (info->period)
    twl_set_span(L, scheduler, TWL_SPAN("period"), (int64_t)info->period, NULL);
  if (info->period && info->times)
    twl_set_number(L, "times", info->times);
  twl_set_flag(L, "catchup", info->catchup);
}

/* Stored arguments go into the timer's empty pack, unless they have one. Making a copy could run a
 * finalizer, so that is left to Lua. */
static void set_arguments(lua_State *L, int roots, const tw_timer *timer, size_t index) {
  int record = lua_gettop(L);
  if (!(timer->tag & TWL_PACKED))
    twl_push_record(L, PACK_LIST, index);
  int count = twl_push_arguments(L, roots, timer);
  bool needs_copy =
      timer->tag & TWL_PACKED || !twl_needs_no_copy(L, record + 2, record + 1 + count);
  if (!(timer->tag & TWL_PACKED))
    twl_fill_pack(L, record + 1, record + 2, count);
  lua_settop(L, record + 1);
  lua_setfield(L, record, needs_copy ? "unchecked" : "arguments");
}

/* A cron that has no date is waiting to plan again, and is due `today`. */
static void take_timer(lua_State *L, const snapshot *taken, size_t index, tw_date today) {
  twl_scheduler *scheduler = taken->top.scheduler;
  const tw_timing *timing = &taken->timings[index];
  tw_info info;
  tw_inspect(twl_core(scheduler), 0, timing->id, &info);
  tw_progress progress = tw_get_progress(twl_core(scheduler), taken->now, info.timer.slot);
  twl_push_record(L, TIMER_LIST, index);
  twl_push_callback(L, taken->top.roots, &info.timer);
  lua_setfield(L, -2, "method");
  twl_set_extras(L, taken->top.roots, &info.timer);
  if (info.timer.tag & TWL_ARGUMENT_COUNT)
    set_arguments(L, taken->top.roots, &info.timer, index);
  twl_set_number(L, "order", (double)timing->order + 1);
  twl_set_flag(L, "paused", timing->paused);
  twl_set_flag(L, "soon", timing->soon);
  if (!info.dated)
    set_countdown(L, scheduler, &info, timing);
  else
    twl_set_date_field(L, TWL_DATE("date"), timing->date == TW_NO_DATE ? today : timing->date);
  if (info.dated && lua_rawlen(L, GROUP_LIST) > 1)
    twl_set_number(L, "added", (double)timing->added + 1);
  if (progress.has_duration && info.dated)
    twl_set_date_field(L, TWL_DATE("duration"), (tw_date)progress.duration);
  else if (progress.has_duration)
    twl_set_span(L, scheduler, TWL_SPAN("duration"), (int64_t)progress.duration, NULL);
  twl_push_integer(L, timing->id);
  lua_rawseti(L, ID_LIST, (int)index + 1);
  twl_push_signed(L, timing->due == TW_NO_DATE ? -1 : (timing->due + 999) / 1000);
  lua_rawseti(L, DUE_LIST, (int)index + 1);
  lua_pop(L, 1);
}

/* ---- The whole ---- */

static void take_snapshot(lua_State *L, snapshot *taken, tw_entry *scratch) {
  tw_scheduler *core = twl_core(taken->top.scheduler);
  taken->now = twl_read_clock(taken->top.scheduler);
  twl_read_date(taken->top.scheduler, taken->now);
  tw_moment moment = tw_group_moment(core, taken->now, taken->top.group);
  for (size_t index = 0; index < lua_rawlen(L, GROUP_LIST); index++)
    take_group(L, taken, index);
  for (size_t index = 0; index < lua_rawlen(L, COOLDOWN_LIST); index++)
    take_cooldown(L, taken, index);
  tw_save_timings(core, taken->now, taken->top.group, taken->timings, scratch, taken->count);
  for (size_t index = 0; index < taken->count; index++)
    take_timer(L, taken, index, moment.date);
  size_t all = tw_is_closed(core) ? 0 : tw_group_count(taken->top.group);
  lua_pushvalue(L, SNAPSHOT);
  twl_set_date_field(L, TWL_DATE("at"), moment.date);
  twl_set_number(L, "phase_ns", (double)moment.phase);
  twl_set_number(L, "unsaved", (double)taken->unsaved);
  twl_set_number(L, "first_unsaved", (double)taken->first_unsaved);
  twl_set_number(L, "elsewhere", (double)all - (double)taken->pending);
  twl_set_boolean(L, "is_restoring", tw_replay_top(core, taken->top.group) != NULL);
}

/* snapshot(top, snapshot) fills it in. If it has too few empty records for the timers, this returns
 * how many it needs instead. */
int twl_core_snapshot(lua_State *L) {
  static const char *const lists[] = {"groups", "cooldowns", "timers", "packs",
                                      "ids",    "dues",      NULL};
  lua_settop(L, SNAPSHOT);
  twl_push_lists(L, SNAPSHOT, lists);
  snapshot taken = {.top = twl_self_of_group(L, TOP_GROUP)};
  size_t room = (size_t)lua_rawlen(L, TIMER_LIST);
  taken.timings = lua_newuserdata(L, room * (sizeof(tw_timing) + sizeof(tw_entry)));
  size_t count = count_method_timers(L, taken.top.scheduler);
  if (count <= room)
    take_snapshot(L, &taken, (tw_entry *)(taken.timings + room));
  twl_push_integer(L, count);
  return count > room;
}

/* has_failed(group): true if its restore has raised. One that is being restored is whole, as of the
 * replay's moment. */
int twl_core_has_failed(lua_State *L) {
  tw_group *group = twl_core_group(lua_touserdata(L, 1));
  lua_pushboolean(L,
                  twl_is_marked(group, TWL_GROUP_RESTORE_FAILED) && !tw_group_is_replaying(group));
  return 1;
}
